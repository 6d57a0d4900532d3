package main

import (
	"context"
	"fmt"
	"strings"

	"tidemark/internal/backends"
	"tidemark/internal/engine"
	"tidemark/internal/schema"
)

var cubeBenchmarks = []benchmark{{"cube", (*bench).cubes}}

const cubesYAML = `cubes:
  sums:
    from: fact
    dimensions: &dimensions {time: {date: o_orderdate, levels: [year, month]}, place: [n_name], segment: [c_mktsegment]}
    measures: {revenue: sum(revenue), units: sum(l_quantity), lines: count(*)}
  buyers:
    from: fact
    dimensions: *dimensions
    measures: {buyers: count(distinct o_custkey)}
  per_order:
    from: fact
    dimensions: {time: {date: o_orderdate, levels: [year]}, place: [n_name], order: [l_orderkey]}
    measures: {revenue: sum(revenue)}
`

// discard is a result that nobody reads.
type discard struct{}

func (discard) Levels(int)                   {}
func (discard) Columns(schema.Columns) error { return nil }
func (discard) Row([]engine.Cell) error      { return nil }

func (b *bench) cubes() {
	pg := b.pg(lineitem, orders, customer, nation)
	p := b.project(pg.yaml(starYAML + cubesYAML))
	p.refresh()
	m := p.open()
	defer m.Mart.Close()
	e := must(must(engine.New(p.dir, backends.All())).Over(context.Background(), engine.NewShared(m.Mart)))
	const levels = "year(o_orderdate), month(o_orderdate), n_name, c_mktsegment"
	for _, c := range []struct {
		name, cube, levels, measures string
		target                       float64
	}{
		{"sums and counts", "sums", levels, "sum(revenue), sum(l_quantity), count(*)", 10},
		{"distinct count", "buyers", levels, "count(distinct o_custkey)", 0},
		{"a level of 1.5 M members", "per_order", "year(o_orderdate), n_name, l_orderkey", "sum(revenue)", 0},
	} {
		b.compare("cube query, "+c.name, nil, func() sample {
			return meanOf(20, func() {
				check(e.Cube(context.Background(), engine.CubeRequest{Name: c.cube, Question: engine.Question{By: []string{"year", "n_name"}}}, discard{}))
			})
		}, side{"GROUP BY on the fact", c.target, func() sample {
			request := engine.QueryRequest{SQL: "select year(o_orderdate), n_name, " + c.measures + " from fact group by 1, 2 order by 1, 2"}
			return meanOf(20, func() { check(e.Query(context.Background(), request, discard{})) })
		}})
		m.refresh(false, c.cube)
		for _, keys := range pg.changedKeys() {
			b.compare(fmt.Sprintf("cube change, 0.1%%, %s, %s", keys.name, c.name), func() {
				if c.cube == "buyers" { // only another buyer reaches it
					pg.touch("orders", "o_custkey = o_custkey % 100000 + 1", strings.ReplaceAll(strings.ReplaceAll(keys.where(), "l_orderkey", "o_orderkey"), "l_linenumber", "0"))
				} else {
					pg.touch("lineitem", raiseQuantity+", l_extendedprice = l_extendedprice + 1", keys.where())
				}
				m.refresh(false, append(starTables, "fact")...)
			}, func() sample { return m.refresh(false, c.cube) },
				side{"rebuilding it", c.target, func() sample { return m.refresh(true, c.cube) }})
		}
	}
}
