// Package duckdb runs SQL on the linked-in DuckDB and moves batches in and out
// of it. It uses duckdb-go's C API mapping rather than its database/sql driver,
// which boxes every cell.
package duckdb

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// DB is a DuckDB instance whose default catalog, "memory", is in memory.
type DB struct {
	handle      mapping.Database
	connections atomic.Int64
	givenUp     atomic.Bool
}

// GivenUp reports whether DuckDB refuses all further work on the instance or on
// a file of it, as it does after a checkpoint that failed.
func (db *DB) GivenUp() bool { return db.givenUp.Load() }

// Connections returns how many are open.
func (db *DB) Connections() int { return int(db.connections.Load()) }

// Open starts an instance with these settings. It never downloads or loads an extension.
func Open(settings map[string]string) (*DB, error) {
	var config mapping.Config
	if mapping.CreateConfig(&config) == mapping.StateError {
		return nil, errors.New("configure DuckDB: out of memory")
	}
	defer mapping.DestroyConfig(&config)
	offline := map[string]string{"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
	for _, group := range []map[string]string{settings, offline} {
		for name, value := range group {
			if mapping.SetConfig(config, name, value) == mapping.StateError {
				return nil, fmt.Errorf("DuckDB does not accept %s = %q", name, value)
			}
		}
	}
	db := &DB{}
	var message string
	if mapping.OpenExt("", &db.handle, config, &message) == mapping.StateError {
		return nil, fmt.Errorf("start DuckDB: %s", message)
	}
	conn, err := db.Connect()
	if err == nil {
		err = registerFeed(conn)
		conn.Close()
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// Close ends the instance once its connections are closed.
func (db *DB) Close() { mapping.Close(&db.handle) }

// Conn is a connection, used by one goroutine at a time.
type Conn struct {
	handle mapping.Connection
	db     *DB // nil once it is closed
}

// Connect opens a connection.
func (db *DB) Connect() (*Conn, error) {
	conn := &Conn{db: db}
	if mapping.Connect(db.handle, &conn.handle) == mapping.StateError {
		return nil, errors.New("connect to DuckDB: the instance is closed")
	}
	db.connections.Add(1)
	return conn, nil
}

// Close ends the connection, and rolls back its transaction.
func (c *Conn) Close() {
	if mapping.Disconnect(&c.handle); c.db != nil {
		c.db.connections.Add(-1)
		c.db = nil
	}
}

// Exec runs one or more statements, and returns the rows that the last one changed.
func (c *Conn) Exec(ctx context.Context, sql string) (changed int64, err error) {
	err = c.interruptible(ctx, sql, func() error {
		var result mapping.Result
		defer mapping.DestroyResult(&result)
		if mapping.Query(c.handle, sql, &result) == mapping.StateError {
			return newError(mapping.ResultError(&result))
		}
		changed = int64(mapping.RowsChanged(&result))
		return nil
	})
	return changed, err
}
