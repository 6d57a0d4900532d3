package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"tidemark/internal/duckdb"
	"tidemark/internal/schema"
	"tidemark/internal/source/sourcetest"
	"tidemark/internal/sqltext"
	"tidemark/internal/testkit/harness"
)

// duckRows runs a statement, whose columns are text, on a DuckDB of its own.
func duckRows(t testing.TB, sql string) []string {
	t.Helper()
	db, err := duckdb.Open(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	conn, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	var rows [][]string
	err = conn.Scan(t.Context(), sql, func(b *schema.Batch) error {
		for row := range b.Rows {
			cells := make([]string, len(b.Vectors))
			for i := range cells {
				if cells[i] = string(b.Vectors[i].Bytes(row)); b.Vectors[i].IsNull(row) {
					cells[i] = "NULL"
				}
			}
			rows = append(rows, cells)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return harness.Lines(rows)
}

func parquetOf(t testing.TB, query string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.parquet")
	duckRows(t, fmt.Sprintf("COPY (%s) TO %s", query, sqltext.String(path)))
	written, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(written)
}

func TestParquetConformance(t *testing.T) {
	fileConformance(t, ".parquet", func(t *testing.T, table sourcetest.Table) []byte {
		query := "SELECT " + sqltext.List(table.Columns, func(c schema.Column) string { return fmt.Sprintf("NULL::%s AS %s", c.Type, c.Name) }) + " WHERE false"
		for _, row := range table.Rows {
			query += " UNION ALL SELECT "
			for i, cell := range row {
				query += fmt.Sprintf("nullif(%s, '%s')::%s,", sqltext.String(cell), sourcetest.Null, table.Columns[i].Type)
			}
		}
		return []byte(parquetOf(t, query))
	})
}

func TestParquetTypes(t *testing.T) {
	t.Parallel()
	// Each is a value, and its type in the mart.
	cases := [][2]string{
		{"true", "BOOLEAN"}, {"'-128'", "TINYINT"}, {"255::UTINYINT", "SMALLINT"}, {"3349714808::UINTEGER", "BIGINT"},
		{"9823372057939841974", "UBIGINT"}, {"0.1", "FLOAT"}, {"'nan'", "DOUBLE"}, {"1.5", "DECIMAL(4,1)"},
		{"'123456789012345678901234567890.12345678'", "DECIMAL(38,8)"}, {"'007'", "VARCHAR"}, {"'2024-03-04'", "VARCHAR"}, {"''", "VARCHAR"},
		{`'\x00\xFF'`, "BLOB"}, {"'6ba7b810-9dad-11d1-80b4-00c04fd430c8'", "UUID"}, {"'0044-03-15 (BC)'", "DATE"}, {"'infinity'", "TIMESTAMP"},
		{"'2024-01-01 00:00:00.123456789'", "TIMESTAMP_NS"}, {"'2024-01-01 00:00:00.5+02'::TIMESTAMPTZ_NS", "TIMESTAMP WITH TIME ZONE"},
		{"'12:00:00.5'::TIME_NS", "TIME"}, {"'1 month 2 days'", "INTERVAL"}, {"[[1], NULL, [NULL]]", "INTEGER[][]"}, {"[1::UINTEGER]", "BIGINT[]"},
		{`'{"a": 1.10}'`, "JSON"}, {"{'a': 12345678901234567.89, 'b': ['x']}", "JSON"}, {"MAP {'k': 1}", "JSON"}, {"[{'a': 1}]", "JSON"},
	}
	var stored, wanted []string
	for i, c := range cases {
		value := c[0] + "::" + c[1]
		if wanted = append(wanted, value, sqltext.String(c[1])); storedOtherwise.MatchString(c[0]) {
			value = c[0]
		}
		stored = append(stored, fmt.Sprintf("%s AS c%d", value, i))
	}
	p := csvProject(t, "it's [1]*.parquet")
	p.Write("it's [1]*.parquet", parquetOf(t, "SELECT "+strings.Join(stored, ", ")))
	p.Refresh()
	for i := range stored {
		stored[i] = fmt.Sprintf("c%d, typeof(c%[1]d)", i)
	}
	p.Expect("SELECT "+strings.Join(stored, ", ")+" FROM t", p.Rows("SELECT "+strings.Join(wanted, ", "))...)
}

// storedOtherwise matches the values that are stored in another type than the mart's.
var storedOtherwise = regexp.MustCompile(`::|\{'`)

func TestParquetNeverRounds(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.parquet")
	p.Write("t.parquet", parquetOf(t, "SELECT '2024-01-01 00:00:00.123456789+00'::TIMESTAMPTZ_NS AS seen, '12.5' AS n, 0.25::DOUBLE AS d"))
	p.Run("refresh").Fails(t, 1, "row 1", `"seen"`, "`types`")
	defineCSV(p, "t.parquet", "types: {seen: timestamp_ns, n: int}")
	p.Run("refresh").Fails(t, 1, `"12.5"`, `"n"`)
	defineCSV(p, "t.parquet", "types: {seen: timestamp_ns, n: 'decimal(4,1)', d: 'decimal(4,2)'}")
	refreshCSV(p, "2024-01-01 00:00:00.123456789|12.5|0.25")
}

func TestParquetFolder(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "in/**/*.parquet", "file_column: file")
	p.Write("in/year=1/a.parquet", parquetOf(t, "SELECT 1::INTEGER AS n, NULL AS due, 1.5 AS d"))
	refreshCSV(p, "1|NULL|1.5|year=1/a.parquet")
	p.Write("in/b.parquet", parquetOf(t, "SELECT 100 AS d, 5000000000 AS N, DATE '2024-01-02' AS due, 'x' AS more"))
	refreshCSV(p, "1|NULL|1.5|NULL|year=1/a.parquet", "5000000000|2024-01-02|100.0|x|b.parquet")
	expectCSVColumns(p, "n BIGINT, due DATE, d DECIMAL(38,1), more VARCHAR, file VARCHAR")
}

// A file of several row groups is read in parts, which meet exactly.
func TestParquetInParts(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.parquet")
	const rows = "SELECT i, hash(i) AS a, hash(i, 1) AS b, hash(i, 2) AS c FROM range(400000) AS r(i)"
	p.Write("t.parquet", parquetOf(t, rows))
	p.Refresh()
	const sums = "SELECT count(*), sum(i), sum(c) FROM "
	p.Expect(sums+"t", p.Rows(sums+"("+rows+")")...)
}

func TestParquetRefusals(t *testing.T) {
	t.Parallel()
	p := refusedWhenCut(t, "t.parquet", parquetOf(t, "SELECT 'x' AS a"), "x")
	p.Write("t.parquet", parquetOf(t, "SELECT repeat('x', 65 << 20) AS a"))
	p.Run("refresh").Fails(t, 1, "limit of 64 MiB")
}
