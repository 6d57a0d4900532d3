package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/publish"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// partitions is a folder for each object, laid out as Hive does it: year=2026/data.parquet.
type partitions struct{}

const (
	partitionFile = "data.parquet"
	nullPartition = "__HIVE_DEFAULT_PARTITION__"
	maxFolderName = 255 // bytes, on the common file systems
	maxPartitions = 100_000
	// partitionsAtOnce bounds memory, as DuckDB takes a block of 256 KiB or more for each that a statement writes.
	partitionsAtOnce = 2000

	numberColumn = mart.Reserved + "_number"
	pathColumn   = mart.Reserved + "_path"
)

// partitionsIn lists, in order, the files below a folder that are laid out as partitions.
func partitionsIn(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		switch name := entries[i].Name(); {
		case entries[i].IsDir() && strings.Contains(name, "="):
			var below []string
			below, err = partitionsIn(filepath.Join(dir, name))
			paths = append(paths, below...)
		case name == partitionFile && strings.Contains(filepath.Base(dir), "="):
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

func (partitions) holds(f *folder, object publish.Object) (publish.Position, error) {
	for _, c := range object.Columns.Pick(f.PartitionBy...) {
		if t := c.Type; !t.IsExactNumber() && !t.IsMoment() && (t.Dims > 0 || t.Kind != schema.Text && t.Kind != schema.Bool && t.Kind != schema.UUID) {
			return publish.Position{}, fmt.Errorf("`partition_by` names %q, which is %s; choose a column of text, whole numbers or dates", c.Name, t)
		}
	}
	if len(object.Columns) == len(f.PartitionBy) {
		return publish.Position{}, errors.New("`partition_by` names all its columns, which leaves none for the files; remove one")
	}
	paths, err := partitionsIn(f.Path(object.Name))
	if err != nil {
		return publish.Position{}, err
	}
	return sealed(object, paths...)
}

func (partitions) prepare(ctx context.Context, f *folder, from mart.Snapshot, deliveries []*publish.Delivery) (func() error, error) {
	return each(deliveries, func(d *publish.Delivery) (func() error, error) {
		if !d.Changes() {
			return func() error { return nil }, nil
		}
		written, err := f.writePartitions(ctx, from, d)
		return func() error { return f.placePartitions(d, written) }, err
	})
}

// partitionPath is the SQL of a row's folder. Escaping leaves a value no slash,
// and its column's name in front keeps it from being "..".
func partitionPath(fields []publish.Field) string {
	return sqltext.Join(fields, " || '/' || ", func(f publish.Field) string {
		start := strings.ReplaceAll(url.QueryEscape(f.Name), "+", "%20") + "="
		room := maxFolderName - len(start) - 2
		value := f.AsText().Refuse(fmt.Sprintf("strlen($) > %d AND strlen(url_encode($)) > %d", room/3, room), "that is too long for the name of a folder").SQL
		// Text that spells NULL gets its first letter escaped, as readers would otherwise take it for one.
		return fmt.Sprintf(`%s || coalesce(CASE WHEN upper(%s) IN ('NULL', '%s') THEN '%%' || hex(%[2]s[1]) || %[2]s[2:] ELSE url_encode(%[4]s) END, '%[3]s')`,
			sqltext.String(start), f.AsText().SQL, nullPartition, value)
	})
}

// writePartitions returns the new file of each partition that the delivery touches, by its path, or "" where no row is left.
func (f *folder) writePartitions(ctx context.Context, from mart.Snapshot, d *publish.Delivery) (map[string]string, error) {
	by, rows := d.Columns.Pick(f.PartitionBy...), d.Change.Name
	if d.Whole {
		rows = d.Table
	}
	fields := d.Fields()
	var named []publish.Field
	for _, c := range by {
		named = append(named, fields[d.Columns.Index(c.Name)])
	}
	touched, err := from.Compute(ctx, fmt.Sprintf("SELECT %s, %s AS %s, row_number() OVER () AS %s FROM (SELECT DISTINCT ON (%[1]s) * FROM %[5]s AS t) AS t",
		sqltext.Columns("t", by), partitionPath(named), pathColumn, numberColumn, rows))
	if err != nil || touched.Rows == 0 {
		return nil, err
	}
	if touched.Rows > maxPartitions {
		return nil, fmt.Errorf("it would have %d partitions, and the limit is %d; give `partition_by` coarser columns", touched.Rows, maxPartitions)
	}
	match, err := mart.NewMatch(ctx, from, touched.Name, by)
	if err != nil {
		return nil, err
	}
	fields = append(slices.DeleteFunc(fields, func(f publish.Field) bool { return by.Has(f.Name) }),
		publish.Field{Column: schema.Column{Name: numberColumn}, SQL: numberColumn})
	listed, err := mart.Texts(ctx, from, "SELECT "+pathColumn+", "+sqltext.Text(numberColumn)+" AS number FROM "+touched.Name+" ORDER BY "+numberColumn)
	if err != nil {
		return nil, err
	}
	written := make(map[string]string, len(listed))
	for some := range slices.Chunk(listed, partitionsAtOnce) {
		split := mart.File{Path: f.temporary(), SplitBy: numberColumn}
		numbered := fmt.Sprintf("(SELECT t.*, p.%s FROM %s AS t JOIN %s AS p ON %s WHERE p.%[1]s BETWEEN %[5]s AND %s)",
			numberColumn, d.Table, touched.Name, match.On("t", "p"), some[0][1], some[len(some)-1][1])
		err = writeParquet(ctx, from, fields, numbered, split)
		for i := 0; i < len(some) && err == nil; i++ {
			written[filepath.Join(f.Path(d.Name), some[i][0], partitionFile)], err = f.oneFile(ctx, from, filepath.Join(split.Path, numberColumn+"="+some[i][1]))
		}
		if err != nil {
			return nil, err
		}
	}
	return written, nil
}

// oneFile returns a file with the rows of all those in a folder, since only one can be replaced at a stroke.
func (f *folder) oneFile(ctx context.Context, from mart.Snapshot, dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case len(entries) == 1:
		return filepath.Join(dir, entries[0].Name()), nil
	}
	merged := f.temporary()
	paths := sqltext.List(entries, func(e os.DirEntry) string { return sqltext.String(filepath.Join(dir, e.Name())) })
	return merged, from.Export(ctx, "FROM read_parquet(["+paths+"], hive_partitioning = false)", mart.File{Path: merged})
}

func (f *folder) placePartitions(d *publish.Delivery, written map[string]string) error {
	dir := f.Path(d.Name)
	before, err := partitionsIn(dir)
	if err = errors.Join(err, os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	present := make(map[string]bool, len(before))
	for _, path := range before {
		file, touched := written[path]
		if present[path] = true; file != "" || !touched && !d.Whole {
			continue
		}
		if err := os.Remove(path); err != nil {
			return err
		}
		for empty := filepath.Dir(path); empty != dir && os.Remove(empty) == nil; {
			empty = filepath.Dir(empty)
		}
	}
	for path, file := range written {
		if file == "" {
			continue
		}
		if _, err := os.Stat(path); err == nil && !present[path] {
			return fmt.Errorf("%s is already there under another spelling, or through a link; give `partition_by` a column whose values differ in more than letter case", path)
		}
		if err := replace(file, path); err != nil {
			return err
		}
	}
	after, err := partitionsIn(dir)
	d.Position.Seal = seal(after...)
	return err
}
