package dialect

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"tidemark/internal/sqltext"
)

func (p *printer) relation(o *operator) relation {
	switch o.Type {
	case "LOGICAL_GET":
		return p.get(o)
	case "LOGICAL_DUMMY_SCAN":
		return oneRow().with(p.null(Type{ID: "INTEGER"}))
	case "LOGICAL_EMPTY_RESULT":
		r := oneRow().with(mapped(o.ReturnTypes, p.null)...).filtered("false")
		for i, b := range o.Bindings {
			r.columns[i].binding = b
		}
		return r
	case "LOGICAL_EXPRESSION_GET":
		return p.values(o)
	case "LOGICAL_PROJECTION":
		r := p.input(o)
		r.columns = bound(o.TableIndex, p.expressions(o.Expressions.list, r.columns))
		return r
	case "LOGICAL_FILTER":
		return p.filter(o)
	case "LOGICAL_AGGREGATE_AND_GROUP_BY":
		return p.aggregation(o)
	case "LOGICAL_WINDOW":
		return p.windows(o)
	case "LOGICAL_UNNEST":
		r := p.input(o)
		lists := mapped(o.Expressions.list, func(e *expression) value { return p.expression(e.Child, r.columns) })
		return p.unnest(r, lists, o.UnnestIndex)
	case "LOGICAL_COMPARISON_JOIN", "LOGICAL_ANY_JOIN", "LOGICAL_CROSS_PRODUCT":
		return p.join(o)
	case "LOGICAL_ASOF_JOIN":
		return p.asOf(o)
	case "LOGICAL_UNION", "LOGICAL_EXCEPT", "LOGICAL_INTERSECT":
		return p.setOperation(o)
	case "LOGICAL_DISTINCT":
		return p.distinct(o)
	case "LOGICAL_ORDER_BY":
		r := p.input(o)
		r.order = p.sortKeys(o.Orders, r.columns)
		r.columns = picked(r.columns, o.Projections)
		return r
	case "LOGICAL_LIMIT":
		return p.limit(o)
	case "LOGICAL_MATERIALIZED_CTE":
		p.share(o)
		return p.relation(o.Children[1])
	case "LOGICAL_CTE_REF":
		return p.reference(o)
	}
	p.refuse("%s", words(o.Type))
	if o.Type == "LOGICAL_RECURSIVE_CTE" || o.Type == "LOGICAL_SAMPLE" { // whose types are those of its first child
		return p.relation(o.Children[0])
	}
	return relation{}
}

func (p *printer) filter(o *operator) relation {
	var r relation
	if child := o.Children[0]; child.JoinType == "MARK" {
		r = p.marked(child, o.Expressions.list)
	} else {
		r = p.relation(child)
	}
	r = p.named(r)
	r = r.filtered(mapped(o.Expressions.list, func(e *expression) string { return p.condition(e, r.columns) })...)
	r.columns = picked(r.columns, o.ProjectionMap)
	return r
}

// condition prints a filter. One that matches two columns may be a join's, so it is put as Trino can hash it.
func (p *printer) condition(e *expression, scope []value) string {
	isColumn := func(e *expression) bool { return e.Type == "BOUND_REF" }
	if e.Type != equal && e.Type != notDistinct || !isColumn(e.Children[0]) || !isColumn(e.Children[1]) {
		return p.expression(e, scope).sql
	}
	var j joining
	j.compare(p, e.Type, p.expression(e.Children[0], scope), p.expression(e.Children[1], scope))
	return j.on()
}

func (p *printer) values(o *operator) relation {
	r := p.input(o)
	var first []value
	rows := sqltext.List(o.Expressions.rows, func(row []*expression) string {
		first = p.expressions(row, r.columns)
		return "ROW(" + sqltext.List(first, func(v value) string { return p.as(v.sql, v.typ) }) + ")"
	})
	if o.Children[0].Type == "LOGICAL_DUMMY_SCAN" {
		return p.aliased("(VALUES "+rows+")", bound(o.TableIndex, first))
	}
	each := p.aliased("UNNEST(ARRAY["+rows+"])", bound(o.TableIndex, first))
	return relation{from: r.from + " CROSS JOIN " + each.from, where: r.where, columns: each.columns}
}

func (p *printer) setOperation(o *operator) relation {
	word := " " + words(o.Type) + " "
	if o.All {
		word += "ALL "
	}
	var columns []value
	branches := mapped(o.Children, func(child *operator) string {
		r := p.relation(child)
		if columns == nil {
			columns = bound(o.TableIndex, r.columns)
		}
		for i := range min(len(columns), len(r.columns)) {
			columns[i].unsteady = max(columns[i].unsteady, r.columns[i].unsteady)
		}
		return r.selecting(sqlOf(r.columns))
	})
	if word != " UNION ALL " {
		p.groupable(columns...)
	}
	return p.aliased("("+strings.Join(branches, word)+")", columns)
}

func (p *printer) distinct(o *operator) relation {
	r := p.input(o)
	targets := p.expressions(o.DistinctTargets, r.columns)
	p.groupable(targets...)
	keys := sqlOf(variables(targets))
	if len(keys) > 0 && !slices.ContainsFunc(r.columns, func(c value) bool { return !slices.Contains(keys, c.sql) }) {
		r.order = nil
		return p.nest(r, " GROUP BY "+strings.Join(keys, ", "))
	}
	return p.firstOfEach(r, keys, slices.Concat(p.sortKeys(o.OrderBy.Orders, r.columns), r.order))
}

// firstOfEach keeps one row for each key.
func (p *printer) firstOfEach(r relation, keys []string, order []sortKey) relation {
	r.order = nil
	n := len(r.columns)
	r = p.nest(r.with(value{sql: "row_number() OVER (" + partitionBy(keys) + orderBy(order) + ")"}), "")
	r = r.filtered(r.columns[n].sql + " = 1")
	r.columns = r.columns[:n]
	return r
}

func (p *printer) limit(o *operator) relation {
	r := p.input(o)
	clauses := orderBy(r.order)
	if len(r.order) == 0 && p.sharing > 0 && (o.Limit.Rows > 0 || o.Offset.Rows > 0) {
		p.refuse("LIMIT without ORDER BY in a subquery that Trino computes twice")
	}
	for i, l := range []limit{o.Offset, o.Limit} {
		switch word := []string{"OFFSET", "LIMIT"}[i]; {
		case l.Type == "UNSET":
		case l.Type != "CONSTANT_VALUE":
			p.refuse("%s with anything but a constant number of rows", word)
		case l.Rows < math.MaxInt32 || word == "OFFSET":
			clauses += fmt.Sprintf(" %s %d", word, l.Rows)
		case l.Rows < 1<<62: // DuckDB's spelling of no limit
			p.refuse("a LIMIT of %d rows", l.Rows)
		}
	}
	return p.nest(r, clauses)
}
