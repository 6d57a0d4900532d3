package load

import (
	"context"
	"errors"
	"slices"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/plan/entity"
	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// recompute runs the entity's whole SQL, and still passes on only the difference.
func (c *computation) recompute(ctx context.Context) error {
	start := time.Now()
	query, err := c.rebuildParts(ctx)
	if err != nil {
		return err
	}
	e, columns := c.job.Entity, c.plan.Columns
	sameShape := slices.Equal(c.heldColumns(), columns) && slices.Equal(c.state.OwnKey(), c.key.Names()) &&
		c.state.LoadedAt == e.LoadedAt && (c.state.History != nil) == (e.History != nil)
	if !sameShape && c.state.History == nil {
		return c.create(ctx, query)
	}
	if !sameShape {
		if query, err = c.reshapeHistory(ctx, query); err != nil {
			return err
		}
	}
	d, err := c.difference(ctx, query, columns)
	if err != nil {
		return err
	}
	if c.load.RowsRead = c.state.Rows + d.Added - d.Removed; c.state.History != nil {
		rows, err := mart.Counts(ctx, c.batch, c.held(), "count(*)")
		if c.load.RowsRead += rows[0] - c.state.Rows; err != nil {
			return err
		}
	}
	step(c.load, "recompute", c.load.RowsRead, start)
	return c.settle(ctx, d)
}

// difference sets columns of a query's rows against those held.
func (c *computation) difference(ctx context.Context, query string, columns schema.Columns) (mart.Difference, error) {
	signed := mart.Net(columns, mart.Signed(columns, "1", "t", "("+query+") AS t"), mart.Signed(columns, "-1", "t", c.held()+" AS t"))
	return mart.ComputeDifference(ctx, c.store, signed, columns, c.key)
}

// rebuildParts returns a SELECT of the entity's rows.
func (c *computation) rebuildParts(ctx context.Context) (query string, err error) {
	if c.job.Entity.Refresh == project.Full { // it would never use its parts
		c.plan = entity.Unplanned(c.job.Query, c.plan.Columns, "`refresh: full` asks for it")
	}
	for n := c.plan.Parts() + 1; n <= c.state.Parts; n++ {
		if err := c.batch.Drop(ctx, entity.PartTable(c.job.Name, n)); err != nil {
			return "", err
		}
	}
	c.state.Plan, c.state.Parts = c.plan.Digest(), c.plan.Parts()
	if query, err = c.plan.Rebuild(ctx, c.store); err != nil {
		return "", c.giveUpPlan(err)
	}
	return query, nil
}

// create makes the entity's table, in place of one of another shape.
func (c *computation) create(ctx context.Context, query string) (err error) {
	start, e, before := time.Now(), c.job.Entity, *c.state
	write := c.store.Create
	if before.Loaded() {
		write = c.store.Replace
		rows, err := c.store.Compute(ctx, query)
		if query = "SELECT * FROM " + rows.Name; err == nil {
			err = c.countReplacement(ctx, query, rows.Rows)
		}
		if err != nil {
			return err
		}
	}
	c.state.Columns, c.state.Key, c.state.LoadedAt = c.plan.Columns, c.key.Names(), e.LoadedAt
	if e.History != nil {
		query = c.beginHistory(query)
	}
	if e.LoadedAt != "" {
		c.state.Columns = append(slices.Clip(c.state.Columns), apply.StampColumn(e.LoadedAt))
		query = "SELECT *, " + sqltext.Moment(c.record.StartedAt) + " AS " + sqltext.Name(e.LoadedAt) + " FROM (" + query + ")"
	}
	if c.state.Rows, err = write(ctx, c.table(), query); err != nil {
		return err
	}
	if c.load.RowsRead = c.state.Rows; !before.Loaded() {
		c.load.Inserted = c.state.Rows
	}
	if c.state.History != nil {
		c.state.History.LastKey = c.state.Rows
	}
	if len(c.key) > 0 && !c.ofCube() {
		if err := keyError(apply.RepeatedKey(ctx, c.batch, c.batch.Name(c.table()), c.key)); err != nil {
			return err
		}
	}
	step(c.load, "create", c.state.Rows, start)
	return c.renew(ctx, c.state)
}

// countReplacement counts, and archives, by what the old and the new shape share: the key, if anything.
func (c *computation) countReplacement(ctx context.Context, query string, rows int64) error {
	if len(c.key) == 0 || c.ofCube() || !slices.Equal(c.key, c.state.Columns.Pick(c.state.Key...)) {
		c.load.Inserted, c.load.Deleted = rows, c.state.Rows
		return nil
	}
	d, err := c.difference(ctx, query, c.key)
	count(c.load, d)
	c.load.Updated = rows - c.load.Inserted
	return errors.Join(err, c.archive(ctx, c.state, d))
}
