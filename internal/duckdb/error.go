package duckdb

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// Error is DuckDB's refusal of a statement.
type Error struct {
	Class   string // such as "Binder" or "IO"
	Message string // on one line, without the echo of the statement
}

func (e *Error) Error() string { return e.Message }

func (e *Error) givesUp() bool {
	return e.Class == "FATAL" || (e.Class == "IO" || e.Class == "TransactionContext") && strings.Contains(e.Message, "has been invalidated")
}

func newError(text string) *Error {
	text, _, _ = strings.Cut(text, "\n\nLINE ")
	class, message, found := strings.Cut(text, " Error: ")
	if !found {
		class, message = "", text
	}
	return &Error{Class: class, Message: strings.Join(strings.Fields(message), " ")}
}

// interruptible runs a statement, and stops it when the context ends.
func (c *Conn) interruptible(ctx context.Context, sql string, run func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if strings.ContainsRune(sql, 0) {
		return errors.New("SQL cannot hold a zero byte") // the C API would stop reading there
	}
	finished, stopped := make(chan struct{}), make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(stopped)
		// DuckDB forgets an interrupt that comes before a statement starts, so repeat it.
		for {
			mapping.Interrupt(c.handle)
			select {
			case <-finished:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	err := run()
	close(finished)
	if refusal, ok := errors.AsType[*Error](err); ok && c.db != nil && refusal.givesUp() {
		c.db.givenUp.Store(true)
	}
	if !cancel() {
		<-stopped
		if err != nil {
			return ctx.Err()
		}
	}
	return err
}
