//go:build unix

package pgtest

import (
	"errors"
	"os"
	"strconv"
	"testing"
	"time"
)

// Stop shuts the server down cleanly.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	require(t, s.control("stop", "-m", "fast"))
}

// Resume starts a stopped server on its old port.
func (s *Server) Resume(t testing.TB) {
	t.Helper()
	require(t, s.start())
}

// Restart stops the server cleanly and starts it again.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop(t)
	s.Resume(t)
}

// Crash ends the server with no checkpoint, so that it loses the log that it
// has not yet written, and starts it again.
func (s *Server) Crash(t testing.TB) {
	t.Helper()
	require(t, s.control("stop", "-m", "immediate"))
	s.Resume(t)
}

// ColdCopy copies the files of the stopped server and starts it again. The
// function returned takes the server back to that copy, once.
func (s *Server) ColdCopy(t testing.TB) (restore func()) {
	t.Helper()
	saved := s.data() + ".cold"
	s.Stop(t)
	require(t, s.run("cp", "-Rp", s.data(), saved))
	s.Resume(t)
	return func() {
		t.Helper()
		s.Stop(t)
		require(t, errors.Join(os.RemoveAll(s.data()), os.Rename(saved, s.data())))
		s.Resume(t)
	}
}

// Standby starts a streaming replica of the server.
func (s *Server) Standby(t testing.TB, settings ...string) *Server {
	t.Helper()
	standby, err := newServer()
	require(t, err)
	t.Cleanup(standby.Close)
	require(t, standby.run(s.Program("pg_basebackup"), "-D", standby.data(), "-h", "127.0.0.1", "-p", strconv.Itoa(s.Port),
		"-U", "postgres", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"))
	require(t, errors.Join(standby.configure(settings...), standby.start()))
	return standby
}

// CatchUp waits until a standby has replayed all that its primary has committed.
func (s *Server) CatchUp(t testing.TB, primary *Server) {
	t.Helper()
	written := primary.admin(t).Value("select pg_current_wal_lsn()")
	standby := s.admin(t)
	for deadline := time.Now().Add(time.Minute); standby.Value("select pg_last_wal_replay_lsn() >= '"+written+"'") != "t"; {
		if time.Now().After(deadline) {
			t.Fatal("the standby did not catch up")
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// Promote makes a standby a primary.
func (s *Server) Promote(t testing.TB) {
	t.Helper()
	require(t, s.control("promote"))
}
