package dialect

var momentTemplates = map[string]string{
	"+(date,int)":         "date_add('day', $2, $1)",
	"+(int,date)":         "date_add('day', $1, $2)",
	"-(date,int)":         "date_add('day', -$2, $1)",
	"-(date,date)":        "date_diff('day', $2, $1)",
	"isfinite(date)":      "IF($1 IS NOT NULL, true)",
	"isfinite(timestamp)": "IF($1 IS NOT NULL, true)",
	"isfinite(instant)":   "IF($1 IS NOT NULL, true)",
	"now()":               "current_timestamp(6)",
	"current_date()":      "current_date",
}

// dateParts are computed from a date or a timestamp.
var dateParts = map[string]string{
	"year": "year($1)", "quarter": "quarter($1)", "month": "month($1)", "day": "day($1)",
}

func (v value) isMoment() bool { return v.typ.is(dateClass, timestampClass, instantClass) }

func (p *printer) momentFunction(c invocation) string {
	if sql := p.templated(momentTemplates, c); sql != "" {
		return sql
	}
	args := c.args
	switch {
	case len(args) == 1 && args[0].isMoment() && dateParts[c.name] != "":
		return p.as(p.fill(dateParts[c.name], p.local(args[0])), c.result)
	case len(args) != 2:
	case c.name == "+" && args[0].isMoment() && args[1].span != nil:
		return p.shift(args[0], args[1].span)
	case c.name == "+" && args[1].isMoment() && args[0].span != nil:
		return p.shift(args[1], args[0].span)
	case c.name == "-" && args[0].isMoment() && args[1].span != nil:
		return p.shift(args[0], args[1].span.times("-1"))
	}
	return ""
}
