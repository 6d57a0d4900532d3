package harness

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"tidemark/internal/backends"
	"tidemark/internal/engine"
	"tidemark/internal/schema"
	"tidemark/internal/server"
	"tidemark/internal/sqltext"
)

type collected struct{ rows [][]string }

func (*collected) Levels(int) {}

func (*collected) Columns(schema.Columns) error { return nil }

func (c *collected) Row(cells []engine.Cell) error {
	row := make([]string, len(cells))
	for i, cell := range cells {
		if row[i] = cell.Text; cell.Null {
			row[i] = "NULL"
		}
	}
	c.rows = append(c.rows, row)
	return nil
}

// Cells returns a query's rows as the mart spells them, with NULL as "NULL".
func (p *Project) Cells(sql string) [][]string {
	p.Helper()
	e, err := engine.New(p.Dir, backends.All())
	p.Must(err)
	var result collected
	if client := server.Find(p.Context(), e.Project().Mart, ""); client != nil {
		defer client.Close()
		_, err = server.Call(p.Context(), client, engine.QueryOp, engine.QueryRequest{SQL: sql}, engine.Watcher{Rows: &result})
	} else {
		err = e.Query(p.Context(), engine.QueryRequest{SQL: sql}, &result)
	}
	if err != nil {
		p.Fatalf("%s: %v", sql, err)
	}
	return result.rows
}

// Lines joins each row's cells with |.
func Lines(rows [][]string) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = strings.Join(row, "|")
	}
	return lines
}

// Rows returns a query's rows as Lines.
func (p *Project) Rows(sql string) []string {
	p.Helper()
	return Lines(p.Cells(sql))
}

// Expect requires a query's rows, given as Lines, in any order.
func (p *Project) Expect(sql string, want ...string) {
	p.Helper()
	got := slices.Sorted(slices.Values(p.Rows(sql)))
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		p.Fatalf("%s\n got %q\nwant %q", sql, got, want)
	}
}

// Status returns each object's status by name.
func (p *Project) Status() map[string]engine.Freshness {
	p.Helper()
	statuses := map[string]engine.Freshness{}
	for _, s := range JSON[[]engine.Status](p, "status") {
		statuses[s.Name] = s.Status
	}
	return statuses
}

// Differing returns the names, among these, whose rows are not the same bag as those of their SQL.
func (p *Project) Differing(sqlByName map[string]string) []string {
	p.Helper()
	var checks []string
	for name, sql := range sqlByName {
		stored, computed := "(FROM "+sqltext.Name(name)+")", "(FROM query("+sqltext.String(sql)+"))"
		checks = append(checks, fmt.Sprintf("SELECT %s WHERE EXISTS ((%s EXCEPT ALL %s) UNION ALL (%[3]s EXCEPT ALL %[2]s))", sqltext.String(name), stored, computed))
	}
	return p.Rows(strings.Join(checks, " UNION ALL "))
}

// Seeds returns the seeds of a random test: the usual ones, or as many others as TIDEMARK_SEEDS asks for.
func Seeds(usual int) []uint64 {
	first, count := 1, usual
	if more, err := strconv.Atoi(os.Getenv("TIDEMARK_SEEDS")); err == nil {
		first, count = usual+1, more
	}
	seeds := make([]uint64, count)
	for i := range seeds {
		seeds[i] = uint64(first + i)
	}
	return seeds
}
