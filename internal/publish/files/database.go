package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"tidemark/internal/mart"
	"tidemark/internal/publish"
)

// database is one DuckDB file of all the objects. Changes go into a copy that
// then takes its name, so the file is never opened here and readers keep the one they have.
type database struct{}

func (database) holds(f *folder, object publish.Object) (publish.Position, error) {
	return sealed(object, f.Path(object.Name))
}

func (database) prepare(ctx context.Context, f *folder, from mart.Snapshot, deliveries []*publish.Delivery) (func() error, error) {
	if !slices.ContainsFunc(deliveries, (*publish.Delivery).Changes) {
		return func() error { return nil }, nil
	}
	temporary, path := f.temporary(), f.Path(f.Name)
	if slices.ContainsFunc(deliveries, func(d *publish.Delivery) bool { return !d.Whole }) {
		if err := copyFile(path, temporary, ""); err != nil {
			return nil, err
		}
	}
	var tables []mart.Copy
	for _, d := range deliveries {
		if d.Changes() {
			table, err := tableCopy(ctx, from, d)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", d.Name, err)
			}
			tables = append(tables, table)
		}
	}
	return func() error {
		// A reader that opened the old file for writing may have left a log, which does not fit the new one.
		if err := os.Remove(path + ".wal"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		err := replace(temporary, path)
		for _, d := range deliveries {
			d.Position.Seal = seal(path)
		}
		return err
	}, from.ExportTables(ctx, temporary, tables)
}

func tableCopy(ctx context.Context, w mart.Workspace, d *publish.Delivery) (mart.Copy, error) {
	if d.Whole {
		return mart.Copy{Name: d.Name, Rows: "FROM " + d.Table}, nil
	}
	const stale = "EXISTS (FROM %s AS d WHERE d.%s < 0 AND %s)"
	table := mart.Copy{Name: d.Name, Stale: fmt.Sprintf(stale, d.Change.Name, mart.Weight, d.Change.ByKey.On("t", "d")), Rows: mart.Copies(d.Columns, d.Change.Name)}
	if len(d.Key) > 0 {
		return table, nil
	}
	match, err := mart.NewMatch(ctx, w, d.Change.Name, d.Columns)
	if err != nil {
		return table, err
	}
	table.Stale = fmt.Sprintf(stale, d.Change.Name, mart.Weight, match.OnIdentical("t", "d"))
	edits, err := d.BagEdits(ctx, w)
	if edits.Inserted.Rows > 0 {
		table.Rows = "FROM " + edits.Inserted.Name
	}
	return table, err
}
