package postgres

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tidemark/internal/project"
)

// A refresh uses two connections, besides those of a parallel scan. A new one
// costs a process at the server, a login, and caches that start empty.
const (
	maxIdle     = 2
	idleTimeout = 2 * time.Minute
	pingTimeout = 2 * time.Second
)

// pool keeps connections, outside any transaction, from one refresh to the next.
type pool struct {
	guard  sync.Mutex
	idle   []*session
	expiry *time.Timer
	// preparing yields how Prepare ended.
	preparing atomic.Pointer[chan error]
}

// Prepare implements source.Preparer. Looking at one table fills the server's caches of its catalog.
func (d *database) Prepare(ctx context.Context, tables []*project.Table) {
	ended := make(chan error, 1)
	d.preparing.Store(&ended)
	go func() {
		s, err := d.connect(ctx)
		if err == nil {
			if at := slices.IndexFunc(tables, func(t *project.Table) bool { return t.Query == "" }); at >= 0 && s.begin(ctx, "READ COMMITTED") == nil {
				_ = s.inspect(ctx, []*table{{Table: tables[at]}}) // the snapshot will meet any error again
			}
			d.release(s)
		}
		ended <- err
	}()
}

// acquire returns an idle connection that still answers, or a new one.
func (d *database) acquire(ctx context.Context) (*session, error) {
	if ended := d.preparing.Swap(nil); ended != nil {
		if err := <-*ended; err != nil { // a second try would double the wait, or count as a second bad login
			return nil, err
		}
	}
	for s := d.take(); s != nil; s = d.take() {
		brief, cancel := context.WithTimeout(ctx, pingTimeout)
		err := s.conn.Ping(brief)
		if cancel(); err == nil {
			return s, nil
		}
		s.close()
	}
	return d.connect(ctx)
}

func (p *pool) take() (s *session) {
	p.guard.Lock()
	defer p.guard.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		s, p.idle = p.idle[last], p.idle[:last]
	}
	return s
}

// release ends the session's transaction, and keeps it if there is room.
func (p *pool) release(s *session) {
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	sound := !s.conn.IsClosed() && (s.conn.TxStatus() == 'I' || s.exec(ctx, "ROLLBACK") == nil)
	p.guard.Lock()
	defer p.guard.Unlock()
	if !sound || len(p.idle) == maxIdle {
		s.close()
		return
	}
	if p.idle = append(p.idle, s); p.expiry == nil {
		p.expiry = time.AfterFunc(idleTimeout, func() { _ = p.Close() })
	}
	p.expiry.Reset(idleTimeout)
}

// Close ends the idle connections. The source stays usable.
func (p *pool) Close() error {
	for s := p.take(); s != nil; s = p.take() {
		s.close()
	}
	return nil
}
