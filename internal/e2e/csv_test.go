package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tidemark/internal/mart"
	"tidemark/internal/testkit/harness"
)

// csvProject has one table, t, of a file or glob. Its options are "key: value" lines.
func csvProject(t *testing.T, file string, options ...string) *harness.Project {
	p := harness.New(t, "")
	defineCSV(p, file, options...)
	return p
}

func defineCSV(p *harness.Project, file string, options ...string) {
	p.Define(fmt.Sprintf("tables:\n  t:\n    file: %q\n    %s\n", file, strings.Join(options, "\n    ")))
}

// refreshCSV refreshes t, and requires its rows.
func refreshCSV(p *harness.Project, want ...string) mart.Load {
	p.Helper()
	load := p.Refresh()["t"]
	p.Expect("FROM t", want...)
	return load
}

func expectCSVColumns(p *harness.Project, want string) {
	p.Helper()
	p.Expect("SELECT string_agg(column_name || ' ' || column_type, ', ') FROM (DESCRIBE t)", want)
}

func expectCSVRead(p *harness.Project, load mart.Load, method string, rows int64) {
	p.Helper()
	if load.Method != method || load.RowsRead != rows {
		p.Errorf("read %d rows by %s; want %d by %s", load.RowsRead, load.Method, rows, method)
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

// sampleFiles lists the public samples of a format.
func sampleFiles(t *testing.T, extension string) []string {
	files, _ := filepath.Glob(filepath.Join(harness.SharedData(t, extension), "*."+extension))
	if len(files) == 0 {
		t.Fatal("no sample files")
	}
	return files
}

func TestCSVSpectrum(t *testing.T) {
	t.Parallel()
	for _, file := range sampleFiles(t, "csv") {
		t.Run(filepath.Base(file), func(t *testing.T) {
			p := csvProject(t, file)
			text, err := os.ReadFile(strings.TrimSuffix(file, "csv") + "json")
			p.Must(err)
			var expected []map[string]string
			p.Must(json.Unmarshal(text, &expected))
			p.Refresh()
			var selected, want []string
			for name := range expected[0] {
				selected = append(selected, name)
			}
			for _, row := range expected {
				var cells []string
				for _, name := range selected {
					cells = append(cells, row[name])
				}
				want = append(want, strings.Join(cells, "|"))
			}
			// The expected values are all text, where a column of numbers has NULL for "".
			p.Expect(`SELECT coalesce("`+strings.Join(selected, `"::text, ''), coalesce("`)+`"::text, '') FROM t`, want...)
		})
	}
}

func TestCSVChinook(t *testing.T) {
	t.Parallel()
	p := harness.New(t, "")
	p.OK("init", "--source", harness.SharedData(t, "chinook"))
	p.OK("check")
	want := map[string]int64{"Album": 347, "Artist": 275, "Customer": 59, "Employee": 8, "Genre": 25, "Invoice": 412,
		"InvoiceLine": 2240, "MediaType": 5, "Playlist": 18, "PlaylistTrack": 8715, "Track": 3503}
	loads := p.Refresh()
	for name, rows := range want {
		p.Counts(loads[name], rows, 0, 0)
	}
	p.Expect("SELECT sum(Total), min(InvoiceDate), max(InvoiceDate) FROM Invoice", "2328.60|2021-01-01 00:00:00|2025-12-22 00:00:00")
	p.Expect("SELECT sum(UnitPrice * Quantity) FROM InvoiceLine", "2328.60")
	p.Expect("SELECT count(*) FROM Track WHERE Composer IS NULL", "977")
	p.Expect("SELECT BillingPostalCode, BillingAddress FROM Invoice WHERE InvoiceId = 2", "0171|Ullevålsveien 14")
	for _, load := range p.Refresh() {
		expectCSVRead(p, load, "unchanged", 0)
	}
}

func TestCSVInitSettlesDoubts(t *testing.T) {
	t.Parallel()
	p := harness.New(t, "")
	for name, content := range map[string]string{
		"days.csv": "day;n\n03/04/2024;1.234\n", "sub/Bare.TSV": "1\t2024-01-01\n2\t2024-01-02\n", "packed.csv.gz": gzipped("a\n1\n"),
		"report.csv": "who,n\nal,1\nbo,2\nTotal,3\n", "empty.csv": "", ".hidden.csv": "a\n1\n", "notes.md": "hello",
	} {
		p.Write("in [1]/"+name, content)
	}
	p.OK("init", "--source", p.Path("in [1]"))
	if loads := p.Refresh(); len(loads) != 4 {
		t.Errorf("got %d tables, want 4", len(loads))
	}
	p.Expect("FROM days", "03/04/2024|1.234")
	p.Expect("SELECT column_1, column_2 FROM bare", "1|2024-01-01", "2|2024-01-02")
	p.Expect("FROM packed", "1")
	p.Expect("FROM report", "al|1", "bo|2")
}

func TestCSVRefusals(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ content, option, message string }{
		"short row":        {"a,b\n1,2\n3\n5,6\n", "", "t.csv: line 3|only 1 of the header's 2"},
		"long row":         {"a,b\r\n\"x\r\ny\",2\r\n3,4,5\r\n", "", "t.csv: line 4|3 cells"},
		"long first row":   {"a,b\n1,2,3\n4,5,6\n", "", "line 2|3 cells"},
		"no comment":       {"a,b\n1,2\n# note\n", "", "line 3|`comment`"},
		"open quote":       {"a,b\n1,\"x\n2,y\n", "", "line 2|never closed"},
		"after quote":      {"a,b\n1,\"x, \"y\" z\"\n", "", "line 2|closing quote"},
		"day or month":     {"a,b\n1,03/04/2024\n", "", "line 2|03/04/2024|`date_format`"},
		"both orders":      {"a,b\n1,13/04/2024\n2,04/13/2024\n", "", "line 3|`date_format`"},
		"thousands":        {"a;b\n1;1.234\n", "", "line 2|1.234|`decimal`"},
		"thousands by tab": {"a\tb\n1\t1,234\n", "", "line 2|`decimal`"},
		"no header":        {"1,al\n2,bo\n", "", "line 1|`header: none`"},
		"total":            {"a,b\n1,2\nTotal,2\n", "", "line 3|`totals: skip`"},
		"bad byte":         {"a,b\n1,é\n2,\xe9\n", "", "line 3|`encoding`"},
		"mixed encodings":  {"a,b\n1,\xe9\n2,é\n", "", "line 3|`encoding`"},
		"lone surrogate":   {"\xff\xfea\x00,\x00b\x00\n\x001\x00,\x00\x00\xd8\n\x00", "", "line 2|`encoding`"},
		"UTF-16, no mark":  {"a\x00,\x00b\x00\n\x001\x00,\x002\x00\n\x00", "", "utf-16le"},
		"rounding":         {"a,b\n1,1.239\n", "types: {b: 'decimal(9,2)'}", `line 2|"1.239"|"b"|DECIMAL(9,2)`},
		"fraction":         {"a,b\n1,1.5\n", "types: {b: integer}", "line 2|INTEGER"},
		"overflow":         {"a,b\n1,32768\n", "types: {b: smallint}", "line 2|SMALLINT"},
		"long double":      {"a,b\n1,9007199254740993\n", "types: {b: double}", "line 2|DOUBLE"},
		"time of a date":   {"a,b\n1,2024-01-01 10:00\n", "types: {b: date}", "line 2|DATE"},
		"one key twice":    {"a,b\n7,1\n7,2\n", "key: [a]", "7"},
		"unknown column":   {"a,b\n1,2\n", "columns: [a, c]", `"c"`},
		"bad encoding":     {"a,b\n1,2\n", "encoding: klingon", "`encoding`"},
		"bad delimiter":    {"a,b\n1,2\n", "delimiter: '::'", "`delimiter`"},
		"bad date format":  {"a,b\n1,2\n", "date_format: '%Q'", "`date_format`"},
		"bad header":       {"a,b\n1,2\n", "header: 9", "`header`"},
		"too many columns": {strings.Repeat("a,", 20_000) + "\n", "", "limit of 16384"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := csvProject(t, "t.csv", c.option)
			p.Write("t.csv", c.content)
			p.Run("refresh").Fails(t, 1, strings.Split(c.message, "|")...)
		})
	}
}

func TestCSVBadFileLeavesTheMart(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.csv.gz")
	p.Run("refresh").Fails(t, 1, "does not exist")
	p.Write("t.csv.gz", gzipped("a,b\n1,2\n"))
	refreshCSV(p, "1|2")
	whole := gzipped("a,b\n" + strings.Repeat("3,4\n", 1<<19))
	// A megabyte of it unpacks to a row of a gigabyte.
	bomb := gzipped("a,b\n1,") + strings.Repeat(gzipped(strings.Repeat("x", 1<<20)), 1000)
	for content, message := range map[string]string{
		whole[:len(whole)-6]: "cut short", "a,b\n1,2\n3,4\n": "gzip", bomb: "limit of 64 MiB",
		gzipped("a,b\n5,6\n7\n"): "line 3", "": "--allow-empty", gzipped("a,b\n"): "--allow-empty",
	} {
		p.Write("t.csv.gz", content)
		p.Run("refresh").Fails(t, 1, message)
		p.Expect("FROM t", "1|2")
	}
	p.Write("t.csv.gz", "")
	p.Refresh("--allow-empty")
	p.Expect("FROM t")
	expectCSVColumns(p, "a BIGINT, b BIGINT")
}

// Every line inside the quoted cells looks like a row, so a guess at where the
// second half starts is wrong.
func TestCSVInParallelParts(t *testing.T) {
	t.Parallel()
	for name, note := range map[string]string{"plain": strings.Repeat("x", 1000), "misleading": strings.Repeat("1,2.5,x\n", 125) + "1,2.5,x"} {
		t.Run(name, func(t *testing.T) {
			var text strings.Builder
			text.WriteString("id,n,note\r\n")
			for i := range 9000 {
				fmt.Fprintf(&text, "%d,1.5,\"%s\"\r\n", i, note)
			}
			p := csvProject(t, "t.csv")
			p.Write("t.csv", text.String()+"9000,0.125,\""+note+"\"\r\n")
			p.Refresh()
			p.Expect("SELECT count(DISTINCT id), sum(n), min(length(note)) FROM t", fmt.Sprint("9001|13500.125|", len(note)))
			p.Write("t.csv", strings.Replace(text.String(), "\n8000,1.5", "\n8000", 1))
			p.Run("refresh").Fails(t, 1, fmt.Sprintf("line %d:", 2+8000*(1+strings.Count(note, "\n"))))
		})
	}
}
