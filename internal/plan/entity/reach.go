package entity

import (
	"slices"

	"tidemark/internal/plan/tree"
)

// reach is changed rows within a subquery, and conditions that an outer row
// must meet with one of them for the subquery's result to have changed.
type reach struct {
	rows  *signed
	conds []*tree.Expr
	// closed is set once an operator that relates rows lies between, as a
	// condition above it says nothing about which rows below it matter.
	closed bool
}

// touched returns relations that together hold every input row of an anchor, old
// or new, whose outcome the change can have altered. Or it reports that all can be.
func (f *follower) touched(anchor tree.Node) (rows []tree.Node, all bool) {
	in := tree.Inputs(anchor)[0]
	if d := f.delta(in); d != nil {
		rows = append(rows, d.Node)
	}
	for _, subquery := range tree.Subqueries(anchor) {
		mustHold := slices.Contains(conditionsOf(anchor), subquery)
		for _, r := range f.subqueryReach(subquery, in.Columns(), mustHold) {
			if len(r.conds) == 0 {
				return nil, true
			}
			rows = append(rows, &tree.Pair{Kind: tree.Semi, Left: f.near(in, r.rows, r.conds), Right: r.rows.Node, Conds: r.conds})
		}
	}
	return rows, false
}

func conditionsOf(node tree.Node) []*tree.Expr {
	if filter, ok := node.(*tree.Filter); ok {
		return filter.Conds
	}
	return nil
}

// subqueryReach also uses the comparison of an IN. mustHold says that the row is
// dropped unless the subquery is true, so that NULL and false come to the same.
func (f *follower) subqueryReach(e *tree.Expr, outer []tree.Col, mustHold bool) []reach {
	reaches := f.reach(e.Subquery, outer)
	if e.Op != tree.OpIn || len(reaches) == 0 || len(tree.Free(e.Subquery)) > 0 || tree.HasSubquery(e.Args...) || !tree.Within(tree.Refs(e.Args...), outer) {
		return reaches
	}
	rows := reaches[0].rows
	equal := reach{rows: rows}
	for i, arg := range e.Args {
		equal.conds = append(equal.conds, tree.Equal(arg, tree.Ref(e.Out[i])))
	}
	reaches = []reach{equal}
	if mustHold {
		return reaches
	}
	for i, arg := range e.Args {
		// A NULL on either side turns false into NULL, so long as the subquery has rows.
		nulls := &signed{&tree.Filter{In: rows.Node, Conds: []*tree.Expr{tree.Format("(? IS NULL)", tree.Ref(e.Out[i]))}}, rows.weight}
		if nulls = f.kept(nulls, nil); nulls != nil {
			return []reach{{rows: nulls}}
		}
		reaches = append(reaches, reach{rows: rows, conds: []*tree.Expr{tree.Format("(? IS NULL)", arg)}})
	}
	return reaches
}

// reach finds the changes within a subquery, which may use the outer columns.
func (f *follower) reach(node tree.Node, outer []tree.Col) (reaches []reach) {
	if !f.changed(node) {
		return nil
	}
	if len(tree.Free(node)) == 0 { // and so linear, its anchors having been cut out
		if rows := f.kept(f.delta(node), node.Columns()); rows != nil {
			return []reach{{rows: rows}}
		}
		return nil
	}
	_, isJoin := node.(*tree.Join)
	_, isFilter := node.(*tree.Filter)
	for _, in := range tree.Inputs(node) {
		for _, r := range f.reach(in, outer) {
			if r.closed = r.closed || !isJoin && !isRowWise(node); !r.closed && (isJoin || isFilter) {
				r.conds = slices.Concat(r.conds, checkable(tree.Exprs(node), slices.Concat(outer, r.rows.Columns())))
			}
			reaches = append(reaches, r)
		}
	}
	for _, subquery := range tree.Subqueries(node) {
		for _, r := range f.subqueryReach(subquery, outer, false) {
			r.closed = true
			reaches = append(reaches, r)
		}
	}
	return reaches
}

// checkable returns the conditions that need nothing but these columns.
func checkable(conds []*tree.Expr, cols []tree.Col) []*tree.Expr {
	return slices.DeleteFunc(slices.Clone(conds), func(cond *tree.Expr) bool {
		return tree.HasSubquery(cond) || !tree.Within(tree.Refs(cond), cols)
	})
}
