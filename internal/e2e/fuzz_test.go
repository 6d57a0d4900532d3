package e2e

import (
	"errors"
	"strings"
	"testing"

	"tidemark/internal/backends"
	"tidemark/internal/engine"
	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/bind"
	"tidemark/internal/plan/tree"
	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/testkit/harness"
)

// fuzzedMart is open for reading, and holds the table t and the cube c.
func fuzzedMart(f *testing.F) mart.Mart {
	p := harness.New(f, `tables: {t: {file: t.csv, key: id}}
cubes: {c: {from: t, dimensions: {place: [city], time: {date: day, levels: [year, month]}, other: [id, price, sold, day]}, measures: {n: count(*), total: sum(price), cities: count(distinct city)}}}`)
	p.Write("t.csv", "id,city,day,price,sold\n1,Oslo,2024-01-02,1.50,true\n2,\"a,b\",2025-03-04,2.25,false\n3,,,,\n")
	p.Refresh()
	m, err := backends.All().Mart(f.Context(), mart.Options{Location: p.Path("mart.duckdb"), ReadOnly: true, MemoryLimit: "256MB"})
	p.Must(err)
	f.Cleanup(func() { _ = m.Close() })
	return m
}

// A question is a mistake that is named, or gives SQL that runs. Each list is split at its semicolons.
func FuzzCubeQuestion(f *testing.F) {
	f.Add("place;year", "total", "city=a,b;year=2024..", "month", "total:desc", 1, true)
	f.Add("sold", "", "price>=1.5;day!=2024-01-02,(unknown);id<-3;sold=t", "", "sold", 0, false)
	f.Add("", "cities", "city='); --", "city", "", 0, true)
	f.Add("", "", "city=\xe9", "", "", 0, false)
	m := fuzzedMart(f)
	built, err := load.BuiltCube(f.Context(), m, "c")
	if err != nil {
		f.Fatal(err)
	}
	list := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == ';' }) }
	f.Fuzz(func(t *testing.T, by, measures, where, pivot, sort string, top int, totals bool) {
		answer, err := built.Answer(t.Context(), engine.Question{By: list(by), Measures: list(measures), Where: list(where), Pivot: pivot, Sort: list(sort), Top: top, Totals: totals})
		if err == nil {
			_, err = mart.Counts(t.Context(), m, "("+answer.SQL+")", "count(*)")
		}
		if _, named := errors.AsType[project.Problems](err); err != nil && !named {
			t.Errorf("%v\n%s", err, answer.SQL)
		}
	})
}

// The binder takes or declines whatever DuckDB accepts, with as many columns. Nothing is run.
func FuzzEntitySQL(f *testing.F) {
	f.Add("select a.id, sum(b.price) filter (where b.sold) from t a left join t b using (city) group by all having count(*) > 1")
	f.Add("with x(i) as (select id from t union all values (1)) select * exclude (day) from t where id in (from x) qualify rank() over (partition by city order by 1) = 1")
	f.Add("select distinct on (city) case when price between 1 and 2 then [id][1] end, (select max(id) from t u where u.day = t.day) from t, unnest([1, 2]) order by city")
	m := fuzzedMart(f)
	columns, err := m.Describe(f.Context(), "from t")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		source.Unsteady(sql, func(name string) (bool, bool) { return columns.Has(name), true })
		if bind.Confine(t.Context(), m, sql) != nil {
			return
		}
		queries, err := bind.Parse(t.Context(), m, sql)
		if err != nil {
			t.Fatal(err)
		}
		described, err := m.Describe(t.Context(), "FROM "+queries[0].Relation())
		if err != nil {
			return
		}
		if bound, err := bind.Bind(queries[0], []bind.Table{{Name: "t", Relation: "t", Columns: columns}}, new(tree.Namer)); err == nil && len(bound.Names) != len(described) {
			t.Errorf("the columns %q were bound as %q", described.Names(), bound.Names)
		}
	})
}
