package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/sqltext"
)

// Condition spells a condition for a database.
type Condition func(sqltext.Dialect) string

// checkSubset refuses a subset of a table whose position alone tells its new rows from its old.
func (r *run) checkSubset(j *job) error {
	state := r.states[j.Name]
	if j.subset == nil || !state.Loaded() || state.Partial || !isBlind(j.Table, state.Key) {
		return nil
	}
	return errors.New("with no `key` and no `cursor`, rows that a subset appended would be appended again by the next refresh; refresh all of it")
}

// refreshSubset recomputes the rows of an entity that meet a condition, in the
// mart or in its SQL's result. Its other rows, and its place in the journals, stay.
func (c *computation) refreshSubset(ctx context.Context) error {
	start, condition := time.Now(), c.job.subset(sqltext.Standard)
	if c.state.Loaded() && c.state.Definition != entityDefinition(c.job.Entity) {
		return errors.New("its definition has changed, which a subset cannot follow; refresh all of it")
	}
	if err := c.makePlan(ctx, false); err != nil {
		return err
	}
	c.job.method = mart.Method{Name: "subset", Reason: "Only the rows with " + condition + " were recomputed."}
	all := mart.Relation{Name: "(" + c.plan.AsWritten() + ")"}
	fresh, err := apply.Where(ctx, c.store, all, condition, true)
	if c.load.RowsRead = fresh.Rows; err != nil {
		return err
	}
	if !c.state.Loaded() {
		c.state.Partial, c.state.Definition = true, entityDefinition(c.job.Entity)
		return c.create(ctx, "SELECT * FROM "+fresh.Name)
	}
	if !slices.Equal(c.heldColumns(), c.plan.Columns) {
		return errors.New("its columns have changed, which a subset cannot follow; refresh all of it")
	}
	stale, err := apply.Where(ctx, c.store, mart.Relation{Name: c.held()}, condition, true)
	if err != nil {
		return err
	}
	if len(c.key) > 0 { // a row may have moved into or out of the subset
		keys := fmt.Sprintf("(SELECT %s FROM %s UNION ALL SELECT %[1]s FROM %[3]s)", sqltext.Columns("", c.key), fresh.Name, stale.Name)
		fresh.Name, stale.Name = "("+apply.Matching(all.Name, keys, c.key, true)+")", "("+apply.Matching(c.held(), keys, c.key, true)+")"
	}
	columns := c.plan.Columns
	d, err := mart.ComputeDifference(ctx, c.store, mart.Net(columns, mart.Signed(columns, "1", "t", fresh.Name+" AS t"), mart.Signed(columns, "-1", "t", stale.Name+" AS t")), columns, c.key)
	if err != nil {
		return err
	}
	// Changes that wait in a journal may now be partly applied.
	c.state.Recheck = c.state.Recheck || !d.Empty() && len(c.behind()) > 0
	step(c.load, "recompute", c.load.RowsRead, start)
	return c.settle(ctx, d)
}
