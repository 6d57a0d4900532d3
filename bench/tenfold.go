package main

import (
	"fmt"
	"strings"
)

// tenfold needs about 20 GB of disk for each unit of scale.
const tenfold = "tenfold"

var tenfoldBenchmarks = []benchmark{{tenfold, (*bench).tenfold}}

// tenfold sets the captured star at ten times the rows against the plain one, both under a memory limit.
func (b *bench) tenfold() {
	pg := b.pg(lineitem, orders, customer, nation)
	limit := int64(b.scale * 2e9)
	small := pg.limitedStar("public", limit)
	defer pg.exec("DROP SCHEMA IF EXISTS tenfold CASCADE")
	pg.multiply()
	large := pg.limitedStar("tenfold", limit)

	const label = ", ten times the rows"
	report := func(name string, ours sample, against string, target float64, theirs sample) {
		b.compare(name+label, nil, func() sample { return ours }, measured(against, target, theirs))
	}
	report("first load of the star", large.first, "ten plain ones", 1/1.2, sample{wall: 10 * small.first.wall})
	fmt.Fprintf(b.table, "its peak memory\t%d MB\tmemory_limit\t%d MB\t%.2f\t1.00\n", large.first.memory>>20, limit>>20, float64(limit)/float64(large.first.memory))
	report("captured change, recent, whole process", large.whole, "the plain one", 0.5, small.whole)
	report("captured change, recent, running process", large.running, "the plain one", 0.5, small.running)
}

// multiply fills the schema tenfold with ten copies of the star, each with keys above those of the last.
func (pg *postgres) multiply() {
	pg.exec("ALTER SYSTEM SET max_wal_size = '1GB'")
	pg.exec("SELECT pg_reload_conf(); SET maintenance_work_mem = '512MB'; CREATE SCHEMA tenfold")
	keys := map[string]float64{"l_orderkey": 6e6, "o_orderkey": 6e6, "c_custkey": 15e4}
	for d, copies := range map[dataset]int{lineitem: 10, orders: 10, customer: 10, nation: 1} {
		pg.exec("CREATE TABLE tenfold.%s (LIKE %[1]s)", d.name)
		names := strings.Fields(pg.value("SELECT string_agg(attname, ' ' ORDER BY attnum) FROM pg_attribute WHERE attnum > 0 AND attrelid = '" + d.name + "'::regclass"))
		for i := range copies {
			values := make([]string, len(names))
			for at, name := range names {
				if values[at] = name; keys[name] > 0 {
					values[at] += fmt.Sprint(" + ", i*int(keys[name]*pg.scale))
				} else if name == "o_custkey" { // recent orders are of all customers
					values[at] += fmt.Sprint(" + o_orderkey % 10 * ", int(keys["c_custkey"]*pg.scale))
				}
			}
			pg.exec("INSERT INTO tenfold.%s SELECT %s FROM %[1]s", d.name, strings.Join(values, ", "))
		}
		pg.exec("ALTER TABLE tenfold.%s ADD PRIMARY KEY (%s)", d.name, d.key)
		pg.exec("VACUUM ANALYZE tenfold.%s", d.name)
	}
	pg.exec("CHECKPOINT")
}

type starSamples struct{ first, whole, running sample }

// limitedStar loads the star in a schema, and follows changes to its 6,000 most recent rows.
func (pg *postgres) limitedStar(schema string, limit int64) (s starSamples) {
	p := pg.project(pg.yaml(fmt.Sprintf("memory_limit: %dMB\n", limit/1e6) + strings.ReplaceAll(capturedStarYAML("log"), "from: pg.", "from: pg."+schema+".")))
	p.command("capture", "install")
	defer p.command("capture", "remove")
	s.first = p.firstLoad()
	recent := "l_orderkey > " + pg.value("SELECT (max(l_orderkey) - 6000)::text FROM "+schema+".lineitem")
	follow := func(refresh func() sample) sample {
		samples := make([]sample, 2*pg.runs+1)
		for i := range samples {
			pg.settle()
			refresh()
			pg.exec("UPDATE %s.lineitem SET %s WHERE %s", schema, raiseQuantity, recent)
			samples[i] = refresh()
		}
		return median(samples)
	}
	s.whole = follow(p.refresh)
	m := p.open()
	defer m.Mart.Close()
	s.running = follow(func() sample { return m.refresh(false, append(starTables, "fact", "sums")...) })
	return s
}
