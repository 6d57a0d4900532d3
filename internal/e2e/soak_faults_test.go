//go:build linux

package e2e

import (
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// fault strikes while a process runs. It returns its name, and what ends it.
type fault func(*process) (name string, lift func())

func (s *soak) faults() []fault {
	event := func(name string, steps ...func(testing.TB)) fault {
		return func(*process) (string, func()) {
			for _, step := range steps {
				step(s)
			}
			return name, func() {}
		}
	}
	pg, my := s.pg.Server, s.my.Server
	faults := []fault{
		event("PostgreSQL restarted", pg.Restart), event("PostgreSQL crashed", pg.Crash),
		event("MySQL restarted", my.Stop, my.Resume), event("MySQL crashed", my.Crash),
		s.cutConnections, s.cutConnections, s.cutConnections, s.limitFiles, s.limitFiles,
	}
	if os.Getenv("TIDEMARK_DISK") != "" {
		faults = append(faults, s.fillDisk, s.fillDisk, s.fillDisk)
	}
	return faults
}

// cutConnections waits until the process has one.
func (s *soak) cutConnections(p *process) (string, func()) {
	for s.pgRelay.Cut()+s.myRelay.Cut() == 0 {
		if !p.lasts(5 * time.Millisecond) {
			return "no connection to cut", func() {}
		}
	}
	return "connections cut", func() {}
}

// limitFiles fails every write of the process past some offset, which needs no disk of its own.
func (s *soak) limitFiles(p *process) (string, func()) {
	limit := func(size uint64) { // it may have ended
		select {
		case <-p.ended:
		default:
			_ = unix.Prlimit(p.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil)
		}
	}
	limit(s.Uint64N(1 << (10 + s.IntN(15))))
	return "file sizes limited", func() { limit(unix.RLIM_INFINITY) }
}

// fillDisk leaves next to no room on the small disk that holds the mart and the outputs' files.
func (s *soak) fillDisk(*process) (string, func()) {
	ballast, err := os.Create(s.Path("ballast"))
	s.Must(err)
	defer ballast.Close()
	size, err := io.CopyN(ballast, rand.NewChaCha8([32]byte{}), 1<<30)
	if err == nil {
		s.Fatal("TIDEMARK_DISK must be on a disk with less than 1 GiB free")
	}
	s.Must(ballast.Truncate(max(0, size-s.Int64N(1<<(10+s.IntN(12))))))
	return "disk full", sync.OnceFunc(func() { s.Must(os.Remove(ballast.Name())) })
}
