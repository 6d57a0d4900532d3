package bind

import (
	"slices"
	"strconv"
	"strings"

	"tidemark/internal/plan/tree"
)

// block is a SELECT whose names are resolved, on its way to becoming operators.
type block struct {
	*binder
	node   tree.Node
	titles []string // of the items
	// The expressions, which each operator rewrites in terms of its own columns.
	items, having, qualify, sortKeys, distinctOn []*tree.Expr
}

func (b *binder) selectBlock(q *ast, env environment) Bound {
	from := b.from(q.From, env)
	at := place{scope: &scope{entries: from.entries, aliases: q.Select, outer: env.outer}, ctes: env.ctes}
	if q.Where != nil {
		from.conds = slices.Concat(from.conds, tree.Conjuncts(b.expr(q.Where, at)))
	}
	s := &block{binder: b, node: from.node()}
	for _, item := range q.Select {
		s.addItem(item, at)
	}
	groups := s.groups(q, at)
	grouped := len(q.Groups) > 0 || q.Handling == "FORCE_AGGREGATES" || q.Having != nil || tree.Any(s.items, isAggregateCall)
	if grouped {
		at.groups = &groups
	}
	if q.Having != nil {
		s.having = tree.Conjuncts(b.expr(q.Having, at))
	}
	if q.Qualify != nil {
		s.qualify = tree.Conjuncts(b.expr(q.Qualify, at))
	}
	orders, limit := ordering(q)
	if limit == nil && distinctOn(q) == nil {
		b.droppedOrder = b.droppedOrder || orders != nil
	} else {
		s.sortKeys = tree.Map(orders, func(o order) *tree.Expr { return s.sortKey(o.Expression, at) })
		s.distinctOn = tree.Map(distinctOn(q), func(a *ast) *tree.Expr { return s.sortKey(a, at) })
	}
	if grouped || tree.Any(s.all(), isAggregateCall) {
		s.aggregate(groups)
	}
	s.node = relation{inputs: []tree.Node{s.node}, conds: s.having}.node()
	s.having = nil
	s.windows()
	s.node = relation{inputs: []tree.Node{s.node}, conds: s.qualify}.node()
	return s.finish(q, orders, limit)
}

func isAggregateCall(e *tree.Expr) bool { return e.Aggregate != nil }

func (s *block) all() []*tree.Expr {
	return slices.Concat(s.items, s.having, s.qualify, s.sortKeys, s.distinctOn)
}

func (s *block) rewrite(replace func(*tree.Expr) *tree.Expr) {
	for _, list := range []*[]*tree.Expr{&s.items, &s.having, &s.qualify, &s.sortKeys, &s.distinctOn} {
		*list = tree.Map(*list, func(e *tree.Expr) *tree.Expr { return e.Rewrite(replace) })
	}
}

func (s *block) addItem(item *ast, at place) {
	if item.Class == "STAR" {
		s.addStar(item, at)
		return
	}
	name := item.Alias
	if name == "" && len(item.Names) > 0 {
		name = item.Names[len(item.Names)-1]
	}
	at.expanding = []*ast{item}
	s.items, s.titles = append(s.items, s.expr(item, at)), append(s.titles, name)
}

func (s *block) addStar(star *ast, at place) {
	if star.ByColumns || star.Expr != nil || star.Relation != "" && !at.hasTable(star.Relation) {
		decline("COLUMNS, or * of a struct")
	}
	for _, e := range at.entries {
		col := e.bare
		if star.Relation != "" {
			if col = e.col; !strings.EqualFold(e.table, star.Relation) {
				continue
			}
		}
		means := func(c qualifiedColumn) bool {
			if c.Table != "" && slices.ContainsFunc(at.entries, func(e entry) bool { return e.bare != e.col }) {
				decline("a qualified EXCLUDE or RENAME over a USING join")
			}
			return strings.EqualFold(c.Column, e.name) && (c.Table == "" || strings.EqualFold(c.Table, e.table))
		}
		if slices.ContainsFunc(star.QualifiedExclude, means) || col == "" || indexFold(star.Exclude, e.name) >= 0 {
			continue
		}
		value, name := tree.Ref(col), e.name
		for _, replacement := range star.Replace {
			if strings.EqualFold(replacement.Key, e.name) {
				value = s.expr(replacement.Value, at)
			}
		}
		for _, rename := range star.Rename {
			if means(rename.Key) {
				name = rename.Value
			}
		}
		s.items, s.titles = append(s.items, value), append(s.titles, name)
	}
}

// ordinal returns the select item that a whole number stands for, or nil.
func (s *block) ordinal(a *ast) *tree.Expr {
	if n, err := strconv.Atoi(a.Literal.Text); a.Literal.Kind == "INTEGER" && err == nil && n >= 1 && n <= len(s.items) {
		return s.items[n-1]
	}
	return nil
}

// sortKey binds a term of ORDER BY or DISTINCT ON, where a select item comes before a column.
func (s *block) sortKey(a *ast, at place) *tree.Expr {
	if len(a.Names) == 1 && indexFold(s.titles, a.Names[0]) >= 0 {
		if item := at.alias(a.Names[0]); item != nil {
			at.expanding, at.groups = []*ast{item}, nil
			return s.expr(item, at)
		}
		return s.items[indexFold(s.titles, a.Names[0])]
	}
	if item := s.ordinal(a); item != nil {
		return item
	}
	return s.expr(a, at)
}

func (s *block) groups(q *ast, at place) (groups []*tree.Expr) {
	if len(q.GroupSets) > 1 {
		decline("ROLLUP, CUBE or GROUPING SETS")
	}
	for _, a := range q.Groups {
		group := s.ordinal(a)
		if group == nil {
			group = s.expr(a, at)
		}
		groups = append(groups, group)
	}
	if q.Handling != "FORCE_AGGREGATES" {
		return groups
	}
	for _, item := range s.items { // GROUP BY ALL
		computed := tree.Any([]*tree.Expr{item}, func(e *tree.Expr) bool { return e.Aggregate != nil || e.Window != nil })
		if !computed && len(tree.Among(tree.Refs(item), s.node.Columns())) > 0 {
			groups = append(groups, item)
		}
	}
	if len(groups) == 0 && !tree.Any(s.items, isAggregateCall) {
		decline("GROUP BY ALL over constants")
	}
	return groups
}
