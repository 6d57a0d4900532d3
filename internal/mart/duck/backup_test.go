package duck_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/mart"
	"tidemark/internal/mart/duck"
	"tidemark/internal/schema"
)

func TestBackupsSideBySideHoldNothingUncommitted(t *testing.T) {
	ctx, copies := t.Context(), t.TempDir()
	m, err := duck.Open(ctx, mart.Options{Location: filepath.Join(t.TempDir(), "mart.duckdb")})
	must(t, err)
	defer m.Close()
	_, err = m.Stage(ctx, schema.Columns{{Name: "id", Type: schema.ParseType("bigint")}}, true)
	must(t, err)
	batch, err := m.Begin(ctx)
	must(t, err)
	defer batch.Discard()
	_, err = batch.Create(ctx, mart.Table{Object: "t"}, "SELECT 1")
	must(t, err)

	var backups errgroup.Group
	for i := range 4 {
		backups.Go(func() error { return m.(mart.Backuper).Backup(ctx, filepath.Join(copies, fmt.Sprint(i))) })
	}
	must(t, backups.Wait())
	if entries, _ := os.ReadDir(copies); len(entries) != 4 {
		t.Errorf("the folder holds %v", entries)
	}
	restored, err := duck.Open(ctx, mart.Options{Location: filepath.Join(copies, "0")})
	must(t, err)
	defer restored.Close()
	if tables, err := mart.Texts(ctx, restored, "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'"); err != nil || len(tables) > 0 {
		t.Errorf("the backup holds %v: %v", tables, err)
	}
}
