package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"tidemark/internal/testkit/harness"
)

func TestCSVReadsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "in/**/*.csv*", "file_column: file")
	p.Write("in/a.csv", "id,v\n1,x\n")
	p.Write("in/deep/b.csv.gz", gzipped("V;ID\ny;2\n"))
	p.Write("in/.a.csv.partial", "id\n")
	refreshCSV(p, "1|x|a.csv", "2|y|deep/b.csv.gz")

	p.Append("in/a.csv", "1,x\n")
	p.Append("in/deep/b.csv.gz", gzipped("z;3\n"))
	p.Write("in/C.CSV", "id\n4\n")
	expectCSVRead(p, refreshCSV(p, "1|x|a.csv", "1|x|a.csv", "2|y|deep/b.csv.gz", "3|z|deep/b.csv.gz", "4|NULL|C.CSV"), "tail", 3)

	moved := filepath.Join(t.TempDir(), "moved [1]")
	p.Must(os.CopyFS(moved, os.DirFS(p.Dir)))
	p.Dir = moved
	time.Sleep(2100 * time.Millisecond) // until the files' times are trusted
	expectCSVRead(p, p.Refresh()["t"], "unchanged", 0)

	before, err := os.Stat(p.Path("in/a.csv"))
	p.Must(err)
	p.Write("in/a.csv", "id,v\n1,x\n5,w\n")
	p.Must(os.Chtimes(p.Path("in/a.csv"), before.ModTime(), before.ModTime()))
	p.Counts(p.Refresh()["t"], 1, 0, 1)

	p.Must(os.RemoveAll(p.Path("in/deep")))
	p.Counts(refreshCSV(p, "1|x|a.csv", "5|w|a.csv", "4|NULL|C.CSV"), 0, 0, 2)
	p.Write("in/other.csv", "who\nal\n")
	p.Run("refresh").Fails(t, 1, "other.csv shares no column")
	p.Must(os.RemoveAll(p.Path("in")))
	p.Run("refresh").Fails(t, 1, "no file matches")
}

var csvModes = map[string][]string{
	"mirror": nil, "keyed mirror": {"key: [id]"}, "upsert": {"mode: upsert", "key: [id]"},
	"append": {"mode: append"}, "keyed append": {"mode: append", "key: [id]"},
}

// The file is loaded after every byte that is written, and must end as if loaded once.
func TestCSVNoHalfRowStays(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ start, rest, columns, rows string }{
		"number": {"id,v\n1,5\n", "2,1.5\r\n", "id BIGINT, v DECIMAL(38,1)", "1|5.0 2|1.5"},
		"key":    {"v,id\na,9\n", "b,12\n", "v VARCHAR, id BIGINT", "a|9 b|12"},
		"text":   {"id,v\n1,0.25\n2,1.5", "x\n3,\"é\"", "id BIGINT, v VARCHAR", "1|0.25 2|1.5x 3|é"},
		"date":   {"id,v\n1,2024-01-01\n2,2024", "-03-25", "id BIGINT, v DATE", "1|2024-01-01 2|2024-03-25"},
	} {
		for mode, options := range csvModes {
			t.Run(name+" in "+mode, func(t *testing.T) {
				t.Parallel()
				p := csvProject(t, "t.csv", options...)
				p.Write("t.csv", c.start)
				for i := range len(c.rest) {
					p.Refresh()
					p.Append("t.csv", c.rest[i:i+1])
				}
				refreshCSV(p, strings.Fields(c.rows)...)
				expectCSVColumns(p, c.columns)
			})
		}
	}
}

func TestCSVHalfRowSparesKeptRows(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.csv", "mode: append", "key: [id]", "refresh: full")
	p.Write("t.csv", "v,id\nkept,1\n")
	p.Refresh()
	p.Write("t.csv", "v,id\nnew,1")
	refreshCSV(p, "kept|1")
	p.Append("t.csv", "2")
	refreshCSV(p, "kept|1", "new|12")
	p.Append("t.csv", "3\nlast")
	harness.Contains(t, strings.Join(refreshCSV(p, "kept|1", "new|123").Notes, ""), "last line is incomplete")
}

func TestCSVTypesStayOrWiden(t *testing.T) {
	t.Parallel()
	for mode, options := range csvModes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			p := csvProject(t, "t.csv", options...)
			p.Write("t.csv", "id,n,code,day,later\n1,1.5,7,2024-01-01,\"\"\n")
			p.Refresh()
			p.Append("t.csv", "2,2.25,007,2024-01-01 00:00:01,\n")
			p.Refresh()
			p.Append("t.csv", "3,0.125,8,2024-01-01 00:00:00.000000001,true\n")
			refreshCSV(p, "1|1.500|7|2024-01-01 00:00:00|NULL", "2|2.250|007|2024-01-01 00:00:01|NULL", "3|0.125|8|2024-01-01 00:00:00.000000001|true")
			p.Write("t.csv", "later,day,code,n,id\n,2025-01-01,9,4,4\n")
			p.Refresh()
			expectCSVColumns(p, "id BIGINT, n DECIMAL(38,3), code VARCHAR, day TIMESTAMP_NS, later BOOLEAN")
		})
	}
}

func TestCSVWiderValueIsNotTakenForAKeptOne(t *testing.T) {
	for _, c := range [][3]string{
		{"1", "1.4", "1.0"}, {"1", "1.4\nx", "1"}, {"2024-01-01", "2024-01-01 10:00:00", "2024-01-01 00:00:00"}, {"2024-01-01", "2024-01-01 10:00:00\nx", "2024-01-01"},
	} {
		p := harness.New(t, "tables: {a: {file: t.csv, mode: append}, u: {file: t.csv, mode: upsert, key: [v]}}")
		p.Write("t.csv", "v\n"+c[0]+"\n")
		p.Refresh()
		p.Write("t.csv", "v\n"+c[1]+"\n")
		p.Refresh()
		want := append(strings.Split(c[1], "\n"), c[2])
		p.Expect("from a", want...)
		p.Expect("from u", want...)
	}
}

func TestCSVStylesDoNotFlip(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "*.csv")
	p.Write("a.csv", "day;n\n25/03/2024;1,5\n")
	p.Refresh()
	p.Append("a.csv", "03/04/2024;1.234\n")
	p.Write("b.csv", "day;n\n05/06/2024;2.000\n")
	expectCSVRead(p, refreshCSV(p, "2024-03-25|1.5", "2024-04-03|1234.0", "2024-06-05|2000.0"), "tail", 2)
	p.Must(os.Remove(p.Path("a.csv")))
	refreshCSV(p, "2024-06-05|2000.0")
	p.Append("b.csv", "06/25/2024;1\n")
	p.Run("refresh").Fails(t, 1, "b.csv: line 3", "day first", "`date_format`")
	defineCSV(p, "*.csv", "date_format: '%m/%d/%Y'", "decimal: '.'")
	refreshCSV(p, "2024-05-06|2.0", "2024-06-25|1.0")
	defineCSV(p, "*.csv")
	p.Write("b.csv", "day;n\n25/06/2024;1\n")
	harness.Contains(t, strings.Join(refreshCSV(p, "2024-06-25|1.0").Notes, ""), "the day first, unlike")
}

func TestCSVDropFolder(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "in/*.csv", "mode: append")
	p.Run("refresh").Fails(t, 1, "no file matches")
	p.Write("in/1.csv", "n\n1\n")
	p.Write("in/2.csv", "n\n1\n")
	refreshCSV(p, "1", "1")
	p.Must(os.Rename(p.Path("in"), p.Path("away")))
	refreshCSV(p, "1", "1")
	p.Must(os.Rename(p.Path("away"), p.Path("in")))
	p.Must(os.Rename(p.Path("in/2.csv"), p.Path("in/2.done.csv")))
	refreshCSV(p, "1", "1")
	// A wider type and a new column arrive while one old file is gone and one is not.
	p.Must(os.Remove(p.Path("in/1.csv")))
	p.Write("in/3.csv", "n,more\n1,a\n2.5,b\n")
	refreshCSV(p, "1.0|NULL", "1.0|NULL", "1.0|a", "2.5|b")
	p.Counts(p.Refresh("--full")["t"], 0, 0, 0)
}

func TestCSVRefilledFile(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.csv", "mode: append")
	for _, content := range []string{"n\n1\n2\n", "", "n\n3\n4\n"} {
		p.Write("t.csv", content)
		p.Refresh()
	}
	p.Expect("FROM t", "1", "2", "3", "4")
	p.Write("t.csv", "n\n4\n5\n")
	p.Run("refresh").Fails(t, 1, "`batches: true`")
	p.Must(os.Remove(p.Path("t.csv")))
	p.Run("refresh").Fails(t, 1, "does not exist")
}

func TestCSVBatches(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "*.csv", "mode: append", "batches: true")
	p.Write("a.csv", "n\n1\n")
	p.Refresh()
	p.Append("a.csv", "2")
	refreshCSV(p, "1", "1", "2")
	p.Append("a.csv", "3\n")
	refreshCSV(p, "1", "1", "23")
	p.Write("b.csv", "n\n1\n")
	refreshCSV(p, "1", "1", "23", "1")
	p.Write("b.csv", "n\n1\n4\n")
	refreshCSV(p, "1", "1", "23", "1", "1", "4")
}

// A table of this size is set against its file in slices.
func TestLargeRewrittenFileGivesJustItsChanges(t *testing.T) {
	p := newOneTable(t, "")
	p.Define("tables: {keyed: {file: t.csv, key: id}, bag: {file: t.csv}}")
	var rows []byte
	for id := range int64(1_000_000) {
		rows = append(strconv.AppendInt(rows, id+10, 10), ",a\n"...)
	}
	p.Write("t.csv", "id,v\n1,a\n2,a\n3,a\n,a\n"+string(rows))
	p.Refresh()
	p.Write("t.csv", "id,v\n1,b\n3,a\n4,\n,c\n"+string(rows))
	loads := p.Refresh()
	p.Counts(loads["keyed"], 1, 2, 1)
	p.Counts(loads["bag"], 3, 0, 3)
	for _, table := range []string{"keyed", "bag"} {
		p.Expect("select count(*), sum(id) filter (id < 10), string_agg(v, '' order by v) filter (v <> 'a') from "+table, "1000004|8|bc")
	}
}
