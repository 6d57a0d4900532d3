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
	if err := r.within(ctx, func(a *attempt) error { return a.amendAll(ctx, work) }); err != nil {
		return r.abandon(ctx, mart.Failed, err)
	}
	return r.record, nil
}

func (a *attempt) amendAll(ctx context.Context, work func(*attempt, *mart.State, *mart.Load) error) error {
	record := a.record
	record.Status = mart.Succeeded
	for _, j := range a.jobs {
		state, load := a.next[j.Name], j.load
		if err := work(a, &state, &load); err != nil {
			return fmt.Errorf("%s: %w", j.Name, err)
		}
		a.next[j.Name], a.touched[j.Name] = state, true
		record.Objects = append(record.Objects, load)
	}
	return a.commit(ctx, record)
}
