package mysql

import (
	"context"
	"database/sql/driver"

	"tidemark/internal/source/sqlread"
)

// Server is a MySQL server to write to, with the same URLs and the same words for failures as a source.
type Server struct{ database *database }

// NewServer returns the server at a URL, without connecting.
func NewServer(address, dir string) (Server, error) {
	opened, err := New(address, dir)
	if err != nil {
		return Server{}, err
	}
	d := opened.(*database)
	d.config.ClientFoundRows = true // an UPDATE counts the rows that it matched
	return Server{d}, nil
}

// Connection is a connection to a Server, in UTC and utf8mb4, and read-only until it is told otherwise.
type Connection struct {
	MariaDB bool
	Account string // as GRANT spells it

	session *session
}

// Connect opens a connection.
func (s Server) Connect(ctx context.Context) (*Connection, error) {
	session, err := s.database.connect(ctx, s.database.lockTimeout)
	if err != nil {
		return nil, err
	}
	return &Connection{session.mariaDB, session.account, session}, nil
}

// Exec returns the rows that a statement affected, or the driver's own error.
func (c *Connection) Exec(ctx context.Context, statement string) (int64, error) {
	result, err := c.session.conn.(driver.ExecerContext).ExecContext(ctx, statement, nil)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Rows returns a small result as text.
func (c *Connection) Rows(ctx context.Context, statement string) ([][]string, error) {
	return sqlread.All(ctx, c.session, statement)
}

// Explained words an error of Exec for the user.
func (c *Connection) Explained(ctx context.Context, err error) error {
	return c.session.explained(ctx, err)
}

// Close ends the connection, which rolls its transaction back.
func (c *Connection) Close() { c.session.close() }
