package engine

import (
	"context"
	"slices"

	"tidemark/internal/load"
	"tidemark/internal/project"
	"tidemark/internal/publish"
)

// VerifyRequest asks to compare objects with their sources, or with a recomputation.
type VerifyRequest struct {
	Names  []string `json:"names,omitempty"` // with no group either, all
	Group  string   `json:"group,omitempty"` // stands for the objects that it lists under verify
	Repair bool     `json:"repair,omitempty"`
}

// Verify returns a verdict for each object.
func (e *Engine) Verify(ctx context.Context, r VerifyRequest, w Watcher) (verdicts []load.Verdict, err error) {
	names, err := e.members(r.Names, r.Group, func(g *project.Group) []string { return g.Verify })
	if err != nil || len(names) == 0 {
		return []load.Verdict{}, err
	}
	// Even without repair: waiting changes are told apart by applying them in a batch that is thrown away.
	err = e.withLoader(ctx, writing, func(l *load.Loader) (err error) {
		request := load.Request{Objects: l.Graph.Only(names), Command: "verify --repair", User: e.user, Progress: w.Progress}
		if err = e.checkSources(request.Objects); err != nil {
			return err
		}
		err = e.claim(ctx, names, func() (err error) {
			verdicts, err = l.Verify(ctx, request, r.Repair)
			return err
		})
		if err == nil && slices.ContainsFunc(verdicts, func(v load.Verdict) bool { return v.Repaired }) {
			// An output that fails shows so in its status, and catches up later.
			e.publish(ctx, l, publish.Request{Purpose: publish.Write, User: e.user}, func(o *project.Output) []string { return o.Objects })
		}
		return err
	})
	return verdicts, err
}
