//go:build unix

// Package pgtest runs real PostgreSQL servers for tests, on loopback in
// temporary folders. No server outlives the test process, however that ends.
package pgtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"tidemark/internal/testkit/sandbox"
)

var errNotInstalled = fmt.Errorf("PostgreSQL's server is %w; on Debian: apt-get install postgresql", sandbox.ErrNotInstalled)

var defaults = []string{
	"listen_addresses='127.0.0.1'", "unix_socket_directories=''", "fsync=off", "full_page_writes=off",
	"autovacuum=off", "max_prepared_transactions=8", "timezone='UTC'", "password_encryption='scram-sha-256'",
}

// Server is one PostgreSQL cluster. Its superuser is postgres, with no password.
type Server struct {
	*sandbox.Sandbox
	bin string
}

// Shared and Start give a test its server; see sandbox.Servers.
var (
	servers = sandbox.NewServers(Launch)
	Shared  = servers.Shared
	Start   = servers.Start
)

// Launch is Start for a program that is no test. The caller closes the server.
// Settings are lines of postgresql.conf.
func Launch(settings ...string) (*Server, error) {
	s, err := newServer()
	if err != nil {
		return nil, err
	}
	err = s.Run(s.Program("initdb"), "-D", s.data(), "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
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
	var err error
	s.Sandbox, err = sandbox.New("postgres", `"$1" stop -m immediate -D data`, s.Program("pg_ctl"))
	return s, err
}

// Program returns the path of one of PostgreSQL's programs, such as psql.
func (s *Server) Program(name string) string { return filepath.Join(s.bin, name) }

func (s *Server) data() string { return filepath.Join(s.Dir, "data") }

func (s *Server) configure(settings ...string) error {
	path := filepath.Join(s.data(), "postgresql.conf")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, fmt.Appendf(text, "%s\n", strings.Join(settings, "\n")), 0o600)
}

func (s *Server) control(args ...string) error {
	return s.Run(s.Program("pg_ctl"), append(args, "-w", "-D", s.data())...)
}

func (s *Server) start() error {
	return s.control("start", "-l", filepath.Join(s.Dir, "log"), "-o", "-p "+strconv.Itoa(s.Port))
}
