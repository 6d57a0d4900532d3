package dialect

import (
	"slices"
	"strconv"
	"strings"
)

// field finds a struct's field, or returns -1.
func (t Type) field(name string) int {
	return slices.IndexFunc(t.Fields, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// fromFields computes something from a struct's fields, or NULL where it is NULL.
func (p *printer) fromFields(sql string, t Type, body func(fields []value) string) string {
	return p.let(sql, func(row string) string {
		fields := make([]value, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = value{sql: subscript(row, i), typ: f.Type}
		}
		return "IF(" + row + " IS NOT NULL, " + body(fields) + ")"
	})
}

func subscript(row string, field int) string { return "(" + row + ")[" + strconv.Itoa(field+1) + "]" }

// construct makes a list or a struct of its parts.
func (p *printer) construct(t Type, parts []value) string {
	items := strings.Join(sqlOf(parts), ", ")
	if t.is(listClass) {
		return p.as("ARRAY["+items+"]", t)
	}
	return p.as("ROW("+items+")", t)
}

var listTemplates = map[string]string{
	"||(list,list)":           "$1 || $2",
	"length(list)":            "cardinality($1)",
	"array_extract(list,int)": "element_at($1, nullif($2, 0))",
}

// withLambda prints a function of a list, a lambda and the values that it captures.
func (p *printer) withLambda(e *expression, scope []value) value {
	name, lambda := e.Function.name(), e.Children[1]
	function := map[string]string{
		"list_transform": "transform", "array_transform": "transform", "list_apply": "transform", "array_apply": "transform", "apply": "transform",
		"list_filter": "filter", "array_filter": "filter", "filter": "filter",
	}[name]
	elements := p.expression(e.Children[0], scope)
	if function == "" || lambda.Parameters != 1 || !elements.typ.is(listClass) {
		return value{sql: p.refuse("the function %s with this lambda", name), typ: e.ReturnType}
	}
	element := value{sql: p.name(), typ: elements.typ.element()}
	body := p.expression(lambda.Body, append([]value{element}, p.expressions(e.Children[2:], scope)...))
	if function == "transform" && body.sql == element.sql && body.typ.equal(element.typ) {
		return elements
	}
	return value{sql: p.as(function+"("+elements.sql+", "+element.sql+" -> "+body.sql+")", e.ReturnType), typ: e.ReturnType}
}

// slice prints list[from:to] and text[from:to]. DuckDB spells an end that is left out as a list.
func (p *printer) slice(c invocation) string {
	if len(c.args) != 3 || !c.args[0].typ.is(listClass, textClass) {
		return ""
	}
	args := sqlOf(c.args)
	for i, open := range []string{"1", "-1"} {
		if c.args[i+1].typ.is(listClass) {
			args[i+1] = open
		}
	}
	part, size := "slice", "cardinality($1)"
	if c.args[0].typ.is(textClass) {
		part, size = "substr", "length($1)"
	}
	from := "greatest(IF($2 < 0, " + size + " + $2 + 1, $2), 1)"
	return p.fill(part+"($1, "+from+", greatest(IF($3 < 0, "+size+" + $3 + 1, least($3, "+size+")) - "+from+" + 1, 0))", args...)
}

func (p *printer) nestedFunction(c invocation) string {
	switch c.name {
	case "array_slice":
		return p.slice(c)
	case "list_sort":
		if l := c.args[0]; len(c.args) == 1 && l.typ.is(listClass) && !l.typ.holds(floatClass, enumClass) {
			p.ranked(value{typ: l.typ.element()})
			return "array_sort(" + l.sql + ")"
		}
	case "list_concat":
		if c.result.is(listClass) { // a NULL counts as an empty list
			return p.as("flatten(ARRAY["+strings.Join(sqlOf(c.args), ", ")+"])", c.result)
		}
	case "list_aggr": // as array_to_string calls it
		if name, _ := c.args[1].text(); name == "string_agg" && c.signature() == "list_aggr(list,text,text)" && c.args[0].typ.element().is(textClass) {
			e := p.name()
			return p.fill("IF(any_match($1, "+e+" -> "+e+" IS NOT NULL), array_join($1, $2))", c.args[0].sql, c.args[2].sql)
		}
	case "list_value", "struct_pack", "row":
		return p.construct(c.result, c.args)
	case "range", "generate_series":
		return p.series(c)
	case "struct_extract", "struct_extract_at", "array_extract":
		if row := c.args[0]; row.typ.is(structClass) {
			name, _ := c.args[1].text()
			field := row.typ.field(name)
			if position, ok := c.args[1].integer(); ok && c.args[1].typ.is(intClass) {
				field = int(position - 1)
			}
			if field < 0 {
				return ""
			}
			return subscript(row.sql, field)
		}
	case "contains":
		if haystack := c.args[0]; haystack.typ.is(listClass) {
			p.groupable(c.args[1])
			e := p.name()
			return p.fill("IF($2 IS NOT NULL, any_match($1, "+e+" -> "+e+" IS NOT DISTINCT FROM $2))", sqlOf(c.args)...)
		}
	}
	return p.templated(listTemplates, c)
}

// series prints range or generate_series of integers, as a list.
func (p *printer) series(c invocation) string {
	if !c.result.element().is(intClass) || len(c.args) == 0 {
		return ""
	}
	args := mapped(c.args, func(v value) string { return p.as(v.sql, bigintType) })
	if len(args) == 1 {
		args = []string{"0", args[0]}
	}
	args = append(args, "1")[:3]
	last := "$2"
	if c.name == "range" {
		last = "($2 - sign($3))"
	}
	// The steps to the last element, and the numbers up to them: Trino's sequence gives at most 10,000.
	steps := p.fill("IF($3 = 0 OR sign("+last+" - $1) = -sign($3), -1, ("+last+" - $1) / $3)", args...)
	numbers := p.let(steps, func(n string) string {
		blocks := p.each("sequence(0, "+n+" / 10000)", func(block string) string {
			return "sequence(" + block + " * 10000, least(" + n + ", " + block + " * 10000 + 9999))"
		})
		return "IF(" + n + " < 0, ARRAY[], flatten(" + blocks + "))"
	})
	return p.each(numbers, func(i string) string { return args[0] + " + " + i + " * " + args[2] })
}
