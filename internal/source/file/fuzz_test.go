package file

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"tidemark/internal/project"
	"tidemark/internal/qvd"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/testkit/qvdtest"
)

// loaded is a target that requires of each batch what DuckDB takes on trust.
type loaded struct {
	source.Target // a file needs neither Deleted, Count nor Scan
	source.Plan
	source.Outcome
	t     *testing.T
	guard sync.Mutex
	rows  int
	texts map[string]bool
}

func (l *loaded) Begin(_ context.Context, plan source.Plan) error {
	l.Plan, l.rows, l.texts = plan, 0, map[string]bool{}
	for i, c := range plan.Columns {
		if c.Name == "" || !utf8.ValidString(c.Name) || strings.Contains(c.Name, "\x00") || plan.Columns.Index(c.Name) != i {
			l.t.Errorf("the columns %q cannot be the mart's", plan.Columns.Names())
		}
	}
	return nil
}

func (l *loaded) Rows(context.Context) source.Writer { return l }

func (l *loaded) Close() error { return nil }

func (l *loaded) Write(batch *schema.Batch) error {
	l.guard.Lock()
	defer l.guard.Unlock()
	for _, v := range batch.Vectors {
		if v.Len() != batch.Rows || len(v.Data) != v.Type.Width()*batch.Rows && v.Type.Width() > 0 {
			l.t.Errorf("%d rows have %d values of %s in %d bytes", batch.Rows, v.Len(), v.Type, len(v.Data))
		}
		for row := 0; row < v.Len() && v.Type.Width() == 0; row++ {
			text := v.Bytes(row)
			if l.texts[string(text)] = true; !utf8.Valid(text) || v.Type.Kind == schema.JSON && !v.IsNull(row) && !json.Valid(text) {
				l.t.Errorf("%q is no %s", text, v.Type)
			}
		}
	}
	l.rows += batch.Rows
	batch.Reset()
	return nil
}

// load writes a file and reads it, going on from an earlier read if there is one. It returns nil for a refused file.
func load(t *testing.T, path, content string, earlier *loaded) *loaded {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	request, l := source.Request{Table: &project.Table{File: path, Mode: project.Mirror}}, &loaded{t: t}
	if earlier != nil {
		request.Held, request.Position, request.Last = &earlier.Shape, earlier.Position, earlier.Position
	}
	var err error
	if l.Outcome, err = (files{}).Read(t.Context(), request, l); err != nil {
		if strings.Contains(err.Error(), "internal") && !strings.Contains(content, "internal") {
			t.Error(err)
		}
		return nil
	}
	return l
}

// A text file that is read while it is written, and again later, gives as many rows as when it is read at once.
func FuzzGrowingText(f *testing.F) {
	f.Add("id,v\n1,a\n2,\"b", "\nc\"\n3,d\n", false)
	f.Add("Sales\n\nday;amount\r\n25.03.2024;1,5", "0\r\n26.03.2024;2\r\nTotal;3,5", false)
	f.Add(`{"a": 1, "b": [1, {"c": null}]}`+"\n"+`{"a": 2.`, `5, "d": "2024-01-01"}`, true)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, start, rest string, lines bool) {
		path := filepath.Join(dir, map[bool]string{true: "t.jsonl", false: "t.csv"}[lines])
		first := load(t, path, start, nil)
		if first == nil {
			return
		}
		second, whole := load(t, path, start+rest, first), load(t, path, start+rest, nil)
		if second == nil || whole == nil {
			return
		}
		if second.Extent != source.Whole {
			second.rows += first.rows - len(second.Retracted)
		}
		if second.rows != whole.rows {
			t.Errorf("%d rows by %s, and %d at once", second.rows, second.Method, whole.rows)
		}
	})
}

// A line is an object's for encoding/json too, and has the same strings.
func FuzzJSONLine(f *testing.F) {
	f.Add(`{"a": "x\u00e9\n", "b": 1e400, "c": {"d": [true]}, "": null}`)
	f.Add(`{"a": "\ud83d\ude00", "A ": 1}`)
	path := filepath.Join(f.TempDir(), "t.jsonl")
	f.Fuzz(func(t *testing.T, line string) {
		l := load(t, path, line+"\n", nil)
		var object map[string]any
		if l == nil || !utf8.ValidString(line) || json.Unmarshal([]byte(line), &object) != nil {
			return
		}
		for name, value := range object {
			at := l.Columns.Index(name)
			if text, ok := value.(string); ok && at >= 0 && l.Columns[at].Type.Kind == schema.Text && (l.rows != 1 || !l.texts[text]) {
				t.Errorf("%q is not among %q", text, slices.Collect(maps.Keys(l.texts)))
			}
		}
	})
}

func FuzzWorkbook(f *testing.F) {
	f.Add(`<dimension ref="A1:C3"/><row r="1"><c r="A1" t="s"><v>0</v></c><c t="inlineStr"><is><t>b_x000D_c</t></is></c><c t="str"><f>x</f><v>d</v></c></row>`+
		`<row><c s="1"><v>45000.5</v></c><c t="b"><v>1</v></c><c t="e"><v>#N/A</v></c></row><row><c t="d"><v>2024-01-01T00:00:00Z</v></c><c/><c s="2"><v>1.5</v></c></row><mergeCell ref="A1:A1"/>`,
		`<si><r><t>a</t></r><rPh><t>x</t></rPh></si>`,
		`<numFmt numFmtId="164" formatCode="[h]:mm"/><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/><xf numFmtId="164"/></cellXfs>`)
	path := filepath.Join(f.TempDir(), "t.xlsx")
	f.Fuzz(func(t *testing.T, sheet, shared, styles string) {
		link := func(kind string) string {
			return `<Relationship Id="` + kind + `" Type="/` + kind + `" Target="` + kind + `"/>`
		}
		var book bytes.Buffer
		archive := zip.NewWriter(&book)
		for name, content := range map[string]string{
			"_rels/.rels": link("officeDocument"), "_rels/officeDocument.rels": link("worksheet") + link("sharedStrings") + link("styles"),
			"officeDocument": `<sheet name="s" id="worksheet"/>`, "worksheet": "<worksheet>" + sheet + "</worksheet>", "sharedStrings": shared, "styles": styles,
		} {
			part, _ := archive.CreateHeader(&zip.FileHeader{Name: name}) // memory takes every write
			_, _ = part.Write([]byte(content))
		}
		_ = archive.Close()
		if l := load(t, path, book.String(), nil); l != nil && int64(l.rows) != l.Total {
			t.Errorf("%d rows came, and %d are counted", l.rows, l.Total)
		}
	})
}

// The values of a QVD may be anything, under any format.
func FuzzQVDValues(f *testing.F) {
	for _, format := range []string{"", "DATE", "TIMESTAMP", "TIME", "INTERVAL", "MONEY"} {
		f.Add(format, "2023-03-15", 45000.25, "1,5", -1.5, uint8(0b11_11))
	}
	path := filepath.Join(f.TempDir(), "t.qvd")
	f.Fuzz(func(t *testing.T, format, text string, number float64, otherText string, otherNumber float64, parts uint8) {
		symbol := func(text string, number float64, parts uint8) qvd.Symbol {
			return qvd.Symbol{Text: []byte(text), Number: number, HasText: parts&1 != 0, HasNumber: parts&2 != 0}
		}
		file := qvdtest.File(qvdtest.NewColumn("c", format, symbol(text, number, parts), symbol(otherText, otherNumber, parts>>2)))
		if l := load(t, path, string(file), nil); l != nil && l.rows != 2 {
			t.Errorf("2 rows gave %d", l.rows)
		}
	})
}
