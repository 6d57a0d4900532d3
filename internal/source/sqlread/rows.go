package sqlread

import (
	"cmp"
	"database/sql/driver"
	"io"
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
