package duckdb

import (
	"context"
	"time"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// Sleeps grow with the time waited so far, so a short statement ends as soon as ever.
const (
	spinTime = 2 * time.Millisecond
	maxSleep = 2 * time.Millisecond
)

// execPatiently runs one long statement. In Exec, DuckDB spins on the calling
// thread while another thread has the statement's only task, which takes a
// processor from the source that the statement is waiting for.
func (c *Conn) execPatiently(ctx context.Context, sql string) error {
	return c.prepared(ctx, sql, func(prepared mapping.PreparedStatement) error {
		var pending mapping.PendingResult
		defer mapping.DestroyPending(&pending)
		if mapping.PendingPrepared(prepared, &pending) == mapping.StateError {
			return newError(mapping.PendingError(pending))
		}
		for start := time.Now(); ; {
			switch mapping.PendingExecuteTask(pending) {
			case mapping.PendingStateError:
				return newError(mapping.PendingError(pending))
			case mapping.PendingStateNoTasksAvailable:
				if waited := time.Since(start); waited > spinTime {
					time.Sleep(min(waited/20, maxSleep))
				}
			case mapping.PendingStateResultReady:
				var result mapping.Result
				defer mapping.DestroyResult(&result)
				if mapping.ExecutePending(pending, &result) == mapping.StateError {
					return newError(mapping.ResultError(&result))
				}
				return nil
			}
		}
	})
}
