package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"tidemark/internal/schema"
	"tidemark/internal/source/sourcetest"
	"tidemark/internal/testkit/harness"
)

// shown is a cell with a number format.
type shown struct {
	value  any
	format string
}

// workbook has one sheet with these rows, and then any edits.
func workbook(t testing.TB, rows [][]any, edits ...func(*excelize.File) error) string {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	f := excelize.NewFile()
	for r, row := range rows {
		for c, value := range row {
			name, _ := excelize.CoordinatesToCellName(c+1, r+1)
			if s, ok := value.(shown); ok {
				style, err := f.NewStyle(&excelize.Style{CustomNumFmt: &s.format})
				must(err)
				must(f.SetCellStyle("Sheet1", name, name, style))
				value = s.value
			}
			if number, ok := value.(float64); ok { // which SetCellValue would cut to 15 digits
				must(f.SetCellDefault("Sheet1", name, strconv.FormatFloat(number, 'f', -1, 64)))
			} else {
				must(f.SetCellValue("Sheet1", name, value))
			}
		}
	}
	for _, edit := range edits {
		must(edit(f))
	}
	written, err := f.WriteToBuffer()
	must(err)
	return written.String()
}

// withPart replaces one part of a workbook.
func withPart(p *harness.Project, book, name, text string) string {
	p.Helper()
	from, err := zip.NewReader(strings.NewReader(book), int64(len(book)))
	p.Must(err)
	var packed bytes.Buffer
	to := zip.NewWriter(&packed)
	for _, f := range from.File {
		if f.Name != name {
			p.Must(to.Copy(f))
		}
	}
	part, err := to.Create(name)
	p.Must(err)
	_, err = part.Write([]byte(text))
	p.Must(err)
	p.Must(to.Close())
	return packed.String()
}

const firstSheet = "xl/worksheets/sheet1.xml"

// rawSheet is a workbook with the names a and b above these rows of XML.
func rawSheet(p *harness.Project, rows ...string) string {
	const names = `<c t="inlineStr"><is><t>a</t></is></c><c t="inlineStr"><is><t>b</t></is></c>`
	return withPart(p, workbook(p, [][]any{{"shared"}}), firstSheet,
		"<worksheet><sheetData><row>"+strings.Join(append([]string{names}, rows...), "</row><row>")+"</row></sheetData></worksheet>")
}

func TestXLSXConformance(t *testing.T) {
	fileConformance(t, ".xlsx", func(t *testing.T, table sourcetest.Table) []byte {
		rows := make([][]any, len(table.Rows)+1)
		for i, c := range table.Columns {
			rows[0] = append(rows[0], c.Name)
			for r, row := range table.Rows {
				var value any = row[i]
				switch number := asSerial(row[i], c.Type); {
				case row[i] == sourcetest.Null:
					value = nil
				case c.Type.IsMoment():
					value = shown{number, map[schema.Kind]string{schema.Date: "dd/mm/yyyy", schema.Timestamp: "m/d/yy h:mm"}[c.Type.Kind]}
				case c.Type.IsExactNumber():
					value = number
				}
				rows[r+1] = append(rows[r+1], value)
			}
		}
		return []byte(workbook(t, rows))
	})
}

// asSerial returns a number, date or timestamp as Excel and Qlik hold it.
func asSerial(text string, t schema.Type) float64 {
	number, _ := strconv.ParseFloat(text, 64)
	if moment, err := time.Parse(time.DateTime[:min(len(text), len(time.DateTime))], text); err == nil && t.IsMoment() {
		return 25569 + float64(moment.Unix())/86400
	}
	return number
}

// Every cell of every sheet arrives, in its place.
func TestXLSXSamples(t *testing.T) {
	t.Parallel()
	for _, file := range sampleFiles(t, "xlsx") {
		p := harness.New(t, "")
		var expected struct {
			Sheets []struct {
				Name  string
				Cells map[string]struct {
					Type  string
					Value any
				}
			}
		}
		text, err := os.ReadFile(strings.TrimSuffix(file, "xlsx") + "expected.json")
		p.Must(err)
		p.Must(json.Unmarshal(text, &expected))
		for _, sheet := range expected.Sheets {
			if len(sheet.Cells) == 0 {
				continue
			}
			var rows [20][8]string
			width := 0
			for name, c := range sheet.Cells {
				column, row, _ := excelize.CellNameToCoordinates(name)
				value := strings.TrimSuffix(fmt.Sprint(c.Value), "T00:00:00")
				if seconds, _ := c.Value.(float64); c.Type == "duration_seconds" {
					value = fmt.Sprintf("%d:%02d:%02d", int(seconds)/3600, int(seconds)/60%60, int(seconds)%60)
				}
				rows[row][column-1], width = value, max(width, column)
			}
			var want []string
			for _, row := range rows {
				if row != [8]string{} {
					for i := range row {
						if row[i] == "" {
							row[i] = "NULL"
						}
					}
					want = append(want, strings.Join(row[:width], "|"))
				}
			}
			p.Define(fmt.Sprintf("tables: {%q: {file: %q, sheet: %[1]q, header: none, merged: blank}}", sheet.Name, file))
			p.Refresh()
			p.Expect(fmt.Sprintf("FROM %q", sheet.Name), want...)
		}
	}
}

func TestXLSXSamplesByDefault(t *testing.T) {
	t.Parallel()
	dir := harness.SharedData(t, "xlsx")
	p := harness.New(t, "")
	p.OK("init", "--source", dir)
	p.Refresh()
	p.Expect(`SELECT Columns, "Column A", "Column C" FROM "header-row"`, "put data here|1|3")
	p.Expect(`SELECT NN, column_3, COLUMNS('Outline'), ID FROM inlineStr_with_value`, "1|NULL|1.|RQ11610")
	p.Expect("FROM date_1904", "2021-01-01|15", "2021-01-02|16", "255:10:10|17")
	p.Expect("FROM issues_issue2", "1|a", "2|b", "3|c")
	csvProject(t, filepath.Join(dir, "issues.xlsx")).Run("refresh").Fails(t, 1, "several filled sheets", "`sheet`", `"datatypes", "Sheet1"`)
	csvProject(t, filepath.Join(dir, "issues.xlsx"), "sheet: other").Run("refresh").Fails(t, 1, `"other"`, `"spc_chrs"`)
}

func TestXLSXTypes(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.xlsx")
	const stamp = "yyyy-mm-dd hh:mm"
	p.Write("t.xlsx", workbook(t, [][]any{
		{"code", "digits", "zip", "mixed", "money", "third", "yes", "day", "stamp", "clock", "spent", "typed", "unit"},
		{"007", "12", shown{1234, "00000"}, "12", 48.309999999999995, 1.0 / 3, true, shown{59, "d-mmm-yy"}, shown{45292.75, stamp},
			shown{0.5, "h:mm AM/PM"}, shown{1.5, "[h]:mm"}, "25.08.2014", shown{2, `0.0 "days";[Red]0`}},
		{"#1001", "13", shown{98765, "00000"}, 1.5, 0.30000000000000004, 2, false, shown{61, "mmm yyyy"}, shown{45292 + 1.0/86400, stamp},
			shown{0, "h:mm"}, shown{0.25, "[h]:mm"}, shown{41877, "d/m/y"}, " "},
	}))
	harness.Contains(t, p.Run("refresh").Stderr, `"digits" is text because its numbers are all stored as text`)
	refreshCSV(p, "007|12|01234|12.0|48.31|0.3333333333333333|true|1900-02-28|2024-01-01 18:00:00|12:00:00|36:00:00|2014-08-25|2",
		"#1001|13|98765|1.5|0.30|2.0|false|1900-03-01|2024-01-01 00:00:01|00:00:00|06:00:00|2014-08-26|NULL")
	expectCSVColumns(p, "code VARCHAR, digits VARCHAR, zip VARCHAR, mixed DECIMAL(18,1), money DECIMAL(18,2), third DOUBLE, yes BOOLEAN, "+
		"day DATE, stamp TIMESTAMP, clock TIME, spent INTERVAL, typed DATE, unit BIGINT")

	is1904 := true
	p = csvProject(t, "t.xlsx")
	p.Write("t.xlsx", workbook(t, [][]any{{"at"}, {shown{43830.75, stamp}}},
		func(f *excelize.File) error {
			return f.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &is1904})
		}))
	refreshCSV(p, "2024-01-01 18:00:00")
}

func TestXLSXCells(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.xlsx")
	p.Write("t.xlsx", rawSheet(p,
		`<c><f>1+1</f><v>2.0</v></c><c t="inlineStr"><is><r><t>ri</t></r><r><t xml:space="preserve">ch_x000D_ </t></r><rPh><t>no</t></rPh></is></c>`,
		`<c t="e"><f>1/0</f><v>#DIV/0!</v></c><c t="e"><v>#N/A</v></c>`,
		`<c t="str"><f>""</f><v></v></c><c t="str"><f>"x"</f><v>_x005F_x0041_</v></c>`))
	harness.Contains(t, p.Run("refresh").Stderr, "error cells are NULL", "there are 1", "#DIV/0! in row 3")
	p.Expect("FROM t", "2|rich\r", "NULL|#N/A", "NULL|_x0041_")
	p.Write("t.xlsx", rawSheet(p, `<c><v>1</v></c><c><f>A2</f><v/></c>`))
	p.Run("refresh").Fails(t, 1, "cell B2", "no saved result")
}

func TestXLSXLayouts(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.xlsx")
	rows := [][]any{{"Sales of May"}, {}, {nil, "code", "n"}, {nil, nil, 1}, {nil, "abc1", 2}, {}, {}, {nil, "x", 3}}
	hidden := func(f *excelize.File) error {
		_, _ = f.NewSheet("Lists")
		_ = f.SetCellValue("Lists", "A1", "choices")
		return f.SetSheetVisible("Lists", false)
	}
	p.Write("t.xlsx", workbook(t, rows, hidden))
	refreshCSV(p, "NULL|1", "abc1|2", "x|3")
	p.Write("t.xlsx", workbook(t, append(rows, []any{nil, "Total", 6})))
	p.Run("refresh").Fails(t, 1, "row 9", "`totals: skip`")

	// Past the sample, a cell still has a say, and one outside the table is not dropped.
	p = csvProject(t, "t.xlsx")
	many := slices.Repeat([]string{"<c><v>10.5</v></c>"}, 4100)
	p.Write("t.xlsx", rawSheet(p, append(many, `<c t="str"><v>11.0.1</v></c>`)...))
	p.Refresh()
	p.Expect("SELECT a, count(*) FROM t GROUP BY a", "10.5|4100", "11.0.1|1")
	p.Write("t.xlsx", rawSheet(p, append(many, `<c r="D4102"><v>1</v></c>`)...))
	p.Run("refresh").Fails(t, 1, "cell D4102", "outside")
}

func TestXLSXMergedRows(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.xlsx")
	p.Write("t.xlsx", workbook(t, [][]any{{"region", "n"}, {"North", 1}, {nil, 2}, {nil, 3}},
		func(f *excelize.File) error { return f.MergeCell("Sheet1", "A2", "A3") }))
	p.Run("refresh").Fails(t, 1, "A2:A3", "`merged: fill`")
	defineCSV(p, "t.xlsx", "merged: fill")
	refreshCSV(p, "North|1", "North|2", "NULL|3")
	defineCSV(p, "t.xlsx", "merged: blank")
	refreshCSV(p, "North|1", "NULL|2", "NULL|3")
}

// refusedWhenCut loads t from a file, and requires that no start of it changes anything.
func refusedWhenCut(t *testing.T, name, whole string, rows ...string) *harness.Project {
	p := csvProject(t, name, "allow_empty: true")
	p.Write(name, whole)
	refreshCSV(p, rows...)
	for _, length := range []int{0, 3, len(whole) / 2, len(whole) - 1} {
		p.Write(name, whole[:length])
		p.Run("refresh").Fails(t, 1, name, "cut short")
	}
	p.Expect("FROM t", rows...)
	p.Write(name, whole)
	expectCSVRead(p, p.Refresh()["t"], "unchanged", 0)
	return p
}

func TestXLSXRefusals(t *testing.T) {
	t.Parallel()
	p := refusedWhenCut(t, "t.xlsx", workbook(t, [][]any{{"a", "b"}, {1, "x"}}), "1|x")
	for message, book := range map[string]string{
		"old .xls":          "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
		"not an Excel":      "a,b\n1,2\n",
		"cut short":         withPart(p, workbook(t, nil), firstSheet, "<worksheet><sheetData><row><c><v>1</v></c></row>"),
		"no text number 99": rawSheet(p, `<c t="s"><v>99</v></c>`),
		"limit of 16384":    rawSheet(p, `<c r="ZZZ2"><v>1</v></c>`),
	} {
		p.Write("t.xlsx", book)
		p.Run("refresh").Fails(t, 1, message)
	}
	p.Expect("FROM t", "1|x")
}

// refusedUnderCap requires a refusal from a process that may not take much memory.
func refusedUnderCap(p *harness.Project, message string) {
	p.Helper()
	output, _ := p.Shell("ulimit -d 900000; GOMAXPROCS=2 tidemark refresh; echo exit $?").CombinedOutput()
	harness.Contains(p, string(output), message, "exit 1")
}

func TestXLSXLimits(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.xlsx")
	p.Write("t.xlsx", rawSheet(p, strings.Repeat(" ", 32<<20)))
	refusedUnderCap(p, "limit of 200 times")
	p.Write("t.xlsx", rawSheet(p, "<c><v>"+strings.Repeat("1", 2<<20)+"</v></c>"))
	refusedUnderCap(p, "limit of 1 MiB")
	// Each of the cells would be a copy of the one long text.
	p.Write("t.xlsx", withPart(p, rawSheet(p, strings.Repeat(`<c t="s"><v>0</v></c>`, 16_000)),
		"xl/sharedStrings.xml", "<sst><si><t>"+strings.Repeat("x", 900_000)+"</t></si></sst>"))
	refusedUnderCap(p, "limit of 64 MiB")
}
