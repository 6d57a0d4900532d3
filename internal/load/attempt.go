package load

import (
	"context"
	"errors"
	"maps"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
)

// attempt is one try at committing a run. A batch cannot undo one object, so
// when one fails the batch is discarded and the next try does without it.
type attempt struct {
	*run
	batch   mart.Batch
	next    map[string]mart.State      // the states as this batch leaves them
	touched map[string]bool            // which of those must be saved
	changes map[string]mart.Difference // this batch's, by object
}

func (r *run) newAttempt(batch mart.Batch) *attempt {
	return &attempt{run: r, batch: batch, next: maps.Clone(r.states), touched: map[string]bool{}, changes: map[string]mart.Difference{}}
}

func (r *run) attempt(ctx context.Context) (again bool, err error) {
	batch, err := r.Mart.Begin(ctx)
	if err != nil {
		return false, err
	}
	defer batch.Discard()
	a := r.newAttempt(batch)
	record := r.record
	record.Status = mart.Succeeded
	for _, j := range r.jobs {
		state, load := a.next[j.Name], j.load
		if r.blocked(j) {
			load, record.Status = j.failure(), mart.Failed
			state.Error = load.Error
		} else if err := a.refresh(ctx, j, &state, &load); err != nil {
			if failure, ok := errors.AsType[retreat](err); ok {
				j.failures = append(j.failures, failure.error)
			} else {
				j.err = err
			}
			return true, nil
		}
		a.next[j.Name], a.touched[j.Name] = state, true
		record.Objects = append(record.Objects, load)
	}
	return false, a.commit(ctx, record)
}

func (a *attempt) commit(ctx context.Context, record mart.Record) error {
	if err := a.keepJournals(ctx); err != nil {
		return err
	}
	var states []mart.State
	for name := range a.touched {
		states = append(states, a.next[name])
	}
	record.FinishedAt = time.Now().UTC()
	if err := a.batch.Commit(ctx, states, record); err != nil {
		return err
	}
	a.record = record
	a.acknowledge(ctx)
	return nil
}

// refresh applies one object's change, and fills in its state and load.
func (a *attempt) refresh(ctx context.Context, j *job, state *mart.State, load *mart.Load) error {
	before := state.Version
	var err error
	if j.reading != nil {
		err = a.refreshTable(ctx, j, state, load)
	} else if j.Entity != nil {
		err = a.refreshEntity(ctx, j, state, load)
	} else if j.Cube != nil {
		err = a.refreshCube(ctx, j, state, load)
	}
	if err != nil {
		return err
	}
	load.Method, load.Reason, load.LoadedUntil = j.method.Name, j.method.Reason, state.LoadedUntil
	state.Kind, state.RefreshedAt, state.Error = load.Kind, a.record.StartedAt, ""
	if load.LoadedUntil == "" {
		load.LoadedUntil = state.RefreshedAt.Format(time.RFC3339)
	}
	if state.Version != before {
		state.ChangedAt = a.record.StartedAt
	}
	if state.Version != before || load.RowsRead > 0 || j.Table == nil && len(load.Steps) > 0 {
		state.Last = j.method
	}
	return nil
}

// renew starts a generation: the object's readers must recompute.
func (a *attempt) renew(ctx context.Context, state *mart.State) error {
	state.Version = mart.Version{Generation: a.record.Batch}
	return a.dropJournal(ctx, state)
}

// change applies a difference, which has every column but `loaded_at`, to an object.
func (a *attempt) change(ctx context.Context, state *mart.State, d mart.Difference, load *mart.Load) error {
	if d.Empty() {
		return nil
	}
	start, table := time.Now(), mart.Table{Object: state.Name}
	if state.LoadedAt != "" {
		var err error
		if d, err = apply.Stamp(ctx, a.batch, a.batch.Name(table), d, state.LoadedAt, a.record.StartedAt); err != nil {
			return err
		}
	}
	if err := a.batch.Apply(ctx, table, d); err != nil {
		return err
	}
	state.Rows += d.Added - d.Removed
	state.Version.Change++
	a.changes[state.Name] = d
	step(load, "apply", d.Added+d.Removed-d.Updated, start)
	return nil
}

func count(load *mart.Load, d mart.Difference) {
	load.Inserted, load.Updated, load.Deleted = d.Added-d.Updated, d.Updated, d.Removed-d.Updated
}
