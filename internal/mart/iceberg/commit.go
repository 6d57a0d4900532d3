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
)

var errReadOnly = errors.New("the mart is open for reading only")

// Commit makes one entry in the ledger. What follows that cannot undo it, and is finished by the next writer if need be.
func (b *batch) Commit(ctx context.Context, states []mart.State, record mart.Record) error {
	m := b.mart
	if b.Wait() != nil || b.failed != nil {
		return b.failed
	} else if !m.lease.Writer {
		return errReadOnly
	}
	compacted, err := b.compact(ctx, record)
	if err != nil {
		return b.fail(err)
	}
	m.committing.Lock()
	defer m.committing.Unlock()
	if m.unsettled != nil && len(b.changed) > 0 { // a table can be retired only once its name is known
		if err := m.settle(ctx); err != nil && !errors.Is(err, errMisnamed) {
			return b.fail(fmt.Errorf("finish the mart's last commit: %w", err))
		}
	}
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

// inParallel runs a few small statements at a time.
func inParallel[T any](items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(4)
	for _, item := range items {
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}
