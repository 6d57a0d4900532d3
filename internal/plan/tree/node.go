package tree

import "slices"

// Node is an operator. No operator but Aggregate and Union drops a column: a
// query is a node and a list of the columns that it gives.
type Node interface {
	Columns() []Col
}

// Def defines a column.
type Def struct {
	Col  Col
	Expr *Expr
}

// DefCols returns the columns defined.
func DefCols(defs []Def) []Col { return Map(defs, func(d Def) Col { return d.Col }) }

func defExprs(defs []Def) []*Expr { return Map(defs, func(d Def) *Expr { return d.Expr }) }

// Scan reads a relation: an object, a stored part, a computed result or constants.
type Scan struct {
	Relation string   // in SQL
	Names    []string // the relation's names for Cols
	Cols     []Col
	Key      []Col // may hold columns that are not read
	// Source names the object or part whose changes the scan follows; "" for none.
	Source string
}

// Filter keeps the rows that meet all its conditions.
type Filter struct {
	In    Node
	Conds []*Expr
}

// Extend adds columns to each row, and repeats the row where they unnest lists.
type Extend struct {
	In   Node
	Defs []Def
}

// Join is an inner join of any number of inputs, in whatever order DuckDB likes.
type Join struct {
	Ins   []Node
	Conds []*Expr
}

// PairKind is the kind of a join whose sides cannot be swapped.
type PairKind string

// The kinds.
const (
	Left PairKind = "LEFT"
	Full PairKind = "FULL"
	Semi PairKind = "SEMI"
)

// Pair is an outer or semi join.
type Pair struct {
	Kind        PairKind
	Left, Right Node
	Conds       []*Expr
}

// Union is UNION ALL. With one branch it picks and renames columns.
type Union struct {
	Branches []Branch
	Cols     []Col
}

// Branch is a node, and the columns that it gives.
type Branch struct {
	Node Node
	Out  []Col
}

// Shared is a query that the tree uses in several places, each under a Union that renames it.
type Shared struct{ Branch }

// Aggregate groups rows. With no groups it always gives one row.
type Aggregate struct {
	In     Node
	Groups []Col
	Defs   []Def
}

// Window adds window calls, which all stay within the rows that agree on Partition.
type Window struct {
	In        Node
	Partition []Col
	Defs      []Def
}

// Limit keeps some rows, chosen by an ORDER BY and LIMIT clause.
type Limit struct {
	In     Node
	Clause *Expr
}

// Columns implements Node.
func (n *Scan) Columns() []Col { return n.Cols }

// Columns implements Node.
func (n *Filter) Columns() []Col { return n.In.Columns() }

// Columns implements Node.
func (n *Extend) Columns() []Col { return slices.Concat(n.In.Columns(), DefCols(n.Defs)) }

// Columns implements Node.
func (n *Join) Columns() []Col { return slices.Concat(Map(n.Ins, Node.Columns)...) }

// Columns implements Node.
func (n *Pair) Columns() []Col {
	if n.Kind == Semi {
		return n.Left.Columns()
	}
	return slices.Concat(n.Left.Columns(), n.Right.Columns())
}

// Columns implements Node.
func (n *Union) Columns() []Col { return n.Cols }

// Columns implements Node.
func (n *Shared) Columns() []Col { return Plus(nil, n.Out...) }

// Columns implements Node.
func (n *Aggregate) Columns() []Col { return slices.Concat(n.Groups, DefCols(n.Defs)) }

// Columns implements Node.
func (n *Window) Columns() []Col { return slices.Concat(n.In.Columns(), DefCols(n.Defs)) }

// Columns implements Node.
func (n *Limit) Columns() []Col { return n.In.Columns() }
