package duck_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"tidemark/internal/duckdb"
	"tidemark/internal/mart"
	"tidemark/internal/mart/duck"
	"tidemark/internal/mart/marttest"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

func TestContract(t *testing.T) {
	marttest.Run(t, func(t *testing.T) func() (mart.Mart, error) {
		options := mart.Options{Location: filepath.Join(t.TempDir(), "it's 100%#", "mart.duckdb")}
		return func() (mart.Mart, error) { return duck.Open(t.Context(), options) }
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStartDropsOrphansAndKeepsItsSettings(t *testing.T) {
	options := mart.Options{Location: filepath.Join(t.TempDir(), "mart.duckdb"), TimeZone: "Asia/Tokyo"}
	m, err := duck.Open(t.Context(), options)
	must(t, err)
	_, err = m.Stage(t.Context(), schema.Columns{{Name: "a", Type: schema.Of(schema.Int32)}}, true)
	must(t, err)
	must(t, m.Close())

	m, err = duck.Open(t.Context(), mart.Options{Location: options.Location})
	must(t, err)
	got, err := mart.Text(t.Context(), m, `SELECT concat_ws(' ', current_setting('TimeZone'), current_setting('autoinstall_known_extensions'),
		(SELECT tags['storage_version'] FROM duckdb_databases() WHERE database_name = 'mart'),
		(SELECT count(*) FROM duckdb_tables() WHERE schema_name = 'main'))`)
	must(t, err)
	if want := "Asia/Tokyo false v1.4.0+ 0"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	must(t, m.Close())

	options.TimeZone = "UTC"
	if _, err = duck.Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), "time_zone: Asia/Tokyo") {
		t.Errorf("another time zone gave %v", err)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	options := mart.Options{Location: filepath.Join(t.TempDir(), "mart.duckdb")}
	m, err := duck.Open(t.Context(), options)
	must(t, err)
	must(t, m.Close())
	db, err := duckdb.Open(nil)
	must(t, err)
	conn, err := db.Connect()
	must(t, err)
	_, err = conn.Exec(t.Context(), "ATTACH "+sqltext.String(options.Location)+"; UPDATE mart._tidemark.mart SET format_version = 999")
	must(t, err)
	conn.Close()
	db.Close()
	if _, err = duck.Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), "upgrade Tidemark") {
		t.Errorf("got %v", err)
	}
}

func TestStreamsLeaveTheirPartFilledGroupsAtTheEnd(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	m, err := duck.Open(t.Context(), mart.Options{Location: filepath.Join(t.TempDir(), "mart.duckdb")})
	must(t, err)
	defer m.Close()
	columns := schema.Columns{{Name: "n", Type: schema.Of(schema.Int64)}, {Name: "s", Type: schema.Of(schema.Text)}}
	stage, err := m.Stage(t.Context(), columns, true)
	must(t, err)
	const rows, batchRows = 260_000, 1000 // which is no divisor of a row group
	stage.(mart.SizedStage).Expect(rows)
	writers, batch := []mart.Writer{stage.Writer(t.Context()), stage.Writer(t.Context())}, schema.NewBatch(columns)
	for n := range rows {
		if batch.Vectors[0].AppendInt64(int64(n)); n%3 == 0 {
			batch.Vectors[1].AppendNull()
		} else {
			batch.Vectors[1].AppendBytes(fmt.Append(nil, n))
		}
		if batch.EndRow(); batch.Rows == batchRows {
			must(t, writers[n/batchRows%2].Write(batch))
		}
	}
	must(t, errors.Join(writers[0].Close(), writers[1].Close()))
	got, err := mart.Text(t.Context(), m, fmt.Sprintf(`SELECT concat_ws(' ', count(*), count(DISTINCT n),
		count(*) FILTER (WHERE s IS DISTINCT FROM CASE WHEN n %% 3 > 0 THEN n::VARCHAR END),
		(SELECT list(rows ORDER BY id) FROM (SELECT row_group_id AS id, sum(count) AS rows FROM pragma_storage_info('%s') WHERE segment_type = 'BIGINT' GROUP BY 1)))
		FROM %[1]s`, stage.Name()))
	must(t, err)
	if want := "260000 260000 0 122880 122880 14240"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMemoryLimitLeavesRoomBesideDuckDB(t *testing.T) {
	for limit, want := range map[string]string{"2GB": "1.2 GiB", "1.5 gib": "1008.9 MiB", "200MiB": "100.0 MiB"} {
		m, err := duck.Open(t.Context(), mart.Options{ReadOnly: true, MemoryLimit: limit})
		must(t, err)
		got, err := mart.Text(t.Context(), m, "SELECT current_setting('memory_limit')")
		if must(t, errors.Join(err, m.Close())); got != want {
			t.Errorf("%s gave DuckDB %s, not %s", limit, got, want)
		}
	}
}
