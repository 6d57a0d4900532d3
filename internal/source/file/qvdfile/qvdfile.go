// Package qvdfile reads a QVD as a table. A QVD has no column types, so they
// follow from the symbols, each of which is looked at and converted only once.
package qvdfile

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"weak"

	"tidemark/internal/project"
	"tidemark/internal/qvd"
	"tidemark/internal/schema"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
	"tidemark/internal/suggest"
)

// numberSuffix names the column that `duals` adds.
const numberSuffix = "_number"

type contents struct {
	path    string
	header  *qvd.Header
	columns []column
	layout  format.Layout

	// The parts of a file share its values while any of them is being read.
	mu     sync.Mutex
	shared weak.Pointer[values]
}

// Open reads a file's header.
func Open(file format.File, options project.FileOptions) (format.Contents, error) {
	input, err := os.Open(file.Path)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	c := &contents{path: file.Path}
	if c.header, err = qvd.ReadHeader(input, file.Size); err != nil {
		return nil, err
	}
	var names []string
	for i := range c.header.Fields {
		f := &c.header.Fields[i]
		if slices.ContainsFunc(options.Duals, func(name string) bool { return strings.EqualFold(name, f.Name) }) {
			c.columns = append(c.columns, column{Field: f, numbers: declared(f), part: textPart}, column{Field: f, numbers: plain, part: numberPart})
			names = append(names, f.Name, f.Name+numberSuffix)
		} else {
			c.columns, names = append(c.columns, column{Field: f, numbers: declared(f)}), append(names, f.Name)
		}
	}
	for _, name := range options.Duals {
		if !slices.ContainsFunc(names, func(field string) bool { return strings.EqualFold(name, field) }) {
			return nil, fmt.Errorf("`duals` names %q, which is not among the fields; %s", name, suggest.Hint(name, names))
		}
	}
	c.layout = format.Layout{Names: format.NameColumns(names, len(names)), End: c.header.NoOfRecords, Habit: cell.NoHabit}
	return c, nil
}

func (c *contents) Layout() format.Layout { return c.layout }

func (*contents) Locate(place int64) string { return format.LocateRow(place) }

func (c *contents) Split(_ int64, n int) (places []int64, err error) {
	for i := int64(1); i < int64(n) && c.layout.End >= int64(n); i++ {
		places = append(places, c.layout.End*i/int64(n))
	}
	return places, nil
}

// symbols visits those of a column.
func (c *contents) symbols(ctx context.Context, of column, visit func(*qvd.Symbol) error) error {
	input, err := os.Open(c.path)
	if err != nil {
		return err
	}
	defer input.Close()
	// Closing the file ends the visits at its next read.
	defer context.AfterFunc(ctx, func() { _ = input.Close() })()
	if err = c.header.Symbols(input, of.Field, visit); ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

var errSettled = errors.New("the column is text")

func (c *contents) Observe(ctx context.Context, field format.Field, evidence *cell.Evidence) (observed format.Observed, err error) {
	column := c.columns[field.Index].as(field)
	var seen coverage
	var buffer []byte
	err = c.symbols(ctx, column, func(s *qvd.Symbol) error {
		form := column.formOf(s)
		if seen.covers(s, form) {
			return nil
		}
		value := spell(s, form, &buffer)
		field.Observe(evidence, &value, format.Anywhere)
		if string(value.Text) != field.NullText {
			seen.add(s, form, value.Text)
		}
		if form == label && s.HasNumber && column.part == bestPart && observed.Note == "" {
			observed.Note = fmt.Sprintf("the column %q has the texts of duals, such as %q for %v; `duals: [%s]` adds a column with their numbers",
				column.Name, cell.Sight(s.Text, 0).Text, s.Number, column.Name)
		}
		if evidence.Settled() {
			return errSettled
		}
		return nil
	})
	if errors.Is(err, errSettled) {
		err = nil
	}
	return observed, err
}

// coverage knows which numbers and dates need no more of a type than those seen
// already. That saves spelling out most of them.
type coverage struct {
	count       int
	below, unit float64 // of numbers: a power of ten above all, and 10 to the most decimals
	timed       bool
}

func (c *coverage) covers(s *qvd.Symbol, f form) bool {
	const enough = 32 // to outnumber any stray texts
	switch {
	case c.count < enough:
		return false
	case f == date, f == timestamp:
		return c.timed || c.unit == 0 && f == date && s.Number == math.Trunc(s.Number)
	case f == plain && math.Abs(s.Number) < c.below:
		_, whole := scaled(s.Number, c.unit)
		return whole
	}
	return false
}

func (c *coverage) add(s *qvd.Symbol, f form, text []byte) {
	switch f {
	case date, timestamp:
		c.count, c.timed = c.count+1, c.timed || len(text) > len("2006-01-02")
	case plain:
		_, decimals, _ := strings.Cut(string(text), ".")
		if _, whole := scaled(s.Number, math.Pow10(len(decimals))); whole && !slices.Contains(text, 'e') {
			c.count, c.unit = c.count+1, max(c.unit, math.Pow10(len(decimals)))
			for c.below = max(c.below, 1); c.below <= math.Abs(s.Number); {
				c.below *= 10
			}
		}
	}
}

// scaled returns a number times a power of ten, if that is whole and so short that the double is surely that decimal.
func scaled(number, unit float64) (int64, bool) {
	whole := math.RoundToEven(number * unit)
	return int64(whole), whole/unit == number && math.Abs(whole) < 1e13
}

// as applies a type from `types`, which says what the numbers mean better than the header does.
func (c column) as(field format.Field) column {
	switch t := field.Type; {
	case !field.Rules.Declared:
	case t.IsMoment():
		c.numbers = date
	case t.Kind == schema.Time:
		c.numbers = clock
	case t.Kind == schema.Interval:
		c.numbers = span
	case t.Kind == schema.Bool:
		c.numbers = truth
	case t.IsExactNumber(), t.IsFloat():
		c.numbers, c.part, c.binary = plain, max(c.part, numberFirst), t.IsFloat()
	}
	return c
}
