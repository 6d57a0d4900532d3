//go:build unix

package mysqltest

import (
	"database/sql"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"

	"tidemark/internal/testkit/sandbox"
)

// Password is that of every Database's Reader.
const Password = "s3cret-of-the-reader"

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
// on a new connection, so they work across a restart. Each statement is a
// transaction of its own, unless they say otherwise.
type Database struct {
	sandbox.SQL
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
	d := s.database(t, fmt.Sprint("db", n), fmt.Sprint("reader", n))
	s.database(t, "", "").Exec(fmt.Sprintf("create database %s; create user %s identified by '%s'; grant select on %[1]s.* to %[2]s", d.Name, d.Reader, Password))
	return d
}

func (s *Server) database(t testing.TB, name, reader string) *Database {
	return &Database{Server: s, Name: name, Reader: reader, t: t, SQL: sandbox.NewSQL(t, func(statements string) ([][]string, error) {
		pool, err := s.Connect(name)
		if err != nil {
			return nil, err
		}
		defer pool.Close()
		return sandbox.PoolRows(pool, statements)
	})}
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

// Session is one connection of the superuser, which can hold a transaction open.
type Session struct {
	sandbox.SQL
	Pool *sql.DB
}

// Session connects until the test ends, or until Close.
func (d *Database) Session() *Session {
	d.t.Helper()
	pool, err := d.Server.Connect(d.Name)
	sandbox.Require(d.t, err)
	s := &Session{sandbox.NewSQL(d.t, func(statements string) ([][]string, error) { return sandbox.PoolRows(pool, statements) }), pool}
	d.t.Cleanup(s.Close)
	return s
}

// Close disconnects, which rolls an open transaction back.
func (s *Session) Close() { _ = s.Pool.Close() }
