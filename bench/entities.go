package main

import (
	"context"
	"log"

	"tidemark/internal/backends"
	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/graph"
	"tidemark/internal/plan/tree"
	"tidemark/internal/project"
	"tidemark/internal/source"
)

var entityBenchmarks = []benchmark{{"entity/join", (*bench).joinFact}}

const factSQL = `select l_orderkey, l_linenumber, l_partkey, o_orderdate, o_custkey, c_mktsegment, n_name, l_shipmode, l_quantity,
      l_extendedprice * (1 - l_discount) as revenue
      from lineitem join orders on l_orderkey = o_orderkey join customer on o_custkey = c_custkey join nation on c_nationkey = n_nationkey`

const starYAML = `tables:
  lineitem: {from: pg.lineitem, mode: upsert, cursor: updated_at}
  orders: {from: pg.orders, mode: upsert, cursor: updated_at}
  customer: {from: pg.customer, mode: upsert, cursor: updated_at}
  nation: {from: pg.nation, mode: upsert, cursor: updated_at}
entities:
  fact:
    key: [l_orderkey, l_linenumber]
    sql: |
      ` + factSQL + "\n"

var starTables = []string{"lineitem", "orders", "customer", "nation"}

// openMart is a project whose mart this process holds, so that single objects can be timed.
type openMart struct{ *load.Loader }

func (p benchProject) open() openMart {
	ctx, all, definition := context.Background(), backends.All(), must(project.Load(p.dir))
	m := must(all.Mart(ctx, mart.Options{Location: definition.Mart, MemoryLimit: definition.MemoryLimit}))
	pg := must(all.Databases["postgres"](definition.Source("pg").URL, p.dir))
	return openMart{&load.Loader{Project: definition, Graph: must(graph.New(ctx, definition, m)), Mart: m, Source: func(string) (source.Source, error) { return pg, nil }}}
}

// refresh times one batch of just these objects, with its commit.
func (m openMart) refresh(full bool, names ...string) sample {
	request := load.Request{Objects: tree.Map(names, m.Graph.Node), Full: map[string]bool{names[0]: full}}
	return timed(func() {
		if record := must(m.Refresh(context.Background(), request)); record.Status != mart.Succeeded {
			log.Panicf("%+v", record)
		}
	})
}

// rebuild times storing a query's result in the mart, with no difference and no key check.
func (m openMart) rebuild(query string) sample {
	ctx := context.Background()
	return timed(func() {
		batch := must(m.Mart.Begin(ctx))
		defer batch.Discard()
		must(batch.Replace(ctx, mart.Table{Object: "rebuilt"}, query))
		check(batch.Commit(ctx, nil, mart.Record{}))
	})
}

func (b *bench) joinFact() {
	pg := b.pg(lineitem, orders, customer, nation)
	p := b.project(pg.yaml(starYAML))
	p.refresh()
	m := p.open()
	defer m.Mart.Close()
	change := func(table, set string, where func() string) func() {
		return func() {
			pg.touch(table, set, where())
			m.refresh(false, starTables...)
		}
	}
	always := func(where string) func() string { return func() string { return where } }
	follow := func() sample { return m.refresh(false, "fact") }
	rebuild := func(target float64) side {
		return side{"rebuilding it", target, func() sample { return m.rebuild(factSQL) }}
	}
	b.compare("join fact, 0.1%, recent", change("lineitem", raiseQuantity, pg.recent), follow, rebuild(25))
	b.compare("join fact, 0.1%, scattered", change("lineitem", raiseQuantity, pg.scattered), follow, rebuild(6))
	const resegment = "c_mktsegment = reverse(c_mktsegment)"
	b.compare("join fact, 1 customer (0.001%)", change("customer", resegment, always("c_custkey = 1000")), follow, rebuild(0))
	b.compare("join fact, 1 nation (4%)", change("nation", "n_name = reverse(n_name)", always("n_nationkey = 1")), follow, rebuild(0))
	for name, where := range map[string]string{"30%": "c_custkey % 10 < 3", "100%": "TRUE"} {
		var full sample
		b.compare("join fact, "+name+" of customers", func() {
			change("customer", resegment, always(where))()
			full = m.refresh(true, "fact")
			change("customer", resegment, always(where))()
		}, follow, side{"recomputing, with the difference", 1 / 1.5, func() sample { return full }})
	}
}
