package schedule

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// A failed task is tried again after firstBackoff, and then after twice as long each time.
const (
	firstBackoff = 2 * time.Second
	maxBackoff   = 15 * time.Minute
)

// Task is something to run on a schedule.
type Task struct {
	Name   string
	Timing Timing
	// LastRun is when it last ran before the scheduler knew it. If zero, it runs at once.
	LastRun time.Time
}

// Outcome is how a run ended.
type Outcome struct {
	Error string
	// Failed names the parts at fault. The others keep to the schedule while those back off.
	Failed []string
}

// State is how a task stands.
type State struct {
	Name     string    `json:"name"`
	Schedule string    `json:"schedule"`
	Running  bool      `json:"running"`
	NextRun  time.Time `json:"next_run,omitzero"`
	LastRun  time.Time `json:"last_run,omitzero"`
	Failures int       `json:"failures"` // in a row
	Error    string    `json:"error,omitempty"`
}

// Scheduler runs each task on a goroutine of its own, so that a slow one holds no other back.
type Scheduler struct {
	// Run runs a task, without the parts named.
	Run func(ctx context.Context, task string, except []string) Outcome
	// Changed is told when a task starts to fail, and with "" when it recovers.
	Changed func(task, failure string)

	mu      sync.Mutex
	entries map[string]*entry
	running sync.WaitGroup
}

// entry is guarded by the scheduler's mutex.
type entry struct {
	Task
	ended    time.Time
	retryAt  time.Time
	failures int
	outcome  Outcome
	running  bool
	removed  bool
	changed  chan struct{}
}

// Set replaces the tasks, which run until the context ends. A run under way is left to finish.
func (s *Scheduler) Set(ctx context.Context, tasks []Task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.entries
	s.entries = map[string]*entry{}
	for _, task := range tasks {
		e := old[task.Name]
		if e == nil {
			e = &entry{Task: task, changed: make(chan struct{}, 1)}
			s.running.Go(func() { s.keep(ctx, e) })
		}
		e.Timing, e.retryAt, s.entries[task.Name] = task.Timing, time.Now(), e // the change may be the remedy
	}
	for name, e := range old {
		e.removed = s.entries[name] == nil
		select {
		case e.changed <- struct{}{}:
		default:
		}
	}
}

// Wait returns once the context has ended, and every run with it.
func (s *Scheduler) Wait() { s.running.Wait() }

// States returns how each task stands, by name.
func (s *Scheduler) States() []State {
	s.mu.Lock()
	defer s.mu.Unlock()
	states := []State{}
	for _, name := range slices.Sorted(maps.Keys(s.entries)) {
		e := s.entries[name]
		states = append(states, State{name, e.Timing.String(), e.running, e.next(), e.LastRun, e.failures, e.outcome.Error})
	}
	return states
}

func (e *entry) next() time.Time {
	if e.LastRun.IsZero() {
		return time.Now()
	}
	due := e.Timing.Next(e.LastRun, e.ended)
	if e.failures > 0 && (e.outcome.Failed == nil || due.IsZero() || e.retryAt.Before(due)) {
		return e.retryAt
	}
	return due
}

func (s *Scheduler) keep(ctx context.Context, e *entry) {
	for ctx.Err() == nil {
		s.mu.Lock()
		due, removed := e.next(), e.removed
		s.mu.Unlock()
		if removed {
			return
		}
		// Look at the clock now and then, in case it is set or the machine sleeps.
		wait := time.Minute
		if !due.IsZero() {
			wait = min(wait, time.Until(due))
		}
		if wait <= 0 {
			s.runOnce(ctx, e)
			continue
		}
		select {
		case <-ctx.Done():
		case <-e.changed:
		case <-time.After(wait):
		}
	}
}

func (s *Scheduler) runOnce(ctx context.Context, e *entry) {
	s.mu.Lock()
	var except []string
	if e.LastRun, e.running = time.Now(), true; e.failures > 0 && e.LastRun.Before(e.retryAt) {
		except = e.outcome.Failed
	}
	s.mu.Unlock()

	outcome := s.Run(ctx, e.Name, except)

	s.mu.Lock()
	wasFailing := e.failures > 0
	switch e.ended, e.running = time.Now(), false; {
	case ctx.Err() != nil:
	case except != nil:
		e.outcome.Failed = slices.Concat(except, outcome.Failed)
	case outcome.Error == "":
		e.failures, e.outcome = 0, outcome
	default:
		e.retryAt = e.ended.Add(min(firstBackoff<<min(e.failures, 20), maxBackoff))
		e.failures, e.outcome = e.failures+1, outcome
	}
	changed := wasFailing != (e.failures > 0)
	s.mu.Unlock()
	if changed {
		s.Changed(e.Name, outcome.Error)
	}
}
