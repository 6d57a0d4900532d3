package e2e

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"tidemark/internal/qvd"
	"tidemark/internal/schema"
	"tidemark/internal/source/sourcetest"
	"tidemark/internal/sqltext"
	"tidemark/internal/testkit/harness"
	q "tidemark/internal/testkit/qvdtest"
)

func TestQVDConformance(t *testing.T) {
	fileConformance(t, ".qvd", func(_ *testing.T, table sourcetest.Table) []byte {
		var columns []*q.Column
		for i, c := range table.Columns {
			column := q.NewColumn(c.Name, map[schema.Kind]string{schema.Date: "DATE", schema.Timestamp: "TIMESTAMP"}[c.Type.Kind])
			for _, row := range table.Rows {
				switch {
				case row[i] == sourcetest.Null:
					column.Add(qvd.Symbol{})
				case c.Type.Kind == schema.Text:
					column.Add(q.Text(row[i]))
				default:
					column.Add(q.Number(asSerial(row[i], c.Type)))
				}
			}
			columns = append(columns, column)
		}
		return q.File(columns...)
	})
}

// With `duals`, every cell's text and number are those that other readers find.
func TestQVDSamples(t *testing.T) {
	t.Parallel()
	for _, file := range sampleFiles(t, "qvd") {
		p := harness.New(t, "")
		read := func(suffix string) [][]string {
			text, err := os.ReadFile(strings.TrimSuffix(file, "qvd") + suffix)
			p.Must(err)
			rows, err := csv.NewReader(strings.NewReader(strings.ReplaceAll(string(text), `\N`, "NULL"))).ReadAll()
			p.Must(err)
			return rows
		}
		texts, numbers := read("expected.csv"), read("numbers.csv")
		defineCSV(p, file, "duals: ["+sqltext.Names(texts[0])+"]",
			"types: {"+sqltext.List(texts[0], func(name string) string { return fmt.Sprintf("%q: text, %q: double", name, name+"_number") })+"}")
		p.Refresh()
		got := p.Cells("FROM t")
		if len(got) != len(texts)-1 {
			t.Fatalf("%s has %d rows, want %d", file, len(got), len(texts)-1)
		}
		near := func(a, b string, tolerance float64) bool {
			x, err := strconv.ParseFloat(a, 64)
			y, otherErr := strconv.ParseFloat(b, 64)
			return a == b || err == nil && otherErr == nil && math.Abs(x-y) <= tolerance*math.Abs(y)
		}
		for r, row := range got {
			for c, name := range texts[0] {
				text, number, wantText, wantNumber := row[2*c], row[2*c+1], texts[r+1][c], numbers[r+1][c]
				// A bare number has no text of its own, and is shown as a decimal or a date.
				bare := near(wantText, wantNumber, 0) && (name == "Amount" && near(text, wantText, 1e-15) || name == "BirthDate")
				if text != wantText && !bare || !near(number, wantNumber, 0) {
					t.Fatalf("%s, row %d, %s: got %q and %s, want %q and %s", file, r+1, name, text, number, wantText, wantNumber)
				}
			}
		}
	}
}

func TestQVDSamplesByDefault(t *testing.T) {
	t.Parallel()
	dir := harness.SharedData(t, "qvd")
	p := harness.New(t, "")
	p.OK("init", "--source", dir)
	harness.Contains(t, p.Run("refresh").Stderr, "`duals: [DualIntColumn]`")
	for table, types := range map[string]string{
		"bookings": "BIGINT VARCHAR DATE DECIMAL(18,2) VARCHAR BIGINT", "colors": "BIGINT VARCHAR VARCHAR VARCHAR",
		"nulls": "BIGINT VARCHAR DECIMAL(18,5) VARCHAR", "old_single_value": "BIGINT BIGINT VARCHAR VARCHAR VARCHAR",
		"duals": "VARCHAR VARCHAR VARCHAR", "empty": "VARCHAR VARCHAR VARCHAR", "order_timestamps": "VARCHAR DECIMAL(18,9) BIGINT BIGINT DECIMAL(18,2)",
	} {
		p.Expect("SELECT string_agg(column_type, ' ') FROM (DESCRIBE "+table+")", types)
		expected := fmt.Sprintf(`FROM read_csv(%s, all_varchar = true, nullstr = '\N', header = true)`, sqltext.String(filepath.Join(dir, table+".expected.csv")))
		if table == "bookings" {
			expected = "SELECT * REPLACE (strptime(BookingDate, '%d.%m.%Y') AS BookingDate) " + expected
		}
		want := duckRows(p, "SELECT "+positionalCasts(types)+" FROM ("+expected+")")
		p.Expect("FROM "+table, want...)
	}
	p.Expect("SELECT BirthDate, YearlyIncome, Title FROM customers WHERE CustomerKey = 11000", "1966-04-08|90000|NULL")

	p = csvProject(t, filepath.Join(dir, "order_timestamps.qvd"), "types: {OrderDate: timestamp}")
	p.Refresh()
	p.Expect("SELECT date_trunc('second', OrderDate) FROM t WHERE OrderID = 'A1'", "2010-10-08 12:58:14")
	refreshCSV(csvProject(t, filepath.Join(dir, "duals.qvd"), "duals: [dualdoublecolumn]", "types: {DualIntColumn: int}"),
		"A|1|A|1.1", "B|2|B|2.2", "NULL|NULL|NULL|NULL")
}

func positionalCasts(types string) string {
	casts := strings.Fields(types)
	for i, t := range casts {
		casts[i] = fmt.Sprintf("#%d::%s::VARCHAR", i+1, t)
	}
	return strings.Join(casts, ", ")
}

func TestQVDSymbols(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.qvd")
	p.Write("t.qvd", string(q.File(
		q.NewColumn("code", "INTEGER", q.Dual("007", 7), q.Number(12)),
		q.NewColumn("month", "INTEGER", q.Dual("Jan", 1), q.Dual("Q2", 2)),
		q.NewColumn("money", "", q.Dual("$1,234.50", 1234.5), q.Dual("(7,25 €)", -7.250000000000001)),
		q.NewColumn("share", "", q.Dual("12.3%", 0.1234), q.Text("")),
		q.NewColumn("long", "", q.Dual("9007199254740993", 9007199254740992), q.Number(1)),
		q.NewColumn("third", "", q.Number(1.0/3), q.Number(math.Inf(1))),
		q.NewColumn("day", "", q.Dual("03/04/2024", 45355), q.Dual("1/1/1756", -52593)),
		q.NewColumn("stamp", "DATE", q.Number(45292), q.Number(45292+1.0/86400)),
		q.NewColumn("clock", "", q.Dual("6:00 PM", 0.75), q.Text("")),
		q.NewColumn("spent", "INTERVAL", q.Number(1.5), q.Number(-0.25)),
		q.NewColumn("stray", "DATE", q.Number(45292), q.Text("n/a")),
		q.NewColumn("word", "", q.Text(""), q.Text("true")),
	)))
	refreshCSV(p, "007|Jan|1234.50|0.1234|9007199254740993|0.3333333333333333|2024-03-04|2024-01-01 00:00:00|18:00:00|36:00:00|2024-01-01|",
		"12|Q2|-7.25|NULL|1|inf|1756-01-01|2024-01-01 00:00:01|NULL|-06:00:00|n/a|true")
}

// The shortcuts for numbers and dates give what a CSV file of the same values does.
func TestQVDRandomValues(t *testing.T) {
	t.Parallel()
	for _, seed := range harness.Seeds(2) {
		random := rand.New(rand.NewPCG(seed, 0))
		var columns []*q.Column
		lines := make([][]string, 201)
		for c := range 40 {
			column := q.NewColumn(fmt.Sprint("c", c), map[bool]string{true: "DATE"}[c%8 == 0])
			columns, lines[0] = append(columns, column), append(lines[0], column.Name)
			for row := 1; row < len(lines); row++ {
				rare := func(n int) int { return max(random.IntN(150*n)-149*n, 0) }
				number := float64(random.Int64N(int64(math.Pow10(4+rare(11))))-500) / math.Pow10(c%3+rare(6))
				text := strconv.FormatFloat(number, 'f', -1, 64)
				if column.Type == "DATE" {
					text = fmt.Sprintf("20%02d-05-06", random.IntN(99)) + strings.Repeat(" 07:08:09", rare(2))
					number = asSerial(text, schema.Of(schema.Date))
				}
				column.Add(q.Number(number))
				lines[row] = append(lines[row], text)
			}
		}
		p := harness.New(t, "tables: {a: {file: t.qvd}, b: {file: t.csv}}")
		p.Write("t.qvd", string(q.File(columns...)))
		p.Write("t.csv", strings.ReplaceAll(strings.Join(harness.Lines(lines), "\n"), "|", ","))
		p.Refresh()
		p.Expect("FROM a", p.Rows("FROM b")...)
	}
}

func TestQVDFolder(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "in/*", "file_column: file", "mode: append")
	p.Write("in/a.qvd", string(q.File(q.NewColumn("n", "", q.Number(1.25)))))
	refreshCSV(p, "1.25|a.qvd")
	p.Write("in/b.qvd", string(q.File(q.NewColumn("N", "", q.Number(2)))))
	expectCSVRead(p, refreshCSV(p, "1.25|a.qvd", "2.00|b.qvd"), "tail", 1)
	p.Write("in/c.csv", "more,n\nx,0.1255\n")
	refreshCSV(p, "1.2500|NULL|a.qvd", "2.0000|NULL|b.qvd", "0.1255|x|c.csv")
}

func TestQVDRefusals(t *testing.T) {
	t.Parallel()
	whole := string(q.File(q.NewColumn("a", "", q.Text("x"), q.Text("y"), q.Text("z"))))
	p := refusedWhenCut(t, "t.qvd", whole, "x", "y", "z")
	for _, c := range [][3]string{
		{"<NoOfSymbols>3", "<NoOfSymbols>2000000000", "cannot fit"},
		{"<Length>9", "<Length>9000000000000", "lie outside"},
		{"<NoOfRecords>3", "<NoOfRecords>9000000000000000000", "do not make its index"},
		{"<BitWidth>2", "<BitWidth>9", "outside a row"},
		{"<Compression>", "<Compression>zip", "compressed"},
		{"<Fields>", "<Fields>" + strings.Repeat("<QvdFieldHeader/>", qvd.MaxFields), "limit of 16384"},
		{"\x04y", "\x07y", "unknown kind 7"},
		{"\x04y", "\x04\xff", "not valid UTF-8"},
		{"\x00\x01\x02", "\x00\x01\x03", "row 3 names value 4"},
	} {
		p.Write("t.qvd", strings.Replace(whole, c[0], c[1], 1))
		refusedUnderCap(p, c[2])
	}
	p.Expect("FROM t", "x", "y", "z")
}
