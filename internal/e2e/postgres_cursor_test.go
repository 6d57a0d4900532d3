package e2e

import (
	"testing"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

const stamped = "create table t (id serial primary key, v text, at timestamptz default now()); create index on t (at); create view w as table t;"

// byStamp follows t in each way that uses a cursor.
var byStamp = []string{
	"up: {from: pg.t, mode: upsert, cursor: at}", "keyed: {from: pg.t, mode: append, cursor: at}",
	"bag: {from: pg.t, mode: append, key: [], cursor: at}", "ids: {from: pg.t, mode: append, cursor: id}",
	"viewed: {from: pg.w, mode: upsert, key: [id], cursor: at}", "queried: {source: pg, query: table t, mode: append, cursor: at}",
}

// allStamped refreshes byStamp, by one method unless that is "", and requires each table to equal t.
func allStamped(p pgProject, method string) {
	p.Helper()
	for name, load := range p.Refresh() {
		if p.equals("t", name); method != "" {
			p.method(load, method)
		}
	}
}

func TestPostgresCursorTiesNullsAndFutureStamps(t *testing.T) {
	p := newPG(t, stamped+"insert into t (at) values ('2024-01-01 10:00:00.000001')", byStamp...)
	p.Refresh()
	for _, stamps := range []string{
		"('2024-01-01 10:00:00.000001')", "('2024-01-01 10:00:00.000002'), (null), ('2099-01-01'), ('infinity')", "(now()), (null)",
	} {
		p.db.Exec("insert into t (at) values " + stamps)
		for name, load := range p.Refresh() {
			if p.equals("t", name); name != "viewed" { // whose NULL cursors might repeat a key
				p.method(load, "cursor")
			}
		}
	}
	for _, load := range p.Refresh() {
		p.Counts(load, 0, 0, 0)
	}
	p.step("update t set v = 'new' where id = 7")
	p.equals("t", "up", "viewed")
	harness.Contains(t, p.OK("explain", "up"), "promise")
}

func TestPostgresLateCommits(t *testing.T) {
	p := newPG(t, stamped, byStamp...)
	early, late := p.db.Session(), p.db.Session()
	early.Exec("begin; insert into t (v) values ('open during the first load')")
	p.db.Exec("insert into t (v) values ('b')")
	p.Refresh()
	early.Exec("commit")
	allStamped(p, "")

	early.Exec("begin") // fixes now(), and has no transaction id yet
	late.Exec("begin; savepoint s; insert into t (v) values ('prepared'); release s")
	p.db.Exec("insert into t (v) values ('c')")
	allStamped(p, "cursor")
	late.Exec("prepare transaction 'late'")
	early.Exec("insert into t (v) values ('stamped long before'); commit")
	allStamped(p, "cursor")
	p.step("insert into t (v) values ('d')")
	late.Exec("commit prepared 'late'")
	allStamped(p, "cursor")
}

func TestPostgresLateCommitOnStandby(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	db := primary.NewDatabase(t)
	p := pgOn(t, db, stamped+"insert into t (v) values ('a')")
	standby := primary.Standby(t)
	p.define(db.On(standby).URL(), byStamp...)
	late := db.Session()
	late.Exec("begin; savepoint s; insert into t (v) values ('late'); release s")
	db.Exec("insert into t (v) values ('b')")
	standby.CatchUp(t, primary)
	p.Refresh()
	p.Refresh()
	late.Exec("commit")
	standby.CatchUp(t, primary)
	allStamped(p, "")
	harness.Contains(t, p.OK("explain", "up"), "standby")
}

func TestPostgresMirrorDistrustsItsCursor(t *testing.T) {
	p := newPG(t, stamped+`create table parent (id int primary key); insert into parent values (1);
		alter table t add parent int references parent on delete set null; insert into t (parent) values (null), (null), (null), (1)`,
		"t: {from: pg.t, cursor: at}")
	p.Refresh()
	load := p.step(`update t set v = 'unstamped' where id = 1; delete from t where id = 2; insert into t (at) values ('1999-01-01');
		update t set id = 1001 where id = 3; delete from parent`)["t"]
	p.Counts(load, 2, 2, 2)
	p.equals("t", "t")
}

func TestPostgresZonelessCursor(t *testing.T) {
	p := newPG(t, `create table t (id serial primary key, at timestamp, day date generated always as (at::date) stored);
		insert into t (at) values ('2024-10-27 02:59')`, "t: {from: pg.t, mode: upsert, cursor: at}", "days: {from: pg.t, mode: upsert, cursor: day}")
	p.db.Exec("alter role " + p.db.Reader + " set timezone = 'Pacific/Kiritimati'; alter role " + p.db.Reader + " set datestyle = 'SQL, DMY'")
	p.Refresh()
	for _, stamp := range []string{"'2024-10-27 02:01'", "now() at time zone 'Asia/Tokyo'", "now() at time zone 'UTC'", "now() at time zone 'Pacific/Pago_Pago'"} {
		p.method(p.step("insert into t (at) values (" + stamp + ")")["t"], "cursor")
		p.equals("t", "t", "days")
	}
}

func TestPostgresManyRowsOnOneStamp(t *testing.T) {
	p := newPG(t, stamped+"insert into t (v) select g from generate_series(1, 100000) g", byStamp[0], byStamp[2])
	p.Refresh()
	for _, load := range p.step("insert into t (at) select max(at) from t") {
		p.read(load, "cursor", 1)
		p.Counts(load, 1, 0, 0)
	}
	p.Expect("select max(length(state)) < 3000 from _tidemark.objects", "true")
}

func TestPostgresCursorUsesItsIndex(t *testing.T) {
	p := newPG(t, stamped+"insert into t (at) select now() - g * interval '1 min' from generate_series(1, 50000) g", byStamp[0])
	p.Refresh()
	scans := func() string {
		awaitSessions(p, "true", 0) // a session reports its statistics as it ends
		return p.db.Value("select seq_tup_read from pg_stat_user_tables where relname = 't'")
	}
	before := scans()
	p.read(p.step("update t set at = now() where id = 7")["up"], "cursor", 1)
	if after := scans(); after != before {
		t.Errorf("rows scanned went from %s to %s", before, after)
	}
}

func TestPostgresCursorsThatGoBack(t *testing.T) {
	p := newPG(t, `create table cached (id int generated always as identity (cache 10) primary key);
		create sequence versions cache 10; create table versioned (id int primary key, version int default nextval('versions'));
		create view w as table cached; create table reset (id serial, v text)`,
		"cached: {from: pg.cached, mode: append, cursor: id}", "versioned: {from: pg.versioned, mode: upsert, cursor: version}",
		"w: {from: pg.w, mode: append, cursor: id}", "reset: {from: pg.reset, mode: append, cursor: id}")
	slow := p.db.Session()
	slow.Exec("insert into cached default values; insert into versioned values (1)")
	p.step("insert into cached default values; insert into versioned values (2); insert into reset (v) values ('a'), ('b')")
	slow.Exec("insert into cached default values; insert into versioned values (3)")
	p.step("truncate reset restart identity; insert into reset (v) values ('a'), ('c'), ('d')")
	p.equals("cached", "cached", "w")
	p.equals("versioned", "versioned")
	harness.Contains(t, p.OK("explain", "cached"), "sequence is cached")
	p.step("delete from reset; alter sequence reset_id_seq restart; insert into reset (v) values ('e')")
	p.Expect("from reset", "1|a", "2|b", "1|a", "2|c", "3|d", "1|e")
}
