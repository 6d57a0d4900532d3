//go:build unix

package pgtest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"tidemark/internal/testkit/sandbox"
)

// Stop shuts the server down cleanly.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	sandbox.Require(t, s.control("stop", "-m", "fast"))
}

// Resume starts a stopped server on its old port.
func (s *Server) Resume(t testing.TB) {
	t.Helper()
	sandbox.Require(t, s.start())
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
	sandbox.Require(t, s.control("stop", "-m", "immediate"))
	s.Resume(t)
}

// ColdCopy copies the files of the stopped server and starts it again. The
// function returned takes the server back to that copy, once.
func (s *Server) ColdCopy(t testing.TB) (restore func()) {
	t.Helper()
	saved := s.data() + ".cold"
	s.Stop(t)
	sandbox.Require(t, s.Run("cp", "-Rp", s.data(), saved))
	s.Resume(t)
	return func() {
		t.Helper()
		s.Stop(t)
		sandbox.Require(t, errors.Join(os.RemoveAll(s.data()), os.Rename(saved, s.data())))
		s.Resume(t)
	}
}

// Standby starts a streaming replica of the server.
func (s *Server) Standby(t testing.TB, settings ...string) *Server {
	t.Helper()
	standby, err := newServer()
	sandbox.Require(t, err)
	t.Cleanup(standby.Close)
	sandbox.Require(t, standby.Run(s.Program("pg_basebackup"), "-D", standby.data(), "-h", "127.0.0.1", "-p", strconv.Itoa(s.Port),
		"-U", "postgres", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"))
	sandbox.Require(t, errors.Join(standby.configure(settings...), standby.start()))
	return standby
}

// CatchUp waits until a standby has replayed all that its primary has committed.
func (s *Server) CatchUp(t testing.TB, primary *Server) {
	t.Helper()
	written := primary.admin(t).Value("select pg_current_wal_lsn()")
	sandbox.Await(t, "the standby", func() bool { return s.admin(t).Value("select pg_last_wal_replay_lsn() >= '"+written+"'") == "t" })
}

// Promote makes a standby a primary.
func (s *Server) Promote(t testing.TB) {
	t.Helper()
	sandbox.Require(t, s.control("promote"))
}

// CrashProcess kills one session's process. The server then recovers as from a
// crash, while its first process lives on.
func (s *Server) CrashProcess(t testing.TB) {
	t.Helper()
	victim, witness := s.admin(t).Session(), s.admin(t).Session()
	sandbox.Require(t, syscall.Kill(int(victim.Conn.PID()), syscall.SIGKILL))
	sandbox.Await(t, "the crash", func() bool { return witness.Conn.Ping(t.Context()) != nil })
	sandbox.Await(t, "recovery", func() bool {
		return s.Run(s.Program("pg_isready"), "-h", "127.0.0.1", "-p", strconv.Itoa(s.Port)) == nil
	})
}

// SkipTransactions freezes the rows of a database, and restarts the server with this as its next transaction id.
func (s *Server) SkipTransactions(t testing.TB, d *Database, next uint32) {
	t.Helper()
	d.Exec("vacuum freeze")
	s.Stop(t)
	const idsPerFile = 1 << 20 // of the commit log, at two bits each
	log := filepath.Join(s.data(), "pg_xact", fmt.Sprintf("%04X", next/idsPerFile))
	sandbox.Require(t, s.Run("dd", "if=/dev/zero", "of="+log, "count=1", fmt.Sprint("bs=", idsPerFile/4)))
	sandbox.Require(t, s.Run(s.Program("pg_resetwal"), "-x", fmt.Sprint(next), "-u", fmt.Sprint(next), s.data()))
	s.Resume(t)
}
