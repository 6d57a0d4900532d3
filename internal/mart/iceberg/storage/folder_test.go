package storage_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"tidemark/internal/mart/iceberg/storage"
)

func TestFolder(t *testing.T) {
	ctx, f := t.Context(), storage.Folder(filepath.Join(t.TempDir(), "mart"))
	if names, err := f.List(ctx, "a"); err != nil || len(names) > 0 {
		t.Errorf("a missing folder has %q, %v", names, err)
	}
	if _, err := f.Get(ctx, "a/2.json"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	if err := errors.Join(f.Create(ctx, "a/2.json", []byte("first")), f.Put(ctx, "a/2.json", []byte("second")), f.Put(ctx, "a/1.json", nil)); err != nil {
		t.Fatal(err)
	}
	err := f.Create(ctx, "a/2.json", []byte("third"))
	if content, _ := f.Get(ctx, "a/2.json"); !errors.Is(err, fs.ErrExist) || string(content) != "second" {
		t.Errorf("a second Create gave %v, and left %q", err, content)
	}
	if all, _ := os.ReadDir(filepath.Join(string(f), "a")); len(all) != 2 {
		t.Errorf("the writes left %v", all)
	}
	err = f.Fill(ctx, "a", func(local string) error { return os.WriteFile(filepath.Join(local, ".1.json.crc"), nil, 0o666) })
	if names, _ := f.List(ctx, "a"); err != nil || !slices.Equal(names, []string{"1.json", "2.json"}) {
		t.Errorf("the folder has %q, %v", names, err)
	}
	err = errors.Join(f.Remove(ctx, "a"), f.Remove(ctx, "a/1.json"))
	if names, _ := f.List(ctx, ""); err != nil || len(names) > 0 {
		t.Errorf("Remove left %q, %v", names, err)
	}
}
