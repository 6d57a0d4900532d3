package duck

import (
	"context"
	"fmt"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// sortedInsertRows is the size from which added rows fill row groups of their
// own, and are sorted so that later batches can skip those groups by key.
const sortedInsertRows = 100_000

// Apply deletes and inserts. MERGE and UPDATE rewrite columns in place, which
// is many times slower for scattered rows.
func (b *batch) Apply(ctx context.Context, table mart.Table, d mart.Difference) error {
	remove := b.removeByKey
	if len(d.Key) == 0 {
		remove = b.removeCopies
	}
	if d.Removed > 0 {
		if err := remove(ctx, table, d); err != nil {
			return b.fail(err)
		}
	}
	if d.Added == 0 {
		return nil
	}
	added := mart.Copies(d.Columns, d.Name)
	if len(d.Key) > 0 {
		added = fmt.Sprintf("SELECT %s FROM %s WHERE %s > 0", sqltext.Columns("", d.Columns), d.Name, mart.Weight)
		if d.Added >= sortedInsertRows {
			added += " ORDER BY " + sqltext.Columns("", d.Key)
		}
	}
	_, err := b.Insert(ctx, table, added)
	return err
}

// sievedRows is the size of a change past which a sieve passes too much to pay for its joins.
const sievedRows = 100_000

func (b *batch) removeByKey(ctx context.Context, table mart.Table, d mart.Difference) error {
	sieve := "TRUE"
	if d.Rows <= sievedRows {
		sieve = b.Sieve(d.ByKey, d.Name)
	}
	deleted, err := b.exec(ctx, "DELETE FROM %s AS t USING %s AS d WHERE d.%s < 0 AND %s AND %s",
		b.Name(table), d.Name, mart.Weight, d.ByKey.On("t", "d"), sieve)
	if err == nil && deleted != d.Removed {
		return mart.ErrMismatch
	}
	return err
}

// removeCopies deletes every copy of the removed rows and puts back those that
// stay. It does without rowid, which a user's column of that name would hide.
func (b *batch) removeCopies(ctx context.Context, table mart.Table, d mart.Difference) error {
	removed, match, staying, err := d.Survivors(ctx, b, b.Name(table))
	if err != nil {
		return err
	}
	deleted, err := b.exec(ctx, "DELETE FROM %s AS t USING %s AS d WHERE %s AND %s", b.Name(table), removed, match.OnIdentical("t", "d"), b.Sieve(match, removed))
	if err != nil {
		return err
	}
	var restored int64
	if staying.Rows > 0 {
		if restored, err = b.Insert(ctx, table, mart.Copies(d.Columns, staying.Name)); err != nil {
			return err
		}
	}
	if deleted-restored != d.Removed {
		return mart.ErrMismatch
	}
	return nil
}

func (b *batch) Overwrite(ctx context.Context, table mart.Table, rows mart.Relation, key schema.Columns) (replaced int64, err error) {
	match, err := mart.NewMatch(ctx, b, rows.Name, key)
	if err == nil && len(key) > 0 {
		replaced, err = b.Delete(ctx, table, fmt.Sprintf("EXISTS (SELECT 1 FROM %s AS s WHERE %s) AND %s", rows.Name, match.On("t", "s"), b.Sieve(match, rows.Name)))
	}
	if err == nil {
		_, err = b.Insert(ctx, table, "SELECT * FROM "+rows.Name)
	}
	return replaced, err
}
