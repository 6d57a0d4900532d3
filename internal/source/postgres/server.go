package postgres

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"
)

// Server is a PostgreSQL server for other uses than as a source, with the same URLs and the same words for failures.
type Server struct{ database *database }

// NewServer returns the server at a URL, without connecting.
func NewServer(url string) (Server, error) {
	opened, err := New(url)
	if err != nil {
		return Server{}, err
	}
	return Server{opened.(*database)}, nil
}

// Connection is a connection to a Server.
type Connection struct {
	*pgconn.PgConn
	// Setup follows each BEGIN. It fixes how values are spelled, and how long a lock is waited for.
	Setup string

	session *session
}

// Connect opens a connection.
func (s Server) Connect(ctx context.Context) (*Connection, error) {
	session, err := s.database.connect(ctx)
	if err != nil {
		return nil, err
	}
	return &Connection{session.conn, session.setup, session}, nil
}

// Explained words the error of a statement for the user.
func (c *Connection) Explained(ctx context.Context, err error) error {
	return c.session.explained(ctx, err)
}

// Close ends the connection, which rolls its transaction back.
func (c *Connection) Close() { c.session.close() }
