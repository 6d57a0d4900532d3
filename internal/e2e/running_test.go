package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
	"tidemark/internal/testkit/harness"
)

func TestSchemaChangesLoseNothing(t *testing.T) {
	p := newPG(t, "create table t (id int primary key, v int, w text, at timestamp); insert into t values (1, 1, 'a', '2020-01-01'), (2, 2, 'b', '2020-01-01')",
		"m: {from: pg.t}", "u: {from: pg.t, mode: upsert, cursor: at}\nentities: {dim: {sql: from m, key: [id], history: true}}")
	p.Refresh()
	p.step("update t set v = 3, at = now() where id = 1; delete from t where id = 2")
	p.step("alter table t add column n int default 7, alter v type bigint")
	p.Expect("select id, n, typeof(v) from u", "1|7|BIGINT", "2|NULL|BIGINT")
	p.Expect("select id, v, n from dim", "1|1|NULL", "1|3|7", "2|2|NULL")
	for _, c := range [][3]string{
		{"rename w to x", "rename x to w", `the column "w"`},
		{"alter v type smallint", "alter v type bigint", "from BIGINT to SMALLINT"},
		{"drop constraint t_pkey, add primary key (v)", "drop constraint t_pkey, add primary key (id)", "its key changed"},
	} {
		p.db.Exec("alter table t " + c[0])
		p.Run("refresh").Fails(t, 1, c[2], "refresh m --full", "dim: held back")
		p.step("alter table t " + c[1])
	}
	p.db.Exec("alter table t drop w")
	p.Run("refresh", "--full").Fails(t, 1, "error: u: ", "rows kept in the mart still have it")
	p.Expect("select id, w from u", "1|a", "2|b")
	p.Expect("select count(w) from dim", "3")
}

func TestRenameAndDrop(t *testing.T) {
	p := newOneTable(t, "key: [id], indexes: [v]")
	const rest = "entities:\n  dim: {sql: 'select id, count(*) as n, min(v) as v from %s group by id', key: [id], history: true} # kept\ncubes: {%s: {from: %[1]s, measures: {n: count(*)}}}\n"
	p.Append("tidemark.yaml", fmt.Sprintf(rest, "t", "c"))
	p.Refresh()
	p.Write("t.csv", "id,v\n1,x\n")
	p.Refresh()
	p.OK("rename", "dim", "people")
	text := p.Read("tidemark.yaml")
	harness.Contains(t, text, "  people: {sql:", "# kept")
	p.Define("tables: {items: {file: t.csv, key: [id], indexes: [v]}}\n" + strings.Replace(fmt.Sprintf(rest, "items", "counts"), "dim:", "people:", 1))
	harness.Contains(t, p.OK("check"), "tidemark drop t")
	p.OK("rename", "t", "items")
	p.OK("rename", "c", "counts")
	p.Run("rename", "items", "people").Fails(t, 2, "already")
	harness.Contains(t, p.OK("cube", "counts"), "1")
	if load := p.Refresh()["items"]; load.Method != "unchanged" {
		t.Errorf("the position was lost: %+v", load)
	}
	p.Append("t.csv", "3,y\n")
	p.Refresh()
	p.Expect("select id, v from people", "1|a", "1|x", "2|b", "3|y")
	p.Expect("select table_name from duckdb_indexes()", "items")
	harness.Contains(t, p.OK("archive", "list", "items"), `{"id":2}`)

	p.Define("tables: {}")
	p.Refresh()
	p.Expect("select count(*) from people", "4")
	for _, name := range []string{"people", "counts", "items"} {
		p.OK("drop", name)
	}
	p.Expect("select table_name from duckdb_tables() where schema_name = 'main' or table_name like '%/%' union all select name from _tidemark.objects")
	p.Run("drop", "items").Fails(t, 2, "holds no object")
}

func TestReadersNoticeTablesThatSwapNames(t *testing.T) {
	t.Parallel()
	const yaml = "tables: {%s: {file: 1.csv}, %s: {file: 2.csv}}\nentities: {e: {sql: 'select a.v - b.v from a, b'}}\n" +
		"cubes: {c: {from: a, dimensions: {d: {from: b, join: [id], levels: [v]}}, measures: {total: sum(v)}}}"
	p := harness.New(t, fmt.Sprintf(yaml, "a", "b"))
	p.Write("1.csv", "id,v\n1,1\n")
	p.Write("2.csv", "id,v\n1,2\n")
	p.Refresh()
	for _, names := range [][2]string{{"a", "spare"}, {"b", "a"}, {"spare", "b"}} {
		p.Define("tables: {}")
		p.OK("rename", names[0], names[1])
	}
	p.Define(fmt.Sprintf(yaml, "b", "a"))
	p.Refresh()
	p.Expect("from e, c", "1|1|2")
}

func TestGroupTakesAnotherGroupsInputAsItStands(t *testing.T) {
	p := newSales(t, `  dim: {sql: from shops}
  fact: {sql: "select id, city from sales left join dim using (shop)"}
groups: {hourly: {refresh: [fact], every: 1h}, nightly: {refresh: [dim], cron: "0 2 * * *"}}`)
	p.Refresh("--group", "hourly") // dim is not loaded, so it comes along
	p.Append("shops.csv", "b,Bern,2\n")
	p.Append("sales.csv", "4,b,2026-07-01,40\n")
	if loads := p.Refresh("--group", "hourly"); len(loads) != 2 {
		t.Errorf("refreshed %v", loads)
	}
	p.Expect("select city from fact where id = 4", "NULL")
	p.Refresh("--group", "nightly")
	p.Refresh("--group", "hourly")
	p.Expect("select city from fact where id = 4", "Bern")
	p.Run("refresh", "--group", "hourlyy").Fails(t, 2, `did you mean "hourly"?`)
}

func TestStatusGivesEveryField(t *testing.T) {
	p := newPG(t, "create table t (id int primary key); insert into t values (1)", "t: {from: pg.t, criteria: c, notes: Ask finance, loaded_at: loaded}\ncriteria: {c: [id > 0]}")
	p.Refresh()
	s := harness.JSON[[]engine.Status](p.Project, "status")[0]
	if !s.Active || s.InProgress || !s.FollowsDeletes || s.Criteria != "c" || s.Notes != "Ask finance" || s.LoadedAt != "loaded" || s.Storage[0] != `"t"` || !strings.Contains(s.Statement, "id > 0") {
		t.Errorf("%+v", s)
	}
	p.OK("reset", "t")
}

func TestOldLogEntriesAndJournalsGo(t *testing.T) {
	p := newOneTable(t, "key: [id]")
	p.Append("tidemark.yaml", "entities: {e: {sql: from t}}\n")
	for range 3 {
		p.Refresh()
	}
	batches := func() int { return len(harness.JSON[[]mart.Record](p, "log")) }
	if p.OK("log", "--clear", "--batch", "2"); batches() != 2 {
		t.Error("one batch was not cleared")
	}
	p.Append("t.csv", "3,c\n")
	p.Refresh("t")
	p.Append("tidemark.yaml", "keep_log: 1s\nkeep_journal: 1s\n")
	time.Sleep(1100 * time.Millisecond)
	if p.Refresh("t"); batches() != 1 {
		t.Error("old batches stayed")
	}
	p.Expect("select table_name from duckdb_tables() where table_name like '%/journal'")
	harness.Contains(t, p.Refresh()["e"].Reason, "no longer goes back")
	p.Expect("select count(*) from e", "3")
	if p.OK("log", "--clear"); batches() != 0 {
		t.Error("the log was not cleared")
	}
}

func TestMartFileLevelsOffUnderSteadyUpdates(t *testing.T) {
	p := newPG(t, "create table t (id int primary key, v text); insert into t select i, md5(i::text) from generate_series(1, 60000) i",
		"plain: {from: pg.t}", "indexed: {from: pg.t, indexes: [[v, id]]}")
	var largest [2]int64
	for round := range 12 {
		p.step(fmt.Sprintf("update t set v = md5(v) where id %% 12 <> %d", round))
		info, err := os.Stat(p.Path("mart.duckdb"))
		p.Must(err)
		largest[round/6] = max(largest[round/6], info.Size())
	}
	if p.Expect("select table_name from duckdb_indexes()", "indexed"); largest[1] > largest[0]*5/4 {
		t.Errorf("the file grew from %d to %d bytes", largest[0], largest[1])
	}
}
