package bind

import (
	"slices"
	"strings"

	"tidemark/internal/plan/tree"
	"tidemark/internal/sqltext"
	"tidemark/internal/suggest"
)

// entry is a column that a FROM clause offers.
type entry struct {
	table, name string
	col         tree.Col
	// bare is what the name alone stands for. A USING join makes it another
	// column than col on its left, and none on its right.
	bare tree.Col
}

// scope is the names that an expression can use.
type scope struct {
	entries []entry
	aliases []*ast // the select list
	outer   *scope
}

func (s *scope) find(table, name string) (found tree.Col) {
	for _, e := range s.entries {
		col := e.col
		if table == "" {
			col = e.bare
		}
		if col == "" || !strings.EqualFold(e.name, name) || table != "" && !strings.EqualFold(e.table, table) {
			continue
		}
		if found != "" && found != col {
			decline("two columns named %q", name)
		}
		found = col
	}
	return found
}

// column resolves a dotted name against the scope's own columns, or returns nil.
func (s *scope) column(names []string) *tree.Expr {
	var col tree.Col
	var fields []string
	if len(names) > 1 {
		col, fields = s.find(names[0], names[1]), names[2:]
	}
	if col == "" {
		col, fields = s.find("", names[0]), names[1:]
	}
	if col == "" {
		return nil
	}
	e := tree.Ref(col)
	for _, field := range fields {
		e = tree.Joined("(", []*tree.Expr{e}, "", ")."+sqltext.Name(field))
	}
	return e
}

// alias returns the select item of this name, or nil.
func (s *scope) alias(name string) (found *ast) {
	for _, item := range s.aliases {
		if strings.EqualFold(item.Alias, name) {
			if found != nil {
				decline("two select items named %q", name)
			}
			found = item
		}
	}
	return found
}

func (s *scope) hasTable(name string) bool {
	return slices.ContainsFunc(s.entries, func(e entry) bool { return strings.EqualFold(e.table, name) })
}

// place is where in a query an expression stands, which decides what its names mean.
type place struct {
	*scope
	ctes      []*cte
	expanding []*ast              // the aliases being replaced, which cannot mean themselves
	params    map[string]tree.Col // of the lambdas around it
	// groups is set in HAVING, QUALIFY and ORDER BY of a grouped query, outside any aggregate.
	groups *[]*tree.Expr
	// inMeasure is set in a cube's measure, outside any aggregate.
	inMeasure bool
}

// name resolves a column reference as DuckDB does: a column comes before an
// alias, and both before anything further out.
func (b *binder) name(names []string, at place) *tree.Expr {
	if param, ok := at.params[strings.ToLower(names[0])]; ok {
		return tree.Raw(strings.TrimSuffix(string(param)+"."+sqltext.Name(names[1:]...), "."))
	}
	if at.inMeasure {
		return b.measure(strings.Join(names, "."), at)
	}
	column, alias := at.column(names), at.alias(names[0])
	if len(names) > 1 && column != nil || slices.Contains(at.expanding, alias) {
		alias = nil
	}
	if column != nil && alias != nil && at.groups != nil && !slices.ContainsFunc(*at.groups, func(g *tree.Expr) bool { return g.Col == column.Col }) {
		if slices.Contains(tree.Refs(*at.groups...), column.Col) {
			decline("the name %q for both a column and a select item", names[0])
		}
		column = nil // not grouped, so not available
	}
	switch {
	case column != nil:
		return column
	case alias != nil && len(names) == 1 && !at.hasTable(names[0]) && !at.outerHas(names):
		at.expanding, at.groups = append(slices.Clip(at.expanding), alias), nil
		return b.expr(alias, at)
	}
	for s := at.scope; alias == nil && s != nil; s = s.outer {
		if column = s.column(names); column != nil {
			return column
		}
		if s != at.scope && s.alias(names[0]) != nil || len(names) == 1 && s.hasTable(names[0]) {
			break
		}
	}
	name := strings.Join(names, ".")
	if len(at.entries) == 0 && at.outer == nil {
		decline("a table function or VALUES that reads the column %q", name)
	}
	decline("the name %q, which is not plainly a column; %s", name, suggest.Hint(name, tree.Map(at.entries, func(e entry) string { return e.name })))
	return nil
}

func (s *scope) outerHas(names []string) bool {
	return s.outer != nil && (s.outer.column(names) != nil || s.outer.outerHas(names))
}
