package engine

import (
	"context"
	"time"

	"tidemark/internal/mart"
)

// Log returns batches with their steps, newest first.
func (e *Engine) Log(ctx context.Context, filter mart.RecordFilter) (records []mart.Record, err error) {
	if filter.Object != "" {
		if filter.Object, err = e.project.Resolve(filter.Object); err != nil {
			return nil, err
		}
	}
	err = e.withMart(ctx, reading, func(m mart.Mart) (err error) {
		records, err = m.Records(ctx, filter)
		return err
	})
	return records, err
}

// ClearLogRequest asks to forget one batch or, for 0, all.
type ClearLogRequest struct {
	Batch int64 `json:"batch,omitempty"`
}

// Cleared counts the batches forgotten.
type Cleared struct {
	Batches int64 `json:"cleared"`
}

// ClearLog leaves the batches that are still running.
func (e *Engine) ClearLog(ctx context.Context, r ClearLogRequest) (cleared Cleared, err error) {
	err = e.withMart(ctx, writing, func(m mart.Mart) error {
		cleared.Batches, err = m.ClearRecords(ctx, r.Batch, time.Now().AddDate(100, 0, 0))
		return err
	})
	return cleared, err
}
