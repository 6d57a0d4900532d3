package mart

import "context"

// Backuper is a Mart that can copy itself into one file.
type Backuper interface {
	// Backup writes all that the mart holds, as one commit left it, whatever commits
	// meanwhile. The file appears whole or not at all, and never replaces another.
	Backup(ctx context.Context, path string) error
}
