package dialect

import (
	"slices"
	"strconv"
	"strings"
)

// value is a printed expression. Its SQL can stand as any operand, and has the
// stored type of typ, but that text may have a bounded length.
type value struct {
	sql      string
	typ      Type
	isName   bool
	binding  binding
	unsteady unsteadiness
	constant *constant // where it is one
	span     *span     // the parts of an interval that can be computed with
}

// constant is NULL, or the spelling of a text or a number.
type constant struct {
	isNull bool
	text   string
}

func (v value) isNull() bool { return v.constant != nil && v.constant.isNull }

// text returns the spelling of a constant other than NULL.
func (v value) text() (string, bool) {
	if v.constant == nil || v.constant.isNull {
		return "", false
	}
	return v.constant.text, true
}

// integer returns a constant that is a whole number.
func (v value) integer() (int64, bool) {
	text, _ := v.text()
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil
}

func sqlOf(values []value) []string { return mapped(values, func(v value) string { return v.sql }) }

// variables leaves out constants, which Trino takes for positions in some clauses.
func variables(values []value) []value {
	return slices.DeleteFunc(slices.Clone(values), func(v value) bool { return v.constant != nil })
}

func (p *printer) null(t Type) value {
	return value{sql: p.as("NULL", t), typ: t, constant: &constant{isNull: true}}
}

func (p *printer) expressions(exprs []*expression, scope []value) []value {
	return mapped(exprs, func(e *expression) value { return p.expression(e, scope) })
}

// expression prints a scalar expression over these columns.
func (p *printer) expression(e *expression, scope []value) value {
	switch e.Type {
	case "BOUND_REF", "BOUND_COLUMN_REF":
		return p.column(e, scope)
	case "VALUE_CONSTANT":
		return p.literal(e.Value)
	case "CASE_EXPR":
		return p.choice(e, scope)
	}
	if len(e.Children) > 1 && e.Children[1].Type == "LAMBDA" {
		return p.withLambda(e, scope)
	}
	args := p.expressions(e.Children, scope)
	var v value
	switch e.Type {
	case "OPERATOR_CAST":
		v = p.cast(args[0], e.ReturnType, e.Data.TryCast)
	case "BOUND_FUNCTION":
		v = p.call(e.Function.name(), e.ReturnType, args)
	case "CONJUNCTION_AND", "CONJUNCTION_OR":
		v = value{sql: chain(strings.TrimPrefix(e.Type, "CONJUNCTION_"), sqlOf(args)), typ: booleanType}
	default:
		v = value{sql: p.operation(e, args), typ: e.ReturnType}
	}
	return v.from(args)
}

// from notes that a value is computed from others.
func (v value) from(inputs []value) value {
	for _, input := range inputs {
		if v.typ.is(floatClass) {
			v.unsteady = max(v.unsteady, input.unsteady)
		}
	}
	return v
}

func (p *printer) column(e *expression, scope []value) value {
	i := e.Index
	if e.Type == "BOUND_COLUMN_REF" {
		i = slices.IndexFunc(scope, func(c value) bool { return c.binding == e.Binding })
	}
	switch {
	case i < 0 || i >= len(scope):
		return value{sql: p.refuse("this reference to a column"), typ: e.ReturnType}
	case scope[i].typ.ID == "rowid":
		return value{sql: p.refuse("rowid"), typ: e.ReturnType}
	case p.err != nil:
		return value{sql: scope[i].sql, typ: e.ReturnType}
	}
	return scope[i]
}

func (p *printer) choice(e *expression, scope []value) value {
	var results []value
	result := func(e *expression) string {
		results = append(results, p.expression(e, scope))
		return results[len(results)-1].sql
	}
	sql := "CASE"
	for _, check := range e.Checks {
		sql += " WHEN " + p.expression(check.When, scope).sql + " THEN " + result(check.Then)
	}
	sql += " ELSE " + result(e.Else) + " END"
	return value{sql: sql, typ: e.ReturnType}.from(results)
}

func (p *printer) operation(e *expression, args []value) string {
	switch e.Type {
	case "OPERATOR_NOT":
		return "(NOT " + args[0].sql + ")"
	case "OPERATOR_IS_NULL":
		return "(" + args[0].sql + " IS NULL)"
	case "OPERATOR_IS_NOT_NULL":
		return "(" + args[0].sql + " IS NOT NULL)"
	case "OPERATOR_TRY":
		return "TRY(" + args[0].sql + ")"
	case "OPERATOR_COALESCE":
		if len(args) == 1 {
			return args[0].sql
		}
		return "coalesce(" + strings.Join(sqlOf(args), ", ") + ")"
	case "COMPARE_IN":
		return p.in(args)
	case "COMPARE_NOT_IN":
		return "(NOT " + p.in(args) + ")"
	case "COMPARE_BETWEEN":
		return p.between(e, args)
	}
	if _, ok := comparisons[e.Type]; ok {
		return p.compare(e.Type, args[0], args[1])
	}
	return p.refuse("the expression %s", words(e.Type))
}
