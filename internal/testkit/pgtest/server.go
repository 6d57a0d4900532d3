//go:build unix

// Package pgtest runs real PostgreSQL servers for tests, on loopback in
// temporary folders. No server outlives the test process, however that ends.
package pgtest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

var errNotInstalled = errors.New("PostgreSQL's server is not installed; on Debian: apt-get install postgresql")

var defaults = []string{
	"listen_addresses='127.0.0.1'", "unix_socket_directories=''", "fsync=off", "full_page_writes=off",
	"autovacuum=off", "max_prepared_transactions=8", "timezone='UTC'", "password_encryption='scram-sha-256'",
}

// Server is one PostgreSQL cluster. Its superuser is postgres, with no password.
type Server struct {
	Port int

	bin, root string
	owner     *syscall.Credential
	watchdog  *exec.Cmd
	lifeline  *os.File
}

var shared = sync.OnceValues(func() (*Server, error) { return Launch() })

// Shared returns the server that the tests of a package share. A test that
// stops a server, or that no other test's transactions may disturb, uses Start.
func Shared(t testing.TB) *Server {
	t.Helper()
	s, err := shared()
	require(t, err)
	return s
}

// Start returns a server for this test alone. Settings are lines of postgresql.conf.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	s, err := Launch(settings...)
	require(t, err)
	t.Cleanup(s.Close)
	return s
}

// Launch is Start for a program that is no test. The caller closes the server.
func Launch(settings ...string) (*Server, error) {
	s, err := newServer()
	if err != nil {
		return nil, err
	}
	err = s.run(s.Program("initdb"), "-D", s.data(), "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
	if err == nil {
		access := "host all,replication postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
		err = os.WriteFile(filepath.Join(s.data(), "pg_hba.conf"), []byte(access), 0o600)
	}
	if err == nil {
		err = errors.Join(s.configure(defaults...), s.configure(settings...), s.start())
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// newServer claims a port and a folder, which a watchdog clears away.
func newServer() (*Server, error) {
	s := &Server{}
	// PATH can choose another version. A rare program marks the real folder, as the common ones are often linked elsewhere.
	if program, err := exec.LookPath("pg_resetwal"); err == nil {
		s.bin = filepath.Dir(program)
	} else if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		s.bin = filepath.Dir(found[len(found)-1])
	} else {
		return nil, errNotInstalled
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.Port = listener.Addr().(*net.TCPAddr).Port
	if err = listener.Close(); err != nil {
		return nil, err
	}
	if s.root, err = os.MkdirTemp("", "pgtest-"); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		if err = s.leaveRoot(); err != nil {
			return nil, err
		}
	}
	return s, s.watch()
}

// leaveRoot picks another owner, since PostgreSQL refuses to run as root.
func (s *Server) leaveRoot() error {
	owner, err := user.Lookup("postgres")
	if err != nil {
		if owner, err = user.Lookup("nobody"); err != nil {
			return err
		}
	}
	uid, _ := strconv.Atoi(owner.Uid)
	gid, _ := strconv.Atoi(owner.Gid)
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.root, uid, gid)
}

// watch starts a shell that waits for a pipe to close, as it does even when
// this process is killed, and then stops the server and removes its folder.
func (s *Server) watch() error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	s.lifeline = writer
	s.watchdog = s.command("sh", "-c", `read _; "$0" stop -m immediate -D "$1"; rm -rf "$2"`, s.Program("pg_ctl"), s.data(), s.root)
	s.watchdog.Stdin = reader
	return errors.Join(s.watchdog.Start(), reader.Close())
}

// Close stops the server and removes its files.
func (s *Server) Close() {
	_ = s.lifeline.Close()
	_ = s.watchdog.Wait()
}

// Program returns the path of one of PostgreSQL's programs, such as psql.
func (s *Server) Program(name string) string { return filepath.Join(s.bin, name) }

func (s *Server) data() string { return filepath.Join(s.root, "data") }

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.root
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner, Setpgid: true}
	return cmd
}

func (s *Server) run(program string, args ...string) error {
	if output, err := s.command(program, args...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.root, "log"))
		return fmt.Errorf("%s: %w\n%s%s", program, err, output, log)
	}
	return nil
}

func (s *Server) configure(settings ...string) error {
	path := filepath.Join(s.data(), "postgresql.conf")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, fmt.Appendf(text, "%s\n", strings.Join(settings, "\n")), 0o600)
}

func (s *Server) control(args ...string) error {
	return s.run(s.Program("pg_ctl"), append(args, "-w", "-D", s.data())...)
}

func (s *Server) start() error {
	return s.control("start", "-l", filepath.Join(s.root, "log"), "-o", "-p "+strconv.Itoa(s.Port))
}
