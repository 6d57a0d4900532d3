package iceberg

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/ledger"
)

// batchLog is the session's view of the ledger's log. DuckDB is shown the records that are asked for, and answers from those.
type batchLog struct {
	sync.Mutex
	last    int64          // the highest batch number given
	running map[int64]bool // this session's unfinished batches
	shown   map[int64]bool // false where DuckDB's copy is out of date
}

// recoverLog adds the record of the last commit, which a kill may have kept out of the log, and finds the last number given.
func (m *Mart) recoverLog(ctx context.Context) error {
	if m.entry.Record != nil {
		if err := m.ledger.Log(ctx, *m.entry.Record); err != nil {
			return err
		}
	}
	batches, err := m.ledger.Batches(ctx)
	if m.log.last = m.entry.LastBatch; len(batches) > 0 {
		m.log.last = max(m.log.last, batches[len(batches)-1].Batch)
	}
	m.log.running = map[int64]bool{}
	return err
}

// StartRecord implements mart.Log.
func (m *Mart) StartRecord(ctx context.Context, record *mart.Record) error {
	if err := m.checkWriter(ctx); err != nil {
		return err
	}
	m.log.Lock()
	defer m.log.Unlock()
	m.log.last++
	record.Batch, record.Status, m.log.running[m.log.last] = m.log.last, mart.Running, true
	return m.ledger.Log(ctx, *record)
}

func (m *Mart) saveRecord(ctx context.Context, record mart.Record) error {
	m.log.Lock()
	defer m.log.Unlock()
	if record.Batch == 0 {
		return nil
	}
	if record.Status != mart.Running {
		delete(m.log.running, record.Batch)
	}
	if m.log.shown[record.Batch] {
		m.log.shown[record.Batch] = false
	}
	return m.ledger.Log(ctx, record)
}

// Records implements mart.Log.
func (m *Mart) Records(ctx context.Context, filter mart.RecordFilter) ([]mart.Record, error) {
	if err := m.show(ctx, filter); err != nil {
		return nil, err
	}
	return m.local.Records(ctx, filter)
}

// show brings DuckDB's bookkeeping up to date, as far as a filter can reach.
func (m *Mart) show(ctx context.Context, filter mart.RecordFilter) error {
	entry := m.latest()
	m.log.Lock()
	defer m.log.Unlock()
	batches, err := m.ledger.Batches(ctx)
	if err != nil {
		return err
	}
	gone := maps.Clone(m.log.shown)
	for _, b := range batches {
		delete(gone, b.Batch)
	}
	if filter.Limit > 0 && filter == (mart.RecordFilter{Limit: filter.Limit}) {
		batches = batches[max(0, len(batches)-filter.Limit):]
	}
	records, err := m.ledger.Read(ctx, slices.DeleteFunc(batches, func(b ledger.Logged) bool {
		return m.log.shown[b.Batch] || filter.Batch != 0 && b.Batch != filter.Batch
	}))
	if err != nil {
		return err
	}
	for i, record := range records {
		if record.Status == mart.Running {
			records[i] = m.asItStands(ctx, record, entry)
		}
	}
	for batch := range gone {
		records = append(records, mart.Record{Batch: batch, Idle: true})
	}
	if err := m.local.Show(ctx, slices.Collect(maps.Values(entry.States)), records); err != nil {
		return err
	}
	if m.log.shown == nil {
		m.log.shown = map[int64]bool{}
	}
	for _, record := range records {
		if m.log.shown[record.Batch] = true; record.Idle {
			delete(m.log.shown, record.Batch)
		}
	}
	return nil
}

// asItStands tells what became of a batch that the log has as running.
func (m *Mart) asItStands(ctx context.Context, record mart.Record, entry ledger.Entry) mart.Record {
	if entry.Record != nil && entry.Record.Batch == record.Batch {
		record = *entry.Record
	}
	live := m.log.running[record.Batch]
	if !m.lease.Writer {
		writer, err := m.ledger.Lease(ctx, entry.Writer)
		live = err == nil && !writer.Ended() && !record.StartedAt.Before(writer.Since)
	}
	if record.Status == mart.Running && !live {
		record.Status = mart.Interrupted
	}
	return record
}

// ClearRecords implements mart.Log.
func (m *Mart) ClearRecords(ctx context.Context, batch int64, before time.Time) (int64, error) {
	m.committing.Lock()
	defer m.committing.Unlock()
	m.log.Lock()
	defer m.log.Unlock()
	batches, err := m.ledger.Batches(ctx)
	batches = slices.DeleteFunc(batches, func(b ledger.Logged) bool {
		return !b.StartedAt.Before(before) || m.log.running[b.Batch] || batch != 0 && b.Batch != batch
	})
	if err != nil || len(batches) == 0 {
		return 0, err
	}
	entry := m.latest() // which must neither bring a record back, nor let a number be given again
	entry.Record, entry.LastBatch = nil, m.log.last
	if err := m.append(ctx, entry, nil); err != nil {
		return 0, err
	}
	return int64(len(batches)), m.ledger.Clear(ctx, batches)
}
