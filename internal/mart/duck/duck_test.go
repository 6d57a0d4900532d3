package duck_test

import (
	"path/filepath"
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
