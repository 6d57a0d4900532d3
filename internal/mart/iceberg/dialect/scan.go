package dialect

import (
	"slices"
	"strings"

	"tidemark/internal/sqltext"
)

func (p *printer) get(o *operator) relation {
	table, isStored := o.table()
	if !isStored {
		return p.tableFunction(o)
	}
	columns := mapped(o.ColumnIndexes, func(c struct{ Index uint64 }) value {
		if c.Index >= uint64(len(o.Names)) { // DuckDB also scans it where no column is needed
			return value{sql: "0", typ: Type{ID: "rowid"}}
		}
		return value{sql: sqltext.Name(strings.ToLower(o.Names[c.Index])), typ: o.ReturnedTypes[c.Index]}
	})
	return p.nest(relation{from: p.Relation(table), columns: bound(o.TableIndex, columns)}, "")
}

// tableFunction prints unnest, range or generate_series. A child's rows hold
// the arguments, and then the columns to pass on.
func (p *printer) tableFunction(o *operator) relation {
	r, args := oneRow(), mapped(o.Parameters, p.literal)
	if len(o.Children) > 0 {
		r = p.input(o)
		args = r.columns[:max(0, len(r.columns)-len(o.ProjectedInput))]
	}
	name := o.Function.name()
	switch {
	case name == "unnest" && len(args) == 1:
	case name == "range" || name == "generate_series":
		args = []value{p.call(name, Type{ID: "LIST", Fields: []Field{{Type: o.ReturnedTypes[0]}}}, args)}
	default:
		p.refuse("the table function %s", name)
		args = nil
	}
	passed := r.columns
	r.columns = nil
	r = p.unnest(r, args, o.TableIndex)
	made := r.columns
	if len(o.Children) == 0 && len(r.order) == 0 && len(made) == 1 {
		r.order = []sortKey{{sql: r.position}}
	}
	if o.Ordinality == "WITH_ORDINALITY" {
		made = append(made, value{sql: r.position, typ: bigintType, isName: true})
	}
	r.columns = bound(o.TableIndex, mapped(o.ColumnIndexes, func(c struct{ Index uint64 }) value {
		switch {
		case c.Index < uint64(len(made)):
			return made[c.Index]
		case c.Index < uint64(len(o.ReturnedTypes)): // after a refusal
			return value{sql: "NULL", typ: o.ReturnedTypes[c.Index]}
		}
		return value{sql: "0", typ: Type{ID: "rowid"}}
	}))
	if len(o.ProjectedInput) > 0 {
		r = r.with(picked(passed, o.ProjectedInput)...)
	}
	return r
}

// unnest repeats each row for the elements of lists, side by side.
func (p *printer) unnest(r relation, lists []value, table uint64) relation {
	var arrays []string
	var elements []value
	for _, l := range lists {
		if !l.typ.is(listClass) {
			p.refuse("unnest of %s", l.typ)
			return r
		}
		if l.typ.element().is(structClass) { // Trino spreads a row's fields
			l.sql = p.each(l.sql, func(e string) string { return "ROW(" + e + ")" })
		}
		arrays, elements = append(arrays, l.sql), append(elements, value{typ: l.typ.element()})
	}
	each := p.aliased("UNNEST("+strings.Join(arrays, ", ")+") WITH ORDINALITY", append(bound(table, elements), value{}))
	r.from += " CROSS JOIN " + each.from
	if r.position = each.columns[len(elements)].sql; len(r.order) > 0 {
		r.order = slices.Concat(r.order, []sortKey{{sql: r.position}})
	}
	return r.with(each.columns[:len(elements)]...)
}
