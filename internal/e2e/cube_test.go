package e2e

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/internal/engine"
	"tidemark/internal/testkit/harness"
)

const shopCube = `tables:
  sales: {file: sales.csv, key: [id]}
  shops: {file: shops.csv}
entities:
  dim: {sql: "select distinct on (shop) * from shops order by shop, moved desc", key: [shop], history: {time: moved}}
cubes:
  revenue:
    from: sales
    dimensions:
      time: {date: day, levels: [year, quarter]}
      place: {from: %s, join: [shop], levels: [city]%s}
    measures: {amount: sum(amount), sales: count(*)}
`

const oddCity = `O'Fallon, "IL"); drop table sales; --`

func newShopCube(t *testing.T, dimension, options string) *harness.Project {
	t.Parallel()
	p := harness.New(t, fmt.Sprintf(shopCube, dimension, options))
	p.Write("sales.csv", "id,shop,day,amount\n1,a,2025-05-01,10\n2,b,2025-11-01,20\n3,b,2026-02-01,30\n4,x,2026-02-01,1\n5,c,2026-08-01,5\n")
	p.Write("shops.csv", "shop,city,moved\na,Oslo,2020-01-01\nb,Bern,2020-01-01\nc,\""+strings.ReplaceAll(oddCity, `"`, `""`)+"\",2020-01-01\n")
	p.Refresh()
	return p
}

func expectCube(p *harness.Project, want string, args ...string) {
	p.Helper()
	got := p.OK(append([]string{"cube", "revenue", "--format", "csv"}, args...)...)
	if got = strings.ReplaceAll(strings.TrimSpace(got), "\n", " "); got != want {
		p.Errorf("%q\n got %s\nwant %s", args, got, want)
	}
}

func TestCubeQuestions(t *testing.T) {
	p := newShopCube(t, "dim", "")
	expectCube(p, "amount,sales 66,5")
	expectCube(p, "amount,sales ,0", "--where", "city=Rome")
	expectCube(p, "year,quarter,sales 2025,2,1 2025,4,1 2026,1,2 2026,3,1", "--by", "TIME", "--measures", "sales")
	expectCube(p, "city,amount Bern,50 Oslo,10", "--by", "city", "--measures", "amount", "--top", "2")
	expectCube(p, "city,amount,_total ,1,0 ,66,1", "--by", "city", "--measures", "amount", "--top", "1", "--sort", "amount:asc", "--totals")
	expectCube(p, "year 2025 2026", "--members", "year")
	expectCube(p, "id,shop,day,amount 3,b,2026-02-01,30", "--drill", "--where", "year=2026", "--where", "city=Bern")
	expectCube(p, "year,Bern,Oslo,(unknown),Total,_total 2025,20,10,,30,0 2026,30,,1,31,0 ,50,10,1,61,1",
		"--by", "year", "--pivot", "city", "--measures", "amount", "--totals", "--where", "city!="+oddCity)
	expectCube(p, "city,2025,2026 Bern,20,30", "--by", "city", "--pivot", "year", "--measures", "amount", "--top", "1")
	for filter, want := range map[string]string{
		"city=Oslo,Bern": "60", "city=Oslo, (unknown)": "11", "city=" + oddCity: "5", "city=(unknown)": "1", "city=A..C": "50", "city=x, y": "",
		"quarter=2..3": "15", "quarter=1,4": "51", "quarter>=3": "25", "quarter=..1": "31", "city!=Bern": "16", "city=' or true --": "",
		"city = Oslo": "10", "city < C": "50", "quarter<99999999999999999999": "66",
	} {
		expectCube(p, strings.TrimSpace("amount "+want), "--measures", "amount", "--where", filter)
	}
	expectCube(p, "amount 15", "--measures", "amount", "--where", "city=Oslo", "--where", "city="+oddCity)
	rows := harness.JSON[[]map[string]any](p, "cube", "revenue", "--pivot", "city", "--measures", "amount")
	if rows[0][oddCity] != 5.0 {
		t.Errorf("the pivot is %v", rows)
	}
	want := "year   city       amount\n2026   Bern           30\n2026   (unknown)       1\n2026   Total          31\nTotal                 31\n"
	if got := p.OK("cube", "revenue", "--by", "year,city", "--measures", "amount", "--totals", "--where", "quarter=1"); got != want {
		t.Errorf("got:\n%s", got)
	}
	for want, args := range map[string][]string{
		`did you mean "city"?`: {"--by", "ctiy"}, `did you mean "amount"?`: {"--measures", "amont"}, "is no value of year": {"--where", "year=2025.5"},
		"is no filter": {"--where", "year"}, "a --where of its own": {"--where", "city=Oslo, Norway"}, "--drill and --members": {"--drill", "--totals"},
	} {
		p.Run(append([]string{"cube", "revenue"}, args...)...).Fails(t, 2, want)
	}
	p.Run("cube", "revenu").Fails(t, 2, `did you mean "revenue"?`)
}

func TestCubeFiltersAreNotRoundedAndRowsCountAsDistinct(t *testing.T) {
	t.Parallel()
	p := harness.New(t, "tables: {t: {file: t.csv}}\ncubes: {revenue: {from: t, dimensions: {d: [price, day]}, measures: {n: 'count(distinct (price, day))'}}}")
	p.Write("t.csv", "price,day\n1.01,2026-01-01\n1.01,2026-01-01\n1.00,2026-01-02\n")
	p.Refresh()
	expectCube(p, "n 0", "--where", "price=1.005")
	expectCube(p, "n 1", "--where", "price>1.005")
	p.Run("cube", "revenue", "--where", "day<2026-01-02 12:00").Fails(t, 2, "is no value of day")
}

func TestCubeFollowsMembersThatMove(t *testing.T) {
	for name, c := range map[string]struct{ options, want string }{
		"current": {"", "city,amount Oslo,10 Rome,50"},
		"as_of":   {", as_of: day", "city,amount Bern,20 Oslo,10 Rome,30"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newShopCube(t, "dim", c.options)
			p.Append("shops.csv", "b,Rome,2026-01-01\n")
			if p.Refresh("dim"); p.Status()["revenue"] != engine.Stale {
				t.Error("the cube is not stale")
			}
			if load := p.Refresh()["revenue"]; load.Method != "incremental" || p.Status()["revenue"] != engine.Fresh {
				t.Errorf("%+v", load)
			}
			expectCube(p, c.want, "--by", "city", "--measures", "amount", "--where", "city=A..N", "--where", "city=Oslo,Rome")
		})
	}
}

func TestCubeKeepsItsStoresInAnotherLetterCase(t *testing.T) {
	p := newShopCube(t, "dim", "")
	p.Define(strings.Replace(fmt.Sprintf(shopCube, "dim", ""), "revenue", "Revenue", 1))
	p.Append("sales.csv", "6,a,2026-08-01,7\n")
	p.Refresh()
	p.OK("rename", "Revenue", "REVENUE")
	p.Append("sales.csv", "7,a,2026-08-01,7\n")
	p.Refresh()
	expectCube(p, "amount,sales 80,7")
}

func TestJoinThatWouldMultiplyFactsFails(t *testing.T) {
	p := newShopCube(t, "shops", "")
	p.Append("shops.csv", "z,Rome,2020-01-01\nz,Rome,2021-01-01\n") // no fact has it
	p.Refresh()
	p.Append("sales.csv", "6,z,2026-08-01,7\n")
	p.Run("refresh").Fails(t, 1, "dimension place has several rows for (shop = 'z')")
	expectCube(p, "amount,sales 66,5")
}

func TestCheckReportsMistakesInCubes(t *testing.T) {
	p := newShopCube(t, "dim", "")
	good := fmt.Sprintf(shopCube, "dim", "")
	for _, c := range [][3]string{
		{"from: sales", "from: sale", `did you mean "sales"?`},
		{"[city]", "[cty]", `did you mean "city"?`},
		{"[city]", "[city as year]", "already that of a level"},
		{"join: [shop]", "join: [shop = shp]", `dim has no column "shp"`},
		{"sum(amount)", "sum(amont)", `did you mean "amount"?`},
		{"sum(amount)", "median(amount)", "cannot be combined from cells"},
		{"count(*)", "day", "outside an aggregate"},
		{"count(*)", "sales + 1", "within its own definition"},
		{"sum(amount)", "sum(shop)", "sum(VARCHAR)"},
		{"from: dim,", "from: shops, as_of: day,", "shops has no history"},
	} {
		p.Define(strings.Replace(good, c[0], c[1], 1))
		p.Run("check").Fails(t, 2, c[2])
	}
}

func TestLargeCubeAnswersFromItsSmallestAggregate(t *testing.T) {
	t.Parallel()
	const yaml = "tables: {one: {file: one.csv}}\nentities: {facts: {sql: 'select range as id, range %% 7 as day, n from one, range(60000)'}}\n" +
		"cubes: {revenue: {from: facts, dimensions: {time: [day]%s}, measures: {n: sum(n)}}}"
	p := harness.New(t, fmt.Sprintf(yaml, ", item: [id]"))
	p.Write("one.csv", "n\n1\n")
	p.Refresh()
	p.Write("one.csv", "n\n2\n")
	p.Refresh()
	reads := func(args ...string) string {
		return strings.Join(harness.JSON[engine.Explanation](p, append([]string{"explain", "revenue"}, args...)...).Answer.Reads, " ")
	}
	harness.Contains(t, reads("--by", "day"), "totals by (day), 7 rows")
	harness.Contains(t, reads("--by", "day", "--where", "id<9"), "60000 rows")
	expectCube(p, "n 120000")
	p.Define(fmt.Sprintf(yaml, ""))
	p.Refresh()
	p.Expect("select table_name from duckdb_tables() where table_name like 'revenue/%'", "revenue/cells")
	p.Expect("select sum(n), count(*) from revenue", "120000|7")
}
