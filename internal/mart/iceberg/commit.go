package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/ledger"
	"tidemark/internal/sqltext"
)

var errReadOnly = errors.New("the mart is open for reading only")

// Commit makes one entry in the ledger. What follows that cannot undo it, and is finished by the next writer if need be.
func (b *batch) Commit(ctx context.Context, states []mart.State, record mart.Record) error {
	m := b.mart
	if b.failed != nil {
		return b.failed
	} else if !m.lease.Writer {
		return errReadOnly
	}
	compacted, err := b.compact(ctx)
	if err != nil {
		return b.fail(err)
	}
	m.committing.Lock()
	defer m.committing.Unlock()
	entry := b.applyTo(m.latest())
	if err := errors.Join(copyStates(states, entry.States), ctx.Err()); err != nil {
		return b.fail(err)
	}
	if entry.LastBatch, entry.Record = max(entry.LastBatch, record.Batch), &record; record.Idle {
		entry.Record = nil
	}
	ctx = context.WithoutCancel(ctx) // once begun, a commit is seen through, so that its outcome is known
	if err := m.append(ctx, entry, b.local); err != nil {
		return b.fail(err)
	}
	b.written = nil
	b.Discard()
	if err = errors.Join(m.saveRecord(ctx, record), m.settle(ctx)); err == nil {
		err = m.expire(ctx, compacted)
	}
	if m.unsettled = nil; err != nil {
		m.unsettled = fmt.Errorf("batch %d is committed, but the work that follows a commit failed, and is left to the next: %w", record.Batch, err)
	}
	return nil
}

// applyTo gives an entry the tables that the batch has changed. Another batch may have committed others since this one began.
func (b *batch) applyTo(before ledger.Entry) ledger.Entry {
	entry, public := before.Clone(), map[string]string{}
	for _, t := range before.Tables {
		public[t.ID] = t.Public
	}
	for key := range b.changed {
		if t, exists := b.tables[key]; exists {
			t.Public = public[t.ID]
			entry.Tables[key] = t
		} else {
			delete(entry.Tables, key)
		}
	}
	for key := range b.changed {
		if t, existed := before.Tables[key]; existed && !entry.Holds(t.ID) {
			entry.Retired = append(entry.Retired, ledger.Table{ID: t.ID, Public: t.Public})
		}
	}
	return entry
}

// copyStates goes through JSON, so that no caller shares a map or a slice with the ledger.
func copyStates(states []mart.State, into map[string]mart.State) error {
	encoded, err := json.Marshal(states)
	var copies []mart.State
	if err == nil {
		err = json.Unmarshal(encoded, &copies)
	}
	for _, state := range copies {
		delete(into, strings.ToLower(state.Name))
	}
	for _, state := range copies {
		if state.Kind != "" {
			into[strings.ToLower(state.Name)] = state
		}
	}
	return err
}

func statesOf(entry ledger.Entry) (map[string]mart.State, error) {
	copies, states := map[string]mart.State{}, map[string]mart.State{}
	err := copyStates(slices.Collect(maps.Values(entry.States)), copies)
	for _, state := range copies {
		states[state.Name] = state
	}
	return states, err
}

// append makes the next entry, and commits with it any changes to the tables' models.
func (m *Mart) append(ctx context.Context, entry ledger.Entry, models mart.Batch) (err error) {
	entry.Number++
	if err := m.ledger.Append(ctx, entry); err != nil {
		m.unsure.Store(true)
		return fmt.Errorf("commit to %s: %w", m.ledger.URL(""), err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if models != nil {
		err = models.Commit(ctx, nil, mart.Record{Idle: true})
	}
	if err != nil { // the session stays an entry behind, and so can make no other
		m.unsure.Store(true)
		return err
	}
	if m.entry = entry; m.unsure.Swap(false) { // the number was free, so the earlier try had failed
		m.untidy.Store(true)
	}
	return nil
}

// settle brings the names in the users' schema in line with the ledger, and drops retired tables. Each
// step is repeatable, and is noted before the next, so that a name never stands for either of two tables.
func (m *Mart) settle(ctx context.Context) error {
	withdraw := func(t ledger.Table) (string, bool) { return "", t.Public != "" && t.Public != publicName(t.Name) }
	publish := func(t ledger.Table) (string, bool) { return publicName(t.Name), t.Public != publicName(t.Name) }
	for _, step := range []func(ledger.Table) (string, bool){withdraw, publish} {
		if err := m.rename(ctx, step); err != nil {
			return err
		}
	}
	entry := m.latest().Clone()
	if len(entry.Retired) == 0 || m.open.Load() > 0 {
		return nil
	}
	if err := inParallel(entry.Retired, func(t ledger.Table) error { return m.destroy(ctx, t.ID) }); err != nil {
		return err
	}
	entry.Retired = nil
	return m.append(ctx, entry, nil)
}

// rename moves each table that is due to a public name or, for "", to the hidden schema.
func (m *Mart) rename(ctx context.Context, step func(ledger.Table) (public string, due bool)) error {
	entry := m.latest().Clone()
	var moves [][2]ledger.Table
	move := func(t ledger.Table) ledger.Table {
		if public, due := step(t); due {
			moves = append(moves, [2]ledger.Table{t, {ID: t.ID, Public: public}})
			t.Public = public
		}
		return t
	}
	for key, t := range entry.Tables {
		entry.Tables[key] = move(t)
	}
	for i, t := range entry.Retired {
		entry.Retired[i] = move(t)
	}
	if len(moves) == 0 {
		return nil
	}
	name := func(t ledger.Table) string {
		if t.Public == "" {
			return m.hidden(t.ID)
		}
		return m.publicSchema() + "." + sqltext.Name(t.Public)
	}
	err := inParallel(moves, func(move [2]ledger.Table) error {
		return m.exec(ctx, "ALTER TABLE IF EXISTS %s RENAME TO %s", name(move[0]), name(move[1]))
	})
	if err != nil {
		return err
	}
	m.notePlaces(entry, nil)
	return m.append(ctx, entry, nil)
}

// inParallel runs a few small statements at a time.
func inParallel[T any](items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(4)
	for _, item := range items {
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}
