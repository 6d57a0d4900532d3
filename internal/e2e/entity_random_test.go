package e2e

import (
	"fmt"
	"regexp"
	"testing"

	"tidemark/internal/testkit/harness"
)

// queryShapes each give the columns k, g and v from relations that have them.
// $R is another relation, and the other $ words are choices.
var queryShapes = []string{
	"select k, g, v from $R x where $FILTER",
	"select (k + v) % 4 as k, coalesce(g, 0) as g, case when v > 1 then v end as v from $R x",
	"select $SIDE.k, $SIDE.g, $SIDE.v from $R x $JOIN join $R y on $ON",
	"select k, x.g, y.v from $R x $JOIN join $R y using (k)",
	"select x.k, y.g, z.v from $R x $JOIN join $R y on $ON $JOIN join $R z on y.g = z.k",
	"select x.k, y.g, z.v from $R x, $R y, $R z where $ON and x.g = z.g",
	"select x.* from (select k, g, v from $R) x $HALF join $R y on $ON",
	"select k, g, $AGGREGATE::int as v from $R x group by k, g",
	"select k % 2 as k, $AGGREGATE::int as g, $AGGREGATE::int as v from $R x group by 1 having count(*) <> 2",
	"select count(*)::int as k, $AGGREGATE::int as g, $AGGREGATE::int as v from $R x group by g",
	"select count(*)::int as k, sum(v)::int as g, min(v) as v from $R x",
	"select k, unnest(list_filter([g, v], lambda e: e > 0)) as g, v from $R x",
	"select distinct k, g, 1 as v from $R x",
	"select k, g, ($WINDOW)::int as v from $R x",
	"select k, g, v from $R x qualify $WINDOW <= 1",
	"select k, g, sum(sum(v)) over (partition by k)::int as v from $R x group by k, g",
	"select distinct on (k) k, g, v from $R x order by k, g desc, v",
	"select k, g, v from $R x $SETOP select g, k, v from $R y",
	"with w as (select k, g, v from $R x) select x.k, y.g, x.v from w x $JOIN join w y on $ON",
	"select k, g, v from $R x where $NOT exists (select 1 from $R y where $ON)",
	"select k, g, v from $R x where k $NOT in (select g from $R y)",
	"select k, g, v from $R x where v = 0 or k $NOT in (select g from $R y where y.v = x.v)",
	"select k, g, v from $R x where v >= (select $AGGREGATE from $R y where $ON)",
	"select k, g, v from $R x where v < (select avg(v) from $R y)",
	"select k, g, v from $R x where v >= all (select v from $R y where y.g = x.g)",
	"select k, g, (select $AGGREGATE from $R y where $ON)::int as v from $R x",
	"select k, g, (select v from $R y where y.k = x.k order by g, v limit 1) as v from $R x",
	"select k, g, (k in (select g from $R y))::int as v from $R x",
	"select k, g, v from $R x where exists (select 1 from $R y where y.k = x.k and $NOT exists (select 1 from $R z where z.g = y.g and z.v = x.v))",
	"select k, g, v from (select k, g, v from $R x order by k, g, v limit 4)",
}

var queryChoices = map[string][]string{
	"$FILTER":    {"v > 0", "k is null or g <> 1", "k in (0, 2) and v between 1 and 3", "not (g = v)"},
	"$SIDE":      {"x", "y"},
	"$JOIN":      {"inner", "left", "right", "full"},
	"$HALF":      {"semi", "anti"},
	"$ON":        {"x.k = y.k", "x.k = y.g and x.v <> y.v", "x.k = y.k and x.g = y.g", "x.k is not distinct from y.k", "x.k + 1 = y.k and y.v > 0"},
	"$AGGREGATE": {"sum(v)", "count(v)", "count(*)", "min(v)", "max(v)", "count(distinct v)", "(avg(v) * 10)", "(sum(v) filter (where v > 1))", "median(v)"},
	"$WINDOW":    {"rank() over (partition by k order by v)", "sum(v) over (partition by g, k)", "count(*) over (partition by k % 2 order by g range between 1 preceding and current row)"},
	"$SETOP":     {"union all", "union", "except", "intersect", "union all by name"},
	"$NOT":       {"", "not"},
}

var placeholder = regexp.MustCompile(`\$[A-Z]+`)

// query makes up a SELECT over the named objects.
func (w *world) query(objects []string, depth int) string {
	return placeholder.ReplaceAllStringFunc(w.pick(queryShapes...), func(word string) string {
		switch {
		case word != "$R":
			return w.pick(queryChoices[word]...)
		case depth > 0 && w.IntN(2) == 0:
			return "(" + w.query(objects, depth-1) + ")"
		case w.IntN(4) == 0:
			return w.pick(objects...)
		}
		return w.pick(worldNames...)
	})
}

// Entities are refreshed at random, so each lags behind its inputs by its own number of batches.
func TestRandomEntitiesEqualTheirRecomputation(t *testing.T) {
	for _, seed := range harness.Seeds(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(harness.New(t, ""), seed)
			objects, sqlByName := worldNames[:len(worldNames):len(worldNames)], map[string]string{}
			for i := range 12 {
				name := fmt.Sprint("e", i)
				sqlByName[name] = w.query(objects, i%3)
				objects = append(objects, name)
			}
			entities := objects[len(worldNames):]
			w.Define(worldTables + entitiesYAML(entities, sqlByName))
			w.Refresh()
			for round := range 8 {
				w.change()
				chosen := []string{"a", "b", "c"}[:w.IntN(4)]
				for _, name := range entities {
					if w.IntN(2) == 0 || round == 7 {
						chosen = append(chosen, name)
					}
				}
				refreshed := map[string]string{}
				for name, load := range w.Refresh(chosen...) {
					if load.Kind == "entity" {
						refreshed[name] = sqlByName[name]
					}
					if load.Method == "full" && load.Kind == "entity" && !tooMany.MatchString(load.Reason) {
						t.Fatalf("round %d: %s\n%s\n%s", round, name, sqlByName[name], load.Reason)
					}
				}
				if len(refreshed) == 0 {
					continue
				}
				for _, name := range w.Differing(refreshed) {
					t.Fatalf("round %d: %s differs from its SQL\n%s\n got %q\nwant %q", round, name, sqlByName[name],
						w.Rows("from "+name+" order by all"), w.Rows("from ("+sqlByName[name]+") order by all"))
				}
			}
			w.Refresh()
			w.Expect("select table_name from duckdb_tables() where table_name like '%/journal'")
		})
	}
}

var tooMany = regexp.MustCompile(`too many for following|spans all its rows`)
