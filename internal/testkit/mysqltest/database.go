//go:build unix

package mysqltest

import (
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"

	"tidemark/internal/testkit/sandbox"
)

// Password is that of every Database's Reader.
const Password = "s3cret-of-the-reader"

// Null stands for NULL in the results of Rows and Value.
const Null = "NULL"

var databases atomic.Int64

// Connect returns a pool of one connection of the superuser, in UTC, which takes several statements at once.
func (s *Server) Connect(database string) (*sql.DB, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User, config.DBName = "tcp", fmt.Sprint("127.0.0.1:", s.Port), "root", database
	config.MultiStatements, config.Logger, config.Params = true, &mysql.NopLogger{}, map[string]string{"time_zone": "'+00:00'"}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	pool.SetMaxOpenConns(1)
	if err := pool.Ping(); err != nil {
		_ = pool.Close()
		return nil, err
	}
	return pool, nil
}

// Database is one test's database. Its own methods run as the superuser, each
// on a new connection, so they work across a restart.
type Database struct {
	Server *Server
	Name   string
	// Reader is a user who may only SELECT, in this database.
	Reader string

	t testing.TB
}

// New returns an empty database on the shared server.
func New(t testing.TB) *Database {
	t.Helper()
	return Shared(t).NewDatabase(t)
}

// NewDatabase returns an empty database.
func (s *Server) NewDatabase(t testing.TB) *Database {
	t.Helper()
	n := databases.Add(1)
	d := &Database{Server: s, Name: fmt.Sprint("db", n), Reader: fmt.Sprint("reader", n), t: t}
	(&Database{Server: s, t: t}).Exec(fmt.Sprintf("create database %s; create user %s identified by '%s'; grant select on %[1]s.* to %[2]s", d.Name, d.Reader, Password))
	return d
}

// ShowTransactions lets the Reader see open transactions, and whether the server is a replica.
func (d *Database) ShowTransactions() {
	d.t.Helper()
	monitor := map[bool]string{true: "slave monitor", false: "replication client"}[d.Server.MariaDB]
	d.Exec(fmt.Sprintf("grant process, %s on *.* to %s", monitor, d.Reader))
}

// URL connects as the Reader.
func (d *Database) URL() string {
	return fmt.Sprintf("mysql://%s:%s@127.0.0.1:%d/%s", d.Reader, Password, d.Server.Port, d.Name)
}

// AdminURL connects as the superuser.
func (d *Database) AdminURL() string {
	return fmt.Sprintf("mysql://root@127.0.0.1:%d/%s", d.Server.Port, d.Name)
}

// Exec runs statements, each in a transaction of its own unless they say otherwise.
func (d *Database) Exec(statements string) {
	d.t.Helper()
	d.Rows(statements)
}

// Rows is Session.Rows on a connection of its own.
func (d *Database) Rows(statements string) [][]string {
	d.t.Helper()
	session := d.Session()
	defer session.Close()
	return session.Rows(statements)
}

// Value returns the first cell of a result.
func (d *Database) Value(statement string) string {
	d.t.Helper()
	return d.Rows(statement)[0][0]
}

// Session is one connection of the superuser, which can hold a transaction open.
type Session struct {
	Pool *sql.DB

	t testing.TB
}

// Session connects until the test ends, or until Close.
func (d *Database) Session() *Session {
	d.t.Helper()
	pool, err := d.Server.Connect(d.Name)
	sandbox.Require(d.t, err)
	s := &Session{Pool: pool, t: d.t}
	d.t.Cleanup(s.Close)
	return s
}

// Close disconnects, which rolls an open transaction back.
func (s *Session) Close() { _ = s.Pool.Close() }

// Exec runs statements.
func (s *Session) Exec(statements string) {
	s.t.Helper()
	s.Rows(statements)
}

// Rows runs statements and returns their rows as text.
func (s *Session) Rows(statements string) [][]string {
	s.t.Helper()
	rows, err := Rows(s.Pool, statements)
	if err != nil {
		s.t.Fatalf("%v\nin: %.2000s", err, statements)
	}
	return rows
}

// Rows runs statements on any database, and returns their rows as text.
func Rows(pool *sql.DB, statements string) (all [][]string, err error) {
	rows, err := pool.QueryContext(context.Background(), statements)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for more := true; more; more = rows.NextResultSet() {
		for rows.Next() {
			names, _ := rows.Columns()
			cells, places := make([]sql.NullString, len(names)), make([]any, len(names))
			for i := range cells {
				places[i] = &cells[i]
			}
			if err := rows.Scan(places...); err != nil {
				return nil, err
			}
			row := make([]string, len(cells))
			for i, cell := range cells {
				if row[i] = cell.String; !cell.Valid {
					row[i] = Null
				}
			}
			all = append(all, row)
		}
	}
	return all, rows.Err()
}
