package cube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// maxPivot is the most members that can become columns.
const maxPivot = 1000

// acrossColumn is 1 in a row that sums over the pivoted level.
const acrossColumn = "#across"

// grouping is a question whose names are resolved.
type grouping struct {
	Built
	Question
	by       []string
	pivot    string
	measures []Measure
	filters  filters
	sources  []string
}

func (g *grouping) answer(ctx context.Context) (Answer, error) {
	a := Answer{Columns: g.Columns.Pick(g.by...), Levels: len(g.by)}
	list := sqltext.Qualified("", g.by)
	from := g.accumulated()
	value := func(m Measure) string { return m.SQL }
	if g.pivot == "" {
		for _, m := range g.measures {
			a.Columns = append(a.Columns, g.Columns.Pick(m.Name)...)
			list = append(list, sqltext.Cast(m.SQL, a.Columns[len(a.Columns)-1].Type))
		}
	} else {
		items, err := g.pivoted(ctx, &a)
		if err != nil {
			return a, err
		}
		list, value = append(list, items...), func(m Measure) string { return cellOf(m, sqltext.Name(acrossColumn)+" = 1") }
		from += " GROUP BY " + strings.Join(append(sqltext.Qualified("", g.by), TotalColumn), ", ")
	}
	if g.Totals {
		a.Columns, list = append(a.Columns, schema.Column{Name: TotalColumn, Type: schema.Of(schema.Int64)}), append(list, TotalColumn)
	}
	order, err := g.order(value)
	if g.Top > 0 { // a subtotal would count rows that are not shown, but the grand total is expected to
		from += fmt.Sprintf(" QUALIFY %s = %d OR %[1]s = 0 AND row_number() OVER (PARTITION BY %[1]s ORDER BY %[3]s) <= %d", TotalColumn, max(len(g.by), 1), order, g.Top)
	}
	a.SQL, a.Sources = fmt.Sprintf("SELECT %s FROM %s ORDER BY %s", strings.Join(list, ", "), from, order), g.sources
	return a, err
}

// accumulated is a FROM clause with a row for each group and total, and the accumulators that the measures use.
func (g *grouping) accumulated() string {
	var totals []Accumulator
	list, joined := "cells.*", ""
	keys := slices.Concat(g.grouped(), []string{TotalColumn, acrossColumn})
	for i, a := range g.Accumulators {
		switch used := slices.ContainsFunc(g.measures, func(m Measure) bool { return slices.Contains(m.Uses, a.Column) }); {
		case used && a.Op == opDistinct:
			alias := fmt.Sprint("values", i)
			list += ", " + sqltext.Name(a.Column)
			joined += fmt.Sprintf(" JOIN %s AS %s ON %s", g.aggregate(a.Column, a), alias, sameIn("cells", alias, keys))
		case used:
			totals = append(totals, a)
		}
	}
	return fmt.Sprintf("(SELECT %s FROM %s AS cells%s) AS cells", list, g.aggregate("", totals...), joined)
}

func (g *grouping) grouped() []string {
	if g.pivot == "" {
		return g.by
	}
	return append(slices.Clip(g.by), g.pivot)
}

// aggregate combines accumulators from the smallest store that is exact for the question.
func (g *grouping) aggregate(values string, accumulators ...Accumulator) string {
	store := g.smallest(slices.Concat(g.grouped(), g.filters.levels()), values)
	g.sources = append(g.sources, g.Describe(store))
	list, total, across, groups := sqltext.Qualified("", g.grouped()), "0", "0", []string{"()"}
	if len(g.by) > 0 {
		if groups = sqltext.Qualified("", g.by); g.Totals {
			total = sqltext.Join(g.by, " + ", func(level string) string { return "grouping(" + sqltext.Name(level) + ")" })
			groups = []string{"ROLLUP (" + sqltext.Names(g.by) + ")"}
		}
	}
	if g.pivot != "" { // its total also serves for sorting
		across, groups = "grouping("+sqltext.Name(g.pivot)+")", append(groups, "ROLLUP ("+sqltext.Name(g.pivot)+")")
	}
	list = append(list, "CAST("+total+" AS BIGINT) AS "+TotalColumn, across+" AS "+sqltext.Name(acrossColumn))
	for _, a := range accumulators {
		combined := a.combined()
		if a.Op == opCount {
			combined = "CAST(coalesce(" + combined + ", 0) AS BIGINT)"
		}
		list = append(list, combined+" AS "+sqltext.Name(a.Column))
	}
	return fmt.Sprintf("(SELECT %s FROM %s WHERE %s GROUP BY %s)", strings.Join(list, ", "), g.Reader.Name(mart.Table{Object: store.Name}),
		g.filters.condition(sqltext.Standard.Name), strings.Join(groups, ", "))
}

// cellOf does without FILTER, for each of which DuckDB sets aside room for all the others' values.
func cellOf(m Measure, condition string) string {
	return fmt.Sprintf("any_value(CASE WHEN %s THEN %s END)", condition, m.SQL)
}

// pivoted adds a column for each member of the pivoted level and each measure, and returns their SQL.
func (g *grouping) pivoted(ctx context.Context, a *Answer) (list []string, err error) {
	level := g.Columns.Pick(g.pivot)[0]
	name, store := sqltext.Name(level.Name), g.smallest(append(g.filters.levels(), g.pivot), "")
	members, err := mart.Texts(ctx, g.Reader, fmt.Sprintf("SELECT %s, CAST(%s IS NULL AS VARCHAR) FROM %s WHERE %s GROUP BY %[2]s ORDER BY %[2]s LIMIT %[5]d",
		sqltext.Text(name), name, g.Reader.Name(mart.Table{Object: store.Name}), g.filters.condition(sqltext.Standard.Name), maxPivot+1))
	if len(members) > maxPivot {
		return nil, project.Problemf("%s has more than %d members, the most that can become columns; narrow it with --where, or use --by", level.Name, maxPivot)
	}
	add := func(title, condition string) {
		for _, m := range g.measures {
			column := schema.Column{Name: title, Type: g.Columns.Pick(m.Name)[0].Type}
			if len(g.measures) > 1 {
				column.Name += " " + m.Name
			}
			for slices.Contains(a.Columns.Names(), column.Name) || column.Name == TotalColumn {
				column.Name += "'"
			}
			a.Columns, list = append(a.Columns, column), append(list, sqltext.Cast(cellOf(m, condition), column.Type))
		}
	}
	for _, member := range members {
		if member[1] == "true" {
			add(Unknown, fmt.Sprintf("%s = 0 AND %s IS NULL", sqltext.Name(acrossColumn), name))
		} else {
			add(member[0], name+" = "+literal(member[0], level.Type))
		}
	}
	if g.Totals || len(members) == 0 {
		add("Total", sqltext.Name(acrossColumn)+" = 1")
	}
	return list, err
}

// order sorts by levels with each subtotal below its rows or, where a sort is
// asked for, by that with all totals last. value gives a measure's SQL.
func (g *grouping) order(value func(Measure) string) (string, error) {
	sorts := g.Sort
	if len(sorts) == 0 && g.Top > 0 && len(g.measures) > 0 {
		sorts = []string{g.measures[0].Name}
	}
	names := slices.Clone(g.by)
	for _, m := range g.measures {
		names = append(names, m.Name)
	}
	var terms []string
	for _, sort := range sorts {
		name, direction := sort, ""
		if at := strings.LastIndexAny(sort, ": "); at >= 0 && slices.Contains([]string{"ASC", "DESC"}, strings.ToUpper(sort[at+1:])) {
			name, direction = sort[:at], strings.ToUpper(sort[at+1:])
		} else if strings.HasPrefix(sort, "-") {
			name, direction = sort[1:], "DESC"
		}
		name, err := find("shown level or measure", name, names)
		if err != nil {
			return "", err
		}
		if at := slices.Index(names, name) - len(g.by); at >= 0 {
			terms = append(terms, value(g.measures[at])+" "+cmp.Or(direction, "DESC"))
		} else {
			terms = append(terms, sqltext.Name(name)+" "+direction)
		}
	}
	if len(terms) > 0 || len(g.by) == 0 {
		terms = slices.Insert(terms, 0, TotalColumn)
	}
	for i, level := range g.by {
		if g.Totals {
			terms = append(terms, fmt.Sprintf("%s >= %d", TotalColumn, len(g.by)-i))
		}
		terms = append(terms, sqltext.Name(level))
	}
	return strings.Join(terms, ", "), nil
}
