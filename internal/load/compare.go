package load

import (
	"context"
	"fmt"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/project"
	"tidemark/internal/source"
)

// comparison is how a read differs from a loaded table.
type comparison struct {
	difference mart.Difference
	staged     mart.Relation  // the rows read that count
	later      mart.Relation  // rows to write over those with their keys, besides the difference
	reshaped   *mart.Relation // the held rows in a new shape, to which the difference applies
	previous   mart.Relation  // the source's previous contents, where they decide
	newBatch   bool           // the read replaces those
}

func (g *reading) sameShape() bool {
	return heldShape(g.held).Equal(g.plan.Shape) && g.held.LoadedAt == g.table.LoadedAt
}

// idle reports whether the read brought nothing to compare.
func (g *reading) idle() bool {
	return g.sameShape() && !g.foundAny() && g.retracted == nil && g.outside == nil
}

// compare changes nothing, so it also serves previews. With overwrite, it sets
// aside the rows that are sure to differ, whose old values nobody needs.
func (g *reading) compare(ctx context.Context, w mart.Workspace, load *mart.Load, overwrite bool) (c comparison, err error) {
	start, read, sameShape := time.Now(), g.staged(), g.sameShape()
	if err := g.guardEmpty(read); err != nil {
		return c, err
	}
	if g.retracted != nil {
		if read.Deleted, err = g.retractions(ctx, w, read, sameShape); err != nil {
			return c, err
		}
	}
	if c.staged = read.Staged; sameShape && !g.foundAny() && read.Deleted.Rows == 0 && g.outside == nil {
		return c, nil
	}
	var outside mart.Relation
	if read.Staged, outside, err = g.usableRows(ctx, w, load); err != nil {
		return c, err
	}
	c.staged, read.Held = read.Staged, g.stored()
	if !sameShape {
		reshaped, err := g.reshape(ctx, w, read)
		if err != nil {
			return c, err
		}
		c.reshaped, read.Held = &reshaped, reshaped
	}
	if g.purpose == toBackfill {
		c.later = read.Staged
		return c, nil
	}
	if c.previous = read.Held; g.held.Contents.Apart {
		c.previous = mart.Relation{Name: w.Name(contentsOf(g.table.Name)), Rows: g.held.Contents.Rows}
		if !sameShape {
			c.previous, err = w.Compute(ctx, read.Reshaped(c.previous.Name, heldShape(g.held).Columns, nil))
		}
	}
	read.Held = g.withoutKept(w, read.Held, read.Staged.Name)
	if err == nil {
		err = g.narrow(ctx, w, &read, c.previous, outside)
	}
	if err == nil && overwrite && sameShape && read.Deleted.Rows == 0 {
		c.later, read.Staged, err = read.SplitLater(ctx, w, g.held.LoadedUntil)
	}
	switch {
	case err != nil || read.Extent != source.Whole && read.Staged.Rows+read.Deleted.Rows == 0:
	case g.judgedByContents() && read.Extent == source.Whole:
		batches := g.table.Batches && !g.redefined && !g.held.Partial && len(g.held.Key) == 0
		// A file's batches are told by its position. A database's contents are partial only from before `batches` was set.
		previous := apply.Contents{Relation: c.previous, Partial: g.held.Contents.Partial && (!batches || g.table.File == ""), Batches: batches}
		previous.Unknown = g.table.Batches && !batches
		c.difference, c.newBatch, err = read.CompareContents(ctx, w, previous)
		if known := read.Staged.Rows - c.difference.Added; err == nil && previous.Unknown && known > 0 {
			load.Notes = append(load.Notes, fmt.Sprintf("%d rows were loaded under the table's former definition, and are not added again", known))
		}
	case read.Mode == project.Append && len(read.Key) > 0:
		if c.difference, err = read.Compare(ctx, w); err == nil {
			err = guardReusedKeys(ctx, w, read, c.difference, load)
		}
	default:
		c.difference, err = read.Compare(ctx, w)
	}
	count(load, c.difference)
	step(load, "compare", load.Inserted+load.Updated+load.Deleted, start)
	return c, err
}

// guardEmpty stops a mirror from following a source that suddenly reads as
// empty, which is more often an accident than a wish.
func (g *reading) guardEmpty(read apply.Read) error {
	empty := g.outcome.Empty || read.Extent == source.Whole && read.Staged.Rows == 0
	expected := g.outcome.Witnessed || g.subset != "" || g.redefined && g.table.Where != ""
	if !empty || expected || read.Held.Rows == 0 || read.Mode.KeepsRows() || g.table.AllowEmpty || g.run.AllowEmpty {
		return nil
	}
	return fmt.Errorf("the source reads as empty, while the mart holds %d rows; nothing was removed. "+
		"If that is right, refresh with --allow-empty, or set `allow_empty: true`", read.Held.Rows)
}

// guardReusedKeys minds the rows that append passes over because their keys are loaded.
func guardReusedKeys(ctx context.Context, w mart.Reader, read apply.Read, d mart.Difference, load *mart.Load) error {
	if d.Added == read.Staged.Rows {
		return nil
	}
	other, same, err := read.Revised(ctx, w)
	switch other -= d.Updated; {
	case err != nil || other <= 0:
	case read.Extent == source.Whole && same == 0 && other > 1:
		err = fmt.Errorf("the source shares no row with the mart, yet %d of its keys are already loaded, so append would lose those rows; "+
			"set `key: []` if the source reuses its keys for new rows, or `mode: upsert` if they are updates", other)
	default:
		load.Notes = append(load.Notes, fmt.Sprintf("%d rows have other values at the source; mode append keeps them as first loaded", other))
	}
	return err
}

// uniqueRows returns the staged rows, with one for each key.
func (g *reading) uniqueRows(ctx context.Context, w mart.Workspace, load *mart.Load) (mart.Relation, error) {
	read := g.staged()
	if g.plan.Unique {
		return read.Staged, nil
	}
	return onePerKey(ctx, w, read, load)
}

func onePerKey(ctx context.Context, w mart.Workspace, read apply.Read, load *mart.Load) (mart.Relation, error) {
	if len(read.Key) == 0 || read.Staged.Rows < 2 {
		return read.Staged, nil
	}
	rows, err := read.OnePerKey(ctx, w)
	if repeats := read.Staged.Rows - rows.Rows; err == nil && repeats > 0 {
		load.Notes = append(load.Notes, fmt.Sprintf("%d rows repeat a key, and give way to an equal or later row", repeats))
	}
	return rows, err
}
