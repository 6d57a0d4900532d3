package e2e

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tidemark/internal/source/sourcetest"
	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/sandbox"
)

// liteDatabase is a SQLite file, and a connection that keeps it open.
type liteDatabase struct {
	*sql.DB
	path string
	t    *testing.T
}

func openSQLite(t *testing.T, journal string) liteDatabase {
	path := filepath.Join(t.TempDir(), "shop.db")
	db, err := sql.Open("sqlite3", path+"?_sync=off&_busy_timeout=60000&_journal="+journal)
	sandbox.Require(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	return liteDatabase{db, path, t}
}

func (d liteDatabase) URL() string { return "sqlite://" + d.path }

func (d liteDatabase) Rows(statements string) (rows [][]string) {
	d.t.Helper()
	var err error
	if strings.HasPrefix(statements, "select") {
		rows, err = sandbox.PoolRows(d.DB, statements)
	} else {
		_, err = d.Exec(statements)
	}
	sandbox.Require(d.t, err)
	return rows
}

func newSQLite(t *testing.T, setup string, tables ...string) sqlProject[liteDatabase] {
	t.Helper()
	t.Parallel()
	return sqlOn(t, openSQLite(t, "delete"), setup, tables...)
}

func eachJournal(t *testing.T, test func(*testing.T, liteDatabase)) {
	t.Parallel()
	for _, journal := range []string{"delete", "wal"} {
		t.Run(journal, func(t *testing.T) {
			t.Parallel()
			test(t, openSQLite(t, journal))
		})
	}
}

func TestSQLiteConformance(t *testing.T) {
	t.Parallel()
	sourcetest.Run(t, func(t *testing.T) sourcetest.Source {
		db := openSQLite(t, "wal")
		return sourcetest.Source{Location: db.URL(), Put: sourcetest.BySQL(func(statement string) { db.Rows(statement) })}
	})
}

func TestSQLiteFindsEveryChange(t *testing.T) {
	p := newSQLite(t, `create table t (id integer primary key, a text, b text, changed text);
		insert into t select n, 'x', null, '2024' from `+numbers(4)+`;
		create table bare (a text collate nocase, id int, rowid text, primary key (a, id)) without rowid; insert into bare select a, id, b from t;
		create table bag as select id % 5000 as v, a from t; create table named as select id as rowid, a from t;
		create view v as select id, a || b as ab from t`,
		"t: {from: db.T, cursor: changed}", "bare: {from: db.bare}", "bag: {from: db.bag}", "named: {from: db.named, key: [rowid]}", "v: {from: db.v, key: [id]}",
		"q: {source: db, query: 'select a, count(*) n from t group by a; -- all', key: [a]}")
	p.Refresh()
	loads := p.step(`update t set b = a, a = null where id = 2; update t set b = '' where id = 3; delete from t where id = 4; insert into t values (-1, 'new', 1, '2001');
		update bare set a = 'X' where id = 5; delete from bag where rowid = 8; insert into bag values (8, 'x'); update named set a = 'y' where rowid = 6`)
	p.Counts(loads["t"], 1, 2, 1)
	p.Counts(loads["bag"], 1, 0, 1)
	for _, name := range []string{"t", "bare", "bag", "named", "v"} {
		p.read(loads[name], "fingerprint", 200)
		p.equals(name, name)
	}
	p.equals("(select a, count(*) from t group by a)", "q")
	p.db.Rows("update t set a = 'z' where id = 1")
	expectVerdicts(p.Project, "t:0/0/0/1", 0, "t")

	p.define(p.db.URL(), "pieces: {from: db.t}")
	p.OK("backfill", "pieces", "--by", "id", "--step", "4000")
	p.equals("t", "pieces")
}

func TestSQLiteUnchangedFile(t *testing.T) {
	eachJournal(t, func(t *testing.T, db liteDatabase) {
		p := sqlOn(t, db, "create table t (id integer primary key, v int); insert into t values (1, 1); create view now as select id, date() as day from t",
			"t: {from: db.t}", "now: {from: db.now}")
		p.Refresh()
		p.Counts(p.step("update t set v = 2")["t"], 0, 1, 0) // within one tick of some clocks
		time.Sleep(2100 * time.Millisecond)
		before, _ := os.Stat(db.path)
		p.Refresh()
		loads := p.Refresh()
		p.read(loads["t"], "unchanged", 0)
		p.read(loads["now"], "full", 1)
		if after, _ := os.Stat(db.path); after.ModTime() != before.ModTime() {
			t.Error("the file was written")
		}
		db.Rows("update t set v = 3")
		p.Must(os.Chtimes(db.path, before.ModTime(), before.ModTime()))
		p.Counts(p.Refresh()["t"], 0, 1, 0)
	})
}

func TestSQLiteLogWrittenBeforeItsCommit(t *testing.T) {
	t.Parallel()
	p := sqlOn(t, openSQLite(t, "wal"), "create table t (id integer primary key, v int); insert into t values (1, 1)", "t: {from: db.t}")
	time.Sleep(2100 * time.Millisecond)
	p.db.Rows("pragma cache_size = 1; begin; insert into t select n + 2, n from " + numbers(4))
	p.Counts(p.Refresh()["t"], 1, 0, 0)
	p.read(p.Refresh()["t"], "unchanged", 0)
	p.Counts(p.step("commit")["t"], 10000, 0, 0)
}

func TestSQLiteReadsOneStateWhileAnotherWrites(t *testing.T) {
	eachJournal(t, func(t *testing.T, db liteDatabase) {
		p := sqlOn(t, db, `create table b (money int); insert into b values (0); create table a (id integer primary key, money int, pad text);
			insert into a select n, 0, printf('%300s', '') from `+numbers(5)+" where n < 60000", "a: {from: db.a, columns: [id, money]}", "b: {from: db.b}")
		p.Refresh()
		defer transfers(t, func(sql string) error {
			time.Sleep(time.Millisecond)
			_, err := db.Exec(sql)
			return err
		}, 60000)()
		for _, args := range [][]string{nil, {"--full"}, nil} {
			p.Refresh(args...)
			p.Expect(totalMoney, "0|60000")
		}
	})
}

func TestSQLiteWaitsForAWriter(t *testing.T) {
	p := newSQLite(t, "create table t (id int); begin exclusive; insert into t values (1)", "t: {from: db.t}")
	time.AfterFunc(500*time.Millisecond, func() { _, _ = p.db.Exec("commit") })
	p.Counts(p.Refresh()["t"], 1, 0, 0)
}

func TestSQLiteInitAndErrors(t *testing.T) {
	p := newSQLite(t, `create table orders (id integer primary key autoincrement); insert into orders values (1);
		create view latest as select max(id) as id from orders; create virtual table words using fts4 (body)`)
	p.Must(p.db.Close())
	saved, err := os.ReadFile(p.db.path)
	p.Must(err)
	p.Write("my shop?#%.db", string(saved))
	p.Must(os.Remove(p.Path("tidemark.yaml")))
	p.OK("init", "--source", p.Path("my shop?#%.db"))
	if loads := p.Refresh(); len(loads) != 3 || loads["latest"].Inserted != 1 {
		t.Errorf("loaded %v, want orders, latest and words", loads)
	}

	fails := func(url, table string, parts ...string) {
		t.Helper()
		p.define(url, table)
		p.Run("refresh").Fails(t, 1, parts...)
	}
	p.Write("notes.db", strings.Repeat("no database ", 20))
	p.Write("cut.db", string(saved[:len(saved)/2]))
	fails("sqlite:absent.db", "t: {from: db.t}", "there is no file", p.Path("absent.db"))
	fails("sqlite:notes.db", "t: {from: db.t}", "no SQLite database")
	fails("sqlite:cut.db", "t: {from: db.orders}", "damaged or only partly copied")
	fails(p.db.URL(), "t: {from: db.order}", `did you mean "orders"`)
	fails(p.db.URL(), "t: {source: db, query: 'delete from orders returning id'}", "one SELECT")
	fails(p.db.URL(), "t: {source: db, query: \"select 1; attach '"+p.Path("absent.db")+"' as x\"}", "one SELECT")
	_, absent := os.Stat(p.Path("absent.db"))
	if now, _ := os.ReadFile(p.db.path); absent == nil || !bytes.Equal(now, saved) {
		t.Error("a file was created or changed")
	}
	harness.Contains(t, p.Run("refresh").Stderr, "`query`")
}
