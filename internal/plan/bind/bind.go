package bind

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/plan/tree"
	"tidemark/internal/schema"
)

// Table is an object that a query may read.
type Table struct {
	Name     string // the project's spelling
	Relation string // in SQL
	Columns  schema.Columns
	Key      []string
}

// Bound is a query as a tree.
type Bound struct {
	tree.Branch
	Names []string // of the columns; "" where DuckDB would make one up
}

// Declined says which construct has no tree.
type Declined struct{ Construct string }

func (d Declined) Error() string { return "its SQL has " + d.Construct }

// decline unwinds the binder, which recurses too much to return errors.
func decline(format string, args ...any) { panic(Declined{fmt.Sprintf(format, args...)}) }

// catchDeclined, when deferred, turns decline's panic into an error.
func catchDeclined(err *error) {
	if cause := recover(); cause != nil {
		declined, ok := cause.(Declined)
		if !ok {
			panic(cause)
		}
		*err = declined
	}
}

type binder struct {
	*Query
	tables []Table
	names  *tree.Namer
	// Sorting without a limit is dropped, which only a call that minds the order of its rows could notice.
	droppedOrder, mindsOrder bool
	scans                    int // in the tree, with each CTE counted at every use
}

// maxScans bounds a tree, which CTEs that use each other twice would double at each level.
const maxScans = 200

func (b *binder) countScans(n int) {
	if b.scans += n; b.scans > maxScans {
		decline("more than %d reads of tables", maxScans)
	}
}

// Bind resolves a query that DuckDB accepts. Its only error is Declined.
func Bind(q *Query, tables []Table, names *tree.Namer) (bound Bound, err error) {
	defer catchDeclined(&err)
	var root ast
	if json.Unmarshal(q.syntax, &root) != nil {
		decline("a construct that the planner does not know")
	}
	if _, limit := ordering(&root); limit != nil {
		decline("a final LIMIT, which any change can move")
	}
	b := &binder{Query: q, tables: tables, names: names}
	if distinctOn(&root) == nil { // a table has no order
		root.Modifiers = slices.DeleteFunc(root.Modifiers, func(m *ast) bool { return m.Type == "ORDER_MODIFIER" })
	}
	bound = b.query(&root, environment{})
	if b.droppedOrder && b.mindsOrder {
		decline("a sorted subquery or an unnested list, on whose order an aggregate or window may rely")
	}
	return bound, nil
}

// environment is what a query can see around itself.
type environment struct {
	outer *scope
	ctes  []*cte
}

// cte is bound when it is first used.
type cte struct {
	name    string
	aliases []string
	query   *ast
	env     environment
	shared  *tree.Shared
	names   []string
	scans   int
}

func (b *binder) query(q *ast, env environment) Bound {
	for _, entry := range q.CTEs.Map {
		env.ctes = append(slices.Clip(env.ctes), &cte{name: entry.Key, aliases: entry.Value.Aliases, query: entry.Value.Query, env: env})
	}
	switch q.Type {
	case "SELECT_NODE":
		return b.selectBlock(q, env)
	case "SET_OPERATION_NODE":
		return b.setOperation(q, env)
	case "RECURSIVE_CTE_NODE":
		decline("a recursive CTE")
	}
	decline("a %s", describe(q.Type))
	return Bound{}
}

func describe(nodeType string) string { return strings.ToLower(strings.ReplaceAll(nodeType, "_", " ")) }

// use binds one mention of a CTE. Several mentions share one tree, so that
// they agree even where ties or rounding leave the result open.
func (b *binder) use(c *cte) Bound {
	if b.countScans(c.scans); c.shared == nil {
		before := b.scans
		bound := b.query(c.query, c.env)
		c.scans = b.scans - before
		copy(bound.Names, c.aliases)
		if b.mentions[strings.ToLower(c.name)] == 1 {
			return bound
		}
		if len(tree.Free(bound.Node)) > 0 {
			decline("a correlated CTE that is used twice")
		}
		c.shared, c.names = &tree.Shared{Branch: bound.Branch}, bound.Names
	}
	return b.union(c.names, tree.Branch{Node: c.shared, Out: c.shared.Out})
}

func (b *binder) union(names []string, branches ...tree.Branch) Bound {
	cols := tree.Map(names, b.names.Fresh)
	return Bound{tree.Branch{Node: &tree.Union{Branches: branches, Cols: cols}, Out: cols}, slices.Clone(names)}
}

// define returns a column that holds the expression, adding one to defs unless there is one.
func (b *binder) define(defs *[]tree.Def, hint string, e *tree.Expr) tree.Col {
	if e.Col != "" {
		return e.Col
	}
	sql := e.String()
	for _, def := range *defs {
		if def.Expr.String() == sql {
			return def.Col
		}
	}
	*defs = append(*defs, tree.Def{Col: b.names.Fresh(hint), Expr: e})
	return (*defs)[len(*defs)-1].Col
}

// ordering returns a query's ORDER BY and LIMIT, either of which may be nil.
func ordering(q *ast) (orders []order, limit *ast) {
	for _, m := range q.Modifiers {
		switch {
		case m.Type == "ORDER_MODIFIER" && limit == nil:
			orders = m.Orders
		case m.Type == "LIMIT_MODIFIER" && limit == nil && m.LimitType == "ROW_COUNT":
			limit = m
		case m.Type != "DISTINCT_MODIFIER":
			decline("a LIMIT by percentage, or within another")
		}
	}
	return orders, limit
}

// distinctOn returns the query's DISTINCT ON, or nil.
func distinctOn(q *ast) []*ast {
	for _, m := range q.Modifiers {
		if len(m.DistinctOn) > 0 {
			return m.DistinctOn
		}
	}
	return nil
}

func indexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
