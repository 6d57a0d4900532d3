package tree

// Inputs returns the nodes directly below, apart from subqueries.
func Inputs(node Node) []Node {
	switch n := node.(type) {
	case *Filter:
		return []Node{n.In}
	case *Extend:
		return []Node{n.In}
	case *Join:
		return n.Ins
	case *Pair:
		return []Node{n.Left, n.Right}
	case *Union:
		return Map(n.Branches, func(b Branch) Node { return b.Node })
	case *Shared:
		return []Node{n.Node}
	case *Aggregate:
		return []Node{n.In}
	case *Window:
		return []Node{n.In}
	case *Limit:
		return []Node{n.In}
	}
	return nil
}

// Exprs returns the expressions that a node itself evaluates.
func Exprs(node Node) []*Expr {
	switch n := node.(type) {
	case *Filter:
		return n.Conds
	case *Extend:
		return defExprs(n.Defs)
	case *Join:
		return n.Conds
	case *Pair:
		return n.Conds
	case *Aggregate:
		return defExprs(n.Defs)
	case *Window:
		return defExprs(n.Defs)
	case *Limit:
		return []*Expr{n.Clause}
	}
	return nil
}

// Subqueries returns the subqueries that a node itself evaluates.
func Subqueries(node Node) (found []*Expr) {
	for _, e := range Exprs(node) {
		e.Walk(func(part *Expr) {
			if part.Subquery != nil {
				found = append(found, part)
			}
		})
	}
	return found
}

// Free returns the columns that a node needs from a query around it.
func Free(node Node) []Col {
	var free, given []Col
	if _, shared := node.(*Shared); shared {
		return nil
	}
	for _, in := range Inputs(node) {
		free, given = Plus(free, Free(in)...), append(given, in.Columns()...)
	}
	return Plus(free, Minus(Refs(Exprs(node)...), given)...)
}

// Scans returns every scan below a node, those of subqueries included.
func Scans(node Node) (scans []*Scan) {
	seen := map[Node]bool{}
	var visit func(Node)
	visit = func(node Node) {
		if seen[node] {
			return
		}
		seen[node] = true
		if scan, ok := node.(*Scan); ok {
			scans = append(scans, scan)
		}
		for _, in := range Inputs(node) {
			visit(in)
		}
		for _, e := range Subqueries(node) {
			visit(e.Subquery)
		}
	}
	visit(node)
	return scans
}
