package bind

import (
	"encoding/json"
	"slices"

	"tidemark/internal/plan/tree"
	"tidemark/internal/sqltext"
	"tidemark/internal/suggest"
)

// Measures binds the select list of `SELECT measure AS name, ... FROM table`.
// Outside an aggregate, a name means another item, which is put in its place.
// The table's columns come back as text, qualified by alias. Its only error is Declined.
func Measures(q *Query, table Table, alias string) (measures []*tree.Expr, err error) {
	defer catchDeclined(&err)
	var root ast
	if json.Unmarshal(q.syntax, &root) != nil || root.From == nil || root.From.Type != "BASE_TABLE" {
		decline("more than an expression")
	}
	b := &binder{Query: q, tables: []Table{table}, names: &tree.Namer{}}
	from := b.from(root.From, environment{})
	for _, item := range root.Select {
		e := b.expr(item, place{scope: &scope{entries: from.entries, aliases: root.Select}, expanding: []*ast{item}, inMeasure: true})
		if tree.HasSubquery(e) || tree.Any([]*tree.Expr{e}, func(part *tree.Expr) bool { return part.Window != nil }) {
			decline("a subquery or a window function")
		}
		measures = append(measures, e.Rewrite(func(part *tree.Expr) *tree.Expr {
			if at := slices.IndexFunc(from.entries, func(e entry) bool { return e.col == part.Col }); at >= 0 {
				return tree.Raw(sqltext.Column(alias, from.entries[at].name))
			}
			return nil
		}))
	}
	return measures, nil
}

// measure resolves a name that stands outside any aggregate of a measure.
func (b *binder) measure(name string, at place) *tree.Expr {
	item := at.alias(name)
	switch {
	case item == nil && at.column([]string{name}) != nil:
		decline("the column %q outside an aggregate such as sum()", name)
	case item == nil:
		decline("the name %q, which is no measure; %s", name, suggest.Hint(name, tree.Map(at.aliases, func(a *ast) string { return a.Alias })))
	case slices.Contains(at.expanding, item):
		decline("the measure %q within its own definition", name)
	}
	at.expanding = append(slices.Clip(at.expanding), item)
	return b.expr(item, at)
}
