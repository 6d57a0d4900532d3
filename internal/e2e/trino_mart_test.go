//go:build trino

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
	"tidemark/internal/testkit/trinotest"
)

// clustered is a project whose mart is on Trino.
type clustered struct {
	*harness.Project
	cluster *trinotest.Cluster
	place   trinotest.Mart
}

func newClustered(t *testing.T, yaml string) clustered {
	c := clustered{Project: harness.New(t, ""), cluster: trinotest.Shared(t)}
	c.place = c.cluster.NewMart()
	c.Mart = c.place.URL
	c.Define(yaml)
	return c
}

// direct asks Trino itself, with $ for the mart's schema.
func (c clustered) direct(sql string) []string {
	c.Helper()
	rows, err := c.cluster.Query(strings.ReplaceAll(sql, "$.", trinotest.Catalog+"."+c.place.Schema+"."))
	c.Must(err)
	return slices.Sorted(slices.Values(harness.Lines(rows)))
}

func (c clustered) expectDirect(sql string, want ...string) {
	c.Helper()
	if got := c.direct(sql); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		c.Fatalf("%s\n got %q\nwant %q", sql, got, want)
	}
}

// expectTidy requires that the catalog and the storage hold the mart's tables and no others.
func (c clustered) expectTidy() {
	c.Helper()
	tables := len(c.Rows("select table_name from duckdb_tables() where database_name = 'mart' and (schema_name = 'main' or table_name like '%/%')"))
	listed := c.direct(fmt.Sprintf("SELECT table_name FROM %s.information_schema.tables WHERE table_schema IN ('%s', '%[2]s_tidemark')", trinotest.Catalog, c.place.Schema))
	folders, _ := filepath.Glob(filepath.Join(c.place.Folder, "tables", "*"))
	sessions, _ := filepath.Glob(filepath.Join(c.place.Folder, "sessions", "*.json"))
	if len(listed) != tables || len(folders) != tables || len(sessions) > 0 {
		c.Errorf("the mart has %d tables, the catalog %q, the storage %q and %q", tables, listed, folders, sessions)
	}
}

const chinookStar = `sources: {pg: %q}
tables:
  customer: {from: pg.Customer}
  invoice: {from: pg.Invoice}
  invoice_line: {from: pg.InvoiceLine}
  track: {from: pg.Track}
entities:
  dim_customer:
    sql: select CustomerId as customer_id, Country as country, City as city, changed from customer
    key: [customer_id]
    history: {track: [country, city], time: changed}
  fact_sales:
    key: [line_id]
    sql: |
      select InvoiceLineId as line_id, InvoiceDate as sold_at, CustomerId as customer_id, TrackId as track_id,
             UnitPrice * Quantity as amount, Quantity / 2 as half, Quantity // 2 as pairs
      from invoice_line join invoice using (InvoiceId)
cubes:
  revenue:
    from: fact_sales
    dimensions:
      time: {date: sold_at, levels: [year]}
      geography: {from: dim_customer, join: [customer_id], as_of: sold_at, levels: [country]}
      music: {from: track, join: {track_id: TrackId}, levels: [GenreId]}
    measures: {revenue: sum(amount), buyers: count(distinct customer_id), per_buyer: "round(revenue / buyers, 2)"}
`

func TestTrinoChinookEqualsTheEmbeddedMartThroughKills(t *testing.T) {
	db := pgtest.New(t)
	loadChinook(t, db)
	db.Exec(`alter table "Customer" add changed timestamp default '2020-01-01'`)
	embedded, c := harness.New(t, fmt.Sprintf(chinookStar, db.URL())), newClustered(t, fmt.Sprintf(chinookStar, db.URL()))
	c.OK("check")
	random := rand.New(rand.NewPCG(1, 0))
	k, kills := &killer{c.Project, random, 4 * time.Second}, 0
	const whole = `select (select count(*) from invoice_line), (select sum(UnitPrice * Quantity) from invoice_line) = (select sum(amount) from fact_sales),
		(select sum(amount) from fact_sales) = (select sum(revenue) from revenue)`
	for round := range 2 + len(harness.Seeds(1)) {
		var before []string
		if round > 0 {
			before = embedded.Rows(whole)
		}
		embedded.Refresh()
		k.span = k.span * 3 / 4 // so that a round has a kill or two
		kills += k.refresh(func() {
			if k.span *= 4; len(c.Rows("show tables")) == 0 {
				return
			}
			if now := c.Rows(whole); !slices.Equal(now, before) && !slices.Equal(now, embedded.Rows(whole)) {
				t.Fatalf("after a kill a reader sees %q, which is neither the old state nor the new", now)
			}
		})
		for _, name := range []string{"customer", "invoice_line", "dim_customer", "fact_sales", "revenue"} {
			c.Expect("from "+name, embedded.Rows("from "+name)...)
		}
		c.expectDirect("SELECT count(*), sum(amount) FROM $.fact_sales", embedded.Rows("select count(*), sum(amount) from fact_sales")...)
		db.Exec(fmt.Sprintf(`update "Customer" set "Country" = 'Country %d', changed = '202%d-06-01' where "CustomerId" %% 9 = %d;
			update "InvoiceLine" set "Quantity" = "Quantity" + 1 where "InvoiceLineId" %% 50 = %d; delete from "InvoiceLine" where "InvoiceId" = %d;
			insert into "InvoiceLine" values (9000 + %[1]d, %[6]d, 7, 1.99, 3); update "Track" set "GenreId" = 2 where "TrackId" %% 200 = %[4]d`,
			round, min(round+2, 9), random.IntN(3), random.IntN(50), 1+random.IntN(400), 401+random.IntN(10)))
	}
	question := []string{"cube", "revenue", "--by", "country", "--pivot", "year", "--totals", "--where", "GenreId=1", "--format", "csv"}
	if got, want := c.OK(question...), embedded.OK(question...); got != want {
		t.Errorf("the cube answers\n%s\nwant\n%s", got, want)
	}
	c.Expect("select count(*) > 59 from dim_customer", "true")
	c.expectTidy()
	if t.Logf("%d kills", kills); kills == 0 {
		t.Error("no refresh was killed")
	}
}

func TestTrinoRandomEntitiesEqualTheEmbeddedMart(t *testing.T) {
	for _, seed := range harness.Seeds(1) {
		near, far := newWorld(harness.New(t, ""), seed), newWorld(newClustered(t, "").Project, seed)
		chooser := &world{Rand: rand.New(rand.NewPCG(seed, 1))}
		objects, sqlByName := slices.Clone(worldNames), map[string]string{}
		for i := range 6 {
			name := fmt.Sprint("e", i)
			// Trino has no exact median.
			sqlByName[name], objects = strings.ReplaceAll(chooser.query(objects, i%2), "median(v)", "max(v)"), append(objects, name)
		}
		entities := objects[len(worldNames):]
		for round := range 4 {
			for _, w := range []*world{near, far} {
				w.Define(worldTables + entitiesYAML(entities, sqlByName))
				if round == 2 { // so that the entities lag
					w.Refresh(worldNames...)
					w.change()
				}
				for name, load := range w.Refresh() {
					if round > 0 && load.Method == "full" && load.Kind == "entity" && !tooMany.MatchString(load.Reason) {
						t.Errorf("seed %d, round %d: %s\n%s", seed, round, sqlByName[name], load.Reason)
					}
				}
				w.change()
			}
			all := strings.Join(slices.Collect(func(yield func(string) bool) {
				for _, name := range objects {
					yield(fmt.Sprintf("select '%s', k, g, v from %[1]s", name))
				}
			}), " union all ")
			far.Expect(all, near.Rows(all)...)
		}
	}
}

// sameOnTrino starts the names of the tests whose projects get a mart on Trino without asking.
const sameOnTrino = "TestTrinoPassesTheSameTests/"

func init() {
	harness.MartFor = func(t testing.TB) string {
		if !strings.HasPrefix(t.Name(), sameOnTrino) {
			return ""
		}
		return trinotest.Shared(t).NewMart().URL
	}
}

func TestTrinoPassesTheSameTests(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"modes":            TestCSVConformance,
		"append":           TestPostgresKeylessAppend,
		"keys":             TestPostgresCompositeAndNullKeys,
		"kept rows":        TestPostgresKeptRowsAndEmptiedSource,
		"loaded at":        TestLoadedAtMarksOnlyChangedRows,
		"starting file":    TestStartingFileKeepsWhatTheSourcePurged,
		"schema changes":   TestSchemaChangesLoseNothing,
		"journals":         TestOtherReadersWaitInTheJournal,
		"outer joins":      TestNullGroupsBackdatedFactsAndOuterMatches,
		"failures":         TestFailingEntityHoldsBackOnlyItsReaders,
		"history":          TestHistoryByTrackAndTime,
		"history reshaped": TestHistorySurvivesRebuildsAndNewColumns,
		"cube questions":   TestCubeQuestions,
		"cube members":     TestCubeFollowsMembersThatMove,
		"criteria":         TestCriteriaBoundaryIsCrossedBothWays,
		"subsets":          TestSubsetLeavesOtherRowsAndThePosition,
		"backfill":         TestSubsetUnderOtherCriteriaDoesNotHideThemFromABackfill,
		"archive":          TestArchive,
		"rename":           TestReadersNoticeTablesThatSwapNames,
		"publish":          TestOutputsFollowChanges,
		"formats":          TestQueryFormats,
	} {
		t.Run(name, test)
	}
}

func TestTrinoCheckNamesWhatItWillNotTake(t *testing.T) {
	c := newClustered(t, `tables: {t: {file: t.csv, partition_by: ["month(dya)"]}, u: {file: t.csv}}
entities:
  fine: {sql: "select id // 2 as half from u"}
  similar: {sql: "select jaccard(v, 'a') as j from u"}
  bits: {sql: "select id, '01'::bit as b from u"}
  calendar: {sql: "select jaccard('a', d::varchar) as j from range(3) r(d)"}`)
	c.Write("t.csv", "id,v,day\n1,a,2024-01-01\n")
	result := c.Run("check")
	all := result.Stdout + result.Stderr
	harness.Contains(t, all, "entities.similar", "jaccard", "entities.bits", "BIT", `did you mean "day"`)
	if result.Code == 0 || strings.Contains(all, "entities.fine") || strings.Contains(all, "entities.calendar") {
		t.Errorf("exit code %d\n%s", result.Code, all)
	}
	if _, err := os.Stat(c.place.Folder); err == nil {
		t.Error("check made the mart")
	}

	c.Mart = strings.Replace(c.place.URL, "/"+trinotest.Catalog+"/", "/system/", 1)
	c.Define("tables: {u: {file: t.csv}}")
	c.Run("refresh").Fails(t, 1, `no Iceberg catalog "system"`)
}

func TestTrinoIsSourceAndMartAtOnce(t *testing.T) {
	db := newBehindTrino(t)
	db.Exec("create table t (id int, v text); insert into t select n, 'a' from generate_series(1, 5000) n")
	c := newClustered(t, fmt.Sprintf("sources: {db: %q}\ntables: {t: {from: db.t, key: [id]}}", db.URL()))
	c.Refresh()
	db.Exec("update t set v = 'b' where id = 7; delete from t where id = 8; insert into t values (0, null)")
	load := c.Refresh()["t"]
	if c.Counts(load, 1, 1, 1); load.Method != "fingerprint" {
		t.Errorf("it was read by %s", load.Method)
	}
	c.Expect("from t", harness.Lines(db.Rows("select * from t"))...)
}
