package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"tidemark/internal/duckdb"
	"tidemark/internal/mart"
	"tidemark/internal/publish"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// database is one DuckDB file of all the objects. Changes go into a copy that
// then takes its name, so the file is never locked here and readers keep the one they have.
type database struct{}

// logSuffix ends the name of the log that a reader may leave, if it opened the file for writing.
const logSuffix = ".wal"

func (database) holds(f *folder, object publish.Object) (publish.Position, error) {
	return sealed(object, f.Path(f.Name), f.Path(f.Name)+logSuffix)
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
	} else if deliveries[0].Last.Seal != seal(path, path+logSuffix) {
		if err := f.guardForeign(ctx, path, deliveries[0].Last.Seal != ""); err != nil {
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
		if err := os.Remove(path + logSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		err := replace(temporary, path)
		for _, d := range deliveries {
			d.Position.Seal = seal(path)
		}
		return err
	}, from.ExportTables(ctx, temporary, tables)
}

// guardForeign refuses to replace a file with tables or views of somebody else's. It looks at a copy, which no reader has locked.
func (f *folder) guardForeign(ctx context.Context, path string, publishedBefore bool) error {
	copied := f.temporary()
	if err := copyFile(path, copied, ""); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := copyFile(path+logSuffix, copied+logSuffix, ""); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	db, err := duckdb.Open(nil)
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Exec(ctx, "ATTACH "+sqltext.String(copied)+" AS found (TYPE duckdb, READ_ONLY)"); err != nil {
		if publishedBefore && ctx.Err() == nil {
			return nil // a copy that was damaged
		}
		return fmt.Errorf("%s cannot be read as a DuckDB file, and is left alone; remove it, or choose another name (%w)", path, err)
	}
	const foreign = "SELECT table_name FROM information_schema.tables WHERE table_catalog = 'found' AND table_comment IS DISTINCT FROM '" + publish.Mark + "'"
	return conn.Scan(ctx, foreign, func(b *schema.Batch) error {
		return fmt.Errorf("%s has a table or view %q that Tidemark did not create, and is left alone; move that elsewhere, or publish to a file of its own", path, b.Vectors[0].Bytes(0))
	})
}

func tableCopy(ctx context.Context, w mart.Workspace, d *publish.Delivery) (mart.Copy, error) {
	if d.Whole {
		return mart.Copy{Name: d.Name, Comment: publish.Mark, Rows: "FROM " + d.Table}, nil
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
