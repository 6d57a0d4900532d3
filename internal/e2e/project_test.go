package e2e

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
	"tidemark/internal/testkit/harness"
)

// sqlDatabase is a source that a test writes to.
type sqlDatabase interface {
	URL() string
	Rows(statements string) [][]string
}

// sqlProject is a project whose source is a database of its own, named pg if it is PostgreSQL and else db.
type sqlProject[D sqlDatabase] struct {
	*harness.Project
	db D
}

// sqlOn runs setup, and defines tables, each given as `name: {settings}`.
func sqlOn[D sqlDatabase](t *testing.T, db D, setup string, tables ...string) sqlProject[D] {
	t.Helper()
	db.Rows(setup)
	p := sqlProject[D]{harness.New(t, ""), db}
	p.define(db.URL(), tables...)
	return p
}

// source is the name that the project gives its database.
func (p sqlProject[D]) source() string {
	if strings.HasPrefix(p.db.URL(), "postgres") {
		return "pg"
	}
	return "db"
}

func (p sqlProject[D]) define(url string, tables ...string) {
	p.Define(fmt.Sprintf("sources:\n  %s: %q\ntables:\n  %s\n", p.source(), url, strings.Join(tables, "\n  ")))
}

// step changes the source and refreshes.
func (p sqlProject[D]) step(sql string) map[string]mart.Load {
	p.Helper()
	p.db.Rows(sql)
	return p.Refresh()
}

// equals requires that tables of the mart hold what a relation of the source does.
func (p sqlProject[D]) equals(relation string, names ...string) {
	p.Helper()
	want := harness.Lines(p.db.Rows("select * from " + relation))
	for _, name := range names {
		p.Expect("from "+name, want...)
	}
}

func (p sqlProject[D]) method(load mart.Load, want string) {
	p.Helper()
	if load.Method != want {
		p.Errorf("%s was read by %s, want %s\n%s", load.Name, load.Method, want, p.OK("explain", load.Name))
	}
}

// read requires a method, and that no more than so many rows crossed the wire.
func (p sqlProject[D]) read(load mart.Load, method string, atMost int64) {
	p.Helper()
	if p.method(load, method); load.RowsRead > atMost {
		p.Errorf("%s by %s read %d rows, want at most %d", load.Name, load.Method, load.RowsRead, atMost)
	}
}

func (p sqlProject[D]) noted(load mart.Load, parts ...string) {
	p.Helper()
	harness.Contains(p, strings.Join(load.Notes, "\n"), parts...)
}

func (p sqlProject[D]) state(name string) engine.CaptureState {
	p.Helper()
	return *harness.JSON[[]engine.Status](p.Project, "status", name)[0].Capture
}
