package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/ledger"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// batch changes rows in place, beyond the snapshots that the ledger names, and
// makes new tables under hidden names. Until it commits, no reader of Tidemark's sees either.
type batch struct {
	*workspace
	local    mart.Batch
	changed  map[string]bool         // the keys of tables
	written  map[string]ledger.Table // by id, as they were before the batch wrote to them
	layouts  map[string]schema.Layout
	foreign  []string // the tables of the users' schema, once listed
	overlaps bool
}

// Begin implements mart.Mart.
func (m *Mart) Begin(ctx context.Context) (mart.Batch, error) { return m.begin(ctx) }

func (m *Mart) begin(ctx context.Context) (*batch, error) {
	local, err := m.local.Begin(ctx)
	if err != nil {
		return nil, err
	}
	w, err := m.newWorkspace(ctx, local, local.Discard)
	return &batch{workspace: w, local: local, changed: map[string]bool{}, written: map[string]ledger.Table{}, layouts: map[string]schema.Layout{}}, err
}

// Discard takes back what the batch wrote in place. Where it cannot, the next write or the next session does.
func (b *batch) Discard() {
	m := b.mart
	_ = b.Wait() // only what has ended can be taken back
	if !m.unsure.Load() && inParallel(slices.Collect(maps.Values(b.written)), func(t ledger.Table) error { return m.restore(context.Background(), t) }) != nil {
		m.untidy.Store(true)
	}
	b.written = nil
	b.workspace.Discard()
}

// Accepts passes a query that reads no table, as DuckDB computes all its rows.
func (b *batch) Accepts(ctx context.Context, query string) error {
	plan, err := planOf(ctx, b.near, query)
	if err != nil || len(plan.Tables()) == 0 {
		return err
	}
	return b.mart.exact(plan)
}

// put gives a hidden table a name in the mart.
func (b *batch) put(ctx context.Context, name mart.Table, t ledger.Table) (err error) {
	if err := cmp.Or(checkName(name), b.await(keyOf(name))); err != nil {
		return err
	}
	t.Name = name
	b.tables[keyOf(name)], b.changed[keyOf(name)] = t, true
	_, err = b.local.Replace(ctx, name, mart.NoRows(t.Columns))
	return err
}

func (b *batch) update(key string, change func(*ledger.Table)) {
	t := b.tables[key]
	change(&t)
	b.tables[key], b.changed[key] = t, true
}

// checkFree refuses a name that a table has: of the mart's own, or of anybody else's.
func (b *batch) checkFree(ctx context.Context, table mart.Table) (err error) {
	public := publicName(table)
	if _, taken := b.tables[keyOf(table)]; taken {
		return mart.ErrNameTaken(table)
	}
	if _, wasOurs := b.entry.Tables[public]; public == "" || wasOurs || slices.ContainsFunc(b.entry.Retired, func(t ledger.Table) bool { return t.Public == public }) {
		return nil
	}
	if b.foreign == nil {
		if b.foreign, err = b.mart.tablesIn(ctx, b.mart.Schema); err != nil {
			return err
		}
	}
	if slices.Contains(b.foreign, public) {
		return mart.ErrNameTaken(table)
	}
	return nil
}

func (b *batch) Adopt(ctx context.Context, table mart.Table, from mart.Stage) error {
	s := from.(*stage)
	if !b.layoutFor(table, s.columns).Equal(schema.Layout{}) {
		_, err := b.Create(ctx, table, "SELECT * FROM "+s.Name())
		return err
	}
	err := b.checkFree(ctx, table)
	if err == nil {
		_, err = s.reach(ctx)
	}
	if err == nil {
		err = b.put(ctx, table, s.table)
	}
	return b.fail(err)
}

func (b *batch) Create(ctx context.Context, table mart.Table, query string) (int64, error) {
	if err := b.checkFree(ctx, table); err != nil {
		return 0, b.fail(err)
	}
	return b.Replace(ctx, table, query)
}

func (b *batch) Replace(ctx context.Context, table mart.Table, query string) (int64, error) {
	t, err := b.make(ctx, table, query)
	if err == nil {
		err = b.put(ctx, table, t)
	}
	return t.Rows, b.fail(err)
}

// make writes a query's rows as a hidden table, in the layout of the table that it is to be.
func (b *batch) make(ctx context.Context, table mart.Table, sql string) (t ledger.Table, err error) {
	columns, err := b.near.Describe(ctx, sql)
	if err != nil {
		return t, err
	}
	layout := b.layoutFor(table, columns)
	q, err := b.plan(ctx, sql)
	if err != nil {
		return t, err
	} else if b.runsNear(q) && layout.Equal(schema.Layout{}) {
		return b.send(ctx, b.near, sqltext.Enclosed(sql))
	}
	if q, err = b.settled(ctx, q); err != nil {
		return t, err
	}
	if t, err = b.create(ctx, q, layout); err == nil {
		t.Snapshot, _, err = b.mart.head(ctx, t.ID)
	}
	return t, err
}

// settled computes a query that DuckDB can run, so that the cluster need only read its rows.
func (b *batch) settled(ctx context.Context, q *query) (*query, error) {
	if !b.runsNear(q) {
		return q, nil
	}
	rows, err := b.compute(ctx, q, false)
	if err != nil {
		return nil, err
	}
	return b.plan(ctx, "SELECT * FROM "+rows.Name)
}

func (b *batch) AddColumn(ctx context.Context, table mart.Table, column schema.Column, value string) error {
	_, err := b.Replace(ctx, table, fmt.Sprintf("SELECT *, %s AS %s FROM %s", sqltext.Cast(value, column.Type), sqltext.Name(column.Name), b.Name(table)))
	return err
}

func (b *batch) Rename(ctx context.Context, table, to mart.Table) error {
	if err := b.await(keyOf(table)); err != nil {
		return err
	}
	t, exists := b.tables[keyOf(table)]
	if !exists {
		return nil
	}
	err := b.Drop(ctx, table)
	if err == nil {
		err = b.checkFree(ctx, to)
	}
	if err == nil {
		err = b.put(ctx, to, t)
	}
	return b.fail(err)
}

func (b *batch) Drop(ctx context.Context, table mart.Table) error {
	if err := b.await(keyOf(table)); err != nil {
		return err
	}
	delete(b.tables, keyOf(table))
	b.changed[keyOf(table)] = true
	return b.fail(b.local.Drop(ctx, table))
}
