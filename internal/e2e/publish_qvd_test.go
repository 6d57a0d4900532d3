//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tidemark/internal/qvd"
	"tidemark/internal/testkit/harness"
)

// qvdCells returns a file's header, and each field's cells as spell gives them.
func qvdCells(p *harness.Project, path string, spell func(*qvd.Symbol) string) (*qvd.Header, map[string][]string) {
	content, err := os.ReadFile(path)
	p.Must(err)
	file := bytes.NewReader(content)
	h, err := qvd.ReadHeader(file, file.Size())
	p.Must(err)
	var records qvd.Records
	p.Must(h.ReadRecords(file, 0, int(h.NoOfRecords), &records))
	cells := map[string][]string{}
	for _, f := range h.Fields {
		symbols := []string{"NULL"}
		p.Must(h.Symbols(file, &f, func(s *qvd.Symbol) error {
			symbols = append(symbols, spell(s))
			return nil
		}))
		numbers, err := records.Column(&f, nil)
		p.Must(err)
		for _, n := range numbers {
			cells[f.Name] = append(cells[f.Name], symbols[n-qvd.Null])
		}
	}
	return h, cells
}

func readQVD(p *harness.Project, path string, columns []string) [][]string {
	h, cells := qvdCells(p, path, func(s *qvd.Symbol) string {
		if s.HasText {
			return string(s.Text)
		}
		return strconv.FormatFloat(s.Number, 'f', -1, 64)
	})
	rows := make([][]string, h.NoOfRecords)
	for i := range rows {
		for _, name := range columns {
			rows[i] = append(rows[i], cells[name][i])
		}
	}
	return rows
}

func TestQVDHasQliksNumbersFormatsAndTags(t *testing.T) {
	t.Parallel()
	columns := [][2]string{
		{"date '2024-01-01'", "DATE [$numeric $integer $timestamp $date] 45292/2024-01-01"},
		{"date '1756-01-01'", "DATE [$numeric $integer $timestamp $date] -52593/1756-01-01"},
		{"timestamptz '2024-01-01 19:00+01'", "TIMESTAMP [$numeric $timestamp] 45292.75/2024-01-01 18:00:00"},
		{"time '06:00'", "TIME [$numeric] 0.25/06:00:00"},
		{"48.31", "MONEY [$numeric] 48.31/48.31"},
		{"1.500", "FIX [$numeric] 1.5/1.500"},
		{"3000000000", "INTEGER [$numeric $integer] 3e+09"},
		{"0.1::float", "REAL [$numeric] 0.1"},
		{"true", "UNKNOWN [$numeric $integer] -1/true"},
		{"'007'", "ASCII [$ascii $text] /007"},
		{"'é'", "ASCII [$text] /é"},
		{"null::int", "INTEGER [] NULL"},
		{"9007199254740993", "INTEGER [$ascii $text] /9007199254740993"},
		{"1234567890123456.78", "MONEY [$ascii $text] /1234567890123456.78"},
		{"timestamp '9999-12-31 23:59:59.999999'", "TIMESTAMP [$ascii $text] /9999-12-31 23:59:59.999999"},
		{"timestamp '0044-03-15 (BC) 12:00:00'", "TIMESTAMP [$ascii $text] /0044-03-15 (BC) 12:00:00"},
		{"'-infinity'::date", "DATE [$ascii $text] /-infinity"},
	}
	var list []string
	for i, c := range columns {
		list = append(list, fmt.Sprintf(`%s as "<%d&>"`, c[0], i))
	}
	p := harness.New(t, fmt.Sprintf("entities: {v: {sql: %q}}\npublish: {qlik: {to: V.qvd, objects: [v]}}", "select "+strings.Join(list, ", ")))
	p.Refresh()
	h, cells := qvdCells(p, p.Path("V.qvd"), func(s *qvd.Symbol) (text string) {
		if s.HasNumber {
			text = fmt.Sprint(s.Number)
		}
		if s.HasText {
			text += "/" + string(s.Text)
		}
		return text
	})
	for i, f := range h.Fields {
		if got := fmt.Sprintf("%s %v %s", f.Type, f.Tags, cells[fmt.Sprintf("<%d&>", i)][0]); got != columns[i][1] {
			t.Errorf("%s:\n got %s\nwant %s", columns[i][0], got, columns[i][1])
		}
	}
}

func TestQVDNumbersSymbolsAcrossBatches(t *testing.T) {
	t.Parallel()
	o := publishing(harness.New(t, ""), "qvd")
	o.define(`entities: {v: {sql: "select range as id, 1 as one, nullif(range // 20, 3000) as k, 'x' || range % 257 as text from range(70000)"}}`, "v")
	o.Refresh()
	o.equal("v", "id", "one", "k", "text")
}

func TestSampleQVDsPublishedAgainReadBackTheSame(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(filepath.Join(harness.SharedData(t, "qvd"), "*.qvd"))
	var names []string
	first, second := "tables:\n", "tables:\n"
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".qvd")
		names, first, second = append(names, name), first+fmt.Sprintf("  %s: {file: %q}\n", name, path), second+fmt.Sprintf("  %s_again: {file: out/%[1]s.qvd}\n", name)
	}
	p := harness.New(t, first+"publish: {qlik: {to: out/, format: qvd, objects: ["+strings.Join(names, ", ")+"]}}")
	p.Refresh()
	p.Define(first + strings.TrimPrefix(second, "tables:\n"))
	p.Refresh()
	for _, name := range names {
		if want, got := p.Rows("from "+name+" order by all"), p.Rows("from "+name+"_again order by all"); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got[:min(len(got), 2)], want[:min(len(want), 2)])
		}
	}
}

func TestStartingQVDIsContinuedOnceItIsLoaded(t *testing.T) {
	t.Parallel()
	p := harness.New(t, "tables: {old: {file: old.csv}}\npublish: {qlik: {to: Sales.qvd, objects: [old]}}")
	p.Write("old.csv", "id,v\n1,purged\n")
	p.Refresh()
	p.Define("tables: {old: {file: old.csv}, t: {file: t.csv, key: [id], mode: upsert, start_from: Sales.qvd}}\npublish: {qlik: {to: Sales.qvd, objects: [old]}}")
	p.Run("publish", "--full").Fails(t, 1, "Sales.qvd", "has yet to start")
	p.Define("tables: {t: {file: t.csv, key: [id], mode: upsert, start_from: Sales.qvd}}\npublish: {qlik: {to: Sales.qvd, objects: [t]}}")
	p.Write("t.csv", "id,v\n2,new\n")
	p.Refresh()
	if got := sortedLines(readQVD(p, p.Path("Sales.qvd"), []string{"id", "v"})); !slices.Equal(got, []string{"1|purged", "2|new"}) {
		t.Errorf("it holds %v", got)
	}
}

func TestPublishedQVDReadsBackToTheMicrosecond(t *testing.T) {
	t.Parallel()
	const entity = `entities: {v: {sql: "select timestamp '2024-02-29 23:59:59.99998' + to_microseconds(range) as ts, ts::time as clock from range(40)"}}` + "\n"
	p := harness.New(t, entity+"publish: {qlik: {to: v.qvd, objects: [v]}}")
	p.Refresh()
	p.Define(entity + "tables: {again: {file: v.qvd}}")
	p.Refresh()
	p.Expect("from again", p.Rows("from v")...)
}
