package load

import (
	"context"
	"errors"
	"maps"
	"slices"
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
	err = r.within(ctx, func(a *attempt) (err error) {
		again, err = a.refreshAll(ctx)
		return err
	})
	return again, err
}

// within does work in a batch, which is thrown away unless the work commits it.
func (r *run) within(ctx context.Context, work func(*attempt) error) error {
	if r.Turn != nil && r.depth == commit {
		done, err := r.takeTurn(ctx)
		if err != nil {
			return err
		}
		defer done()
	}
	batch, err := r.Mart.Begin(ctx)
	if err != nil {
		return err
	}
	defer batch.Discard()
	return work(r.newAttempt(batch))
}

func (a *attempt) refreshAll(ctx context.Context) (again bool, err error) {
	record := a.record
	record.Status = mart.Succeeded
	if overlapper, ok := a.batch.(mart.Overlapper); ok && !a.stepwise && !slices.ContainsFunc(a.jobs, func(j *job) bool { return j.repair }) {
		overlapper.Overlap()
	}
	for _, j := range a.jobs {
		state, load, failures := a.next[j.Name], j.load, j.failures
		if a.blocked(j) {
			load, record.Status = a.failure(j), mart.Failed
			state.Error = load.Error
			_, state.Unreachable = errors.AsType[Unreadable](j.err)
		} else if j.err = a.refresh(ctx, j, &state, &load); j.err != nil {
			if a.failedBehind() {
				j.err, j.failures = nil, failures
			} else if !j.retreats() {
				j.err = a.diagnose(ctx, j)
			}
			return true, nil //nolint:nilerr // the job keeps its error
		}
		a.next[j.Name], a.touched[j.Name] = state, true
		record.Objects = append(record.Objects, load)
	}
	if a.failedBehind() {
		return true, nil
	}
	record.Idle = a.Quiet && !slices.ContainsFunc(record.Objects, func(l mart.Load) bool {
		return l.Changed() || l.Error != "" || a.next[l.Name].Version != a.states[l.Name].Version || a.states[l.Name].Error != ""
	})
	return false, a.commit(ctx, record)
}

// failedBehind reports whether a write failed while the batch went on. The next attempt takes a step at a time, to find whose it was.
func (a *attempt) failedBehind() bool {
	overlapper, ok := a.batch.(mart.Overlapper)
	failed := ok && overlapper.Wait() != nil
	a.stepwise = a.stepwise || failed
	return failed
}

func (a *attempt) commit(ctx context.Context, record mart.Record) error {
	if err := a.keepJournals(ctx); err != nil {
		return err
	}
	var states []mart.State
	for name := range a.touched {
		states = append(states, a.next[name])
	}
	record.FinishedAt, a.committed = time.Now().UTC(), true
	if err := a.batch.Commit(ctx, states, record); err != nil {
		return err
	}
	a.record = record
	a.acknowledge(ctx)
	return nil
}

// refresh applies one object's change, and fills in its state and load.
func (a *attempt) refresh(ctx context.Context, j *job, state *mart.State, load *mart.Load) error {
	before := *state
	var err error
	if !state.Loaded() { // so that it is written once
		err = a.batch.Arrange(ctx, mart.Table{Object: j.Name}, j.Storage().Layout())
	}
	switch {
	case err != nil:
	case j.Table != nil && j.repair:
		err = a.repairTable(ctx, j, state, load)
	case j.reading != nil && a.prunes:
		err = a.pruneTable(ctx, j, state, load)
	case j.reading != nil:
		err = a.refreshTable(ctx, j, state, load)
	case j.Entity != nil:
		err = a.refreshEntity(ctx, j, state, load)
	case j.Cube != nil:
		err = a.refreshCube(ctx, j, state, load)
	}
	if err == nil && j.Table == nil && j.repair {
		err = a.repairComputed(ctx, j, state, load)
	}
	if err == nil {
		err = a.keepLayout(ctx, j.Storage().Layout(), *state)
	}
	if err == nil {
		err = a.keepIndexes(ctx, j.Storage().Indexes, before, state, load)
	}
	if err != nil {
		return err
	}
	method := a.shownMethod(j)
	load.Method, load.Reason, load.LoadedUntil = method.Name, method.Reason, state.LoadedUntil
	state.Kind, state.RefreshedAt, state.Error, state.Unreachable = load.Kind, a.record.StartedAt, "", false
	if load.LoadedUntil == "" {
		load.LoadedUntil = state.RefreshedAt.Format(time.RFC3339)
	}
	if state.Version != before.Version {
		state.ChangedAt = a.record.StartedAt
	}
	if state.Version != before.Version || load.RowsRead > 0 || j.Table == nil && len(load.Steps) > 0 {
		state.Last = method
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
