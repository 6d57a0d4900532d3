package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"tidemark/internal/schema"
)

const (
	narrowPrecision = 18 // the most digits of a 64-bit decimal
	sampleRows      = 10000
)

// ofAnyDepth reports whether the column is an array whose values decide its
// dimensions. PostgreSQL does not enforce the declared ones, and views have none.
func (c column) ofAnyDepth() bool { return c.Type.Dims > 0 && !c.declared }

// settleTypes gives the columns whose types depend on their values the types that
// the mart holds or, where it holds none, those that a sample of the rows needs.
func (r *read) settleTypes(ctx context.Context) error {
	var held schema.Columns
	if r.request.Held != nil {
		held = r.request.Held.Columns
	}
	var arrays []*column
	var dims []string
	unmeasured := false
	for i := range r.columns {
		c := &r.columns[i]
		var was schema.Type
		if at := held.Index(c.Name); at >= 0 {
			was = held[at].Type
		}
		if c.ofAnyDepth() && was.Dims > 0 {
			c.Type.Dims = was.Dims
		} else if c.ofAnyDepth() {
			arrays, dims = append(arrays, c), append(dims, "array_ndims("+c.expr+")")
		}
		if c.measured && was.Kind == schema.Decimal {
			c.Type.Precision, c.Type.Scale = was.Precision, was.Scale
		} else if c.measured {
			unmeasured = true
		}
	}
	if arrays != nil {
		err := r.maxima(ctx, true, dims, func(row cells) {
			for i, c := range arrays {
				c.Type.Dims = cmp.Or(int(row.int(i)), c.Type.Dims)
			}
		})
		if err != nil {
			return err
		}
	}
	if unmeasured {
		return r.measure(ctx, true)
	}
	return nil
}

// maxima visits the highest result of each of a list of expressions, over all rows or a sample.
func (r *read) maxima(ctx context.Context, sample bool, exprs []string, visit func(cells)) error {
	var named, highest []string
	for i, expr := range exprs {
		named, highest = append(named, fmt.Sprintf("%s AS m%d", expr, i)), append(highest, fmt.Sprintf("max(m%d)", i))
	}
	from := r.rows()
	if r.positionOnly() { // its types must suit the rows that follow
		from = r.unfiltered()
	}
	rows := "SELECT " + strings.Join(named, ", ") + from
	if sample {
		rows += fmt.Sprint(" LIMIT ", sampleRows)
	}
	return r.snapshot.session.visit(ctx, "SELECT "+strings.Join(highest, ", ")+" FROM ("+rows+") m", visit)
}

// highest is the highest result of a function, given as a format, over a value or an array's elements.
func (c column) highest(function string) string {
	if c.Type.Dims > 0 {
		return fmt.Sprintf("(SELECT max(%s) FROM unnest(%s) e)", fmt.Sprintf(function, "e"), c.expr)
	}
	return fmt.Sprintf(function, c.expr)
}

// Measures of a numeric. Each is NULL for NaN and the infinities.
const (
	writtenScale = "scale(%[1]s)"
	neededScale  = "min_scale(%[1]s)"
	wholeDigits  = "CASE WHEN scale(%[1]s) IS NOT NULL THEN length(ltrim(trunc(abs(%[1]s))::text, '0')) END"
)

// measure widens the unconstrained numerics to hold their values: all of them, or those of a sample.
func (r *read) measure(ctx context.Context, sample bool) error {
	var measured []*column
	var measures []string
	for i := range r.columns {
		if c := &r.columns[i]; c.measured {
			measured = append(measured, c)
			measures = append(measures, c.highest(writtenScale), c.highest(neededScale), c.highest(wholeDigits))
		}
	}
	var overfull *column
	err := r.maxima(ctx, sample, measures, func(row cells) {
		for i, c := range measured {
			if !c.widen(int(row.int(3*i)), int(row.int(3*i+1)), int(row.int(3*i+2))) {
				overfull = c
			}
		}
	})
	if err != nil || overfull == nil || r.positionOnly() {
		return err
	}
	return r.tooManyDigits(ctx, *overfull)
}

// widen makes the type hold values with these scales and whole digits, and reports whether any decimal can.
func (c *column) widen(written, needed, whole int) bool {
	t := &c.Type
	if needed <= t.Scale && whole <= t.Precision-t.Scale && (t.Scale > 0 || needed == written) {
		return true
	}
	scale := max(t.Scale, needed, min(written, schema.MaxPrecision-whole))
	if whole+scale > schema.MaxPrecision {
		return false
	}
	if t.Scale = scale; t.Precision > narrowPrecision || whole+scale > narrowPrecision {
		t.Precision = schema.MaxPrecision
	} else {
		t.Precision = narrowPrecision
	}
	return true
}

// tooManyDigits names the row with the most digits.
func (r *read) tooManyDigits(ctx context.Context, c column) error {
	var names []string
	for i, other := range r.columns {
		if r.identifies(i, other) {
			names = append(names, other.Name)
		}
	}
	list := c.expr + "::text"
	for _, name := range names {
		list += ", coalesce(" + r.column(name).expr + "::text, 'NULL')"
	}
	c.Type.Precision = schema.MaxPrecision
	misfit := &misfitError{column: c, cause: errors.New("needs more than 38 digits, alone or with the column's other values, so it does not fit")}
	err := r.snapshot.session.visit(ctx, fmt.Sprintf("SELECT %s%s ORDER BY %s + %s DESC NULLS LAST LIMIT 1",
		list, r.rows(), c.highest(wholeDigits), c.highest(neededScale)), func(row cells) {
		for i := range names {
			names[i] += " = " + shortened(oneLine(row.text(i+1)))
		}
		misfit.value, misfit.row = shortened(row.text(0)), strings.Join(names, ", ")
	})
	if err != nil {
		return err
	}
	return misfit
}
