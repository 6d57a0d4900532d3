package entity

import (
	"context"
	"slices"

	"tidemark/internal/mart"
	"tidemark/internal/plan/tree"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// splitter cuts a tree into parts, and drops the columns that nothing needs.
type splitter struct {
	*Plan
	ctx    context.Context
	reader mart.Reader
	entity string
	shared map[*tree.Shared]*tree.Shared
	top    *part // the root, whose anchor is not cut out
	err    error
}

// isAnchor reports whether a node is not linear in its input.
func isAnchor(node tree.Node) bool {
	switch node.(type) {
	case *tree.Aggregate, *tree.Window, *tree.Limit:
		return true
	}
	return len(tree.Subqueries(node)) > 0
}

// root plans the entity itself. Where it shows the scope of its topmost anchor,
// or all its totals, it can serve as that anchor's stored result, and no hidden table repeats it.
func (s *splitter) root(query tree.Branch) *part {
	s.top = &part{cols: query.Out}
	node := query.Node
	for !isAnchor(node) && isRowWise(node) {
		node = tree.Inputs(node)[0]
	}
	if s.addsUp(node) {
		if stored, totals := s.withTotals(node.(*tree.Aggregate)); node == query.Node && tree.Within(stored.Columns(), query.Out) {
			s.top.anchor, s.top.key, s.top.totals = node, stored.Groups, totals
		}
	} else if isAnchor(node) {
		scope := scopeOf(node, query.Out)
		if isRowWise(node) {
			if scope = tree.Among(scope, query.Out); len(scope) == 0 {
				scope = tree.Among(tree.Inputs(node)[0].Columns(), query.Out)
			}
		}
		if tree.Within(scope, query.Out) && (len(scope) > 0 || !isRowWise(node)) {
			s.top.anchor, s.top.scope = node, scope
		}
	}
	s.top.body = s.split(query.Node, query.Out)
	if s.top.anchor != nil && !isAnchor(s.top.anchor) { // nothing needed what made it one
		s.top.anchor, s.top.scope = nil, nil
	}
	return s.top
}

func isRowWise(node tree.Node) bool {
	switch node.(type) {
	case *tree.Filter, *tree.Extend:
		return true
	}
	return false
}

// scopeOf chooses the input columns by which an anchor is recomputed in pieces.
func scopeOf(anchor tree.Node, need []tree.Col) []tree.Col {
	switch n := anchor.(type) {
	case *tree.Aggregate:
		return n.Groups
	case *tree.Window:
		return n.Partition
	case *tree.Limit:
		return nil
	}
	// Each row stands alone, so any columns will do; these tell rows apart best.
	in := tree.Inputs(anchor)[0]
	scope := tree.Refs(tree.Subqueries(anchor)...)
	for _, scan := range tree.Scans(in) {
		scope = tree.Plus(scope, tree.Among(scan.Key, need)...)
	}
	if scope = tree.Among(scope, in.Columns()); len(scope) == 0 {
		return tree.Among(in.Columns(), need)
	}
	return scope
}

// split returns a linear node that gives at least the needed columns. Within a
// correlated subquery it leaves anchors in place, as they have no result to store.
func (s *splitter) split(node tree.Node, need []tree.Col) tree.Node {
	need = tree.Among(node.Columns(), need)
	if node == s.top.anchor {
		s.top.anchor = s.prune(node, need)
		return s.top.anchor
	}
	if !isAnchor(node) || len(tree.Free(node)) > 0 {
		return s.prune(node, need)
	}
	p := &part{scope: scopeOf(node, need)}
	p.cols = tree.Plus(p.scope, need...)
	addsUp := s.addsUp(withDefs(node, need))
	if p.body = s.prune(node, p.cols); !isAnchor(p.body) {
		return p.body
	}
	if aggregate, ok := p.body.(*tree.Aggregate); ok {
		if p.key = aggregate.Groups; addsUp {
			p.body, p.totals = s.withTotals(aggregate)
			p.cols = p.body.Columns()
		}
	}
	if p.anchor = p.body; len(p.cols) == 0 { // a table needs a column
		p.cols = []tree.Col{s.names.Fresh("unit")}
		p.body = &tree.Extend{In: p.body, Defs: []tree.Def{{Col: p.cols[0], Expr: tree.Raw("1")}}}
	}
	s.parts = append(s.parts, p)
	p.table = PartTable(s.entity, len(s.parts))
	read := tree.Among(p.cols, need)
	return &tree.Scan{Relation: s.reader.Name(p.table), Source: p.source(), Names: colNames(read), Cols: read, Key: p.key}
}

// source is the name under which a part's change is passed on. No object's name holds a slash.
func (p *part) source() string { return "/" + p.table.Part }

func colNames(cols []tree.Col) []string {
	return tree.Map(cols, func(col tree.Col) string { return string(col) })
}

func needed(defs []tree.Def, need []tree.Col) []tree.Def {
	return slices.DeleteFunc(slices.Clone(defs), func(d tree.Def) bool { return !slices.Contains(need, d.Col) && !tree.MakesRows(d.Expr) })
}

// withDefs returns an aggregate with just its needed calls, and any other node as it is.
func withDefs(node tree.Node, need []tree.Col) tree.Node {
	if n, ok := node.(*tree.Aggregate); ok {
		return &tree.Aggregate{In: n.In, Groups: n.Groups, Defs: needed(n.Defs, need)}
	}
	return node
}

// prune copies one node, and splits what lies below it.
func (s *splitter) prune(node tree.Node, need []tree.Col) tree.Node {
	// below grows by what the node's own expressions need, so evaluate those first.
	below := need
	exprs := func(list []*tree.Expr) []*tree.Expr {
		below = tree.Plus(below, tree.Refs(list...)...)
		return tree.Map(list, s.splitSubqueries)
	}
	defs := func(list []tree.Def) []tree.Def {
		return tree.Map(needed(list, need), func(d tree.Def) tree.Def { return tree.Def{Col: d.Col, Expr: exprs([]*tree.Expr{d.Expr})[0]} })
	}
	input := func(in tree.Node) tree.Node { return s.split(in, below) }

	switch n := node.(type) {
	case *tree.Scan:
		scan := *n
		scan.Cols = tree.Among(n.Cols, need)
		scan.Names = tree.Map(scan.Cols, func(col tree.Col) string { return n.Names[slices.Index(n.Cols, col)] })
		return &scan
	case *tree.Filter:
		conds := exprs(n.Conds)
		return &tree.Filter{In: input(n.In), Conds: conds}
	case *tree.Extend:
		kept := defs(n.Defs)
		return &tree.Extend{In: input(n.In), Defs: kept}
	case *tree.Join:
		conds := exprs(n.Conds)
		return &tree.Join{Ins: tree.Map(n.Ins, input), Conds: conds}
	case *tree.Pair:
		conds := exprs(n.Conds)
		return &tree.Pair{Kind: n.Kind, Left: input(n.Left), Right: input(n.Right), Conds: conds}
	case *tree.Union:
		cols := tree.Among(n.Cols, need)
		return &tree.Union{Cols: cols, Branches: tree.Map(s.castToText(n), func(b tree.Branch) tree.Branch {
			out := tree.Map(cols, func(col tree.Col) tree.Col { return b.Out[slices.Index(n.Cols, col)] })
			return tree.Branch{Node: s.split(b.Node, out), Out: out}
		})}
	case *tree.Shared:
		if s.shared[n] == nil {
			s.shared[n] = &tree.Shared{Branch: tree.Branch{Node: s.split(n.Node, n.Out), Out: n.Out}}
		}
		return s.shared[n]
	case *tree.Aggregate:
		below = n.Groups
		kept := defs(n.Defs)
		return &tree.Aggregate{In: input(n.In), Groups: n.Groups, Defs: kept}
	case *tree.Window:
		kept := defs(n.Defs)
		if len(kept) == 0 {
			return &tree.Extend{In: input(n.In)}
		}
		below = tree.Plus(below, n.Partition...)
		return &tree.Window{In: input(n.In), Partition: n.Partition, Defs: kept}
	case *tree.Limit:
		clause := exprs([]*tree.Expr{n.Clause})[0]
		return &tree.Limit{In: input(n.In), Clause: clause}
	}
	panic("entity: unknown node")
}

// castToText returns a union's branches with their conversions to text spelled
// out. A restriction pushed past one would compare text as if it were a number.
func (s *splitter) castToText(union *tree.Union) []tree.Branch {
	if len(union.Branches) == 1 || len(tree.Free(union)) > 0 {
		return union.Branches
	}
	isText := func(c schema.Column) bool { return c.Type.Kind == schema.Text }
	united := s.describe(union, union.Cols)
	if !slices.ContainsFunc(united, isText) {
		return union.Branches
	}
	return tree.Map(union.Branches, func(b tree.Branch) tree.Branch {
		var casts []tree.Def
		out := slices.Clone(b.Out)
		for i, c := range s.describe(b.Node, b.Out) {
			if isText(united[i]) && !isText(c) {
				out[i] = s.names.Fresh(c.Name)
				casts = append(casts, tree.Def{Col: out[i], Expr: tree.Format(sqltext.Cast("?", united[i].Type), tree.Ref(b.Out[i]))})
			}
		}
		return tree.Branch{Node: &tree.Extend{In: b.Node, Defs: casts}, Out: out}
	})
}

// describe returns the types of a node's columns, or nothing after an error.
func (s *splitter) describe(node tree.Node, cols []tree.Col) (columns schema.Columns) {
	if s.err == nil {
		columns, s.err = s.reader.Describe(s.ctx, tree.Select(node, cols))
	}
	return columns
}

func (s *splitter) splitSubqueries(e *tree.Expr) *tree.Expr {
	return e.Rewrite(func(part *tree.Expr) *tree.Expr {
		if part.Subquery == nil {
			return nil
		}
		split := *part
		split.Args, split.Subquery = tree.Map(part.Args, s.splitSubqueries), s.split(part.Subquery, part.Out)
		return &split
	})
}
