package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/xuri/excelize/v2"

	"tidemark/internal/duckdb"
	"tidemark/internal/qvd"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
	"tidemark/internal/testkit/qvdtest"
)

// fileFormat is a format, and what its first load is compared with.
type fileFormat struct {
	name, extension string
	share           float64 // of lineitem's rows, in the large input
	write           func(query, path string)
	baseline        func(p benchProject, rows fileRows) side
}

var fileBenchmarks = slices.Concat(
	fileFormat{"Parquet", "parquet", 1, copyTo, func(p benchProject, rows fileRows) side { return p.duckReader("read_parquet", rows.path(), 1/1.2) }}.benchmarks(),
	fileFormat{"JSON Lines", "jsonl", 1, copyTo, func(p benchProject, rows fileRows) side { return p.duckReader("read_json", rows.path(), 1/1.2) }}.benchmarks(),
	fileFormat{"QVD", "qvd", 1, writeQVD, sameAsCSV}.benchmarks(),
	fileFormat{"Excel", "xlsx", 0.05, writeWorkbook, bareIterator}.benchmarks(),
)

// The large input has ten times the rows of the small, to show whether memory is flat.
func (f fileFormat) benchmarks() []benchmark {
	return []benchmark{
		{f.extension + "/small", func(b *bench) { f.measure(b, f.share/10) }},
		{f.extension + "/large", func(b *bench) { f.measure(b, f.share) }},
	}
}

func (f fileFormat) measure(b *bench, share float64) {
	rows := fileRows{b, f, int(6e6 * b.scale * share), false}
	p := b.project(fmt.Sprintf("tables:\n  t: {file: %q}\n  keyed: {file: t.%s, key: [%s]}", rows.path(), f.extension, lineitem.key))
	label := fmt.Sprintf(", %s, %d rows", f.name, rows.count)
	b.compare("first load"+label, nil, func() sample { return p.firstLoadOf("t") }, f.baseline(p, rows))
	b.compare("nothing to do"+label, func() { p.command("refresh", "t") }, func() sample { return p.command("refresh", "t") })
	swap := func() {
		p.remove("t.*")
		check(os.Symlink(rows.path(), filepath.Join(p.dir, "t."+f.extension)))
		rows.changed = !rows.changed
	}
	swap()
	p.firstLoadOf("keyed")
	b.compare("0.1% updated"+label, swap, func() sample { return p.command("refresh", "keyed") })
}

func (p benchProject) firstLoadOf(name string) sample {
	p.remove("mart.duckdb*")
	return p.command("refresh", name)
}

// fileRows is the first rows of lineitem, as generated or with one in a thousand changed.
type fileRows struct {
	*bench
	format  fileFormat
	count   int
	changed bool
}

// path returns the file, which it writes if need be.
func (r fileRows) path() string {
	path := filepath.Join(r.dir, fmt.Sprintf("lineitem-%g-%d-%t.%s", r.scale, r.count, r.changed, r.format.extension))
	if _, err := os.Stat(path); err != nil {
		r.format.write(fmt.Sprintf("SELECT * REPLACE ((l_quantity + (%t AND hash(updated_at) %% 1000 = 0)::INT)::DECIMAL(15,2) AS l_quantity) FROM %s LIMIT %d",
			r.changed, sqltext.String(r.export(lineitem, "parquet")), r.count), path)
	}
	return path
}

func copyTo(query, path string) { duck("COPY (%s) TO %s", query, sqltext.String(path)) }

func sameAsCSV(p benchProject, rows fileRows) side {
	rows.format = fileFormat{extension: "csv", write: copyTo}
	other := benchProject{p.bench, filepath.Join(p.dir, "csv")}
	run(nil, p.tidemark, "--project", other.dir, "init", "--source", rows.path())
	return side{"the same rows as CSV", 1, other.firstLoad}
}

func bareIterator(_ benchProject, rows fileRows) side {
	return side{"excelize's row iterator", 1 / 1.2, func() sample {
		return timed(func() {
			book := must(excelize.OpenFile(rows.path(), excelize.Options{RawCellValue: true}))
			defer book.Close()
			for each := must(book.Rows("Sheet1")); each.Next(); {
				must(each.Columns(excelize.Options{RawCellValue: true}))
			}
		})
	}}
}

// eachRow visits a query's rows as Excel and Qlik hold them, with dates as counts of days.
func eachRow(query string, start func(schema.Columns), visit func([]qvd.Symbol)) {
	db := must(duckdb.Open(nil))
	defer db.Close()
	conn := must(db.Connect())
	defer conn.Close()
	start(must(conn.Describe(context.Background(), query)))
	check(conn.Scan(context.Background(), query, func(b *schema.Batch) error {
		const daysTo1970 = 25569
		cells := make([]qvd.Symbol, len(b.Vectors))
		for row := range b.Rows {
			for i := range cells {
				switch v := &b.Vectors[i]; v.Type.Kind {
				case schema.Text:
					cells[i] = qvd.Symbol{Text: v.Bytes(row), HasText: true}
				case schema.Date:
					cells[i] = qvdtest.Number(daysTo1970 + float64(v.Int(row)))
				case schema.Timestamp:
					cells[i] = qvdtest.Number(daysTo1970 + float64(v.Int(row))/86400e6)
				default:
					cells[i] = qvdtest.Number(float64(v.Int(row)) / math.Pow10(v.Type.Scale))
				}
			}
			visit(cells)
		}
		return nil
	}))
}

func writeQVD(query, path string) {
	var fields []*qvdtest.Column
	eachRow(query, func(columns schema.Columns) {
		for _, c := range columns {
			fields = append(fields, qvdtest.NewColumn(c.Name, map[schema.Kind]string{schema.Date: "DATE", schema.Timestamp: "TIMESTAMP"}[c.Type.Kind]))
		}
	}, func(cells []qvd.Symbol) {
		for i, cell := range cells {
			fields[i].Add(cell)
		}
	})
	check(os.WriteFile(path, qvdtest.File(fields...), 0o666))
}

func writeWorkbook(query, path string) {
	book := excelize.NewFile()
	defer book.Close()
	sheet, line := must(book.NewStreamWriter("Sheet1")), 1
	var styles []int
	var values []any
	eachRow(query, func(columns schema.Columns) {
		for _, c := range columns {
			format := map[schema.Kind]int{schema.Date: 14, schema.Timestamp: 22}[c.Type.Kind]
			styles, values = append(styles, must(book.NewStyle(&excelize.Style{NumFmt: format}))), append(values, c.Name)
		}
		check(sheet.SetRow("A1", values))
	}, func(cells []qvd.Symbol) {
		for i, cell := range cells {
			if values[i] = (excelize.Cell{StyleID: styles[i], Value: cell.Number}); cell.HasText {
				values[i] = string(cell.Text)
			}
		}
		line++
		check(sheet.SetRow(fmt.Sprint("A", line), values))
	})
	check(sheet.Flush())
	check(book.SaveAs(path))
}
