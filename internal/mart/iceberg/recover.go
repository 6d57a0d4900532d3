package iceberg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/ledger"
	"tidemark/internal/sqltext"
)

// recover clears up after the sessions that ended badly, and finishes the last commit. previous was the writer.
func (m *Mart) recover(ctx context.Context, previous string) error {
	sessions, err := m.ledger.Sessions(ctx)
	if err != nil {
		return err
	}
	var ended []ledger.Lease
	for _, session := range sessions {
		lease, err := m.ledger.Lease(ctx, session)
		if err != nil {
			return err
		}
		if session != m.lease.Session && (session == previous || lease.Ended()) {
			ended = append(ended, lease)
		}
	}
	if err := inParallel(ended, func(lease ledger.Lease) error { return m.stopStatements(ctx, lease.Session) }); err != nil {
		return err
	}
	if err := m.recoverLog(ctx); err != nil {
		return err
	}
	if err := m.settle(ctx); errors.Is(err, errMisnamed) {
		m.unsettled = err
	} else if err != nil {
		return fmt.Errorf("finish the mart's last commit: %w", err)
	}
	if slices.ContainsFunc(ended, func(lease ledger.Lease) bool { return lease.Writer }) {
		if err := inParallel(slices.Collect(maps.Values(m.entry.Tables)), func(t ledger.Table) error { return m.undo(ctx, t) }); err != nil {
			return fmt.Errorf("undo an unfinished batch: %w", err)
		}
	}
	return inParallel(ended, func(lease ledger.Lease) error { return m.sweep(ctx, lease.Session) })
}

// undo passes over a table that another program has dropped or expired, so that the others
// can be refreshed and its object dropped. The table's own next write reports the fault.
func (m *Mart) undo(ctx context.Context, t ledger.Table) error {
	if err := m.restore(ctx, t); !refused(err) {
		return err
	}
	return nil
}

// Strayed implements mart.Pinned.
func (b *batch) Strayed(ctx context.Context, table mart.Table, undo bool) (bool, error) {
	t := b.tables[keyOf(table)]
	snapshot, _, err := b.mart.head(ctx, t.ID)
	strayed := err == nil && snapshot != t.Snapshot
	if strayed && undo {
		err = b.mart.restore(ctx, t)
	}
	return strayed, err
}

// stopStatements ends what a dead session began, which the cluster would else finish and commit.
func (m *Mart) stopStatements(ctx context.Context, session string) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		var running [][]string
		err := m.persist(ctx, func() (err error) {
			running, err = m.client.Texts(ctx, `SELECT query_id FROM system.runtime.queries WHERE state NOT IN ('FINISHED', 'FAILED') AND source = `+sqltext.String(sourceOf(session)))
			return err
		})
		if err != nil || len(running) == 0 {
			return err
		}
		for _, row := range running { // one may end by itself first
			err = m.exec(ctx, "CALL system.runtime.kill_query(%s, 'its Tidemark has ended')", sqltext.String(row[0]))
		}
		if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("the query %s of a Tidemark that has ended is still running; kill it, or let this user do so", running[0][0]), err)
		}
	}
}

// sweep removes the tables and files of a session that are not the mart's.
func (m *Mart) sweep(ctx context.Context, session string) error {
	folders, err := m.ledger.List(ctx, tablesFolder)
	if err != nil {
		return err
	}
	hidden, err := m.tablesIn(ctx, m.hiddenSchema())
	if err != nil {
		return err
	}
	ids := slices.Compact(slices.Sorted(slices.Values(append(folders, hidden...))))
	left := slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, session+"_") || m.entry.Holds(id) })
	if err := inParallel(left, func(id string) error { return m.destroy(ctx, id) }); err != nil {
		return fmt.Errorf("remove what an unfinished batch left: %w", err)
	}
	return errors.Join(os.RemoveAll(spoolOf(session)), m.ledger.Forget(ctx, session))
}
