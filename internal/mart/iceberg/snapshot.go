package iceberg

import (
	"context"
	"slices"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/dialect"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// snapshot brings rows out of the cluster as Parquet files, which is many times
// quicker than the client protocol. All that it computes ends up in DuckDB.
type snapshot struct {
	*workspace
	local mart.Snapshot
}

// Snapshot implements mart.Mart.
func (m *Mart) Snapshot(ctx context.Context) (mart.Snapshot, error) { return m.snapshot(ctx) }

func (m *Mart) snapshot(ctx context.Context) (snapshot, error) {
	local, err := m.local.Snapshot(ctx)
	if err != nil {
		return snapshot{}, err
	}
	w, err := m.newWorkspace(ctx, local, local.Discard)
	return snapshot{w, local}, err
}

func (s snapshot) States(context.Context) (map[string]mart.State, error) { return statesOf(s.entry) }

// prepare plans a query. Where its rows must keep their order, or it spells values
// with functions that Trino lacks, its tables are fetched and it runs in DuckDB.
func (s snapshot) prepare(ctx context.Context, sql string, ordered bool) (*query, error) {
	q, err := s.plan(ctx, sql)
	if err != nil || len(q.remote) == 0 || !ordered && s.mart.exact(q.Plan) == nil || slices.ContainsFunc(q.remote, s.isUnfetchable) {
		return q, err
	}
	for _, t := range q.remote {
		if s.computed[t.Name] != nil {
			continue
		}
		whole, err := s.plan(ctx, "SELECT * FROM "+sqltext.Name(t.Name))
		if err != nil {
			return nil, err
		}
		copied, err := s.compute(ctx, whole, true)
		if err != nil {
			return nil, err
		}
		// A temporary table hides the model of its name.
		if err := run(ctx, s.near, "ALTER TABLE "+copied.Name+" RENAME TO "+sqltext.Name(t.Name)); err != nil {
			return nil, err
		}
		s.computed[t.Name] = s.computed[copied.Name]
	}
	return s.plan(ctx, sql)
}

func (s snapshot) isUnfetchable(t dialect.Table) bool {
	stored, ok := s.stored(t)
	return !ok || stored.Name.Hidden()
}

// run runs a statement in DuckDB whose result does not matter.
func run(ctx context.Context, r mart.Reader, statement string) error {
	return r.Scan(ctx, statement, func(*schema.Batch) error { return nil })
}

// withRows lends a SELECT of a query's rows that DuckDB can run.
func (s snapshot) withRows(ctx context.Context, sql string, ordered bool, use func(query string) error) error {
	q, err := s.prepare(ctx, sql, ordered)
	if err != nil {
		return err
	} else if len(q.remote) == 0 {
		return use(sql)
	}
	made, err := s.create(ctx, q, schema.Layout{})
	if err != nil {
		return err
	}
	return s.mart.fetch(ctx, made, func(rows string, _ int64) error { return use(rows) })
}

func (s snapshot) Scan(ctx context.Context, sql string, visit func(*schema.Batch) error) error {
	return s.withRows(ctx, sql, false, func(query string) error { return s.near.Scan(ctx, query, visit) })
}

func (s snapshot) Export(ctx context.Context, sql string, file mart.File) error {
	return s.withRows(ctx, sql, file.SplitBy == "", func(query string) error { return s.local.Export(ctx, query, file) })
}

func (s snapshot) Compute(ctx context.Context, sql string) (mart.Relation, error) {
	q, err := s.prepare(ctx, sql, false)
	if err != nil {
		return mart.Relation{}, err
	}
	return s.compute(ctx, q, true)
}

func (s snapshot) ExportTables(ctx context.Context, path string, tables []mart.Copy) error {
	defer s.Discard()
	tables = slices.Clone(tables)
	for i := range tables {
		rows, err := s.Compute(ctx, tables[i].Rows)
		if err != nil {
			return err
		}
		tables[i].Rows = "SELECT * FROM " + rows.Name
	}
	return s.local.ExportTables(ctx, path, tables)
}
