//go:build unix

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"tidemark/internal/publish"
	"tidemark/internal/testkit/harness"
)

// samples are values of each type, at its edges. Every output takes them.
var samples = map[string][]string{
	"boolean":        {"true", "false"},
	"tinyint":        {"-128", "127"},
	"smallint":       {"-32768", "0"},
	"integer":        {"-2147483648", "2147483647"},
	"uinteger":       {"4294967295"},
	"bigint":         {"-9223372036854775808", "9223372036854775807", "9007199254740993", "3000000000"},
	"ubigint":        {"18446744073709551615", "7"},
	"hugeint":        {"-99999999999999999999999999999999999999", "10000", "0"},
	"decimal(4,1)":   {"-0.1", "999.9", "0.0"},
	"decimal(18,2)":  {"9999999999999999.99", "-0.05", "10000.00", "48.31"},
	"decimal(12,7)":  {"0.0000001", "-12345.6789012"},
	"decimal(38,20)": {"-123456789012345678.12345678901234567890", "0.00000000000000000001", "1.50000000000000000000"},
	"float":          {"0.5", "-1024.25"},
	"double":         {"0.1", "1.7976931348623157e+308", "0.30000000000000004", "-2.5e-300"},
	"varchar":        {"it's \"q\", \\n\r\n\ttab", " a ", "007", "Ærø 😀", "+47 22 00", "_x0041_", "%s %d $1"},
	"json":           {`{"b": 1,  "a": [1.0]}`},
	"uuid":           {"ffffffff-0000-4000-8000-000000000001", "00000000-0000-4000-8000-0000000000ff"},
	"date":           {"0001-01-01", "1899-12-29", "1900-02-28", "2024-02-29", "9999-12-31"},
	"time":           {"00:00:00", "23:59:59.999999", "24:00:00"},
	"timetz":         {"01:02:03.5+05:30", "00:00:00-08"},
	"timestamp":      {"2024-01-01 18:00:00", "1969-12-31 23:59:59.999999", "2026-03-29 02:30:00.123456", "9999-12-31 23:59:59.999999", "1756-01-01 06:00:00"},
	"timestamptz":    {"2024-10-27 00:30:00.000001+00"},
	"timestamp_ns":   {"2024-01-01 00:00:00.123456"},
	"interval":       {"1 day", "24:00:00", "-1 month 00:00:00.000001"},
	"blob":           {`\x00\xFF\x27\x5C`},
	"integer[]":      {"[1, NULL]", "[]"},
	"varchar[]":      {"[a, b]"},
	"integer[][]":    {"[[1], [2, 3]]"},
	"struct(a int)":  {"{'a': 1}"},
}

// sampleProject has an entity v with no key, in which row i has the i-th sample of each type. Table t says which rows it has.
func sampleProject(types []string) string {
	list := "k"
	for i, name := range types {
		literals := make([]string, len(samples[name]))
		for n, value := range samples[name] {
			literals[n] = "'" + strings.ReplaceAll(value, "'", "''") + "'"
		}
		list += fmt.Sprintf(", cast([%s][id %% 10] as %s) as c%d", strings.Join(literals, ", "), name, i)
	}
	return fmt.Sprintf("%s\nentities: {v: {sql: %q}}", publishedTable, strings.ReplaceAll("select "+list+" from t", "${", "$${"))
}

// Each copy is read in its own spelling, which the mart's type must turn back into the value.
func TestEveryTypeArrivesExactly(t *testing.T) {
	t.Parallel()
	o := publishing(harness.New(t, ""), "postgres", "mysql", "parquet", "csv", "duckdb", "partitions", "qvd")
	types, columns := make([]string, 0, len(samples)), []string{"k"}
	for name := range samples {
		types, columns = append(types, name), append(columns, fmt.Sprint("c", len(types)))
	}
	o.define(sampleProject(types), "v")
	for round, ids := range [][]int{{1, 2, 3, 4, 5, 6, 7, 8, 11, 12}, {2, 11, 13, 14, 15, 16, 17, 21, 22}, {8}} {
		rows := "id,k\n"
		for _, id := range ids {
			rows += fmt.Sprintf("%d,%d\n", id, id%10)
		}
		o.Write("t.csv", rows)
		o.sends("v", []publish.Method{publish.Full, publish.Incremental, publish.Incremental}[round], "refresh")
		want := sortedLines(readDuck(o.Project, columns, "attached.v", o.Path("mart.duckdb")))
		for _, target := range o.targets {
			if got := sortedLines(readDuck(o.Project, columns, typed(target.name, append([]string{"int"}, types...), columns, target.rows("v", columns)))); !slices.Equal(got, want) {
				t.Errorf("%s, round %d:\n got %q\nwant %q", target.name, round, got, want)
			}
		}
	}
}

// typed is a relation of a target's texts, cast to their types.
func typed(target string, types, columns []string, rows [][]string) string {
	selects := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			value := fmt.Sprintf("decode(unhex('%x'))", cell)
			switch name := types[i]; {
			case cell == "NULL":
				value = "NULL"
			case name == "blob" && target == "postgres":
				value = "unhex(" + value + "[3:])"
			case name == "blob" && target == "mysql":
				value = fmt.Sprintf("unhex('%x')", cell)
			case name == "interval" && target == "postgres":
				value = "replace(replace(" + value + ", 'mons', 'months'), '+', '')"
			case strings.HasSuffix(name, "[]") && strings.HasPrefix(cell, "{"):
				value = "translate(" + value + ", '{}', '[]')"
			}
			row[i] = fmt.Sprintf("cast(%s as %s) as %s", value, types[i], columns[i])
		}
		selects[n] = "select " + strings.Join(row, ", ")
	}
	return "(" + strings.Join(selects, " union all ") + ")"
}

func TestValuesThatDoNotFitAreRefused(t *testing.T) {
	t.Parallel()
	all := publishing(harness.New(t, ""), "postgres", "mysql", "parquet", "csv", "xlsx", "qvd", "partitions")
	all.Write("t.csv", "id,k\n1,1\n2,1\n")
	for _, c := range []struct {
		value, column string
		refusals      map[string]string // by output; the others take it
	}{
		{"'a' || chr(0)", "x", map[string]string{"postgres": "0x00", "xlsx": "control characters", "qvd": "zero byte"}},
		{"'nan'::double", "x", map[string]string{"mysql": "no NaN"}},
		{"'infinity'::timestamptz", "x", map[string]string{"mysql": "years 1 to 9999"}},
		{"date '5000-01-01 (BC)'", "x", map[string]string{"mysql": "years 1 to 9999", "postgres": "out of range"}},
		{"'2024-01-01 00:00:00.000000001'::timestamp_ns", "x", map[string]string{"mysql": "nanoseconds", "postgres": "nanoseconds"}},
		{"170141183460469231731687303715884105727::hugeint", "x", map[string]string{"parquet": "38 digits", "partitions": "38 digits"}},
		{"repeat('😀', 16384)", "k", map[string]string{"xlsx": "32767 characters", "partitions": "too long for the name"}},
		{"'=cmd|x!A0'", "x", map[string]string{"csv": "`for: programs`"}},
	} {
		other := map[string]string{"x": "k", "k": "x"}[c.column]
		all.define(fmt.Sprintf("%s\nentities: {v: {key: [id], sql: %q}}", publishedTable,
			fmt.Sprintf("select id, 1 as %s, case when id = 2 then %s end as %s from t", other, c.value, c.column)), "v")
		result := all.Run("refresh")
		result.Fails(t, 1)
		for _, target := range all.targets {
			_, message, failed := strings.Cut(result.Stderr, "error: publish "+target.name+": v: ")
			if message, _, _ = strings.Cut(message, "\n"); failed != (c.refusals[target.name] != "") {
				t.Errorf("%s in %s: %s", c.value, target.name, result.Stderr)
			} else if failed {
				harness.Contains(t, message, c.refusals[target.name], `the column "`+c.column+`"`, "(id = 2)", "; ")
			}
		}
	}
	if left := all.leftovers(); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestSheetHasRealDatesAndNumbersAndNoFormula(t *testing.T) {
	t.Parallel()
	p := harness.New(t, `entities:
  v:
    sql: >
      select date '2024-01-01' as "=day", timestamp '2024-01-01 18:00' as moment, time '06:00' as clock, 48.31 as money, true as flag, 0.1::float as ratio,
      '=1+1' as formula, '007' as code, 1234567890123456789 as long, date '1899-01-01' as early, 'nan'::double as nan, '2024-01-01 00:00:00.000000001'::timestamp_ns as fine
  big: {sql: from range(1048576)}
publish: {book: {to: v.xlsx, objects: [v]}, big: {to: big.xlsx, objects: [big]}}`)
	p.Run("refresh").Fails(t, 1, "1048576 rows, and a sheet holds 1048575", "csv or parquet")
	book, err := excelize.OpenFile(p.Path("v.xlsx"))
	p.Must(err)
	defer book.Close()
	var got []string
	for _, column := range "ABCDEFGHIJKL" {
		cell := string(column) + "2"
		shown, _ := book.GetCellValue("v", cell)
		formula, _ := book.GetCellFormula("v", cell)
		if kind, _ := book.GetCellType("v", cell); kind == excelize.CellTypeInlineString {
			shown = "text " + shown
		}
		got = append(got, shown+formula)
	}
	want := []string{"2024-01-01", "2024-01-01 18:00:00", "06:00:00", "48.31", "TRUE", "0.1",
		"text =1+1", "text 007", "text 1234567890123456789", "text 1899-01-01", "text nan", "text 2024-01-01 00:00:00.000000001"}
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func TestCSVForProgramsAndForSpreadsheets(t *testing.T) {
	t.Parallel()
	p := harness.New(t, `entities:
  v: {sql: "select unnest(['=1+1', ' @SUM(A1)', '-', '', null, 'a=b']) as \"+x\", -5 as n"}
  harmless: {sql: "select unnest(['+1 (555) 0100', '-', '@ada', '-5 is great!']) as x"}
  call: {sql: "select '+HYPERLINK(A1)' as x"}
publish:
  exact: {to: exact.csv, for: programs, objects: [v]}
  marked: {to: marked.csv, for: spreadsheets, objects: [v]}
  harmless: {to: harmless.csv, objects: [harmless]}
  call: {to: call.csv, objects: [call]}`)
	p.Run("refresh").Fails(t, 1, "publish call", "`for: spreadsheets`")
	for name, want := range map[string]string{
		"exact.csv":    "+x,n\n=1+1,-5\n @SUM(A1),-5\n-,-5\n\"\",-5\n,-5\na=b,-5\n",
		"marked.csv":   "\ufeff'+x,n\n'=1+1,-5\n' @SUM(A1),-5\n'-,-5\n\"\",-5\n,-5\na=b,-5\n",
		"harmless.csv": "x\n+1 (555) 0100\n-\n@ada\n-5 is great!\n",
		"call.csv":     "",
	} {
		if got, _ := os.ReadFile(p.Path(name)); string(got) != want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, want)
		}
	}
}
