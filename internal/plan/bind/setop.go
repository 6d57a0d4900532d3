package bind

import (
	"fmt"
	"slices"

	"tidemark/internal/plan/tree"
)

func (b *binder) setOperation(q *ast, env environment) Bound {
	orders, limit := ordering(q)
	if b.droppedOrder = b.droppedOrder || orders != nil; limit != nil {
		decline("LIMIT on a set operation")
	}
	sides := tree.Map(q.Children, func(child *ast) Bound { return b.query(child, env) })
	switch {
	case q.SetOp == "UNION_BY_NAME":
		b.alignByName(sides)
	case q.SetOp != "UNION" && (q.SetOpAll || len(sides) != 2):
		decline("%s ALL", q.SetOp)
	case q.SetOp != "UNION":
		return b.compareSides(q.SetOp, sides)
	}
	bound := b.union(sides[0].Names, tree.Map(sides, func(side Bound) tree.Branch { return side.Branch })...)
	if !q.SetOpAll {
		bound.Node = &tree.Aggregate{In: bound.Node, Groups: bound.Out}
	}
	return bound
}

// alignByName gives every side the columns of all, with NULL for those that it lacks.
func (b *binder) alignByName(sides []Bound) {
	var names []string
	for _, side := range sides {
		for _, name := range side.Names {
			if name == "" {
				decline("UNION BY NAME of a column with no name")
			} else if indexFold(names, name) < 0 {
				names = append(names, name)
			}
		}
	}
	for i, side := range sides {
		padding := &tree.Extend{In: side.Node}
		sides[i] = Bound{tree.Branch{Node: padding}, names}
		for _, name := range names {
			if at := indexFold(side.Names, name); at >= 0 {
				sides[i].Out = append(sides[i].Out, side.Out[at])
			} else {
				sides[i].Out = append(sides[i].Out, b.define(&padding.Defs, name, tree.Raw("NULL")))
			}
		}
	}
}

// compareSides binds EXCEPT and INTERSECT as a count of each row on either side.
func (b *binder) compareSides(operation string, sides []Bound) Bound {
	var branches []tree.Branch
	for i, side := range sides {
		tagged := &tree.Extend{In: side.Node}
		branches = append(branches, tree.Branch{Node: tagged, Out: append(slices.Clip(side.Out), b.define(&tagged.Defs, "side", tree.Raw(fmt.Sprint(i))))})
	}
	bound := b.union(append(slices.Clip(sides[0].Names), "side"), branches...)
	width := len(bound.Out) - 1
	counted := &tree.Aggregate{In: bound.Node, Groups: bound.Out[:width]}
	onRight := b.define(&counted.Defs, "on_right", tree.Call("sum", tree.Ref(bound.Out[width]), nil))
	onEither := b.define(&counted.Defs, "on_either", tree.Call("count_star", nil, nil))
	cond := tree.Format("(? = 0)", tree.Ref(onRight))
	if operation == "INTERSECT" {
		cond = tree.Format("(? > 0 AND ? > ?)", tree.Ref(onRight), tree.Ref(onEither), tree.Ref(onRight))
	}
	return Bound{tree.Branch{Node: &tree.Filter{In: counted, Conds: []*tree.Expr{cond}}, Out: counted.Groups}, bound.Names[:width]}
}
