package dialect

import (
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/sqltext"
)

func groupBy(keys []string) string {
	if len(keys) == 0 {
		return ""
	}
	return " GROUP BY " + strings.Join(keys, ", ")
}

// gathering collects Trino's aggregate or window calls. They are computed in
// a subquery, so that expressions over them may repeat them and use lambdas.
type gathering struct{ items []string }

func (g *gathering) add(p *printer, sql string) string {
	name := p.name()
	g.items = append(g.items, sql+" AS "+name)
	return name
}

func (p *printer) aggregation(o *operator) relation {
	r := p.input(o)
	scope := len(r.columns)
	r = p.named(r.with(p.expressions(o.Groups, r.columns)...))
	if len(o.GroupingSets) > 1 { // one column may be two keys, which the sets blank separately
		r = p.nest(r, "")
	}
	groups := r.columns[scope:]
	p.groupable(groups...)
	keys := sqlOf(groups)
	var g gathering
	columns := bound(o.GroupIndex, groups)
	for i := range columns {
		columns[i].sql = g.add(p, keys[i])
	}
	columns = append(columns, bound(o.AggregateIndex, mapped(o.Expressions.list, func(e *expression) value {
		a := aggregate{
			invocation: invocation{e.Function.name(), p.expressions(e.Children, r.columns[:scope]), e.ReturnType},
			distinct:   e.AggregateType == "DISTINCT",
			order:      p.sortKeys(e.OrderBys.Orders, r.columns[:scope]),
			emit:       func(call string) string { return g.add(p, call) },
		}
		if !a.distinct {
			a.order = slices.Concat(a.order, r.order)
		}
		if e.Filter != nil {
			a.filter = []string{p.expression(e.Filter, r.columns[:scope]).sql}
		}
		return p.aggregate(a)
	}))...)
	set := func(positions []int) string {
		return "(" + sqltext.List(positions, func(i int) string { return keys[i] }) + ")"
	}
	columns = append(columns, bound(o.GroupingsIndex, mapped(o.GroupingFunctions, func(positions []int) value {
		return value{sql: p.as(g.add(p, "grouping"+set(positions)), bigintType), typ: bigintType}
	}))...)
	clause := groupBy(keys)
	if len(o.GroupingSets) > 1 {
		clause = " GROUP BY GROUPING SETS (" + sqltext.List(o.GroupingSets, set) + ")"
	} else if len(keys) == 0 {
		g.add(p, "count(*)") // one row, even if no aggregate is left
	}
	return relation{from: "(" + r.selecting(g.items) + clause + ")", columns: columns}
}

// aggregate is a call of an aggregate function, on a group or on a window's frame.
type aggregate struct {
	invocation
	distinct, overWindow bool
	filter               []string
	order                []sortKey
	// emit has Trino compute a call, and returns the name of its result.
	emit func(call string) string
}

// of has Trino compute one of its aggregates over the call's rows.
func (a aggregate) of(function string, args ...string) string {
	call := strings.Join(args, ", ")
	if a.distinct {
		call = "DISTINCT " + call
	}
	if function == "array_agg" {
		call += orderBy(a.order)
	}
	if call = function + "(" + call + ")"; len(a.filter) > 0 {
		call += " FILTER (WHERE " + chain("AND", a.filter) + ")"
	}
	return a.emit(call)
}

// skippingNulls leaves out the rows where an argument is NULL.
func (a aggregate) skippingNulls(sql string) aggregate {
	a.filter = slices.Concat(a.filter, []string{sql + " IS NOT NULL"})
	return a
}

var aggregateSynonyms = map[string]string{
	"mean": "avg", "array_agg": "list", "group_concat": "string_agg", "listagg": "string_agg", "arbitrary": "first", "countif": "count_if",
	"stddev": "stddev_samp", "variance": "var_samp", "max_by": "arg_max", "argmax": "arg_max", "min_by": "arg_min", "argmin": "arg_min",
}

func (p *printer) aggregate(a aggregate) value {
	called := a.String()
	if synonym, ok := aggregateSynonyms[a.name]; ok {
		a.name = synonym
	}
	if a.name == "first" { // also of the text that identifyRows puts for a number
		a.result = a.args[0].typ
	}
	if a.distinct {
		p.groupable(a.args...)
	}
	v := value{typ: a.result}
	if v.sql = p.orderFree(a); v.sql == "" && !a.overWindow {
		v.sql = p.ordered(a)
	}
	if v.sql == "" {
		v.sql = p.refuse("the aggregate %s%s", called, map[bool]string{true: " over a window"}[a.overWindow])
	}
	if a.result.is(floatClass) && a.args[0].typ.is(floatClass) && slices.Contains([]string{"sum", "avg"}, a.name) {
		v.unsteady = unsteady
	}
	v.sql = p.as(v.sql, a.result)
	return v.from(a.args)
}

// orderFree prints the aggregates on which the order of rows has no bearing, rounding aside.
func (p *printer) orderFree(a aggregate) string {
	if len(a.args) == 0 && (a.name == "count_star" || a.name == "count") {
		return a.of("count", "*")
	}
	if len(a.args) != 1 {
		return ""
	}
	x := a.args[0]
	isNumber := x.typ.is(intClass, decimalClass, floatClass)
	switch a.name {
	case "count", "bool_and", "bool_or":
		return a.of(a.name, x.sql)
	case "count_if":
		return a.of("sum", "CAST("+x.sql+" AS integer)")
	case "min", "max":
		return p.extremum(a, x)
	case "sum":
		if isNumber || x.typ.is(boolClass) {
			return p.sum(a, x)
		}
	case "avg":
		if isNumber { // DuckDB divides in the processor's widest floating point
			p.inexact = true
			return "CAST(" + p.sum(a, x) + " AS double) / " + a.of("count", x.sql)
		}
	case "stddev_samp", "stddev_pop", "var_samp", "var_pop":
		p.inexact = true
		return a.of(a.name, x.sql)
	case "approx_count_distinct":
		p.refuseUsers("the aggregate %s", a)
		p.inexact = true
		return a.of("approx_distinct", p.encode(x.sql, x.typ, true))
	}
	return ""
}

func (p *printer) sum(a aggregate, x value) string {
	switch {
	case x.typ.is(floatClass):
		p.inexact = true
	case x.typ.ID == "BIGINT": // the sum may need more bits
		x.sql = "CAST(" + x.sql + " AS decimal(19,0))"
	case x.typ.is(boolClass):
		x.sql = "CAST(" + x.sql + " AS integer)"
	}
	return a.of("sum", x.sql)
}

func (p *printer) extremum(a aggregate, x value) string {
	a.distinct = false
	switch x.typ.class() {
	case floatClass: // Trino takes NaN only where there is nothing else
		if a.name == "max" {
			return "IF(" + a.of("bool_or", "is_nan("+x.sql+")") + ", nan(), " + a.of("max", x.sql) + ")"
		}
	case enumClass:
		return a.of(a.name+"_by", x.sql, p.ranked(x).sql)
	}
	return a.of(a.name, p.ranked(x).sql)
}

// ordered prints the aggregates that need their rows in order.
func (p *printer) ordered(a aggregate) string {
	if len(a.args) == 0 {
		return ""
	}
	x := a.args[0]
	if a.distinct && len(a.order) > 0 { // Trino wants the argument itself as the key
		if len(a.order) > 1 || a.order[0].sql != x.sql {
			return ""
		}
	}
	switch signature := fmt.Sprint(a.name, len(a.args)); signature {
	case "list1":
		return a.of("array_agg", x.sql)
	case "string_agg1", "string_agg2":
		return "array_join(" + a.skippingNulls(x.sql).of("array_agg", x.sql) + ", " + append(sqlOf(a.args), "','")[1] + ")"
	case "any_value1", "first1", "last1":
		if a.name == "any_value" {
			a = a.skippingNulls(x.sql)
		}
		if len(a.order) == 0 {
			a.distinct = false
			return subscript(a.of("arbitrary", "ROW("+x.sql+")"), 0)
		}
		return "element_at(" + a.of("array_agg", x.sql) + map[bool]string{false: ", 1)", true: ", -1)"}[a.name == "last"]
	case "arg_min2", "arg_max2":
		by := p.ranked(a.args[1])
		if len(a.order) > 0 || a.distinct {
			return ""
		}
		if by.typ.is(floatClass) {
			by.sql = p.fill("IF($1 IS NOT NULL, ROW(is_nan($1), IF(is_nan($1), 0e0, $1)))", by.sql)
		}
		return a.skippingNulls(x.sql).of(a.name[len("arg_"):]+"_by", x.sql, by.sql)
	case "median1":
		return p.quantile(a, x, "0.5e0")
	case "quantile_cont2":
		if fraction := a.args[1]; fraction.typ.is(floatClass) { // DuckDB negates it to count from the top
			return p.quantile(a, x, p.fill("IF($1 < 0, 1 + $1, $1)", fraction.sql))
		}
	}
	return ""
}

// quantile interpolates between the two numbers around a fraction of them all.
func (p *printer) quantile(a aggregate, x value, fraction string) string {
	if !x.typ.is(intClass) && x.typ.ID != "DOUBLE" {
		return ""
	}
	p.inexact, a.order = true, nil
	sorted := "array_sort(CAST(" + a.skippingNulls(x.sql).of("array_agg", x.sql) + " AS array(double)))"
	return p.each("ARRAY["+sorted+"]", func(all string) string {
		return p.fill("IF($2 = floor($2), $1[CAST($2 AS bigint) + 1], "+
			"$1[CAST(floor($2) AS bigint) + 1] * (ceil($2) - $2) + $1[CAST(ceil($2) AS bigint) + 1] * ($2 - floor($2)))",
			all, "((cardinality("+all+") - 1) * "+fraction+")")
	}) + "[1]"
}
