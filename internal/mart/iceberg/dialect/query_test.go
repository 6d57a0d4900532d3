//go:build trino

package dialect_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/dialect"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

func openTables(t *testing.T) *engines {
	e := openEngines(t)
	e.table("a",
		"k INTEGER: 1 | 1 | 2 | 0 | NULL | 3 | 3 | 3 | 5",
		"s VARCHAR: 'x' | 'y' | '' | NULL | 'x' | 'y' | 'y' | 'z' | 'x'",
		"f DOUBLE: 'nan' | 1.5 | 0 | 'nan' | 'inf' | NULL | -2 | 1.5 | '-0.0'",
		"d DECIMAL(10,2): 1.25 | -3 | NULL | 0.01 | 7 | 7 | 2.5 | 100",
		"b BIGINT: 9223372036854775807 | 9223372036854775807 | -1 | 4",
		"t DATE: '2024-01-01' | '2024-01-02' | '2024-01-04' | '2024-01-04' | '2024-02-01'")
	e.table("b",
		"k INTEGER: 1 | 1 | NULL | 0 | 4 | 3",
		"s VARCHAR: 'x' | NULL | 'y' | '' | 'x' | 'y'",
		"f DOUBLE: 'nan' | '-0.0' | NULL | 1.5 | 9")
	return e
}

func TestTrinoJoins(t *testing.T) {
	e := openTables(t)
	for _, on := range []string{"a.k = b.k", "a.k IS NOT DISTINCT FROM b.k AND a.s IS NOT DISTINCT FROM b.s", "a.f = b.f", "a.f IS NOT DISTINCT FROM b.f", "a.k = b.k AND a.id + b.id > 1", "a.f < b.f OR a.s = b.s"} {
		e.same(strings.ReplaceAll(each("SELECT '#', a.id, b.id FROM a # JOIN b ON "+on, "INNER LEFT RIGHT FULL")+";"+each("SELECT '#', a.id, 0 FROM a # JOIN b ON "+on, "SEMI ANTI"), ";", " UNION ALL "))
	}
}

func TestTrinoMarks(t *testing.T) {
	e := openTables(t)
	for _, test := range []string{
		"k IN (SELECT k FROM b)", "k IN (SELECT k FROM b WHERE k > 0)", "k IN (SELECT k FROM b WHERE false)", "f IN (SELECT f FROM b)", "(k, s) IN (SELECT k, s FROM b)",
		"s IN (SELECT s FROM b WHERE b.k = a.k)", "k > ANY (SELECT k FROM b)", "k <> ALL (SELECT k FROM b WHERE b.s = a.s)", "k < ALL (SELECT k FROM b WHERE b.id > a.id)",
		"EXISTS (FROM b WHERE b.k = a.k)", "EXISTS (FROM b WHERE b.k IS NOT DISTINCT FROM a.k AND b.f > a.f)", "EXISTS (FROM b WHERE k > 3)",
	} {
		e.same(fmt.Sprintf("SELECT id, %s FROM a UNION ALL SELECT id + 100, true FROM a WHERE %[1]s UNION ALL SELECT id + 200, true FROM a WHERE NOT (%[1]s)", test))
	}
}

func TestTrinoCorrelatedJoins(t *testing.T) {
	e := openTables(t)
	e.same("SELECT id, (SELECT count(*) FROM b WHERE b.k = a.k), (SELECT max(s) FROM b) FROM a",
		"SELECT id, (SELECT s FROM b WHERE b.id = a.k) FROM a",
		"SELECT id, (SELECT s FROM b WHERE b.k >= a.k ORDER BY k, id LIMIT 1) FROM a",
		"SELECT id, x FROM a, LATERAL (VALUES (k), (k + 1)) AS v(x)",
		"SELECT a.id, b.id FROM a ASOF LEFT JOIN b ON a.s = b.s AND a.k > b.id", "SELECT a.id, b.id FROM a ASOF JOIN b ON a.k <= b.id",
		"SELECT a.id, b.id FROM a, b WHERE a.f = b.f AND a.k IS NOT DISTINCT FROM b.k", "SELECT count(*) FROM a, b", "SELECT k, s FROM a FULL JOIN b USING (k, s)")
	e.bothFail("a", "(SELECT s FROM b WHERE b.k = a.k); (SELECT s FROM b)")
}

func TestTrinoAggregates(t *testing.T) {
	e := openTables(t)
	aggregates := "count(*); count(s); count(DISTINCT f); count_if(d > 2); bool_and(d > 2); bool_or(d > 2); sum(k); sum(b); sum(d); sum(DISTINCT d); sum(d > 2); sum(d) FILTER (WHERE k > 1);" +
		each("min(#); max(#)", "s d t") + "; min(f) + 0; max(f) + 0"
	e.agree("s", "a GROUP BY s", aggregates)
	e.agree("s", "a GROUP BY s", "list(k ORDER BY id DESC); list(DISTINCT k ORDER BY k DESC); string_agg(k, '-' ORDER BY f DESC, id); string_agg(DISTINCT k::VARCHAR ORDER BY k::VARCHAR)"+
		"; first(k ORDER BY id DESC); last(k ORDER BY id); any_value(k ORDER BY d, id); any_value(s); first(s); arg_max(k, id); arg_min(d, -id); arg_max(id, f); arg_min(id, f); list(k) FILTER (WHERE false)")
	e.agree("s", "a GROUP BY s", "avg(k); avg(d); avg(b); sum(f); avg(f); median(k); median(f); quantile_cont(k, 0.3); percentile_cont(0.3) WITHIN GROUP (ORDER BY k DESC); stddev(d); var_pop(k)")
	e.agree("0", "a WHERE false", aggregates+"; avg(d); any_value(k); list(k); string_agg(s); median(k)")
	e.same("SELECT f + 0, count(*) FROM a GROUP BY f",
		"SELECT k, s, grouping(k, s), grouping(s), sum(d), count(DISTINCT t) FROM a GROUP BY CUBE (k, s)",
		"SELECT k + 1, 'c', count(*) FROM a WHERE false GROUP BY ROLLUP (1, 2)", "SELECT grouping(k), k FROM a GROUP BY k HAVING count(*) > 1",
		"SELECT 1 FROM a HAVING true", "SELECT list(id) FROM (FROM a ORDER BY s DESC, id)", "SELECT list(i) FROM range(5, 0, -1) AS r(i)")
}

func TestTrinoWindows(t *testing.T) {
	e := openTables(t)
	e.agree("id", "a", each("#() OVER (PARTITION BY s ORDER BY k DESC); #() OVER (ORDER BY f NULLS FIRST); #() OVER ()", "rank dense_rank percent_rank cume_dist")+
		"; row_number() OVER (ORDER BY f DESC, id); ntile(3) OVER (ORDER BY id); count(*) OVER (PARTITION BY f); count(*) FILTER (WHERE k > 1) OVER (PARTITION BY 1);"+
		each("#(k) OVER (ORDER BY id); #(k, 2, -1) OVER (PARTITION BY s ORDER BY id); #(k IGNORE NULLS) OVER (ORDER BY id)", "lag lead")+";"+
		each("#(k) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING); #(d) OVER (PARTITION BY s ORDER BY id)", "first_value last_value sum min count"))
	e.agree("id", "a", "nth_value(s, 2) OVER (ORDER BY id); last_value(s IGNORE NULLS) OVER (ORDER BY id); sum(b) OVER (); max(f) OVER (PARTITION BY k) + 0; sum(d) OVER (ORDER BY k)"+
		"; sum(d) OVER (ORDER BY k DESC RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING); sum(k) OVER (ORDER BY d RANGE 1.5 PRECEDING); sum(k) OVER (ORDER BY t RANGE INTERVAL 2 DAY PRECEDING)"+
		"; sum(d) OVER (ORDER BY k GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW); sum(d) OVER (ORDER BY k ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"+
		"; sum(d) OVER (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING); avg(d) OVER (ORDER BY id ROWS 1 PRECEDING)")
	e.same("SELECT id, row_number() OVER (), lag(id) OVER () FROM (FROM a ORDER BY id DESC)", "SELECT id FROM a QUALIFY row_number() OVER (PARTITION BY s ORDER BY id) = 1")
}

func TestTrinoOperators(t *testing.T) {
	e := openTables(t)
	for _, operator := range []string{"UNION", "UNION ALL", "EXCEPT", "EXCEPT ALL", "INTERSECT", "INTERSECT ALL"} {
		e.same("SELECT k, s, f + 0 FROM a " + operator + " SELECT k, s, f + 0 FROM b")
	}
	e.same("SELECT id FROM a ORDER BY f, id", "SELECT id FROM a ORDER BY f DESC NULLS FIRST, id DESC", "SELECT s, id FROM a ORDER BY s DESC, k + 1, id LIMIT 4 OFFSET 2",
		"SELECT id FROM a ORDER BY id OFFSET 7", "FROM a LIMIT 0", "SELECT DISTINCT s, 1 FROM a ORDER BY s", "SELECT DISTINCT ON (s) s, id FROM a ORDER BY s, id DESC",
		"WITH w AS (SELECT k, sum(d) AS d FROM a GROUP BY k), unused AS (FROM b) SELECT * FROM w AS x JOIN w AS y ON x.k < y.k",
		"SELECT k FROM a UNION ALL BY NAME SELECT s, k FROM b", "SELECT 1, 'a', NULL, 1e400, 1.50", "FROM generate_series(3)", "FROM unnest(['a', NULL])", "FROM unnest([{'a': 1.5}])",
		"PIVOT (SELECT k, s, d FROM a) ON s IN ('x', 'y') USING sum(d)", "UNPIVOT (SELECT id, k, b FROM a) ON k, b")
	e.create("names", `SELECT 1 AS "a ""b", 2 AS v1, 3 AS c0, 4 AS "select", 5 AS "$1", 6 AS "Upper"`)
}

func TestTrinoNetsAsThePlannerDoes(t *testing.T) {
	e := openTables(t)
	e.strict = false
	e.create("c", "SELECT id, f, [f] AS l, {'f': f} AS r, to_hours(k) AS i FROM a")
	all, err := e.conn.Describe(t.Context(), "SELECT * EXCLUDE (id) FROM c")
	must(t, err)
	for _, columns := range []schema.Columns{all, all[:1]} {
		net := mart.Net(columns, mart.Signed(columns, "2", "c", "c"), mart.Signed(columns, "-2", "c", "c WHERE id % 4 = 3"))
		e.same(net, mart.Copies(columns, "("+net+")"), "SELECT x.id, y.id FROM c AS x JOIN c AS y ON "+sqltext.Identical("x", "y", columns), "SELECT "+sqltext.Described("c", columns)+" FROM c")
	}
}

func TestTrinoKeepsFilesOfNegativeZero(t *testing.T) {
	e := openEngines(t)
	e.create("z", "SELECT '-0.0'::DOUBLE AS f")
	e.same("FROM z WHERE f = 0", "FROM z WHERE f >= 0 AND f IN (0, 1)", "FROM z WHERE signbit(f)")
}

func TestTrinoCarriesBoundsAcrossASemiJoin(t *testing.T) {
	e := openTables(t)
	plan, err := e.plan("SELECT a.id FROM a SEMI JOIN (FROM b WHERE k BETWEEN 2 AND 4) AS b ON a.k = b.k AND a.s IS NOT DISTINCT FROM b.s")
	must(t, err)
	printed, err := plan.Print(e.options())
	must(t, err)
	explained, err := e.client.Texts(t.Context(), "EXPLAIN "+printed.SQL)
	must(t, err)
	for _, want := range []string{`Scan.*\.a\$data.*BETWEEN 2 AND 4.*dynamicFilters`, `InnerJoin\[criteria = .* AND .* AND `} {
		if !regexp.MustCompile(want).MatchString(explained[0][0]) {
			t.Errorf("no %s in\n%s", want, explained[0][0])
		}
	}
}

func TestTrinoAcceptsTPCDS(t *testing.T) {
	e := openEngines(t)
	e.exec("CALL dsdgen(sf = 0)")
	options := e.options()
	options.Relation = func(table dialect.Table) string {
		return "(SELECT " + e.typed(table.Name, func(int) string { return "NULL" }) + ")"
	}
	for i, query := range e.benchmark("ds") {
		plan, err := e.plan(query)
		must(t, err)
		printed, err := plan.Print(options)
		must(t, err)
		if _, err := e.client.Texts(t.Context(), "EXPLAIN (TYPE VALIDATE) "+printed.SQL); err != nil {
			t.Errorf("query %d: %v", i+1, err)
		}
	}
}

func TestTrinoTPCH(t *testing.T) {
	e := openEngines(t)
	e.exec("CALL dbgen(sf = 0.002)")
	for _, table := range strings.Fields("region nation supplier customer part partsupp orders lineitem") {
		e.copy(table)
	}
	e.same(e.benchmark("h")...)
}
