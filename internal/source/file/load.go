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

func (r *read) newField(p *piece, c *column, style cell.Style) format.Field {
	f, t := format.Field{Index: -1, Type: c.Type, Rules: c.rules, NullText: r.table.NullText, Text: c.Type == textType}, c.Type
	f.Rules.Style = r.rules.Or(style)
	if c.untyped {
		// Kept rows could not turn from empty text into NULL when a type is found.
		t, f.Text = schema.Type{}, !r.table.Mode.KeepsRows()
	}
	f.Reader = cell.NewReader(t, f.Rules)
	if at, found := p.cells[c.key]; found {
		f.Index = at
	}
	return f
}

// appendRow adds a row to a batch's vectors. It returns the first field that does not fit, or -1.
func (p *piece) appendRow(batch *schema.Batch, columns []column, fields []format.Field, row *format.Row) int {
	for i := range fields {
		if f, v := &fields[i], &batch.Vectors[i]; f.Index < 0 {
			p.appendAbsent(v, &columns[i])
		} else if !f.Append(v, &row.Cells[f.Index]) {
			return i
		}
	}
	return -1
}

// appendAbsent adds what stands in for a cell of a column that the file lacks.
func (p *piece) appendAbsent(v *schema.Vector, c *column) {
	if c.fileName {
		v.AppendBytes([]byte(p.name))
	} else {
		v.AppendNull()
	}
}

// cutShort reports whether an open row's last cell is only the start of a value.
func cutShort(fields []format.Field, row *format.Row) bool {
	last := len(row.Cells) - 1
	for i := range fields {
		if f := &fields[i]; f.Index == last && !row.Cells[last].Quoted && string(row.Cells[last].Text) != f.NullText {
			return f.Reader.CutShort(row.Cells[last].Text)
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
		if f := part.faults; f.count > 0 {
			r.remarks = append(r.remarks, fmt.Sprintf("%s: error cells are NULL outside text columns; there are %d, the first being %s in %s",
				part.piece.name, f.count, f.first.Text, part.piece.contents.Locate(f.first.At)))
		}
	}
	return nil
}

func (r *read) loadLane(ctx context.Context, lane []*part, writer source.Writer) error {
	batch := schema.NewBatch(r.shape.Columns)
	for _, part := range lane {
		load := r.loadRows
		if part.piece.byColumn != nil {
			load = r.loadColumns
		}
		if err := load(ctx, part, batch, writer); err != nil {
			return err
		}
	}
	return ofTarget(writer.Write(batch))
}

func (r *read) loadRows(ctx context.Context, part *part, batch *schema.Batch, writer source.Writer) error {
	p := part.piece
	return part.visit(ctx, r.table.Totals, func(row *format.Row) error {
		if row.Open && cutShort(p.fields, row) {
			return errLeave
		}
		if i := p.appendRow(batch, r.columns, p.fields, row); i >= 0 {
			return r.misfit(p, &format.Misfit{Field: i, Sighting: cell.Sight(row.Cells[p.fields[i].Index].Text, row.Place)})
		}
		if row.Faulty {
			part.faults.add(p.fields, row)
		}
		if batch.EndRow() {
			return ofTarget(writer.Write(batch))
		}
		return nil
	})
}

// faults counts a spreadsheet's error cells that were loaded as NULL.
type faults struct {
	count int
	first *cell.Sighting
}

func (f *faults) add(fields []format.Field, row *format.Row) {
	for i := range fields {
		if at := fields[i].Index; at >= 0 && row.Cells[at].Kind == cell.Fault && fields[i].Type != textType {
			if f.count++; f.first == nil {
				f.first = cell.Sight(row.Cells[at].Text, row.Place)
			}
		}
	}
}

// misfit is final once every cell has been seen, since the type was chosen knowing this one.
func (r *read) misfit(p *piece, m *format.Misfit) error {
	if !p.complete {
		return errRetype
	}
	c := r.columns[m.Field]
	return fmt.Errorf("%s: %q in the column %q is not exactly a %s; correct it, set another type with `types`, or name it as `null_text` if it stands for no value",
		p.locate(m.At), m.Text, c.Name, c.Type)
}
