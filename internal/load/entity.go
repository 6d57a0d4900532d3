package load

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/plan/bind"
	"tidemark/internal/plan/entity"
	"tidemark/internal/plan/graph"
	"tidemark/internal/plan/history"
	"tidemark/internal/schema"
	"tidemark/internal/suggest"
)

// computation is one entity's refresh within an attempt.
type computation struct {
	*attempt
	job   *job
	state *mart.State
	load  *mart.Load
	store *recorder
	plan  *entity.Plan
	key   schema.Columns
	// foreseen has it planned even with no change waiting, for a preview.
	foreseen bool
}

// retreat is the failure of a quicker way to refresh an entity. Following a change
// can evaluate rows that never stood together, and so meet an error that the SQL would not.
type retreat struct{ error }

func (a *attempt) newComputation(j *job, state *mart.State, load *mart.Load) *computation {
	return &computation{attempt: a, job: j, state: state, load: load, store: &recorder{Batch: a.batch}}
}

func (a *attempt) refreshEntity(ctx context.Context, j *job, state *mart.State, load *mart.Load) error {
	c := a.newComputation(j, state, load)
	if j.subset != nil {
		err := c.refreshSubset(ctx)
		if j.method.Statements = c.store.statements; a.backfill != nil {
			state.Backfill = a.backfill
		}
		return err
	}
	changes, err := c.choose(ctx)
	if err != nil || j.method.Name == methodUnchanged {
		return err
	}
	if j.method.Name == methodIncremental {
		err = c.follow(ctx, changes)
	} else {
		err = c.recompute(ctx)
	}
	j.method.Statements = c.store.statements
	state.Partial, state.Recheck, state.Backfill = false, false, nil
	state.Definition, state.Inputs = entityDefinition(j.Entity), a.versionsOf(j.Inputs)
	return err
}

func (a *attempt) versionsOf(names []string) map[string]mart.Version {
	versions := make(map[string]mart.Version, len(names))
	for _, name := range names {
		versions[name] = a.next[name].Version
	}
	return versions
}

// ofCube reports whether this is one of a cube's tables, whose keys are unique by construction and not archived.
func (c *computation) ofCube() bool { return c.job.Kind == graph.Cube }

// makePlan plans the entity over its inputs as this batch has left them.
func (c *computation) makePlan(ctx context.Context, settled bool) (err error) {
	columns := c.heldColumns()
	if !settled {
		if columns, err = entity.Describe(ctx, c.batch, c.job.Query); err != nil {
			return c.job.InSQL(err)
		}
		if err := c.checkNames(columns); err != nil {
			return err
		}
	}
	if err := c.batch.Accepts(ctx, "SELECT * FROM "+c.job.Query.Relation()); err != nil {
		return err
	}
	c.key = columns.Pick(c.job.Entity.Key...)
	inputs := make([]bind.Table, len(c.job.Inputs))
	for i, name := range c.job.Inputs {
		inputs[i] = bind.Table{Name: name, Relation: c.batch.Name(mart.Table{Object: name}), Columns: c.next[name].Columns, Key: c.next[name].Key}
	}
	if len(c.job.failures) > 1 {
		c.plan = entity.Unplanned(c.job.Query, columns, fmt.Sprintf("its plan failed (%v)", c.job.failures[1]))
	} else if c.plan, err = entity.New(ctx, c.batch, c.job.Name, c.job.Query, columns, inputs); err != nil {
		return c.giveUpPlan(err)
	}
	return nil
}

// giveUpPlan has the next attempt run the SQL as written.
func (c *computation) giveUpPlan(err error) error {
	if len(c.job.failures) == 0 {
		c.job.failures = append(c.job.failures, err)
	}
	return retreat{err}
}

// heldColumns returns the stored columns that the entity's SQL gave.
func (c *computation) heldColumns() schema.Columns {
	columns := c.state.Columns.Without(c.state.LoadedAt)
	if c.state.History != nil {
		return columns.Without(slices.Concat(history.Added, c.state.History.Retired)...)
	}
	return columns
}

func (c *computation) checkNames(columns schema.Columns) error {
	e := c.job.Entity
	named := map[string][]string{"key": e.Key}
	if e.History != nil {
		named["history"] = slices.DeleteFunc(append(slices.Clone(e.History.Track), e.History.Time), func(name string) bool { return name == "" })
		if taken := columns.Pick(history.Added...); len(taken) > 0 || slices.Contains(history.Added, strings.ToLower(e.LoadedAt)) {
			return fmt.Errorf("history adds the columns %s, so the entity cannot have one of those names; rename it", strings.Join(history.Added, ", "))
		}
		if stamp := columns.Pick(e.History.Time); len(stamp) > 0 && !stamp[0].Type.IsMoment() {
			return fmt.Errorf("the `time` of its history must be a date or a timestamp, and %s is %s; cast it in the SQL", stamp[0].Name, stamp[0].Type)
		}
	}
	for _, option := range []string{"key", "history"} {
		for _, name := range named[option] {
			if !columns.Has(name) {
				return fmt.Errorf("`%s` names %q, which its SQL does not give; %s", option, name, suggest.Hint(name, columns.Names()))
			}
		}
	}
	return CheckColumns(columns, e.LoadedAt)
}

func (c *computation) table() mart.Table { return mart.Table{Object: c.state.Name} }

// held is a relation of the rows that the SQL gave at the last refresh.
func (c *computation) held() string {
	if c.state.History != nil {
		return c.dimension().Current()
	}
	return c.batch.Name(c.table())
}

func (c *computation) follow(ctx context.Context, changes map[string]entity.Change) error {
	start := time.Now()
	for _, change := range changes {
		c.load.RowsRead += change.Rows
	}
	d, err := c.plan.Follow(ctx, c.store, changes, c.held(), c.key)
	if err != nil {
		return retreat{err}
	}
	step(c.load, "follow", d.Added+d.Removed-d.Updated, start)
	return c.settle(ctx, d)
}

// settle applies a difference of the rows that the SQL gives.
func (c *computation) settle(ctx context.Context, d mart.Difference) error {
	if d.Empty() {
		return nil
	}
	count(c.load, d)
	var err error
	if !c.ofCube() {
		if err = keyError(apply.RepeatedByChange(ctx, c.batch, c.held(), d)); err == nil {
			err = c.archive(ctx, c.state, d)
		}
	}
	if err == nil && c.state.History != nil {
		d, err = c.versions(ctx, d, true)
	}
	if err == nil {
		err = c.change(ctx, c.state, d, c.load)
	}
	if err != nil && c.job.method.Name == methodIncremental {
		return retreat{err} // even a repeated key may come of damage to an input, and not be in the SQL's result
	}
	return err
}

func keyError(repeated string, err error) error {
	if repeated == "" {
		return err
	}
	return fmt.Errorf("its key is not unique: (%s) occurs more than once; correct the SQL or its inputs, or add columns to `key`", repeated)
}

// recorder notes the statements that compute an entity, for `explain`.
type recorder struct {
	mart.Batch
	statements []string
}

func (r *recorder) Compute(ctx context.Context, query string) (mart.Relation, error) {
	relation, err := r.Batch.Compute(ctx, query)
	r.note(relation.Name, query)
	return relation, err
}

func (r *recorder) Replace(ctx context.Context, table mart.Table, query string) (int64, error) {
	r.note(r.Name(table), query)
	return r.Batch.Replace(ctx, table, query)
}

func (r *recorder) Create(ctx context.Context, table mart.Table, query string) (int64, error) {
	r.note(r.Name(table), query)
	return r.Batch.Create(ctx, table, query)
}

func (r *recorder) note(result, query string) {
	r.statements = append(r.statements, "-- gives "+result+"\n"+query)
}
