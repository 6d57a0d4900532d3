//go:build unix

package pgtest

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"tidemark/internal/testkit/sandbox"
)

// Password is that of every Database's Reader.
const Password = "s3cret-of-the-reader"

// Null stands for NULL in the results of Rows and Value.
const Null = sandbox.Null

var databases atomic.Int64

// Database is one test's database. Its own methods run as the superuser, each
// on a new connection, so they work across a restart. Statements run in one
// transaction unless they say otherwise, and the last one gives the rows.
type Database struct {
	sandbox.SQL
	Server *Server
	Name   string
	// Reader is a role that may only SELECT, from whatever the superuser creates.
	Reader string

	t testing.TB
}

// New returns an empty database on the shared server.
func New(t testing.TB) *Database {
	t.Helper()
	return Shared(t).NewDatabase(t)
}

// NewDatabase returns an empty database. Options are those of CREATE DATABASE.
func (s *Server) NewDatabase(t testing.TB, options ...string) *Database {
	t.Helper()
	n := databases.Add(1)
	d := s.database(t, fmt.Sprint("db", n), fmt.Sprint("reader", n))
	create := "create database " + d.Name
	for _, option := range options {
		create += " " + option
	}
	s.admin(t).Exec(create)
	d.Exec(fmt.Sprintf(`create role %[1]s login password '%[2]s';
		alter default privileges grant select on tables to %[1]s;
		alter default privileges grant usage on schemas to %[1]s`, d.Reader, Password))
	return d
}

func (s *Server) database(t testing.TB, name, reader string) *Database {
	d := &Database{Server: s, Name: name, Reader: reader, t: t}
	d.SQL = sandbox.NewSQL(t, func(sql string) ([][]string, error) {
		session, err := d.connect()
		if err != nil {
			return nil, err
		}
		defer session.Close()
		return session.Try(sql)
	})
	return d
}

func (s *Server) admin(t testing.TB) *Database { return s.database(t, "postgres", "") }

// On returns the same database on a standby.
func (d *Database) On(standby *Server) *Database { return standby.database(d.t, d.Name, d.Reader) }

// URL connects as the Reader.
func (d *Database) URL() string { return d.url(d.Reader + ":" + Password) }

// AdminURL connects as the superuser.
func (d *Database) AdminURL() string { return d.url("postgres") }

func (d *Database) url(login string) string {
	return fmt.Sprintf("postgres://%s@127.0.0.1:%d/%s?sslmode=disable", login, d.Server.Port, d.Name)
}

// CopyFrom runs a COPY … FROM STDIN.
func (d *Database) CopyFrom(sql string, data io.Reader) {
	d.t.Helper()
	session := d.Session()
	defer session.Close()
	_, err := session.Conn.CopyFrom(context.Background(), data, sql)
	sandbox.Require(d.t, err)
}

// Session is one connection of the superuser, which can hold a transaction open.
type Session struct {
	sandbox.SQL
	Conn *pgconn.PgConn
}

// Session connects until the test ends, or until Close.
func (d *Database) Session() *Session {
	d.t.Helper()
	s, err := d.connect()
	sandbox.Require(d.t, err)
	d.t.Cleanup(s.Close)
	return s
}

func (d *Database) connect() (*Session, error) {
	conn, err := pgconn.Connect(context.Background(), d.AdminURL()+"&client_encoding=UTF8")
	s := &Session{Conn: conn}
	s.SQL = sandbox.NewSQL(d.t, s.run)
	return s, err
}

// Close disconnects, which rolls an open transaction back.
func (s *Session) Close() { _ = s.Conn.Close(context.Background()) }

func (s *Session) run(sql string) ([][]string, error) {
	results, err := s.Conn.Exec(context.Background(), sql).ReadAll()
	if err != nil {
		return nil, err
	}
	var rows [][]string
	for _, cells := range results[len(results)-1].Rows {
		row := make([]string, len(cells))
		for i, cell := range cells {
			if row[i] = string(cell); cell == nil {
				row[i] = Null
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}
