package postgres

import (
	"context"
	"fmt"

	"tidemark/internal/source"
	"tidemark/internal/source/fingerprint"
)

// keylessAppend reads a table for which a row delivered twice would be kept twice.
// Where new rows cannot be told from old, it reads all and the loader judges them by content.
func (r *read) keylessAppend(ctx context.Context) error {
	why := r.mustReadWhole()
	switch {
	case r.Batches:
		why = "each changed content is a new batch"
	case r.withoutXmin() != "" && why == "" && r.cursorIsUsable() && shapeOf(r.columns).Has(r.cursor.Name):
		return r.byCursor(ctx, source.Changed) // equal rows have equal cursors, so all of them come or none
	case r.withoutXmin() != "":
		why = r.withoutXmin() + r.cursorExcuse()
	case r.relation.Kind == "m":
		why = "refreshing a materialized view gives its old rows a new xmin"
	default:
		return r.addedRows(ctx, why)
	}
	return r.whole(ctx, why)
}

func (r *read) addedRows(ctx context.Context, why string) error {
	if err := r.findAlias(ctx); err != nil {
		return err
	}
	switch {
	case why != "":
	case r.drift.invalid != "":
		why = r.drift.invalid
	case r.drift.altered:
		why = "ALTER TABLE may have given old rows a new xmin"
	case r.previous.Alias < r.snapshot.window.high:
		why = "transaction ids have come round to those of old rows"
	case r.drift.restarted || r.drift.attached != nil:
		return r.withDoubtfulRows(ctx)
	case r.cursorIsUsable():
		return r.byCursor(ctx, source.Added)
	default:
		return r.added(ctx, r.newRows())
	}
	return r.whole(ctx, why)
}

func (r *read) added(ctx context.Context, condition string) error {
	if err := r.beginXmin(ctx, source.Added, condition, ""); err != nil {
		return err
	}
	return r.countAndCopy(ctx, condition)
}

// withDoubtfulRows settles by their content the rows with an old xmin that may be
// new all the same: in an attached partition, or on a server restored from a copy.
func (r *read) withDoubtfulRows(ctx context.Context) error {
	doubtful := "NOT (" + r.newRows() + ")"
	if !r.drift.restarted {
		doubtful = and(doubtful, inMembers(r.drift.attached))
	}
	if err := r.beginXmin(ctx, source.Added, r.newRows(), ""); err != nil {
		return err
	}
	d, err := fingerprint.Compare(ctx, r.fingerprints(doubtful), r.target, fingerprint.NewLayout(r.shape(), false, r.estimatedRows()))
	if err != nil {
		return err
	}
	missing, err := d.Missing(ctx)
	switch {
	case err != nil:
		return err
	case missing == 0:
		r.seenHolds = true
		return r.added(ctx, r.newRows())
	case missing == d.SourceRows:
		return r.added(ctx, r.newRows()+" OR "+doubtful)
	}
	return r.whole(ctx, "some rows with an old xmin were never loaded")
}

// findAlias notes when a new transaction's id could equal an old row's xmin, which
// keeps only 32 bits. It scans only on a server whose ids are near that point.
func (r *read) findAlias(ctx context.Context) error {
	const round = 1 << 32
	w := r.snapshot.window
	if r.alias = round; r.drift.doubt() == "" && r.drift.attached == nil {
		r.alias = max(r.previous.Alias, round)
	}
	if r.alias > w.high+maxWindow {
		return nil
	}
	// Rows still to come are no older than the horizon.
	r.alias = w.low + round
	return r.snapshot.session.visit(ctx, fmt.Sprintf("SELECT min((t.xmin::text::int8 - %d) & %d)%s", uint32(w.high), round-1, r.rows()), func(c cells) {
		if c[0] != nil {
			r.alias = min(r.alias, w.high+uint64(c.int(0)))
		}
	})
}
