package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/change"
	"tidemark/internal/sqltext"
)

const (
	// rowsPerLookup is how many rows a scan passes in the time that it takes to look one up.
	rowsPerLookup      = 50
	indexRowsPerLookup = 8
	fewLookups         = 500 // cost less than finding out whether a range would do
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
		return source.Unfit("some changes lack the columns that identify their rows; " + source.RunInstall + " if this repeats")
	case appended && r.Where != "" && counts[opAfter] > 0:
		return source.Unfit("an update may have brought rows within its condition")
	case appended:
		return r.followInserts(ctx, f, counts[opDelete]+counts[opTruncate] > 0 || r.drift.rewritten != nil)
	case counts[opTruncate] > 0:
		r.witnessed = true
		return source.Unfit("the table was truncated")
	case r.Capture == project.ByTrigger && r.relation.hasHeirs() && r.drift.rewritten != nil:
		return source.Unfit("a partition was truncated or rewritten")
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
		return source.Unfit("many rows changed, and no index proves the key unique")
	}
	span, err := r.denseSpan(ctx, f, changes)
	if err != nil {
		return err
	}
	how, condition := "names the keys that changed, and their rows are fetched from the snapshot", "/* the key is among those captured */"
	if span != "" {
		how, condition = "names the keys that changed; they lie so close together that xmin picks their rows from one range", sqltext.And(span, r.newRows())
	} else if scan {
		how, condition = "names the keys that changed; they are so many that a scan by xmin fetches their rows faster", r.newRows()
	}
	if err := r.beginCaptured(ctx, source.Changed, how, condition); err != nil || changes == 0 {
		return err
	}
	var keys change.Net // weighs how often each may have left
	defer keys.Close()
	left := false
	err = f.each(r.previous.Capture.Seen, func(op byte, key change.Image) error {
		switch {
		case !r.Mode.KeepsRows() && (op == opDelete || op == opBefore || r.Where != ""):
			left = true
			return keys.Add(key, 1)
		case scan || span != "":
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
		return r.copyAll(ctx, r.columns, condition, r.openRows(ctx))
	case span != "":
		return r.snapshot.alone(ctx, func(w *worker, _ string) error { return r.copy(ctx, w, r.columns, condition, r.openRows(ctx)) })
	}
	return r.fetch(ctx, f, &keys)
}

// denseSpan returns a range of the index's first column that holds all the changed
// keys and, as far as the planner knows, few others; or else nothing.
func (r *read) denseSpan(ctx context.Context, f *feed, changes int64) (string, error) {
	if !r.unique || changes < fewLookups || changes > chunkImages && changes > r.estimatedRows()/rowsPerLookup {
		return "", nil
	}
	first := r.column(r.relation.enforcedKey(r.Key)[0])
	if !first.Type.IsInteger() {
		return "", nil
	}
	at := slices.IndexFunc(f.columns, func(a attribute) bool { return a.Name == first.Name })
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	err := f.each(r.previous.Capture.Seen, func(_ byte, key change.Image) error {
		var value []byte
		for range at + 1 {
			value, key = key.Next()
		}
		n, err := strconv.ParseInt(string(value), 10, 64)
		low, high = min(low, n), max(high, n)
		return err
	})
	if err != nil {
		return "", err
	}
	span := fmt.Sprintf("t.%s BETWEEN %d AND %d", sqltext.Name(first.Name), low, high)
	var plans []struct {
		Plan struct {
			Rows float64 `json:"Plan Rows"`
		}
	}
	var decodeErr error
	err = r.snapshot.session.visit(ctx, "EXPLAIN (FORMAT json) SELECT"+r.unfiltered(span), func(c cells) { decodeErr = json.Unmarshal(c[0], &plans) })
	if err = cmp.Or(err, decodeErr); err != nil || plans[0].Plan.Rows > float64(changes*indexRowsPerLookup) {
		return "", err
	}
	return span, nil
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
				return source.Unfit("a changed key holds NULL")
			}
			if statements > 1 && r.unique && !spelledOneWay(f.columns) {
				return source.Unfit("many rows changed, and their keys can be spelled in several ways")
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
		return source.Unfit("it has no key, and the values of virtual columns are not captured")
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
