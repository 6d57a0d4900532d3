// Package xlsx reads a sheet of an Excel workbook. It streams the sheet's XML by
// itself, since excelize's row iterator hides each cell's type and style, and
// ends in silence at damage.
package xlsx

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"tidemark/internal/project"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
)

// topBytes ends the search for the header early in a sheet of long rows.
const topBytes = 1 << 20

// contents is a sheet. Its places are row numbers.
type contents struct {
	*book
	sheet  sheet
	layout format.Layout
	left   int // the table's first column
	merged project.Merged

	mergedRanges func() ([]area, error)
}

// Open chooses a sheet and finds its header.
func Open(file format.File, options project.FileOptions) (format.Contents, error) {
	b, err := readBook(file)
	if err != nil {
		return nil, err
	}
	c := &contents{book: b, merged: options.Merged, layout: format.Layout{Habit: cell.NoHabit}}
	c.mergedRanges = sync.OnceValues(c.readMergedRanges)
	if c.sheet, err = b.choose(options.Sheet); err != nil || c.sheet.part == "" {
		return c, err
	}
	top, err := c.top()
	if err == nil && len(top) > 0 {
		err = c.findHeader(top, options.Header)
	}
	return c, err
}

// choose takes the named sheet, or else the only one that is filled, if any. Hidden ones are a last resort.
func (b *book) choose(name string) (sheet, error) {
	names := func(sheets []sheet) (names []string) {
		for _, s := range sheets {
			names = append(names, s.name)
		}
		return names
	}
	if name != "" {
		i := slices.IndexFunc(b.sheets, func(s sheet) bool { return strings.EqualFold(strings.TrimSpace(s.name), strings.TrimSpace(name)) })
		if i < 0 {
			return sheet{}, fmt.Errorf("`sheet` names %q, and the workbook has only %s", name, format.Quoted(names(b.sheets)))
		}
		return b.sheets[i], nil
	}
	for _, hidden := range []bool{false, true} {
		filled := slices.DeleteFunc(slices.Clone(b.sheets), func(s sheet) bool { return s.hidden != hidden || b.isEmpty(s) })
		if len(filled) == 1 {
			return filled[0], nil
		} else if len(filled) > 1 {
			return sheet{}, format.Sheets(names(filled))
		}
	}
	return sheet{}, nil
}

// isEmpty leaves a fault for the sheet's read to report.
func (b *book) isEmpty(of sheet) bool {
	s, err := b.scan(of)
	if err == nil {
		defer s.Close()
		err = s.next()
	}
	return errors.Is(err, io.EOF)
}

// top returns the first rows, all equally wide.
func (c *contents) top() (rows []format.TopRow, err error) {
	s, err := c.scan(c.sheet)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	width := 0
	for last, size := int64(0), 0; len(rows) < format.TopRows && (size < topBytes || len(rows) < 3); size += s.size {
		if err := s.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		row := format.TopRow{Line: int(s.row.Place), AfterGap: s.row.Place > last+1}
		for _, c := range s.row.Cells {
			row.Cells = append(row.Cells, strings.TrimSpace(string(c.Text)))
		}
		if row.Width() > 0 {
			rows, last, width = append(rows, row), s.row.Place, max(width, row.Width())
		}
	}
	for i := range rows {
		rows[i].Cells = append(rows[i].Cells, make([]string, width)...)[:width]
	}
	c.layout.End = max(s.lastRow, s.row.Place) + 1
	return rows, nil
}

// trimLeft drops the columns that are empty in all these rows.
func (c *contents) trimLeft(rows []format.TopRow) {
	for ; !slices.ContainsFunc(rows, func(r format.TopRow) bool { return r.Cells[0] != "" }); c.left++ {
		for i := range rows {
			rows[i].Cells = rows[i].Cells[1:]
		}
	}
}

func (c *contents) findHeader(rows []format.TopRow, option string) error {
	c.trimLeft(rows)
	header, err := format.FindHeader(rows, option)
	if err == nil {
		c.layout.Notes, err = header.Check(rows, option)
	}
	if err == nil && header.Row >= 0 {
		// A title may stand further left than its table.
		table := rows[header.Row:]
		c.trimLeft(table)
		header, err = format.FindHeader(table, fmt.Sprint(table[0].Line))
		c.layout.Start = int64(table[0].Line) + 1
	}
	c.layout.Names = header.Names
	return err
}

func (c *contents) Layout() format.Layout { return c.layout }

func (*contents) Split(int64, int) ([]int64, error) { return nil, nil }

func (c *contents) Locate(place int64) string {
	return fmt.Sprintf("row %d of the sheet %q", place, c.sheet.name)
}
