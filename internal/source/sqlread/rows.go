package sqlread

import (
	"cmp"
	"context"
	"database/sql/driver"
	"io"
	"strconv"
)

// Visitor takes a row, which is valid during the call only.
type Visitor = func(row []driver.Value) error

// Visit visits a driver's rows and closes them. The driver's own errors go through explain.
func Visit(rows driver.Rows, visit Visitor, explain func(error) error) error {
	row := make([]driver.Value, len(rows.Columns()))
	for {
		if err := rows.Next(row); err == io.EOF { //nolint:errorlint // the driver's contract
			return explain(rows.Close())
		} else if err != nil {
			_ = rows.Close()
			return explain(err)
		}
		if err := visit(row); err != nil {
			return cmp.Or(err, rows.Close())
		}
	}
}

// Session is one connection.
type Session interface {
	// Query visits a statement's rows. A row is valid during its visit only.
	Query(ctx context.Context, statement string, visit func(row []driver.Value) error) error
}

// All returns a statement's rows as text, in which NULL is empty.
func All(ctx context.Context, s Session, statement string) (rows [][]string, err error) {
	err = s.Query(ctx, statement, func(row []driver.Value) error {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = string(Text(nil, value))
		}
		rows = append(rows, cells)
		return nil
	})
	return rows, err
}

// First returns the row of a statement that has exactly one.
func First(ctx context.Context, s Session, statement string) ([]string, error) {
	rows, err := All(ctx, s, statement)
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

// Integer reads a cell that All returned, and anything but a whole number as 0.
func Integer(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
