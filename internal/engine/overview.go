package engine

import (
	"context"

	"tidemark/internal/load"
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
