package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// refreshTable applies what was read from a table's source.
func (a *attempt) refreshTable(ctx context.Context, j *job, state *mart.State, load *mart.Load) error {
	g := j.reading
	write := a.changeTable
	if !state.Loaded() {
		write = a.createTable
	}
	if err := a.noteLoadedUntil(ctx, g.staged(), state); err != nil {
		return err
	}
	if err := write(ctx, g, state, load); err != nil {
		return err
	}
	if state.KeptBy = ""; j.Table.Mode.KeepsRows() {
		state.KeptBy = string(j.Table.Mode)
	}
	if j.subset != nil {
		a.noteSubset(j, state, load)
		return nil
	}
	state.Definition, state.Position, state.Gates = a.definition(j.Table), g.outcome.Position, a.gatesSeen(j)
	state.Partial, state.Recheck, state.Backfill, state.OutsidePosition = false, false, nil, nil
	if g.outside != nil {
		state.OutsidePosition = g.outside.outcome.Position
	}
	if g.start != nil {
		return a.addStartingRows(ctx, g, state, load)
	}
	return nil
}

// noteSubset records what a subset means for later refreshes. The position stays as it is.
func (a *attempt) noteSubset(j *job, state *mart.State, load *mart.Load) {
	g := j.reading
	if !g.held.Complete() {
		state.Partial, state.Definition = true, a.definition(j.Table)
	}
	reshaped := g.held.Rows > 0 && !heldShape(g.held).Equal(g.plan.Shape)
	state.Recheck = state.Recheck || reshaped || g.redefined && g.held.Loaded() || a.backfill == nil && load.Changed() && g.leansOnHeld()
	if a.backfill == nil {
		return
	}
	progress := *a.backfill
	if progress.Position == nil { // rows from before this position may be out of date for good
		progress.Position, state.Recheck = g.outcome.Position, g.held.Rows > 0
	}
	state.Backfill = &progress
}

func (a *attempt) noteLoadedUntil(ctx context.Context, read apply.Read, state *mart.State) (err error) {
	if len(read.Cursor) == 0 {
		state.LoadedUntil = ""
	} else if read.Staged.Rows > 0 {
		cursor := read.Cursor[0]
		highest := fmt.Sprintf("greatest(max(%s), TRY_CAST(nullif(%s, '') AS %s))", sqltext.Name(cursor.Name), sqltext.String(state.LoadedUntil), cursor.Type)
		state.LoadedUntil, err = mart.Text(ctx, a.batch, "SELECT "+sqltext.Text(highest)+" FROM "+read.Staged.Name)
	}
	return err
}

// createTable makes the first load's stage the table.
func (a *attempt) createTable(ctx context.Context, g *reading, state *mart.State, load *mart.Load) error {
	start, table := time.Now(), mart.Table{Object: state.Name}
	read := g.staged()
	rows, _, err := g.usableRows(ctx, a.batch, load)
	if err == nil && g.subset != "" && g.table.File != "" {
		rows, err = apply.Where(ctx, a.batch, rows, g.subset, true)
	}
	if err != nil {
		return err
	}
	if rows == read.Staged {
		err = a.batch.Adopt(ctx, table, g.rows.made)
	} else {
		_, err = a.batch.Create(ctx, table, "SELECT * FROM "+rows.Name)
	}
	if err == nil && g.table.LoadedAt != "" {
		err = a.batch.AddColumn(ctx, table, apply.StampColumn(g.table.LoadedAt), sqltext.Moment(a.record.StartedAt))
	}
	if err != nil {
		return err
	}
	g.recordShape(state)
	state.Rows, load.Inserted = rows.Rows, rows.Rows
	step(load, "create", rows.Rows, start)
	return a.renew(ctx, state)
}

func (g *reading) recordShape(state *mart.State) {
	state.Columns, state.Key, state.LoadedAt = slices.Clone(g.plan.Columns), g.plan.Key, g.table.LoadedAt
	if state.LoadedAt != "" {
		state.Columns = append(state.Columns, apply.StampColumn(state.LoadedAt))
	}
}

func (a *attempt) changeTable(ctx context.Context, g *reading, state *mart.State, load *mart.Load) error {
	read := g.staged()
	overwrite := read.Extent != source.Whole && read.Mode != project.Append && len(read.Key) > 0 && len(read.Cursor) > 0 &&
		state.Kept == 0 && g.held.LoadedUntil != "" && state.Archived == 0 && !a.hasReaders(state.Name)
	c, err := g.compare(ctx, a.batch, load, overwrite)
	if err != nil {
		return err
	}
	table := mart.Table{Object: state.Name}
	if c.reshaped != nil {
		start := time.Now()
		if _, err := a.batch.Replace(ctx, table, "SELECT * FROM "+c.reshaped.Name); err != nil {
			return err
		}
		g.recordShape(state)
		step(load, "reshape", c.reshaped.Rows, start)
		if err := a.renew(ctx, state); err != nil {
			return err
		}
	}
	if err := a.keepContents(ctx, g, c, state); err != nil {
		return err
	}
	if err := errors.Join(a.releaseKept(ctx, state, c.staged), a.archive(ctx, state, c.difference)); err != nil {
		return err
	}
	if err := a.change(ctx, state, c.difference, load); err != nil || c.later.Rows == 0 {
		return err
	}
	return a.overwrite(ctx, read, c.later, state, load)
}

// overwrite saves reading the old rows, which for scattered keys means decompressing the whole table.
func (a *attempt) overwrite(ctx context.Context, read apply.Read, rows mart.Relation, state *mart.State, load *mart.Load) error {
	start, table := time.Now(), mart.Table{Object: state.Name}
	if state.LoadedAt != "" {
		rows.Name = fmt.Sprintf("(SELECT *, %s AS %s FROM %s)", sqltext.Moment(a.record.StartedAt), sqltext.Name(state.LoadedAt), rows.Name)
	}
	updated, err := a.batch.Overwrite(ctx, table, rows, read.Key)
	state.Rows, load.Updated, load.Inserted = state.Rows+rows.Rows-updated, load.Updated+updated, load.Inserted+rows.Rows-updated
	step(load, "overwrite", rows.Rows, start)
	if a.hasReaders(state.Name) {
		return errors.Join(err, a.renew(ctx, state))
	}
	state.Version.Change++
	return errors.Join(err, a.dropJournal(ctx, state))
}
