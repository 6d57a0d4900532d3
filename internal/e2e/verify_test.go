package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"tidemark/internal/load"
	"tidemark/internal/testkit/harness"
)

// verdicts runs verify, requires its exit code, and gives missing/different/extra/waiting by name.
func verdicts(p *harness.Project, code int, args ...string) map[string]string {
	p.Helper()
	result := p.Run(append([]string{"verify", "--json"}, args...)...)
	result.Fails(p, code)
	var all []load.Verdict
	p.Must(json.Unmarshal([]byte(result.Stdout), &all))
	found := map[string]string{}
	for _, v := range all {
		if v.Damaged() || v.Waiting > 0 {
			found[v.Name] = fmt.Sprintf("%d/%d/%d/%d", v.Missing, v.Different, v.Extra, v.Waiting)
		}
	}
	return found
}

func expectVerdicts(p *harness.Project, want string, code int, args ...string) {
	p.Helper()
	if got := fmt.Sprint(verdicts(p, code, args...)); got != "map["+want+"]" {
		p.Errorf("verify %v found %s, want %s", args, got, want)
	}
}

func TestVerifyTellsDamageFromWaitingChanges(t *testing.T) {
	eachOrigin(t, func(l ledger) {
		l.with(`entities: {dim: {sql: from m, key: [id], history: true}, total: {sql: "select sum(v * 0.1::double) as f, sum(v) as v from m group by id > 0"}}
cubes: {c: {from: m, dimensions: {time: [year]}, measures: {v: sum(v)}}}`, "m: key: [id]", "u: key: [id], mode: upsert")
		l.Run("verify").Fails(l, 1, "not been completely loaded")
		l.Refresh()
		l.exec("update t set v = 5 where id = 1; delete from t where id = 4")
		expectVerdicts(l.Project, "m:0/0/0/2 u:0/0/0/1", 0)
		l.Refresh("m", "u")
		expectVerdicts(l.Project, "c:0/0/0/2 dim:0/0/0/2 total:0/0/0/2", 0)
		l.Refresh()

		l.Tamper(`update m set v = 7 where id = 2; delete from m where id = 3; insert into m values (9, 1, 1), (1, 2015, 5); update u set v = 7 where id in (2, 4)`)
		expectVerdicts(l.Project, "m:1/1/2/0 u:0/1/0/0", 3, "m", "u")
		harness.Contains(l, l.Run("verify", "u").Stdout, "in the mart: id = 2, year = 2016, v = 7", "at the source: id = 2, year = 2016, v = 0")
		verdicts(l.Project, 0, "m", "u", "--repair")
		l.equals("t", "m")
		l.Expect("select id, v from u", "1|5", "2|0", "3|0", "4|7") // a kept row has nothing to be compared with
		expectVerdicts(l.Project, "", 0)

		l.Tamper(`update dim set v = 8 where id = 2; update total set f = f * (1 + 1e-12); update _tidemark."c/cells" set "#sum2" = 3`)
		expectVerdicts(l.Project, "c:0/3/0/0 dim:0/1/0/0", 3)
		verdicts(l.Project, 0, "--repair")
		l.exec("update t set v = 6 where id = 1")
		l.Refresh()
		expectVerdicts(l.Project, "", 0)
		l.Expect("select count(*) from dim where id = 2", "1")
		l.Expect("select sum(v) from c", "6")
	})
}

func TestStaticTableHasNoChangesWaiting(t *testing.T) {
	eachOrigin(t, func(l ledger) {
		l.with("", "s: key: [id], mode: static")
		l.Refresh()
		l.exec("update t set v = 5 where id = 1")
		l.Tamper("delete from s where id = 2")
		expectVerdicts(l.Project, "s:1/1/0/0", 3)
		verdicts(l.Project, 0, "--repair")
		l.equals("t", "s")
	})
}

func TestRepairComputesNothingFromAnIncompleteTable(t *testing.T) {
	p := newSales(t, "  dim: {sql: from sales left join shops using (shop), key: [id], history: true}\n")
	p.Refresh()
	p.OK("drop", "sales")
	p.Refresh("sales", "--where", "id = 1")
	p.Tamper("update shops set city = 'Rome'")
	p.OK("verify", "shops", "--repair")
	p.Run("verify", "dim").Fails(t, 1, "it reads sales, which is not completely loaded")
	p.Refresh()
	p.Expect("select count(*) from dim", "3")
}

func TestDamageToAnInputDoesNotPassForARepeatedKey(t *testing.T) {
	p := newSales(t, "  e: {sql: from sales, key: [id]}\n")
	p.Refresh()
	p.Tamper("delete from sales where id = 2")
	p.Refresh("sales", "--full")
	p.Refresh()
	p.Expect("select id from e", "1", "2", "3")
}

func TestTableDroppedByAnotherProgramIsNamed(t *testing.T) {
	p := newSales(t, "  e: {sql: from sales join shops using (shop)}\n")
	p.Refresh()
	p.Tamper("drop table shops")
	p.Append("sales.csv", "4,a,2026-07-01,40\n")
	p.Run("verify").Fails(t, 1, "tidemark drop shops")
	p.Run("refresh").Fails(t, 1, "tidemark drop shops")
	p.OK("drop", "shops")
	p.Refresh()
	p.Expect("select id from e", "1", "4")
}

func TestRepairFlowsDownstream(t *testing.T) {
	p := newPG(t, "create table t (id int primary key, v int, at timestamp); insert into t values (1, 1, '2020-01-01'), (2, 1, '2021-01-01')",
		"u: {from: pg.t, mode: upsert, cursor: at}\nentities: {e: {sql: select sum(v) as v from u}}\ngroups: {nightly: {refresh: [e], verify: [u]}}")
	p.Refresh()
	p.Tamper("update u set v = 100 where id = 1")
	p.Refresh("e", "--full")
	p.Run("refresh", "--group", "nightly").Fails(t, 3, "u differs")
	p.OK("verify", "u", "--repair")
	p.Expect("from e", "2")
}

func TestDamageToACellOfAnyTypeIsFoundAndMended(t *testing.T) {
	var columns, damage []string
	var values [2][]string
	for i, c := range pgTypes {
		columns = append(columns, fmt.Sprintf("c%d %s", i, c.source))
		for row := range values {
			literal := "NULL"
			if row < len(c.values) {
				literal = "$v$" + strings.Split(c.values[row], " => ")[0] + "$v$"
			}
			values[row] = append(values[row], literal)
		}
		damage = append(damage, fmt.Sprintf("if(id = %d, (select c%[1]d from t where id = -1), c%[1]d) as c%[1]d", i))
	}
	p := newPG(t, fmt.Sprintf(`create type mood as enum ('sad', 'glad'); create domain price as numeric(6,2); create type pair as (a int, b text);
		create table t (id int primary key, %s); insert into t select generate_series(0, 20000), %s; insert into t values (-1, %s)`,
		strings.Join(columns, ", "), strings.Join(values[0], ", "), strings.Join(values[1], ", ")), "t: {from: pg.t}")
	p.Refresh()
	const sample = "select columns(*)::varchar from t where id < 200"
	before := p.Rows(sample)
	p.Tamper("create or replace table t as select id, " + strings.Join(damage, ", ") + " from t") // UPDATE would take -0 for 0, and skip it
	expectVerdicts(p.Project, fmt.Sprintf("t:0/%d/0/0", len(pgTypes)), 3)
	p.OK("verify", "--repair")
	p.Expect(sample, before...)
}
