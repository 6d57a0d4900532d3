package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
)

var errRetype = errors.New("a cell does not fit the type that the sample suggested")

// field reads one column of one file.
type field struct {
	parser   cell.Parser
	cell     int    // its index in a row, or -1 where the file lacks it
	constant []byte // what stands in for such a cell, if anything
	nullText string
	text     bool // so that a quoted cell is never NULL
}

func (r *read) newField(p *piece, c *column, style cell.Style) field {
	rules, t := c.rules, c.Type
	rules.Style = r.rules.Or(style)
	f := field{cell: -1, nullText: r.table.NullText, text: t == textType}
	if c.untyped {
		// Kept rows could not turn from empty text into NULL when a type is found.
		t, f.text = schema.Type{}, !r.table.Mode.KeepsRows()
	}
	f.parser = cell.NewParser(t, rules)
	if at, found := p.cells[c.key]; found {
		f.cell = at
	} else if c.fileName {
		f.constant = []byte(p.name)
	}
	return f
}

// appendRow adds a row to a batch's vectors. It returns the first field that does not fit, or -1.
func appendRow(batch *schema.Batch, fields []field, row *format.Row) int {
	for i := range fields {
		f, v := &fields[i], &batch.Vectors[i]
		if f.cell < 0 {
			if f.constant == nil {
				v.AppendNull()
			} else {
				v.AppendBytes(f.constant)
			}
			continue
		}
		switch c := &row.Cells[f.cell]; {
		case len(c.Text) > 0 && string(c.Text) != f.nullText:
			if !f.parser.Append(v, c.Text) {
				return i
			}
		case c.Quoted && f.text:
			v.AppendBytes(c.Text)
		default:
			v.AppendNull()
		}
	}
	return -1
}

// cutShort reports whether an open row's last cell is only the start of a value.
func cutShort(fields []field, row *format.Row) bool {
	last := len(row.Cells) - 1
	for i := range fields {
		if f := &fields[i]; f.cell == last && !row.Cells[last].Quoted && string(row.Cells[last].Text) != f.nullText {
			return f.parser.CutShort(row.Cells[last].Text)
		}
	}
	return false
}

// load writes the rows to the target, and marks how far each file was read.
func (r *read) load(ctx context.Context, target source.Target) error {
	parts, err := r.inLanes(ctx, r.reading, func(laneCtx context.Context, lane []*part) error {
		writer := target.Rows(ctx)
		return cmp.Or(r.loadLane(laneCtx, lane, writer), ofTarget(writer.Close()))
	})
	if err != nil {
		return err
	}
	for _, p := range r.reading {
		p.mark.progress = p.start
	}
	for _, part := range parts {
		mark := &part.piece.mark
		part.done.Rows += mark.Rows
		mark.progress = part.done
	}
	return nil
}

func (r *read) loadLane(ctx context.Context, lane []*part, writer source.Writer) error {
	batch := schema.NewBatch(r.shape.Columns)
	for _, part := range lane {
		p := part.piece
		err := part.visit(ctx, r.table.Totals, func(row *format.Row) error {
			if row.Open && cutShort(p.fields, row) {
				return errLeave
			}
			if misfit := appendRow(batch, p.fields, row); misfit >= 0 {
				return r.misfit(p, misfit, row)
			}
			if batch.EndRow() {
				return ofTarget(writer.Write(batch))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return ofTarget(writer.Write(batch))
}

// misfit is final once every cell has been seen, since the type was chosen knowing this one.
func (r *read) misfit(p *piece, index int, row *format.Row) error {
	if !p.complete {
		return errRetype
	}
	c := r.columns[index]
	return fmt.Errorf("%s: %q in the column %q is not exactly a %s; correct it, set another type with `types`, or name it as `null_text` if it stands for no value",
		p.locate(row.Place), cell.Sight(row.Cells[p.fields[index].cell].Text, row.Place).Text, c.Name, c.Type)
}
