package trino

import (
	"bytes"
	"cmp"
	"database/sql/driver"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/schema"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
	"tidemark/internal/trino"
)

// column is a column as it is read. Its Expr gives an integer, a double, bytes,
// or else text, in which the driver can lose nothing.
type column struct {
	sqlread.Column
	sqlread.Spelling
	given trino.Column
}

var kinds = map[string]schema.Kind{
	"boolean": schema.Bool, "tinyint": schema.Int8, "smallint": schema.Int16, "integer": schema.Int32, "bigint": schema.Int64,
	"real": schema.Float32, "double": schema.Float64, "varbinary": schema.Blob, "json": schema.JSON, "uuid": schema.UUID,
	"date": schema.Date, "time": schema.Time, "timestamp": schema.Timestamp, "timestamp with time zone": schema.TimestampTZ,
}

const microDigits = 6

func martType(given trino.Column) schema.Type {
	switch {
	case given.Type == "decimal":
		return schema.DecimalOf(given.Precision, given.Scale)
	case given.Type == "timestamp" && given.Precision > microDigits:
		return schema.Of(schema.TimestampNS)
	case strings.Contains(given.Type, "("): // an array, a map or a row
		return schema.Of(schema.JSON)
	}
	return schema.Of(cmp.Or(kinds[given.Type], schema.Text))
}

func varchar(expr string) string { return "CAST(" + expr + " AS varchar)" }

func newColumn(given trino.Column) column {
	t, name := martType(given), sqltext.Column("t", given.Name)
	c := column{given: given, Spelling: sqlread.Spelling{Natural: t, Scale: given.Scale}}
	c.Column = sqlread.Column{Column: schema.Column{Name: given.Name, Type: t}, Expr: varchar(name), Decode: sqlread.Parsing(t)}
	switch {
	case t.IsInteger(), t.Kind == schema.Blob:
		c.Expr = name
	case t.Kind == schema.Bool:
		c.Expr = "CAST(" + name + " AS integer)"
	case t.IsFloat():
		c.Expr, c.Decode = "CAST("+name+" AS double)", sqlread.DecodeFloat
	case t.Kind == schema.JSON:
		c.Expr = "json_format(CAST(" + name + " AS json))"
	case t.Kind == schema.TimestampTZ:
		c.Expr = varchar(fmt.Sprintf("CAST(%s AT TIME ZONE 'UTC' AS timestamp(%d))", name, given.Precision))
		fallthrough
	case t.IsMoment():
		c.Scale, c.Decode = given.Precision, momentDecoder(t)
	case t.Kind == schema.Time:
		c.Scale, c.Decode = given.Precision, unless(momentDecoder(t), func(text []byte) bool { return string(text) == endOfDay })
	}
	return c
}

// declared gives the column the type that `types` asks for.
func (c column) declared(to schema.Type) (_ column, err error) {
	was := c.Type
	if to == was && to.Kind != schema.Time {
		return c, nil
	}
	if c.Column, err = c.Declare(to); err != nil {
		return c, err
	}
	if to.Kind == schema.Text && (was.Kind == schema.Bool || was.Kind == schema.TimestampTZ) {
		c.Expr = varchar(sqltext.Column("t", c.Name))
	}
	switch {
	case was.IsMoment() && to.IsMoment(), was.Kind == schema.Time && to == was:
		c.Decode = momentDecoder(to)
	case was.IsMoment():
		c.Decode = unless(c.Decode, wrappedYear.Match)
	}
	return c, nil
}

// What the PostgreSQL connector makes of values that Trino's types lack.
const endOfDay = "23:59:59.999999" // 24:00:00

var wrappedYear = regexp.MustCompile(`^"?[-+]\d{6,}-`) // an infinite timestamp, after an overflow

// unless refuses the texts that may stand for another value.
func unless(decode sqlread.Decoder, doubtful func(text []byte) bool) sqlread.Decoder {
	return func(v *schema.Vector, value driver.Value) sqlread.Fit {
		if doubtful(sqlread.Text(nil, value)) {
			return sqlread.Unfit
		}
		return decode(v, value)
	}
}

// explainMisfit gives the cause and the remedy for a value that unless refused.
func (c column) explainMisfit(misfit *sqlread.MisfitError) error {
	place := fmt.Sprintf("column %q, in the row with %s: Trino gives %s", c.Name, misfit.Row, misfit.Value)
	switch {
	case c.Natural.IsMoment() && wrappedYear.MatchString(misfit.Value):
		return fmt.Errorf("%s, as it does for an infinite timestamp; leave the column out with `columns`, or %s", place, asText)
	case c.Natural.Kind == schema.Time && c.Type == c.Natural && misfit.Value == strconv.Quote(endOfDay):
		return fmt.Errorf("%s, as it also does for 24:00:00; accept that with `types: {%s: time}`, or %s", place, c.Name, asText)
	}
	return misfit
}

// momentDecoder reads dates and times, which have no zone and are in UTC.
func momentDecoder(t schema.Type) sqlread.Decoder {
	if t.Kind == schema.TimestampTZ {
		t.Kind = schema.Timestamp
	}
	parse := sqlread.Parsing(t)
	return func(v *schema.Vector, value driver.Value) sqlread.Fit {
		if parse(v, value) == sqlread.Exact {
			return sqlread.Exact
		}
		text := sqlread.Text(nil, value)
		if bytes.ContainsRune(text, '.') { // there may be twelve decimals
			text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
		}
		if parse(v, text) == sqlread.Exact {
			return sqlread.Exact
		}
		return sqlread.FitIf(appendDistant(v, text))
	}
}

var distant = regexp.MustCompile(`^([-+]?\d{4,5})(-\d\d-\d\d)( \d\d:\d\d:\d\d(?:\.\d{1,6})?)?$`)

// appendDistant reads a moment outside the years 1 to 9999, which is one within them some cycles of the calendar away.
func appendDistant(v *schema.Vector, text []byte) bool {
	const cycle, day = 400, 24 * 60 * 60
	parts := distant.FindStringSubmatch(string(text))
	if parts == nil {
		return false
	}
	year, _ := strconv.Atoi(parts[1])
	near := 5*cycle + year%cycle
	t, err := time.Parse(time.DateTime, strconv.Itoa(near)+parts[2]+cmp.Or(parts[3], " 00:00:00"))
	switch t = t.AddDate(year-near, 0, 0); {
	case err != nil, v.Type.Kind == schema.TimestampNS, v.Type.Kind == schema.Date && t.UnixMicro()%(day*1e6) != 0:
		return false
	case v.Type.Kind == schema.Date:
		v.AppendInt32(int32(t.Unix() / day))
	default:
		v.AppendInt64(t.UnixMicro())
	}
	return true
}
