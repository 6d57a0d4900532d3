package e2e

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
)

func defineLimited(p pgProject, condition string, tables ...string) {
	p.define(p.db.URL(), append(tables, fmt.Sprintf("\ncriteria: {c: {conditions: [%q]}}", condition))...)
}

func TestPostgresRowsCrossACriteriaWithNoWrite(t *testing.T) {
	p := newPG(t, "create table t (id int primary key, v int); insert into t select g, g % 2 from generate_series(1, 6) g; create table wanted as select generate_series(1, 2) as id")
	defineLimited(p, "exists (select from wanted w where w.id = t.id) -- why not", "t: {from: pg.t, criteria: c}",
		"kept: {from: pg.t, criteria: c, mode: upsert, cursor: id}", "events: {from: pg.t, criteria: c, mode: append, key: []}")
	p.Refresh()
	p.step("update wanted set id = 3 where id = 1")
	p.step("insert into t values (7, 1); insert into wanted values (7)")
	p.Expect("select id from t", "2", "3", "7")
	p.Expect("select id from kept", "2", "3", "7")
	p.Expect("select id from events", "1", "2", "3", "7")

	defineLimited(p, "true); select (1", "t: {from: pg.t, criteria: c}")
	if p.Run("refresh").Code == 0 {
		t.Error("a condition that is no expression was run")
	}
}

func TestPostgresPurgedAppendSurvivesANewShape(t *testing.T) {
	p := newPG(t, "create table t (n numeric); insert into t values (1), (2)", "t: {from: pg.t, mode: append}")
	p.Refresh()
	p.step("delete from t where n = 1; insert into t values (2.5)")
	load := p.step("alter table t add note text; insert into t values (2, 'again')")["t"]
	harness.Contains(t, strings.Join(load.Notes, ""), "note is NULL")
	p.Expect("from t", "1.0|NULL", "2.0|NULL", "2.5|NULL", "2.0|again")
}

func TestPostgresBackfilledAppendRepeatsNothingUnderAnOpenTransaction(t *testing.T) {
	p := newPG(t, "create table t (n int); insert into t values (1), (2)", "t: {from: pg.t, mode: append}")
	open := p.db.Session()
	open.Exec("begin; insert into t values (3)")
	p.db.Exec("insert into t values (2), (4)")
	p.OK("backfill", "t", "--by", "n", "--step", "2")
	open.Exec("commit")
	p.method(p.step("delete from t where n = 1")["t"], "xmin")
	p.Expect("from t", "1", "2", "2", "3", "4")
}
