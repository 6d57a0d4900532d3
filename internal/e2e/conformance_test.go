package e2e

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"testing"

	"tidemark/internal/source/sourcetest"
	"tidemark/internal/testkit/pgtest"
)

// fileConformance runs the suite on a folder of files that write makes.
func fileConformance(t *testing.T, extension string, write func(*testing.T, sourcetest.Table) []byte) {
	t.Parallel()
	sourcetest.Run(t, func(t *testing.T) sourcetest.Source {
		dir := t.TempDir()
		return sourcetest.Source{Location: dir, Extension: extension, Put: func(table sourcetest.Table) {
			if err := os.WriteFile(filepath.Join(dir, table.Name+extension), write(t, table), 0o666); err != nil {
				t.Fatal(err)
			}
		}}
	})
}

func TestCSVConformance(t *testing.T) {
	fileConformance(t, ".csv", func(_ *testing.T, table sourcetest.Table) []byte {
		var text bytes.Buffer
		_ = csv.NewWriter(&text).WriteAll(append([][]string{table.Columns.Names()}, table.Rows...))
		return bytes.ReplaceAll(text.Bytes(), []byte(sourcetest.Null), nil)
	})
}

func TestPostgresConformance(t *testing.T) {
	t.Parallel()
	sourcetest.Run(t, func(t *testing.T) sourcetest.Source {
		db := pgtest.New(t)
		return sourcetest.Source{Location: db.URL(), Put: sourcetest.BySQL(db.Exec)}
	})
}
