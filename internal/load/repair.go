package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/plan/graph"
	"tidemark/internal/sqltext"
)

// repair mends the damaged objects, and refreshes the loaded ones that are computed from them.
func (r *run) repair(ctx context.Context, damaged []*job) (mart.Record, error) {
	mending := &run{Loader: r.Loader, Request: r.Request, record: r.record, states: r.states, byName: map[string]*job{}, purpose: toCompare}
	for _, node := range r.Graph.Nodes {
		j := r.newJob(node)
		if at := slices.IndexFunc(damaged, func(other *job) bool { return other.Name == node.Name }); at >= 0 {
			j.repair, j.reading, j.pending = true, damaged[at].reading, damaged[at].pending
		} else if node.Table != nil || !r.states[node.Name].Loaded() || r.incompleteInput(node) != "" ||
			!slices.ContainsFunc(node.Inputs, func(input string) bool { return mending.byName[input] != nil }) {
			continue
		}
		mending.jobs, mending.byName[node.Name] = append(mending.jobs, j), j
	}
	if err := r.Mart.StartRecord(ctx, &mending.record); err != nil {
		return mart.Record{}, err
	}
	return mending.commitAll(ctx)
}

// incompleteInput names an input from which an object cannot be computed yet, or returns "".
func (r *run) incompleteInput(node *graph.Node) string {
	for _, input := range node.Inputs {
		if node.Table == nil && !r.states[input].Complete() {
			return input
		}
	}
	return ""
}

// diagnose returns a job's error or, where another program has dropped or altered a table that it needs, one that says so.
func (r *run) diagnose(ctx context.Context, j *job) error {
	for _, name := range append([]string{j.Name}, j.Inputs...) {
		state := r.states[name]
		if !state.Loaded() {
			continue
		}
		_, err := r.Mart.Describe(ctx, "SELECT "+sqltext.Columns("t", state.Columns)+" FROM "+r.Mart.Name(mart.Table{Object: name})+" AS t")
		if _, broken := r.Mart.Describe(ctx, "SELECT 1"); err != nil && broken == nil {
			return fmt.Errorf("the mart's table %s, or a column of it, was dropped or renamed by another program; put it back, or start anew with `tidemark drop %[1]s` and a refresh", name)
		}
	}
	return j.err
}

// mend applies a difference to rows that are not what the mart left them. Its
// readers never saw the damage, so they must not see its undoing either: they recompute.
func (a *attempt) mend(ctx context.Context, state *mart.State, d mart.Difference, load *mart.Load) error {
	start := time.Now()
	count(load, d)
	d.Key = nil // damage can repeat a key
	if err := a.change(ctx, state, d, load); err != nil {
		return err
	}
	rows, err := mart.Counts(ctx, a.batch, a.batch.Name(mart.Table{Object: state.Name}), "count(*)")
	state.Rows = rows[0]
	step(load, "repair", d.Added+d.Removed-d.Updated, start)
	return errors.Join(err, a.renew(ctx, state))
}

func (a *attempt) repairTable(ctx context.Context, j *job, state *mart.State, load *mart.Load) error {
	j.method = repaired
	d, _, err := j.damage(ctx, a.batch)
	if err != nil {
		return err
	}
	return a.mend(ctx, state, d, load)
}

var repaired = mart.Method{Name: "repair", Reason: "The rows that verify found to differ were put right."}

// repairComputed mends an entity or a cube that has just been refreshed.
func (a *attempt) repairComputed(ctx context.Context, j *job, state *mart.State, load *mart.Load) error {
	j.method, a.next[j.Name] = repaired, *state
	for _, computed := range a.computedTables(j) {
		c := a.newComputation(j, &computed.state, load)
		d, err := c.damage(ctx, computed.sql)
		if err == nil && !d.Empty() && c.state.History != nil {
			d, err = c.versions(ctx, d, false)
		}
		if err == nil && !d.Empty() {
			err = a.mend(ctx, c.state, d, load)
		}
		if err != nil {
			return err
		}
		c.state.Plan = "" // its hidden parts may be the cause, so the next change rebuilds them
		a.next[c.state.Name], a.touched[c.state.Name] = *c.state, true
	}
	*state = a.next[j.Name]
	return nil
}
