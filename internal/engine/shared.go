package engine

import (
	"context"
	"strings"
	"sync"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/graph"
	"tidemark/internal/plan/tree"
)

// Shared is a mart that stays open while many operations use it at once. Each
// claims the objects that it writes, reads its sources, and then waits for its turn to commit.
type Shared struct {
	mart mart.Mart
	turn *load.Turn

	mu       sync.Mutex
	claimed  map[string]bool
	released chan struct{} // closed, and replaced, at each release
}

// Share opens the project's mart for engines made by Over.
func (e *Engine) Share(ctx context.Context) (*Shared, error) {
	m, err := e.open(ctx, writing)
	return NewShared(m), err
}

// NewShared shares an open mart.
func NewShared(m mart.Mart) *Shared {
	return &Shared{mart: m, turn: load.NewTurn(), claimed: map[string]bool{}, released: make(chan struct{})}
}

// Close closes the mart, which no operation may be using.
func (s *Shared) Close() error { return s.mart.Close() }

// Over returns an engine whose operations use a shared mart, rather than each opening it.
func (e *Engine) Over(ctx context.Context, s *Shared) (*Engine, error) {
	over := *e
	var err error
	over.shared = s
	over.graph, err = graph.New(ctx, e.project, s.mart)
	return &over, err
}

// isClaimed reports whether an operation is at work on an object.
func (e *Engine) isClaimed(name string) bool {
	if e.shared == nil {
		return false
	}
	e.shared.mu.Lock()
	defer e.shared.mu.Unlock()
	return e.shared.claimed[strings.ToLower(name)]
}

// claim runs work once no other operation is at work on any of these objects.
// Taking them all at once rules out a deadlock.
func (e *Engine) claim(ctx context.Context, names []string, work func() error) error {
	if e.shared == nil { // the process holds the whole mart
		return work()
	}
	for {
		released, taken := e.shared.take(names)
		if taken {
			defer e.shared.release(names)
			return work()
		}
		select {
		case <-released:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func nodeNames(nodes []*graph.Node) []string {
	return tree.Map(nodes, func(node *graph.Node) string { return node.Name })
}

func (s *Shared) take(names []string) (released <-chan struct{}, taken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		if s.claimed[strings.ToLower(name)] {
			return s.released, false
		}
	}
	for _, name := range names {
		s.claimed[strings.ToLower(name)] = true
	}
	return nil, true
}

func (s *Shared) release(names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		delete(s.claimed, strings.ToLower(name))
	}
	close(s.released)
	s.released = make(chan struct{})
}
