package iceberg

import (
	"context"
	"errors"
	"fmt"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/dialect"
	"tidemark/internal/sqltext"
	"tidemark/internal/trino"
)

// Check implements mart.Checker.
func (m *Mart) Check(ctx context.Context) error {
	// The session's properties name the catalog, and Trino refuses every statement if it has none such.
	plain, err := trino.Connect(m.Address, trino.Session{Source: sourceOf(m.lease.Session), TimeZone: m.TimeZone()})
	if err != nil {
		return err
	}
	defer plain.Close()
	rows, err := plain.Texts(ctx, "SELECT connector_name FROM system.metadata.catalogs WHERE catalog_name = "+sqltext.String(m.Catalog))
	if err != nil {
		return err
	} else if len(rows) == 0 || rows[0][0] != "iceberg" {
		return fmt.Errorf("the cluster has no Iceberg catalog %q; name one in the mart's URL", m.Catalog)
	}
	// The procedure says whether it is allowed before it looks for the schema.
	if err := m.register(ctx, m.lease.Session, m.lease.Session, "none"); !trino.Named(err, "SCHEMA_NOT_FOUND") {
		return err
	}
	return nil
}

// create prepares the cluster and the storage for a new mart.
func (m *Mart) create(ctx context.Context) error {
	if err := m.Check(ctx); err != nil {
		return err
	}
	for _, schema := range []string{m.Schema, m.hiddenSchema()} {
		if err := m.exec(ctx, "CREATE SCHEMA IF NOT EXISTS %s", sqltext.Name(m.Catalog, schema)); err != nil {
			return err
		}
	}
	return m.ledger.CheckExclusive(ctx, m.lease.Session)
}

// trial is an empty mart in memory that refuses what the one on the cluster would.
type trial struct {
	mart.Mart
	cluster *Mart
}

func (t trial) Close() error { return t.cluster.Close() }

func (t trial) Begin(ctx context.Context) (mart.Batch, error) {
	b, err := t.Mart.Begin(ctx)
	return trialBatch{b, t.cluster}, err
}

type trialBatch struct {
	mart.Batch
	cluster *Mart
}

func (b trialBatch) Create(ctx context.Context, table mart.Table, query string) (int64, error) {
	columns, err := b.Describe(ctx, query)
	if err = errors.Join(err, checkName(table)); err == nil {
		_, err = shapeOf(ctx, b, columns)
	}
	if err != nil {
		return 0, err
	}
	return b.Batch.Create(ctx, table, query)
}

// Accepts also has Trino analyse the query, over empty relations in place of its tables.
func (b trialBatch) Accepts(ctx context.Context, query string) error {
	plan, err := planOf(ctx, b, query)
	if err != nil || len(plan.Tables()) == 0 {
		return err
	}
	var failures error
	printed, err := plan.Print(dialect.Options{TimeZone: b.cluster.TimeZone(), Strict: true, Relation: func(t dialect.Table) string {
		empty, err := b.emptyInTrino(ctx, t)
		failures = errors.Join(failures, err)
		return empty
	}})
	if err = errors.Join(err, failures); err != nil {
		return err
	}
	_, err = b.cluster.client.Texts(ctx, "EXPLAIN (TYPE LOGICAL) "+printed.SQL)
	if trino.Named(err, "") || trino.Named(err, "CATALOG_NOT_FOUND") || trino.Named(err, "INVALID_SESSION_PROPERTY") { // Check reports those
		return nil
	}
	return err
}

func (b trialBatch) emptyInTrino(ctx context.Context, t dialect.Table) (string, error) {
	columns, err := b.Describe(ctx, "SELECT * FROM "+sqltext.Name(t.Catalog, t.Schema, t.Name))
	if err != nil {
		return "", err
	}
	plan, err := planOf(ctx, b, mart.NoRows(columns))
	if err != nil {
		return "", err
	}
	printed, err := plan.Print(dialect.Options{TimeZone: b.cluster.TimeZone()})
	return fmt.Sprintf("(SELECT * FROM (%s) AS e(%s))", printed.SQL, storedColumns(columns)), err
}
