package duck

import (
	"context"
	"errors"

	"tidemark/internal/duckdb"
)

// connect returns a connection on which the mart is the default catalog.
func (m *Mart) connect(ctx context.Context) (*duckdb.Conn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.db == nil || m.db.GivenUp() && m.db.Connections() == len(m.idle) {
		if err := m.reopen(ctx); err != nil {
			return nil, err
		}
	}
	if last := len(m.idle) - 1; last >= 0 {
		conn := m.idle[last]
		m.idle = m.idle[:last]
		return conn, nil
	}
	conn, err := m.db.Connect()
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, "USE mart"); err != nil {
		conn.Close()
		return nil, explain(err)
	}
	return conn, nil
}

func (m *Mart) release(conn *duckdb.Conn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.idle = append(m.idle, conn)
}

// use lends a connection, which is kept for reuse only if all went well.
func (m *Mart) use(ctx context.Context, work func(*duckdb.Conn) error) error {
	conn, err := m.connect(ctx)
	if err != nil {
		return err
	}
	if err := work(conn); err != nil {
		conn.Close()
		return explain(err)
	}
	m.release(conn)
	return nil
}

// reopen replaces an instance that DuckDB has given up, so that a server gets over a full disk.
// No connection may be in use. Runs that had stages in its memory fail, as they would have anyway.
func (m *Mart) reopen(ctx context.Context) (err error) {
	if m.closed {
		return errors.New("the mart is closed")
	}
	m.shut()
	if m.db, err = duckdb.Open(m.settings); err == nil {
		err = m.attach(ctx)
	}
	var conn *duckdb.Conn
	if err == nil {
		conn, err = m.db.Connect()
	}
	if err == nil {
		m.idle = append(m.idle, conn)
		_, err = conn.Exec(ctx, "USE mart; "+m.zoneSettings())
	}
	if err != nil {
		m.shut()
	}
	return explain(err)
}
