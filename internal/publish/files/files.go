// Package files publishes objects as files. Each is written in a hidden folder
// beside its place and then renamed, so it appears whole or not at all.
package files

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/publish"
)

// layout is one way to keep objects in files.
type layout interface {
	holds(f *folder, object publish.Object) (publish.Position, error)
	// prepare writes in the scratch folder alone, and returns the work that puts its files in place.
	prepare(ctx context.Context, f *folder, from mart.Snapshot, deliveries []*publish.Delivery) (place func() error, err error)
}

type target struct {
	output *project.Output
	layout layout
	traits publish.Traits
}

// New returns the target of an output that has a format.
func New(o *project.Output) publish.Target {
	switch {
	case o.Format == project.DuckDB:
		return target{o, database{}, publish.Traits{Incremental: true, Together: true}}
	case o.Changes:
		return target{o, feed{}, publish.Traits{Incremental: true}}
	case len(o.PartitionBy) > 0:
		return target{o, partitions{}, publish.Traits{Incremental: true}}
	}
	return target{o, single{}, publish.Traits{}}
}

func (t target) Traits() publish.Traits { return t.traits }

// folder is a publish.Session.
type folder struct {
	*project.Output
	layout  layout
	looking bool
	scratch string
	names   int
}

func (t target) Open(_ context.Context, purpose publish.Purpose) (publish.Session, error) {
	f := &folder{Output: t.output, layout: t.layout, looking: purpose == publish.Look}
	// Its name is the same in each run, which so clears what a killed one left.
	f.scratch = filepath.Join(f.Folder(), fmt.Sprintf(".tidemark-%.4x", sha256.Sum256([]byte(f.Path(f.Name)))))
	if _, err := os.Stat(f.Folder() + string(filepath.Separator)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; correct `to`", err)
	}
	if f.looking {
		return f, nil
	}
	return f, os.RemoveAll(f.scratch)
}

func (f *folder) Holds(_ context.Context, object publish.Object) (publish.Position, error) {
	return f.layout.holds(f, object)
}

func (f *folder) Deliver(ctx context.Context, from mart.Snapshot, deliveries []*publish.Delivery) error {
	if err := os.MkdirAll(f.scratch, 0o777); err != nil {
		return fmt.Errorf("cannot write in %s (%w); correct `to`, or the folder's permissions", f.Folder(), errors.Unwrap(err))
	}
	place, err := f.layout.prepare(ctx, f, from, deliveries)
	if err != nil {
		return err
	}
	return place()
}

func (f *folder) Close() {
	if !f.looking {
		_ = os.RemoveAll(f.scratch) // or else the next run does
	}
}

// temporary returns a new path in the scratch folder. It has no extension that a reader's glob could match.
func (f *folder) temporary() string {
	f.names++
	return filepath.Join(f.scratch, strconv.Itoa(f.names))
}

// each prepares every delivery before it places any, so that a refused value leaves all files as they were.
func each(deliveries []*publish.Delivery, prepare func(*publish.Delivery) (func() error, error)) (func() error, error) {
	places := make([]func() error, len(deliveries))
	for i, d := range deliveries {
		var err error
		if places[i], err = prepare(d); err != nil {
			return nil, fmt.Errorf("%s: %w", d.Name, err)
		}
	}
	return func() error {
		for i, place := range places {
			if err := place(); err != nil {
				return fmt.Errorf("%s: %w", deliveries[i].Name, err)
			}
		}
		return nil
	}, nil
}

// replace moves a finished file to its place, with the permissions of the one that was there.
func replace(temporary, path string) error {
	file, err := os.OpenFile(temporary, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if old, err := os.Stat(path); err == nil {
		_ = file.Chmod(old.Mode().Perm()) // some shares have no modes
	}
	if err := errors.Join(file.Sync(), file.Close(), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
		return err
	}
	if err := os.Rename(temporary, path); err != nil {
		return fmt.Errorf("cannot replace %s (%w); close it in other programs, or check its permissions", path, errors.Unwrap(err))
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // Windows cannot sync a folder
		return dir.Close()
	}
	return nil
}

// seal is a digest of the sizes and times of those of the files that exist.
func seal(paths ...string) string {
	digest := sha256.New()
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(digest, filepath.Base(filepath.Dir(path)), info.Name(), info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%.12x", digest.Sum(nil))
}

// sealed returns the position that the mart last saw, if the files are as they were then.
func sealed(object publish.Object, paths ...string) (publish.Position, error) {
	switch object.Last.Seal {
	case "":
		return publish.Position{}, publish.Absent
	case seal(paths...):
		return object.Last, nil
	}
	return publish.Position{}, publish.Tampered
}

// single is a file for each object, which is written whole.
type single struct{}

func (single) holds(f *folder, object publish.Object) (publish.Position, error) {
	return sealed(object, f.Path(object.Name))
}

func (single) prepare(ctx context.Context, f *folder, from mart.Snapshot, deliveries []*publish.Delivery) (func() error, error) {
	return each(deliveries, func(d *publish.Delivery) (func() error, error) {
		temporary, path := f.temporary(), f.Path(d.Name)
		return func() error {
			err := replace(temporary, path)
			d.Position.Seal = seal(path)
			return err
		}, f.write(ctx, from, d.Object, temporary)
	})
}

func (f *folder) write(ctx context.Context, from mart.Snapshot, object publish.Object, path string) error {
	switch f.Format {
	case project.QVD:
		return f.writeQVD(ctx, from, object, path)
	case project.XLSX:
		return f.writeXLSX(ctx, from, object, path)
	case project.CSV:
		return f.writeCSV(ctx, from, object.Fields(), object.Table, path)
	}
	return writeParquet(ctx, from, object.Fields(), object.Table, mart.File{Path: path})
}
