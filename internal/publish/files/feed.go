package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/publish"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// feed is a folder of numbered files of changes for each object. Its reader may
// remove them, so the position is a file of its own, whose Seal is the last number.
//
// A batch is first given a hidden name, then counted in the position, and then
// given its real name. After a kill, the position says whether to finish or discard it.
type feed struct{}

const (
	positionFile  = ".position"
	pendingSuffix = ".pending"
	batchDigits   = 10

	batchColumn     = mart.Reserved + "_batch"
	operationColumn = mart.Reserved + "_op"
)

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func (feed) holds(f *folder, object publish.Object) (position publish.Position, err error) {
	dir := f.Path(object.Name)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return position, err
	}
	text, err := os.ReadFile(filepath.Join(dir, positionFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return position, err
	}
	var lost error
	if json.Unmarshal(text, &position) != nil {
		lost = publish.Absent
	}
	counted := number(position.Seal)
	last := max(counted, number(object.Last.Seal))
	for _, entry := range entries {
		name, pending := strings.CutSuffix(strings.TrimPrefix(entry.Name(), "."), pendingSuffix)
		digits, _, _ := strings.Cut(name, ".")
		var err error
		switch path := filepath.Join(dir, entry.Name()); {
		case len(digits) != batchDigits:
		case !pending:
			last = max(last, number(digits))
		case number(digits) == counted && f.looking:
			return position, publish.Lost("its last batch has yet to be put in place")
		case number(digits) == counted:
			err = replace(path, filepath.Join(dir, name))
		case !f.looking:
			err = os.Remove(path)
		}
		if err != nil {
			return position, err
		}
	}
	if position.Seal = strconv.FormatInt(last, 10); last > counted {
		lost = publish.Tampered
	}
	return position, lost
}

func (feed) prepare(ctx context.Context, f *folder, from mart.Snapshot, deliveries []*publish.Delivery) (func() error, error) {
	return each(deliveries, func(d *publish.Delivery) (func() error, error) {
		if !d.Changes() {
			return func() error { return f.savePosition(d) }, nil
		}
		batch, temporary := number(d.Position.Seal)+1, f.temporary()
		d.Position.Seal = strconv.FormatInt(batch, 10)
		name := fmt.Sprintf("%0*d.%s", batchDigits, batch, f.Format)
		pending := filepath.Join(f.Path(d.Name), "."+name+pendingSuffix)
		return func() error {
			if err := replace(temporary, pending); err != nil {
				return err
			}
			if err := f.savePosition(d); err != nil {
				return err
			}
			return replace(pending, filepath.Join(f.Path(d.Name), name))
		}, f.writeBatch(ctx, from, d, batch, temporary)
	})
}

func (f *folder) savePosition(d *publish.Delivery) error {
	temporary := f.temporary()
	if err := create(temporary, func(file *os.File) error { return json.NewEncoder(file).Encode(d.Position) }); err != nil {
		return err
	}
	return replace(temporary, filepath.Join(f.Path(d.Name), positionFile))
}

func (f *folder) writeBatch(ctx context.Context, from mart.Snapshot, d *publish.Delivery, batch int64, path string) error {
	var parts []string
	add := func(operation, rows string) {
		if rows != "" {
			parts = append(parts, fmt.Sprintf("SELECT '%s' AS %s, * FROM %s", operation, operationColumn, rows))
		}
	}
	if !d.Whole {
		edits := d.Edits()
		add("delete", edits.Deleted.Name)
		add("update", edits.Updated.Name)
		add("insert", edits.Inserted.Name)
	} else {
		if batch > 1 {
			add("truncate", "(SELECT "+sqltext.List(d.Columns, func(c schema.Column) string { return sqltext.Cast("NULL", c.Type) + " AS " + sqltext.Name(c.Name) })+")")
		}
		add("insert", d.Table)
	}
	fields := append([]publish.Field{
		publish.Field{Column: schema.Column{Name: batchColumn}, SQL: d.Position.Seal}.As(schema.Of(schema.Int64)),
		publish.Field{Column: schema.Column{Name: operationColumn}, SQL: operationColumn}.AsText(),
	}, d.Fields()...)
	rows := "(" + strings.Join(parts, " UNION ALL ") + ")"
	if f.Format == project.CSV {
		return f.writeCSV(ctx, from, fields, rows, path)
	}
	return writeParquet(ctx, from, fields, rows, mart.File{Path: path})
}
