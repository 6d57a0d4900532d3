package sqlite

import (
	"database/sql/driver"
	"math"
	"slices"
	"strings"

	"tidemark/internal/schema"
	"tidemark/internal/source/sqlread"
)

var (
	bigint    = schema.Of(schema.Int64)
	double    = schema.Of(schema.Float64)
	text      = schema.Of(schema.Text)
	blob      = schema.Of(schema.Blob)
	timestamp = schema.Of(schema.Timestamp)
)

// guides are tried in order; the first four are SQLite's own rules of affinity.
var guides = []struct {
	words []string
	kind  schema.Kind
}{
	{[]string{"int"}, schema.Int64},
	{[]string{"char", "clob", "text"}, schema.Text},
	{[]string{"blob"}, schema.Blob},
	{[]string{"real", "floa", "doub"}, schema.Float64}, //nolint:misspell // as SQLite spells it
	{[]string{"bool"}, schema.Bool},
	{[]string{"datetime", "timestamp"}, schema.Timestamp},
	{[]string{"date"}, schema.Date},
	{[]string{"time"}, schema.Time},
	{[]string{"num", "dec", "money", "currency"}, schema.Int64},
}

// guideOf returns the type that a declaration suggests, or the zero type.
func guideOf(declared string) schema.Type {
	if t := schema.ParseType(declared); t.Kind == schema.Decimal && t.Dims == 0 {
		return t
	}
	for _, g := range guides {
		if slices.ContainsFunc(g.words, func(word string) bool { return strings.Contains(strings.ToLower(declared), word) }) {
			return schema.Of(g.kind)
		}
	}
	return schema.Type{}
}

// maxExact is the largest integer up to which a double holds every one.
const maxExact = 1 << 53

// decoder takes the values that a type holds as they are: text is never read as a number, nor a number as a date.
func decoder(t schema.Type) sqlread.Decoder {
	parse := sqlread.Parsing(t)
	switch {
	case t == double:
		return decodeDouble
	case t.Kind == schema.Decimal && t.Precision <= 18:
		return narrowDecimal(t, parse)
	case t.IsExactNumber():
		return func(v *schema.Vector, value driver.Value) sqlread.Fit {
			if !isPlainNumber(value) {
				return sqlread.Unfit
			}
			return parse(v, value)
		}
	}
	return parse
}

// isPlainNumber leaves out a large real, whose shortest digits are not those of its value.
func isPlainNumber(value driver.Value) bool {
	_, isInteger := value.(int64)
	n, isReal := value.(float64)
	return isInteger || isReal && math.Abs(n) <= maxExact
}

func decodeDouble(v *schema.Vector, value driver.Value) sqlread.Fit {
	n, ok := value.(float64)
	if whole, isInteger := value.(int64); isInteger {
		n, ok = float64(whole), whole >= -maxExact && whole <= maxExact
	}
	if ok {
		v.AppendFloat64(n)
	}
	return sqlread.FitIf(ok)
}

// narrowDecimal takes a real as the shortest decimal that stands for it, as 0.99
// was typed. Up to 15 digits there is only one, which arithmetic finds sooner than printing.
func narrowDecimal(t schema.Type, parse sqlread.Decoder) sqlread.Decoder {
	unit, limit := math.Pow10(t.Scale), math.Pow10(min(t.Precision, 15))
	return func(v *schema.Vector, value driver.Value) sqlread.Fit {
		if !isPlainNumber(value) {
			return sqlread.Unfit
		}
		n, isReal := value.(float64)
		if !isReal {
			n = float64(value.(int64))
		}
		if unscaled := math.Round(n * unit); math.Abs(unscaled) < limit && unscaled/unit == n {
			v.AppendInt64(int64(unscaled))
			return sqlread.Exact
		}
		return parse(v, value)
	}
}
