package load

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// purpose is what a table is read for.
type purpose int

const (
	toRefresh  purpose = iota
	toSubset           // just the rows that meet job.subset
	toBackfill         // one piece, which no row of the table is expected to be in
	toCompare          // whatever differs, to verify or prune
)

// fetch runs one read of a snapshot into a reading.
func (g *reading) fetch(ctx context.Context, from *snapshot, request source.Request) (err error) {
	g.taken, g.readAt, g.rows, g.compared = from.taken, time.Now(), &staging{}, request.Compare
	asked := *request.Table
	g.table, request.Table = request.Table, &asked
	if asked.File != "" {
		g.filter, asked.Where = asked.Where, ""
	} else if g.purpose == toCompare {
		asked.Mode = project.Mirror
	}
	g.outcome, err = from.Read(ctx, request, g)
	if err == nil && len(g.outcome.Retracted) > 0 {
		err = g.stageRetracted(ctx)
	}
	g.report(true)
	if err == nil || errors.Is(err, errPlanned) {
		return nil
	}
	return Unreadable{err}
}

// read stages what the job's purpose needs of its table.
func (r *run) read(ctx context.Context, j *job, from *snapshot, purpose purpose) (*reading, error) {
	request := r.request(j, from.dialect)
	g := &reading{run: r, held: r.states[j.Name], purpose: purpose, redefined: r.states[j.Name].Definition != r.definition(j.Table)}
	limited := *request.Table
	switch purpose {
	case toCompare:
		request.Position, request.Compare = nil, request.Held != nil
	case toSubset, toBackfill:
		if g.subset = j.subset(sqltext.Standard); j.Table.File == "" {
			limited.Where = sqltext.And(limited.Where, j.subset(from.dialect))
		}
		request.Table, request.Position, request.Compare = &limited, nil, false
	}
	err := g.fetch(ctx, from, request)
	if err == nil && !g.stopped && j.Table.File == "" {
		if table := r.request(j, from.dialect).Table; purpose == toRefresh {
			err = g.readOutside(ctx, from, table, request.Position != nil)
		} else if purpose == toSubset {
			err = g.readMoved(ctx, from, table)
		}
	}
	if err == nil && !g.stopped && purpose == toRefresh {
		err = g.readStart(ctx, j.Table)
	}
	return g, err
}

// aside is a read beside a table's own, which is compared with nothing.
func (g *reading) aside() *reading { return &reading{run: g.run, scratch: true} }

// readOutside finds the rows that the source still has, but outside the
// criteria. In a mode that keeps rows, nothing else tells them from purged ones.
func (g *reading) readOutside(ctx context.Context, from *snapshot, table *project.Table, resumed bool) error {
	keyed := len(g.plan.Key) > 0
	follows := keyed && table.Mode == project.Upsert // no other row can move across
	if table.Where == "" || !table.Mode.KeepsRows() || !follows && (!g.redefined || !g.held.Loaded()) {
		return nil
	}
	outside, shape := *table, g.plan.Shape
	outside.Where = sqltext.Enclosed(table.Where) + " IS NOT TRUE"
	if keyed {
		shape.Columns = shape.Columns.Pick(shape.Key...)
		outside.Columns, outside.Key, outside.Types = shape.Key, shape.Key, maps.Clone(table.Types)
		maps.DeleteFunc(outside.Types, func(name string, _ schema.Type) bool { return !shape.Columns.Has(name) })
	}
	request := source.Request{Table: &outside, Held: &shape}
	if resumed {
		request.Position = g.held.OutsidePosition
	} else if !g.held.Loaded() {
		outside.Where = "FALSE" // no row can leave yet; only the position is needed
	}
	g.outside = g.aside()
	return g.outside.fetch(ctx, from, request)
}

// maxListed is the most keys that a read names one by one.
const maxListed = 5000

// readMoved looks for the held rows of a subset that the source no longer has in
// it, as they may have changed their way out of it rather than been deleted.
func (g *reading) readMoved(ctx context.Context, from *snapshot, table *project.Table) error {
	read := g.staged()
	if len(read.Key) == 0 || !g.held.Loaded() || !heldShape(g.held).Equal(g.plan.Shape) {
		return nil
	}
	first, held := read.Key[0], fmt.Sprintf("(SELECT * FROM %s AS t WHERE %s)", read.Held.Name, sqltext.Enclosed(g.subset))
	values, err := mart.Texts(ctx, g.run.Mart, fmt.Sprintf("SELECT DISTINCT %s FROM (%s) LIMIT %d",
		sqltext.Text(sqltext.Name(first.Name)), apply.Matching(held, read.Staged.Name, read.Key, false), maxListed+1))
	if err != nil || len(values) == 0 {
		return unfitCondition(err)
	}
	narrowed := *table
	_, retyped := table.Types[first.Name]
	if listable := first.Type.IsInteger() || first.Type == schema.Of(schema.Text) || first.Type == schema.Of(schema.UUID); listable && !retyped && len(values) <= maxListed {
		literal := func(row []string) string {
			if row[0] == "" && first.Type.Kind != schema.Text {
				return "NULL"
			}
			return from.dialect.String(row[0])
		}
		narrowed.Where = sqltext.And(table.Where, fmt.Sprintf("%s IN (%s) OR %[1]s IS NULL", from.dialect.Name(first.Name), sqltext.List(values, literal)))
	}
	g.moved = g.aside()
	return g.moved.fetch(ctx, from, source.Request{Table: &narrowed, Held: &g.plan.Shape})
}

// unfitCondition explains why the mart has to understand a condition on a source.
func unfitCondition(err error) error {
	if err != nil {
		return fmt.Errorf("the condition must also hold as DuckDB's SQL over the loaded columns: %w", err)
	}
	return nil
}
