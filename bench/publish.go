package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"tidemark/internal/engine"
	"tidemark/internal/sqltext"
)

var publishBenchmarks = []benchmark{
	{"publish/postgres", (*bench).publishToPostgres},
	{"publish/files", (*bench).publishToFiles},
	{"publish/pyqvd", (*bench).publishAgainstPyQvd},
}

// publishing times the one output of a refresh, apart from the load before it.
func (p benchProject) publishing() sample {
	var result engine.Refreshed
	check(json.Unmarshal(must(exec.Command(p.tidemark, "--project", p.dir, "--json", "refresh").Output()), &result))
	if sent := result.Outputs[0].Objects[0]; sent.Method != "incremental" {
		log.Panicf("the change was sent by the method %s: %s", sent.Method, sent.Reason)
	}
	return sample{wall: time.Duration(result.Outputs[0].Seconds * float64(time.Second))}
}

func (b *bench) publishToPostgres() {
	pg := b.pg(lineitem)
	p := b.project(pg.yaml(fmt.Sprintf("tables: {lineitem: {from: pg.lineitem}}\npublish: {dw: {to: %q, schema: dw, objects: [lineitem]}}", pg.url)))
	p.refresh()
	rows := sqltext.String(filepath.Join(p.dir, "rows.copy"))
	pg.psql(`\copy dw.lineitem TO ` + rows + " (FORMAT binary)")
	first := b.compare("first publish, PostgreSQL", nil, func() sample {
		pg.exec("DROP SCHEMA dw CASCADE")
		pg.exec("CHECKPOINT")
		return p.command("publish")
	}, side{"psql's binary COPY into such a table", 1 / 1.3, func() sample {
		pg.exec("CREATE TABLE dw.plain (LIKE dw.lineitem INCLUDING ALL)")
		defer pg.exec("DROP TABLE dw.plain")
		pg.exec("CHECKPOINT")
		return pg.psql(`\copy dw.plain FROM ` + rows + " (FORMAT binary)")
	}})
	for _, c := range pg.changedKeys() {
		b.compare("0.1% published, PostgreSQL, "+c.name, func() { pg.touch("lineitem", raiseQuantity, c.where()) }, p.publishing,
			measured("the first publish", 50, first))
	}
	pg.exec("DROP SCHEMA dw CASCADE")
}

func (b *bench) publishToFiles() {
	p := b.project(fmt.Sprintf(`tables: {lineitem: {file: %q}}
publish:
  parquet: {to: out.parquet, objects: [lineitem]}
  csv: {to: out.csv, objects: [lineitem]}
  qvd: {to: out.qvd, objects: [lineitem]}`, b.export(lineitem, "csv")))
	p.refresh()
	for _, format := range []string{"parquet", "csv", "qvd"} {
		duckCopy := side{"DuckDB's COPY", 1 / 1.2, func() sample {
			p.remove("plain.*")
			return timed(func() {
				duck("ATTACH %s AS mart (READ_ONLY); COPY mart.lineitem TO %s", sqltext.String(filepath.Join(p.dir, "mart.duckdb")), sqltext.String(filepath.Join(p.dir, "plain."+format)))
			})
		}}
		if format == "qvd" {
			duckCopy = side{}
		}
		b.compare("publish, "+format, func() { p.remove("out.*") }, func() sample { return p.command("publish", format) }, duckCopy)
	}
}

const timePyQvd = `import sys, time, pyqvd
table = pyqvd.QvdTable.from_qvd(sys.argv[1])
start = time.perf_counter()
table.to_qvd(sys.argv[1] + ".again")
print(f"{time.perf_counter() - start:f}s")`

// publishAgainstPyQvd runs where python3 has PyQvd, on few rows, since that holds an object for each cell.
func (b *bench) publishAgainstPyQvd() {
	if exec.Command("python3", "-c", "import pyqvd").Run() != nil {
		log.Println("left out, as python3 has no pyqvd")
		return
	}
	p := b.project(fmt.Sprintf(`tables: {lineitem: {file: %q}}
entities: {part: {sql: "from lineitem where l_orderkey <= 200000"}}
publish: {qvd: {to: out.qvd, objects: [part]}}`, b.export(lineitem, "csv")))
	p.refresh()
	b.compare("publish, qvd, 200,000 rows", nil, func() sample { return p.command("publish", "--full") }, side{"PyQvd, from memory", 2, func() sample {
		took := must(exec.Command("python3", "-c", timePyQvd, filepath.Join(p.dir, "out.qvd")).Output())
		return sample{wall: must(time.ParseDuration(strings.TrimSpace(string(took))))}
	}})
}
