package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Folder is storage under a path that is the same on every node of the cluster.
type Folder string

// unfinished starts the name of a file that is being written.
const unfinished = ".new-"

func (f Folder) path(key string) string { return filepath.Join(string(f), key) }

// URL implements Storage.
func (f Folder) URL(key string) string { return "file://" + filepath.ToSlash(f.path(key)) }

// Get implements Storage.
func (f Folder) Get(_ context.Context, key string) ([]byte, error) { return os.ReadFile(f.path(key)) }

// Put implements Storage.
func (f Folder) Put(_ context.Context, key string, content []byte) error {
	return f.write(key, content, os.Rename)
}

// Create implements Storage. A link, unlike a rename, cannot replace a file.
func (f Folder) Create(_ context.Context, key string, content []byte) error {
	return f.write(key, content, os.Link)
}

func (f Folder) write(key string, content []byte, name func(from, to string) error) error {
	dir := filepath.Dir(f.path(key))
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	aside := filepath.Join(dir, unfinished+rand.Text())
	defer os.Remove(aside)
	if err := os.WriteFile(aside, content, 0o666); err != nil {
		return err
	}
	if err := flush(aside); err != nil {
		return err
	}
	if err := name(aside, f.path(key)); err != nil {
		return err
	}
	return flush(dir)
}

func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// List implements Storage. It leaves out hidden files, such as Hadoop's checksums.
func (f Folder) List(_ context.Context, folder string) (names []string, err error) {
	entries, err := os.ReadDir(f.path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Remove implements Storage.
func (f Folder) Remove(_ context.Context, key string) error { return os.RemoveAll(f.path(key)) }

// Fill implements Storage.
func (f Folder) Fill(_ context.Context, folder string, write func(string) error) error {
	if err := os.MkdirAll(f.path(folder), 0o777); err != nil {
		return err
	}
	if err := write(f.path(folder)); err != nil {
		return err
	}
	return filepath.WalkDir(f.path(folder), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return flush(path)
	})
}

// Borrow implements Storage.
func (f Folder) Borrow(_ context.Context, folder string, read func(string) error) error {
	return read(f.path(folder))
}
