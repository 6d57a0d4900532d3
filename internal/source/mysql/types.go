package mysql

import (
	"bytes"
	"cmp"
	"database/sql/driver"
	"slices"
	"strings"
	"time"

	"tidemark/internal/schema"
	"tidemark/internal/source/sqlread"
)

// column is an attribute as it is read.
type column struct {
	sqlread.Column
	attribute
	natural  schema.Type // the type of Expr, before `types`
	measured bool        // a decimal too wide for the mart, whose values decide its scale
}

// integerKinds gives the mart's kinds for the signed and the unsigned.
var integerKinds = map[string][2]schema.Kind{
	"tinyint": {schema.Int8, schema.Int16}, "smallint": {schema.Int16, schema.Int32}, "mediumint": {schema.Int32, schema.Int32},
	"int": {schema.Int32, schema.Int64}, "bigint": {schema.Int64, schema.Uint64},
}

var otherKinds = map[string]schema.Kind{
	"year": schema.Int16, "bit": schema.Uint64, "float": schema.Float32, "double": schema.Float64, "json": schema.JSON, "uuid": schema.UUID,
	"date": schema.Date, "datetime": schema.Timestamp, "timestamp": schema.TimestampTZ, "time": schema.Interval,
}

var binaryEndings = []string{"binary", "blob", "vector", "geometry", "point", "linestring", "polygon", "collection"}

// firstScale is where a measured decimal starts, which leaves it 20 whole digits.
const firstScale = 18

func (a attribute) martType() schema.Type {
	kinds, isInteger := integerKinds[a.kind]
	switch {
	case isInteger && a.unsigned:
		return schema.Of(kinds[1])
	case isInteger:
		return schema.Of(kinds[0])
	case a.kind == "decimal" && a.precision > schema.MaxPrecision:
		return schema.DecimalOf(schema.MaxPrecision, min(a.scale, firstScale))
	case a.kind == "decimal":
		return schema.DecimalOf(max(a.precision, a.scale, 1), a.scale)
	case a.kind == "bit" && a.precision == 1:
		return schema.Of(schema.Bool)
	case slices.ContainsFunc(binaryEndings, func(ending string) bool { return strings.HasSuffix(a.kind, ending) }):
		return schema.Of(schema.Blob)
	}
	return schema.Of(cmp.Or(otherKinds[a.kind], schema.Text))
}

func (a attribute) sql() string { return "t." + sqlread.Name(a.name) }

func (a attribute) column() column {
	t := a.martType()
	c := column{attribute: a, natural: t, measured: a.kind == "decimal" && a.precision > schema.MaxPrecision}
	c.Column = sqlread.Column{Column: schema.Column{Name: a.name, Type: t}, Expr: a.sql(), Decode: sqlread.Parsing(t)}
	switch {
	case t.IsFloat(): // the server prints only six digits of a FLOAT, and rounds a DOUBLE(M,D)
		c.Expr, c.Decode, c.scale = a.sql()+" * 1e0", sqlread.DecodeFloat, 0
	case a.zerofill, a.kind == "year", a.kind == "bit":
		c.Expr += " + 0"
	case t.IsMoment():
		c.readMoments()
	case t.Kind == schema.Interval:
		c.Decode = decodeTime
	case t.Kind == schema.JSON: // the server has checked it
		c.Decode = sqlread.Parsing(schema.Of(schema.Text))
	}
	return c
}

// declared gives the column the type that `types` asks for.
func (c column) declared(to schema.Type) (_ column, err error) {
	switch c.measured = false; {
	case to == c.Type:
		return c, nil
	case to == schema.Of(schema.Text) && !c.isString() && !c.Type.IsFloat():
		c.Expr, c.natural, c.utf8 = "CAST("+c.Expr+" AS CHAR)", to, true
	}
	if c.Column, err = c.Declare(to); err == nil && c.natural.IsMoment() && to.IsMoment() {
		c.readMoments()
	}
	return c, err
}

// isString reports whether the server's text of a value may hold any byte.
func (c column) isString() bool { return c.natural.Width() == 0 || c.natural.Kind == schema.UUID }

// readMoments takes the server's text as UTC, and a day that does not exist as NULL.
func (c *column) readMoments() {
	plain := c.Type
	if plain.Kind == schema.TimestampTZ {
		plain.Kind = schema.Timestamp
	}
	parse := sqlread.Parsing(plain)
	c.Blanks = "zero or impossible dates"
	c.Decode = func(v *schema.Vector, value driver.Value) sqlread.Fit {
		if parse(v, value) == sqlread.Exact {
			return sqlread.Exact
		}
		day, _, _ := bytes.Cut(sqlread.Text(nil, value), []byte(" "))
		if t, err := time.Parse(time.DateOnly, string(day)); err != nil || t.Year() == 0 {
			return sqlread.Blanked
		}
		return sqlread.Unfit
	}
}

// decodeTime reads a span such as -838:59:59.5.
func decodeTime(v *schema.Vector, value driver.Value) sqlread.Fit {
	text := strings.Replace(strings.Replace(string(sqlread.Text(nil, value)), ":", "h", 1), ":", "m", 1) + "s"
	span, err := time.ParseDuration(text)
	if err == nil {
		v.AppendInterval(0, 0, span.Round(time.Microsecond).Microseconds())
	}
	return sqlread.FitIf(err == nil)
}
