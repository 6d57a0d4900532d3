package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
)

// c's equal rows are the facts. Their g joins a, whose rows come and go and move between members.
const randomCubes = `entities:
  facts: {sql: "select k, g + 1 as member, v, (v + g) * 0.25::double as f from (select k, g, v from b union all select k, g, v from c)"}
cubes:
  exact:
    from: facts
    dimensions: &dimensions
      own: [k]
      joined: {from: a, join: {member: id}, levels: [g, v as size]}
    aggregates: [[g], [k, size]]
    measures:
      n: count(*)
      v: sum(v)
      lo: min(v)
      hi: max(v) filter (where k > 0)
      mean: avg(v)
      kinds: count(distinct v)
      odd_kinds: count(distinct member) filter (where v % 2 = 1)
      spread: (hi - lo) * v / nullif(kinds, 0)
  floats: {from: facts, dimensions: *dimensions, measures: {f: sum(f), rows: count(f)}}
`

var randomMeasures = map[string]string{
	"exact": `count(*), sum(f.v), min(f.v), max(f.v) filter (where f.k > 0) as hi, avg(f.v), count(distinct f.v) as kinds,
		count(distinct member) filter (where f.v % 2 = 1), (hi - min(f.v)) * sum(f.v) / nullif(kinds, 0)`,
	"floats": "sum(f), count(f)",
}

func TestRandomCubeEqualsGroupBy(t *testing.T) {
	levels, levelSQL := []string{"k", "g", "size"}, []string{"f.k", "a.g", "a.v"}
	for _, seed := range harness.Seeds(1) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(harness.New(t, worldTables+randomCubes), seed)
			w.Refresh()
			for round := range 6 {
				w.change()
				w.Refresh("facts", "a") // so that the cubes lag
				w.change()
				loads := w.Refresh()
				for cube, measures := range randomMeasures {
					if loads[cube].Method == "full" {
						t.Errorf("%s: %s", cube, loads[cube].Reason)
					}
					const from = " from facts f left join a on member = a.id"
					w.Expect("from "+cube, w.Rows("select f.k, a.g, a.v, "+measures+from+" group by 1, 2, 3")...)
					for subset := round % 2; subset < 8; subset += 2 {
						var by, sql []string
						for i := range levels {
							if subset>>i&1 == 1 {
								by, sql = append(by, levels[i]), append(sql, levelSQL[i])
							}
						}
						total, groups := "0", "()"
						if len(by) > 0 {
							total, groups = "bit_count(grouping("+strings.Join(sql, ", ")+"))", "rollup ("+strings.Join(sql, ", ")+")"
						}
						query := "select " + strings.Join(append(sql, measures, total), ", ") + from + " group by " + groups
						got := csvRows(w.OK("cube", cube, "--by", strings.Join(by, ","), "--totals", "--format", "csv"))
						if want := csvRows(w.OK("query", query, "--format", "csv")); !slices.Equal(got, want) {
							t.Fatalf("round %d, %s by %v\n got %q\nwant %q", round, cube, by, got, want)
						}
					}
				}
			}
		})
	}
}

// csvRows returns the lines below the header, sorted.
func csvRows(text string) []string {
	return slices.Sorted(slices.Values(strings.Split(text, "\n")[1:]))
}
