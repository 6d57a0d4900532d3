package engine

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/project"
)

// BackupRequest names a new file, or a folder for a dated one: one that exists, or a path that ends in a separator.
type BackupRequest struct {
	Path string `json:"path"`
}

// BackedUp tells what was written.
type BackedUp struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// Backup copies the mart as its last commit left it. It changes nothing, and holds back no refresh of a server.
func (e *Engine) Backup(ctx context.Context, r BackupRequest) (result BackedUp, err error) {
	err = e.withMart(ctx, reading, func(m mart.Mart) error {
		backuper, able := m.(mart.Backuper)
		if !able {
			return project.Problemf("`backup` copies an embedded mart; back this one up with the tools of the place that stores it")
		}
		result.Path = backupFile(r.Path, e.project.Mart)
		return backuper.Backup(ctx, result.Path)
	})
	if err != nil {
		return BackedUp{}, err
	}
	info, err := os.Stat(result.Path)
	if err == nil {
		result.Bytes = info.Size()
	}
	return result, err
}

func backupFile(path, martPath string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() || strings.HasSuffix(path, string(filepath.Separator)) {
		name := strings.TrimSuffix(filepath.Base(martPath), filepath.Ext(martPath))
		return filepath.Join(path, name+time.Now().UTC().Format("-20060102T150405Z")+".duckdb")
	}
	return path
}
