package server

import (
	"context"
	"encoding/json"
	"fmt"

	"tidemark/internal/engine"
	"tidemark/internal/schema"
)

// maxResultBytes bounds the rows of one answer, whatever their number.
const maxResultBytes = 64 << 20

// Table is the result of an operation that lists rows.
type Table struct {
	Columns schema.Columns `json:"columns"`
	// Levels is how many of a cube's first columns are levels.
	Levels int `json:"levels"`
	// Rows are arrays of values. Numbers have all their digits, which a reader may round.
	Rows []json.RawMessage `json:"rows"`
}

type tableRows struct{ *Table }

func (t tableRows) Levels(count int) { t.Table.Levels = count }

func (t tableRows) Columns(columns schema.Columns) error {
	t.Table.Columns = columns
	return nil
}

func (t tableRows) Row(cells []engine.Cell) error {
	row := []byte{'['}
	for i, cell := range cells {
		row = append(append(row, cell.JSON(t.Table.Columns[i].Type)...), ',')
	}
	row[len(row)-1] = ']'
	t.Rows = append(t.Rows, row)
	return nil
}

// bounded holds work that lists rows to the server's limits.
func (s *server) bounded(run work) work {
	return func(ctx context.Context, watcher engine.Watcher) (any, error) {
		tooLong := fmt.Errorf("the query ran for longer than the limit of %s; narrow it, or start the server with another --query-time", s.QueryTime)
		ctx, cancel := context.WithTimeoutCause(ctx, s.QueryTime, tooLong)
		defer cancel()
		watcher.Rows = &countedRows{Rows: watcher.Rows, most: s.MaxRows}
		result, err := run(ctx, watcher)
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return result, err
	}
}

type countedRows struct {
	engine.Rows
	most, rows, bytes int
}

func (c *countedRows) Row(cells []engine.Cell) error {
	for _, cell := range cells {
		c.bytes += len(cell.Text) + 1
	}
	if c.rows++; c.rows > c.most || c.bytes > maxResultBytes {
		return fmt.Errorf("the result is past the limit of %d rows or %d MiB; narrow it, or use the command line", c.most, maxResultBytes>>20)
	}
	return c.Rows.Row(cells)
}
