package file

import (
	"bytes"
	"slices"

	"tidemark/internal/schema"
	"tidemark/internal/source/file/format"
)

// examineGrowth finds where the new rows of a grown file start. A last row with
// no line end was loaded as it stood, since many files end so. If the new bytes
// have added to it, it was only half a row, and is taken back.
func (r *read) examineGrowth(p *piece) error {
	if p.change != grown {
		return nil
	}
	if err := r.open(p); err != nil {
		return err
	}
	// The file as it was is still there, as the start of this one.
	before, err := formatOf(p.path)(format.File{Path: p.path, Size: p.old.Stamp.Size}, r.table.FileOptions)
	if err != nil || p.layout.Resumes == "" || before.Layout().Resumes != p.layout.Resumes {
		p.change = rewritten
		return nil //nolint:nilerr // under other options it need not be readable
	}
	p.resume = progress{Rows: p.old.Rows, End: p.old.End}
	if p.old.Open {
		was, _ := rowAt(before.(format.ByRow), p.old.End)
		now, end := rowAt(p.byRow, p.old.End)
		if was != nil && now != nil && !now.Open && slices.EqualFunc(was.Cells, now.Cells, sameCell) {
			p.resume.End = end
		} else {
			p.halfRow = was
			p.resume.Rows--
		}
	}
	// Finishing a row completes a batch; anything else makes a new one.
	if r.table.Batches && p.halfRow == nil && !p.old.Unfinished && p.hasRowsFrom(p.resume.End) {
		p.change = rewritten
	}
	return nil
}

func sameCell(a, b format.Cell) bool { return a.Quoted == b.Quoted && bytes.Equal(a.Text, b.Text) }

// rowAt returns the first row from a place on, if it is sound, and the place after it.
func rowAt(contents format.ByRow, place int64) (*format.Row, int64) {
	rows, err := contents.Rows(place, toTheEnd)
	if err != nil {
		return nil, 0
	}
	defer rows.Close()
	row, err := rows.Next()
	if err != nil {
		return nil, 0
	}
	return cloneRow(row), rows.Place()
}

func cloneRow(row *format.Row) *format.Row {
	clone := *row
	clone.Cells = slices.Clone(row.Cells)
	for i := range clone.Cells {
		clone.Cells[i].Text = bytes.Clone(clone.Cells[i].Text)
	}
	return &clone
}

// halfRows returns the rows to take back, as the mart holds them.
func (r *read) halfRows() (batches []*schema.Batch) {
	for _, p := range r.pieces {
		if p.halfRow == nil {
			continue
		}
		var fields []format.Field
		var columns []column
		for _, held := range r.held.Columns {
			c := r.newColumn(held)
			c.untyped = slices.Contains(r.last.Untyped, c.key)
			columns, fields = append(columns, c), append(fields, r.newField(p, &c, p.old.Styles[c.key]))
		}
		if batch := schema.NewBatch(r.held.Columns); p.appendRow(batch, columns, fields, p.halfRow) < 0 {
			batch.EndRow()
			batches = append(batches, batch)
		}
	}
	return batches
}
