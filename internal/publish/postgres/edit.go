package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"tidemark/internal/mart"
	"tidemark/internal/publish"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

const staged = "pg_temp." + mart.Reserved + "_staged"

// edit deletes, updates and inserts in bulk.
func (w *writer) edit(ctx context.Context) (err error) {
	edits := w.Edits()
	if !indexable(w.Key) {
		if edits, err = w.BagEdits(ctx, w.from); err != nil {
			return err
		}
	} else if nulls, err := publish.NullInKey(ctx, w.from, edits.Inserted.Name, w.Key); err != nil {
		return err
	} else if nulls && w.old.PrimaryKey != "" {
		return publish.Refill{Object: w.Name, Why: publish.NullKey}
	}
	deleted := w.fields
	if indexable(w.Key) {
		deleted = slices.DeleteFunc(slices.Clone(w.fields), func(f publish.Field) bool { return !w.Key.Has(f.Name) })
	}
	if err := w.join(ctx, edits.Deleted, deleted, "DELETE FROM "+w.table()+" AS t USING"); err != nil {
		return err
	}
	// The key is set too, since 0 may have become -0.
	set := sqltext.List(w.Columns, func(c schema.Column) string { return sqltext.Name(c.Name) + " = " + sqltext.Column("d", c.Name) })
	if err := w.join(ctx, edits.Updated, w.fields, "UPDATE "+w.table()+" AS t SET "+set+" FROM"); err != nil || edits.Inserted.Rows == 0 {
		return err
	}
	err = w.copy(ctx, w.table(), w.fields, edits.Inserted.Name, "")
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == "23505" { // the key is taken
		return publish.Refill{Object: w.Name, Why: publish.Tampered}
	}
	return err
}

// join stages rows, and runs a statement on the table's rows that they match, which must be as many as expected.
func (w *writer) join(ctx context.Context, rows mart.Relation, fields []publish.Field, statement string) (err error) {
	if rows.Rows == 0 {
		return nil
	}
	// A row's text tells apart all that the mart does, and is the same for NULLs.
	matches := []string{fmt.Sprintf("ROW(%s)::text = ROW(%s)::text", sqltext.Columns("t", w.Columns), sqltext.Columns("d", w.Columns))}
	if indexable(w.Key) {
		if matches, err = publish.KeyMatches(ctx, w.from, rows.Name, w.Key, sqltext.Standard.Name); err != nil {
			return err
		}
	}
	// The planner's default takes each probe of the key for a seek on a spinning disk, and would rather scan.
	if _, err := w.run(ctx, "SET LOCAL random_page_cost = 1.1; CREATE TABLE %s (%s)", staged, sqltext.List(fields, definition)); err != nil {
		return err
	}
	if err := w.copy(ctx, staged, fields, rows.Name, ""); err != nil {
		return err
	}
	left := rows.Rows
	for _, match := range matches {
		result, err := w.run(ctx, "%s %s AS d WHERE %s", statement, staged, match)
		if err != nil {
			return err
		}
		left -= result.CommandTag.RowsAffected()
	}
	if left != 0 {
		return publish.Refill{Object: w.Name, Why: publish.Tampered}
	}
	_, err = w.run(ctx, "DROP TABLE %s", staged)
	return err
}
