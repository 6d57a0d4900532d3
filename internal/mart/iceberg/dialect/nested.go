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
	"length(list)":            "cardinality($1)",
	"array_extract(list,int)": "element_at($1, nullif($2, 0))",
}

func (p *printer) nestedFunction(c invocation) string {
	switch c.name {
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
