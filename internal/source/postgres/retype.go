package postgres

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/schema"
)

// Patterns of text that a cast would guess at or round.
const (
	isoDate   = `'^\s*(\d{4,}-\d|\d{8}|-?infinity)'`
	timeOfDay = `'^\s*\d{1,2}:'`
	subMicros = `'\.\d{6}\d*[1-9]'`
)

// retyped converts a column to the type that `types` declares. The conversion
// goes through text, since PostgreSQL's direct casts round. What it would still
// lose is caught by the decoder of numerics, or by the column's loss.
func (c column) retyped(to schema.Type) (column, error) {
	from := c.Type
	c.Type, c.measured, c.declared = to, false, true
	list, element := "", to
	if element.Dims = 0; to.Dims > 0 {
		list = "[]"
	}
	exact := element.IsExactNumber()
	if (from.Dims > 0) == (to.Dims > 0) && (from.Kind == to.Kind || exact && from.Kind == schema.Decimal) {
		return c, nil
	}
	text := c.expr + "::text"
	if from.Kind == schema.Bool && exact {
		text = c.expr + "::int4" + list + "::text"
	}
	switch {
	case exact:
		c.wire = wires[pgtype.NumericOID]
	case to.Kind == schema.TimestampNS:
		c.wire = wires[pgtype.TimestampOID]
	default:
		c.wire = wireOf(to.Kind)
	}
	if c.wire == nil || from.Dims > 0 && to.Dims == 0 && to.Kind != schema.Text && to.Kind != schema.JSON {
		return c, fmt.Errorf("`types` cannot make the column %q %s, as it is %s at the source", c.Name, to, from)
	}
	switch {
	case to == schema.Of(schema.Blob):
		c.expr = "convert_to(" + text + ", 'UTF8')"
	case to == schema.Of(schema.JSON) && from.Dims > 0:
		c.expr = "to_json(" + c.expr + ")"
	default:
		c.expr = text + "::" + c.wire.name + list
	}
	differs := func(wide string) string {
		return fmt.Sprintf("%s::%s%s <> %s::%[2]s%[3]s OR %[1]s ~ %[5]s", text, wide, list, c.expr, subMicros)
	}
	unlike := func(pattern string) string {
		if to.Dims > 0 {
			return ""
		}
		return text + " !~ " + pattern + " OR "
	}
	switch {
	case element.IsFloat():
		c.loss = fmt.Sprintf("%s::numeric%s <> %s::text::numeric%[2]s", text, list, c.expr)
	case element.IsMoment():
		c.loss = unlike(isoDate) + differs("timestamptz")
	case to.Kind == schema.Time || to.Kind == schema.TimeTZ:
		c.loss = unlike(timeOfDay) + differs("timetz")
	case to.Kind == schema.Interval:
		c.loss = text + " ~ " + subMicros
	}
	if c.loss != "" {
		c.loss = fmt.Sprintf("CASE WHEN %s THEN %s END", c.loss, text)
	}
	return c, nil
}

// rounds reports whether the column is a declared float. Rounding is what such
// a type asks for, so it is counted and reported, where any other loss fails.
func (c column) rounds() bool { return c.Type.Kind == schema.Float32 || c.Type.Kind == schema.Float64 }
