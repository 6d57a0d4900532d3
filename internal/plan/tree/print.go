package tree

import (
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/sqltext"
)

// Select prints a query in DuckDB's SQL.
func Select(node Node, cols []Col) string {
	return SelectAs(node, cols, colNames(cols))
}

// SelectAs prints a query whose columns take these names, given as SQL.
func SelectAs(node Node, cols []Col, names []string) string {
	return open(node).print(cols, names)
}

func colNames(cols []Col) []string { return Map(cols, func(col Col) string { return string(col) }) }

func (b block) print(cols []Col, names []string) string {
	list := make([]string, len(cols))
	for i, col := range cols {
		value := string(col)
		if at := slices.Index(DefCols(b.defs), col); at >= 0 {
			value = b.defs[at].Expr.String()
		}
		if list[i] = value; value != names[i] {
			list[i] += " AS " + names[i]
		}
	}
	if len(list) == 0 {
		list = []string{"1 AS unit"}
	}
	sql := "SELECT " + strings.Join(list, ", ") + " FROM " + b.from
	if len(b.where) > 0 {
		sql += " WHERE " + conjunction(b.where)
	}
	return sql + b.tail
}

// block is one SELECT. Operators share a block where they can, because DuckDB
// reorders joins only within one.
type block struct {
	from  string
	where []*Expr
	defs  []Def
	tail  string // GROUP BY, or ORDER BY and LIMIT
}

// onto opens a node for another operator to add to.
func onto(node Node) block {
	b := open(node)
	if len(b.defs) == 0 && b.tail == "" {
		return b
	}
	return b.closed(node.Columns())
}

// closed makes the block a subquery of a new one.
func (b block) closed(cols []Col) block {
	return block{from: "(" + b.print(cols, colNames(cols)) + ")"}
}

func open(node Node) (b block) {
	switch n := node.(type) {
	case *Scan:
		list := []string{"1 AS unit"}
		if len(n.Cols) > 0 {
			list = make([]string, len(n.Cols))
		}
		for i, col := range n.Cols {
			list[i] = sqltext.Name(n.Names[i]) + " AS " + string(col)
		}
		b.from = "(SELECT " + strings.Join(list, ", ") + " FROM " + n.Relation + ")"
	case *Filter:
		b = onto(n.In)
		b.where = slices.Concat(b.where, n.Conds)
	case *Extend:
		b = onto(n.In)
		if b.defs = n.Defs; MakesRows(defExprs(n.Defs)...) { // whether or not its columns are selected
			b = b.closed(n.Columns())
		}
	case *Window:
		b = onto(n.In)
		b.defs = n.Defs
	case *Join:
		b.from, b.where = sqltext.Join(n.Ins, " CROSS JOIN ", item), n.Conds
	case *Pair:
		b.from = fmt.Sprintf("%s %s JOIN %s ON %s", item(n.Left), n.Kind, item(n.Right), conjunction(n.Conds))
	case *Union:
		b.from = sqltext.Join(n.Branches, " UNION ALL ", func(branch Branch) string {
			return "(" + SelectAs(branch.Node, branch.Out, colNames(n.Cols)) + ")"
		})
		if len(n.Branches) > 1 {
			b.from = "(" + b.from + ")"
		}
	case *Shared:
		b.from = "(" + Select(n.Node, n.Columns()) + ")"
	case *Aggregate:
		b = onto(n.In)
		if b.defs, b.tail = n.Defs, " GROUP BY ()"; len(n.Groups) > 0 {
			b.tail = " GROUP BY " + strings.Join(colNames(n.Groups), ", ")
		}
	case *Limit:
		b = onto(n.In)
		b.tail = " " + n.Clause.String()
	}
	return b
}

// item prints a node as one item of a FROM clause.
func item(node Node) string {
	switch node.(type) {
	case *Scan, *Union, *Shared:
		return open(node).from
	}
	return "(" + Select(node, node.Columns()) + ")"
}

func conjunction(conds []*Expr) string {
	if len(conds) == 0 {
		return "TRUE"
	}
	return sqltext.Join(conds, " AND ", (*Expr).String)
}
