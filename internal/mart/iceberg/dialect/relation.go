package dialect

import (
	"slices"
	"strings"

	"tidemark/internal/sqltext"
)

// relation is a SELECT under construction. Its parts refer to the columns of from.
type relation struct {
	from    string
	where   []string
	columns []value
	order   []sortKey // in which DuckDB would give the rows, where that is known
	// position is the column that numbers the elements of the last unnested list.
	position string
}

type sortKey struct{ sql, direction string }

func orderBy(keys []sortKey) string {
	if len(keys) == 0 {
		return ""
	}
	return " ORDER BY " + sqltext.List(keys, func(k sortKey) string { return k.sql + k.direction })
}

func (r relation) types() []Type { return mapped(r.columns, func(v value) Type { return v.typ }) }

func (r relation) selecting(items []string) string {
	if len(items) == 0 {
		items = []string{"0 AS nothing"}
	}
	sql := "SELECT " + strings.Join(items, ", ") + " FROM " + r.from
	if len(r.where) > 0 {
		sql += " WHERE " + chain("AND", r.where)
	}
	return sql
}

// with adds columns.
func (r relation) with(columns ...value) relation {
	r.columns = slices.Concat(r.columns, columns)
	return r
}

// filtered adds conditions.
func (r relation) filtered(conditions ...string) relation {
	r.where = slices.Concat(r.where, conditions)
	return r
}

// picked applies one of DuckDB's projection maps, of which an empty one keeps all.
func picked(columns []value, positions []int) []value {
	if len(positions) == 0 || slices.Max(positions) >= len(columns) { // the latter after a refusal
		return columns
	}
	return mapped(positions, func(i int) value { return columns[i] })
}

// bound numbers columns as those of one of the plan's tables.
func bound(table uint64, columns []value) []value {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].binding = binding{table, uint64(i)}
	}
	return columns
}

// renamed gives each column a new name, and returns the names too.
func (p *printer) renamed(columns []value) ([]value, []string) {
	columns = mapped(columns, func(c value) value {
		return value{sql: p.name(), typ: c.typ, binding: c.binding, isName: true, unsteady: c.unsteady}
	})
	return columns, sqlOf(columns)
}

// nest makes a relation a subquery, with clauses after its WHERE.
func (p *printer) nest(r relation, clauses string) relation {
	var outer relation
	var items []string
	outer.columns, items = p.renamed(r.columns)
	for i, c := range r.columns {
		items[i] = c.sql + " AS " + items[i]
	}
	for _, key := range r.order {
		name := p.name()
		items, outer.order = append(items, key.sql+" AS "+name), append(outer.order, sortKey{name, key.direction})
	}
	outer.from = "(" + r.selecting(items) + clauses + ")"
	return outer
}

// named makes every column a mere name, which expressions may repeat.
func (p *printer) named(r relation) relation {
	if slices.ContainsFunc(r.columns, func(c value) bool { return !c.isName }) {
		return p.nest(r, "")
	}
	return r
}

// input prints an operator's first child, ready for expressions.
func (p *printer) input(o *operator) relation { return p.named(p.relation(o.Children[0])) }

// aliased names the columns of a FROM item by their position.
func (p *printer) aliased(from string, columns []value) relation {
	columns, names := p.renamed(columns)
	return relation{from: from + " AS " + p.name() + " (" + strings.Join(names, ", ") + ")", columns: columns}
}

func oneRow() relation { return relation{from: "(VALUES 0)"} }
