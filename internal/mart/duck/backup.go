package duck

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"tidemark/internal/mart"
	"tidemark/internal/sqltext"
)

// A backup is written in a hidden folder beside its place.
const (
	scratchPrefix = ".tidemark-backup-"
	scratchFile   = "copy"
)

// Backup implements mart.Backuper.
func (m *Mart) Backup(ctx context.Context, path string) error {
	own, err := os.Stat(m.path)
	if err != nil {
		return fmt.Errorf("there is no mart to back up (%w); `tidemark refresh` creates it", err)
	}
	if err := checkBackupPath(path); err != nil {
		return err
	}
	scratch, release, err := claimScratch(filepath.Dir(path))
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), err)
	}
	defer release()
	aside := filepath.Join(scratch, scratchFile)
	if err = m.copyTo(ctx, aside); err == nil {
		_ = os.Chmod(aside, own.Mode().Perm()) // as private as the mart; some shares have no modes
		err = placeNew(aside, path)
	}
	if err != nil {
		return fmt.Errorf("write the backup %s: %w", path, err)
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // Windows cannot sync a folder
		return dir.Close()
	}
	return nil
}

func checkBackupPath(path string) error {
	switch _, err := os.Lstat(path); {
	case err == nil:
		return fmt.Errorf("%s exists, and a backup replaces nothing; choose another name, or name a folder for a dated one", path)
	case strings.Contains(path, "?"):
		return fmt.Errorf("the path %s holds a question mark, which DuckDB cannot take; choose another", path)
	case strings.EqualFold(filepath.Ext(path), ".wal"), strings.EqualFold(filepath.Ext(path), ".tmp"):
		return fmt.Errorf("DuckDB keeps files of its own under names such as %s; end it in .duckdb", path)
	}
	return nil
}

// claimScratch makes a private folder, and removes those of backups that were
// killed. A lock tells them from those that other processes are writing.
func claimScratch(dir string) (scratch string, release func(), err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", nil, err
	}
	entries, _ := os.ReadDir(dir) // a drop folder may not be listed
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		other := filepath.Join(dir, entry.Name())
		if _, err := os.Stat(filepath.Join(other, scratchFile)); err != nil {
			continue // its owner may not have its lock yet
		}
		if remove, free := lockScratch(other); free {
			remove()
		}
	}
	if scratch, err = os.MkdirTemp(dir, scratchPrefix); err != nil {
		return "", nil, err
	}
	release, _ = lockScratch(scratch) // where locks do not work, nobody else gets one either
	return scratch, release, nil
}

func lockScratch(scratch string) (remove func(), locked bool) {
	lock := flock.New(filepath.Join(scratch, "lock"))
	locked, _ = lock.TryLock()
	return func() {
		_ = lock.Close()
		_ = os.RemoveAll(scratch) // or else the next backup does
	}, locked
}

// copyTo copies in one transaction, which fixes what it sees. A first load under way
// leaves its stage in the copy, which drops it when opened, as after a kill.
// Its errors stay unexplained, since a full disk here is not the mart's.
func (m *Mart) copyTo(ctx context.Context, path string) error {
	conn, err := m.connect(ctx)
	if err != nil {
		return err
	}
	catalog := fmt.Sprint(mart.Reserved, "_backup_", m.serial.Add(1))
	// DETACH would pass over a checkpoint that fails, and leave the rows in the write-ahead log.
	_, err = conn.Exec(ctx, fmt.Sprintf("ATTACH %s AS %s (TYPE duckdb, STORAGE_VERSION '%s'); BEGIN; COPY FROM DATABASE mart TO %[2]s; COMMIT; CHECKPOINT %[2]s",
		sqltext.String(path), catalog, storageVersion))
	conn.Close()
	return errors.Join(err, m.exec(context.WithoutCancel(ctx), "DETACH DATABASE IF EXISTS "+catalog))
}

// placeNew gives a finished file its name, or returns fs.ErrExist. A link, unlike a rename, cannot replace a file.
func placeNew(aside, path string) error {
	err := os.Link(aside, path)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Rename(aside, path) // the file system has no links
}
