package load

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/suggest"
)

// minWaste spares small tables being written anew.
const minWaste = 100_000

// keepIndexes gives an object the indexes that the project lists. before is its state when the batch began.
func (a *attempt) keepIndexes(ctx context.Context, wanted [][]string, before mart.State, state *mart.State, load *mart.Load) error {
	if !state.Loaded() || len(wanted)+len(state.Indexes) == 0 {
		return nil
	}
	start, table := time.Now(), mart.Table{Object: state.Name}
	// DuckDB does not reclaim the deleted rows of a table that has an index.
	state.Waste += load.Updated + load.Deleted
	wasteful := state.Waste > max(state.Rows, minWaste)
	if !wasteful && before.Version.Generation == state.Version.Generation && slices.EqualFunc(wanted, state.Indexes, slices.Equal) {
		return nil
	}
	for _, name := range slices.Concat(wanted...) {
		if !state.Columns.Has(name) {
			return fmt.Errorf("`indexes` names %q, which is not among the columns; %s", name, suggest.Hint(name, state.Columns.Names()))
		}
	}
	if wasteful {
		if _, err := a.batch.Replace(ctx, table, "SELECT * FROM "+a.batch.Name(table)); err != nil {
			return err
		}
		state.Waste = 0
	}
	state.Indexes = wanted
	err := a.batch.SetIndexes(ctx, table, wanted)
	step(load, "index", state.Rows, start)
	return err
}

// keepLayout gives an object the layout that the project asks for.
func (a *attempt) keepLayout(ctx context.Context, layout schema.Layout, state mart.State) error {
	if !state.Loaded() {
		return nil
	}
	if name := layout.Missing(state.Columns); name != "" {
		return fmt.Errorf("`partition_by` or `sort_by` names %q, which is not among the columns; %s", name, suggest.Hint(name, state.Columns.Names()))
	}
	return a.batch.Arrange(ctx, mart.Table{Object: state.Name}, layout)
}

// isAway reports whether a reader has been away so long that it had better recompute than have a journal kept for it.
func (a *attempt) isAway(reader mart.State) bool {
	since := reader.RefreshedAt
	if reader.Kind == OutputKind {
		since = reader.FailingSince
	}
	return !since.IsZero() && a.record.StartedAt.Sub(since) > time.Duration(a.Project.KeepJournal)
}

// Reset clears what a run that is over has left on objects: an error, and the progress of a backfill.
func (l *Loader) Reset(ctx context.Context, request Request) (mart.Record, error) {
	return l.amend(ctx, request, func(_ *attempt, state *mart.State, load *mart.Load) error {
		load.Method, state.Error, state.Backfill = "reset", "", nil
		return nil
	})
}
