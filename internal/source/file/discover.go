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
		tables = append(tables, f.propose(ctx, project.Table{Name: stem, File: m.path})...)
	}
	return tables, ctx.Err()
}

// propose returns the tables in a file. Faults are left for the first refresh to report.
func (f files) propose(ctx context.Context, table project.Table) (tables []project.Table) {
	err := f.settle(ctx, &table)
	sheets, several := errors.AsType[format.Sheets](err)
	if !several && !errors.Is(err, errNoColumns) {
		return []project.Table{table}
	}
	for _, sheet := range sheets {
		one := table
		one.Name, one.Sheet = table.Name+"_"+sheet, sheet
		tables = append(tables, f.propose(ctx, one)...)
	}
	return tables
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
