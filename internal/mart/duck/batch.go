package duck

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"tidemark/internal/duckdb"
	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// batch is one transaction on a connection of its own, whose temporary tables
// are the computed relations.
type batch struct {
	names
	mart *Mart
	conn *duckdb.Conn
	// failed is kept because DuckDB answers a COMMIT after an error with success, and rolls back.
	failed error
}

// Begin implements mart.Mart.
func (m *Mart) Begin(ctx context.Context) (mart.Batch, error) {
	conn, err := m.connect(ctx)
	if err != nil {
		return nil, err
	}
	b := &batch{mart: m, conn: conn}
	if _, err := b.exec(ctx, "BEGIN"); err != nil {
		conn.Close()
		return nil, err
	}
	return b, nil
}

func (b *batch) fail(err error) error {
	if err != nil && b.failed == nil {
		b.failed = explain(err)
	}
	return explain(err)
}

func (b *batch) exec(ctx context.Context, format string, args ...any) (int64, error) {
	rows, err := b.conn.Exec(ctx, fmt.Sprintf(format, args...))
	return rows, b.fail(err)
}

func (b *batch) Scan(ctx context.Context, query string, visit func(*schema.Batch) error) error {
	return b.fail(b.conn.Scan(ctx, query, visit))
}

func (b *batch) Describe(ctx context.Context, query string) (schema.Columns, error) {
	columns, err := b.conn.Describe(ctx, query)
	return columns, b.fail(err)
}

func (b *batch) Compute(ctx context.Context, query string) (mart.Relation, error) {
	name := fmt.Sprint(mart.Reserved, "_", b.mart.serial.Add(1))
	rows, err := b.exec(ctx, "CREATE TEMP TABLE %s AS %s", name, query)
	return mart.Relation{Name: name, Rows: rows}, err
}

func (*batch) Accepts(context.Context, string) error { return nil }

// Arrange has nothing to do: DuckDB has one file, and skips row groups by what they hold.
func (*batch) Arrange(context.Context, mart.Table, schema.Layout) error { return nil }

func (b *batch) Adopt(ctx context.Context, table mart.Table, stage mart.Stage) error {
	_, err := b.exec(ctx, "ALTER TABLE %s RENAME TO %s", stage.Name(), b.Name(table))
	return nameTaken(table, err)
}

func (b *batch) Create(ctx context.Context, table mart.Table, query string) (int64, error) {
	rows, err := b.exec(ctx, "CREATE TABLE %s AS %s", b.Name(table), query)
	return rows, nameTaken(table, err)
}

func nameTaken(table mart.Table, err error) error {
	var refusal *duckdb.Error
	if errors.As(err, &refusal) && refusal.Class == "Catalog" && strings.Contains(refusal.Message, "already exists") {
		return mart.ErrNameTaken(table)
	}
	return err
}

func (b *batch) Replace(ctx context.Context, table mart.Table, query string) (int64, error) {
	return b.exec(ctx, "CREATE OR REPLACE TABLE %s AS %s", b.Name(table), query)
}

func (b *batch) AddColumn(ctx context.Context, table mart.Table, column schema.Column, value string) error {
	_, err := b.exec(ctx, "ALTER TABLE %s ADD COLUMN %s %s DEFAULT %s; ALTER TABLE %[1]s ALTER COLUMN %[2]s DROP DEFAULT",
		b.Name(table), sqltext.Name(column.Name), column.Type, value)
	return err
}

func (b *batch) Insert(ctx context.Context, table mart.Table, query string) (int64, error) {
	return b.exec(ctx, "INSERT INTO %s BY NAME %s", b.Name(table), query)
}

func (b *batch) Delete(ctx context.Context, table mart.Table, condition string) (int64, error) {
	return b.exec(ctx, "DELETE FROM %s AS t WHERE %s", b.Name(table), condition)
}

func (b *batch) SetIndexes(ctx context.Context, table mart.Table, indexes [][]string) error {
	old, err := mart.Texts(ctx, b, fmt.Sprintf("SELECT index_name FROM duckdb_indexes() WHERE database_name = 'mart' AND lower(table_name) = lower(%s) AND starts_with(index_name, '%s')",
		sqltext.String(table.Object), mart.Reserved))
	for i := 0; i < len(old) && err == nil; i++ {
		_, err = b.exec(ctx, "DROP INDEX %s", sqltext.Name(old[i][0]))
	}
	for i := 0; i < len(indexes) && err == nil; i++ {
		_, err = b.exec(ctx, "CREATE INDEX %s_index_%s ON %s (%s)", mart.Reserved, strings.ToLower(rand.Text()[:12]), b.Name(table), sqltext.Names(indexes[i]))
	}
	return err
}

func (b *batch) Rename(ctx context.Context, table, to mart.Table) error {
	if table.Part == "" { // DuckDB does not rename a table that has indexes
		if err := b.SetIndexes(ctx, table, nil); err != nil {
			return err
		}
	}
	_, err := b.exec(ctx, "ALTER TABLE IF EXISTS %s RENAME TO %s", b.Name(table), strings.TrimPrefix(b.Name(to), mart.Reserved+"."))
	return nameTaken(to, err)
}

func (b *batch) Drop(ctx context.Context, table mart.Table) error {
	_, err := b.exec(ctx, "DROP TABLE IF EXISTS %s", b.Name(table))
	return err
}

func (b *batch) Commit(ctx context.Context, states []mart.State, record mart.Record) error {
	if b.failed != nil {
		return b.failed
	}
	if err := b.fail(errors.Join(saveStates(ctx, b.conn, states), saveRecord(ctx, b.conn, record))); err != nil {
		return err
	}
	// Once begun, a commit is seen through, so that its outcome is known.
	_, err := b.exec(context.WithoutCancel(ctx), "COMMIT")
	return err
}

func (b *batch) Discard() { b.conn.Close() }
