package iceberg

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"tidemark/internal/mart"
)

// Receive implements mart.Receiver, for a mart in DuckDB.
func (m *Mart) Receive(ctx context.Context, from mart.Mart, tables []mart.Table, copied func(mart.Table, int64)) error {
	if len(m.latest().Tables) > 0 {
		return fmt.Errorf("the mart %s holds objects already; name a new schema, or drop them", m.Address)
	}
	states, err := from.States(ctx)
	if err != nil {
		return err
	}
	records, err := from.Records(ctx, mart.RecordFilter{})
	if err != nil {
		return err
	}
	b, err := m.begin(ctx)
	if err != nil {
		return err
	}
	defer b.Discard()
	for _, table := range tables {
		if err := b.checkFree(ctx, table); err != nil {
			return err
		}
		sent, err := b.send(ctx, from, from.Name(table))
		if err == nil {
			err = b.put(ctx, table, sent)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", table.Path(), err)
		}
		copied(table, sent.Rows)
	}
	// An output finds its place by the log, and a generation is a batch's number, which no later batch may have again.
	if _, err := m.ClearRecords(ctx, 0, time.Now()); err != nil {
		return err
	}
	if err := m.ledger.Log(ctx, records...); err != nil {
		return err
	}
	last, err := mart.Counts(ctx, from, mart.Reserved+".mart", "max(last_batch)")
	if err != nil {
		return err
	}
	m.log.last = max(m.log.last, last[0])
	record := mart.Record{Command: "move", StartedAt: time.Now().UTC().Truncate(time.Microsecond)}
	if err := m.StartRecord(ctx, &record); err != nil {
		return err
	}
	record.Status, record.FinishedAt = mart.Succeeded, time.Now().UTC()
	return b.Commit(ctx, slices.Collect(maps.Values(states)), record)
}
