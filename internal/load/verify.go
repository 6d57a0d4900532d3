package load

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/plan/bind"
	"tidemark/internal/plan/entity"
	"tidemark/internal/plan/graph"
	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// maxSamples is how many differing rows a verdict shows.
const maxSamples = 10

// Verdict is what verifying an object found.
type Verdict struct {
	Name string     `json:"name"`
	Kind graph.Kind `json:"kind"`
	// Missing, Different and Extra count the rows that the next refresh would not mend.
	Missing   int64 `json:"missing"`
	Different int64 `json:"different"`
	Extra     int64 `json:"extra"`
	// Waiting counts those that it would.
	Waiting  int64    `json:"waiting"`
	Repaired bool     `json:"repaired"`
	Samples  []string `json:"samples,omitempty"`
	Error    string   `json:"error,omitempty"`
}

// Damaged reports whether any row differs for good.
func (v Verdict) Damaged() bool { return v.Missing+v.Different+v.Extra > 0 }

// Verify compares tables with their sources, and other objects with a
// recomputation. With repair it mends what differs for good, in one batch with all that reads it.
func (l *Loader) Verify(ctx context.Context, request Request, repair bool) ([]Verdict, error) {
	r, err := l.start(ctx, request, commit)
	if err != nil {
		return nil, err
	}
	defer r.dropStages()
	r.purpose, r.record.Batch = toCompare, math.MaxInt64 // of the batches that are thrown away
	for _, j := range r.jobs {
		if !r.states[j.Name].Complete() {
			j.err = errIncomplete
		} else if input := r.incompleteInput(j.Node); input != "" {
			j.err = fmt.Errorf("it reads %s, which is not completely loaded; refresh it first", input)
		}
	}
	r.readTables(ctx)
	verdicts := make([]Verdict, len(r.jobs))
	var damaged []*job
	for i, j := range r.jobs {
		verdicts[i] = Verdict{Name: j.Name, Kind: j.Kind}
		for again := j.err == nil; again; {
			verdicts[i] = Verdict{Name: j.Name, Kind: j.Kind}
			j.err = r.within(ctx, func(a *attempt) error {
				if err := a.verifyPinned(ctx, &verdicts[i], repair); err != nil {
					return err
				}
				return a.verify(ctx, j, &verdicts[i])
			})
			again = j.retreats()
		}
		if j.err != nil {
			verdicts[i].Error = r.Project.Conceal(r.diagnose(ctx, j).Error())
		} else if verdicts[i].Damaged() {
			damaged = append(damaged, j)
		}
	}
	if !repair || len(damaged) == 0 || ctx.Err() != nil {
		return verdicts, ctx.Err()
	}
	record, err := r.repair(ctx, damaged)
	for _, load := range record.Objects {
		at := slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Name == load.Name })
		if at < 0 && load.Error != "" {
			verdicts = append(verdicts, Verdict{Name: load.Name, Kind: graph.Kind(load.Kind), Error: load.Error})
		} else if at >= 0 && verdicts[at].Error == "" {
			verdicts[at].Repaired, verdicts[at].Error = verdicts[at].Damaged() && load.Error == "", load.Error
		}
	}
	return verdicts, err
}

// verifyPinned looks for damage that only the direct readers of a table see.
func (a *attempt) verifyPinned(ctx context.Context, v *Verdict, repair bool) error {
	pinned, ok := a.batch.(mart.Pinned)
	if !ok {
		return nil
	}
	strayed, err := pinned.Strayed(ctx, mart.Table{Object: v.Name}, repair)
	if strayed && !repair {
		return errors.New("another program has written to its table, which direct readers see and Tidemark does not; `tidemark verify --repair` takes that back")
	}
	v.Repaired = strayed && err == nil
	return err
}

func (a *attempt) verify(ctx context.Context, j *job, v *Verdict) error {
	if j.Table != nil {
		d, waiting, err := j.damage(ctx, a.batch)
		v.Waiting = waiting
		return errors.Join(err, v.add(ctx, a.batch, d, "at the source"))
	}
	// What a refresh leaves different, it would not mend.
	state, load := a.next[j.Name], mart.Load{}
	if err := a.refresh(ctx, j, &state, &load); err != nil {
		return err
	}
	v.Waiting, a.next[j.Name] = load.Inserted+load.Updated+load.Deleted, state
	for _, computed := range a.computedTables(j) {
		d, err := a.newComputation(j, &computed.state, &load).damage(ctx, computed.sql)
		if err = errors.Join(err, v.add(ctx, a.batch, d, "recomputed")); err != nil || v.Damaged() {
			return err // what is computed from a damaged store would be counted twice
		}
	}
	return nil
}

// damage is how a table that has just been refreshed differs from its SQL.
func (c *computation) damage(ctx context.Context, sql string) (mart.Difference, error) {
	columns := c.heldColumns()
	c.key = columns.Pick(c.state.OwnKey()...)
	d, err := c.difference(ctx, entity.Unplanned(&bind.Query{SQL: sql, Collates: true}, columns, "").AsWritten(), columns)
	if err != nil {
		return d, err
	}
	return apply.Significant(ctx, c.batch, d)
}

// computedTable is a table with the SQL that must give its rows.
type computedTable struct {
	state mart.State
	sql   string
}

func (a *attempt) computedTables(j *job) (tables []computedTable) {
	if j.Entity != nil && j.Query.Volatile != "" { // every refresh recomputes it
		return nil
	}
	if j.Entity != nil {
		return []computedTable{{a.next[j.Name], j.Entity.SQL}}
	}
	stored := storedCubeOf(a.next[j.Name])
	for _, store := range stored.Stores {
		tables = append(tables, computedTable{a.next[store.Name], stored.StoreSQL(a.batch, store)})
	}
	return append(tables, computedTable{a.next[j.Name], stored.TableSQL(a.batch)})
}

// differences is how a table differs from its source, as if it were a mirror.
func (g *reading) differences(ctx context.Context, w mart.Workspace) (mart.Difference, error) {
	if g.redefined || !heldShape(g.held).Equal(g.plan.Shape) {
		return mart.Difference{}, errors.New("its definition or its source's columns have changed; refresh it first")
	}
	read := g.staged()
	rows, _, err := g.usableRows(ctx, w, &mart.Load{})
	if err != nil || read.Extent != source.Whole && rows.Rows+read.Deleted.Rows == 0 {
		return mart.Difference{}, err
	}
	read.Staged, read.Mode, read.Held = rows, project.Mirror, g.withoutKept(w, g.stored(), rows.Name)
	return read.Compare(ctx, w)
}

// damage is what differs between a table and its source and would still do so after a refresh.
func (j *job) damage(ctx context.Context, w mart.Workspace) (d mart.Difference, waiting int64, err error) {
	if d, err = j.reading.differences(ctx, w); err == nil && j.Table.Mode.KeepsRows() {
		d, err = apply.Written.Of(ctx, w, d)
	}
	if err != nil || d.Empty() || j.pending == nil { // no refresh reads a static table
		return d, 0, err
	}
	all := d.Added + d.Removed - d.Updated
	next, err := j.pending.compare(ctx, w, &mart.Load{}, false)
	if err == nil {
		d, err = apply.Unexplained(ctx, w, d, next.difference)
	}
	return d, all - (d.Added + d.Removed - d.Updated), err
}

// add counts a difference, and shows some of it. truth names where its added rows are from.
func (v *Verdict) add(ctx context.Context, r mart.Reader, d mart.Difference, truth string) error {
	if d.Empty() {
		return nil
	}
	v.Missing, v.Different, v.Extra = v.Missing+d.Added-d.Updated, v.Different+d.Updated, v.Extra+d.Removed-d.Updated
	order := strings.Join(append(sqltext.Qualified("d", d.Key.Names()), mart.Weight), ", ")
	values := sqltext.List(d.Columns, func(c schema.Column) string { return "left(" + sqltext.Described("d", schema.Columns{c}) + ", 100)" })
	rows, err := mart.Texts(ctx, r, fmt.Sprintf("SELECT CASE WHEN %s > 0 THEN %s ELSE 'in the mart' END || ': ' || concat_ws(', ', %s) FROM %s AS d ORDER BY %s LIMIT %d",
		mart.Weight, sqltext.String(truth), values, d.Name, order, maxSamples))
	v.Samples = append(v.Samples, slices.Concat(rows...)...)
	return err
}
