package e2e

import (
	"testing"
)

func TestPostgresCompositeAndNullKeys(t *testing.T) {
	p := newPG(t, `create table pairs (a int, b int, primary key (a, b)); insert into pairs values (1, 23), (12, 3), (5, 5);
		create table nulls (a text, b text, v int); insert into nulls values ('b', null, 1), ('b', '', 2), ('B', null, 3), ('b ', null, 4)`,
		"pairs: {from: pg.pairs}", "nulls: {from: pg.nulls, key: [a, b]}", "up: {from: pg.nulls, key: [a, b], mode: upsert}")
	p.Refresh()
	p.read(p.Refresh()["nulls"], "xmin", 0)
	loads := p.step("delete from pairs where a = 5; insert into pairs values (6, 6); update nulls set v = 9 where v = 1")
	p.Counts(loads["pairs"], 1, 0, 1)
	p.Counts(loads["up"], 0, 1, 0)
	p.equals("pairs", "pairs")
	p.equals("nulls", "nulls", "up")
}

func TestPostgresRepeatedKeys(t *testing.T) {
	p := newPG(t, "create table t (id int, v text, at int); insert into t values (1, 'old', 1), (1, 'new', 3), (2, 'only', 1)",
		"later: {from: pg.t, key: [id], cursor: at}", "up: {from: pg.t, key: [id], cursor: at, mode: upsert}")
	p.Refresh()
	p.step("insert into t values (1, 'between', 2), (2, 'unstamped', null)")
	p.Expect("select id, v from later", "1|new", "2|only")
	p.Expect("select id, v from up", "1|new", "2|only")
	p.step("delete from t where v = 'new'")
	p.Expect("select id, v from later", "1|between", "2|only")

	p.db.Exec("create table parent (id int primary key, v text); create table heir () inherits (parent); insert into parent values (7, 'a')")
	p.define(p.db.URL(), "parent: {from: pg.parent}")
	p.Refresh()
	p.db.Exec("insert into heir values (7, 'b')")
	p.Run("refresh").Fails(t, 1, "id = 7")
	p.Expect("from parent", "7|a")
}

func TestPostgresKeptRowsAndEmptiedSource(t *testing.T) {
	p := newPG(t, "create table t (id int primary key); insert into t values (1), (2); create view w as table t",
		"t: {from: pg.t}", "w: {from: pg.w}", "up: {from: pg.t, mode: upsert}", "once: {from: pg.t, mode: static}")
	p.Refresh()
	p.db.Exec("delete from t")
	p.Run("refresh", "t").Fails(t, 1, "--allow-empty")
	p.Run("refresh", "w").Fails(t, 1, "--allow-empty")
	p.Expect("from t union all from w", "1", "2", "1", "2")
	p.Refresh("--allow-empty")
	p.Expect("from t union all from w")
	p.Refresh("up", "--full")
	p.Expect("from up union all from once", "1", "2", "1", "2")
}

func TestPostgresKeylessAppend(t *testing.T) {
	p := newPG(t, "create table t (v text); insert into t values ('a')", "t: {from: pg.t, mode: append}")
	long := p.db.Session()
	long.Exec("begin; savepoint one; insert into t values ('long'); release one")
	p.step("insert into t values ('a')")
	p.read(p.step("delete from t where v = 'a'; insert into t values ('a')")["t"], "xmin", 1)
	long.Exec("savepoint two; insert into t values ('undone'); rollback to two; insert into t values ('long'); commit")
	p.read(p.Refresh()["t"], "xmin", 2)
	p.step("vacuum full freeze t")
	p.Expect("from t", "a", "a", "a", "long", "long")

	p.Counts(p.step("truncate t; insert into t values ('a'), ('long'), ('long')")["t"], 3, 0, 0)
	for _, rewrite := range []string{"alter table t alter v type text using v || ''", "alter table t set unlogged"} {
		p.Counts(p.step(rewrite)["t"], 0, 0, 0)
	}
	p.Counts(p.Refresh("--full")["t"], 0, 0, 0)
}

func TestPostgresKeylessAppendOnRollingPartitions(t *testing.T) {
	p := newPG(t, `create table t (day int, v text) partition by list (day); create table d1 partition of t for values in (1);
		create table d2 partition of t for values in (2); insert into t values (1, 'a'), (2, 'a');
		create table d0 as select 0 as day, 'archived' as v`, "t: {from: pg.t, mode: append}")
	p.Refresh()
	p.step("drop table d1; create table d3 partition of t for values in (3); insert into t values (2, 'a'), (3, 'a')")
	p.step("alter table t attach partition d0 for values in (0)")
	p.step("alter table t detach partition d2")
	p.step("alter table t attach partition d2 for values in (2)")
	p.Expect("from t", "1|a", "2|a", "2|a", "3|a", "0|archived")
}

func TestPostgresKeylessAppendByContent(t *testing.T) {
	p := newPG(t, "create table t (v text); insert into t values ('a'); create view w as table t; create materialized view m as table t",
		"w: {from: pg.w, mode: append}", "m: {from: pg.m, mode: append}")
	p.Refresh()
	p.step("insert into t values ('a'), ('b'); refresh materialized view m")
	p.equals("t", "w", "m")
	p.db.Exec("delete from t where v = 'b'; insert into t values ('c')")
	p.Run("refresh").Fails(t, 1, "`key`", "`cursor`", "batches")
}
