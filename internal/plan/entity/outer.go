package entity

import (
	"slices"

	"tidemark/internal/plan/tree"
)

// outerDelta is the change of a left or full join. A full join is a left join,
// plus the unmatched rows of its right side.
func (f *follower) outerDelta(pair *tree.Pair) *signed {
	left := side{pair.Left, f.kept(f.delta(pair.Left), pair.Left.Columns())}
	right := side{pair.Right, f.kept(f.delta(pair.Right), pair.Right.Columns())}
	var terms []*signed
	if left.change != nil {
		terms = append(terms, &signed{&tree.Pair{Kind: tree.Left, Left: left.change.Node, Right: f.near(right.now, left.change, pair.Conds), Conds: pair.Conds}, left.change.weight})
	}
	if old := f.reachedBefore(left, right, pair.Conds); old != nil {
		gained := &tree.Join{Ins: []tree.Node{old.Node, right.change.Node}, Conds: pair.Conds}
		terms = append(terms, f.weighted(gained, tree.Format("(? * ?)", tree.Ref(old.weight), tree.Ref(right.change.weight))),
			f.unmatchedDelta(old, right, pair.Conds))
	}
	if pair.Kind == tree.Full {
		if right.change != nil {
			rows := f.numbered(right.change, right.now.Columns())
			unmatched := func(now, _ *tree.Expr) *tree.Expr { return tree.Format("CAST(? = 0 AS INTEGER)", now) }
			terms = append(terms, f.padded(rows, side{now: left.now}, pair.Conds, unmatched))
		}
		terms = append(terms, f.unmatchedDelta(f.reachedBefore(right, left, pair.Conds), left, pair.Conds))
	}
	return f.sum(pair.Columns(), terms...)
}

// side is one input of an outer join.
type side struct {
	now    tree.Node
	change *signed
}

// numberedRows are computed signed rows, each with a number of its own.
type numberedRows struct {
	signed
	number tree.Col
}

func (f *follower) numbered(rows *signed, cols []tree.Col) *numberedRows {
	number := f.names.Fresh("row")
	node := &tree.Window{In: rows.Node, Defs: []tree.Def{{Col: number, Expr: tree.Raw("row_number() OVER ()")}}}
	if scan := f.keep(node, append(slices.Clip(cols), rows.weight, number)); scan != nil {
		return &numberedRows{signed{scan, rows.weight}, number}
	}
	return nil
}

// reachedBefore returns the rows of one side, as they were, that match a changed row of the other.
func (f *follower) reachedBefore(kept, other side, conds []*tree.Expr) *numberedRows {
	if other.change == nil {
		return nil
	}
	old := f.before(f.near(kept.now, other.change, conds), kept.change)
	return f.numbered(&signed{&tree.Pair{Kind: tree.Semi, Left: old.Node, Right: other.change.Node, Conds: conds}, old.weight}, kept.now.Columns())
}

// unmatchedDelta pads the rows that lost their last match, and takes back those that gained their first.
func (f *follower) unmatchedDelta(rows *numberedRows, other side, conds []*tree.Expr) *signed {
	return f.padded(rows, other, conds, func(now, gained *tree.Expr) *tree.Expr {
		return tree.Format("(CAST(? = 0 AS INTEGER) - CAST(? = ? AS INTEGER))", now, now, gained)
	})
}

// padded gives rows NULLs for the other side, and multiplies their weight by a
// factor of the matches that they have now, and of those that the change added.
func (f *follower) padded(rows *numberedRows, other side, conds []*tree.Expr, factor func(now, gained *tree.Expr) *tree.Expr) *signed {
	if rows == nil {
		return nil
	}
	counted := rows.Node
	count := func(matches *signed) *tree.Expr {
		if matches == nil {
			return tree.Raw("0")
		}
		number, total := f.names.Fresh("row"), f.names.Fresh("matches")
		perRow := &tree.Aggregate{
			In:     &tree.Join{Ins: []tree.Node{rows.Node, matches.Node}, Conds: conds},
			Groups: []tree.Col{rows.number}, Defs: []tree.Def{{Col: total, Expr: tree.Call("sum", tree.Ref(matches.weight), nil)}},
		}
		renamed := &tree.Union{Branches: []tree.Branch{{Node: perRow, Out: perRow.Columns()}}, Cols: []tree.Col{number, total}}
		counted = &tree.Pair{Kind: tree.Left, Left: counted, Right: renamed, Conds: []*tree.Expr{tree.Equal(tree.Ref(rows.number), tree.Ref(number))}}
		return tree.Format("coalesce(?, 0)", tree.Ref(total))
	}
	now := count(f.weighted(f.near(other.now, &rows.signed, conds), tree.Raw("1")))
	weight := tree.Format("(? * ?)", tree.Ref(rows.weight), factor(now, count(other.change)))
	result := f.weighted(counted, weight)
	// A join that never matches gives NULLs of the right types.
	none := &tree.Filter{In: other.now, Conds: []*tree.Expr{tree.Raw("FALSE")}}
	nonzero := &tree.Filter{In: result.Node, Conds: []*tree.Expr{tree.Format("(? <> 0)", tree.Ref(result.weight))}}
	return &signed{&tree.Pair{Kind: tree.Left, Left: nonzero, Right: none}, result.weight}
}
