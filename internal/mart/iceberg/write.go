package iceberg

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/ledger"
	"tidemark/internal/trino"
)

// statement changes a table in place, given its name in Trino's SQL.
type statement func(target string) string

// write runs a statement, and returns the snapshot that it makes. That must follow straight on
// the pinned one. If it does not, something else has written there, such as a
// statement that outlived its process; then both are undone, and this one runs again.
func (m *Mart) write(ctx context.Context, t ledger.Table, s statement) (rows, snapshot int64, err error) {
	if err := m.checkWriter(ctx); err != nil {
		return 0, 0, err
	}
	for tried, restored := false, 0; restored < 2; {
		err := m.persist(ctx, func() (err error) {
			if tried {
				if err := m.restore(ctx, t); err != nil {
					return err
				}
				restored++
			}
			tried = true
			rows, err = m.client.Exec(ctx, s(m.current(t.ID, "")))
			return m.mayGoOn(err)
		})
		if trino.Named(err, "MERGE_TARGET_ROW_MULTIPLE_MATCHES") {
			return 0, 0, mart.ErrMismatch
		} else if err != nil {
			return 0, 0, err
		}
		snapshot, parent, err := m.head(ctx, t.ID)
		// A statement that changes no row may make no snapshot, so the one found may be another's.
		if err != nil || snapshot == t.Snapshot && rows == 0 || parent == t.Snapshot && (rows > 0 || restored > 0 || m.keptRows(ctx, t.ID, snapshot)) {
			return rows, snapshot, err
		}
	}
	return 0, 0, fmt.Errorf("another program keeps writing to %s, which only Tidemark may; stop it", m.current(t.ID, ""))
}

// startWrite sets a statement going. Its finish waits for it, and pins the table's new snapshot.
func (b *batch) startWrite(ctx context.Context, table mart.Table, s statement) (finish func() (rows int64, err error), err error) {
	key := keyOf(table)
	if err := b.await(key); err != nil {
		return nil, err
	}
	t, exists := b.tables[key]
	if !exists {
		return nil, fmt.Errorf("the mart has no table %s", table.Path())
	}
	if _, noted := b.written[t.ID]; !noted {
		b.written[t.ID] = t
	}
	var rows, snapshot int64
	ended := make(chan error, 1)
	go func() {
		var err error
		rows, snapshot, err = b.mart.write(ctx, t, s)
		ended <- err
	}()
	return func() (int64, error) {
		if err := <-ended; err != nil {
			return 0, err
		}
		b.update(key, func(t *ledger.Table) { t.Snapshot, t.Writes = snapshot, t.Writes+1 })
		return rows, nil
	}, nil
}

func (b *batch) write(ctx context.Context, table mart.Table, s statement) (int64, error) {
	finish, err := b.startWrite(ctx, table, s)
	if err != nil {
		return 0, err
	}
	return finish()
}

// maxPending bounds the statements that a batch has running behind it.
const maxPending = 4

// writeExactly is write for a statement that must change so many rows. In a batch that
// overlaps it returns at once, and whatever next needs the table waits for it.
func (b *batch) writeExactly(ctx context.Context, table mart.Table, s statement, expected int64) error {
	finish, err := b.startWrite(ctx, table, s)
	if err != nil {
		return err
	}
	check := func() error {
		rows, err := finish()
		if err == nil && rows != expected {
			return mart.ErrMismatch
		}
		return err
	}
	if !b.overlaps || len(b.pending) == maxPending {
		return check()
	}
	b.pending[keyOf(table)] = check
	return nil
}

// await ends the write that is pending on a table, if any.
func (w *workspace) await(key string) error {
	if check := w.pending[key]; check != nil {
		delete(w.pending, key)
		if err := check(); err != nil && w.late == nil {
			w.late = w.fail(err)
		}
	}
	return w.late
}

// Overlap implements mart.Overlapper.
func (b *batch) Overlap() { b.overlaps = true }

// Wait implements mart.Overlapper.
func (b *batch) Wait() error {
	for _, key := range slices.Collect(maps.Keys(b.pending)) {
		_ = b.await(key) // the first error is kept
	}
	return b.late
}
