package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
	"tidemark/internal/testkit/harness"
)

func newOneTable(t *testing.T, options string) *harness.Project {
	t.Parallel()
	p := harness.New(t, "tables:\n  t: {file: t.csv, "+options+"}\n")
	p.Write("t.csv", "id,v\n1,a\n2,b\n")
	return p
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	p := newOneTable(t, "")
	p.Run("refrsh").Fails(t, 2, "refresh")
	p.Run("refresh", "--fll").Fails(t, 2, "--fll")
	p.Run("refresh", "tt").Fails(t, 2, `did you mean "t"?`)
	p.Run("query", "select 1", "--format", "xml").Fails(t, 2, "table, csv or json")
	p.Run("init").Fails(t, 2, "exists already")
	p.Run("status", "-p", p.Path("nowhere")).Fails(t, 2, "tidemark init")
	p.Define("sources: {a: '${TIDEMARK_UNSET}', b: 'postgress://u:secret@h/d'}\ntables: {a: {from: a.t}, b: {from: b.t}}")
	result := p.Run("refresh")
	if result.Fails(t, 2, "TIDEMARK_UNSET is not set", `did you mean "postgres"`); strings.Contains(result.Stderr, "secret") {
		t.Error(result.Stderr)
	}
	p.OK("query", "select 1") // needs no source
}

func TestReadingCommandsCreateNothing(t *testing.T) {
	p := newOneTable(t, "")
	if status := p.Status()["t"]; status != engine.Unusable {
		t.Error(status)
	}
	p.OK("check")
	p.OK("log")
	p.OK("refresh", "--dry-run")
	harness.Contains(t, p.OK("explain", "t"), "Next refresh: full")
	if entries, _ := os.ReadDir(p.Dir); len(entries) != 2 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestStatusFollowsTheSource(t *testing.T) {
	p := newOneTable(t, "key: [id]")
	expect := func(want engine.Freshness) {
		t.Helper()
		if got := p.Status()["t"]; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	p.Refresh()
	p.Write("t.csv", "id,v\n2,b\n1,a\n")
	expect(engine.Fresh)
	p.Append("t.csv", "3,c\n")
	expect(engine.Stale)
	p.Counts(p.Refresh("--dry-run")["t"], 1, 0, 0)
	expect(engine.Stale)
	p.Must(os.Remove(p.Path("t.csv")))
	expect(engine.Unreachable)
}

func TestQueryCannotChangeTheMart(t *testing.T) {
	p := newOneTable(t, "")
	p.Refresh()
	for _, sql := range []string{
		"delete from t", "select 1; drop table t", "copy (select 1) to '" + p.Path("mart.duckdb") + "'", "select 1') ; drop table t; --",
		"with d as (delete from t returning *) from d", "from dbgen(sf = 0)",
	} {
		p.Run("query", sql).Fails(t, 1)
	}
	p.Expect("from t", "1|a", "2|b")
	p.Expect("show tables", "t")
}

func TestQueryFormats(t *testing.T) {
	p := newOneTable(t, "")
	const sql = `select 12345678901234567890.10 as n, null as "a,b", '' as e, e'x"\n\e[2J' as s, 'nan'::double as f, [1, 2] as l, true as t; -- done`
	for format, want := range map[string]string{
		"csv":  "n,\"a,b\",e,s,f,l,t\n12345678901234567890.10,,\"\",\"x\"\"\n\x1b[2J\",nan,\"[1, 2]\",true\n",
		"json": "[\n{\"n\":12345678901234567890.10,\"a,b\":null,\"e\":\"\",\"s\":\"x\\\"\\n\\u001b[2J\",\"f\":\"nan\",\"l\":[1,2],\"t\":true}\n]\n",
	} {
		if got := p.OK("query", strings.Replace(sql, `\e`, "\x1b", 1), "--format", format); got != want {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
	}
	harness.Contains(t, p.OK("query", "select -0.25::decimal(4,4) as a, 0::decimal(2,2) as b", "--json"), `{"a":-0.2500,"b":0.00}`)
	if got := p.OK("query", "select chr(27) as s"); strings.Contains(got, "\x1b") {
		t.Errorf("a table holds a control character: %q", got)
	}
	if got := p.OK("query", "select 1 where false", "--json"); !json.Valid([]byte(got)) {
		t.Error(got)
	}
	if rows := p.Rows("from range(200000) order by range desc"); rows[0] != "199999" || rows[199999] != "0" {
		t.Error("the rows lost their order")
	}
}

func TestFailedTableHoldsBackOnlyItsReaders(t *testing.T) {
	p := newOneTable(t, "key: [id]}\n  other: {file: other.csv}\n  gated: {file: other.csv, gates: [t]")
	p.Write("other.csv", "x\n1\n")
	p.Refresh()
	p.Append("t.csv", "2,c\n")
	p.Append("other.csv", "2\n")
	p.Run("refresh").Fails(t, 1, "(id = 2)", "gated: held back")
	p.Expect("select (select count(*) from t), (select count(*) from other), (select count(*) from gated)", "2|2|1")
	records := harness.JSON[[]mart.Record](p, "log", "--failed")
	if len(records) != 1 || records[0].User == "" || len(records[0].Objects) != 2 || len(records[0].Objects[0].Steps) == 0 {
		t.Errorf("the log is %+v", records)
	}
}

func TestGateStaysOpenUntilItsTableIsRead(t *testing.T) {
	p := newOneTable(t, "gates: [first, second]}\n  first: {file: first.csv}\n  second: {file: second.csv")
	p.Write("first.csv", "n\n1\n")
	p.Write("second.csv", "n\n1\n")
	p.Refresh()
	p.Append("t.csv", "3,c\n")
	p.Write("first.csv", "n\n1\n\n") // the same rows
	p.Counts(p.Refresh()["t"], 0, 0, 0)
	p.Write("second.csv", "n\n2\n")
	p.Refresh("second")
	p.Counts(p.Refresh("t")["t"], 1, 0, 0)
	if method := p.Refresh()["t"].Method; method != "gated" {
		t.Error(method)
	}
}

func TestLoadedAtMarksOnlyChangedRows(t *testing.T) {
	for name, key := range map[string]string{"keyed": "[id]", "keyless": "[]"} {
		t.Run(name, func(t *testing.T) {
			p := newOneTable(t, "loaded_at: loaded, refresh: full, key: "+key)
			p.Refresh()
			p.Write("t.csv", "id,v\n1,a\n2,c\n")
			p.Refresh()
			if load := p.Refresh()["t"]; load.RowsRead != 2 || load.Changed() {
				t.Errorf("a full refresh gave %+v", load)
			}
			p.Expect("select id, v, batch from t join _tidemark.batches on loaded = started_at", "1|a|1", "2|c|2")
		})
	}
}

func TestStaticTableIsLoadedOnce(t *testing.T) {
	p := newOneTable(t, "mode: static")
	p.Refresh()
	p.Write("t.csv", "id,v\n1,a\n")
	p.Counts(p.Refresh()["t"], 0, 0, 0)
	p.Counts(p.Refresh("T", "--full")["t"], 0, 0, 1)
}

func TestMakingATableStaticSparesItsKeptRows(t *testing.T) {
	p := newOneTable(t, "mode: upsert, key: id")
	p.Refresh()
	p.Write("t.csv", "id,v\n2,c\n")
	p.Define("tables: {t: {file: t.csv, mode: static, key: id}}")
	p.Counts(p.Refresh()["t"], 0, 0, 0)
	p.Counts(p.Refresh("t", "--full")["t"], 0, 1, 0)
	p.Define("tables: {t: {file: t.csv, key: id}}")
	p.Counts(p.Refresh()["t"], 0, 0, 1)
}

func TestMisplacedURLShowsNoPassword(t *testing.T) {
	p := newOneTable(t, "")
	p.Define("tables: {t: {query: select 1, source: 'postgres:///d?password=hunter2'}}")
	for _, result := range []harness.Result{p.Run("init", "postgres://u:hunter2@/d"), p.Run("check")} {
		if result.Fails(t, 2, "***"); strings.Contains(result.Stderr, "hunter2") {
			t.Error(result.Stderr)
		}
	}
}

func TestBatchesIsARemedyForALoadedTable(t *testing.T) {
	p := newOneTable(t, "mode: append")
	p.Refresh()
	p.Write("t.csv", "id,v\n2,b\n3,c\n")
	p.Run("refresh").Fails(t, 1, "batches: true")
	p.Define("tables: {t: {file: t.csv, mode: append, batches: true}}")
	p.Counts(p.Refresh()["t"], 2, 0, 0)
	p.Counts(p.Refresh()["t"], 0, 0, 0)
}

func TestKeyedTableWithKeptRowsMovesToBatches(t *testing.T) {
	for _, added := range []int64{0, 1} {
		p := harness.New(t, "tables: {t: {file: t.csv, mode: append, key: id}}")
		p.Write("t.csv", "id,v\n1,a\n2,b\n")
		p.Refresh()
		rows := "id,v\n2,b\n3,c\n"
		p.Write("t.csv", rows)
		p.Refresh()
		p.Write("t.csv", rows+strings.Repeat("4,d\n", int(added)))
		p.Define("tables: {t: {file: t.csv, mode: append, batches: true}}")
		p.Counts(p.Refresh()["t"], added, 0, 0)
		p.Counts(p.Refresh("--full")["t"], 0, 0, 0)
		p.Write("t.csv", "id,v\n3,c\n5,e\n")
		p.Counts(p.Refresh()["t"], 2, 0, 0)
	}
	p := newSQLite(t, "create table t (id int primary key); insert into t values (1), (2)", "t: {from: db.t, mode: append}")
	p.Refresh()
	p.step("delete from t where id = 1; insert into t values (3)")
	p.define(p.db.URL(), "t: {from: db.t, mode: append, batches: true}")
	p.Counts(p.step("insert into t values (4)")["t"], 1, 0, 0)
	p.Counts(p.Refresh()["t"], 0, 0, 0)
	p.Counts(p.step("delete from t where id = 2; insert into t values (5)")["t"], 3, 0, 0)
}
