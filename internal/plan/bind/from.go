package bind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/plan/tree"
	"tidemark/internal/sqltext"
)

// relation is a bound FROM clause: an inner join of its inputs.
type relation struct {
	inputs  []tree.Node
	conds   []*tree.Expr
	entries []entry
}

// node layers the conditions, so that as much as possible lies below the
// subqueries, and below whatever refers to an outer query.
func (r relation) node() tree.Node {
	join := &tree.Join{Ins: r.inputs}
	own := join.Columns()
	var withSubquery, correlated []*tree.Expr
	for _, cond := range r.conds {
		switch {
		case !tree.Within(tree.Refs(cond), own):
			correlated = append(correlated, cond)
		case tree.HasSubquery(cond):
			withSubquery = append(withSubquery, cond)
		default:
			join.Conds = append(join.Conds, cond)
		}
	}
	var node tree.Node = join
	if len(r.inputs) == 1 {
		node = filtered(r.inputs[0], join.Conds)
	}
	return filtered(filtered(node, withSubquery), correlated)
}

func filtered(node tree.Node, conds []*tree.Expr) tree.Node {
	if len(conds) == 0 {
		return node
	}
	return &tree.Filter{In: node, Conds: conds}
}

func (b *binder) from(item *ast, env environment) relation {
	if item.At != nil {
		decline("an AT clause")
	}
	var bound Bound
	alias := item.Alias
	switch item.Type {
	case "JOIN":
		if alias != "" {
			decline("an alias for a join")
		}
		return b.join(item, env)
	case "BASE_TABLE":
		bound, alias = b.table(item, env), cmp.Or(alias, item.Table)
	case "SUBQUERY":
		bound = b.query(item.Subquery.Node, env)
	case "EMPTY":
		bound = b.constants("(SELECT 1)", nil)
	case "EXPRESSION_LIST":
		bound = b.values(item.Values)
	case "TABLE_FUNCTION":
		name := strings.ToLower(item.Function.Name)
		if name != "range" && name != "generate_series" && name != tree.OpUnnest || item.Ordinality == "WITH_ORDINALITY" {
			decline("the table function %s", name)
		}
		bound, alias = b.constants(b.constant(item.Function), []string{name}), cmp.Or(alias, name)
	default:
		decline("a %s", describe(item.Type))
	}
	copy(bound.Names, item.ColumnAliases)
	r := relation{inputs: []tree.Node{bound.Node}}
	for i, col := range bound.Out {
		r.entries = append(r.entries, entry{table: alias, name: bound.Names[i], col: col, bare: col})
	}
	return r
}

func (b *binder) table(item *ast, env environment) Bound {
	for _, c := range slices.Backward(env.ctes) {
		if item.Schema == "" && strings.EqualFold(c.name, item.Table) {
			return b.use(c)
		}
	}
	at := slices.IndexFunc(b.tables, func(t Table) bool { return strings.EqualFold(t.Name, item.Table) })
	if at < 0 {
		decline("the unknown table %q", item.Table)
	}
	b.countScans(1)
	t := b.tables[at]
	names := t.Columns.Names()
	scan := &tree.Scan{Relation: t.Relation, Source: t.Name, Names: names, Cols: tree.Map(names, b.names.Fresh)}
	scan.Key = tree.Map(t.Key, func(name string) tree.Col { return scan.Cols[t.Columns.Index(name)] })
	return Bound{tree.Branch{Node: scan, Out: scan.Cols}, slices.Clone(names)}
}

func (b *binder) constants(sql string, names []string) Bound {
	b.countScans(1)
	scan := &tree.Scan{Relation: sql, Names: names, Cols: tree.Map(names, b.names.Fresh)}
	return Bound{tree.Branch{Node: scan, Out: scan.Cols}, slices.Clone(names)}
}

func (b *binder) values(rows [][]*ast) Bound {
	names := make([]string, len(rows[0]))
	for i := range names {
		names[i] = fmt.Sprint("col", i)
	}
	list := sqltext.List(rows, func(row []*ast) string { return "(" + sqltext.List(row, b.constant) + ")" })
	return b.constants("(VALUES "+list+") AS v("+sqltext.Names(names)+")", names)
}

// constant prints an expression that may name no column and no table.
func (b *binder) constant(a *ast) string {
	e := b.expr(a, place{scope: &scope{}})
	if tree.HasSubquery(e) {
		decline("a subquery in place of a constant")
	}
	return e.String()
}

func (b *binder) join(item *ast, env environment) relation {
	if item.RefType != "REGULAR" && item.RefType != "CROSS" && item.RefType != "NATURAL" {
		decline("a join of the kind %s", item.RefType)
	}
	left := b.from(item.Left, env)
	if item.RefType == "CROSS" && item.Right.Type == "TABLE_FUNCTION" && strings.EqualFold(item.Right.Function.Name, tree.OpUnnest) {
		return b.unnested(left, item.Right, env)
	}
	right := b.from(item.Right, environment{outer: &scope{entries: left.entries, outer: env.outer}, ctes: env.ctes})
	if len(tree.Among(tree.Free(right.node()), left.node().Columns())) > 0 {
		decline("a lateral join")
	}
	entries := slices.Concat(left.entries, right.entries)
	conds, merged := b.using(item, entries[:len(left.entries)], entries[len(left.entries):])
	if item.Condition != nil {
		conds = tree.Conjuncts(b.expr(item.Condition, place{scope: &scope{entries: entries, outer: env.outer}, ctes: env.ctes}))
	}
	switch item.JoinType {
	case "INNER":
		return relation{slices.Concat(left.inputs, right.inputs), slices.Concat(left.conds, right.conds, conds), entries}
	case "SEMI", "ANTI":
		right.conds = slices.Concat(right.conds, conds)
		exists := &tree.Expr{Text: []string{"(EXISTS "}, Subquery: right.node()}
		if item.JoinType == "ANTI" {
			exists = tree.Format("(NOT ?)", exists)
		}
		left.conds = append(slices.Clip(left.conds), exists)
		return left
	}
	return relation{inputs: []tree.Node{extended(outerJoin(item.JoinType, left, right, conds), merged)}, entries: entries}
}

func outerJoin(kind string, left, right relation, conds []*tree.Expr) *tree.Pair {
	pair := &tree.Pair{Kind: tree.Left}
	switch kind {
	case "LEFT":
	case "RIGHT":
		left, right = right, left
	case "FULL":
		pair.Kind = tree.Full
	default:
		decline("a %s join", kind)
	}
	for _, cond := range conds {
		switch {
		case !tree.HasSubquery(cond):
			pair.Conds = append(pair.Conds, cond)
		case pair.Kind == tree.Left && tree.Within(tree.Refs(cond), right.node().Columns()): // it only filters that side
			right.conds = append(slices.Clip(right.conds), cond)
		default:
			decline("a subquery in the condition of an outer join")
		}
	}
	pair.Left, pair.Right = left.node(), right.node()
	return pair
}

// unnested binds `left, unnest(list)`, which repeats each row for the elements of its list.
func (b *binder) unnested(left relation, item *ast, env environment) relation {
	if item.Ordinality == "WITH_ORDINALITY" {
		decline("unnest WITH ORDINALITY")
	}
	name := append(slices.Clip(item.ColumnAliases), tree.OpUnnest)[0]
	var defs []tree.Def
	col := b.define(&defs, name, b.expr(item.Function, place{scope: &scope{entries: left.entries, outer: env.outer}, ctes: env.ctes}))
	element := entry{table: cmp.Or(item.Alias, tree.OpUnnest), name: name, col: col, bare: col}
	return relation{inputs: []tree.Node{extended(left.node(), defs)}, entries: append(slices.Clip(left.entries), element)}
}

// using returns the conditions of a USING or NATURAL join, and makes each pair
// of columns one in the entries, by a new column where the join is FULL.
func (b *binder) using(item *ast, left, right []entry) (conds []*tree.Expr, merged []tree.Def) {
	lefts, rights := &scope{entries: left}, &scope{entries: right}
	names := item.Using
	if item.RefType == "NATURAL" {
		for _, e := range left {
			if e.name == "" {
				decline("a natural join of a column with no name")
			} else if e.bare != "" && rights.find("", e.name) != "" {
				names = append(slices.Clip(names), e.name)
			}
		}
	}
	for _, name := range names {
		l, r := lefts.find("", name), rights.find("", name)
		if l == "" || r == "" {
			decline("USING with the name %q, which is not plainly a column", name)
		}
		conds = append(conds, tree.Equal(tree.Ref(l), tree.Ref(r)))
		one := l
		switch item.JoinType {
		case "RIGHT":
			one = r
		case "FULL":
			one = b.define(&merged, name, tree.Format("coalesce(?, ?)", tree.Ref(l), tree.Ref(r)))
		}
		setBare(left, name, one)
		setBare(right, name, "")
	}
	return conds, merged
}

func setBare(entries []entry, name string, bare tree.Col) {
	for i, e := range entries {
		if e.bare != "" && strings.EqualFold(e.name, name) {
			entries[i].bare = bare
		}
	}
}

func extended(node tree.Node, defs []tree.Def) tree.Node {
	if len(defs) == 0 {
		return node
	}
	return &tree.Extend{In: node, Defs: defs}
}
