package dialect

import (
	"regexp"
	"slices"
	"strings"
)

var momentTemplates = map[string]string{
	"+(date,int)":              "date_add('day', $2, $1)",
	"+(int,date)":              "date_add('day', $1, $2)",
	"-(date,int)":              "date_add('day', -$2, $1)",
	"-(date,date)":             "date_diff('day', $2, $1)",
	"+(date,time)":             "CAST($1 AS varchar) || ' ' || CAST($2 AS varchar)",
	"isfinite(date)":           "IF($1 IS NOT NULL, true)",
	"isfinite(timestamp)":      "IF($1 IS NOT NULL, true)",
	"isfinite(instant)":        "IF($1 IS NOT NULL, true)",
	"now()":                    "current_timestamp(6)",
	"current_localtimestamp()": "localtimestamp(6)",
	"current_date()":           "current_date",
	"hour(time)":               "hour($1)",
	"minute(time)":             "minute($1)",
	"second(time)":             "second($1)",
	"make_date(int,int,int)":   "CAST($1 AS varchar) || '-' || CAST($2 AS varchar) || '-' || CAST($3 AS varchar)",
}

const (
	dayName   = "ARRAY['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday'][day_of_week($1)]"
	monthName = "ARRAY['January', 'February', 'March', 'April', 'May', 'June', 'July', 'August', 'September', 'October', 'November', 'December'][month($1)]"
)

// dateParts are computed from a timestamp.
var dateParts = map[string]string{
	"year":        "year($1)",
	"quarter":     "quarter($1)",
	"month":       "month($1)",
	"day":         "day($1)",
	"hour":        "hour($1)",
	"minute":      "minute($1)",
	"second":      "second($1)",
	"millisecond": "second($1) * 1000 + millisecond($1)",
	"microsecond": "second($1) * 1000000 + " + fraction("$1"),
	"decade":      "year($1) / 10",
	"century":     "IF(year($1) > 0, (year($1) - 1) / 100 + 1, year($1) / 100 - 1)",
	"dayofweek":   "day_of_week($1) % 7",
	"isodow":      "day_of_week($1)",
	"dayofyear":   "day_of_year($1)",
	"week":        "week($1)",
	"isoyear":     "year_of_week($1)",
	"yearweek":    "year_of_week($1) * 100 + IF(year_of_week($1) > 0, 1, -1) * week($1)",
	"dayname":     dayName,
	"monthname":   monthName,
	"last_day":    "last_day_of_month($1)",
}

func (v value) isMoment() bool { return v.typ.is(dateClass, timestampClass, instantClass) }

func (p *printer) momentFunction(c invocation) string {
	if sql := p.templated(momentTemplates, c); sql != "" {
		return sql
	}
	args := c.args
	switch c.signature() {
	case "timezone(text,instant)":
		return wallClock(args[1].sql, p.namedZone(args[0]))
	case "timezone(text,timestamp)":
		return p.instant(args[1].sql, p.namedZone(args[0]))
	case "strptime(text,text)":
		return p.strptime(args[0], args[1])
	case "make_timestamp(int)":
		return p.fromMicros(args[0].sql)
	case "epoch_ms(int)", "make_timestamp_ms(int)":
		return p.fromMicros("(" + args[0].sql + " * 1000)")
	case "to_timestamp(float)":
		return p.instant(p.fromMicros(p.fromFloat(value{sql: "(" + args[0].sql + " * 1e6)", typ: doubleType}, bigintType)), utc)
	}
	switch {
	case len(args) == 1 && args[0].isMoment():
		return p.datePart(c.name, args[0], c.result)
	case c.name == "date_diff" && args[1].isMoment():
		return p.dateDiff(unitName(args[0]), args[1], args[2])
	case len(args) != 2:
	case c.name == "date_part" && args[1].isMoment():
		return p.datePart(unitName(args[0]), args[1], c.result)
	case c.name == "date_trunc" && args[1].isMoment():
		return p.dateTrunc(unitName(args[0]), args[1], c.result)
	case c.name == "strftime" && args[0].isMoment():
		return p.strftime(args[0], args[1])
	case c.name == "+" && args[0].isMoment() && args[1].span != nil:
		return p.shift(args[0], args[1].span)
	case c.name == "+" && args[1].isMoment() && args[0].span != nil:
		return p.shift(args[1], args[0].span)
	case c.name == "-" && args[0].isMoment() && args[1].span != nil:
		return p.shift(args[0], args[1].span.times("-1"))
	}
	return ""
}

// unitName reads a constant such as 'Days'.
func unitName(v value) string {
	name, _ := v.text()
	return strings.TrimSuffix(strings.ToLower(name), "s")
}

// zoneName leaves out offsets, whose signs the engines read differently, and abbreviations.
var zoneName = regexp.MustCompile(`\A(?:UTC|[A-Z][a-z]+(?:/[A-Za-z_-]+)+)\z`)

func (p *printer) namedZone(v value) string {
	name, _ := v.text()
	if !zoneName.MatchString(name) {
		return p.refuse("a time zone that is not a constant such as 'Europe/Oslo' or 'UTC'")
	}
	p.inexact = p.inexact || name != "UTC" // see zone
	return v.sql
}

// universal returns a moment as a timestamp: an instant on the clock of UTC.
func (p *printer) universal(v value) string {
	if v.typ.is(instantClass) {
		return wallClock(v.sql, utc)
	}
	return p.local(v)
}

func (p *printer) datePart(name string, moment value, result Type) string {
	micros := p.micros(p.universal(moment))
	switch {
	case name == "epoch":
		return "(CAST(" + micros + " AS double) / 1e6)"
	case name == "epoch_us":
		return micros
	case name == "epoch_ms":
		return p.fill("(($1 + sign($1) * 500) / 1000)", micros)
	case dateParts[name] == "":
		return ""
	}
	return p.as(p.fill(dateParts[name], p.local(moment)), result)
}

func (p *printer) dateTrunc(name string, moment value, result Type) string {
	u := units[name]
	if !slices.Contains(commonUnits, name) {
		return ""
	}
	truncated := func(wall string) string { return "date_trunc('" + name + "', " + wall + ")" }
	switch {
	case !moment.typ.is(instantClass):
		return p.as(truncated(p.local(moment)), result)
	case u.micros == 0 || name == "hour":
		return p.instant(truncated(p.local(moment)), p.zone())
	}
	return p.let(moment.sql, func(x string) string { // a part of an hour keeps its offset
		return p.instant("date_add('second', -"+p.offset(x, p.zone())+", "+truncated(wallClock(x, p.zone()))+")", utc)
	})
}

// commonUnits are those that Trino's functions know by the same name.
var commonUnits = []string{"year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond"}

// dateDiff counts the boundaries between two moments, where Trino counts whole units.
func (p *printer) dateDiff(name string, from, to value) string {
	if !slices.Contains(commonUnits, name) {
		return ""
	}
	unit, per := name, ""
	if name == "week" { // but it too counts whole weeks
		unit, per = "day", " / 7"
	}
	difference := func(a, b string) string { return "date_diff('" + unit + "', " + a + ", " + b + ")" }
	edge := func(v value) string {
		if v.typ.is(instantClass) {
			return p.dateTrunc(unit, v, v.typ)
		}
		return p.dateTrunc(unit, v, timestampType)
	}
	switch {
	case !from.typ.is(instantClass):
		return "(" + difference(edge(from), edge(to)) + per + ")"
	case units[unit].micros != 0:
		return difference(wallClock(edge(from), utc), wallClock(edge(to), utc))
	}
	// Going back to a midnight that comes twice, DuckDB keeps its offset, lands on the first and counts one less.
	return p.let(edge(from), func(a string) string {
		return p.let(edge(to), func(b string) string {
			landing := "date_add('second', " + p.offset(b, p.zone()) + " - " + p.offset(a, p.zone()) + ", " + b + ")"
			return p.fill("(("+difference(wallClock("$1", "$4"), wallClock("$2", "$4"))+" + IF($2 < $1 AND $3 < $2 AND "+
				wallClock("$3", "$4")+" = "+wallClock("$2", "$4")+", 1, 0))"+per+")", a, b, landing, p.zone())
		})
	})
}
