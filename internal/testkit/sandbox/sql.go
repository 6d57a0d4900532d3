//go:build unix

package sandbox

import (
	"context"
	"database/sql"
	"testing"
)

// Null stands for NULL in the results of Rows and Value.
const Null = "NULL"

// SQL runs a test's statements, and ends the test on an error.
type SQL struct {
	t testing.TB
	// Try is Rows for statements that may fail.
	Try func(statements string) ([][]string, error)
}

// NewSQL wraps a way to run statements.
func NewSQL(t testing.TB, try func(statements string) ([][]string, error)) SQL { return SQL{t, try} }

// Exec runs statements.
func (s SQL) Exec(statements string) {
	s.t.Helper()
	s.Rows(statements)
}

// Rows runs statements and returns their rows as text.
func (s SQL) Rows(statements string) [][]string {
	s.t.Helper()
	rows, err := s.Try(statements)
	if err != nil {
		s.t.Fatalf("%v\nin: %.2000s", err, statements)
	}
	return rows
}

// Value returns the first cell of a result.
func (s SQL) Value(statement string) string {
	s.t.Helper()
	return s.Rows(statement)[0][0]
}

// PoolRows runs statements on any database, and returns their rows as text.
func PoolRows(pool *sql.DB, statements string) (all [][]string, err error) {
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
