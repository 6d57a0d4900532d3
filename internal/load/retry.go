package load

import (
	"context"
	"errors"
	"slices"
	"time"

	"tidemark/internal/source"
)

// backoff is the waits between tries at a source whose fault may pass.
var backoff = []time.Duration{250 * time.Millisecond, 750 * time.Millisecond, 2 * time.Second, 5 * time.Second}

// readTables stages the changes of every table that has to be looked at. After
// a passing fault, all tables of that source are read again, to keep them at one point.
func (r *run) readTables(ctx context.Context) {
	r.readUnread(ctx)
	for _, wait := range backoff {
		faults := map[string]error{}
		for _, j := range r.jobs {
			if _, passing := errors.AsType[source.Transient](j.err); passing {
				faults[j.Table.Source] = j.err
			}
		}
		if len(faults) == 0 || r.depth != commit {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		for _, j := range r.jobs {
			if _, held := errors.AsType[heldBack](j.err); held {
				j.err = nil
			} else if j.Table != nil && faults[j.Table.Source] != nil {
				if note := "tried again after: " + faults[j.Table.Source].Error(); j.err != nil && !slices.Contains(j.load.Notes, note) {
					j.load.Notes = append(j.load.Notes, note)
				}
				j.discard()
				j.reading, j.pending, j.err = nil, nil, nil
			}
		}
		r.readUnread(ctx)
	}
}

func (j *job) discard() {
	j.reading.discard()
	j.pending.discard()
}
