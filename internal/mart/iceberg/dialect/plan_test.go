package dialect_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"tidemark/internal/mart/iceberg/dialect"
)

var strictly = dialect.Options{TimeZone: zone, Strict: true, Relation: func(t dialect.Table) string { return t.Name }}

func openSample(t *testing.T) duck {
	d := openDuck(t)
	d.exec(`CREATE TABLE t (k INTEGER, s VARCHAR, f DOUBLE, z TIMESTAMPTZ, i INTERVAL, l INTEGER[], m MAP(INTEGER, INTEGER), "a""b" INTEGER); CREATE TABLE u (k INTEGER)`)
	return d
}

func TestRefusalsNameTheConstruct(t *testing.T) {
	d := openSample(t)
	for query, construct := range map[string]string{
		"SELECT jaccard(s, s) FROM t":                     "the function jaccard(VARCHAR, VARCHAR)",
		"SELECT mode(k) FROM t":                           "the aggregate mode(INTEGER)",
		"SELECT list(k) OVER () FROM t":                   "the aggregate list(INTEGER) over a window",
		"SELECT list_reduce(l, lambda x, y: x) FROM t":    "list_reduce with this lambda",
		"SELECT m FROM t":                                 "the type MAP",
		"SELECT rowid FROM t":                             "rowid",
		"SELECT s COLLATE nocase = 'a' FROM t":            "COLLATE nocase",
		"SELECT f::VARCHAR FROM t":                        "the cast from DOUBLE to VARCHAR",
		"SELECT hash(k) FROM t":                           "the function hash(INTEGER)",
		"SELECT i FROM t GROUP BY i":                      "grouping values of type INTERVAL",
		"SELECT k FROM t ORDER BY l":                      "ordering values of type INTEGER[]",
		"SELECT z + i FROM t":                             "+(TIMESTAMP WITH TIME ZONE, INTERVAL)",
		"SELECT regexp_matches(s, '(a*)*') FROM t":        "the regular expression '(a*)*'",
		"SELECT strftime(z, '%U') FROM t":                 "%U in the format",
		"SELECT '0x1F'::INTEGER":                          "the spelling '0x1F'",
		"SELECT 'infinity'::DATE":                         "the spelling 'infinity'",
		"SELECT k FROM t USING SAMPLE 1":                  "SAMPLE",
		"SELECT t.k FROM t ASOF FULL JOIN u ON t.k > u.k": "ASOF JOIN",
		"SELECT k FROM t LIMIT 10%":                       "LIMIT with",
		"SELECT * FROM duckdb_keywords()":                 "the table function duckdb_keywords",
		"WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM r WHERE n < 3) FROM r":                 "RECURSIVE CTE",
		"WITH w AS (SELECT k, sum(f) AS f FROM t GROUP BY k) SELECT k FROM w WHERE f = (SELECT max(f) FROM w)": "sums or averages of floats",
		"WITH w AS (FROM u LIMIT 3) FROM w UNION ALL FROM w":                                                   "without ORDER BY",
	} {
		plan, err := d.plan(query)
		must(t, err)
		_, err = plan.Print(strictly)
		if refusal, ok := errors.AsType[dialect.Unsupported](err); !ok || !strings.Contains(refusal.Construct, construct) {
			t.Errorf("%s: got %v, want a refusal of %s", query, err, construct)
		}
		if _, err := plan.Types(); err != nil && !strings.Contains(err.Error(), "the type") {
			t.Errorf("%s has no types: %v", query, err)
		}
	}
}

func TestRefusedPlanStillTellsTablesAndTypes(t *testing.T) {
	plan, err := openSample(t).plan("SELECT jaccard(s, s), l FROM t, t AS again(a, b, c, d, e, g) WHERE k IN (FROM u)")
	must(t, err)
	if got, want := plan.Tables(), []dialect.Table{{Catalog: "memory", Schema: "main", Name: "t"}, {Catalog: "memory", Schema: "main", Name: "u"}}; !slices.Equal(got, want) {
		t.Errorf("tables: %v", got)
	}
	types, err := plan.Types()
	must(t, err)
	if stored, _ := types[1].Trino(); len(types) != 2 || types[0].ID != "DOUBLE" || stored != "array(integer)" {
		t.Errorf("types: %v", types)
	}
}

func TestBindingErrorIsDuckDBs(t *testing.T) {
	if _, err := openSample(t).plan("SELECT nope FROM t"); err == nil || !strings.Contains(err.Error(), `"nope"`) {
		t.Errorf("got %v", err)
	}
}

func TestInexact(t *testing.T) {
	d := openSample(t)
	for expression, want := range map[string]bool{
		"exp(f)": true, "sum(f)": true, "avg(k)": true, "hash(k) % 4": true, "year(z)": true,
		"sum(k)": false, "f / 3": false, "z > '2024-01-01 00:00:00.000001Z'": false, "l::VARCHAR": false,
	} {
		plan, err := d.plan("SELECT " + expression + " FROM t")
		must(t, err)
		if plan.Inexact("Europe/Oslo") != want {
			t.Errorf("%s: inexact is %v", expression, !want)
		}
	}
}

func (d duck) print(query string) string {
	d.t.Helper()
	plan, err := d.plan(query)
	must(d.t, err)
	printed, err := plan.Print(strictly)
	if err != nil {
		d.t.Errorf("%v in %.200q", err, query)
	}
	return printed.SQL
}

func TestUsersTextStaysText(t *testing.T) {
	sql := openSample(t).print(`SELECT "a""b", greatest(s, '''); $2 --'), {'x"y': '","value":NaN'} FROM t`)
	for _, want := range []string{`"a""b"`, `'''); $2 --'`, `row("x""y" varchar)`, `'","value":NaN'`} {
		if !strings.Contains(sql, want) {
			t.Errorf("no %s in %s", want, sql)
		}
	}
}

func TestSizeIsLinear(t *testing.T) {
	const depth = 60
	sql := openSample(t).print("SELECT " + strings.Repeat("greatest(round(", depth) + "f" + strings.Repeat(", 2), f)", depth) + " FROM t")
	if len(sql) > depth*1000 {
		t.Errorf("%d characters", len(sql))
	}
}

func TestBenchmarkQueriesPrint(t *testing.T) {
	d := openDuck(t)
	d.exec("CREATE SCHEMA h; CREATE SCHEMA ds; CALL dbgen(sf = 0, schema = 'h'); CALL dsdgen(sf = 0, schema = 'ds')")
	for _, suite := range []string{"h", "ds"} {
		d.exec("USE " + suite)
		for _, query := range d.benchmark(suite) {
			d.print(query)
		}
	}
}
