package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/graph"
	"tidemark/internal/plan/tree"
	"tidemark/internal/project"
	"tidemark/internal/publish"
	"tidemark/internal/suggest"
)

// Targets open an output: a database by its URL's scheme, files by their format.
type Targets struct {
	Databases map[string]func(url, dir, schema string) (publish.Target, error)
	Files     func(*project.Output) publish.Target
}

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

// open never repeats the URL, which may hold a password.
func (t Targets) open(o *project.Output, dir string) (publish.Target, error) {
	scheme, rest, _ := strings.Cut(o.To.Text, ":")
	switch open := t.Databases[strings.ToLower(scheme)]; {
	case len(o.To.Unset) > 0:
		return nil, errors.New(project.UnsetMessage(o.To.Unset))
	case o.Format != "":
		return t.Files(o), nil
	case open != nil:
		return open(strings.ToLower(scheme)+":"+rest, dir, o.Schema)
	}
	return nil, fmt.Errorf("the URL does not start with a kind of database that takes outputs; %s", suggest.Hint("", slices.Sorted(maps.Keys(t.Databases))))
}

// outputStatuses asks the named outputs, or all, what they hold. An output is fresh when it equals the mart.
func (e *Engine) outputStatuses(ctx context.Context, l *load.Loader, outputs []*project.Output, states map[string]mart.State, known map[string]Status) (statuses []Status) {
	for _, o := range outputs {
		state := states[load.OutputName(o.Name)]
		s := Status{
			Name: o.Name, Kind: graph.Kind(load.OutputKind), Status: Fresh, Refresh: project.Full, Key: []string{}, Inputs: []Input{}, Readers: []string{},
			LastRefresh: state.RefreshedAt, LastError: state.Error,
		}
		output := e.output(l, o)
		if output.Target.Traits().Incremental {
			s.Refresh = project.Incremental
		}
		outlook, err := output.Preview(ctx, o.Objects)
		for _, sent := range outlook {
			waiting := sent.Method != publish.Unchanged
			s.Inputs = append(s.Inputs, Input{sent.Name, known[sent.Name].Status, states[sent.Name].ChangedAt, waiting})
			if s.Rows += states[sent.Name].Rows; waiting && s.Reason == "" {
				s.Status, s.Reason = Stale, sent.Name+": "+sent.Reason
			}
		}
		if err != nil {
			s.Status, s.Reason = Unreachable, err.Error()
		} else if s.Status == Stale && state.Error != "" {
			s.Reason = "failed: " + state.Error
		}
		if s.Status != Fresh && state.RefreshedAt.IsZero() {
			s.Status = Unusable
		}
		statuses = append(statuses, s)
	}
	return statuses
}

// resolveWithOutputs is resolve for names among which are outputs. A name that is both gives both.
func (e *Engine) resolveWithOutputs(names []string) (objects []string, outputs []*project.Output, err error) {
	if len(names) == 0 {
		return e.project.ObjectNames(), e.project.Outputs, nil
	}
	for _, name := range names {
		object, err := e.project.Resolve(name)
		if err == nil {
			objects = append(objects, object)
		}
		if o := e.project.Output(name); o != nil {
			outputs = append(outputs, o)
		} else if err != nil {
			return nil, nil, err
		}
	}
	return objects, outputs, nil
}

func objectsOf(outputs []*project.Output) (objects []string) {
	for _, o := range outputs {
		objects = append(objects, o.Objects...)
	}
	return objects
}

// checkOutputs tries each target against a mart that holds the objects, if only as empty tables.
func (e *Engine) checkOutputs(ctx context.Context, l *load.Loader) (findings []Finding, problems project.Problems) {
	for _, o := range e.project.Outputs {
		_, err := e.output(l, o).Preview(ctx, o.Objects)
		if found, mendable := errors.AsType[project.Problems](err); mendable {
			problems = append(problems, found...)
			continue
		}
		findings = append(findings, finding(o.Name, load.OutputKind, "takes "+strings.Join(o.Objects, ", "), err))
	}
	return findings, problems
}
