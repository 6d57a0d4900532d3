//go:build unix

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/xuri/excelize/v2"

	"tidemark/internal/duckdb"
	"tidemark/internal/engine"
	"tidemark/internal/mart"
	"tidemark/internal/publish"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/mysqltest"
	"tidemark/internal/testkit/pgtest"
)

// target is one back end of outputs, as the shared tests see it. Each object that they publish has a column k.
type target struct {
	name        string
	options     string // its YAML, apart from the objects
	incremental bool
	// rows returns columns of an object's copy, as the mart would spell them.
	rows func(object string, columns []string) [][]string
	// damages each ruin an object's copy in some way.
	damages []func(object string)
	exec    func(sql string) // of a database
}

var targetKinds = map[string]func(*harness.Project) target{
	"postgres": postgresTarget,
	"parquet": func(p *harness.Project) target {
		return fileTarget(p, "parquet", func(path string, columns []string) [][]string {
			return readDuck(p, columns, "read_parquet('"+path+"')")
		})
	},
	"csv": func(p *harness.Project) target {
		return fileTarget(p, "csv", func(path string, columns []string) [][]string { return readDuck(p, columns, readCSV(path)) })
	},
	"xlsx": func(p *harness.Project) target {
		return fileTarget(p, "xlsx", func(path string, columns []string) [][]string { return readSheet(p, path, columns) })
	},
	"qvd": func(p *harness.Project) target {
		return fileTarget(p, "qvd", func(path string, columns []string) [][]string { return readQVD(p, path, columns) })
	},
	"mysql":      mysqlTarget,
	"duckdb":     duckTarget,
	"partitions": partitionsTarget,
	"feed":       func(p *harness.Project) target { return feedTarget(p, "parquet") },
	"csvfeed":    func(p *harness.Project) target { return feedTarget(p, "csv") },
}

func postgresTarget(p *harness.Project) target {
	db := pgtest.New(p)
	session := db.Session()
	return databaseTarget(db.AdminURL(), session.Exec, session.Rows)
}

func mysqlTarget(p *harness.Project) target {
	db := mysqltest.New(p)
	session := db.Session()
	session.Exec("set sql_mode = 'ANSI_QUOTES'") // and for Tidemark, just the rights that the manual names
	session.Exec(fmt.Sprintf("grant insert, update, delete, create, alter, drop, create temporary tables on %s.* to %s", db.Name, db.Reader))
	return databaseTarget(db.URL(), session.Exec, session.Rows)
}

func databaseTarget(url string, exec func(sql string), rows func(sql string) [][]string) target {
	t := target{
		options: fmt.Sprintf("to: %q", url), incremental: true, exec: exec,
		rows: func(object string, columns []string) [][]string {
			return rows("select " + sqltext.Names(columns) + " from " + sqltext.Name(object))
		},
	}
	for _, damage := range []string{"drop table %s", "truncate %s", "delete from %s", "update %s set k = 77", "delete from _tidemark_published where name = '%s'"} {
		t.damages = append(t.damages, func(object string) { exec(fmt.Sprintf(damage, object)) })
	}
	return t
}

func fileTarget(p *harness.Project, format string, read func(path string, columns []string) [][]string) target {
	path := func(object string) string { return p.Path("out/" + object + "." + format) }
	return target{
		options: "to: out/, format: " + format,
		rows:    func(object string, columns []string) [][]string { return read(path(object), columns) },
		damages: []func(string){func(object string) { p.Must(os.Remove(path(object))) }, func(object string) { p.Must(os.Truncate(path(object), 3)) }},
	}
}

func duckTarget(p *harness.Project) target {
	return target{
		options: "to: bi.duckdb", incremental: true,
		rows: func(object string, columns []string) [][]string {
			return readDuck(p, columns, "attached."+sqltext.Name(object), p.Path("bi.duckdb"))
		},
		damages: []func(string){func(string) { p.Must(os.Remove(p.Path("bi.duckdb"))) }, func(string) { p.Write("bi.duckdb", "damaged") }},
	}
}

func glob(p *harness.Project, pattern string) []string {
	paths, err := filepath.Glob(p.Path(pattern))
	p.Must(err)
	return paths
}

func partitionsTarget(p *harness.Project) target {
	return target{
		options: "to: lake/, format: parquet, partition_by: [k]", incremental: true,
		rows: func(object string, columns []string) [][]string {
			if len(glob(p, "lake/"+object+"/*/*")) == 0 {
				return nil
			}
			return readDuck(p, columns, "read_parquet('"+p.Path("lake/"+object)+"/*/*.parquet', hive_partitioning = true)")
		},
		damages: []func(string){func(object string) { p.Must(os.Remove(glob(p, "lake/"+object+"/*/*")[0])) }},
	}
}

// feedTarget plays a warehouse that applies each batch once and removes its file. It minds a gap, a repeat and a change that does not fit.
func feedTarget(p *harness.Project, format string) target {
	type table struct {
		rows  []map[string]string
		batch int
	}
	tables := map[string]*table{}
	return target{
		options: fmt.Sprintf("to: %s-feed/, format: %[1]s, changes: true", format), incremental: true,
		damages: []func(string){func(object string) { p.Must(os.RemoveAll(p.Path(format + "-feed/" + object))) }},
		rows: func(object string, columns []string) (rows [][]string) {
			if tables[object] == nil {
				tables[object] = &table{}
			}
			t, key := tables[object], keyOf(object, columns)
			for _, path := range glob(p, format+"-feed/"+object+"/*."+format) {
				if t.batch++; filepath.Base(path) != fmt.Sprintf("%010d.%s", t.batch, format) {
					p.Fatalf("batch %d of %s is due, and %s came", t.batch, object, path)
				}
				from := map[string]string{"csv": readCSV(path), "parquet": "read_parquet('" + path + "')"}[format]
				for _, cells := range readDuck(p, append([]string{"_tidemark_op"}, columns...), from) {
					row := map[string]string{}
					for i, name := range columns {
						row[name] = cells[i+1]
					}
					at := slices.IndexFunc(t.rows, func(held map[string]string) bool {
						return !slices.ContainsFunc(key, func(name string) bool { return held[name] != row[name] })
					})
					switch op := cells[0]; {
					case op == "truncate":
						t.rows = nil
					case op == "insert" && (at < 0 || len(key) == len(columns)):
						t.rows = append(t.rows, row)
					case op == "update" && at >= 0:
						t.rows[at] = row
					case op == "delete" && at >= 0:
						t.rows = slices.Delete(t.rows, at, at+1)
					default:
						p.Fatalf("%s: %v does not fit %v", path, cells, t.rows)
					}
				}
				p.Must(os.Remove(path))
			}
			for _, row := range t.rows {
				cells := make([]string, len(columns))
				for i, name := range columns {
					cells[i] = row[name]
				}
				rows = append(rows, cells)
			}
			return rows
		},
	}
}

func keyOf(object string, columns []string) []string {
	switch object {
	case "a", "b", "t", "joined":
		return []string{"id"}
	case "grouped", "cells":
		return []string{"k", "g"}
	}
	return columns
}

func readCSV(path string) string {
	return "read_csv('" + path + "', header = true, delim = ',', quote = '\"', escape = '\"', all_varchar = true, allow_quoted_nulls = false)"
}

// reader is a DuckDB that has nothing to do with any mart.
var (
	reader      = sync.OnceValues(func() (*duckdb.DB, error) { return duckdb.Open(map[string]string{"threads": "1"}) })
	readerTurns sync.Mutex
)

// readDuck returns columns of a relation as text. A database file, if given, is called attached.
func readDuck(p *harness.Project, columns []string, from string, database ...string) (rows [][]string) {
	p.Helper()
	readerTurns.Lock()
	defer readerTurns.Unlock()
	db, err := reader()
	p.Must(err)
	conn, err := db.Connect()
	p.Must(err)
	defer conn.Close()
	_, err = conn.Exec(p.Context(), "SET TimeZone = 'UTC'; SET enable_external_file_cache = false")
	p.Must(err)
	for _, path := range database {
		_, err = conn.Exec(p.Context(), "ATTACH "+sqltext.String(path)+" AS attached (READ_ONLY)")
		p.Must(err)
		defer func() { _, _ = conn.Exec(context.Background(), "DETACH attached") }()
	}
	list := sqltext.List(columns, func(name string) string { return "coalesce(" + sqltext.Text(sqltext.Name(name)) + ", 'NULL')" })
	p.Must(conn.Scan(p.Context(), "SELECT "+list+" FROM "+from, func(b *schema.Batch) error {
		for row := range b.Rows {
			cells := make([]string, len(columns))
			for i := range cells {
				cells[i] = string(b.Vectors[i].Bytes(row))
			}
			rows = append(rows, cells)
		}
		return nil
	}))
	return rows
}

func readSheet(p *harness.Project, path string, columns []string) (rows [][]string) {
	book, err := excelize.OpenFile(path)
	p.Must(err)
	defer book.Close()
	lines, err := book.Rows(book.GetSheetName(0))
	p.Must(err)
	var header []string
	for lines.Next() {
		line, err := lines.Columns(excelize.Options{RawCellValue: true})
		if p.Must(err); header == nil {
			header = line
			continue
		}
		cells := make([]string, len(columns))
		for i, name := range columns {
			if cells[i] = "NULL"; slices.Index(header, name) < len(line) && line[slices.Index(header, name)] != "" {
				cells[i] = line[slices.Index(header, name)]
			}
		}
		rows = append(rows, cells)
	}
	return rows
}

// published is a project with outputs.
type published struct {
	*harness.Project
	targets []target
}

// publishing gives a project outputs of these kinds, or of all.
func publishing(p *harness.Project, kinds ...string) published {
	o := published{Project: p}
	for kind, open := range targetKinds {
		if len(kinds) == 0 || slices.Contains(kinds, kind) {
			t := open(p)
			t.name = kind
			o.targets = append(o.targets, t)
		}
	}
	return o
}

// define writes a project file in which every output takes these objects.
func (o published) define(yaml string, objects ...string) {
	yaml += "\npublish:\n"
	for _, t := range o.targets {
		yaml += fmt.Sprintf("  %s: {%s, objects: [%s]}\n", t.name, t.options, strings.Join(objects, ", "))
	}
	o.Define(yaml)
}

func sortedLines(rows [][]string) []string { return slices.Sorted(slices.Values(harness.Lines(rows))) }

// equal requires every output to hold these columns of an object as the mart does.
func (o published) equal(object string, columns ...string) {
	o.Helper()
	var want []string
	if o.Mart == "" {
		want = sortedLines(readDuck(o.Project, columns, "attached."+sqltext.Name(object), o.Path("mart.duckdb")))
	} else {
		want = sortedLines(o.Cells("SELECT " + sqltext.Names(columns) + " FROM " + sqltext.Name(object)))
	}
	for _, t := range o.targets {
		if got := sortedLines(t.rows(object, columns)); !slices.Equal(got, want) {
			o.Fatalf("%s in %s:\n got %.40q\nwant %.40q", object, t.name, got[:min(len(got), 40)], want[:min(len(want), 40)])
		}
	}
}

// sent runs a refresh or a publish that must succeed, and returns what was sent, by "output/object".
func sent(p *harness.Project, args ...string) map[string]publish.Sent {
	p.Helper()
	all := map[string]publish.Sent{}
	for _, output := range harness.JSON[engine.Refreshed](p, args...).Outputs {
		for _, object := range output.Objects {
			all[output.Name+"/"+object.Name] = object
		}
	}
	return all
}

// sends runs a command, in which every output must send an object by a method, or whole if it takes no changes.
func (o published) sends(object string, method publish.Method, args ...string) {
	o.Helper()
	all := sent(o.Project, args...)
	for _, t := range o.targets {
		want := method
		if method == publish.Incremental && !t.incremental {
			want = publish.Full
		}
		if got := all[t.name+"/"+object]; got.Method != want {
			o.Errorf("%s sent %s by %q (%s), want %s", t.name, object, got.Method, got.Reason, want)
		}
	}
}

// leftovers returns what lies in the project under a name that only work in progress has.
func (o published) leftovers() []string {
	return slices.Concat(glob(o.Project, ".tidemark*"), glob(o.Project, "*/.tidemark*"), glob(o.Project, "*/*/.*.pending"))
}

func journals(p *harness.Project) []string {
	return p.Rows("select table_name from duckdb_tables() where schema_name = '" + mart.Reserved + "' and table_name like '%/journal'")
}
