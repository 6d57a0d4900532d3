//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/source/sourcetest"
	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/mysqltest"
)

// captureCase is a method of capture at MySQL or SQLite.
type captureCase struct {
	name, by string
	serial   string // declares a key that numbers itself
	// start returns what makes empty databases.
	start func(*testing.T) func(*testing.T) sqlDatabase
}

// asAdmin is a MySQL database that is read by its superuser.
type asAdmin struct{ *mysqltest.Database }

func (d asAdmin) URL() string { return d.AdminURL() }

// onMySQL starts a server, since one test's ALTER TABLE makes the others' snapshots start over.
func onMySQL(settings ...string) func(*testing.T) func(*testing.T) sqlDatabase {
	return func(t *testing.T) func(*testing.T) sqlDatabase {
		server := mysqltest.Start(t, settings...)
		return func(t *testing.T) sqlDatabase { return asAdmin{server.NewDatabase(t)} }
	}
}

func onSQLite(journal string) func(*testing.T) func(*testing.T) sqlDatabase {
	return func(*testing.T) func(*testing.T) sqlDatabase {
		return func(t *testing.T) sqlDatabase { return openSQLite(t, journal) }
	}
}

var (
	mysqlLog       = captureCase{"mysql log", "log", mysqlTriggers.serial, onMySQL(rowLog...)}
	mysqlTriggers  = captureCase{"mysql trigger", "trigger", "int primary key auto_increment", onMySQL("log-bin=binlog")}
	sqliteTriggers = captureCase{"sqlite trigger", "trigger", "integer primary key autoincrement", onSQLite("wal")}
	captureCases   = []captureCase{mysqlLog, mysqlTriggers, sqliteTriggers}
)

// sqlCapture is one test of a case.
type sqlCapture struct {
	sqlProject[sqlDatabase]
	captureCase
	t *testing.T
}

// run runs tests in turn, each on an empty database, and returns what makes more.
func (c captureCase) run(t *testing.T, tests map[string]func(sqlCapture)) func(*testing.T) sqlDatabase {
	t.Parallel()
	open := c.start(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test(sqlCapture{sqlProject[sqlDatabase]{harness.New(t, ""), open(t)}, c, t}) })
	}
	return open
}

func TestSQLCapture(t *testing.T) {
	t.Parallel()
	for _, c := range captureCases {
		t.Run(c.name, func(t *testing.T) {
			open := c.run(t, map[string]func(sqlCapture){"random": sqlCapture.random, "kills": sqlCapture.kills, "criteria": sqlCapture.criteria})
			t.Run("conformance", func(t *testing.T) {
				sourcetest.Run(t, func(t *testing.T) sourcetest.Source {
					db := open(t)
					put := sourcetest.BySQL(func(sql string) { db.Rows(sql) }, "VARCHAR", "VARCHAR(40)", "TIMESTAMP", "DATETIME")
					return sourcetest.Source{Location: db.URL(), Put: put, Capture: project.Capture(c.by)}
				})
			})
		})
	}
}

// capture defines tables, each given as `name: {settings}`, with the method.
func (c sqlCapture) capture(url string, tables ...string) {
	c.define(url, withCapture(c.by, tables)...)
}

func (c sqlCapture) begin(setup string, tables ...string) {
	c.Helper()
	c.db.Rows(setup)
	c.capture(c.db.URL(), tables...)
	c.OK("capture", "install")
	c.Refresh()
}

// captured is step, in which every table must be read by the method, with nothing to remark.
func (c sqlCapture) captured(sql string) map[string]mart.Load {
	c.Helper()
	return allCaptured(c, c.by, sql, c.step(sql))
}

func (c sqlCapture) random() {
	tables := []string{"mirror: {from: db.t}", "bag: {from: db.t, columns: [v]}", "named: {from: db.named}", "log: {from: db.log, mode: append}"}
	c.begin(`create table t (id integer primary key, v varchar(9)); create table named (name varchar(9), n int, v varchar(9), primary key (name, n));
		create table log (v varchar(9)); insert into t values (-1, ''); insert into named values ('', 0, '')`, tables...)
	for _, seed := range harness.Seeds(1) {
		random, followed := rand.New(rand.NewPCG(seed, 0)), 0
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		for round := range 10 {
			for range 12 {
				a, b, v, name := random.IntN(12), random.IntN(12), pick("'a'", "'A'", "''", "null"), pick("'x'", "'X'", "'x '", "'y'")
				c.db.Rows("begin; " + pick(
					fmt.Sprintf("replace into t values (%d, %s); replace into named values (%s, %d, %[2]s)", a, v, name, b%3),
					fmt.Sprintf("update t set v = %s where id in (%d, %d); update named set v = %[1]s where name = %[4]s", v, a, b, name),
					fmt.Sprintf("delete from t where id = %d; delete from named where name = %s and n = %d", a, name, b%3),
					fmt.Sprintf("delete from t where id = %d; update t set id = %[1]d where id = %d", a, b),
				) + "; insert into log values (" + v + "); " + pick("commit", "commit", "rollback"))
			}
			if c.capture(c.db.URL(), tables...); round == 6 {
				c.define(c.db.URL(), tables...)
			}
			if round%3 == 0 {
				c.Refresh("bag", "log") // these are then ahead of the others
			}
			if c.Refresh()["mirror"].Method == c.by {
				followed++
			}
			c.equals("t", "mirror")
			c.equals("(select v from t) s", "bag")
			c.equals("named", "named")
			c.equals("log", "log")
		}
		if followed < 8 {
			c.Errorf("only %d refreshes used capture", followed)
		}
	}
}

func (c sqlCapture) kills() {
	c.db.Rows(`create table t (id ` + c.serial + `, v int, at datetime default current_timestamp); create table events (v int); insert into events values (0);
		insert into t (id, v) select n + 1, 0 from ` + numbers(5) + `; insert into t (id, v) select id + 100000, 0 from t where id <= 30000`)
	killedOn(c.t, c.db.URL(), ", capture: "+c.by, c.db.Rows, 4)
}

func (c sqlCapture) criteria() {
	c.db.Rows("create table t (id integer primary key, n int, shown int); insert into t select n, 0, n <= 4 from " + numbers(1))
	c.Define(fmt.Sprintf(`sources: {db: %q}
criteria: {shown: {conditions: [shown = 1]}}
tables:
  t: {from: db.t, criteria: shown, columns: [id, n], capture: %s}
  bag: {from: db.t, criteria: shown, columns: [id, n], key: [], capture: %[2]s}
  kept: {from: db.t, criteria: shown, columns: [id, n], mode: upsert, capture: %[2]s}`, c.db.URL(), c.by))
	c.OK("capture", "install")
	same := func(sql string) {
		c.Helper()
		c.read(c.step(sql)["t"], c.by, 5)
		c.equals("(select id, n from t where shown) s", "t", "bag", "kept")
	}
	for _, name := range []string{"t", "bag", "kept"} {
		c.OK("backfill", name, "--by", "id", "--step", "3")
	}
	same("update t set shown = 1 - shown where id in (1, 8); update t set n = 1 where id in (2, 7)")
	c.db.Rows("update t set n = 2 where id = 3")
	c.Refresh("t", "bag", "--where", "id = 3")
	c.Refresh()
	same("update t set n = 3")
	same("update t set shown = 1 - shown where id in (2, 7)")
	c.OK("verify")
}

// olderMart returns what puts the mart back as it is now.
func (c sqlCapture) olderMart() func() {
	older := c.Read("mart.duckdb")
	return func() { c.Write("mart.duckdb", older) }
}
