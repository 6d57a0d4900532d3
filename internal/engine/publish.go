package engine

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/tree"
	"tidemark/internal/project"
	"tidemark/internal/publish"
	"tidemark/internal/suggest"
)

// parallelOutputs keeps a slow target from delaying the others, within bounded memory.
const parallelOutputs = 4

// PublishRequest asks to bring outputs up to date with the mart as it stands.
type PublishRequest struct {
	Names []string `json:"names,omitempty"` // of outputs, or of objects for all their outputs; empty for all
	Full  bool     `json:"full,omitempty"`
}

// Publish returns a report for each output, any of which may have failed.
func (e *Engine) Publish(ctx context.Context, r PublishRequest) (reports []publish.Report, err error) {
	if len(e.project.Outputs) == 0 {
		return nil, project.Problemf("the project has no outputs; list them under `publish`")
	}
	for _, name := range r.Names {
		if !slices.ContainsFunc(e.project.Outputs, func(o *project.Output) bool { return len(e.named(o, []string{name})) > 0 }) {
			outputs := tree.Map(e.project.Outputs, func(o *project.Output) string { return o.Name })
			return nil, project.Problemf("the project has no output %q, and publishes no such object; %s", name, suggest.Hint(name, outputs))
		}
	}
	err = e.withLoader(ctx, writing, func(l *load.Loader) error {
		request := publish.Request{Purpose: publish.Repair, Full: r.Full, User: e.user}
		reports = e.publish(ctx, l, request, func(o *project.Output) []string { return e.named(o, r.Names) })
		return ctx.Err()
	})
	return reports, err
}

// named returns the objects of an output that these names ask for.
func (e *Engine) named(o *project.Output, names []string) []string {
	return slices.DeleteFunc(slices.Clone(o.Objects), func(object string) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
			return e.project.Output(name) == o || e.project.Output(name) == nil && strings.EqualFold(name, object)
		})
	})
}

// publishAfter brings up to date the copies of the objects that a committed batch dealt with.
func (e *Engine) publishAfter(ctx context.Context, l *load.Loader, record mart.Record) []publish.Report {
	return e.publish(ctx, l, publish.Request{Purpose: publish.Write, User: record.User}, func(o *project.Output) []string {
		return slices.DeleteFunc(slices.Clone(o.Objects), func(object string) bool {
			return !slices.ContainsFunc(record.Objects, func(l mart.Load) bool { return l.Name == object })
		})
	})
}

func (e *Engine) publish(ctx context.Context, l *load.Loader, request publish.Request, chosen func(*project.Output) []string) []publish.Report {
	reports := make([]publish.Report, len(e.project.Outputs))
	var group errgroup.Group
	group.SetLimit(parallelOutputs)
	for i, o := range e.project.Outputs {
		request := request
		if request.Objects = chosen(o); len(request.Objects) > 0 {
			group.Go(func() error {
				return e.claim(ctx, []string{load.OutputName(o.Name)}, func() error {
					reports[i] = e.output(l, o).Publish(ctx, request)
					return nil
				})
			})
		}
	}
	_ = group.Wait() // the reports hold the errors
	return slices.DeleteFunc(reports, func(r publish.Report) bool { return r.Name == "" })
}

// output reaches nothing. An output that is wrongly addressed fails by itself, when it is used.
func (e *Engine) output(l *load.Loader, o *project.Output) publish.Output {
	target, err := e.backends.Targets.open(o, e.project.Dir)
	if err != nil {
		target = publish.Broken{Err: project.Problems{e.project.Problem(err.Error(), "publish", o.Name, "to")}}
	}
	return publish.Output{Output: o, Loader: l, Target: target}
}
