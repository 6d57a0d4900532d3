package xlsx

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
)

// place is a cell's position. Rows count from 1, and columns from 0.
type place struct {
	row    int64
	column int
}

func parsePlace(name string) (p place, ok bool) {
	digits := strings.TrimLeft(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	letters := name[:len(name)-len(digits)]
	for _, letter := range letters {
		p.column = p.column*26 + int(letter-'A') + 1
	}
	row, err := strconv.ParseInt(digits, 10, 32)
	return place{row, p.column - 1}, err == nil && len(letters) >= 1 && len(letters) <= 3
}

func (p place) String() string {
	letters, _ := excelize.ColumnNumberToName(p.column + 1) // "" for a column that no sheet has
	return fmt.Sprint(letters, p.row)
}

// area is a range of cells.
type area struct{ first, last place }

func parseArea(name string) (area, bool) {
	from, to, _ := strings.Cut(name, ":")
	first, firstOK := parsePlace(from)
	last, lastOK := parsePlace(to)
	return area{first, last}, firstOK && lastOK
}

// scanner reads a sheet's rows that are not empty.
type scanner struct {
	*book
	*archive
	part   *part
	shared sharedStrings

	row     format.Row // up to its last cell with a value
	text    []byte     // of its cells
	size    int
	lastRow int64  // as the sheet claims at its start
	merged  []area // known once the rows have ended
	ended   bool
}

func (b *book) scan(of sheet) (*scanner, error) {
	a, err := openArchive(b.file)
	if err != nil {
		return nil, err
	}
	s := &scanner{book: b, archive: a}
	if s.part, err = a.open(of.part, maxSheetBytes); err == nil && b.strings != "" {
		s.shared.part, err = a.open(b.strings, maxStringsBytes)
	}
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return s, nil
}

// next reads a row into s.row, or returns io.EOF.
func (s *scanner) next() error {
	for column := -1; ; {
		token, err := s.part.next()
		switch t := token.(type) {
		case xml.StartElement:
			column, err = s.start(t, column)
		case xml.EndElement:
			if s.ended = s.ended || t.Name.Local == "worksheet"; t.Name.Local == "row" && len(s.row.Cells) > 0 {
				return nil
			}
		}
		switch {
		case errors.Is(err, io.EOF) && !s.ended:
			return damaged(io.ErrUnexpectedEOF)
		case errors.Is(err, io.EOF):
			return cmp.Or(s.shared.finish(), io.EOF)
		case err != nil:
			return err
		}
	}
}

// start takes an element, and returns the column of the last cell. Rows and cells need not say where they are.
func (s *scanner) start(e xml.StartElement, column int) (int, error) {
	switch e.Name.Local {
	case "c":
		at, named := parsePlace(attribute(e, "r"))
		if !named {
			at.column = column + 1
		}
		if at.row = s.row.Place; at.column >= format.MaxColumns {
			return 0, format.ErrWide
		}
		if err := s.readCell(e, at.column); err != nil {
			return 0, fmt.Errorf("cell %s: %w", at, err)
		}
		return at.column, nil
	case "row":
		number, _ := strconv.ParseInt(attribute(e, "r"), 10, 32)
		s.row, s.text, s.size = format.Row{Cells: s.row.Cells[:0], Place: max(number, s.row.Place+1)}, s.text[:0], 0
		return -1, nil
	case "dimension":
		used, _ := parseArea(attribute(e, "ref"))
		s.lastRow = used.last.row
	case "mergeCell":
		if a, ok := parseArea(attribute(e, "ref")); ok {
			if s.merged = append(s.merged, a); len(s.merged) > maxMerged {
				return 0, fmt.Errorf("the sheet has more merged ranges than the limit of %d", maxMerged)
			}
		}
	}
	return column, nil
}

const maxMerged = 4 << 20

var errUnsaved = errors.New("the formula has no saved result; open the workbook in Excel and save it")

func (s *scanner) readCell(e xml.StartElement, column int) (err error) {
	start, kind := len(s.text), attribute(e, "t")
	var unsaved bool
	if s.text, unsaved, err = s.part.appendValue(s.text, "c"); err != nil {
		return err
	}
	c := format.Cell{Text: s.text[start:], Kind: cell.String}
	switch {
	case kind == "str", kind == "inlineStr":
	case unsaved:
		return errUnsaved
	case len(c.Text) == 0:
	case kind == "s":
		index, wrong := strconv.Atoi(string(bytes.TrimSpace(c.Text)))
		if c.Text, err = s.shared.get(index); wrong != nil {
			err = damaged(wrong)
		}
	case kind == "b":
		c = format.Cell{Text: strconv.AppendBool(nil, c.Text[0] == '1' || c.Text[0] == 't'), Kind: cell.Exact}
	case kind == "e":
		c.Kind, s.row.Faulty = cell.Fault, true
	case kind == "d":
		c.Text, c.Kind = bytes.TrimSuffix(c.Text, []byte("Z")), cell.Exact
		if !s.style(e).time {
			c.Text = bytes.TrimSuffix(c.Text, []byte("T00:00:00"))
		}
	default:
		// What is no number is kept as text.
		if number, wrong := strconv.ParseFloat(string(c.Text), 64); wrong == nil {
			s.text, c.Kind = s.style(e).appendNumber(s.text[:start], number, s.is1904)
			c.Text, s.row.Faulty = s.text[start:], s.row.Faulty || c.Kind == cell.Fault
		}
	}
	if s.size += len(c.Text); s.size > format.MaxRowBytes {
		return format.ErrLongRow
	}
	if c.Text = bytes.Trim(c.Text, " \t"); len(c.Text) > 0 { // as in the CSV that Excel would save
		s.row.Cells = widen(s.row.Cells, column+1)
		s.row.Cells[column] = c
	}
	return err
}

func (s *scanner) style(e xml.StartElement) style {
	if index, _ := strconv.Atoi(cmp.Or(attribute(e, "s"), "0")); index >= 0 && index < len(s.styles) {
		return s.styles[index]
	}
	return style{}
}

// widen adds empty cells.
func widen(cells []format.Cell, width int) []format.Cell {
	return append(cells, make([]format.Cell, max(width-len(cells), 0))...)
}
