package e2e

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/internal/engine"
	"tidemark/internal/testkit/harness"
)

const salesTables = `tables:
  sales: {file: sales.csv, key: [id]}
  shops: {file: shops.csv, key: [shop]}
entities:
`

func newSales(t *testing.T, entities string) *harness.Project {
	t.Parallel()
	p := harness.New(t, salesTables+entities)
	p.Write("sales.csv", "id,shop,day,amount\n1,a,2025-05-01,10\n2,,2026-05-01,20\n3,b,2026-06-01,30\n")
	p.Write("shops.csv", "shop,city,phone\na,Oslo,1\n")
	return p
}

func TestNullGroupsBackdatedFactsAndOuterMatches(t *testing.T) {
	p := newSales(t, `
  by_shop: {sql: "select shop, sum(amount) as total from sales group by shop", key: [shop]}
  by_year: {sql: "select year(day) as year, sum(amount) as total from sales group by 1"}
  placed: {sql: "select id, city from sales left join shops using (shop)", key: [id]}
`)
	p.Refresh()
	p.Write("sales.csv", "id,shop,day,amount\n1,a,2025-05-01,10\n2,,2026-05-01,25\n3,b,2026-06-01,30\n4,a,2025-01-01,1\n")
	p.Append("shops.csv", "b,Bern,2\n")
	loads := p.Refresh()
	p.Expect("from by_shop", "a|11", "NULL|25", "b|30")
	p.Expect("from by_year", "2025|11", "2026|55")
	p.Expect("from placed", "1|Oslo", "2|NULL", "3|Bern", "4|Oslo")
	p.Counts(loads["by_shop"], 0, 2, 0)
	p.Counts(loads["placed"], 1, 1, 0)

	p.Write("shops.csv", "shop,city,phone\na,Oslo,99\n")
	p.Counts(p.Refresh()["placed"], 0, 1, 0) // the phone reaches nothing
	p.Expect("from placed", "1|Oslo", "2|NULL", "3|NULL", "4|Oslo")
}

func TestOtherReadersWaitInTheJournal(t *testing.T) {
	p := newSales(t, "  hourly: {sql: select * from sales}\n  nightly: {sql: select * from sales join shops using (shop)}\n")
	p.Refresh()
	p.Append("sales.csv", "4,a,2026-07-01,40\n")
	if status := p.Status(); status["sales"] != engine.Stale || status["hourly"] != engine.Stale || status["shops"] != engine.Fresh {
		t.Errorf("before the refresh: %v", status)
	}
	if loads := p.Refresh("hourly"); len(loads) != 2 {
		t.Errorf("refreshed %v", loads)
	}
	if status := p.Status(); status["hourly"] != engine.Fresh || status["nightly"] != engine.Stale {
		t.Errorf("after the refresh: %v", status)
	}
	harness.Contains(t, p.OK("status", "nightly"), "sales", "changes waiting", "shops")
	harness.Contains(t, p.OK("status", "sales"), "hourly, nightly")
	harness.Contains(t, p.OK("explain", "nightly"), "Next refresh: incremental", "sales has 1 rows added or removed", "sales/journal")
	p.Expect(`select id from _tidemark."sales/journal"`, "4")
	if load := p.Refresh("nightly")["nightly"]; load.Method != "incremental" || load.Inserted != 1 {
		t.Errorf("caught up by %+v", load)
	}
}

func TestCheckReportsMistakesInSQL(t *testing.T) {
	p := newSales(t, "  x: {sql: from y}\n  y: {sql: 'from x, sale'}\n  z: {sql: delete from sales}\n  w: {sql: \"select 1\\nfrm t u\"}\n")
	p.Run("check").Fails(t, 2, "cycle: x -> y -> x", `tidemark.yaml:6: entities.y: the project has no object "sale"; did you mean "sales"?`,
		"entities.z: its SQL must be one SELECT", "in line 2 of its SQL")
	p.Define(salesTables + "  x: {sql: select amont from sales}\n  y: {sql: 'select id, id from sales'}\n  z: {sql: from sales, key: [idd]}\n  w: {sql: from x}\n  v: {sql: 'select (id, day) as r from sales'}\n")
	p.Run("check").Fails(t, 2, "entities.x", "fields have no names", "amont", `two columns named "id"`, `did you mean "id"?`)
}

func TestFailingEntityHoldsBackOnlyItsReaders(t *testing.T) {
	p := newSales(t, `
  one_per_shop: {sql: "select shop, amount from sales", key: [shop]}
  reader: {sql: from one_per_shop}
  other: {sql: from sales}
  strict: {sql: "select id, shop::int as n from sales where id > 3"}
`)
	p.Refresh()
	p.Append("sales.csv", "4,a,2026-07-01,40\n")
	for range 2 {
		p.Run("refresh").Fails(t, 1, "one_per_shop: its key is not unique: (shop = 'a')", "reader: held back", "strict: ", "Could not convert")
	}
	p.Expect("select (select count(*) from one_per_shop), (select count(*) from other)", "3|4")
	p.Write("sales.csv", "id,shop,day,amount\n1,a,2025-05-01,10\n4,7,2026-07-01,40\n")
	if loads := p.Refresh(); loads["reader"].Method != "incremental" {
		t.Errorf("caught up by %+v", loads["reader"])
	}
	p.Expect("from reader", "a|10", "7|40")
	p.Expect("from strict", "4|7")
}

// A removed row meets a new one only while a change is followed.
func TestErrorOnRowsThatNeverStoodTogetherFallsBack(t *testing.T) {
	p := newSales(t, "  e: {sql: \"select id, case when amount = phone then error('clash') else 1 end as fine from sales join shops using (shop)\"}\n")
	p.Refresh()
	p.Write("sales.csv", "id,shop,day,amount\n1,a,2025-05-01,1\n")
	p.Write("shops.csv", "shop,city,phone\na,Oslo,10\n")
	harness.Contains(t, p.Refresh()["e"].Reason, "following the change failed", "clash")
	p.Expect("from e", "1|1")
}

func TestChangedDefinitionIsRebuilt(t *testing.T) {
	define := func(sql string) string {
		return "  e: {sql: '" + sql + "', key: [id]}\n  reader: {sql: select id from e}\n"
	}
	p := newSales(t, define("select id, amount from sales"))
	p.Refresh()
	p.Define(salesTables + define("select id, amount from sales where id > 1"))
	loads := p.Refresh()
	p.Counts(loads["e"], 0, 0, 1)
	if loads["reader"].Method != "incremental" {
		t.Errorf("the reader got more than the difference: %+v", loads["reader"])
	}
	p.Define(salesTables + define("select id, shop, amount from sales where id < 3"))
	p.Counts(p.Refresh()["reader"], 1, 0, 1)
	p.Expect("from e", "1|a|10", "2|NULL|20")
	harness.Contains(t, p.OK("archive", "list", "e", "--format", "csv"), `{""id"":3}`)
}

func TestLargeChangeIsRecomputed(t *testing.T) {
	p := newSales(t, "  e: {sql: 'select id, amount * 2 as twice from sales', key: [id]}\n")
	write := func(changed int) {
		var text strings.Builder
		for id := range 3000 {
			fmt.Fprintf(&text, "%d,a,2026-01-01,%d\n", id, min(id, changed))
		}
		p.Write("sales.csv", "id,shop,day,amount\n"+text.String())
	}
	write(3000)
	p.Refresh()
	for _, c := range []struct {
		from    int
		method  string
		updated int64
	}{{2990, "incremental", 9}, {0, "full", 2999}} {
		write(c.from)
		if load := p.Refresh()["e"]; load.Method != c.method || load.Updated != c.updated {
			t.Errorf("got %+v, want %+v", load, c)
		}
	}
}

func TestClockIsFollowedWithNoChangeOfInputs(t *testing.T) {
	p := newSales(t, "  e: {sql: 'select id, now() as seen from sales', key: [id]}\n  steady: {sql: 'select id from sales where day < current_date + 9999'}\n")
	p.Refresh()
	if status := p.Status(); status["e"] != engine.Stale || status["steady"] != engine.Fresh {
		t.Errorf("got %v", status)
	}
	loads := p.Refresh()
	p.Counts(loads["e"], 0, 3, 0)
	p.Counts(loads["steady"], 0, 0, 0)
}

func TestArchive(t *testing.T) {
	p := newSales(t, "  big: {sql: 'select id, day from sales where amount > 15', key: [id, day], loaded_at: loaded}\n")
	listed := func(args ...string) string {
		var keys []string
		for _, row := range harness.JSON[[]struct {
			Object string
			Key    map[string]any
		}](p, append([]string{"archive", "list"}, args...)...) {
			keys = append(keys, fmt.Sprint(row.Object, row.Key))
		}
		return strings.Join(keys, " ")
	}
	expect := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("the archive holds %q, want %q", got, want)
		}
	}
	p.Refresh()
	p.Write("sales.csv", "id,shop,day,amount\n1,a,2025-05-01,11\n")
	p.Refresh()
	expect(listed("sales"), "salesmap[id:2] salesmap[id:3]")
	p.Append("sales.csv", "2,,2026-05-01,20\n")
	p.Refresh()
	expect(listed(), "bigmap[day:2026-06-01 id:3] salesmap[id:3]")
	p.Run("archive", "clear").Fails(t, 2, "--all")
	p.Run("archive", "clear", "--before", "soon").Fails(t, 2, "not a date")
	p.OK("archive", "clear", "--before", "2001-01-01")
	p.OK("archive", "clear", "big")
	expect(listed(), "salesmap[id:3]")
	p.OK("archive", "clear", "--all")
	expect(listed(), "")
}
