package entity

import (
	"slices"

	"tidemark/internal/plan/tree"
)

// probe says that a column of the tree must equal a column of a small relation.
type probe struct {
	col      tree.Col
	name     string // of the small relation's column
	nullable bool   // NULL matches NULL
}

func probeCols(probes []probe) []tree.Col {
	return tree.Map(probes, func(p probe) tree.Col { return p.col })
}

func probesOn(cols []tree.Col, probes []probe) []probe {
	return slices.DeleteFunc(slices.Clone(probes), func(p probe) bool { return !slices.Contains(cols, p.col) })
}

// equalities returns the pairs of columns that conditions require to be equal, both ways round.
func equalities(conds []*tree.Expr) (pairs [][2]tree.Col) {
	for _, cond := range conds {
		if cond.Op == "=" && cond.Args[0].Col != "" && cond.Args[1].Col != "" {
			pairs = append(pairs, [2]tree.Col{cond.Args[0].Col, cond.Args[1].Col}, [2]tree.Col{cond.Args[1].Col, cond.Args[0].Col})
		}
	}
	return pairs
}

// implied adds the probes that follow from others through equal columns.
func implied(probes []probe, conds []*tree.Expr) []probe {
	probes = slices.Clone(probes)
	pairs := equalities(conds)
	for i := 0; i < len(probes); i++ {
		for _, pair := range pairs {
			if pair[0] == probes[i].col && !slices.Contains(probeCols(probes), pair[1]) {
				probes = append(probes, probe{col: pair[1], name: probes[i].name})
			}
		}
	}
	return probes
}

// near narrows a node towards the rows that can meet computed rows under these
// conditions. It may keep others too.
func (f *follower) near(node tree.Node, rows *signed, conds []*tree.Expr) tree.Node {
	scan := rows.Node.(*tree.Scan)
	var probes []probe
	for _, pair := range equalities(conds) {
		if at := slices.Index(scan.Cols, pair[1]); at >= 0 {
			probes = append(probes, probe{col: pair[0], name: scan.Names[at]})
		}
	}
	if _, plain := node.(*tree.Scan); plain { // DuckDB filters a scan by the join itself
		return node
	}
	narrowed, _ := f.push(node, scan.Relation, probesOn(node.Columns(), probes))
	return narrowed
}

// narrow keeps exactly the rows of a node that the probes find in a small relation.
func (f *follower) narrow(node tree.Node, small string, probes []probe) tree.Node {
	narrowed, exact := f.push(node, small, probes)
	if exact {
		return narrowed
	}
	return f.semiJoin(narrowed, small, probes)
}

func (f *follower) semiJoin(node tree.Node, small string, probes []probe) tree.Node {
	values := &tree.Scan{Relation: small}
	pair := &tree.Pair{Kind: tree.Semi, Left: node, Right: values}
	for _, p := range probes {
		col := f.names.Fresh(p.name)
		values.Names, values.Cols = append(values.Names, p.name), append(values.Cols, col)
		format := "(? = ?)"
		if p.nullable {
			format = "(? IS NOT DISTINCT FROM ?)"
		}
		pair.Conds = append(pair.Conds, tree.Format(format, tree.Ref(p.col), tree.Ref(col)))
	}
	return pair
}

// push takes a restriction down to the scans, which DuckDB does not do with a
// semi join. It never loses a row that the probes find, and reports whether it keeps no other.
func (f *follower) push(node tree.Node, small string, probes []probe) (narrowed tree.Node, exact bool) {
	if len(probes) == 0 {
		return node, true
	}
	// into pushes the probes on some of the columns into an input.
	into := func(in tree.Node, cols []tree.Col) (tree.Node, bool) {
		some := probesOn(cols, probes)
		narrowed, exact := f.push(in, small, some)
		return narrowed, exact && len(some) == len(probes)
	}
	switch n := node.(type) {
	case *tree.Scan:
		return f.semiJoin(n, small, probes), true
	case *tree.Filter:
		in, exact := into(n.In, n.In.Columns())
		return &tree.Filter{In: in, Conds: n.Conds}, exact
	case *tree.Extend:
		in, exact := into(n.In, n.In.Columns())
		return &tree.Extend{In: in, Defs: n.Defs}, exact
	case *tree.Aggregate:
		in, exact := f.below(n.In, n.Groups, small, probes)
		return &tree.Aggregate{In: in, Groups: n.Groups, Defs: n.Defs}, exact
	case *tree.Window:
		in, exact := f.below(n.In, n.Partition, small, probes)
		return &tree.Window{In: in, Partition: n.Partition, Defs: n.Defs}, exact
	case *tree.Shared:
		in, exact := into(n.Node, n.Out)
		return &tree.Shared{Branch: tree.Branch{Node: in, Out: n.Out}}, exact
	case *tree.Join:
		join, all := &tree.Join{Conds: n.Conds}, implied(probes, n.Conds)
		for _, in := range n.Ins {
			narrowed, whole := f.push(in, small, probesOn(in.Columns(), all))
			join.Ins, exact = append(join.Ins, narrowed), exact || whole && tree.Within(probeCols(probes), in.Columns())
		}
		return join, exact
	case *tree.Pair:
		if n.Kind == tree.Full {
			return n, false
		}
		// Right rows can be narrowed only by what the left rows imply, and only where
		// the left is narrowed exactly: a left row that stayed could lose its match.
		onLeft := probesOn(n.Left.Columns(), probes)
		left, whole := f.push(n.Left, small, onLeft)
		right := n.Right
		if whole {
			right, _ = f.push(n.Right, small, probesOn(n.Right.Columns(), implied(onLeft, n.Conds)))
		}
		return &tree.Pair{Kind: n.Kind, Left: left, Right: right, Conds: n.Conds}, whole && len(onLeft) == len(probes)
	case *tree.Union:
		union := &tree.Union{Cols: n.Cols}
		exact = true
		for _, branch := range n.Branches {
			narrowed, whole := f.push(branch.Node, small, tree.Map(probes, func(p probe) probe {
				p.col = branch.Out[slices.Index(n.Cols, p.col)]
				return p
			}))
			union.Branches, exact = append(union.Branches, tree.Branch{Node: narrowed, Out: branch.Out}), exact && whole
		}
		return union, exact
	}
	return node, false
}

// below narrows the input of an anchor exactly, by the probes on its scope.
func (f *follower) below(in tree.Node, scope []tree.Col, small string, probes []probe) (tree.Node, bool) {
	some := probesOn(scope, probes)
	return f.narrow(in, small, some), len(some) == len(probes)
}
