package postgres

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"tidemark/internal/source"
	"tidemark/internal/source/fingerprint"
	"tidemark/internal/sqltext"
)

// keylessAppend reads a table for which a row delivered twice would be kept twice.
// Where new rows cannot be told from old, it reads all and the loader judges them by content.
func (r *read) keylessAppend(ctx context.Context) error {
	why := r.mustReadWhole()
	switch {
	case r.comparing():
		if err := r.compare(ctx, askedFor); err != nil || r.withoutXmin() != "" {
			return err
		}
		return cmp.Or(r.findAlias(ctx), r.noteAllWriters(ctx))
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
	if r.request.Position != nil && r.reshaped() {
		why = "" // old rows can still be told from new
	}
	switch {
	case why != "":
	case r.drift.invalid != "" && !r.drift.redefined:
		why = r.drift.invalid
	case r.drift.altered:
		why = "ALTER TABLE may have given old rows a new xmin"
	case r.previous.Alias < r.snapshot.window.high:
		why = "transaction ids have come round to those of old rows"
	case r.reshaped() && (r.drift.restarted || r.drift.attached != nil || r.filter.unsteady != ""):
		why = r.mustReadWhole()
	case r.reshaped():
		return r.addedInNewShape(ctx)
	case r.drift.restarted && r.previous.Capture != nil: // updates were passed over, so old rows may well be missing
		return r.withEnteredRows(ctx, r.drift.doubt())
	case r.drift.restarted || r.drift.attached != nil:
		return r.withDoubtfulRows(ctx)
	case r.filter.unsteady != "":
		return r.withEnteredRows(ctx, r.filter.unsteady)
	case r.previous.Unsure > r.previous.Horizon.Low:
		return r.withEnteredRows(ctx, "transactions were open when capture was last used")
	case r.cursorIsUsable():
		return r.byCursor(ctx, source.Added)
	default:
		r.seenHolds = true
		return r.added(ctx, r.newRows())
	}
	if err := r.whole(ctx, why); err != nil || !r.positionOnly() {
		return err
	}
	return r.noteAllWriters(ctx)
}

// noteAllWriters counts all the snapshot's rows as delivered, for a read that does not fetch them all.
func (r *read) noteAllWriters(ctx context.Context) error {
	if !r.tracksWriters() {
		return nil
	}
	w := r.snapshot.window
	return r.snapshot.session.visit(ctx, "SELECT DISTINCT t.xmin::text"+r.unfiltered(horizon{Low: w.low}.newRows(w.high)),
		func(c cells) { r.writers.note(uint32(c.int(0)), w) })
}

// addedInNewShape reads all while the source has every loaded row, so that they
// get their values for a new column. Once it has lost some, only xmin can tell the new ones.
func (r *read) addedInNewShape(ctx context.Context) error {
	if err := r.beginXmin(ctx, source.Added, r.newRows(), ""); err != nil {
		return err
	}
	held, err := r.target.Count(ctx)
	if err != nil {
		return err
	}
	var old int64
	if err := r.snapshot.session.visit(ctx, "SELECT count(*)"+r.rows("NOT ("+r.newRows()+")"), func(c cells) { old = c.int(0) }); err != nil {
		return err
	}
	added := shapeOf(r.columns).Without(r.request.Held.Columns.Names()...)
	if len(added) > 0 && old == held {
		return r.whole(ctx, r.mustReadWhole())
	}
	if len(added) > 0 {
		r.notes = append(r.notes, fmt.Sprintf("%s is NULL in the %d rows loaded before, as the source has lost some and there is no key to match the rest by",
			strings.Join(added.Names(), ", "), held))
	}
	r.seenHolds = true
	return r.added(ctx, r.newRows())
}

// withEnteredRows adds the new rows, and the old ones that the mart lacks.
func (r *read) withEnteredRows(ctx context.Context, why string) error {
	if err := r.beginXmin(ctx, source.Added, r.newRows(), "; fingerprints find older rows that are missing, as "+why); err != nil {
		return err
	}
	d, err := fingerprint.Compare(ctx, r.fingerprints("NOT ("+r.newRows()+")"), r.target, fingerprint.NewLayout(r.shape(), false, r.estimatedRows()))
	if err == nil {
		err = d.AddMissing(ctx)
	}
	if err != nil {
		return err
	}
	return r.countAndCopy(ctx, r.newRows())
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
		doubtful = sqltext.And(doubtful, inMembers(r.drift.attached))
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
	return r.snapshot.session.visit(ctx, fmt.Sprintf("SELECT min((t.xmin::text::int8 - %d) & %d)%s", uint32(w.high), round-1, r.unfiltered()), func(c cells) {
		if c[0] != nil {
			r.alias = min(r.alias, w.high+uint64(c.int(0)))
		}
	})
}
