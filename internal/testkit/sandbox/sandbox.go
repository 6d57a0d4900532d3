//go:build unix

// Package sandbox gives a test's server a folder, a port and a user, and sees
// to it that the server does not outlive the test process, however that ends.
package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// ErrNotInstalled marks the error of a server whose programs are missing.
var ErrNotInstalled = errors.New("not installed")

// Sandbox is where one server lives. The server writes its messages to the file "log" in Dir.
type Sandbox struct {
	Dir  string
	Port int // free on loopback

	owner    *syscall.Credential
	watchdog *exec.Cmd
	lifeline *os.File
}

// New claims a port and a folder. Since servers refuse to run as root, root's
// commands run as the owner, or as nobody. Stop is a shell command, with its
// arguments, that ends the server from within the folder.
func New(owner, stop string, args ...string) (*Sandbox, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Port: port}
	if s.Dir, err = os.MkdirTemp("", owner+"test-"); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		if err = s.leaveRoot(owner); err != nil {
			return nil, err
		}
	}
	return s, s.watch(stop, args)
}

// FreePort returns a port of loopback on which nothing listens.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func (s *Sandbox) leaveRoot(name string) error {
	owner, err := user.Lookup(name)
	if err != nil {
		if owner, err = user.Lookup("nobody"); err != nil {
			return err
		}
	}
	uid, _ := strconv.Atoi(owner.Uid)
	gid, _ := strconv.Atoi(owner.Gid)
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.Dir, uid, gid)
}

// watch starts a shell that waits for a pipe to close, as it does even when
// this process is killed, and then stops the server and removes its folder.
func (s *Sandbox) watch(stop string, args []string) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	s.lifeline = writer
	s.watchdog = s.Command("sh", append([]string{"-c", "read _; " + stop + `; rm -rf "$0"`, s.Dir}, args...)...)
	s.watchdog.Stdin = reader
	return errors.Join(s.watchdog.Start(), reader.Close())
}

// Close stops the server and removes its files.
func (s *Sandbox) Close() {
	_ = s.lifeline.Close()
	_ = s.watchdog.Wait()
}

// Command prepares a program to run in the folder, as its owner.
func (s *Sandbox) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.Dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner, Setpgid: true}
	return cmd
}

// Run runs a Command. Its error includes the server's log.
func (s *Sandbox) Run(program string, args ...string) error {
	if output, err := s.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s%s", program, err, output, s.Log())
	}
	return nil
}

// Log returns the server's messages.
func (s *Sandbox) Log() string {
	log, _ := os.ReadFile(filepath.Join(s.Dir, "log"))
	return string(log)
}

// Require ends the test on an error. Outside CI, a server that is not installed skips it.
func Require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Await polls until done.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}
