// Package storage is the place that Tidemark and the cluster both reach: a
// shared folder, or a prefix in an S3 bucket.
package storage

import "context"

// Storage holds files under keys, which are paths with slashes.
type Storage interface {
	// URL is how the cluster finds a key.
	URL(key string) string
	// Get returns fs.ErrNotExist for a missing file.
	Get(ctx context.Context, key string) ([]byte, error)
	// Put writes a file, which appears whole.
	Put(ctx context.Context, key string, content []byte) error
	// Create is Put for a key that is free, and else returns fs.ErrExist. Of two that try at once, one wins.
	Create(ctx context.Context, key string, content []byte) error
	// List returns, in order, the names of the files and folders in a folder. A missing folder is empty.
	List(ctx context.Context, folder string) ([]string, error)
	// Remove deletes a file, whose name has an extension, or a folder with all that it holds. Neither need exist.
	Remove(ctx context.Context, key string) error
	// Fill makes a new folder of the files that write leaves in a local one.
	Fill(ctx context.Context, folder string, write func(local string) error) error
	// Borrow lends a local folder with the files of a folder.
	Borrow(ctx context.Context, folder string, read func(local string) error) error
}
