package dialect

import (
	"slices"
	"strings"
)

func partitionBy(keys []string) string {
	if len(keys) == 0 {
		return ""
	}
	return "PARTITION BY " + strings.Join(keys, ", ")
}

func (p *printer) windows(o *operator) relation {
	r := p.input(o)
	var g gathering
	results := mapped(o.Expressions.list, func(e *expression) value { return p.window(e, r, &g) })
	return relation{from: "(" + r.selecting(append([]string{"*"}, g.items...)) + ")", columns: r.columns, order: r.order}.with(bound(o.WindowIndex, results)...)
}

func (p *printer) window(e *expression, r relation, g *gathering) value {
	args := p.expressions(e.Children, r.columns)
	partitions := variables(p.expressions(e.Partitions, r.columns))
	p.groupable(partitions...)
	name := strings.ToLower(strings.TrimPrefix(e.Type, "WINDOW_"))
	order := p.sortKeys(e.Orders, r.columns)
	if len(e.Orders)+len(e.Partitions) == 0 && (slices.Contains([]string{"row_number", "lag", "lead"}, name) || strings.HasSuffix(e.End, "_ROWS")) {
		order = r.order // DuckDB streams these
	}
	if name == "row_number" && len(order) == 0 && p.sharing > 0 && !e.numbersRows() {
		p.refuseUsers("row_number without ORDER BY in a subquery that Trino computes twice")
	}
	over := func(call, frame string) string {
		return g.add(p, call+" OVER ("+partitionBy(sqlOf(partitions))+orderBy(order)+frame+")")
	}
	if e.Exclude != "NO_OTHER" || len(e.ArgOrders) > 0 || e.Distinct {
		p.refuse("EXCLUDE, DISTINCT or an ordered argument in a window function")
	}
	nulls := map[bool]string{true: " IGNORE NULLS"}[e.IgnoreNulls]
	call := name + "(" + strings.Join(sqlOf(args), ", ") + ")"
	var sql string
	switch name {
	case "aggregate":
		return p.windowAggregate(e, args, r.columns, func(call string) string { return over(call, p.frame(e, r.columns)) })
	case "rank_dense":
		sql = over("dense_rank()", "")
	case "row_number", "rank", "percent_rank", "cume_dist", "ntile":
		sql = over(call, "")
	case "first_value", "last_value", "nth_value":
		sql = over(call+nulls, p.frame(e, r.columns))
	case "lag", "lead":
		if len(args) > 1 {
			if offset, ok := args[1].integer(); !ok || offset < 0 {
				p.refuse("%s with an offset that is negative or not constant", name)
			}
		}
		if len(order) == 0 { // Trino insists on one
			order = []sortKey{{sql: "true"}}
		}
		sql = over(call+nulls, "")
	default:
		sql = p.refuse("the window function %s", name)
	}
	return value{sql: p.as(sql, e.ReturnType), typ: e.ReturnType}.from(args)
}

func (p *printer) windowAggregate(e *expression, args, scope []value, emit func(string) string) value {
	if e.FilterExpr != nil { // Trino takes none here, but these aggregates all skip NULL
		if len(args) == 0 {
			args = []value{{sql: "true", typ: booleanType}}
		}
		args[0].sql = "IF(" + p.expression(e.FilterExpr, scope).sql + ", " + args[0].sql + ")"
	}
	name := strings.TrimSuffix(e.Function.name(), "_star")
	return p.aggregate(aggregate{invocation: invocation{name, args, e.ReturnType}, overWindow: true, emit: emit})
}

func (p *printer) frame(e *expression, scope []value) string {
	mode := "ROWS"
	edge := func(kind string, offset *expression) string {
		if strings.HasPrefix(kind, "UNBOUNDED") {
			return words(kind)
		}
		cut := strings.LastIndex(kind, "_")
		if kind, mode = kind[:cut], kind[cut+1:]; kind == "CURRENT_ROW" {
			return words(kind)
		}
		return p.frameOffset(mode, offset, scope) + " " + strings.TrimPrefix(kind, "EXPR_")
	}
	edges := edge(e.Start, e.StartExpr) + " AND " + edge(e.End, e.EndExpr)
	return " " + mode + " BETWEEN " + edges
}

func (p *printer) frameOffset(mode string, offset *expression, scope []value) string {
	if mode != "RANGE" {
		return p.expression(offset, scope).sql
	}
	// DuckDB holds the edge itself: the sort key plus or minus the offset.
	if len(offset.Children) == 2 {
		key, distance := p.expression(offset.Children[0], scope), p.expression(offset.Children[1], scope)
		switch s := distance.span; {
		case key.typ.is(intClass, decimalClass) && distance.constant != nil:
			return distance.sql
		case key.typ.is(dateClass) && distance.typ.is(intClass):
			return "INTERVAL '1' DAY * " + distance.sql
		case key.typ.is(dateClass, timestampClass) && s != nil && s.months == "" && s.micros == "" && s.days != "":
			return "INTERVAL '1' DAY * " + s.days
		case key.typ.is(timestampClass, instantClass) && s != nil && s.months == "" && s.days == "" && s.micros != "" && s.inMillis:
			return "INTERVAL '0.001' SECOND * (" + s.micros + " / 1000)"
		}
	}
	return p.refuse("a RANGE frame with this kind of offset")
}
