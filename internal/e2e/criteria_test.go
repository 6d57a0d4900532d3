package e2e

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

// ledger is one table of (id, year, v), which is both in PostgreSQL and in a file.
type ledger struct {
	pgProject
	origin string
}

// eachOrigin runs a test on either.
func eachOrigin(t *testing.T, test func(ledger)) {
	for name, origin := range map[string]string{"postgres": "from: pg.t", "csv": "file: t.csv"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := ledger{pgOn(t, pgtest.New(t), "create table t (id int primary key, year int, v int)"), origin}
			l.exec("insert into t values (1, 2015, 0), (2, 2016, 0), (3, 2017, 0), (4, null, 0)")
			test(l)
		})
	}
}

func (l ledger) exec(sql string) {
	l.db.Exec(sql)
	l.Write("t.csv", "id,year,v\n"+l.db.Value("select coalesce(string_agg(format('%s,%s,%s', id, year, v), e'\\n' order by id), '') from t")+"\n")
}

// with defines tables by `name: options`, followed by more of the project.
func (l ledger) with(rest string, tables ...string) {
	for i, table := range tables {
		name, options, _ := strings.Cut(table, ": ")
		tables[i] = fmt.Sprintf("%s: {%s, %s}", name, l.origin, options)
	}
	tables[len(tables)-1] += "\n" + rest
	l.define(l.db.URL(), tables...)
}

func (l ledger) ids(name string, want string) {
	l.Helper()
	l.Expect("select coalesce(string_agg(id, '' order by id), '') from "+name, want)
}

func TestCriteriaBoundaryIsCrossedBothWays(t *testing.T) {
	eachOrigin(t, func(l ledger) {
		since := func(year int) {
			l.with(fmt.Sprintf(`entities: {e: {sql: "select * from whole; -- all", key: [id], criteria: recent}}
criteria: {recent: {conditions: [{column: year, operator: ">=", value: %d}, "v >= 0 -- always"]}}`, year),
				"m: key: [id], criteria: recent", "u: key: [id], mode: upsert, criteria: recent", "a: key: [], mode: append, cursor: id, criteria: recent", "whole: key: [id]")
		}
		since(2016)
		l.OK("check")
		l.Refresh()
		l.exec("update t set year = 2018 where id = 1; update t set year = 2000 where id = 2; delete from t where id = 3")
		l.Refresh("m", "u", "e")
		l.ids("m", "1")
		l.ids("e", "1")
		l.ids("u", "13") // 2 has left the criteria; 3 has left the source, and is kept
		since(1990)
		l.Refresh()
		l.ids("m", "12")
		l.ids("u", "123")
		since(2030)
		l.Refresh()
		l.ids("m", "")
		l.ids("e", "")
		l.ids("u", "3")
		l.Expect("select id, year from a", "2|2016", "3|2017") // as first loaded, and no longer at the source
		l.OK("verify")
	})
}

func TestDraftCriteriaCannotBeUsed(t *testing.T) {
	p := newOneTable(t, "criteria: c")
	p.Append("tidemark.yaml", "criteria: {c: {conditions: [id > 1], state: draft}, d: [{column: id, operator: btween, value: [1, 2]}]}")
	p.Run("refresh").Fails(t, 2, "the criteria c is a draft", `did you mean "between"?`)
	p.Define("tables: {t: {file: t.csv}}\ncriteria: {c: {conditions: [id > 1], state: draft}, odd: [{column: v, operator: in, value: [\"a') or true --\", b]}]}")
	p.Run("refresh", "t", "--criteria", "c").Fails(t, 2, "is a draft")
	p.Refresh("t", "--criteria", "odd")
	p.Expect("from t", "2|b")
}

func TestSubsetLeavesOtherRowsAndThePosition(t *testing.T) {
	eachOrigin(t, func(l ledger) {
		l.with("entities: {e: {sql: from m, key: [id]}}", "m: key: [id]", "u: key: [id], mode: upsert", "bag: key: []", "log: key: [], mode: append, cursor: id")
		all := []string{"m", "u", "bag", "log"}
		l.Refresh(append(all, "--where", "year = 2016")...)
		l.ids("m", "2")
		if status := l.Status(); status["m"] != engine.Unusable {
			l.Errorf("a subset passes for complete: %v", status)
		}
		l.Refresh()
		l.exec("insert into t values (5, 2016, 0), (6, 2020, 0); update t set v = 1 where id = 1; delete from t where id = 2; update t set year = 1999 where id = 3")
		l.Refresh(append(all, "--where", "year in (2016, 2017)")...)
		l.Expect("from m", "1|2015|0", "3|1999|0", "4|NULL|0", "5|2016|0")
		l.ids("u", "12345")
		l.ids("bag", "145")
		l.Refresh("e", "--where", "id < 3")
		l.Expect("from e", "1|2015|1", "3|2017|0", "4|NULL|0")
		l.Refresh()
		l.equals("t", "m", "bag", "e")
		l.ids("u", "123456")
		l.ids("(from log where id > 3)", "456")
		l.Run("refresh", "m", "--where", "nonsense = 1").Fails(l, 1, "nonsense")
		l.Run("refresh", "--where", "id = 1").Fails(l, 2, "need a NAME")
	})
}

func TestStartingFileKeepsWhatTheSourcePurged(t *testing.T) {
	eachOrigin(t, func(l ledger) {
		l.Write("old.csv", "ID,Year,V\n0,2010,5\n1,2015,9\n7,2011,5\n")
		l.with("", "m: key: [id], start_from: old.csv", "u: key: [id], mode: upsert, start_from: old.csv", "a: key: [], mode: append, start_from: old.csv")
		l.Refresh()
		l.Expect("select id, v from m where id in (0, 1)", "0|5", "1|0")
		l.Write("old.csv", "never read again")
		l.exec("insert into t values (7, 2021, 0)")
		l.Refresh()
		l.ids("a", "01123477")
		l.exec("delete from t where id in (2, 7)")
		l.Refresh("m", "u")
		l.Refresh("m", "u", "--full")
		l.OK("verify", "m", "u", "--repair")
		l.ids("m", "0134")
		l.ids("u", "012347")
		l.Counts(harness.JSON[mart.Record](l.Project, "prune", "m", "u").Objects[1], 0, 0, 3)
		l.Refresh("m", "u")
		l.equals("t", "m", "u")
		harness.Contains(l, l.OK("archive", "list", "u"), `{"id":0}`, `{"id":7}`)
	})
}
