package engine

import (
	"context"

	"tidemark/internal/load"
	"tidemark/internal/project"
)

// VerifyRequest asks to compare objects with their sources, or with a recomputation.
type VerifyRequest struct {
	Names  []string `json:"names,omitempty"` // with no group either, all
	Group  string   `json:"group,omitempty"` // stands for the objects that it lists under verify
	Repair bool     `json:"repair,omitempty"`
	User   string   `json:"user,omitempty"`
}

// Verify returns a verdict for each object.
func (e *Engine) Verify(ctx context.Context, r VerifyRequest, progress func(load.Progress)) (verdicts []load.Verdict, err error) {
	names, err := e.members(r.Names, r.Group, func(g *project.Group) []string { return g.Verify })
	if err != nil || len(names) == 0 {
		return []load.Verdict{}, err
	}
	// Even without repair: waiting changes are told apart by applying them in a batch that is thrown away.
	err = e.withLoader(ctx, writing, func(l *load.Loader) (err error) {
		request := load.Request{Objects: l.Graph.Only(names), Command: "verify --repair", User: r.User, Progress: progress}
		if err = e.checkSources(request.Objects); err == nil {
			verdicts, err = l.Verify(ctx, request, r.Repair)
		}
		return err
	})
	return verdicts, err
}
