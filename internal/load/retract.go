package load

import (
	"context"
	"errors"
	"fmt"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/sqltext"
)

// stageRetracted stages the rows that the source has taken back.
func (g *reading) stageRetracted(ctx context.Context) error {
	g.retracted = g.newStaging(ctx, heldShape(g.held).Columns, false)
	rows := &stream{ctx: ctx, reading: g, staging: g.retracted}
	for _, batch := range g.outcome.Retracted {
		if err := rows.Write(batch); err != nil {
			return errors.Join(err, rows.Close())
		}
	}
	return rows.Close()
}

// retractions returns, as a read's deleted keys or rows, the retracted rows that
// are held exactly so. A half row may share its key with a row that must stay.
func (g *reading) retractions(ctx context.Context, w mart.Workspace, read apply.Read, sameShape bool) (mart.Relation, error) {
	old := heldShape(g.held).Columns
	rows := fmt.Sprintf("SELECT t.* FROM %s AS t SEMI JOIN %s AS s ON %s", g.retracted.relation().Name, read.Held.Name, sqltext.Identical("t", "s", old))
	if !sameShape {
		rows = read.Reshaped("("+rows+")", old, nil)
	}
	return w.Compute(ctx, fmt.Sprintf("SELECT %s FROM (%s) AS r", sqltext.Columns("r", g.deleted.columns), rows))
}
