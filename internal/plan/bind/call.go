package bind

import (
	"fmt"
	"strings"

	"tidemark/internal/plan/tree"
	"tidemark/internal/sqltext"
)

func arguments(call *ast) []*ast {
	list := make([]*ast, len(call.Arguments))
	for i, argument := range call.Arguments {
		list[i] = argument.Expression
	}
	return list
}

func (b *binder) arguments(call *ast, at place) []*tree.Expr {
	args := b.exprs(arguments(call), at)
	for i, argument := range call.Arguments {
		name := argument.Name
		if name == "" && (strings.EqualFold(call.Name, "struct_pack") || strings.EqualFold(call.Name, "struct_insert") && i > 0) {
			decline("a struct field that is named after its column") // and the tree renames columns
		}
		if name != "" {
			args[i] = tree.Joined(sqltext.Name(name)+" := ", []*tree.Expr{args[i]}, "", "")
		}
	}
	return args
}

func (b *binder) call(a *ast, at place) *tree.Expr {
	name := strings.ToLower(a.Name)
	switch {
	case a.Catalog != "" || a.Receiver != "" && a.Receiver != "main" || a.ExportState:
		decline("a call of %s in dot notation", name)
	case isAggregate(name):
		return b.aggregateCall(name, a, at)
	case name == tree.OpUnnest && len(a.Arguments) == 1 && !at.inMeasure:
		e := tree.Format("unnest(?)", b.arguments(a, at)...)
		e.Op, b.droppedOrder = name, true // the elements' order is lost once their rows are stored
		return e
	case !scalarFunctions[name]:
		decline("the function %s", name)
	}
	args := b.arguments(a, at)
	switch isWord := name[0] >= 'a' && name[0] <= 'z'; {
	case !isWord && len(args) == 2:
		return tree.Joined("(", args, " "+name+" ", ")")
	case !isWord && len(args) == 1:
		return tree.Joined("("+name+" ", args, "", ")")
	}
	return tree.Joined(sqltext.Name(name)+"(", args, ", ", ")")
}

func (b *binder) aggregateCall(name string, a *ast, at place) *tree.Expr {
	inMeasure := at.inMeasure
	if at.groups = nil; inMeasure {
		at.inMeasure, at.scope = false, &scope{entries: at.entries}
	}
	args := b.arguments(a, at)
	if inMeasure && len(args) == 1 && a.Arguments[0].Expression.Name == "row" {
		args[0] = storableRow(args[0].Args)
	}
	var filter *tree.Expr
	if a.Filter != nil {
		filter = b.expr(a.Filter, at)
	}
	b.mindsOrder = b.mindsOrder || orderedAggregates[name] && len(a.OrderBys.Orders) == 0
	e := invocation(name, a.Distinct, args, b.orderBy(a.OrderBys.Orders, at), "", filter)
	e.Op, e.Aggregate = name, &tree.Aggregated{Filter: filter, Distinct: a.Distinct && len(args) == 1, Plain: !a.Distinct && len(args) <= 1 && len(a.OrderBys.Orders) == 0}
	if len(args) > 0 {
		e.Aggregate.Arg = args[0]
	}
	return e
}

// storableRow names the fields of a row, without which no table can hold it.
func storableRow(fields []*tree.Expr) *tree.Expr {
	named := make([]*tree.Expr, len(fields))
	for i, field := range fields {
		named[i] = tree.Format(fmt.Sprintf("field%d := ?", i+1), field)
	}
	return tree.Joined("struct_pack(", named, ", ", ")")
}

// invocation is name(DISTINCT args ORDER BY ... suffix) FILTER (WHERE ...).
func invocation(name string, distinct bool, args []*tree.Expr, orderBy *tree.Expr, suffix string, filter *tree.Expr) *tree.Expr {
	opening := sqltext.Name(name) + "("
	if distinct {
		opening += "DISTINCT "
	}
	e := tree.Format("??"+suffix+")", tree.Joined(opening, args, ", ", ""), orderBy)
	if filter != nil {
		e = tree.Format("? FILTER (WHERE ?)", e, filter)
	}
	return e
}

func (b *binder) orderBy(orders []order, at place) *tree.Expr {
	return sorting(orders, tree.Map(orders, func(o order) *tree.Expr { return b.expr(o.Expression, at) }))
}

// sorting is an ORDER BY clause with a space before it, or nothing.
func sorting(orders []order, keys []*tree.Expr) *tree.Expr {
	if len(orders) == 0 {
		return tree.Raw("")
	}
	terms := make([]*tree.Expr, len(orders))
	for i, o := range orders {
		direction := map[string]string{"ASCENDING": " ASC", "DESCENDING": " DESC"}[o.Type]
		if o.NullOrder != "ORDER_DEFAULT" {
			direction += " " + strings.ReplaceAll(o.NullOrder, "_", " ")
		}
		terms[i] = tree.Joined("", keys[i:i+1], "", direction)
	}
	return tree.Joined(" ORDER BY ", terms, ", ", "")
}

func (b *binder) windowCall(a *ast, at place) *tree.Expr {
	name, suffix := strings.ToLower(a.Name), ""
	if a.IgnoreNulls {
		suffix = " IGNORE NULLS"
	}
	var filter *tree.Expr
	if a.WindowFilter != nil {
		filter = b.expr(a.WindowFilter, at)
	}
	b.mindsOrder = b.mindsOrder || !orderFreeAggregates[name] && len(a.Orders) == 0 || strings.HasSuffix(a.Start+a.End, "ROWS") && len(a.Orders) == 0
	call := invocation(name, a.Distinct, b.arguments(a, at), b.orderBy(a.ArgOrders, at), suffix, filter)
	return over(call, b.exprs(a.Partitions, at), b.orderBy(a.Orders, at), b.frame(a, at))
}

func over(call *tree.Expr, partition []*tree.Expr, orderBy, frame *tree.Expr) *tree.Expr {
	partitionBy := tree.Raw("")
	if len(partition) > 0 {
		partitionBy = tree.Joined("PARTITION BY ", partition, ", ", "")
	}
	e := tree.Format("? OVER (???)", call, partitionBy, orderBy, frame)
	e.Window = &tree.Windowed{Partition: partition}
	return e
}

func (b *binder) frame(a *ast, at place) *tree.Expr {
	exclusion := ""
	if a.Exclusion != "NO_OTHER" {
		exclusion = " EXCLUDE " + strings.ReplaceAll(a.Exclusion, "_", " ")
	} else if a.Start == "UNBOUNDED_PRECEDING" && a.End == "CURRENT_ROW_RANGE" {
		return tree.Raw("")
	}
	unit := "ROWS"
	bound := func(kind string, distance *ast) *tree.Expr {
		parts := strings.Split(kind, "_")
		if len(parts) == 3 {
			unit = parts[2]
		}
		if parts[0] == "EXPR" {
			return tree.Format("? "+parts[1], b.expr(distance, at))
		}
		return tree.Raw(strings.Join(parts[:min(2, len(parts))], " "))
	}
	start, end := bound(a.Start, a.StartExpr), bound(a.End, a.EndExpr)
	return tree.Format(" "+unit+" BETWEEN ? AND ?"+exclusion, start, end)
}
