package load

import (
	"context"
	"weak"
)

// Turn lets the runs that share a mart commit one at a time.
type Turn struct {
	taken chan struct{}
	last  weak.Pointer[run] // the last to read the states in its turn
}

// NewTurn returns a turn that is free.
func NewTurn() *Turn { return &Turn{taken: make(chan struct{}, 1)} }

// takeTurn waits for the turn, and reads the states again unless none can have
// been committed since the run's last. Verifying takes a turn for each object.
func (r *run) takeTurn(ctx context.Context) (done func(), err error) {
	select {
	case r.Turn.taken <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	done = func() { <-r.Turn.taken }
	if r.Turn.last.Value() == r && !r.committed {
		return done, nil
	}
	states, err := r.Mart.States(ctx)
	if err != nil {
		done()
		return nil, err
	}
	if r.states, r.Turn.last = states, weak.Make(r); !r.allStates {
		r.states = r.StatesAmong(states)
	}
	return done, nil
}
