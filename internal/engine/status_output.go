package engine

import (
	"context"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/graph"
	"tidemark/internal/project"
	"tidemark/internal/publish"
)

// outputStatus is what the mart's own record says of an output, apart from its inputs.
func outputStatus(o *project.Output, state mart.State) Status {
	return Status{
		Name: o.Name, Kind: graph.Kind(load.OutputKind), Status: Fresh, Active: !state.RefreshedAt.IsZero(), LastRefresh: state.RefreshedAt, LastError: state.Error,
		Key: []string{}, Inputs: []Input{}, Readers: []string{}, Storage: []string{}, Groups: []string{},
	}
}

// recordedOutput is an output as its last publication left it.
func recordedOutput(o *project.Output, states map[string]mart.State, known map[string]Status) Status {
	state := states[load.OutputName(o.Name)]
	s := outputStatus(o, state)
	s.Reason = state.Error
	for _, name := range o.Objects {
		seen, noted := state.Inputs[name] // only of a target that follows journals
		waiting := noted && seen != states[name].Version || !noted && states[name].ChangedAt.After(state.RefreshedAt)
		s.Inputs, s.Rows = append(s.Inputs, Input{name, known[name].Status, states[name].ChangedAt, waiting}), s.Rows+states[name].Rows
		if waiting || state.Error != "" {
			s.Status = Stale
		}
	}
	if !s.Active {
		s.Status = Unusable
	}
	return s
}

// outputStatuses asks the named outputs, or all, what they hold. An output is fresh when it equals the mart.
func (e *Engine) outputStatuses(ctx context.Context, l *load.Loader, outputs []*project.Output, states map[string]mart.State, known map[string]Status) (statuses []Status) {
	for _, o := range outputs {
		state := states[load.OutputName(o.Name)]
		s := outputStatus(o, state)
		s.Refresh = project.Full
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
		if s.Status != Fresh && !s.Active {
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
