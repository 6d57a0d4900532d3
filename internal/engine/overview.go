package engine

import (
	"context"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/graph"
	"tidemark/internal/project"
)

// Overview gives each object's status as its last refresh found it. It asks no source and no output.
func (e *Engine) Overview(ctx context.Context, _ Nothing) (statuses []Status, err error) {
	err = e.withLoader(ctx, reading, func(l *load.Loader) error {
		states, err := l.States(ctx)
		if err != nil {
			return err
		}
		known := map[string]Status{}
		statuses = make([]Status, 0, len(l.Graph.Nodes))
		for i, outlook := range l.Recorded(l.Graph.Nodes, states) {
			node := l.Graph.Nodes[i]
			known[node.Name] = e.status(l, node, states, outlook, known)
			statuses = append(statuses, known[node.Name])
		}
		for _, o := range e.project.Outputs {
			statuses = append(statuses, recordedOutput(o, states, known))
		}
		return nil
	})
	return statuses, err
}

func recordedOutput(o *project.Output, states map[string]mart.State, known map[string]Status) Status {
	state := states[load.OutputName(o.Name)]
	s := Status{
		Name: o.Name, Kind: graph.Kind(load.OutputKind), Status: Fresh, Key: []string{}, Readers: []string{}, Storage: []string{}, Groups: []string{},
		LastRefresh: state.RefreshedAt, LastError: state.Error, Reason: state.Error,
	}
	for _, name := range o.Objects {
		seen, noted := state.Inputs[name] // only of a target that follows journals
		waiting := noted && seen != states[name].Version || !noted && states[name].ChangedAt.After(state.RefreshedAt)
		s.Inputs, s.Rows = append(s.Inputs, Input{name, known[name].Status, states[name].ChangedAt, waiting}), s.Rows+states[name].Rows
		if waiting || state.Error != "" {
			s.Status = Stale
		}
	}
	if s.Active = !state.RefreshedAt.IsZero(); !s.Active {
		s.Status = Unusable
	}
	return s
}
