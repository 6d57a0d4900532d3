package cube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"tidemark/internal/mart"
	"tidemark/internal/plan/bind"
	"tidemark/internal/plan/tree"
	"tidemark/internal/project"
	"tidemark/internal/sqltext"
)

func (c *Compiled) addMeasures(ctx context.Context, cube *project.Cube, fact mart.State) error {
	list := sqltext.List(cube.Measures, func(m *project.Measure) string { return "(" + m.SQL + "\n) AS " + sqltext.Name(m.Name) })
	queries, err := bind.Parse(ctx, c.reader, "SELECT "+list+" FROM "+c.fact)
	if err != nil {
		return err
	}
	if q := queries[0]; q.Err != nil {
		return fmt.Errorf("a measure is no SQL expression: %w", q.Err)
	}
	exprs, err := bind.Measures(queries[0], bind.Table{Name: cube.From, Columns: fact.Columns}, "f")
	if declined, ok := errors.AsType[bind.Declined](err); ok {
		return fmt.Errorf("a measure has %s", declined.Construct)
	}
	if len(exprs) != len(cube.Measures) {
		return errors.New("a measure is more than one expression")
	}
	c.Accumulators = []Accumulator{{rowsColumn, opCount, "count(*)"}}
	for i, m := range cube.Measures {
		if err := errors.Join(c.claim(m.Name), c.addMeasure(m.Name, exprs[i])); err != nil {
			return fmt.Errorf("measure %s: %w", m.Name, err)
		}
	}
	return nil
}

// addMeasure replaces each aggregate by accumulators.
func (c *Compiled) addMeasure(name string, e *tree.Expr) (err error) {
	m := Measure{Name: name}
	stored := func(op string, sql *tree.Expr) string {
		at := slices.IndexFunc(c.Accumulators, func(a Accumulator) bool { return a.Op == op && a.SQL == sql.String() })
		if at < 0 {
			at = len(c.Accumulators)
			c.Accumulators = append(c.Accumulators, Accumulator{fmt.Sprint("#", op, at), op, sql.String()})
		}
		m.Uses = append(m.Uses, c.Accumulators[at].Column)
		return sqltext.Name(c.Accumulators[at].Column)
	}
	m.SQL = e.Rewrite(func(part *tree.Expr) *tree.Expr {
		call := part.Aggregate
		if call == nil {
			return nil
		}
		over := func(op string) string { return stored(op, tree.Call(op, call.Arg, call.Filter)) }
		switch op := part.Op; {
		case call.Distinct && op == opCount && call.Filter != nil:
			return tree.Raw(stored(opDistinct, tree.Format("CASE WHEN ? THEN ? END", call.Filter, call.Arg)))
		case call.Distinct && op == opCount:
			return tree.Raw(stored(opDistinct, call.Arg))
		case !call.Plain:
		case op == "count_star" && call.Filter == nil:
			return tree.Raw(stored(opCount, tree.Raw("count(*)")))
		case op == "count_star":
			return tree.Raw(stored(opCount, tree.Call(op, nil, call.Filter)))
		case op == opCount, op == "min", op == "max":
			return tree.Raw(over(op))
		case op == "sum":
			over(opCount) // with it stored too, the cells need no hidden part to take in changes
			m.Uses = m.Uses[:len(m.Uses)-1]
			return tree.Raw(over(op))
		case op == "avg", op == "mean":
			return tree.Raw(fmt.Sprintf("(CAST(%s AS DOUBLE) / nullif(%s, 0))", over("sum"), over(opCount)))
		}
		err = fmt.Errorf("this use of %s cannot be combined from cells; a cube has sum, count, avg, min, max and count(distinct), each with FILTER. Compute others in an entity", part.Op)
		return part
	}).String()
	c.Measures = append(c.Measures, m)
	return err
}
