//go:build unix

package sandbox

import (
	"sync"
	"testing"
)

// Servers hands tests the servers of one program.
type Servers[S interface{ Close() }] struct {
	launch func(settings ...string) (S, error)
	shared func() (S, error)
}

// NewServers launches nothing until a test asks.
func NewServers[S interface{ Close() }](launch func(settings ...string) (S, error)) Servers[S] {
	return Servers[S]{launch, sync.OnceValues(func() (S, error) { return launch() })}
}

// Shared returns the server that the tests of a package share. A test that
// stops a server, or that no other test's statements may disturb, uses Start.
func (s Servers[S]) Shared(t testing.TB) S {
	t.Helper()
	server, err := s.shared()
	Require(t, err)
	return server
}

// Start returns a server for this test alone.
func (s Servers[S]) Start(t testing.TB, settings ...string) S {
	t.Helper()
	server, err := s.launch(settings...)
	Require(t, err)
	t.Cleanup(server.Close)
	return server
}
