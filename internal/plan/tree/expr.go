// Package tree is a query as a small tree of relational operators. Every
// column in a tree has a name of its own, so a subtree can be moved, wrapped
// or replaced without anything being qualified or renamed.
package tree

import (
	"slices"
	"strings"
)

// Col is a column's name within a tree. It needs no quotes.
type Col string

// Expr is a column, a subquery, or SQL text around other expressions.
type Expr struct {
	Col Col

	// Text has one piece more than Args, which stand between the pieces.
	Text []string
	Args []*Expr
	// Op names what the planner looks at: a function, "AND" or "=". It may be empty.
	Op string

	Aggregate *Aggregated // set on a call of an aggregate
	Window    *Windowed   // set on a call over a window

	// A subquery gives Out. It follows Text, which leaves one bracket open for it to close.
	Subquery Node
	Out      []Col
}

const (
	// OpIn is the Op of `Args IN (Subquery)`.
	OpIn = "IN"
	// OpUnnest is the Op of a call that gives a row for each element of a list.
	OpUnnest = "unnest"
)

// Aggregated is what the planner needs of an aggregate call.
type Aggregated struct {
	Arg    *Expr // nil for count(*)
	Filter *Expr
	// Distinct is set for DISTINCT of one argument.
	Distinct bool
	Plain    bool // at most one argument, and neither DISTINCT nor ORDER BY
}

// Windowed is what the planner needs of a window call.
type Windowed struct {
	Partition []*Expr
}

// Ref is a column as an expression.
func Ref(col Col) *Expr { return &Expr{Col: col} }

// Raw is SQL that names no column of the tree.
func Raw(sql string) *Expr { return &Expr{Text: []string{sql}} }

// Format puts the arguments in place of the question marks of a fixed text.
func Format(format string, args ...*Expr) *Expr {
	return &Expr{Text: strings.Split(format, "?"), Args: args}
}

// Joined puts a separator between the arguments, and text around them.
func Joined(before string, args []*Expr, separator, after string) *Expr {
	if len(args) == 0 {
		return Raw(before + after)
	}
	text := append([]string{before}, slices.Repeat([]string{separator}, len(args)-1)...)
	return &Expr{Text: append(text, after), Args: args}
}

// Equal is left = right.
func Equal(left, right *Expr) *Expr {
	e := Format("(? = ?)", left, right)
	e.Op = "="
	return e
}

// Call is a plain aggregate call. Its argument and its filter may be nil.
func Call(name string, arg, filter *Expr) *Expr {
	e := Raw(name + "()")
	if arg != nil {
		e = Format(name+"(?)", arg)
	}
	if filter != nil {
		e = Format("? FILTER (WHERE ?)", e, filter)
	}
	e.Op, e.Aggregate = name, &Aggregated{Arg: arg, Filter: filter, Plain: true}
	return e
}

// String prints the expression as DuckDB's SQL.
func (e *Expr) String() string {
	if e.Col != "" {
		return string(e.Col)
	}
	var sql strings.Builder
	for i, arg := range e.Args {
		sql.WriteString(e.Text[i] + arg.String())
	}
	sql.WriteString(e.Text[len(e.Args)])
	if e.Subquery != nil {
		sql.WriteString("(" + Select(e.Subquery, e.Out) + "))")
	}
	return sql.String()
}

// Walk visits the expression and its arguments, but not the inside of a subquery.
func (e *Expr) Walk(visit func(*Expr)) {
	visit(e)
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
}

// Rewrite copies the expression. Where replace returns one, that stands for a whole part.
func (e *Expr) Rewrite(replace func(*Expr) *Expr) *Expr {
	if replaced := replace(e); replaced != nil {
		return replaced
	}
	copied := *e
	copied.Args = Map(e.Args, func(arg *Expr) *Expr { return arg.Rewrite(replace) })
	if e.Aggregate != nil {
		call := *e.Aggregate
		for _, part := range []**Expr{&call.Arg, &call.Filter} {
			if *part != nil {
				*part = (*part).Rewrite(replace)
			}
		}
		copied.Aggregate = &call
	}
	if e.Window != nil {
		copied.Window = &Windowed{Map(e.Window.Partition, func(part *Expr) *Expr { return part.Rewrite(replace) })}
	}
	return &copied
}

// Any reports whether any part of the expressions passes a test.
func Any(exprs []*Expr, test func(*Expr) bool) (found bool) {
	for _, e := range exprs {
		e.Walk(func(part *Expr) { found = found || test(part) })
	}
	return found
}

// HasSubquery reports whether any of the expressions holds one.
func HasSubquery(exprs ...*Expr) bool {
	return Any(exprs, func(e *Expr) bool { return e.Subquery != nil })
}

// MakesRows reports whether any of the expressions gives several rows for one, or none.
func MakesRows(exprs ...*Expr) bool {
	return Any(exprs, func(e *Expr) bool { return e.Op == OpUnnest })
}

// Refs returns the columns that expressions need from outside themselves.
func Refs(exprs ...*Expr) (cols []Col) {
	for _, e := range exprs {
		e.Walk(func(part *Expr) {
			if part.Col != "" {
				cols = Plus(cols, part.Col)
			} else if part.Subquery != nil {
				cols = Plus(cols, Free(part.Subquery)...)
			}
		})
	}
	return cols
}

// Conjuncts splits a condition at its ANDs.
func Conjuncts(e *Expr) (conds []*Expr) {
	if e.Op != "AND" {
		return []*Expr{e}
	}
	for _, arg := range e.Args {
		conds = append(conds, Conjuncts(arg)...)
	}
	return conds
}
