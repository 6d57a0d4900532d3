package load

import (
	"context"
	"fmt"

	"tidemark/internal/mart"
)

// amend does the same work on each of the request's objects, in one batch that reads no source.
func (l *Loader) amend(ctx context.Context, request Request, work func(*attempt, *mart.State, *mart.Load) error) (mart.Record, error) {
	r, err := l.start(ctx, request, commit)
	if err == nil {
		err = l.Mart.StartRecord(ctx, &r.record)
	}
	if err != nil {
		return mart.Record{}, err
	}
	if err := r.amendAll(ctx, work); err != nil {
		return r.abandon(ctx, mart.Failed, err)
	}
	return r.record, nil
}

func (r *run) amendAll(ctx context.Context, work func(*attempt, *mart.State, *mart.Load) error) error {
	batch, err := r.Mart.Begin(ctx)
	if err != nil {
		return err
	}
	defer batch.Discard()
	a, record := r.newAttempt(batch), r.record
	record.Status = mart.Succeeded
	for _, j := range r.jobs {
		state, load := a.next[j.Name], j.load
		if err := work(a, &state, &load); err != nil {
			return fmt.Errorf("%s: %w", j.Name, err)
		}
		a.next[j.Name], a.touched[j.Name] = state, true
		record.Objects = append(record.Objects, load)
	}
	return a.commit(ctx, record)
}
