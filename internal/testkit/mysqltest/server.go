//go:build unix

// Package mysqltest runs real MariaDB servers for tests, on loopback in temporary
// folders, or MySQL servers where MySQL's mysqld comes first on the PATH. No
// server outlives the test process, however that ends.
package mysqltest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"tidemark/internal/testkit/sandbox"
)

var errNotInstalled = fmt.Errorf("MariaDB's server is %w; on Debian: apt-get install mariadb-server-core", sandbox.ErrNotInstalled)

// defaults make a small server that does not wait for the disk, in a zone that a reader must not rely on.
var defaults = []string{
	"bind-address=127.0.0.1", "skip-name-resolve", "skip-log-bin", "performance-schema=OFF", "max-connections=500",
	"innodb-flush-log-at-trx-commit=0", "innodb-flush-method=nosync", "innodb-doublewrite=0", "sync-binlog=0",
	"loose-innodb-log-file-size=8M", "loose-innodb-redo-log-capacity=8M", "loose-innodb-use-native-aio=0", "loose-debug-no-sync", "loose-mysqlx=OFF",
	"default-time-zone=+05:30", "character-set-server=utf8mb4", "collation-server=utf8mb4_general_ci",
}

// Server is one server. Its superuser is root, with no password.
type Server struct {
	*sandbox.Sandbox
	MariaDB bool

	program string
	options []string
	process *exec.Cmd
	ended   chan error
}

// Shared and Start give a test its server; see sandbox.Servers.
var (
	servers = sandbox.NewServers(Launch)
	Shared  = servers.Shared
	Start   = servers.Start
)

// Launch is Start for a program that is no test. The caller closes the server.
// Settings are the server's options without their dashes, such as
// "log-bin=binlog"; with "loose-" in front, one that it lacks is ignored.
func Launch(settings ...string) (*Server, error) {
	s := &Server{}
	for _, name := range []string{"mysqld", "mariadbd", "/usr/sbin/mariadbd"} {
		found, _ := exec.LookPath(name)
		s.program = cmp.Or(s.program, found)
	}
	version, err := exec.Command(s.program, "--version").Output()
	if err != nil {
		return nil, errNotInstalled
	}
	s.MariaDB = strings.Contains(string(version), "MariaDB")
	if s.Sandbox, err = sandbox.New("mysql", `[ -s started ] && kill -9 "$(cat started)" && sleep 0.1`); err != nil {
		return nil, err
	}
	s.options = []string{"--no-defaults", "--datadir=" + filepath.Join(s.Dir, "data"), "--tmpdir=" + s.Dir, "--log-error=" + filepath.Join(s.Dir, "log")}
	for _, setting := range defaults {
		s.options = append(s.options, "--"+setting)
	}
	if s.MariaDB {
		err = s.Run("mariadb-install-db", append(slices.Clone(s.options), "--auth-root-authentication-method=normal", "--skip-test-db")...)
	} else {
		err = s.Run(s.program, append(slices.Clone(s.options), "--initialize-insecure")...)
	}
	// MySQL's root may at first log in only through the socket.
	setup := filepath.Join(s.Dir, "setup.sql")
	err = cmp.Or(err, os.WriteFile(setup, []byte("SET sql_log_bin = 0;\nCREATE USER IF NOT EXISTS root@'127.0.0.1';\nGRANT ALL ON *.* TO root@'127.0.0.1' WITH GRANT OPTION;\n"), 0o644))
	s.options = append(s.options, fmt.Sprint("--port=", s.Port), fmt.Sprint("--server-id=", s.Port), "--socket="+s.Socket(), "--init-file="+setup)
	for _, setting := range settings {
		s.options = append(s.options, "--"+setting)
	}
	if err == nil {
		err = s.start()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Socket returns the path of the server's socket.
func (s *Server) Socket() string { return filepath.Join(s.Dir, "socket") }

// start leaves the process's id for the watchdog before the server runs, and takes it away when that ends.
func (s *Server) start() error {
	s.process = s.Command("sh", append([]string{"-c", `echo $$ >started; exec "$0" "$@"`, s.program}, s.options...)...)
	if err := s.process.Start(); err != nil {
		return err
	}
	process, ended := s.process, make(chan error, 1)
	s.ended = ended
	go func() { ended <- errors.Join(process.Wait(), os.Remove(filepath.Join(s.Dir, "started"))) }()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if len(ended) > 0 {
			return fmt.Errorf("%s ended: %w\n%s", s.program, <-ended, s.Log())
		}
		if pool, err := s.Connect(""); err == nil {
			return pool.Close()
		}
	}
	return fmt.Errorf("%s did not start\n%s", s.program, s.Log())
}

// Stop shuts the server down cleanly.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	sandbox.Require(t, s.process.Process.Signal(syscall.SIGTERM))
	sandbox.Require(t, <-s.ended)
}

// Crash kills the server and starts it again.
func (s *Server) Crash(t testing.TB) {
	t.Helper()
	sandbox.Require(t, s.process.Process.Kill())
	<-s.ended //nolint:errcheck // it was killed
	s.Resume(t)
}

// Resume starts a stopped server on its old port.
func (s *Server) Resume(t testing.TB) {
	t.Helper()
	sandbox.Require(t, s.start())
}
