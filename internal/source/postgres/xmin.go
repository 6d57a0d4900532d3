package postgres

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"tidemark/internal/source"
	"tidemark/internal/source/fingerprint"
	"tidemark/internal/sqltext"
)

// scanBlocks bounds the list of ctids that one statement returns.
const scanBlocks = 16384

// tracksWriters reports whether some rows may come from transactions that the next horizon will not have passed.
func (r *read) tracksWriters() bool {
	return r.withoutXmin() == "" && r.snapshot.window.low < r.snapshot.window.high
}

// newRows is the condition that a row was written since the last read.
func (r *read) newRows() string { return r.previous.Horizon.newRows(r.snapshot.window.high) }

// changedRows adds to newRows the rows of partitions that were attached or rewritten.
func (r *read) changedRows() string {
	if suspect := slices.Concat(r.drift.attached, r.drift.rewritten); suspect != nil {
		return r.newRows() + " OR " + inMembers(suspect)
	}
	return r.newRows()
}

func (r *read) beginXmin(ctx context.Context, extent source.Extent, condition, more string) error {
	reason := "The source scans for rows whose xmin shows a write since the last read, and sends only those" + more + r.cursorExcuse() + "."
	return r.begin(ctx, "xmin", extent, reason, condition)
}

func (r *read) byXmin(ctx context.Context, extent source.Extent, condition string) error {
	if err := r.beginXmin(ctx, extent, condition, ""); err != nil {
		return err
	}
	return r.copyAll(ctx, r.columns, condition, r.openRows(ctx))
}

// countAndCopy counts the rows in the same scan that finds where those that meet a condition lie, and then fetches these.
func (r *read) countAndCopy(ctx context.Context, condition string) error {
	scan := "SELECT count(*), array_agg(t.ctid) FILTER (WHERE " + condition + ")"
	r.log(scan + r.rows())
	var total atomic.Int64
	err := r.inParallel(ctx, scanBlocks, func(w *worker, piece string) error {
		var rows int64
		var ctids string
		err := w.visit(ctx, scan+r.rows(piece), func(c cells) { rows, ctids = c.int(0), c.text(1) })
		if total.Add(rows); err != nil || ctids == "" {
			return err
		}
		// Each ctid is tried in every partition, and costs several times a row scanned.
		if int64(strings.Count(ctids, "(")*len(r.relation.Members))*10 < rows {
			piece = "t.ctid = ANY ('" + ctids + "'::tid[])"
		}
		return r.copy(ctx, w, r.columns, sqltext.And(condition, piece), r.openRows(ctx))
	})
	r.total = total.Load()
	return err
}

// mirror follows a table with a unique key, or with none. Once its new rows are
// staged the mart has all of the source's, so equal counts prove that none was deleted.
func (r *read) mirror(ctx context.Context) error {
	extent := source.Changed
	if len(r.key) == 0 {
		extent = source.Added // a row added twice would show in the count, and be deleted
	}
	if err := r.beginXmin(ctx, extent, r.changedRows(), "; deletes show in the count, and are found by fingerprints"); err != nil {
		return err
	}
	if err := r.countAndCopy(ctx, r.changedRows()); err != nil {
		return err
	}
	held, err := r.target.Count(ctx)
	if err != nil || held == r.total {
		return err
	}
	if r.total == 0 {
		return r.whole(ctx, "the source is empty")
	}
	if held > r.total {
		d, err := fingerprint.Compare(ctx, r.fingerprints(""), r.target, fingerprint.NewLayout(r.shape(), false, min(held, (held-r.total)*rowsPerDelete)))
		if err != nil {
			return err
		}
		if missing, err := d.DeleteSurplus(ctx); err != nil || missing == 0 {
			return err
		}
	}
	return r.compare(ctx, "the mart lacks rows that the source has had all along")
}

// rowsPerDelete sizes fingerprints for a few deletes as for a small table: few buckets differ, so they may be large.
const rowsPerDelete = 1 << 14

// unprovenKey follows a table whose rows may repeat their key. A changed row then
// has to be judged with its namesakes, so xmin can only show that nothing happened.
func (r *read) unprovenKey(ctx context.Context) error {
	if err := r.beginXmin(ctx, source.Changed, r.changedRows(), "; no index proves the key unique, so any change is followed by fingerprints"); err != nil {
		return err
	}
	scan := "SELECT count(*), count(*) FILTER (WHERE " + r.changedRows() + ")"
	r.log(scan + r.rows())
	var total, changed atomic.Int64
	err := r.inParallel(ctx, anyLength, func(w *worker, piece string) error {
		return w.visit(ctx, scan+r.rows(piece), func(c cells) {
			total.Add(c.int(0))
			changed.Add(c.int(1))
		})
	})
	if r.total = total.Load(); err != nil || changed.Load() == 0 && r.total == r.previous.Rows {
		return err
	}
	return r.compare(ctx, "the table has changed, and no index proves its key unique"+r.cursorExcuse())
}
