package load

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/graph"
	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// Counted is how many rows meet a condition, and of how many.
type Counted struct {
	Rows  int64 `json:"rows"`
	Total int64 `json:"total"`
}

// Count tries a condition where a criteria would run: on a table's source, or on
// the result of an entity's SQL. The criteria that the object has now plays no part.
func (l *Loader) Count(ctx context.Context, node *graph.Node, condition Condition) (counted Counted, err error) {
	r, err := l.start(ctx, Request{}, Changes)
	if err != nil {
		return counted, err
	}
	var query string
	switch g := (&reading{run: r, scratch: true}); {
	case node.Table != nil:
		defer g.discard()
		if err := g.readToCount(ctx, *node.Table, condition); err != nil {
			return counted, err
		}
		if query = "SELECT * FROM " + g.rows.relation().Name; node.Table.File != "" {
			query = counting(condition(sqltext.Standard), g.rows.relation().Name)
		}
	case node.Entity == nil:
		return counted, project.Problemf("%s is a cube, which follows its fact; count the rows of that", node.Name)
	case slices.ContainsFunc(node.Inputs, func(input string) bool { return !r.states[input].Loaded() }):
		return counted, project.Problemf("%s is computed from %s; refresh what it reads first", node.Name, strings.Join(node.Inputs, ", "))
	default:
		query = counting(condition(sqltext.Standard), node.Entity.Unlimited())
	}
	rows, err := mart.Texts(ctx, l.Mart, "SELECT "+sqltext.Text("met")+", "+sqltext.Text("total")+" FROM ("+query+")")
	if err == nil {
		counted.Rows, err = strconv.ParseInt(rows[0][0], 10, 64)
	}
	if err == nil {
		counted.Total, err = strconv.ParseInt(rows[0][1], 10, 64)
	}
	return counted, err
}

func counting(condition, rows string) string {
	return fmt.Sprintf("SELECT count(CASE WHEN %s THEN 1 END) AS met, count(*) AS total FROM %s AS t", sqltext.Enclosed(condition), rows)
}

// readToCount stages a file's rows, or just the counts that a database gives.
func (g *reading) readToCount(ctx context.Context, t project.Table, condition Condition) error {
	from, err := g.run.Source(t.Source)
	if err != nil {
		return err
	}
	if d := DialectOf(from); t.File == "" {
		rows := d.Name(t.Relation)
		if t.Query != "" {
			rows = project.Subquery(t.Query)
		} else if t.Schema != "" {
			rows = d.Name(t.Schema) + "." + rows
		}
		spelled := condition(d)
		if typer, ok := from.(source.Typer); ok {
			if spelled, err = typer.Typed(ctx, &t, spelled); err != nil {
				return err
			}
		}
		t = project.Table{Name: t.Name, Source: t.Source, Mode: project.Mirror, Query: counting(spelled, rows)}
	}
	opened := g.run.openSnapshot(ctx, t.Source, []*project.Table{&t})
	if opened.err != nil {
		return opened.err
	}
	defer opened.Close()
	return g.fetch(ctx, opened, source.Request{Table: &t})
}
