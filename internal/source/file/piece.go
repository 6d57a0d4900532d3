package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
)

// toTheEnd is a place after every row.
const toTheEnd = math.MaxInt64

// piece is one file's share in a read.
type piece struct {
	match
	old     *mark // nil for a file not seen before
	mark    mark
	change  change
	resume  progress    // what need not be read again, if the file has grown
	halfRow *format.Row // loaded before, and since proved incomplete

	opened   bool // or tried to be
	contents format.Contents
	byRow    format.ByRow // the contents are one of these two
	byColumn format.ByColumn
	layout   format.Layout
	cells    map[string]int // each column's index in a row, by its name in lower case
	start    progress       // where this read starts
	findings
	fields []format.Field
}

func (r *read) open(p *piece) error {
	if p.contents != nil {
		return nil
	}
	p.opened = true
	file := format.File{Path: p.path, Size: p.stamp.Size}
	if !r.fresh {
		file.Known = r.held.Columns.Without(r.table.FileColumn).Names()
	}
	contents, err := formatOf(p.path)(file, r.table.FileOptions)
	if err != nil {
		return fmt.Errorf("%s: %w", p.path, err)
	}
	p.contents = contents
	p.byRow, _ = contents.(format.ByRow)
	p.byColumn, _ = contents.(format.ByColumn)
	p.takeLayout()
	return nil
}

func (p *piece) takeLayout() {
	p.layout, p.cells = p.contents.Layout(), map[string]int{}
	for i, name := range p.layout.Names {
		p.cells[strings.ToLower(name)] = i
	}
}

func (p *piece) locate(place int64) string { return p.path + ": " + p.contents.Locate(place) }

var (
	// errLeave is a visitor's wish to leave a file's last row for a later read.
	errLeave = errors.New("the row is cut short")
	// errEnough is a visitor's wish to stop.
	errEnough = errors.New("enough rows were seen")
)

// visit hands on the rows that start in [from, to).
func (p *piece) visit(ctx context.Context, from, to int64, totals project.Totals, visit func(*format.Row) error) (done progress, err error) {
	if len(p.layout.Names) == 0 {
		return done, nil
	}
	rows, err := p.byRow.Rows(from, to)
	if err != nil {
		return done, fmt.Errorf("%s: %w", p.path, err)
	}
	defer rows.Close()
	if _, ok := p.contents.(format.Records); ok {
		totals = project.KeepTotals
	}
	total := int64(-1)
	for seen := 0; ; seen++ {
		if seen%256 == 0 && ctx.Err() != nil {
			return done, ctx.Err()
		}
		row, err := rows.Next()
		if err != nil {
			done.End, done.Unfinished = rows.Place(), done.Unfinished || errors.Is(err, format.ErrUnfinished)
			switch {
			case !errors.Is(err, io.EOF) && !done.Unfinished:
				return done, fmt.Errorf("%s: %w", p.path, err)
			case total >= 0 && to == toTheEnd:
				return done, p.doubtTotal(total)
			}
			return done, nil
		}
		if total = -1; totals != project.KeepTotals && isTotal(row) {
			if totals == project.SkipTotals {
				continue
			}
			total = row.Place
		}
		switch err := visit(row); {
		case err == nil:
			done.Rows, done.Open = done.Rows+1, row.Open
		case errors.Is(err, errLeave):
			done.Unfinished = true
		default:
			return done, err
		}
	}
}

var totalLabels = []string{"Total", "Totals", "Subtotal", "Grand total", "Sum", "Summe", "Gesamt"}

// isTotal reports whether a row has such a label, with a capital, and beside it only numbers.
func isTotal(row *format.Row) bool {
	label := row.Cells[0].Text
	isLabel := func(word string) bool { return len(word) == len(label) && strings.EqualFold(word, string(label)) }
	if label = bytes.TrimSuffix(label, []byte(":")); len(label) == 0 || label[0] < 'A' || label[0] > 'Z' || !slices.ContainsFunc(totalLabels, isLabel) {
		return false
	}
	numbers := 0
	for _, c := range row.Cells[1:] {
		if class := cell.ClassOf(string(c.Text)); class == cell.Number {
			numbers++
		} else if class != cell.None {
			return false
		}
	}
	return numbers > 0
}

func (p *piece) doubtTotal(place int64) error {
	return &format.Doubt{
		Message: p.locate(place) + ": the last row looks like a total of those above; set `totals: skip` to leave such rows out, or `totals: keep` if they are data",
		Settle:  func(t *project.Table) { t.Totals = project.SkipTotals },
	}
}
