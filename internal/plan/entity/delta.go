package entity

import (
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/tree"
	"tidemark/internal/sqltext"
)

// signed is rows with a weight: the copies added or, where negative, removed.
// A nil one has no rows.
type signed struct {
	tree.Node
	weight tree.Col
}

func (f *follower) weighted(node tree.Node, weight *tree.Expr) *signed {
	if weight.Col != "" {
		return &signed{node, weight.Col}
	}
	col := f.names.Fresh("weight")
	return &signed{&tree.Extend{In: node, Defs: []tree.Def{{Col: col, Expr: weight}}}, col}
}

// sum puts signed rows together, keeping these columns.
func (f *follower) sum(cols []tree.Col, terms ...*signed) *signed {
	terms = slices.DeleteFunc(terms, func(term *signed) bool { return term == nil })
	switch len(terms) {
	case 0:
		return nil
	case 1:
		return terms[0]
	}
	weight := f.names.Fresh("weight")
	return &signed{&tree.Union{Cols: append(slices.Clip(cols), weight), Branches: tree.Map(terms, func(term *signed) tree.Branch {
		return tree.Branch{Node: term.Node, Out: append(slices.Clip(cols), term.weight)}
	})}, weight}
}

// before is a node's rows as they were: those it has now, less its change.
// Signed rows may cancel later, which spares subtracting one bag from another.
func (f *follower) before(now tree.Node, change *signed) *signed {
	if change == nil {
		return f.weighted(now, tree.Raw("1"))
	}
	return f.sum(now.Columns(), f.weighted(now, tree.Raw("1")), f.weighted(change.Node, tree.Format("(- ?)", tree.Ref(change.weight))))
}

// kept computes signed rows once.
func (f *follower) kept(rows *signed, cols []tree.Col) *signed {
	if rows == nil {
		return nil
	}
	if _, computed := rows.Node.(*tree.Scan); computed {
		return rows
	}
	if scan := f.keep(rows.Node, append(slices.Clip(cols), rows.weight)); scan != nil {
		return &signed{scan, rows.weight}
	}
	return nil
}

// delta returns the exact change of a linear node.
func (f *follower) delta(node tree.Node) *signed {
	d, known := f.deltas[node]
	if !known && f.err == nil && f.changed(node) {
		d = f.derive(node)
		f.deltas[node] = d
	}
	return d
}

func (f *follower) derive(node tree.Node) *signed {
	switch n := node.(type) {
	case *tree.Scan:
		return f.scanDelta(n)
	case *tree.Join:
		return f.joinDelta(n)
	case *tree.Pair:
		return f.outerDelta(n)
	case *tree.Union:
		return f.unionDelta(n)
	}
	d := f.delta(tree.Inputs(node)[0])
	if d == nil {
		return nil
	}
	switch n := node.(type) {
	case *tree.Filter:
		return &signed{&tree.Filter{In: d.Node, Conds: n.Conds}, d.weight}
	case *tree.Extend:
		return &signed{&tree.Extend{In: d.Node, Defs: n.Defs}, d.weight}
	case *tree.Shared:
		return d
	}
	panic("entity: the change of a node that is not linear")
}

// scanDelta nets an input's change over just the columns read, so that a change to any other goes no further.
func (f *follower) scanDelta(scan *tree.Scan) *signed {
	change := f.changes[scan.Source]
	read := change.Columns.Pick(scan.Names...)
	if len(read) == 0 {
		read = change.Columns[:1]
	}
	id := scan.Source + "/" + strings.Join(read.Names(), "/")
	netted, known := f.netted[id]
	if !f.nets {
		netted = change.Relation
	} else if !known {
		netted = f.compute(mart.Net(read, "SELECT "+sqltext.Columns("c", read)+", "+mart.Weight+" FROM "+change.Name+" AS c"))
		f.netted[id] = netted
	}
	if netted.Rows == 0 {
		return nil
	}
	weight := f.names.Fresh("weight")
	return &signed{&tree.Scan{Relation: netted.Name, Names: append(slices.Clip(scan.Names), mart.Weight), Cols: append(slices.Clip(scan.Cols), weight)}, weight}
}

// joinDelta has a term for each changed input: its change, joined to the
// inputs before it as they are now and to those after it as they were.
func (f *follower) joinDelta(join *tree.Join) *signed {
	changes := tree.Map(join.Ins, func(in tree.Node) *signed { return f.kept(f.delta(in), in.Columns()) })
	var terms []*signed
	for i, change := range changes {
		if change == nil {
			continue
		}
		term, weights := &tree.Join{Ins: slices.Clone(join.Ins), Conds: join.Conds}, []*tree.Expr{tree.Ref(change.weight)}
		for j, other := range join.Ins {
			switch {
			case j == i:
				term.Ins[j] = change.Node
			case j > i && changes[j] != nil:
				old := f.before(f.near(other, change, join.Conds), changes[j])
				term.Ins[j], weights = old.Node, append(weights, tree.Ref(old.weight))
			}
		}
		if len(weights) == 1 {
			terms = append(terms, &signed{term, change.weight})
		} else {
			terms = append(terms, f.weighted(term, tree.Joined("(", weights, " * ", ")")))
		}
	}
	return f.sum(join.Columns(), terms...)
}

func (f *follower) unionDelta(union *tree.Union) *signed {
	weight := f.names.Fresh("weight")
	change, some := &tree.Union{Cols: append(slices.Clip(union.Cols), weight)}, false
	for _, branch := range union.Branches {
		d := f.delta(branch.Node)
		if some = some || d != nil; d == nil { // it stays, with no rows, as it has a say in the types
			d = f.weighted(&tree.Filter{In: branch.Node, Conds: []*tree.Expr{tree.Raw("FALSE")}}, tree.Raw("1"))
		}
		change.Branches = append(change.Branches, tree.Branch{Node: d.Node, Out: append(slices.Clip(branch.Out), d.weight)})
	}
	if !some {
		return nil
	}
	return &signed{change, weight}
}
