package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/change"
	"tidemark/internal/sqltext"
)

const (
	// One statement takes this many images, or this many bytes of them.
	chunkImages = 20000
	chunkBytes  = 4 << 20
	// rowsPerLookup is how many rows a scan passes in the time that it takes to look one up.
	rowsPerLookup = 50
)

// follow stages a feed's changes. Captured values never go straight to the mart:
// the server selects from them, or from the table, as in any other read.
func (r *read) follow(ctx context.Context, f *feed) error {
	var counts [256]int64
	err := f.each(r.previous.Capture.Seen, func(op byte, _ change.Image) error {
		counts[op]++
		return nil
	})
	if err != nil {
		return err
	}
	appended := r.Mode == project.Append && len(r.key) == 0
	switch {
	case counts[opUnknown] > 0:
		return unfit("some changes lack the columns that identify their rows; " + runInstall + " if this repeats")
	case appended && r.Where != "" && counts[opAfter] > 0:
		return unfit("an update may have brought rows within its condition")
	case appended:
		return r.followInserts(ctx, f, counts[opDelete]+counts[opTruncate] > 0 || r.drift.rewritten != nil)
	case counts[opTruncate] > 0:
		r.witnessed = true
		return unfit("the table was truncated")
	case r.Capture == project.ByTrigger && r.relation.hasHeirs() && r.drift.rewritten != nil:
		return unfit("a partition was truncated or rewritten")
	case len(r.key) == 0:
		return r.followRows(ctx, f, map[byte]int64{opInsert: 1, opAfter: 1, opDelete: -1, opBefore: -1})
	}
	return r.followKeys(ctx, f, counts[opInsert]+counts[opAfter]+counts[opDelete])
}

func (r *read) beginCaptured(ctx context.Context, extent source.Extent, how, condition string) error {
	origin := "The write-ahead log"
	if r.Capture == project.ByTrigger {
		origin = "A change table, filled by triggers,"
	}
	return r.begin(ctx, string(r.Capture), extent, origin+" "+how+".", condition)
}

// followKeys fetches the changed keys from the snapshot. Doing so twice does no harm.
func (r *read) followKeys(ctx context.Context, f *feed, changes int64) error {
	scan := changes > chunkImages && (!r.unique || changes > r.estimatedRows()/rowsPerLookup)
	if scan && !r.unique {
		return unfit("many rows changed, and no index proves the key unique")
	}
	how, condition := "names the keys that changed, and their rows are fetched from the snapshot", "/* the key is among those captured */"
	if scan {
		how, condition = "names the keys that changed; they are so many that a scan by xmin fetches their rows faster", r.newRows()
	}
	if err := r.beginCaptured(ctx, source.Changed, how, condition); err != nil || changes == 0 {
		return err
	}
	var keys change.Net // weighs how often each may have left
	defer keys.Close()
	left := false
	err := f.each(r.previous.Capture.Seen, func(op byte, key change.Image) error {
		switch {
		case !r.Mode.KeepsRows() && (op == opDelete || op == opBefore || r.Where != ""):
			left = true
			return keys.Add(key, 1)
		case scan:
			return nil
		}
		return keys.Add(key, 0)
	})
	if err == nil && left {
		err = r.convert(ctx, f, &keys, func(weight int64) int64 { return min(weight, 1) }, r.pick(r.shape().Columns.Pick(r.key...)), "", r.openDeleted(ctx))
	}
	switch {
	case err != nil:
		return err
	case scan:
		return r.copyAll(ctx, r.columns, r.newRows(), r.openRows(ctx))
	}
	return r.fetch(ctx, f, &keys)
}

func (r *read) openDeleted(ctx context.Context) func() source.Writer {
	return func() source.Writer { return r.target.Deleted(ctx) }
}

// fetch stages the rows with these keys.
func (r *read) fetch(ctx context.Context, f *feed, keys *change.Net) error {
	key := sqltext.List(f.columns, func(a attribute) string {
		if c := r.column(a.Name); c.declared { // another type can make two keys one
			return c.expr
		}
		return "t." + sqltext.Name(a.Name)
	})
	return r.snapshot.alone(ctx, func(w *worker, _ string) error {
		if r.unique { // so the key has an index
			if err := w.exec(ctx, "SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL enable_seqscan = off"); err != nil {
				return err
			}
		}
		statements := 0
		err := f.inChunks(keys, func(int64) int64 { return 1 }, func(c *chunk) error {
			if statements++; c.nulls {
				return unfit("a changed key holds NULL")
			}
			if statements > 1 && r.unique && !spelledOneWay(f.columns) {
				return unfit("many rows changed, and their keys can be spelled in several ways")
			}
			return r.copy(ctx, w, r.columns, fmt.Sprintf("(%s) IN (SELECT %[1]s FROM %s)", key, c.relation()), r.openRows(ctx))
		})
		if err != nil {
			return err
		}
		return w.rewind(ctx)
	})
}

// spelledOneWay reports whether equal values have the same text, unlike 1.0 and 1.00,
// so that no two statements can fetch the same row.
func spelledOneWay(columns []attribute) bool {
	return !slices.ContainsFunc(columns, func(a attribute) bool {
		w := wires[a.Type]
		return w == nil || a.Collation != "" || slices.Contains([]string{"float4", "float8", "interval"}, w.name) ||
			a.Modifier < 0 && (w.name == "numeric" || w.name == "bpchar")
	})
}

// followRows nets the rows of a table with no key, giving each kind of change its weight.
func (r *read) followRows(ctx context.Context, f *feed, weights map[byte]int64) error {
	if slices.ContainsFunc(f.columns, func(a attribute) bool { return a.Formula != "" }) {
		return unfit("it has no key, and the values of virtual columns are not captured")
	}
	if err := r.beginCaptured(ctx, source.Added, "holds the rows that were added and removed, which are netted", "/* the row was captured */"); err != nil {
		return err
	}
	var rows change.Net
	defer rows.Close()
	err := f.each(r.previous.Capture.Seen, func(op byte, row change.Image) error {
		if weights[op] == 0 {
			return nil
		}
		return rows.Add(row, weights[op])
	})
	if err == nil {
		err = r.convert(ctx, f, &rows, func(weight int64) int64 { return weight }, r.columns, r.filter.sql, r.openRows(ctx))
	}
	if err != nil {
		return err
	}
	return r.convert(ctx, f, &rows, func(weight int64) int64 { return -weight }, r.columns, r.filter.sql, r.openDeleted(ctx))
}

// followInserts serves an append with no key, whose loader must learn when the source has shrunk.
func (r *read) followInserts(ctx context.Context, f *feed, shrunk bool) error {
	err := r.followRows(ctx, f, map[byte]int64{opInsert: 1})
	if err == nil && shrunk {
		err = r.snapshot.session.visit(ctx, "SELECT count(*)"+r.rows(), func(c cells) { r.total = c.int(0) })
	}
	r.alias, r.byInserts = r.previous.Alias, err == nil
	return err
}

// convert stages the images themselves, as columns of the mart.
func (r *read) convert(ctx context.Context, f *feed, net *change.Net, copies func(weight int64) int64, columns []column, filter string, open func() source.Writer) error {
	return r.snapshot.alone(ctx, func(w *worker, _ string) error {
		return f.inChunks(net, copies, func(c *chunk) error {
			return r.copySelect(ctx, w, columns, selectList(columns)+" FROM "+c.relation()+sqltext.Where(filter), open)
		})
	})
}

// chunk is some images on their way back to the server, as an array of text for each column.
type chunk struct {
	columns []attribute
	arrays  [][]byte
	images  int
	size    int
	nulls   bool
}

func (f *feed) inChunks(net *change.Net, copies func(weight int64) int64, send func(*chunk) error) error {
	c := &chunk{columns: f.columns, arrays: make([][]byte, len(f.columns))}
	err := net.Each(func(image change.Image, weight int64) error {
		for range copies(weight) {
			if c.images == chunkImages || c.size > chunkBytes {
				if err := send(c); err != nil {
					return err
				}
				c = &chunk{columns: f.columns, arrays: make([][]byte, len(f.columns))}
			}
			c.add(image)
		}
		return nil
	})
	if err != nil || c.images == 0 {
		return err
	}
	return send(c)
}

func (c *chunk) add(image change.Image) {
	c.images, c.size = c.images+1, c.size+len(image)
	for i, array := range c.arrays {
		var value []byte
		if value, image = image.Next(); value == nil {
			c.arrays[i], c.nulls = append(array, ",NULL"...), true
			continue
		}
		array = append(array, ',', '"')
		for _, b := range value {
			if b == '"' || b == '\\' {
				array = append(array, '\\')
			}
			array = append(array, b)
		}
		c.arrays[i] = append(array, '"')
	}
}

// relation is a FROM item, called t, with the table's own names and types.
func (c *chunk) relation() string {
	var arrays, values []string
	for i, a := range c.columns {
		arrays = append(arrays, fmt.Sprintf("unnest(%s::text[]) AS v%d", sqltext.String("{"+string(c.arrays[i][1:])+"}"), i))
		values = append(values, fmt.Sprintf("v%d::%s%s AS %s", i, a.TypeName, a.Collation, sqltext.Name(a.Name)))
	}
	return fmt.Sprintf("(SELECT %s FROM (SELECT %s) v) t", strings.Join(values, ", "), strings.Join(arrays, ", "))
}
