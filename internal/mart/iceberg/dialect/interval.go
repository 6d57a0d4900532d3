package dialect

import "strings"

// span is an interval that can be computed with. Its parts are bigints, or "" for zero.
type span struct {
	months, days, micros string
	inMillis             bool // micros is a multiple of 1000
}

type unit struct{ months, days, micros int64 }

var units = map[string]unit{
	"decade": {months: 120}, "year": {months: 12}, "quarter": {months: 3}, "month": {months: 1}, "mon": {months: 1},
	"week": {days: 7}, "day": {days: 1},
	"hour": {micros: 3600e6}, "minute": {micros: 60e6}, "min": {micros: 60e6}, "second": {micros: 1e6}, "sec": {micros: 1e6},
	"y": {months: 12}, "w": {days: 7}, "d": {days: 1}, "h": {micros: 3600e6},
	"millisecond": {micros: 1e3}, "microsecond": {micros: 1},
}

func constantSpan(months, days, micros int64) *span {
	part := func(n int64) string {
		if n == 0 {
			return ""
		}
		return bigint(n)
	}
	return &span{part(months), part(days), part(micros), micros%1000 == 0}
}

func (s *span) times(factor string) *span {
	part := func(sql string) string {
		if sql == "" {
			return ""
		}
		return "(" + sql + " * " + factor + ")"
	}
	if s.months+s.days+s.micros == "" { // NULL times zero is NULL
		return &span{days: part(bigint(0))}
	}
	return &span{part(s.months), part(s.days), part(s.micros), s.inMillis}
}

// interval gives a span the spelling in which it is stored.
func (p *printer) interval(s *span) value {
	count := func(n, word string) string {
		return "IF(" + n + " <> 0, CAST(" + n + " AS varchar) || IF(abs(" + n + ") = 1, ' " + word + "', ' " + word + "s'))"
	}
	clock := "IF($3 <> 0 OR $1 = 0 AND $2 = 0, " +
		withoutZeros("format('%s%02d:%02d:%02d.%06d', IF($3 < 0, '-', ''), abs($3) / 3600000000, abs($3) / 60000000 % 60, abs($3) / 1000000 % 60, abs($3) % 1000000)") + ")"
	parts := mapped([]string{s.months, s.days, s.micros}, func(sql string) string {
		if sql == "" {
			return "0"
		}
		return sql
	})
	text := joined("' '", []string{count("$1 / 12", "year"), count("$1 % 12", "month"), count("$2", "day"), clock})
	return value{sql: p.fill("IF($1 IS NOT NULL AND $2 IS NOT NULL AND $3 IS NOT NULL, "+text+")", parts...), typ: intervalType, span: s}
}

// intervalFunction returns nil for a call whose parts it cannot tell.
func (p *printer) intervalFunction(c invocation) *span {
	if name, ok := strings.CutPrefix(c.name, "to_"); ok {
		u, known := units[strings.TrimSuffix(name, "s")]
		n := c.args[0]
		switch _, isWhole := n.integer(); {
		case known && (n.typ.is(intClass) || isWhole):
			return constantSpan(u.months, u.days, u.micros).times(p.as(n.sql, bigintType))
		case known && n.typ.is(floatClass):
			return &span{micros: p.fromFloat(value{sql: "(" + n.sql + " * " + bigint(u.micros) + ")", typ: doubleType}, bigintType)}
		}
		return nil
	}
	switch c.signature() {
	case "-(interval)":
		if s := c.args[0].span; s != nil {
			return s.times("-1")
		}
	case "*(interval,int)":
		if s := c.args[0].span; s != nil {
			return s.times(c.args[1].sql)
		}
	case "*(int,interval)":
		if s := c.args[1].span; s != nil {
			return s.times(c.args[0].sql)
		}
	case "-(timestamp,timestamp)":
		difference := "(" + p.micros(c.args[0].sql) + " - " + p.micros(c.args[1].sql) + ")"
		return &span{days: "(" + difference + " / 86400000000)", micros: "(" + difference + " % 86400000000)"}
	}
	return nil
}

// shift adds an interval to a date, a timestamp or an instant.
func (p *printer) shift(moment value, s *span) string {
	onCalendar := func(wall string) string {
		if s.months != "" {
			wall = "date_add('month', " + s.months + ", " + wall + ")"
		}
		if s.days != "" {
			wall = "date_add('day', " + s.days + ", " + wall + ")"
		}
		return wall
	}
	onClock := func(wall string) string {
		switch {
		case s.micros == "":
			return wall
		case s.inMillis:
			return "(" + wall + " + INTERVAL '0.001' SECOND * (" + s.micros + " / 1000))"
		}
		return p.fromMicros("(" + p.micros(wall) + " + " + s.micros + ")")
	}
	switch {
	case !moment.typ.is(instantClass):
		return onClock(onCalendar(p.local(moment)))
	case s.months == "" && s.days == "":
		return p.instant(onClock(wallClock(moment.sql, utc)), utc)
	case s.micros == "" && (s.months == "" || s.days == ""):
		return p.instant(onCalendar(p.local(moment)), p.zone())
	}
	return p.refuse("adding an interval of several units to a TIMESTAMP WITH TIME ZONE (add one unit at a time)")
}
