package format

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source/file/cell"
)

// TopRows is how many rows FindHeader needs to see.
const TopRows = 100

// maxTitleRows is the most rows that are taken for a title.
const maxTitleRows = 30

// TopRow is one of the first rows of a file that are not empty.
type TopRow struct {
	Cells    []string // with no padding
	Line     int
	AfterGap bool // an empty row precedes it
}

// Width returns the number of cells up to the last that is not empty.
func (r TopRow) Width() int {
	width := len(r.Cells)
	for width > 0 && r.Cells[width-1] == "" {
		width--
	}
	return width
}

func (r TopRow) distinct() int {
	cells := slices.Compact(slices.Sorted(slices.Values(r.Cells)))
	return len(slices.DeleteFunc(cells, func(text string) bool { return text == "" }))
}

// isCaption reports whether a row is a label and its value, as "Owner:" and "Ann" are.
func (r TopRow) isCaption() bool {
	return r.Width() == 2 && strings.HasSuffix(r.Cells[0], ":") && !strings.HasSuffix(r.Cells[1], ":")
}

// Header is where a table starts among the top rows, and its columns' names.
type Header struct {
	Names []string
	Row   int // the header's index, or -1 where there is none
}

// FindHeader applies the option `header`, or else takes the first row that is
// no title. There must be at least one row.
func FindHeader(rows []TopRow, option string) (Header, error) {
	row := -1
	if option == "" {
		row = skipTitle(rows)
	} else if option != project.NoHeader {
		line, _ := strconv.Atoi(option)
		if row = slices.IndexFunc(rows, func(r TopRow) bool { return r.Line == line }); row < 0 {
			return Header{}, fmt.Errorf("`header` is %q; give the number of a line that holds the names, or %s", option, project.NoHeader)
		}
	}
	var cells []string
	width := len(rows[0].Cells)
	if row >= 0 {
		// Trailing separators make no column, unless there are values below them.
		cells, width = rows[row].Cells, rows[row].Width()
		for _, below := range rows[row+1:] {
			width = max(width, min(below.Width(), len(cells)))
		}
	}
	return Header{Names: NameColumns(cells, width), Row: row}, nil
}

// Check refuses a header that was not named by the user and looks like data,
// and describes a title that was passed over.
func (h Header) Check(rows []TopRow, option string) (notes []string, err error) {
	if option != "" {
		return nil, nil
	}
	header := rows[h.Row]
	if alike, unlike := compareWithBelow(rows[h.Row:]); alike && !unlike {
		return nil, &Doubt{
			Message: fmt.Sprintf("line %d looks like data rather than column names; set `header: %s` if the file has no names, or `header: %[1]d` if these are they",
				header.Line, project.NoHeader),
			Settle: func(t *project.Table) { t.Header = project.NoHeader },
		}
	}
	if h.Row > 0 {
		notes = append(notes, fmt.Sprintf("the column names are on line %d, and what is above is taken for a title; `header` names another line", header.Line))
	}
	return notes, nil
}

func skipTitle(rows []TopRow) int {
	isHeader := func(i int) bool {
		return i < min(len(rows), maxTitleRows+1) && isHeaderBelowTitle(rows[:i], rows[i:])
	}
	for i := 1; i < len(rows); i++ {
		// Labels over groups of columns pass for names too, but the names below them are fuller.
		if isHeader(i) && !isHeader(i+1) {
			return i
		}
	}
	return 0
}

// isHeaderBelowTitle wants a row of names that is fuller than every row above,
// and some sign that those are not simply the table's start.
func isHeaderBelowTitle(title, table []TopRow) bool {
	header := table[0]
	names := header.distinct()
	_, contrast := compareWithBelow(table)
	isNarrower := func(r TopRow) bool {
		return len(r.Cells) < header.Width() && r.distinct() < names || 2*r.distinct() <= names || r.isCaption() && !header.isCaption() && contrast
	}
	if names < 2 || !all(title, isNarrower) || !all(header.Cells, isName) {
		return false
	}
	if contrast || header.AfterGap && len(table) > 1 {
		return true
	}
	// In a table of nothing but text, only a title's own look tells it from a header.
	isPhrase := func(r TopRow) bool {
		return r.distinct() == 1 && (strings.Contains(r.Cells[0], " ") || names > 2 && len(r.Cells) > 1)
	}
	isAsWide := func(r TopRow) bool { return len(r.Cells) >= header.Width() }
	return all(title, isPhrase) && all(table, isAsWide)
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// isName reports whether a cell is one that headers have. Years are.
func isName(text string) bool {
	year, _ := strconv.Atoi(text)
	class := cell.ClassOf(text)
	return class == cell.Text || class == cell.None || year >= 1900 && year <= 2100
}

// compareWithBelow looks at the columns whose cells below the first row have a
// type: whether some first cell is like them, and whether some is unlike.
func compareWithBelow(rows []TopRow) (alike, unlike bool) {
	for i, first := range rows[0].Cells {
		var counts [cell.Text + 1]int
		for _, row := range rows[1:min(len(rows), 20)] {
			if i < len(row.Cells) {
				counts[cell.ClassOf(row.Cells[i])]++
			}
		}
		counts[cell.None] = 0
		below := cell.Class(slices.Index(counts[:], slices.Max(counts[:])))
		switch {
		case first == "" || below == cell.None || below == cell.Text:
		case cell.ClassOf(first) != below:
			unlike = true
		case !isName(first):
			alike = true
		}
	}
	return alike, unlike
}

// NameColumns names a blank column after its position, and numbers repeats.
func NameColumns(cells []string, width int) []string {
	names := make([]string, width)
	copy(names, cells)
	written := map[string]bool{}
	for _, name := range names {
		written[strings.ToLower(name)] = true
	}
	repeats := map[string]int{}
	for i, base := range names {
		made := base == ""
		if made {
			base = fmt.Sprintf("column_%d", i+1)
		}
		key := strings.ToLower(base)
		repeats[key]++
		names[i] = base
		for clash := repeats[key] > 1 || made && written[key]; clash; {
			names[i] = fmt.Sprintf("%s_%d", base, max(repeats[key], 2))
			if clash = written[strings.ToLower(names[i])]; clash {
				repeats[key]++
			}
		}
		written[strings.ToLower(names[i])] = true
	}
	return names
}
