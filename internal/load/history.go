package load

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/plan/history"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// dimension describes the entity's history as it is stored.
func (c *computation) dimension() history.Dimension {
	kept, columns := c.state.History, c.heldColumns()
	d := history.Dimension{
		Table: c.batch.Name(c.table()), Columns: columns, Retired: c.state.Columns.Pick(kept.Retired...), Key: columns.Pick(kept.Key...),
		Moment: c.state.Columns.Pick(history.ValidFrom)[0].Type, LastKey: kept.LastKey,
	}
	if wanted := c.job.Entity.History; wanted != nil {
		if d.Time, d.Tracked = wanted.Time, columns.Pick(wanted.Track...); wanted.Track == nil {
			d.Tracked = columns.Without(kept.Key...).Without(wanted.Time)
		}
	}
	return d
}

// beginHistory gives the state its history, and selects a first version for each row of a query.
func (c *computation) beginHistory(query string) string {
	d := history.Dimension{Columns: c.plan.Columns, Key: c.key, Moment: schema.Of(schema.Timestamp)}
	if stamp := d.Columns.Pick(c.job.Entity.History.Time); len(stamp) > 0 && stamp[0].Type.Kind == schema.TimestampTZ {
		d.Moment = stamp[0].Type
	}
	c.state.Columns, c.state.Key, c.state.History = d.Stored(), []string{history.SurrogateKey}, &mart.History{Key: c.key.Names()}
	return d.First(query)
}

// versions turns a difference of the current rows into one of the stored versions.
// Unless the rows really changed, none gains a version.
func (c *computation) versions(ctx context.Context, d mart.Difference, changed bool) (mart.Difference, error) {
	start, dimension := time.Now(), c.dimension()
	if !changed {
		dimension.Tracked = nil
	}
	d, err := dimension.Follow(ctx, c.store, d, c.record.StartedAt)
	next := *c.state.History // the committed state shares the old one
	next.LastKey += d.Added - d.Updated
	c.state.History = &next
	step(c.load, "history", d.Added, start)
	return d, err
}

// reshapeHistory gives the stored versions the columns of a changed definition,
// and loses none of their values. It returns a cheaper query for the same rows.
func (c *computation) reshapeHistory(ctx context.Context, query string) (string, error) {
	start, old, e := time.Now(), c.dimension(), c.job.Entity
	drop := "or delete the history with `tidemark drop " + c.job.Name + "`"
	if e.History == nil {
		return "", fmt.Errorf("it has history, which cannot be recomputed; set `history` again, %s", drop)
	}
	if !(source.Shape{Key: old.Key.Names()}).SameKey(source.Shape{Key: e.Key}) {
		return "", fmt.Errorf("its history is kept by the key (%s); set `key` back, %s", strings.Join(old.Key.Names(), ", "), drop)
	}
	stored := slices.Concat(old.Columns, old.Retired)
	for _, column := range c.plan.Columns {
		if was := stored.Pick(column.Name); len(was) > 0 && !column.Type.Holds(was[0].Type) {
			if misfit, err := apply.Misfit(ctx, c.batch, old.Table, was[0], column.Type); err != nil {
				return "", err
			} else if misfit != "" {
				return "", fmt.Errorf("its history has %s, which %s cannot hold; cast the column to a wider type, or give it a new name", misfit, column.Type)
			}
		}
	}
	rows, err := c.store.Compute(ctx, query)
	if err != nil {
		return "", err
	}
	if err := keyError(apply.RepeatedKey(ctx, c.batch, rows.Name, c.key)); err != nil {
		return "", err
	}
	next := old
	next.Columns, next.Key, next.Retired = c.plan.Columns, c.key, stored.Without(c.plan.Columns.Names()...)
	columns, carried := next.Stored(), ""
	if e.LoadedAt != "" {
		columns = append(columns, apply.StampColumn(e.LoadedAt))
		carried = ", " + apply.CarriedStamp("t", c.state.LoadedAt) + " AS " + sqltext.Name(e.LoadedAt)
	}
	if _, err := c.store.Replace(ctx, c.table(), next.Reshaped(c.state.Columns.Without(c.state.LoadedAt), rows.Name, carried)); err != nil {
		return "", err
	}
	c.state.Columns, c.state.LoadedAt = columns, e.LoadedAt
	c.state.History = &mart.History{Key: c.key.Names(), LastKey: old.LastKey, Retired: next.Retired.Names()}
	step(c.load, "reshape", c.state.Rows, start)
	return "SELECT * FROM " + rows.Name, c.renew(ctx, c.state)
}
