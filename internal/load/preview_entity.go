package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/entity"
	"tidemark/internal/schema"
)

// previewEntity tells whether and how an entity would be refreshed. pending says so of its inputs.
func (r *run) previewEntity(ctx context.Context, j *job, o *Outlook, pending map[string]bool) error {
	state := r.states[j.Name]
	if slices.ContainsFunc(j.Inputs, func(input string) bool { return !r.states[input].Loaded() }) {
		j.method = mart.Method{Name: methodFull, Reason: "It will be built once its inputs are loaded.", Statements: []string{j.Query.SQL}}
		o.Pending, o.Cause = true, "its inputs are not loaded"
		return nil
	}
	batch, err := r.Mart.Begin(ctx)
	if err != nil {
		return err
	}
	defer batch.Discard()
	c := r.newAttempt(batch).newComputation(j, &state, &o.Load)
	o.Cause = c.cause(pending)
	o.Pending = o.Cause != ""
	if atRest := !o.Pending && j.Query.Volatile == ""; atRest && r.depth != Plans || o.Pending && r.depth == Staleness {
		j.method = unchanged
		return nil
	}
	c.foreseen = true
	changes, err := c.choose(ctx)
	switch {
	case err != nil:
		return err
	case j.method.Name == methodIncremental:
		j.method.Statements, err = c.sketch(ctx, changes)
	case o.Pending || r.depth == Plans:
		j.method.Statements = []string{j.Query.SQL}
	default: // only computing it can tell
		o.Cause = "it uses " + j.Query.Volatile + ", and its result has changed"
		if o.Pending = !slices.Equal(c.plan.Columns, c.heldColumns()); !o.Pending {
			var d mart.Difference
			d, err = c.difference(ctx, c.plan.AsWritten(), c.plan.Columns)
			count(&o.Load, d)
		}
	}
	return err
}

// cause says why the entity needs a refresh, or returns "". pending says which of its inputs do.
func (c *computation) cause(pending map[string]bool) string {
	behind := c.behind()
	for _, input := range c.job.Inputs {
		if pending[input] && !slices.Contains(behind, input) {
			behind = append(behind, input)
		}
	}
	if outdated := c.outdated(); outdated != "" || len(behind) == 0 {
		return outdated
	}
	return "changed: " + strings.Join(behind, ", ")
}

// sketch returns the statements that would follow the changes or, with none, a change of every input.
func (c *computation) sketch(ctx context.Context, changes map[string]entity.Change) ([]string, error) {
	if len(changes) == 0 {
		for _, input := range c.job.Inputs {
			changes[input] = entity.Change{Relation: mart.Relation{Name: c.batch.Name(journalOf(input)), Rows: 1}, Columns: c.next[input].Columns}
		}
	}
	store := &recorder{Batch: &sketcher{Batch: c.batch}}
	_, err := c.plan.Follow(ctx, store, changes, c.held(), c.key)
	return store.statements, err
}

// sketcher runs nothing, and has every result seem to hold a row.
type sketcher struct {
	mart.Batch
	steps int
}

func (s *sketcher) Compute(context.Context, string) (mart.Relation, error) {
	s.steps++
	return mart.Relation{Name: fmt.Sprint("step_", s.steps), Rows: 1}, nil
}

func (*sketcher) Scan(context.Context, string, func(*schema.Batch) error) error { return nil }

func (*sketcher) Apply(context.Context, mart.Table, mart.Difference) error { return nil }
