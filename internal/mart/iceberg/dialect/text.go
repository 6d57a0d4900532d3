package dialect

var textTemplates = map[string]string{
	"||(text,text)":  "$1 || $2",
	"||(blob,blob)":  "$1 || $2",
	"length(text)":   "length($1)",
	"upper(text)":    "upper(replace($1, 'ß', 'ẞ'))",
	"lower(text)":    "lower($1)",
	"left(text,int)": "substr($1, 1, IF($2 < 0, length($1) + $2, $2))",
	"~~(text,text)":  "$1 LIKE $2",
	"!~~(text,text)": "$1 NOT LIKE $2",
}

func (p *printer) textFunction(c invocation) string {
	switch {
	case c.name == "concat" && c.result.is(textClass):
		return joined("''", mapped(c.args, p.spell))
	case c.name == "concat_ws" && !holdsList(c.args):
		return joined(c.args[0].sql, mapped(c.args[1:], p.spell))
	}
	return p.templated(textTemplates, c)
}

func holdsList(values []value) bool {
	for _, v := range values {
		if v.typ.is(listClass) {
			return true
		}
	}
	return false
}
