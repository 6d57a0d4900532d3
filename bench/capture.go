package main

import (
	"fmt"
	"os"
	"strings"
)

var captureBenchmarks = []benchmark{
	{"capture/star/log", func(b *bench) { b.capturedStar("log") }},
	{"capture/star/trigger", func(b *bench) { b.capturedStar("trigger") }},
	{"capture/backlog", (*bench).backlog},
	{"capture/pgbench", (*bench).triggerCost},
}

const sumsYAML = `cubes:
  sums:
    from: fact
    dimensions: {time: {date: o_orderdate, levels: [year, month]}, place: [n_name], segment: [c_mktsegment]}
    measures: {revenue: sum(revenue), units: sum(l_quantity), lines: count(*)}
`

// settle has the server write a point from which decoding can start, as it does by itself every 15 seconds.
func (pg *postgres) settle() { pg.exec("CHECKPOINT") }

// capturedStarYAML is the star with its cube of sums.
func capturedStarYAML(method string) string {
	return strings.ReplaceAll(starYAML, "mode: upsert, cursor: updated_at", "capture: "+method) + sumsYAML
}

func (b *bench) capturedStar(method string) {
	pg := b.pg(lineitem, orders, customer, nation)
	p := b.project(pg.yaml(capturedStarYAML(method)))
	p.command("capture", "install")
	defer p.command("capture", "remove")
	reload := b.compare("reloading and rebuilding the star", nil, p.firstLoad)
	measure := func(how string, target float64, refresh func() sample) {
		for _, c := range []struct {
			name   string
			where  func() string
			target float64
		}{{"recent", pg.recent, target}, {"scattered", pg.scattered, 0}} {
			b.compare(fmt.Sprintf("capture by %s to a cube, 0.1%%, %s, %s", method, c.name, how), func() {
				pg.settle()
				refresh()
				pg.touch("lineitem", raiseQuantity, c.where())
			}, refresh, measured("reloading and rebuilding", c.target, reload))
		}
	}
	measure("whole process", 40, p.refresh)
	m := p.open()
	defer m.Mart.Close()
	measure("running process", 100, func() sample { return m.refresh(false, append(starTables, "fact", "sums")...) })
}

func (b *bench) backlog() {
	pg := b.pg(lineitem)
	p := b.project(pg.yaml("tables: {lineitem: {from: pg.lineitem, capture: log}}"))
	p.command("capture", "install")
	defer p.command("capture", "remove")
	p.refresh()
	pg.exec("CREATE PUBLICATION drained FOR TABLE lineitem")
	defer pg.exec("DROP PUBLICATION drained")
	b.compare("backlog of 1 M changes per 6 M rows, by log", func() {
		pg.exec("SELECT pg_create_logical_replication_slot('drained', 'pgoutput')")
		p.refresh()
		const transactions = 100
		for keys, i := int(pg.scale*1_000_000)/transactions, 0; i < transactions; i++ {
			pg.exec("UPDATE lineitem SET %s WHERE l_orderkey > %d AND l_orderkey <= %d", raiseQuantity, i*keys, (i+1)*keys)
		}
	}, p.refresh, side{"pg_recvlogical draining it", 1 / 1.2, func() sample {
		defer pg.exec("SELECT pg_sleep(0.5); SELECT pg_drop_replication_slot('drained')")
		return sample{wall: run(nil, pg.server.Program("pg_recvlogical"), "--dbname", pg.url, "--slot", "drained", "--start", "--no-loop", "--file", os.DevNull,
			"--fsync-interval=0", "--endpos", pg.value("SELECT pg_current_wal_flush_lsn()::text"), "-o", "proto_version=1", "-o", "publication_names=drained").wall}
	}})
}

func (b *bench) triggerCost() {
	pg := b.pg()
	pgbench := func(args ...string) sample {
		return sample{wall: run(nil, pg.server.Program("pgbench"), append(args, pg.url)...).wall}
	}
	pgbench("--initialize", "--scale=10")
	defer pgbench("--initialize", "--init-steps=d")
	yaml := "tables:\n"
	for _, name := range []string{"accounts", "tellers", "branches", "history"} {
		yaml += fmt.Sprintf("  %s: {from: pg.pgbench_%[1]s, capture: trigger}\n", name)
	}
	p := b.project(pg.yaml(yaml))
	transact := func() sample { return pgbench("--client=2", "--transactions=5000") }
	b.compare("pgbench, 10,000 transactions, with triggers on all tables", nil, func() sample {
		p.command("capture", "install")
		defer p.command("capture", "remove")
		return transact()
	}, side{"without triggers", 0, transact})
}
