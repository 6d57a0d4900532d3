package entity

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"tidemark/internal/mart"
	"tidemark/internal/plan/tree"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Change is a signed relation of what happened to an input. It need not be netted.
type Change struct {
	mart.Relation
	Columns schema.Columns
}

// Store is where a plan computes, and keeps its parts.
type Store interface {
	mart.Workspace
	Apply(ctx context.Context, table mart.Table, difference mart.Difference) error
}

// follower carries changes through a plan. After its first error it computes
// nothing more, so that the tree-building code need not check each step.
type follower struct {
	*Plan
	ctx     context.Context
	store   Store
	changes map[string]Change // by Scan.Source
	netted  map[string]mart.Relation
	deltas  map[tree.Node]*signed
	// nets is set where it pays to drop first the changes that cancel.
	nets bool
	err  error
}

// Follow brings the hidden tables in line with the inputs, which have changed
// by these changes, and returns how the entity's held rows must change.
func (p *Plan) Follow(ctx context.Context, store Store, changes map[string]Change, held string, key schema.Columns) (mart.Difference, error) {
	f := &follower{Plan: p, ctx: ctx, store: store, changes: maps.Clone(changes), netted: map[string]mart.Relation{}, deltas: map[tree.Node]*signed{}}
	for _, part := range p.parts {
		if f.nets = part.rereads(); f.changed(part.body) && f.err == nil {
			f.followPart(part)
		}
	}
	f.nets = p.root.rereads()
	var signedRows []string
	columnOf := func(col tree.Col) schema.Column { return p.Columns[slices.Index(p.root.cols, col)] }
	if p.root.totals != nil {
		cols := p.root.body.Columns()
		stored := tree.Map(cols, func(col tree.Col) schema.Column { return schema.Column{Name: string(col), Type: columnOf(col).Type} })
		renamed := tree.Select(&tree.Scan{Relation: held, Names: schema.Columns(tree.Map(cols, columnOf)).Names(), Cols: cols}, cols)
		signedRows = tree.Map(f.addUp(p.root, "("+renamed+")", stored), func(rows string) string {
			return fmt.Sprintf("SELECT %s, %s FROM (%s)", p.outputs(func(i int) string { return string(p.root.cols[i]) }), mart.Weight, rows)
		})
	} else if p.root.anchor != nil {
		if fresh, stale := f.recompute(p.root, held, tree.Map(p.root.scope, columnOf)); fresh != nil {
			signedRows = []string{p.named(fresh, ", 1 AS "+mart.Weight), mart.Signed(p.Columns, "-1", "t", stale)}
		}
	} else if d := f.delta(p.root.body); d != nil {
		signedRows = []string{p.named(d.Node, fmt.Sprintf(", %s AS %s", d.weight, mart.Weight))}
	}
	return f.difference(p.Columns, key, signedRows), f.err
}

// rereads reports whether following a change means reading inputs again.
func (p *part) rereads() bool {
	return len(tree.Scans(p.body)) > 1 || p.anchor != nil && p.totals == nil
}

func (f *follower) followPart(p *part) {
	stored := f.store.Name(p.table)
	columns, err := f.store.Describe(f.ctx, "SELECT * FROM "+stored)
	if f.err = err; err != nil {
		return
	}
	var signedRows []string
	if p.totals != nil {
		signedRows = f.addUp(p, stored, columns)
	} else if fresh, stale := f.recompute(p, stored, columns.Pick(colNames(p.scope)...)); fresh != nil {
		signedRows = []string{mart.Signed(columns, "1", "t", "("+tree.Select(fresh, p.cols)+") AS t"), mart.Signed(columns, "-1", "t", stale)}
	}
	d := f.difference(columns, columns.Pick(colNames(p.key)...), signedRows)
	if f.err == nil && d.Rows > 0 {
		f.err = f.store.Apply(f.ctx, p.table, d)
		f.changes[p.source()] = Change{d.Relation, columns}
	}
}

func (f *follower) difference(columns, key schema.Columns, signedRows []string) (d mart.Difference) {
	if f.err == nil && len(signedRows) > 0 {
		d, f.err = mart.ComputeDifference(f.ctx, f.store, mart.Net(columns, signedRows...), columns, key)
	}
	return d
}

func (f *follower) compute(query string) (relation mart.Relation) {
	if f.err == nil {
		relation, f.err = f.store.Compute(f.ctx, query)
	}
	return relation
}

func (f *follower) match(small mart.Relation, columns schema.Columns) (match mart.Match) {
	if f.err == nil {
		match, f.err = mart.NewMatch(f.ctx, f.store, small.Name, columns)
	}
	return match
}

// keep computes columns of a node once, and returns a scan of them, or nil if there are no rows.
func (f *follower) keep(node tree.Node, cols []tree.Col) *tree.Scan {
	relation := f.compute(tree.Select(node, cols))
	if relation.Rows == 0 {
		return nil
	}
	return &tree.Scan{Relation: relation.Name, Names: colNames(cols), Cols: cols}
}

// changed reports whether anything below a node has a change.
func (f *follower) changed(node tree.Node) bool {
	return slices.ContainsFunc(tree.Scans(node), func(scan *tree.Scan) bool { return f.changes[scan.Source].Rows > 0 })
}

// recompute returns the part's body narrowed to what the change touches, and a
// FROM clause of the stored rows, called t, that those replace. It returns nil
// if nothing is touched. scope is the stored columns that hold the part's scope.
func (f *follower) recompute(p *part, stored string, scope schema.Columns) (fresh tree.Node, stale string) {
	touched, all := f.touched(p.anchor)
	switch {
	case all || len(touched) > 0 && len(p.scope) == 0:
		return p.body, stored + " AS t"
	case len(touched) == 0:
		return nil, ""
	}
	values := &tree.Aggregate{Groups: p.scope, In: &tree.Union{Cols: p.scope, Branches: tree.Map(touched, func(rows tree.Node) tree.Branch {
		return tree.Branch{Node: rows, Out: p.scope}
	})}}
	small := f.compute(tree.SelectAs(values, p.scope, tree.Map(scope.Names(), sqltext.Standard.Name)))
	if small.Rows == 0 {
		return nil, ""
	}
	return f.within(p.body, p.scope, small, scope, stored)
}

// within narrows a body and its stored rows to those whose cols are among the rows of a small relation.
func (f *follower) within(body tree.Node, cols []tree.Col, small mart.Relation, columns schema.Columns, stored string) (fresh tree.Node, stale string) {
	match := f.match(small, columns)
	if f.err != nil {
		return nil, ""
	}
	keys := make([]probe, len(cols))
	for i, col := range cols {
		keys[i] = probe{col: col, name: columns[i].Name, nullable: match.Nullable(i)}
	}
	return f.narrow(body, small.Name, keys), fmt.Sprintf("%s AS t SEMI JOIN %s AS s ON %s", stored, small.Name, match.On("t", "s"))
}
