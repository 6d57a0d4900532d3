package load

import (
	"context"

	"tidemark/internal/mart"
)

// gateOpen reports whether any gate has changed since the table was last read,
// in an earlier batch or in this one.
func (r *run) gateOpen(ctx context.Context, j *job) (bool, error) {
	for _, name := range j.Inputs {
		if r.states[name].Version != r.states[j.Name].Gates[name] {
			return true, nil
		}
		gate := r.byName[name]
		if gate == nil || gate.reading == nil {
			continue
		}
		load, pending, err := r.previewTable(ctx, gate)
		if gate.err = err; r.blocked(j) {
			return false, j.err
		}
		if pending || load.Changed() {
			return true, nil
		}
	}
	return false, nil
}

// gatesSeen returns the gates' versions that a table's read has honoured. A
// gate read after the table's snapshot was taken stays open for the next run.
func (a *attempt) gatesSeen(j *job) map[string]mart.Version {
	seen := make(map[string]mart.Version, len(j.Inputs))
	for _, name := range j.Inputs {
		seen[name] = a.next[name].Version
		gate := a.byName[name]
		if gate == nil || gate.reading != nil && j.Table.File == "" && gate.Table.Source != j.Table.Source && gate.reading.readAt.After(j.reading.taken) {
			seen[name] = j.gates[name]
		}
	}
	return seen
}
