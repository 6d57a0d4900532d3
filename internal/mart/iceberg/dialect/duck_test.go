package dialect_test

import (
	"testing"

	"tidemark/internal/duckdb"
	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/dialect"
	"tidemark/internal/sqltext"
)

// zone has daylight saving, and an offset that is not whole hours.
const zone = "America/St_Johns"

// duck is a DuckDB of a test's own.
type duck struct {
	t    *testing.T
	conn *duckdb.Conn
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openDuck(t *testing.T) duck {
	db, err := duckdb.Open(nil)
	must(t, err)
	t.Cleanup(db.Close)
	conn, err := db.Connect()
	must(t, err)
	t.Cleanup(conn.Close)
	d := duck{t, conn}
	d.exec("SET Calendar = 'gregorian'; SET TimeZone = " + sqltext.String(zone))
	return d
}

func (d duck) exec(sql string) {
	d.t.Helper()
	_, err := d.conn.Exec(d.t.Context(), sql)
	must(d.t, err)
}

func (d duck) texts(query string) ([][]string, error) {
	return mart.Texts(d.t.Context(), d.conn, query)
}

func (d duck) plan(query string) (*dialect.Plan, error) {
	rows, err := d.texts(dialect.Explain(query))
	if err != nil {
		return nil, err
	}
	return dialect.Parse(rows[0][0])
}

// benchmark returns the queries of TPC-H or TPC-DS, by "h" or "ds".
func (d duck) benchmark(suite string) (queries []string) {
	rows, err := d.texts("SELECT rtrim(query, '; ' || chr(10)) FROM tpc" + suite + "_queries() ORDER BY query_nr")
	must(d.t, err)
	for _, row := range rows {
		queries = append(queries, row[0])
	}
	return queries
}
