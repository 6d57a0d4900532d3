package load

import (
	"context"
	"fmt"
	"slices"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/plan/graph"
	"tidemark/internal/source"
)

// Try builds an object with no rows, in a mart that is thrown away: a table in
// the shape given, if any, and any other over those. It says how that will
// be kept, or returns "" for a table and where an input could not be built.
func (l *Loader) Try(ctx context.Context, node *graph.Node, shape source.Shape) (summary string, failure error) {
	_, _ = l.amend(ctx, Request{Objects: []*graph.Node{node}}, func(a *attempt, state *mart.State, load *mart.Load) error {
		switch {
		case node.Table != nil && shape.Columns != nil:
			(&reading{table: node.Table, plan: source.Plan{Shape: shape}}).recordShape(state)
			state.Version.Generation = a.record.Batch
			_, failure = a.batch.Create(ctx, mart.Table{Object: node.Name}, "SELECT * FROM "+apply.None(state.Columns).Name)
		case node.Table != nil, slices.ContainsFunc(node.Inputs, func(input string) bool { return !a.next[input].Loaded() }):
		case node.Cube != nil:
			failure = a.refreshCube(ctx, a.jobs[0], state, load)
			summary = fmt.Sprintf("%d levels, %d measures", len(state.Key), len(node.Cube.Measures))
		default:
			summary, failure = a.newComputation(a.jobs[0], state, load).try(ctx)
		}
		return failure
	})
	return summary, failure
}

func (c *computation) try(ctx context.Context) (summary string, err error) {
	if err := c.makePlan(ctx, false); err != nil {
		return "", err
	}
	if summary = methodIncremental; c.plan.Declined != "" {
		summary = "recomputed in full, as " + c.plan.Declined
	}
	return summary, c.create(ctx, c.plan.AsWritten()+" LIMIT 0")
}
