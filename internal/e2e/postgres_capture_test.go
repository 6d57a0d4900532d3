//go:build unix

package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/source/sourcetest"
	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

// capturing is one test of one method. Creating a slot waits for every open
// transaction of its server, so a method's tests take turns on a server of their own.
type capturing struct {
	pgProject
	t  *testing.T
	by string
}

func TestPostgresCapture(t *testing.T) {
	t.Parallel()
	for _, by := range []string{"log", "trigger"} {
		t.Run(by, func(t *testing.T) {
			t.Parallel()
			server := pgtest.Start(t, "wal_level=logical", "max_replication_slots=100")
			run := func(name string, test func(capturing)) {
				t.Run(name, func(t *testing.T) { test(capturing{pgProject{harness.New(t, ""), server.NewDatabase(t)}, t, by}) })
			}
			t.Run("conformance", func(t *testing.T) {
				sourcetest.Run(t, func(t *testing.T) sourcetest.Source {
					db := server.NewDatabase(t)
					return sourcetest.Source{Location: db.AdminURL(), Put: sourcetest.BySQL(db.Exec), Capture: project.Capture(by)}
				})
			})
			for _, seed := range harness.Seeds(1) {
				run(fmt.Sprint("random ", seed), func(c capturing) { randomTransactions(c.t, c.db, seed, by) })
			}
			run("types", func(c capturing) { typesRoundTrip(c.t, c.db, by) })
			run("faults", capturing.faults)
			run("keys", capturing.keys)
			run("criteria", capturing.criteria)
			run("late commits", capturing.lateCommits)
			run("schema changes", capturing.schemaChanges)
			run("partitions", capturing.partitions)
			run("acknowledging", capturing.acknowledging)
			run("installing", capturing.installing)
			run("large transaction", capturing.largeTransaction)
			run("pgbench", capturing.pgbench)
			run("kills", func(c capturing) { killedRefreshes(c.t, c.db, by, 5) })
			run("gaps", capturing.gaps)
		})
	}
}

// capture defines tables, each given as `name: {settings}`, with the method.
func (c capturing) capture(url string, tables ...string) {
	c.define(url, withCapture(c.by, tables)...)
}

func (c capturing) start(setup string, tables ...string) {
	c.Helper()
	c.db.Exec(setup)
	c.capture(c.db.AdminURL(), tables...)
	c.OK("capture", "install")
	c.Refresh()
}

// captured is step, in which every table must be read by the method, with nothing to remark.
func (c capturing) captured(sql string) map[string]mart.Load {
	c.Helper()
	return allCaptured(c, c.by, sql, c.step(sql))
}

func (c capturing) faults() {
	const large = "(select string_agg(md5(g::text), '') from generate_series(1, 500) g)"
	c.start(`create table t (id int primary key, n int, body text); insert into t values (1, 0, `+large+`), (2, 0, '');
		create table child (id int primary key, t int references t on update cascade on delete set null); insert into child values (1, 1)`,
		"t: {from: pg.t}", "bag: {from: pg.t, key: []}", "child: {from: pg.child}")
	for _, sql := range []string{
		"update t set n = 1; insert into t values (3, 0, " + large + "); update t set n = 2 where id = 3",
		"update t set id = 1001 where id = 1",
		"set session_replication_role = replica; insert into t values (4); update t set n = 5 where id = 2; delete from t where id = 3",
		"set synchronous_commit = off; insert into t values (4), (5) on conflict (id) do update set n = 9",
		"begin; insert into t values (6); savepoint s; delete from t; rollback to s; commit",
		"vacuum full t",
		"delete from t",
		"insert into t values (7)",
	} {
		c.captured(sql)
		c.equals("t", "t", "bag")
		c.equals("child", "child")
	}
	c.step("insert into t values (8); truncate t cascade; insert into t values (9)")
	c.equals("t", "t", "bag")
	c.Expect("from child")
	c.captured("insert into child values (2, 9)")
}

func (c capturing) keys() {
	c.start(`create table t (a text, b numeric, n int, code text, primary key (b, a)); create table codes (code text, n int); create table events (n int);
		insert into t values ('x', 1.0, 1, '1'), ('q"u''o\te{,}', 2, 2, '2'), ('NULL', 3, 3, '3'), ('', 4, 4, '4'); insert into codes values ('1', 1), ('2', 2)`,
		"t: {from: pg.t}", "declared: {from: pg.t, key: [code], columns: [code, n]}", "retyped: {from: pg.codes, key: [code], types: {code: int}}",
		"kept: {from: pg.t, mode: upsert}", "events: {from: pg.events, mode: append}")
	loads := c.captured(`update t set n = n + 10; delete from t where b = 2; update t set b = 1.00, code = '9' where a = 'x';
		update codes set code = '01' where code = '1'; delete from codes where code = '2'; insert into events values (1), (1)`)
	c.Counts(loads["t"], 0, 3, 1)
	c.Expect("select a, n from t", "x|11", "NULL|13", "|14")
	c.Expect("from declared", "9|11", "3|13", "4|14")
	c.Expect("from retyped", "1|1")
	c.Expect("select count(*) from kept", "4")
	c.captured("update events set n = 5; insert into events values (1); truncate events; insert into events values (2)")
	c.Expect("from events", "1", "1", "1", "2")
	c.noted(c.step("insert into codes values (null, 7)")["retyped"], "NULL")
	c.Expect("from retyped", "1|1", "NULL|7")
}

func (c capturing) criteria() {
	c.db.Exec("create table t (id int primary key, n int, shown bool); insert into t select g, 0, g <= 4 from generate_series(1, 8) g")
	c.Define(fmt.Sprintf(`sources: {pg: %q}
criteria: {shown: {conditions: [shown]}}
tables:
  t: {from: pg.t, criteria: shown, columns: [id, n], capture: %s}
  bag: {from: pg.t, criteria: shown, columns: [id, n], key: [], capture: %[2]s}
  kept: {from: pg.t, criteria: shown, columns: [id, n], mode: upsert, capture: %[2]s}`, c.db.AdminURL(), c.by))
	c.OK("capture", "install")
	same := func() { c.equals("(select id, n from t where shown) s", "t", "bag", "kept") }
	for _, name := range []string{"t", "bag", "kept"} {
		c.OK("backfill", name, "--by", "id", "--step", "3")
	}
	c.captured("update t set shown = not shown where id in (1, 8); update t set n = 1 where id in (2, 7)")
	same()
	c.db.Exec("update t set n = 2 where id = 3")
	c.Refresh("t", "bag", "--where", "id = 3")
	c.OK("verify")
	c.Refresh()
	same()
	c.captured("update t set n = 3")
	same()
}

func (c capturing) lateCommits() {
	c.db.Exec("create table t (id int primary key); insert into t values (0)")
	c.capture(c.db.AdminURL(), "t: {from: pg.t}", "bag: {from: pg.t, key: []}", "events: {from: pg.t, key: [], mode: append}")
	c.OK("capture", "install")
	late := c.db.Session()
	late.Exec("begin; savepoint s; insert into t values (1); release s")
	c.step("insert into t values (2)")
	c.step("insert into t values (3)")
	late.Exec("commit; begin; insert into t values (4); prepare transaction 'late'")
	c.Refresh()
	c.captured("insert into t values (5)")
	c.captured("commit prepared 'late'")
	c.equals("t", "t", "bag", "events")

	// A commit that waits for a standby is in the log, and not yet visible.
	c.db.Exec("alter database " + c.db.Name + " set synchronous_commit = local")
	standbys := func(names string) {
		c.db.Exec("alter system set synchronous_standby_names = '" + names + "'")
		c.db.Exec("select pg_reload_conf(), pg_sleep(0.2)")
	}
	standbys("absent")
	waiting := late.Conn.Exec(c.Context(), "insert into t values (6)")
	c.db.Exec("select pg_sleep(0.1)")
	c.captured("insert into t values (7)")
	c.captured("insert into t values (8)")
	c.Expect("from t where id > 5", "7", "8")
	standbys("")
	c.Must(waiting.Close())
	c.captured("select")
	c.equals("t", "t", "bag", "events")
}

func (c capturing) schemaChanges() {
	c.start(`create table t (id int primary key, r text, gone int); insert into t values (1, 'a', 0); create table parent (id int primary key, r text, gone int);
		create table heir () inherits (parent); insert into heir table t`,
		"t: {from: pg.t}", "bag: {from: pg.t, key: []}", "heirs: {from: pg.parent, key: [id]}", "heirs_bag: {from: pg.parent, key: []}")
	application, next := c.db.Session(), 1 // keeps its plans
	write := func(key string) {
		next++
		for _, table := range []string{"t", "heir"} {
			application.Exec(fmt.Sprintf("insert into %s (%s) values (%d), (-1); update %[1]s set r = '%[3]d'; delete from %[1]s where %[2]s = -1", table, key, next))
		}
	}
	alter := func(action string) { c.db.Exec("alter table t " + action + "; alter table parent " + action) }
	same := func(args ...string) {
		c.Helper()
		c.Refresh(args...)
		for range 2 {
			c.equals("t", "t", "bag")
			c.equals("parent", "heirs", "heirs_bag")
			write("id")
			c.captured("select")
		}
	}
	write("id")
	for _, action := range []string{"add added int default 7", "alter id type bigint"} {
		alter(action)
		write("id")
		same()
	}
	alter("rename id to other")
	write("other")
	alter("rename other to id")
	same()
	alter("drop gone")
	write("id")
	same("--full")
	if c.by == "trigger" {
		alter("drop id")
		application.Exec("update t set r = 'x'; update heir set r = 'x'")
	}
}

func (c capturing) partitions() {
	c.start(`create table t (id int primary key, v text) partition by range (id); create table low partition of t for values from (0) to (10);
		create table high (v text, id int not null); alter table t attach partition high for values from (10) to (20); insert into t values (1, 'a'), (2, 'b'), (11, 'c')`,
		"t: {from: pg.t}", "low: {from: pg.low}")
	c.captured("update t set id = 12 where id = 1; insert into high values ('d', 13); insert into t values (3, 'e')")
	c.equals("t", "t")
	c.equals("low", "low")
	for _, sql := range []string{"create table top partition of t default; insert into t values (20, 'f')", "truncate high", "alter table t detach partition low"} {
		c.step(sql)
		c.equals("t", "t")
		c.captured("update t set v = v || '!'")
		c.equals("t", "t")
	}
}

func (c capturing) acknowledging() {
	tables := []string{"a: {from: pg.a}", "twin: {from: pg.a}", "b: {from: pg.b, types: {v: int}}"}
	c.start("create table a (id int primary key); create table b (id int primary key, v text); create table busy (n int)", tables...)
	other := capturing{pgProject{harness.New(c.t, ""), c.db}, c.t, c.by}
	other.start("select", "a: {from: pg.a}")

	c.db.Exec("insert into a values (1), (2); insert into b values (1, 'no number')")
	c.OK("refresh", "a", "--dry-run")
	c.OK("explain", "a")
	if state := c.state("a"); state.LagBytes == 0 && state.LagChanges != 2 || state.RetainedBytes == 0 {
		c.Errorf("%+v", state)
	}
	harness.Contains(c, c.OK("status"), c.by+", lag", "retained")
	c.read(c.Refresh("a")["a"], c.by, 2)
	c.db.Exec("insert into a values (3)")
	c.Run("refresh").Fails(c, 1, "no number")
	c.Counts(c.captured("update b set v = '5'")["b"], 1, 0, 0)
	c.equals("a", "a", "twin")
	other.Counts(other.captured("select")["a"], 3, 0, 0)

	for range 2 {
		c.db.Exec("insert into busy select generate_series(1, 30000); commit; checkpoint")
	}
	c.captured("select")
	if state := c.state("a"); state.LagChanges > 0 || state.RetainedBytes > 1<<20 {
		c.Errorf("the source keeps too much: %+v", state)
	}
	other.OK("capture", "remove")
	c.Counts(c.captured("delete from a")["twin"], 0, 0, 3)
}

func (c capturing) installing() {
	c.db.Exec(`create table t (id int primary key, v text); create table bag (v text); create table deferred (id int primary key deferrable); create view w as table t;
		insert into t values (1, 'a'); insert into bag values ('a'); insert into deferred values (1)`)
	const catalog = `select relname || relreplident::text from pg_class where oid > 16383 union all select tgname from pg_trigger union all select nspname from pg_namespace
		union all select pubname from pg_publication union all select slot_name from pg_replication_slots where database = current_database() order by 1`
	before := fmt.Sprint(c.db.Rows(catalog))
	administer := func(args ...string) {
		psql := exec.Command(c.db.Server.Program("psql"), "-X", "-v", "ON_ERROR_STOP=1", c.db.AdminURL())
		psql.Stdin = strings.NewReader(c.OK(append(args, "--dry-run")...))
		if output, err := psql.CombinedOutput(); err != nil {
			c.Fatalf("%v\n%s", err, output)
		}
	}
	c.capture(c.db.URL(), "w: {from: pg.w}")
	c.Run("capture", "install").Fails(c, 1, "view", "entity")

	tables := []string{"t: {from: pg.t}", "bag: {from: pg.bag}", "deferred: {from: pg.deferred}"}
	c.define(c.db.URL(), tables...)
	c.Refresh()
	c.capture(c.db.URL(), tables...)
	c.Run("check").Fails(c, 1, "tidemark capture install", "GRANT CREATE", "owner", map[string]string{"log": "REPLICATION"}[c.by])
	c.Run("capture", "install").Fails(c, 1, "--dry-run")
	load := c.step("update t set v = 'b'")["t"]
	c.read(load, "xmin", 1)
	c.noted(load, "not installed", "tidemark capture install")

	administer("capture", "install")
	harness.Contains(c, c.OK("capture", "install"), "nothing to do")
	c.OK("check")
	c.read(c.step("insert into t values (2, 'c')")["t"], "xmin", 1)
	writer := c.db.Name + "_writer"
	c.captured("create role " + writer + "; grant update on t, bag, deferred to " + writer + "; set role " + writer + "; update t set v = 'd'; update bag set v = 'b'; update deferred set id = 2")
	for _, name := range []string{"t", "bag", "deferred"} {
		c.equals(name, name)
	}
	proposed := harness.New(c.t, "")
	proposed.OK("init", "--source", c.db.AdminURL())
	if loads := proposed.Refresh(); len(loads) != 4 {
		c.Errorf("init proposed %v", loads)
	}

	c.define(c.db.URL(), tables...)
	c.noted(c.step("delete from t where id = 1")["t"], "switched off")
	c.equals("t", "t")
	administer("capture", "remove")
	c.OK("capture", "remove")
	if after := fmt.Sprint(c.db.Rows(catalog)); after != before {
		c.Errorf("removing left\n%s\nof\n%s", after, before)
	}
}

func (c capturing) largeTransaction() {
	c.start("create table t (id int primary key, n int); insert into t select g, 0 from generate_series(1, 25000) g; analyze t",
		"t: {from: pg.t}", "bag: {from: pg.t, key: []}")
	loads := c.captured("update t set n = id; delete from t where id % 10 = 0; insert into t values (0, 0)")
	c.Counts(loads["t"], 1, 22500, 2500)
	c.Counts(c.captured("update t set n = -n where id between 1001 and 2000; delete from t where id = 1501")["t"], 0, 899, 1)
	harness.Contains(c, c.OK("explain", "t"), "one range")
	c.Expect("select count(*), sum(n) from t union select count(*), sum(n) from bag", harness.Lines(c.db.Rows("select count(*), sum(n) from t"))...)
}

func (c capturing) pgbench() {
	pgbench := func(args ...string) *exec.Cmd {
		return exec.CommandContext(c.Context(), c.db.Server.Program("pgbench"), append(args, c.db.AdminURL())...)
	}
	c.Must(pgbench("--initialize", "--init-steps=dtGp").Run())
	c.start("select", "accounts: {from: pg.pgbench_accounts}", "tellers: {from: pg.pgbench_tellers}", "branches: {from: pg.pgbench_branches}",
		"history: {from: pg.pgbench_history}", "appended: {from: pg.pgbench_history, mode: append}")
	load := pgbench("--no-vacuum", "--client=3", "--time=120")
	c.Must(load.Start())
	defer func() { _, _ = load.Process.Kill(), load.Wait() }()
	for busy := 0; busy < 5 && !c.Failed(); {
		if c.captured("select")["history"].Inserted > 0 {
			busy++
		}
		c.Expect(`select count(distinct coalesce(s, 0)) from (select sum(abalance) as s from accounts union all select sum(tbalance) from tellers
			union all select sum(bbalance) from branches union all select sum(delta) from history union all select sum(delta) from appended)`, "1")
	}
}

func (c capturing) gaps() {
	c.start("create table t (id int primary key, n int); insert into t select g, 0 from generate_series(1, 20) g", "t: {from: pg.t}", "bag: {from: pg.t, key: []}")
	round := 0
	change := func() string {
		round++
		return fmt.Sprintf("update t set n = %d where id = 20; delete from t where id = %[1]d;", round)
	}
	healed := func(parts ...string) {
		c.Helper()
		c.noted(c.Refresh()["t"], parts...)
		c.equals("t", "t", "bag")
		c.captured(change())
		c.equals("t", "t", "bag")
	}
	if c.by == "log" {
		c.db.Exec("select pg_drop_replication_slot(slot_name) from pg_replication_slots where database = current_database();" + change())
		c.OK("status")
		c.Run("check").Fails(c, 1, "slot")
		healed("slot is gone", "restored")
		c.db.Exec("alter system set max_slot_wal_keep_size = 0")
		c.db.Exec("select pg_reload_conf(), pg_sleep(0.1);" + change() + "select pg_switch_wal(); checkpoint")
		c.db.Exec("alter system reset max_slot_wal_keep_size")
		c.db.Exec("select pg_reload_conf(), pg_sleep(0.1)")
		healed("removed log", "restored")
		publication := c.db.Value("select pubname from pg_publication")
		c.db.Exec("alter publication " + publication + " drop table t;" + change() + "alter publication " + publication + " add table t")
		healed("may have missed changes")
	} else {
		c.db.Exec("alter table t disable trigger all;" + change())
		healed("disabled", "restored")
		c.db.Exec("alter table t disable trigger all;" + change() + "alter table t enable trigger all")
		healed("disabled")
		c.db.Exec("drop table " + c.db.Value("select string_agg(oid::regclass::text, ',') from pg_class where relkind = 'r' and relnamespace::regnamespace::text like 'tidemark%'") + ";" + change())
		healed("missing", "restored")
	}

	older := c.Read("mart.duckdb")
	c.captured(change())
	c.Write("mart.duckdb", older)
	healed("older copy")

	restore := c.db.Server.ColdCopy(c)
	healed("restarted")
	restore()
	healed("went back")
}

func TestPostgresCaptureNamesWhatTheServerLacks(t *testing.T) {
	p := newPG(t, "create unlogged table t (id int primary key)", "t: {from: pg.t, capture: log}")
	p.Run("check").Fails(t, 1, "wal_level = logical", "unlogged", "capture: trigger")
	p.Run("capture", "install", "--dry-run").Fails(t, 1, "wal_level = logical")
	p.define(p.db.URL(), "q: {source: pg, query: select 1, capture: log}", "t: {from: pg.t, capture: logs}")
	p.Run("check").Fails(t, 2, "entity", "did you mean")
}
