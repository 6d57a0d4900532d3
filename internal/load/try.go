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

// Trial is how an object will be kept. Summary is "" for a table, and where an input could not be built.
type Trial struct {
	Summary string
	Err     error
}

// Try builds every object with no rows, in a mart that is thrown away: a table
// in the shape given, if any, and any other over those.
func (l *Loader) Try(ctx context.Context, shapes map[string]source.Shape) map[string]Trial {
	trials := map[string]Trial{}
	// Each batch reads all states, so there are as few as can be. A failure costs its batch.
	build := func(nodes []*graph.Node) (built int) {
		_, _ = l.amend(ctx, Request{Objects: nodes}, func(a *attempt, state *mart.State, load *mart.Load) error {
			summary, err := a.try(ctx, a.jobs[built], shapes[state.Name], state, load)
			if trials[nodes[built].Name] = (Trial{summary, err}); err == nil {
				built++
			}
			return err
		})
		return built
	}
	for rest := l.Graph.Nodes; len(rest) > 0; {
		built := build(rest)
		if built == len(rest) {
			break
		}
		build(rest[:built])
		rest = rest[built+1:]
	}
	return trials
}

func (a *attempt) try(ctx context.Context, j *job, shape source.Shape, state *mart.State, load *mart.Load) (summary string, err error) {
	switch {
	case j.Table != nil && shape.Columns != nil:
		(&reading{table: j.Table, plan: source.Plan{Shape: shape}}).recordShape(state)
		state.Version.Generation = a.record.Batch
		_, err = a.batch.Create(ctx, mart.Table{Object: j.Name}, "SELECT * FROM "+apply.None(state.Columns).Name)
	case j.Table != nil, slices.ContainsFunc(j.Inputs, func(input string) bool { return !a.next[input].Loaded() }):
	case j.Cube != nil:
		err = a.refreshCube(ctx, j, state, load)
		summary = fmt.Sprintf("%d levels, %d measures", len(state.Key), len(j.Cube.Measures))
	default:
		summary, err = a.newComputation(j, state, load).try(ctx)
	}
	if err == nil {
		err = a.keepLayout(ctx, j.Storage().Layout(), *state)
	}
	return summary, err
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
