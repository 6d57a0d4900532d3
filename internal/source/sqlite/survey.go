package sqlite

import (
	"bytes"
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
)

const (
	sampleRows = 1000
	allRows    = -1
)

// column is what decides a column's type in the mart.
type column struct {
	declared string
	guide    schema.Type // what the declaration suggests, or the zero type
	held     schema.Type // what the mart has, or the zero type
	fixed    bool        // by `types`
	blank    bool        // it has neither a guide nor, so far, a value
}

// retype sets the type of a column that `types` leaves open.
func (t *table) retype(i int, to schema.Type, blank bool) {
	c := t.Fields[i]
	if c.Type, c.Decode, t.columns[i].blank = to, decoder(to), blank; blank {
		c.Decode = func(*schema.Vector, driver.Value) sqlread.Fit { return sqlread.Unfit }
	}
	t.Set(i, c)
	// As any other type, two of the source's keys could be one: 1 and '1', say.
	t.Shape.Unique = t.enforced != nil && !slices.ContainsFunc(t.Shape.Columns.Pick(t.enforced...), func(c schema.Column) bool { return c.Type != bigint })
}

// keepTypes gives the columns the types that the mart holds, and reports whether it holds all.
func (t *table) keepTypes(held *source.Shape, blanks []string) (all bool) {
	if held == nil {
		return false
	}
	all = true
	for i, c := range t.Fields {
		switch was := held.Columns.Pick(c.Name); {
		case t.columns[i].fixed:
		case len(was) == 0 || was[0].Type.Dims > 0:
			all = false
		case slices.Contains(blanks, c.Name) && was[0].Type == text:
			t.retype(i, text, true)
		default:
			t.columns[i].held = was[0].Type
			t.retype(i, was[0].Type, false)
		}
	}
	return all
}

// survey gives each open column the first type that holds its values in this
// many rows. It returns notes on columns that are not of the sort declared.
func (t *table) survey(ctx context.Context, s *session, rows int) (notes []string, err error) {
	trials := make([]*trial, len(t.columns))
	for i, c := range t.columns {
		if !c.fixed {
			trials[i] = newTrial(c)
		}
	}
	err = s.Query(ctx, fmt.Sprint(t.Select(t.Fields), " LIMIT ", rows), func(row []driver.Value) error {
		for i, value := range row {
			if value != nil && trials[i] != nil {
				trials[i].take(value)
			}
		}
		return nil
	})
	for i, tried := range trials {
		if tried == nil {
			continue
		}
		to, start := tried.verdict(), tried.start
		t.retype(i, to, !tried.seen && start == schema.Type{})
		if to.Width() == 0 && start.Width() > 0 && start.Kind != schema.Other || start.IsMoment() && !to.IsMoment() {
			notes = append(notes, fmt.Sprintf("%s is loaded as %s rather than %s, because it holds %s", t.Fields[i].Name, to, start, tried.stray))
		}
	}
	return notes, err
}

// trial narrows down the types that could hold a column's values.
type trial struct {
	column
	start           schema.Type // the type to keep if possible, or the zero type
	candidates      []candidate // in order of preference
	seen, blobs     bool
	whole, decimals int    // the most digits on each side of a number's point
	stray           string // the value that ruled out the last candidate
}

type candidate struct {
	scratch schema.Vector
	decode  sqlread.Decoder
}

// anyDecimal stands among the candidates for the decimal that the digits will call for.
var anyDecimal = schema.Of(schema.Decimal)

func newTrial(c column) *trial {
	tried := &trial{column: c, start: cmp.Or(c.held, c.guide)}
	types := []schema.Type{tried.start}
	switch guide := cmp.Or(c.guide, c.held); {
	case tried.start == text, tried.start == blob:
	case guide.IsMoment():
		types = append(types, timestamp, schema.Of(schema.TimestampTZ), schema.Of(schema.TimestampNS), bigint, double)
	case tried.start.Kind == schema.Decimal:
		types = append(types, anyDecimal, double)
	case c.guide.IsExactNumber():
		types = append(types, bigint, anyDecimal, double)
	default:
		types = append(types, bigint, double)
	}
	for _, t := range types {
		if t == anyDecimal {
			tried.candidates = append(tried.candidates, candidate{schema.NewVector(t), tried.measure})
		} else if t.Kind != schema.Other {
			tried.candidates = append(tried.candidates, candidate{schema.NewVector(t), decoder(t)})
		}
	}
	return tried
}

func (t *trial) take(value driver.Value) {
	_, isBlob := value.([]byte)
	_, isReal := value.(float64)
	t.seen, t.blobs = true, t.blobs || isBlob
	for i := len(t.candidates) - 1; i >= 0; i-- {
		c := &t.candidates[i]
		c.scratch.Reset()
		// With nothing else to go by, 2.0 promises fractions to come.
		if c.decode(&c.scratch, value) == sqlread.Unfit || isReal && c.scratch.Type == bigint && t.start.Kind == schema.Other {
			t.candidates, t.stray = slices.Delete(t.candidates, i, i+1), sqlread.Show(value)
		}
	}
}

// measure is the decoder of anyDecimal.
func (t *trial) measure(_ *schema.Vector, value driver.Value) sqlread.Fit {
	if !isPlainNumber(value) {
		return sqlread.Unfit
	}
	digits := sqlread.Text(nil, value)
	whole, decimals, _ := strings.Cut(strings.TrimLeft(string(digits), "-0"), ".")
	t.whole, t.decimals = max(t.whole, len(whole)), max(t.decimals, len(decimals), t.start.Scale)
	return sqlread.FitIf(!bytes.ContainsRune(digits, 'e') && t.whole+t.decimals <= schema.MaxPrecision)
}

func (t *trial) verdict() schema.Type {
	switch {
	case !t.seen:
		return cmp.Or(t.start, text)
	case len(t.candidates) == 0 && t.blobs && t.guide != text:
		return blob
	case len(t.candidates) == 0:
		return text
	case t.candidates[0].scratch.Type != anyDecimal:
		return t.candidates[0].scratch.Type
	case t.whole+t.decimals <= 18 && t.held.Kind == schema.Other:
		return schema.DecimalOf(18, t.decimals)
	}
	return schema.DecimalOf(schema.MaxPrecision, t.decimals)
}
