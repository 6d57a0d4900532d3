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

// ClearLog forgets one batch or, for 0, all, and returns how many.
func (e *Engine) ClearLog(ctx context.Context, batch int64) (cleared int64, err error) {
	err = e.withMart(ctx, writing, func(m mart.Mart) error {
		cleared, err = m.ClearRecords(ctx, batch, time.Now().AddDate(100, 0, 0))
		return err
	})
	return cleared, err
}
