package bind

import (
	"cmp"
	"slices"

	"tidemark/internal/plan/tree"
)

func (s *block) aggregate(groups []*tree.Expr) {
	if tree.MakesRows(groups...) {
		decline("unnest in GROUP BY")
	}
	input := s.node.Columns()
	aggregate := &tree.Aggregate{}
	var computed []tree.Def
	byText := map[string]tree.Col{}
	for _, group := range groups {
		byText[group.String()] = s.own(&computed, "group", group)
		aggregate.Groups = tree.Plus(aggregate.Groups, byText[group.String()])
	}
	s.rewrite(func(e *tree.Expr) *tree.Expr {
		refs := tree.Refs(e)
		if e.Aggregate != nil {
			if len(refs) > 0 && len(tree.Among(refs, input)) == 0 {
				decline("an aggregate of an outer query's columns")
			}
			return tree.Ref(s.define(&aggregate.Defs, e.Op, e))
		}
		if col, ok := byText[e.String()]; ok && len(refs) > 0 {
			return tree.Ref(col)
		}
		return nil
	})
	if !tree.Within(tree.Among(tree.Refs(s.all()...), input), aggregate.Groups) {
		decline("an expression that is not plainly grouped")
	}
	aggregate.In = extended(s.node, computed)
	s.node = aggregate
}

// own is define for a column that the block's node must give, which one of an outer query is not.
func (s *block) own(defs *[]tree.Def, hint string, e *tree.Expr) tree.Col {
	if e.Col != "" && !slices.Contains(s.node.Columns(), e.Col) {
		e = tree.Format("(?)", e)
	}
	return s.define(defs, hint, e)
}

// windows puts the calls that share a partition in one operator.
func (s *block) windows() {
	var computed []tree.Def
	var windows []*tree.Window
	s.rewrite(func(e *tree.Expr) *tree.Expr {
		if e.Window == nil {
			return nil
		}
		partition := tree.Plus(nil, tree.Map(e.Window.Partition, func(part *tree.Expr) tree.Col { return s.own(&computed, "partition", part) })...)
		// A call can also join an operator whose partitions are coarser or finer than its own.
		at := slices.IndexFunc(windows, func(w *tree.Window) bool {
			return (len(partition) == 0) == (len(w.Partition) == 0) && (tree.Within(w.Partition, partition) || tree.Within(partition, w.Partition))
		})
		if at < 0 {
			at, windows = len(windows), append(windows, &tree.Window{Partition: partition})
		}
		windows[at].Partition = tree.Among(windows[at].Partition, partition)
		return tree.Ref(s.define(&windows[at].Defs, "over", e))
	})
	s.rewrite(func(e *tree.Expr) *tree.Expr { // so that a partition that is also selected is one column
		if at := slices.IndexFunc(computed, func(d tree.Def) bool { return d.Expr.String() == e.String() }); at >= 0 && len(tree.Refs(e)) > 0 {
			return tree.Ref(computed[at].Col)
		}
		return nil
	})
	s.node = extended(s.node, computed)
	for _, window := range windows {
		window.In, s.node = s.node, window
	}
}

// finish computes the select list, then applies DISTINCT and LIMIT.
func (s *block) finish(q *ast, orders []order, limit *ast) Bound {
	var computed []tree.Def
	out := make([]tree.Col, len(s.items))
	for i, item := range s.items {
		out[i] = s.own(&computed, cmp.Or(s.titles[i], "value"), item)
	}
	column := func(e *tree.Expr) *tree.Expr { return tree.Ref(s.own(&computed, "key", e)) }
	orderBy, distinctOn := sorting(orders[:len(s.sortKeys)], tree.Map(s.sortKeys, column)), tree.Map(s.distinctOn, column)
	node := extended(s.node, computed)
	if len(distinctOn) > 0 {
		s.mindsOrder = s.mindsOrder || len(orders) == 0
		window := &tree.Window{In: node, Partition: tree.Refs(distinctOn...)}
		rank := s.define(&window.Defs, "rank", over(tree.Raw("row_number()"), distinctOn, orderBy, tree.Raw("")))
		node = &tree.Filter{In: window, Conds: []*tree.Expr{tree.Format("(? = 1)", tree.Ref(rank))}}
	} else if slices.ContainsFunc(q.Modifiers, func(m *ast) bool { return m.Type == "DISTINCT_MODIFIER" }) {
		if node = (&tree.Aggregate{In: node, Groups: tree.Plus(nil, out...)}); !tree.Within(tree.Refs(orderBy), out) {
			decline("DISTINCT sorted by something that is not selected")
		}
	}
	if limit != nil {
		s.mindsOrder = s.mindsOrder || len(orders) == 0
		s.droppedOrder = s.droppedOrder || len(orders) > 0 // once its rows are stored
		clause := ""
		if limit.Limit != nil {
			clause += " LIMIT " + s.constant(limit.Limit)
		}
		if limit.Offset != nil {
			clause += " OFFSET " + s.constant(limit.Offset)
		}
		node = &tree.Limit{In: node, Clause: tree.Joined("", []*tree.Expr{orderBy}, "", clause)}
	}
	return Bound{tree.Branch{Node: node, Out: out}, s.titles}
}
