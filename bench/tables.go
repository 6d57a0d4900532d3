package main

import (
	"fmt"
	"path/filepath"

	"tidemark/internal/sqltext"
)

var tableBenchmarks = []benchmark{
	{"postgres/first/lineitem", func(b *bench) { b.firstFromPostgres(lineitem) }},
	{"postgres/first/narrow", func(b *bench) { b.firstFromPostgres(narrow) }},
	{"postgres/first/wide", func(b *bench) { b.firstFromPostgres(wide) }},
	{"csv/first/lineitem", func(b *bench) { b.firstFromCSV(lineitem) }},
	{"csv/first/narrow", func(b *bench) { b.firstFromCSV(narrow) }},
	{"csv/first/wide", func(b *bench) { b.firstFromCSV(wide) }},
	{"postgres/change", (*bench).changeFromPostgres},
	{"postgres/idle", (*bench).idle},
}

func (b *bench) firstFromPostgres(d dataset) (benchProject, sample) {
	pg := b.pg(d)
	p := b.project(pg.yaml(fmt.Sprintf("tables: {%s: {from: pg.%[1]s}}", d.name)))
	return p, b.compare("first load, PostgreSQL, "+d.name, nil, p.firstLoad,
		p.peerFirstLoad(pg.url, "public."+d.name, 2),
		side{"psql draining COPY", 0, func() sample { return pg.drain(d.name) }})
}

func (b *bench) firstFromCSV(d dataset) {
	path := b.export(d, "csv")
	p := b.project(fmt.Sprintf("tables: {%s: {file: %q}}", d.name, path))
	b.compare("first load, CSV, "+d.name, nil, p.firstLoad, p.peerFirstLoad("csv://"+path, d.name, 2), p.duckReader("read_csv", path, 0))
}

// duckReader is DuckDB reading a file into a new database file by itself.
func (p benchProject) duckReader(function, path string, target float64) side {
	return side{"DuckDB's " + function, target, func() sample {
		p.remove("plain.duckdb*")
		return timed(func() {
			duck("ATTACH %s AS plain (STORAGE_VERSION 'v1.4.0'); CREATE TABLE plain.copy AS FROM %s(%s)",
				sqltext.String(filepath.Join(p.dir, "plain.duckdb")), function, sqltext.String(path))
		})
	}}
}

func (b *bench) changeFromPostgres() {
	pg := b.pg(lineitem)
	p := b.project(pg.yaml(`tables:
  upserted: {from: pg.lineitem, mode: upsert, cursor: updated_at}
  mirrored: {from: pg.lineitem, cursor: updated_at}`))
	p.refresh()
	merge := func(args ...string) sample {
		return p.ingest(pg.url, "public.lineitem", append([]string{
			"--incremental-strategy", "merge", "--incremental-key", "updated_at", "--primary-key", "l_orderkey", "--primary-key", "l_linenumber",
		}, args...)...)
	}
	if b.peer != "" {
		merge()
	}
	upsert := func() sample { return p.command("refresh", "upserted") }
	mirror := func() sample { return p.command("refresh", "mirrored") }
	for _, c := range pg.changedKeys() {
		var since string
		change := func() { since = pg.touch("lineitem", raiseQuantity, c.where()) }
		b.compare("0.1% updated, upsert, "+c.name, change, upsert, b.peerSide("merge", 4, func() sample { return merge("--interval-start", since) }))
		mirror()
		b.compare("0.1% updated, mirror, "+c.name, change, mirror, side{"upsert plus an xmin scan", 1 / 1.3, func() sample {
			return sample{wall: upsert().wall + pg.psql("SELECT count(*) FROM lineitem WHERE (xmin::text::bigint - 1000000) & 4294967295 < 5").wall}
		}})
	}
	deleteSome := func() {
		where := pg.scattered()
		pg.exec("CREATE TABLE IF NOT EXISTS deleted (LIKE lineitem); WITH d AS (DELETE FROM lineitem WHERE %s RETURNING *) INSERT INTO deleted TABLE d", where)
	}
	b.compare("0.1% deleted, mirror, scattered", deleteSome, mirror)
	pg.exec("INSERT INTO lineitem TABLE deleted; DROP TABLE deleted")
}

func (b *bench) idle() {
	pg := b.pg(nation)
	p := b.project(pg.yaml(fmt.Sprintf("tables:\n  a: {from: pg.nation}\n  b: {from: pg.nation, mode: upsert, cursor: updated_at}\n  c: {file: %q}", b.export(nation, "csv"))))
	p.refresh()
	merge := func(args ...string) sample {
		return p.ingest(pg.url, "public.nation", append([]string{"--incremental-strategy", "merge", "--incremental-key", "updated_at"}, args...)...)
	}
	if b.peer != "" {
		merge()
	}
	b.compare("nothing to do, 3 tables", nil, p.refresh, b.peerSide("merge, 1 table", 0, func() sample { return merge("--interval-start", "2025-01-01") }))
}
