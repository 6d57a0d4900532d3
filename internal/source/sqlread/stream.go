package sqlread

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/schema"
	"tidemark/internal/source"
)

// MisfitError is a value that its column's type in the mart cannot hold.
type MisfitError struct {
	Column     schema.Column
	Row, Value string
}

func (e *MisfitError) Error() string {
	fault, remedy := "does not fit "+e.Column.Type.String(), "VARCHAR"
	switch e.Column.Type.Kind {
	case schema.Text:
		fault, remedy = "is not valid UTF-8", "BLOB"
	case schema.Decimal:
		remedy = "VARCHAR to keep every digit or DOUBLE to round"
	}
	return fmt.Sprintf("column %q, in the row with %s: the value %s %s; give the column another type under `types`, such as %s",
		e.Column.Name, e.Row, e.Value, fault, remedy)
}

// Stream decodes rows into batches for one writer.
type Stream struct {
	read    *Read
	columns []Column
	writer  source.Writer
	batch   *schema.Batch
	rows    int64
	inexact [][Unfit]int64 // for each column, by fit
}

// Stream starts a stream of these columns. It must be closed.
func (r *Read) Stream(columns []Column, writer source.Writer) *Stream {
	shape := make(schema.Columns, len(columns))
	for i, c := range columns {
		shape[i] = c.Column
	}
	return &Stream{read: r, columns: columns, writer: writer, batch: schema.NewBatch(shape), inexact: make([][Unfit]int64, len(columns))}
}

// Add takes a row, whose first values are those of the columns.
func (s *Stream) Add(row []driver.Value) error {
	for i := range s.columns {
		v := &s.batch.Vectors[i]
		if row[i] == nil {
			v.AppendNull()
			continue
		}
		switch fit := s.columns[i].Decode(v, row[i]); {
		case fit == Exact:
		// As NULLs, two of the source's keys could become one.
		case fit == Unfit, fit == Blanked && slices.Contains(s.read.Shape.Key, s.columns[i].Name):
			return s.misfit(row, i)
		case fit == Blanked:
			v.AppendNull()
			fallthrough
		default:
			s.inexact[i][fit]++
		}
	}
	if s.rows++; s.batch.EndRow() {
		return s.writer.Write(s.batch)
	}
	return nil
}

// misfit names the row by its key, or else by its first few values.
func (s *Stream) misfit(row []driver.Value, at int) error {
	var names []string
	for i, c := range s.columns {
		if key := s.read.Shape.Key; slices.Contains(key, c.Name) || len(key) == 0 && i < 3 {
			names = append(names, c.Name+" = "+Show(row[i]))
		}
	}
	return &MisfitError{s.columns[at].Column, strings.Join(names, ", "), Show(row[at])}
}

// Close ends the stream, given how its filling ended.
func (s *Stream) Close(err error) error {
	if err == nil && s.batch.Rows > 0 {
		err = s.writer.Write(s.batch)
	}
	r := s.read
	r.tallying.Lock()
	r.copied += s.rows
	for i, c := range s.columns {
		was := r.inexact[c.Name]
		r.inexact[c.Name] = [Unfit]int64{Rounded: was[Rounded] + s.inexact[i][Rounded], Blanked: was[Blanked] + s.inexact[i][Blanked]}
	}
	r.tallying.Unlock()
	return cmp.Or(err, s.writer.Close())
}
