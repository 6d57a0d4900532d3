package engine

import (
	"context"

	"tidemark/internal/load"
)

// Archived is how many deleted keys an object's archive holds.
type Archived struct {
	Name string `json:"name"`
	Keys int64  `json:"keys"`
}

// CountArchives leaves out the objects whose archive is empty.
func (e *Engine) CountArchives(ctx context.Context, _ Nothing) ([]Archived, error) {
	counts := []Archived{}
	err := e.withLoader(ctx, reading, func(l *load.Loader) error {
		states, err := l.States(ctx)
		for _, node := range l.Graph.Nodes {
			if keys := states[node.Name].Archived; keys > 0 {
				counts = append(counts, Archived{node.Name, keys})
			}
		}
		return err
	})
	return counts, err
}
