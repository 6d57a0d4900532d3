package format

import (
	"context"
	"fmt"

	"tidemark/internal/schema"
	"tidemark/internal/source/file/cell"
)

// ByColumn is the contents of a file that is stored by column. Its places count rows from 0.
type ByColumn interface {
	Contents
	// Observe returns a column's type, if the file states one. Otherwise it adds
	// all the column's values to the evidence, at the place Anywhere.
	Observe(ctx context.Context, field Field, evidence *cell.Evidence) (Observed, error)
	// Scan appends the rows in [from, to) to the batch, which has a vector for each
	// field. It sets the batch's Rows and calls flush whenever it has some.
	Scan(ctx context.Context, from, to int64, fields []Field, batch *schema.Batch, flush func() error) error
}

// Anywhere is the place of a value whose row is not known.
const Anywhere = -1

// Observed is what a file says about a column.
type Observed struct {
	Type schema.Type
	Note string
}

// Field is how one column of the table is read from one file.
type Field struct {
	Index    int         // among the layout's names, or -1 where the file lacks it
	Type     schema.Type // in the table
	Rules    cell.Rules
	Reader   cell.Reader
	NullText string
	Text     bool // so that a quoted cell is never NULL
}

// Observe adds a cell to the evidence, if it has a value.
func (f *Field) Observe(evidence *cell.Evidence, c *Cell, place int64) {
	if f.hasValue(c) {
		evidence.ObserveKind(c.Text, c.Kind, place, &f.Rules)
	}
}

func (f *Field) hasValue(c *Cell) bool { return len(c.Text) > 0 && string(c.Text) != f.NullText }

// Append adds a cell to a vector of the field's type, if it fits.
func (f *Field) Append(v *schema.Vector, c *Cell) bool {
	switch {
	case !f.hasValue(c):
	case c.Kind == cell.Loose:
		return f.Reader.Append(v, c.Text)
	default:
		return f.Reader.AppendKind(v, c.Text, c.Kind)
	}
	if c.Quoted && f.Text {
		v.AppendBytes(c.Text)
	} else {
		v.AppendNull()
	}
	return true
}

// Misfit is a cell that its field's type cannot hold.
type Misfit struct {
	Field int
	*cell.Sighting
}

func (m *Misfit) Error() string { return fmt.Sprintf("%q does not fit its column", m.Text) }

// LocateRow is Locate for places that count rows from 0.
func LocateRow(place int64) string {
	if place == Anywhere {
		return "a row"
	}
	return fmt.Sprint("row ", place+1)
}
