package iceberg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/ledger"
	"tidemark/internal/sqltext"
	"tidemark/internal/trino"
)

// tablesFolder holds a folder for each table, named by its id.
const tablesFolder = "tables"

func folderOf(id string) string { return tablesFolder + "/" + id }

// newID starts with the session's name, by which the next writer finds what this one leaves.
func (m *Mart) newID() string { return fmt.Sprint(m.lease.Session, "_", m.serial.Add(1)) }

func (m *Mart) hidden(id string) string { return sqltext.Name(m.Catalog, m.hiddenSchema(), id) }

// place is where a table is thought to be now. The suffix chooses one of its metadata tables.
func (m *Mart) place(id, suffix string) (schema, name string) {
	if public, ok := m.places.Load(id); ok {
		return m.Schema, public.(string) + suffix
	}
	return m.hiddenSchema(), id + suffix
}

func (m *Mart) current(id, suffix string) string {
	schema, name := m.place(id, suffix)
	return sqltext.Name(m.Catalog, schema, name)
}

// pinned reads a table as of its snapshot, whatever has been written since.
func (m *Mart) pinned(t ledger.Table) string {
	if t.Snapshot == 0 { // it is written once
		return m.current(t.ID, "")
	}
	return fmt.Sprint(m.current(t.ID, ""), " FOR VERSION AS OF ", t.Snapshot)
}

// publicName is the name that a table should have in the users' schema, or "". Trino knows only lower case.
func publicName(table mart.Table) string {
	if table.Object == "" || table.Hidden() {
		return ""
	}
	return keyOf(table)
}

func keyOf(table mart.Table) string { return strings.ToLower(table.Path()) }

// notePlaces records where an entry's tables are, and reports whether that is news. hidden lists
// the hidden schema, to find those that are being renamed; with nil, the entry is taken at its word.
func (m *Mart) notePlaces(entry ledger.Entry, hidden []string) (moved bool) {
	for _, t := range slices.AppendSeq(slices.Clip(entry.Retired), maps.Values(entry.Tables)) {
		was, _ := m.places.Load(t.ID)
		public := t.Public
		if hidden != nil && public == "" {
			public = publicName(t.Name)
		}
		if public == "" || slices.Contains(hidden, t.ID) {
			m.places.Delete(t.ID)
			moved = moved || was != nil
		} else {
			m.places.Store(t.ID, public)
			moved = moved || was != public
		}
	}
	return moved
}

func (m *Mart) tablesIn(ctx context.Context, schema string) ([]string, error) {
	rows, err := m.client.Texts(ctx, "SHOW TABLES FROM "+sqltext.Name(m.Catalog, schema))
	return append([]string{}, slices.Concat(rows...)...), err
}

// relocate looks for the tables that a writer has renamed.
func (m *Mart) relocate(ctx context.Context) (moved bool) {
	entry, err := m.ledger.Latest(ctx)
	if err != nil {
		return false
	}
	hidden, err := m.tablesIn(ctx, m.hiddenSchema())
	return err == nil && m.notePlaces(entry, hidden)
}

// tries bounds how often a statement is run. The waits between them double from a second.
const tries = 5

// begun is the error of a read that has handed on rows, and so cannot be repeated.
type begun struct{ error }

func (b begun) Unwrap() error { return b.error }

// persist runs repeatable work until it succeeds, or fails for a reason that will not pass.
func (m *Mart) persist(ctx context.Context, work func() error) error {
	for try, looked := 1, false; ; try++ {
		err := work()
		_, final := errors.AsType[begun](err)
		switch {
		case err == nil || final || try == tries:
			return err
		case trino.Named(err, "TABLE_NOT_FOUND") || strings.Contains(err.Error(), "snapshot ID does not exist"):
			if !m.relocate(ctx) && looked {
				return fmt.Errorf("%w; if a refresh has just replaced the table, run this again; "+
					"else another program has dropped it or expired its snapshot, so `tidemark drop` the object and refresh", err)
			}
			looked = true
		case trino.Transient(err):
			select {
			case <-time.After(time.Second << (try - 1)):
			case <-ctx.Done():
				return ctx.Err()
			}
		default:
			return err
		}
	}
}

// refused reports whether Trino ended a statement with an error that will not pass by itself.
func refused(err error) bool {
	failure, ok := errors.AsType[*trino.Error](err)
	return ok && failure.Name != "" && !trino.Transient(err)
}

// exec runs a statement that does no harm when repeated.
func (m *Mart) exec(ctx context.Context, format string, args ...any) error {
	return m.persist(ctx, func() error {
		_, err := m.client.Exec(ctx, fmt.Sprintf(format, args...))
		return err
	})
}

// head returns a table's current snapshot and the one before it.
func (m *Mart) head(ctx context.Context, id string) (snapshot, parent int64, err error) {
	var rows [][]string
	err = m.persist(ctx, func() (err error) {
		rows, err = m.client.Texts(ctx, "SELECT snapshot_id, parent_id FROM "+m.current(id, "$history")+" WHERE is_current_ancestor")
		return err
	})
	for _, row := range rows {
		if !slices.ContainsFunc(rows, func(child []string) bool { return child[1] == row[0] }) {
			snapshot, _ = strconv.ParseInt(row[0], 10, 64)
			parent, _ = strconv.ParseInt(row[1], 10, 64) // the first has none
		}
	}
	if err == nil && snapshot == 0 {
		err = fmt.Errorf("the table %s has no snapshot", m.current(id, ""))
	}
	return snapshot, parent, err
}

// keptRows reports whether a snapshot is known to have only rewritten files, as compaction does.
func (m *Mart) keptRows(ctx context.Context, id string, snapshot int64) bool {
	rows, err := m.client.Texts(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE snapshot_id = %d AND operation = 'replace'", m.current(id, "$snapshots"), snapshot))
	return err == nil && len(rows) > 0
}

// checkWriter keeps a session that was overtaken away from the tables, their names and the log.
func (m *Mart) checkWriter(ctx context.Context) error {
	if !m.lease.Writer {
		return errReadOnly
	}
	entry, err := m.ledger.Latest(ctx)
	if err == nil && entry.Writer != m.lease.Session {
		return ledger.ErrOvertaken
	} else if err == nil && m.unsure.Load() && entry.Number > m.latest().Number {
		return errors.New("a commit that seemed to fail was made after all; run this again, or restart `serve`")
	}
	return err
}

// restore makes a table's pinned snapshot its current one.
func (m *Mart) restore(ctx context.Context, t ledger.Table) error {
	snapshot, _, err := m.head(ctx, t.ID)
	if err != nil || snapshot == t.Snapshot {
		return err
	}
	if err := m.checkWriter(ctx); err != nil {
		return err
	}
	schema, name := m.place(t.ID, "")
	return m.exec(ctx, "CALL %s.system.rollback_to_snapshot(%s, %s, %d)", sqltext.Name(m.Catalog), sqltext.String(schema), sqltext.String(name), t.Snapshot)
}

// unregister takes a hidden table out of the catalog, if it is there, and leaves its files.
func (m *Mart) unregister(ctx context.Context, id string) error {
	return m.persist(ctx, func() error {
		_, err := m.client.Exec(ctx, fmt.Sprintf("CALL %s.system.unregister_table(%s, %s)", sqltext.Name(m.Catalog), sqltext.String(m.hiddenSchema()), sqltext.String(id)))
		if trino.Named(err, "NOT_FOUND") || trino.Named(err, "TABLE_NOT_FOUND") { // the metastore's word, or the engine's
			return nil
		}
		return err
	})
}

// destroy removes a hidden table and its folder. DROP TABLE would delete the files
// of whichever table has the name, which a writer that was overtaken may have given to a live one.
func (m *Mart) destroy(ctx context.Context, id string) error {
	if err := m.unregister(ctx, id); err != nil {
		return err
	}
	return m.ledger.Remove(ctx, folderOf(id))
}

// release destroys, in the background, one of the session's tables that has not become the mart's.
func (m *Mart) release(id string) {
	if m.unsure.Load() || m.latest().Holds(id) {
		return
	}
	m.dropping.Go(func() error {
		if m.destroy(context.Background(), id) != nil {
			m.untidy.Store(true)
		}
		return nil
	})
}
