package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tidemark/internal/sqltext"
)

// shapeBenchmarks are sources unlike lineitem.
var shapeBenchmarks = []benchmark{
	{"shape/uuid", func(b *bench) { b.shape(uuidKeyed) }},
	{"shape/keyless", func(b *bench) { b.shape(keyless) }},
	{"shape/text", func(b *bench) { b.shape(longText) }},
	{"shape/tpcds", (*bench).tpcds},
	{"shape/many", (*bench).manyTables},
}

func (b *bench) shape(d dataset) {
	p, first := b.firstFromPostgres(d)
	some := oneInAThousand("abs(hashint4(n1))")
	b.compare("0.1% updated, mirror, scattered, "+d.name, func() { b.pg().exec("UPDATE %s SET updated_at = localtimestamp WHERE %s", d.name, some()) },
		p.refresh, measured("a first load", 0, first))
}

// mirrors is a project that mirrors these tables of a schema.
func (pg *postgres) mirrors(schema string, tables []string) benchProject {
	return pg.project(pg.yaml("tables:" + sqltext.Join(tables, "", func(name string) string { return fmt.Sprintf("\n  %s: {from: pg.%s.%[1]s}", name, schema) })))
}

// tpcds has the tables as DuckDB's generator declares them: with NULLs, and with no keys.
func (b *bench) tpcds() {
	folder := filepath.Join(b.dir, fmt.Sprintf("tpcds-%g", b.scale))
	if _, err := os.Stat(folder); err != nil {
		duck("CALL dsdgen(sf = %g); EXPORT DATABASE %s (FORMAT csv)", max(b.scale/4, 0.0625), sqltext.String(folder)) // it crashes at a tiny scale
	}
	pg := b.pg()
	pg.exec("BEGIN; CREATE SCHEMA ds; SET LOCAL search_path = ds; %s", must(os.ReadFile(filepath.Join(folder, "schema.sql"))))
	defer pg.exec("DROP SCHEMA ds CASCADE")
	var tables []string
	for _, path := range must(filepath.Glob(filepath.Join(folder, "*.csv"))) {
		name := strings.TrimSuffix(filepath.Base(path), ".csv")
		pg.fill(name, path)
		pg.exec("ANALYZE %s", name)
		tables = append(tables, name)
	}
	pg.exec("COMMIT")
	p := pg.mirrors("ds", tables)
	eachTable := func(measure func(table string) sample) func() sample {
		return func() sample {
			return timed(func() {
				for _, table := range tables {
					measure("ds." + table)
				}
			})
		}
	}
	first := b.compare("first load, PostgreSQL, TPC-DS", nil, p.firstLoad,
		b.peerSide("replace", 2, eachTable(func(table string) sample { return p.peerFirstLoad(pg.url, table, 0).measure() })),
		side{"psql draining COPY", 0, eachTable(pg.drain)})
	b.compare("nothing to do, TPC-DS", nil, p.refresh, measured("a first load", 0, first))
}

func (b *bench) manyTables() {
	pg, tables := b.pg(nation), make([]string, 500)
	pg.exec("CREATE SCHEMA many")
	for i := range tables {
		tables[i] = fmt.Sprint("small", i)
		pg.exec("CREATE TABLE many.%s (LIKE nation INCLUDING ALL); INSERT INTO many.%[1]s TABLE nation", tables[i])
	}
	p := pg.mirrors("many", tables)
	b.compare("first load, 500 small tables", nil, p.firstLoad)
	b.compare("nothing to do, 500 small tables", nil, p.refresh, budget(2*time.Second))
	b.compare("one changed, 500 small tables", func() { pg.exec("UPDATE many.small7 SET n_name = reverse(n_name)") }, p.refresh)
	for _, command := range []string{"status", "check"} {
		b.compare(command+", 500 small tables", nil, func() sample { return p.command(command) })
	}
}
