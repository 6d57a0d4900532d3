// Package file is the source for files. It finds a table's files and what has
// changed in them, matches their columns by name, and types their cells. Each
// format only has to find a file's rows; see package format.
package file

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/file/csv"
	"tidemark/internal/source/file/format"
	"tidemark/internal/source/file/jsonl"
	"tidemark/internal/source/file/parquet"
	"tidemark/internal/source/file/qvdfile"
	"tidemark/internal/source/file/xlsx"
)

// formats are those that Discover looks for, by extension.
var formats = map[string]format.Open{
	".csv": csv.Open, ".tsv": csv.Open, ".csv.gz": csv.Open, ".tsv.gz": csv.Open,
	".jsonl": jsonl.Open, ".ndjson": jsonl.Open, ".jsonl.gz": jsonl.Open, ".ndjson.gz": jsonl.Open,
	".xlsx": xlsx.Open, ".xlsm": xlsx.Open, ".qvd": qvdfile.Open, ".parquet": parquet.Open,
}

// namedFormats apply only to files that the user has named. They may well refuse them.
var namedFormats = map[string]format.Open{".json": jsonl.Open, ".json.gz": jsonl.Open, ".xls": xlsx.Open, ".xlsb": xlsx.Open, ".ods": xlsx.Open}

// splitName returns a file's stem, and its extension in lower case, as in ".csv.gz".
func splitName(path string) (stem, extension string) {
	name := filepath.Base(path)
	if extension = filepath.Ext(name); strings.EqualFold(extension, ".gz") {
		extension = filepath.Ext(strings.TrimSuffix(name, extension)) + extension
	}
	return strings.TrimSuffix(name, extension), strings.ToLower(extension)
}

// formatOf takes a file with an unknown extension for delimited text.
func formatOf(path string) format.Open {
	_, extension := splitName(path)
	for _, open := range []format.Open{formats[extension], namedFormats[extension]} {
		if open != nil {
			return open
		}
	}
	return csv.Open
}

// files is its own snapshot, since tables of files share no state.
type files struct{ root string }

// New returns the file system as a source. Root is the file or folder that
// Discover looks at; reads go by each table's File.
func New(root string) source.Source { return files{root} }

func (f files) Snapshot(context.Context, []*project.Table) (source.Snapshot, error) { return f, nil }

func (files) Close() {}

func (files) Describe(ctx context.Context, table *project.Table) (source.Shape, error) {
	r, err := newRead(source.Request{Table: table})
	if err != nil {
		return source.Shape{}, err
	}
	if err := r.findChanges(ctx, false); err != nil {
		return source.Shape{}, err
	}
	err = r.prepare(ctx)
	return r.shape, err
}

// maxAttempts bounds the reads of files that keep being rewritten.
const maxAttempts = 4

func (files) Read(ctx context.Context, request source.Request, target source.Target) (source.Outcome, error) {
	for attempt := 1; ; attempt++ {
		r, err := newRead(request)
		if err != nil {
			return source.Outcome{}, err
		}
		outcome, err := r.run(ctx, target)
		if ctx.Err() != nil || errors.As(err, &targetError{}) {
			return outcome, err
		}
		// A file that has grown may be half rewritten, so it gets one more read. If
		// it has grown again it is a log, and what was read is a true state of it.
		changed := r.changedMeanwhile(ctx, attempt > 1)
		switch {
		case changed == "":
			return outcome, err
		case attempt == maxAttempts:
			return source.Outcome{}, fmt.Errorf("%s was rewritten during each of %d reads; refresh once it is complete, "+
				"or have it written under another name and then renamed", changed, attempt)
		}
	}
}

// targetError is one that reading the files again could not mend.
type targetError struct{ error }

func (e targetError) Unwrap() error { return e.error }

func ofTarget(err error) error {
	if err == nil {
		return nil
	}
	return targetError{err}
}
