package dialect

import (
	"slices"
	"strings"

	"tidemark/internal/sqltext"
)

// invocation is a call of a scalar function.
type invocation struct {
	name   string
	args   []value
	result Type
}

// signature spells a call by the classes of its arguments: "left(text,int)".
func (c invocation) signature() string {
	return c.name + "(" + strings.Join(mapped(c.args, func(v value) string { return string(v.typ.class()) }), ",") + ")"
}

func (c invocation) String() string {
	return c.name + "(" + sqltext.List(c.args, func(v value) string { return v.typ.String() }) + ")"
}

var synonyms = map[string]string{
	"add": "+", "subtract": "-", "multiply": "*", "divide": "//", "mod": "%", "@": "abs", "ceiling": "ceil",
	"**": "pow", "^": "pow", "power": "pow", "log": "log10",
	"lcase": "lower", "ucase": "upper", "len": "length", "char_length": "length", "character_length": "length",
	"substr": "substring", "instr": "strpos", "position": "strpos", "prefix": "starts_with", "^@": "starts_with",
	"suffix": "ends_with", "ord": "unicode", "to_hex": "hex", "base64": "to_base64",
	"split": "string_split", "str_split": "string_split", "string_to_array": "string_split",
	"datediff": "date_diff", "datepart": "date_part", "datetrunc": "date_trunc", "dayofmonth": "day",
	"weekday": "dayofweek", "weekofyear": "week", "get_current_timestamp": "now", "today": "current_date",
	"list_extract": "array_extract", "list_element": "array_extract", "list_pack": "list_value", "unpivot_list": "list_value", "array_length": "length",
	"list_slice": "array_slice", "array_sort": "list_sort",
	"list_cat": "list_concat", "array_cat": "list_concat", "array_concat": "list_concat", "list_aggregate": "list_aggr",
	"array_contains": "contains", "list_contains": "contains", "list_has": "contains", "array_has": "contains",
}

// call prints a scalar function. Each family returns "" for what it does not know.
func (p *printer) call(name string, result Type, args []value) value {
	c := invocation{name, args, result}
	if synonym, ok := synonyms[name]; ok {
		c.name = synonym
	}
	if name == "normalized_interval" || name == "timetz_byte_comparable" { // which DuckDB puts around what it compares
		p.groupable(args[0])
		return args[0]
	}
	if result.is(intervalClass) {
		if s := p.intervalFunction(c); s != nil {
			return p.interval(s)
		}
	}
	if c.name == "trunc" && args[0].typ.is(floatClass) && len(args) == 1 { // of INTERVAL (3) DAY
		if _, ok := args[0].integer(); ok {
			return args[0]
		}
	}
	for _, family := range []func(invocation) string{p.generalFunction, p.numberFunction, p.textFunction, p.momentFunction, p.nestedFunction} {
		if sql := family(c); sql != "" {
			return value{sql: sql, typ: result}
		}
	}
	c.name = name
	return value{sql: p.refuse("the function %s", c), typ: result}
}

// templated prints a call that a table has, by its signature.
func (p *printer) templated(templates map[string]string, c invocation) string {
	if template, ok := templates[c.signature()]; ok {
		return p.as(p.fill(template, sqlOf(c.args)...), c.result)
	}
	return ""
}

func (p *printer) generalFunction(c invocation) string {
	switch c.name {
	case "greatest", "least":
		return p.extreme(c.name, c.args)
	case "error":
		return p.as(failure(c.args[0].sql), c.result)
	case "constant_or_null":
		return "IF(" + chain("AND", mapped(c.args[1:], func(v value) string { return v.sql + " IS NOT NULL" })) + ", " + c.args[0].sql + ")"
	case "hash": // the planner only slices work by it
		p.refuseUsers("the function %s", c)
		p.inexact = true
		texts := mapped(c.args, func(v value) string { return p.encode(v.sql, v.typ, true) })
		return p.as("bitwise_right_shift(from_big_endian_64(xxhash64(to_utf8("+joined("','", texts)+"))), 1)", c.result)
	case "json_object":
		return p.jsonObject(c)
	}
	return ""
}

// jsonObject prints json_object of constant names, and of integers and texts.
func (p *printer) jsonObject(c invocation) string {
	var members []string
	for pair := range slices.Chunk(c.args, 2) {
		if _, ok := pair[0].text(); !ok || len(pair) < 2 {
			return ""
		}
		switch v := pair[1]; {
		case v.typ.ID == "VARCHAR":
			members = append(members, jsonText(pair[0].sql)+" || ':' || coalesce("+jsonText(v.sql)+", 'null')")
		case v.typ.is(boolClass) || knownTypes[v.typ.ID].bits != 0:
			members = append(members, jsonText(pair[0].sql)+" || ':' || coalesce("+p.spell(v)+", 'null')")
		default:
			return ""
		}
	}
	return "('{' || " + joined("','", members) + " || '}')"
}

// jsonText quotes text. Trino's own cast would escape characters beyond U+FFFF.
func jsonText(sql string) string {
	return `('"' || regexp_replace(` + sql + `, '(["\\\x00-\x1F])', c -> regexp_replace(json_format(CAST(c[1] AS json)), '\A"|"\z')) || '"')`
}
