package main

import (
	"database/sql"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "github.com/mattn/go-sqlite3"
)

var sqliteBenchmarks = []benchmark{
	{"sqlite/small", func(b *bench) { b.fromSQLite(customer, "c_nationkey") }},
	{"sqlite/lineitem", func(b *bench) { b.fromSQLite(lineitem, "l_quantity") }},
}

// fromSQLite measures a dataset in a file of its own. Changes raise a column.
func (b *bench) fromSQLite(d dataset, column string) {
	p := b.project("sources: {lite: 'sqlite:source.db'}\ntables: {t: {from: lite.t}}")
	db := must(sql.Open("sqlite3", filepath.Join(p.dir, "source.db")+"?_sync=off&_cache_size=-200000"))
	defer db.Close()
	must(db.Exec(fmt.Sprintf("CREATE TABLE t (%s, PRIMARY KEY (%s))", strings.ReplaceAll(d.columns, "bigint", "integer not null"), d.key)))
	insertCSV(db, b.export(d, "csv"))
	label := ", SQLite, " + d.name
	b.compare("first load"+label, nil, p.firstLoad, side{"the driver's bare rows", 0, func() sample {
		return timed(func() {
			rows := must(db.Query("SELECT * FROM t"))
			for rows.Next() {
				continue
			}
			check(rows.Err())
		})
	}})

	picked := oneInAThousand("rowid")
	b.compare("0.1% updated"+label, func() { must(db.Exec(fmt.Sprintf("UPDATE t SET %s = %[1]s + 1 WHERE %s", column, picked()))) }, p.refresh)
	time.Sleep(3 * time.Second) // a fresher file is always compared
	p.refresh()
	b.compare("nothing to do"+label, nil, p.refresh)
}

func insertCSV(db *sql.DB, path string) {
	file := must(os.Open(path))
	defer file.Close()
	reader, tx := csv.NewReader(file), must(db.Begin())
	values := make([]any, len(must(reader.Read())))
	insert := must(tx.Prepare("INSERT INTO t VALUES (?" + strings.Repeat(", ?", len(values)-1) + ")"))
	for record, err := reader.Read(); !errors.Is(err, io.EOF); record, err = reader.Read() {
		for i, cell := range must(record, err) {
			values[i] = cell
		}
		must(insert.Exec(values...))
	}
	check(tx.Commit())
}
