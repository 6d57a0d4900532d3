package xlsx

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"tidemark/internal/project"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
)

type rows struct {
	*contents
	scanner *scanner
	from    int64
	last    int64 // the last row returned
	row     format.Row
	ahead   []area   // merged ranges to fill, by their first row
	filling []filled // those that have started
}

type filled struct {
	area
	value format.Cell
}

// Rows reads to the end, since a sheet is never split.
func (c *contents) Rows(from, _ int64) (_ format.Rows, err error) {
	r := &rows{contents: c, from: from}
	if c.merged == project.FillMerged {
		if r.ahead, err = c.mergedRanges(); err != nil {
			return nil, err
		}
	}
	r.scanner, err = c.scan(c.sheet)
	return r, err
}

// readMergedRanges costs a pass of its own, since a sheet lists them after its rows.
func (c *contents) readMergedRanges() ([]area, error) {
	s, err := c.scan(c.sheet)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	for err == nil {
		err = s.next()
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.SortFunc(s.merged, func(a, b area) int { return cmp.Compare(a.first.row, b.first.row) })
	return s.merged, nil
}

func (r *rows) Close() error { return r.scanner.Close() }

func (r *rows) Place() int64 { return r.scanner.row.Place + 1 }

func hasValue(c format.Cell) bool { return len(bytes.TrimSpace(c.Text)) > 0 }

func (r *rows) Next() (*format.Row, error) {
	s, right := r.scanner, r.left+len(r.layout.Names)
	for {
		if err := s.next(); errors.Is(err, io.EOF) {
			return nil, cmp.Or(r.doubtMerged(), io.EOF)
		} else if err != nil {
			return nil, err
		}
		if s.row.Place < r.from || !slices.ContainsFunc(s.row.Cells, hasValue) {
			continue
		}
		s.row.Cells = widen(s.row.Cells, right)
		for column, c := range s.row.Cells {
			if (column < r.left || column >= right) && hasValue(c) {
				return nil, fmt.Errorf("cell %s has a value outside the table's columns; give its column a name in the header, or clear it", place{s.row.Place, column})
			}
		}
		r.fill(&s.row)
		r.row, r.last = s.row, s.row.Place
		r.row.Cells = s.row.Cells[r.left:right]
		return &r.row, nil
	}
}

// fill repeats the value of each merged range down its first column.
func (r *rows) fill(row *format.Row) {
	for ; len(r.ahead) > 0 && r.ahead[0].first.row <= row.Place; r.ahead = r.ahead[1:] {
		if a := r.ahead[0]; a.first.row == row.Place && a.first.column < len(row.Cells) {
			value := row.Cells[a.first.column]
			value.Text = bytes.Clone(value.Text)
			// Ranges cannot overlap, so a column has one at a time.
			r.filling = append(slices.DeleteFunc(r.filling, func(f filled) bool { return f.first.column == a.first.column }), filled{a, value})
		}
	}
	for _, f := range r.filling {
		if f.last.row >= row.Place && f.first.column < len(row.Cells) {
			row.Cells[f.first.column], row.Faulty = f.value, row.Faulty || f.value.Kind == cell.Fault
		}
	}
}

// doubtMerged refuses to guess whether a value merged across rows holds for
// each, as a region does, or for all together, as an order's total does.
func (r *rows) doubtMerged() error {
	i := slices.IndexFunc(r.scanner.merged, func(a area) bool { return a.first.row >= r.from && a.first.row < min(a.last.row, r.last) })
	if i < 0 || r.merged != "" {
		return nil
	}
	a := r.scanner.merged[i]
	return &format.Doubt{
		Message: fmt.Sprintf("the cells %s:%s are merged across rows; set `merged: fill` to repeat the value in each row, or `merged: blank` to have it in the first only", a.first, a.last),
		Settle:  func(t *project.Table) { t.Merged = project.BlankMerged },
	}
}
