package postgres

import (
	"context"
	"sync"
	"time"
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
}

// acquire returns an idle connection that still answers, or a new one.
func (d *database) acquire(ctx context.Context) (*session, error) {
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
