package iceberg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/dialect"
	"tidemark/internal/mart/iceberg/ledger"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
	"tidemark/internal/trino"
)

// Up to this size a stage or a result is kept in DuckDB.
const (
	localRows  = 200_000
	localBytes = 64 << 20
)

// workspace reads the mart as one entry has it, and decides where each query runs.
type workspace struct {
	mart     *Mart
	near     mart.Workspace // a transaction in DuckDB
	entry    ledger.Entry
	tables   map[string]ledger.Table
	computed map[string]*result      // by name in DuckDB
	made     []string                // the ids of the tables that it has made
	pending  map[string]func() error // by key, the wait for a write that is under way
	failed   error
	late     error // that of such a write
	end      func()
}

// result is rows that DuckDB holds, or the cluster, or both.
type result struct {
	local  bool
	remote string // a FROM item, or ""
}

// newWorkspace fixes what a workspace sees of DuckDB and of the ledger at the same moment.
func (m *Mart) newWorkspace(ctx context.Context, near mart.Workspace, end func()) (*workspace, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if _, err := mart.Counts(ctx, near, mart.Reserved+".mart", "count(*)"); err != nil {
		end()
		return nil, err
	}
	m.open.Add(1)
	return &workspace{mart: m, near: near, entry: m.entry, tables: maps.Clone(m.entry.Tables), computed: map[string]*result{}, pending: map[string]func() error{}, end: end}, nil
}

// Discard drops the tables that the workspace made and the mart has not taken.
func (w *workspace) Discard() {
	if w.end == nil {
		return
	}
	w.end()
	w.end = nil
	w.mart.open.Add(-1)
	for _, id := range w.made {
		w.mart.release(id)
	}
}

func (w *workspace) fail(err error) error {
	if w.failed == nil {
		w.failed = err
	}
	return err
}

// Spread implements mart.Spread.
func (*workspace) Spread() {}

func (w *workspace) Name(table mart.Table) string { return w.near.Name(table) }

func (w *workspace) Describe(ctx context.Context, query string) (schema.Columns, error) {
	columns, err := w.near.Describe(ctx, query)
	return columns, w.fail(err)
}

// query is a SELECT with its plan.
type query struct {
	*dialect.Plan
	sql string
	// remote lists what it reads that DuckDB lacks. With none it can run there.
	remote []dialect.Table
}

func planOf(ctx context.Context, r mart.Reader, sql string) (*dialect.Plan, error) {
	serialized, err := mart.Text(ctx, r, dialect.Explain(sql))
	if err != nil {
		return nil, err
	}
	plan, err := dialect.Parse(serialized)
	if err != nil {
		if _, refusal := r.Describe(ctx, sql); refusal != nil { // in the words that the embedded mart would use
			return nil, refusal
		}
		return nil, dialect.Unsupported{Construct: fmt.Sprintf("this query, of which DuckDB gives no plan (%v); write it in another way", err)}
	}
	return plan, nil
}

func (w *workspace) plan(ctx context.Context, sql string) (*query, error) {
	plan, err := planOf(ctx, w.near, sql)
	if err != nil {
		return nil, err
	}
	return &query{Plan: plan, sql: sql, remote: slices.DeleteFunc(slices.Clone(plan.Tables()), w.isLocal)}, nil
}

// DuckDB's catalogs, besides that of the models.
const (
	stageCatalog  = "memory"
	resultCatalog = "temp"
)

func (w *workspace) stored(t dialect.Table) (ledger.Table, bool) {
	stored, ok := w.tables[strings.ToLower(t.Name)]
	return stored, ok && t.Catalog != stageCatalog && t.Catalog != resultCatalog && stored.Name.Hidden() == (t.Schema == mart.Reserved)
}

func (w *workspace) isLocal(t dialect.Table) bool {
	if s, ok := w.mart.stageOf(t); ok {
		return s.isLocal()
	} else if r := w.computed[t.Name]; r != nil && t.Catalog == resultCatalog {
		return r.local
	}
	_, stored := w.stored(t)
	return !stored
}

// reach returns a table as the cluster can read it, sending it there if need be.
func (w *workspace) reach(ctx context.Context, t dialect.Table) (string, error) {
	if stored, ok := w.stored(t); ok {
		err := w.await(keyOf(stored.Name))
		return w.mart.pinned(w.tables[keyOf(stored.Name)]), err
	} else if s, ok := w.mart.stageOf(t); ok {
		return s.reach(ctx)
	}
	r, name := w.computed[t.Name], sqltext.Name(t.Catalog, t.Schema, t.Name)
	if r == nil || t.Catalog != resultCatalog { // one of the log's
		r = &result{}
	}
	if r.remote == "" {
		sent, err := w.send(ctx, w.near, name)
		if err == nil {
			r.remote, err = bounded(ctx, w.near, name, w.mart.pinned(sent), sent.Columns)
		}
		return r.remote, err
	}
	return r.remote, nil
}

// print gives a query in Trino's SQL, in one of the dialect's forms.
func (w *workspace) print(ctx context.Context, q *query, form func(dialect.Options) (dialect.Query, error)) (dialect.Query, error) {
	relations := map[dialect.Table]string{}
	options := dialect.Options{TimeZone: w.mart.TimeZone(), Relation: func(t dialect.Table) string { return relations[t] }}
	for _, t := range q.Tables() {
		var err error
		if relations[t], err = w.reach(ctx, t); err != nil {
			return dialect.Query{}, err
		}
	}
	return form(options)
}

// exact reports whether a query has on the cluster just the meaning that it has in DuckDB.
func (m *Mart) exact(plan *dialect.Plan) error {
	_, err := plan.Print(dialect.Options{TimeZone: m.TimeZone(), Strict: true, Relation: func(dialect.Table) string { return "t" }})
	return err
}

// runsNear reports whether rows that will be kept can be computed in DuckDB. Those
// that might differ from Trino's in a last digit cannot, as they must later cancel them.
func (w *workspace) runsNear(q *query) bool {
	return len(q.remote) == 0 && (len(q.Tables()) == 0 || !q.Inexact(w.mart.TimeZone()))
}

func (w *workspace) Compute(ctx context.Context, sql string) (mart.Relation, error) {
	q, err := w.plan(ctx, sql)
	if err != nil {
		return mart.Relation{}, w.fail(err)
	}
	relation, err := w.compute(ctx, q, false)
	return relation, w.fail(err)
}

// compute keeps a query's rows. It fetches those that the cluster computes if they are few, or whole is set.
func (w *workspace) compute(ctx context.Context, q *query, whole bool) (relation mart.Relation, err error) {
	if w.runsNear(q) {
		relation, err = w.near.Compute(ctx, q.sql)
		w.computed[relation.Name] = &result{local: true}
		return relation, err
	}
	made, err := w.create(ctx, q, schema.Layout{})
	if err != nil {
		return relation, err
	}
	r := &result{remote: w.mart.pinned(made)}
	if whole || made.Rows <= localRows {
		err = w.mart.fetch(ctx, made, func(rows string, bytes int64) (err error) {
			if r.local = whole || bytes <= localBytes; r.local {
				relation, err = w.near.Compute(ctx, rows)
			}
			return err
		})
	}
	switch {
	case err != nil:
	case !r.local:
		relation, err = w.near.Compute(ctx, mart.NoRows(made.Columns))
	default:
		r.remote, err = bounded(ctx, w.near, relation.Name, r.remote, made.Columns)
	}
	relation.Rows, w.computed[relation.Name] = made.Rows, r
	return relation, err
}

// create has the cluster make a hidden table of a query's rows.
func (w *workspace) create(ctx context.Context, q *query, layout schema.Layout) (t ledger.Table, err error) {
	m := w.mart
	if t.Columns, err = w.near.Describe(ctx, "SELECT * FROM "+sqltext.Enclosed(q.sql)); err != nil {
		return t, err
	}
	if _, err := shapeOf(ctx, w.near, t.Columns); err != nil {
		return t, err
	}
	if err := m.enter(); err != nil {
		return t, err
	}
	t.Layout = layout
	err = m.persist(ctx, func() error {
		printed, err := w.print(ctx, q, q.Print)
		if err != nil {
			return err
		}
		t.ID = m.newID()
		w.made = append(w.made, t.ID)
		t.Rows, err = m.client.Exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s) WITH (format = 'PARQUET', format_version = 2, location = %s, %s) AS %s",
			m.hidden(t.ID), storedColumns(t.Columns), sqltext.String(m.ledger.URL(folderOf(t.ID))), properties(layout), printed.SQL))
		return m.mayGoOn(err)
	})
	return t, err
}

// mayGoOn notes a statement whose end the cluster did not report, and which may yet commit.
func (m *Mart) mayGoOn(err error) error {
	if err != nil && (trino.Named(err, "") || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)) {
		m.untidy.Store(true)
	}
	return err
}

// send makes a hidden table of a relation that DuckDB holds.
func (w *workspace) send(ctx context.Context, from mart.Reader, relation string) (ledger.Table, error) {
	columns, err := from.Describe(ctx, "SELECT * FROM "+relation)
	if err != nil {
		return ledger.Table{}, err
	}
	u, err := w.mart.newUpload(ctx, columns)
	if err != nil {
		return ledger.Table{}, err
	}
	w.made = append(w.made, u.id)
	files, err := u.write(ctx, from, relation)
	if err != nil {
		return ledger.Table{}, err
	}
	return u.register(ctx, files)
}
