package ledger

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"
)

// Lease shows that a session lives. One that stays behind tells that its session left work to be cleared.
type Lease struct {
	Session string    `json:"session"`
	Host    string    `json:"host"`
	Space   string    `json:"space"` // in which PID counts, as containers and machines may share a name
	PID     int       `json:"pid"`
	Writer  bool      `json:"writer"`
	Since   time.Time `json:"since"`
	Beat    time.Time `json:"beat,omitzero"` // zero once it has ended
}

const (
	leases = "sessions"
	// A session beats so often, is ended by a writer that has watched it keep silent
	// for so long, and by anyone once its last beat is older than clocks can differ.
	beatEvery = 3 * time.Second
	silence   = 20 * time.Second
	stale     = 15 * time.Minute
	// lockWait is how long a writer waits for a live one to finish.
	lockWait = 5 * time.Second
)

func leaseKey(session string) string { return leases + "/" + session + ".json" }

// NewLease describes a new session of this process. Its name needs no quotes in SQL.
func NewLease(writer bool) Lease {
	host, _ := os.Hostname()
	// Linux alone has these. Its first namespace has the same name on every machine.
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	space := namespace + strings.TrimSpace(string(boot))
	return Lease{Session: "s" + strings.ToLower(rand.Text()[:12]), Host: host, Space: space, PID: os.Getpid(), Writer: writer, Since: time.Now().Truncate(time.Microsecond)}
}

// Ended reports whether the session is surely over.
func (s Lease) Ended() bool {
	if time.Since(s.Beat) > stale {
		return true
	}
	if self := NewLease(false); s.Host != self.Host || s.Space != self.Space {
		return false
	}
	process, err := os.FindProcess(s.PID)
	return err != nil || errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

func (l Ledger) putLease(ctx context.Context, lease Lease, beat time.Time) error {
	lease.Beat = beat
	content, _ := json.Marshal(lease) // plain data cannot fail
	return l.Put(ctx, leaseKey(lease.Session), content)
}

// Hold keeps a lease alive until end, which removes it if the session leaves nothing behind.
func (l Ledger) Hold(ctx context.Context, lease Lease) (end func(tidy bool) error, err error) {
	if err := l.putLease(ctx, lease, time.Now()); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	stop := make(chan struct{})
	go func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(beatEvery):
				_ = l.putLease(ctx, lease, time.Now()) // at worst the session is overtaken, which its next commit finds
			}
		}
	}()
	return func(tidy bool) error {
		if stop <- struct{}{}; tidy {
			return l.Forget(ctx, lease.Session)
		}
		return l.putLease(ctx, lease, time.Time{})
	}, nil
}

// Forget removes a session's lease.
func (l Ledger) Forget(ctx context.Context, session string) error {
	return l.Remove(ctx, leaseKey(session))
}

// Lease returns a session's lease. One that is gone reads as ended.
func (l Ledger) Lease(ctx context.Context, session string) (lease Lease, err error) {
	content, err := l.Get(ctx, leaseKey(session))
	if errors.Is(err, fs.ErrNotExist) {
		return Lease{Session: session}, nil
	} else if err != nil {
		return lease, err
	}
	return lease, json.Unmarshal(content, &lease)
}

// Sessions names those that have a lease.
func (l Ledger) Sessions(ctx context.Context) ([]string, error) {
	names, err := l.List(ctx, leases)
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".json")
	}
	return names, err
}

// AwaitTurn returns the latest entry once its writer has ended. The caller then claims the mart by appending the next.
func (l Ledger) AwaitTurn(ctx context.Context, name string) (Entry, error) {
	var watched Lease
	for start, since := time.Now(), time.Now(); ; {
		entry, err := l.Latest(ctx)
		if err != nil || entry.Number == 0 {
			return entry, err
		}
		holder, err := l.Lease(ctx, entry.Writer)
		switch {
		case err != nil, holder.Ended():
			return entry, err
		case holder.Session != watched.Session:
			watched, since = holder, time.Now()
		case holder.Beat.Equal(watched.Beat) && time.Since(since) > silence:
			return entry, nil
		case !holder.Beat.Equal(watched.Beat) && time.Since(start) > lockWait:
			return entry, fmt.Errorf("the mart %s is being written by Tidemark on %s (PID %d); wait for it to finish, then run this again", name, holder.Host, holder.PID)
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return entry, ctx.Err()
		}
	}
}
