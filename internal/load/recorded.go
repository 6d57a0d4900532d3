package load

import (
	"tidemark/internal/mart"
	"tidemark/internal/plan/graph"
)

// Recorded is Preview by what the last refreshes found. It asks neither a source nor the mart.
func (l *Loader) Recorded(nodes []*graph.Node, states map[string]mart.State) []Outlook {
	r := &run{Loader: l, states: states, depth: Staleness}
	outlooks, pending := make([]Outlook, len(nodes)), map[string]bool{}
	for i, node := range nodes {
		j, state := r.newJob(node), states[node.Name]
		o := Outlook{Unreadable: state.Unreachable}
		switch {
		case node.Table != nil && state.Definition != l.definition(j.Table):
			o.Cause = "its definition has changed"
		case node.Entity != nil:
			o.Cause = (&attempt{run: r, next: states}).newComputation(j, &state, &o.Load).cause(pending)
		case node.Cube != nil:
			r.previewCube(j, &o, pending)
		}
		o.Pending, o.Error = o.Cause != "", state.Error
		outlooks[i], pending[node.Name] = o, o.Pending || o.Error != ""
	}
	return outlooks
}
