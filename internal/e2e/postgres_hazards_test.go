package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

// Each change leaves the count as it was, and most leave every xmin too.
func TestPostgresChangesWithoutWrites(t *testing.T) {
	const pair = "create table t (id int primary key, a text, b text); insert into t values (1, 'a', 'b'), (2, 'c', 'd');"
	const parted = `create table t (id int primary key, a text) partition by range (id); create table p1 partition of t default;
		insert into t values (1, 'a'); create table p2 (like t); insert into p2 values (1, 'other');`
	for name, c := range map[string]struct{ setup, change string }{
		"tables swapped": {pair + "create table u (like t including all); insert into u values (1, 'x', 'y'), (2, 'z', 'w')",
			"alter table t rename to gone; alter table u rename to t"},
		"partitions swapped":    {parted, "alter table t detach partition p1; alter table t attach partition p2 default"},
		"partition truncated":   {parted, "truncate p1; insert into t values (1, 'again')"},
		"column added again":    {pair, "alter table t drop b; alter table t add b text default 'new'"},
		"column added":          {pair, "alter table t add c int default 7"},
		"column names swapped":  {pair, "alter table t rename a to x; alter table t rename b to a; alter table t rename x to b"},
		"column rewritten":      {pair, "alter table t alter b type text using upper(b)"},
		"frozen and clustered":  {pair, "update t set a = 'x' where id = 1; cluster t using t_pkey"},
		"enum label renamed":    {"create type e as enum ('a'); create domain d as e; create table t as select 1 as id, 'a'::d as v", "alter type e rename value 'a' to 'b'"},
		"enum inside composite": {"create type e as enum ('a'); create type c as (x e[]); create table t as select 1 as id, '({a})'::c as v", "alter type e rename value 'a' to 'b'"},
		"enum inside range": {"create type e as enum ('a'); create type r as range (subtype = e); create table t as select 1 as id, '[a,a]'::r as v",
			"alter type e rename value 'a' to 'b'"},
		"attribute replaced": {"create type c as (x int, y int); create table t as select 1 as id, (1, 2)::c as v", "alter type c drop attribute y, add attribute y int"},
		"regclass renamed":   {"create table u (); create table t as select 1 as id, 'u'::regclass as v", "alter table u rename to renamed"},
		"materialized view":  {"create table u as select 1 as id, 1 as v; create materialized view t as table u", "update u set v = 2; refresh materialized view t"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPG(t, c.setup, "t: {from: pg.t}", "bag: {from: pg.t, key: []}", "up: {from: pg.t, mode: upsert, key: [id]}")
			p.Refresh()
			p.step(c.change)
			columns := p.Cells("select string_agg(column_name, ',' order by ordinal_position) from information_schema.columns where table_name = 't'")[0][0]
			p.equals("(select "+columns+" from t) t", "t", "bag", "up")
		})
	}
}

func TestPostgresFrozenCopy(t *testing.T) {
	p := newPG(t, "create table t (id int); insert into t values (1)", "t: {from: pg.t}", "log: {from: pg.t, mode: append}")
	p.Refresh()
	p.db.CopyFrom("truncate t; copy t from stdin (freeze)", strings.NewReader("2\n"))
	p.Refresh()
	p.step("insert into t values (3)")
	p.db.Exec("update t set id = 4 where id = 3")
	p.db.Exec("vacuum freeze t")
	p.Refresh("t")
	p.Expect("from t", "2", "4")
	p.Expect("from log", "1", "2", "3")
}

func TestPostgresRelationsWithoutXmin(t *testing.T) {
	p := newPG(t, `create table base (id int primary key, v text); insert into base select g, 'v' from generate_series(1, 3000) g;
		create table guarded (like base including all); insert into guarded table base; create table allowed as select 0 as parity;
		alter table guarded enable row level security; create policy p on guarded using (id > 2 or id % 2 in (table allowed));
		create table partly (like base including all); insert into partly table base; create view w as table base;
		create extension postgres_fdw; create table remote (id int, v text) partition by range (id)`,
		"guarded: {from: pg.guarded}", "partly: {from: pg.partly}", "w: {from: pg.w, key: [id]}", "remote: {from: pg.remote}")
	p.db.Exec(fmt.Sprintf(`revoke all on partly from %[1]s; grant select (id, v) on partly to %[1]s;
		create server loop foreign data wrapper postgres_fdw options (host '127.0.0.1', port '%d', dbname '%s');
		create user mapping for %[1]s server loop options (user '%[1]s', password '%[4]s');
		create foreign table far partition of remote default server loop options (table_name 'base')`, p.db.Reader, p.db.Server.Port, p.db.Name, pgtest.Password))
	p.Refresh()
	change := "update %[1]s set v = 'new' where id = 5; delete from %[1]s where id = 6; insert into %[1]s values (0, null);"
	for _, load := range p.step("update allowed set parity = 1;" + fmt.Sprintf(change, "base") + fmt.Sprintf(change, "partly")) {
		p.read(load, "fingerprint", 40)
	}
	p.equals("base", "partly", "w", "remote")
	p.equals("guarded where id <> 2", "guarded")
}

// awaitSessions waits until so many of the reader's sessions meet a condition.
func awaitSessions(p pgProject, condition string, count int) {
	p.Helper()
	query := fmt.Sprintf("select count(*) from pg_stat_activity where usename = '%s' and %s", p.db.Reader, condition)
	for deadline := time.Now().Add(time.Minute); p.db.Value(query) != fmt.Sprint(count); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("%s never gave %d", query, count)
		}
	}
}

// refreshUntilBlocked starts a refresh, and returns once it waits for a lock.
func refreshUntilBlocked(p pgProject) <-chan harness.Result {
	p.Helper()
	done := make(chan harness.Result, 1)
	go func() { done <- p.Run("refresh") }()
	awaitSessions(p, "wait_event_type = 'Lock'", 1)
	return done
}

// pauseView is a view that waits for advisory lock 1, so that a test can act in the middle of a refresh.
const pauseView = "create view pause as select pg_advisory_xact_lock_shared(1)::text as v;"

func TestPostgresTruncateAroundTheSnapshot(t *testing.T) {
	for name, table := range map[string]string{"table": "t: {from: pg.t}", "view": "t: {from: pg.w}", "query": "t: {source: pg, query: table t}"} {
		t.Run(name, func(t *testing.T) {
			p := newPG(t, `create table t (id int) partition by range (id); create table p partition of t default;
				insert into t values (1); create view w as table t`, table)
			writer := p.db.Session()
			writer.Exec("begin; truncate p; insert into p values (2)")
			done := refreshUntilBlocked(p)
			writer.Exec("commit")
			(<-done).Fails(t, 0)
			p.Expect("from t", "2")
		})
	}
}

func TestPostgresChangesDuringTheRead(t *testing.T) {
	p := newPG(t, pauseView+`create table t (id int, at int) partition by list (id); create table p1 partition of t for values in (1);
		insert into t values (1, 5); create table p2 as select 2 as id, 1 as at; create table u as select 1 as id;
		create function f() returns setof u stable language plpgsql as 'begin return query table u; end'`,
		"a_pause: {from: pg.pause}", "t: {from: pg.t}", "log: {from: pg.t, mode: append, cursor: at}")
	other := p.db.Session()
	other.Exec("select pg_advisory_lock(1)")
	done := refreshUntilBlocked(p)
	if err := other.Conn.Exec(t.Context(), "set local lock_timeout = 10; truncate p1").Close(); err == nil {
		t.Error("a partition was truncated under the snapshot")
	}
	other.Exec("alter table t attach partition p2 for values in (2); insert into t values (1, 5)")
	other.Exec("select pg_advisory_unlock(1)")
	(<-done).Fails(t, 0)
	p.Expect("from t", "1|5")
	p.Refresh()
	p.equals("t", "t", "log")

	p.define(p.db.URL(), "a_pause: {from: pg.pause}", "u: {source: pg, query: select * from f()}")
	other.Exec("select pg_advisory_lock(1)")
	done = refreshUntilBlocked(p)
	other.Exec("truncate u; insert into u values (2)")
	other.Exec("select pg_advisory_unlock(1)")
	(<-done).Fails(t, 0, "tried again", "u was truncated or rewritten during the read")
	p.equals("u", "u")
}

const history = "create table t (id int primary key, v text); insert into t values (1, 'a'), (2, 'b'); create table log as table t"

var historyTables = []string{"t: {from: pg.t}", "up: {from: pg.t, mode: upsert, cursor: id}"}

// passTransactions uses up transaction ids, as a server that went back in time soon does.
func passTransactions(db *pgtest.Database, count int) {
	db.Exec(strings.Repeat("begin; select txid_current(); commit;", count))
}

func TestPostgresServerGoesBackInTime(t *testing.T) {
	start := func(t *testing.T, settings ...string) (*pgtest.Server, pgProject) {
		t.Parallel()
		server := pgtest.Start(t, settings...)
		return server, pgOn(t, server.NewDatabase(t), history, historyTables...)
	}
	const lost = "update t set v = 'lost' where id = 1"
	regains := func(p pgProject) {
		p.Helper()
		passTransactions(p.db, 10)
		p.method(p.Refresh()["t"], "fingerprint")
		p.Expect("from t union all from up", "1|a", "2|b", "1|a", "2|b")
	}
	t.Run("cold copy restored", func(t *testing.T) {
		server, p := start(t)
		restore := server.ColdCopy(t)
		p.step(lost)
		restore()
		regains(p)
	})
	t.Run("lagging standby promoted", func(t *testing.T) {
		server, p := start(t)
		standby := server.Standby(t)
		standby.Stop(t)
		p.step(lost)
		server.Stop(t)
		standby.Resume(t)
		standby.Promote(t)
		p.db = p.db.On(standby)
		p.define(p.db.URL(), historyTables...)
		passTransactions(p.db, 10)
		p.Refresh()
		p.Expect("from t union all from up", "1|a", "2|b", "1|a", "2|b")
	})
	t.Run("crash of one process", func(t *testing.T) {
		server, p := start(t, "wal_writer_delay = 10s", "bgwriter_lru_maxpages = 0")
		started := p.db.Value("select pg_postmaster_start_time()")
		p.Refresh()
		p.step("set synchronous_commit = off;" + lost)
		server.CrashProcess(t)
		passTransactions(p.db, 10)
		p.method(p.Refresh()["t"], "fingerprint")
		p.equals("t", "t", "up")
		if p.db.Value("select pg_postmaster_start_time()") != started {
			t.Error("the whole server restarted, so the test proves nothing")
		}
	})
	t.Run("another database", func(t *testing.T) {
		_, p := start(t)
		other := *p.db
		other.Name = "postgres"
		other.Exec("create database twin template " + p.db.Name)
		p.step(lost)
		other.Name = "twin"
		p.define(other.URL(), historyTables...)
		p.Refresh()
		p.Expect("from t union all from up", "1|a", "2|b", "1|a", "2|b")
	})
}

func TestPostgresKeylessAppendAcrossRestarts(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	p := pgOn(t, server.NewDatabase(t), history, "log: {from: pg.log, mode: append}")
	p.Refresh()
	p.db.Exec("delete from log where id = 1; insert into log values (1, 'a'), (3, 'c')")
	restore := server.ColdCopy(t)
	p.Counts(p.Refresh()["log"], 2, 0, 0)

	passTransactions(p.db, 5)
	p.Refresh()
	restore()
	p.db.Exec("insert into log values (4, 'under a reused id')")
	passTransactions(p.db, 10)
	p.Run("refresh").Fails(t, 1, "cannot be told")
	p.Expect("select id from log", "1", "1", "2", "3")
}

func TestPostgresTransactionIDsWrapAround(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	p := pgOn(t, server.NewDatabase(t), history, "t: {from: pg.t}", "log: {from: pg.log, mode: append}")
	old := p.db.Value("select xmin from log limit 1")
	server.SkipTransactions(t, p.db, 1<<32-5)
	p.Refresh()
	p.db.Exec("update t set v = 'before' where id = 1; insert into log values (3, 'before')")
	passTransactions(p.db, 10)
	loads := p.step("update t set v = 'after' where id = 2; insert into log values (4, 'after')")
	p.read(loads["t"], "xmin", 2)
	p.read(loads["log"], "xmin", 2)
	p.equals("t", "t")

	passTransactions(p.db, 1000)
	if p.db.Value("select txid_current() % 4294967296 > "+old) != "t" {
		t.Fatal("the ids have not come round to the first rows")
	}
	p.step("insert into log values (5, 'later')")
	p.equals("log", "log")
	p.read(p.step("insert into log values (5, 'later')")["log"], "xmin", 1)
}
