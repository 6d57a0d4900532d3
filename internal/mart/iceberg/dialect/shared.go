package dialect

import (
	"slices"
	"strings"

	"tidemark/internal/sqltext"
)

// sharedRelation is a CTE. DuckDB computes it once, and Trino for each reference.
type sharedRelation struct {
	name string
	relation
}

// unsteadiness says whether a value may differ each time that it is computed,
// as a sum of floats does.
type unsteadiness int

const (
	steady     unsteadiness = iota
	unsteady                // but computed once
	recomputed              // and computed for each of several references
)

func (p *printer) share(o *operator) {
	references := 0
	p.root.walk(func(other *operator) {
		if other.Type == "LOGICAL_CTE_REF" && other.CTEIndex == o.TableIndex {
			references++
		}
	})
	if references > 1 {
		p.sharing++
		defer func() { p.sharing-- }()
	}
	r := p.nest(p.identifyRows(o), "")
	for i, c := range r.columns {
		if c.unsteady == unsteady && references > 1 {
			r.columns[i].unsteady = recomputed
		}
	}
	name := "_tidemark_" + p.name()
	p.with, p.shared[o.TableIndex] = append(p.with, name+" AS "+r.from), sharedRelation{name, r}
}

func (p *printer) reference(o *operator) relation {
	shared, ok := p.shared[o.CTEIndex]
	if !ok {
		p.refuse("RECURSIVE CTE")
	}
	r := p.aliased(shared.name, slices.Concat(bound(o.TableIndex, shared.columns), make([]value, len(shared.order))))
	n := len(shared.columns)
	for i, key := range shared.order {
		r.order = append(r.order, sortKey{r.columns[n+i].sql, key.direction})
	}
	r.columns = r.columns[:n]
	return r
}

// identifyRows prints the definition of a CTE. Where a subquery depends on a
// nested value, DuckDB numbers the outer rows and joins on the number, which in
// Trino would differ between references. The text of the values that the
// subquery depends on serves as well, since the number is only tested for sameness.
func (p *printer) identifyRows(o *operator) relation {
	r := p.relation(o.Children[0])
	inputs := correlatedColumns(o)
	if len(inputs) < 2 || !numbersRows(o.Children[0], inputs[0]) || p.err != nil {
		return r
	}
	r = p.named(r)
	texts := sqltext.List(picked(r.columns, inputs[1:]), func(c value) string { return p.encode(c.sql, c.typ, false) })
	r.columns = slices.Clone(r.columns)
	r.columns[inputs[0]] = value{sql: "json_format(CAST(ARRAY[" + texts + "] AS json))", typ: varcharType}
	return r
}

// correlatedColumns returns the positions of the columns that a subquery
// depends on, where a CTE holds its outer rows.
func correlatedColumns(o *operator) []int {
	if !strings.HasPrefix(o.CTEName, "__duckdb_delim_") {
		return nil
	}
	var positions []int
	o.Children[1].walk(func(inner *operator) {
		if !strings.HasPrefix(inner.CTEName, "__duckdb_delim_dedup_") {
			return
		}
		if distinct := inner.Children[0]; len(distinct.Children) == 1 && distinct.Children[0].CTEIndex == o.TableIndex {
			positions = mapped(distinct.Groups, func(e *expression) int { return e.Index })
		}
	})
	return positions
}

// numbersRows reports whether a column is the row number that DuckDB adds for a subquery.
func numbersRows(o *operator, column int) bool {
	if o.Type != "LOGICAL_PROJECTION" || column != len(o.Expressions.list)-1 || o.Children[0].Type != "LOGICAL_WINDOW" {
		return false
	}
	return o.Children[0].Expressions.list[0].numbersRows()
}

// numbersRows tells DuckDB's own row_number from a user's, whose frame is a RANGE.
func (e *expression) numbersRows() bool {
	return e.Type == "WINDOW_ROW_NUMBER" && e.End == "CURRENT_ROW_ROWS" && len(e.Orders)+len(e.Partitions) == 0
}
