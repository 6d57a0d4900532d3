package file

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"tidemark/internal/project"
	"tidemark/internal/source/file/format"
)

func (f files) Discover(ctx context.Context) ([]project.Table, error) {
	info, err := os.Stat(f.root)
	if err != nil {
		return nil, err
	}
	pattern := f.root
	if info.IsDir() {
		pattern = filepath.Join(f.root, "**", "*")
	}
	matches, err := find(pattern)
	if err != nil {
		return nil, err
	}
	var tables []project.Table
	for _, m := range matches {
		stem, extension := splitName(m.path)
		if info.IsDir() && formats[extension] == nil {
			continue
		}
		// Any other fault is left for the first refresh to report.
		if table := (project.Table{Name: stem, File: m.path}); !errors.Is(f.settle(ctx, &table), errNoColumns) {
			tables = append(tables, table)
		}
	}
	return tables, ctx.Err()
}

// settle gives a table the options that its file needs, until no doubt is left.
func (f files) settle(ctx context.Context, table *project.Table) error {
	for last := ""; ; {
		_, err := f.Describe(ctx, table)
		doubt, ok := errors.AsType[*format.Doubt](err)
		if !ok || doubt.Message == last {
			return err
		}
		doubt.Settle(table)
		last = doubt.Message
	}
}
