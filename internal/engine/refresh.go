package engine

import (
	"context"
	"strings"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/publish"
)

// RefreshRequest asks to refresh objects and what they read.
type RefreshRequest struct {
	Names      []string `json:"names,omitempty"` // empty for all
	Full       bool     `json:"full,omitempty"`  // applies to the objects named, not to what they read
	AllowEmpty bool     `json:"allow_empty,omitempty"`
	DryRun     bool     `json:"dry_run,omitempty"`
	User       string   `json:"user,omitempty"` // for the log
}

// Refreshed is the record of a batch, and what became of the outputs of its objects.
type Refreshed struct {
	mart.Record
	Outputs []publish.Report `json:"outputs,omitempty"`
}

// Refresh returns the batch's record, in which single objects and outputs may have failed.
// The record of a dry run has no batch number.
func (e *Engine) Refresh(ctx context.Context, r RefreshRequest, progress func(load.Progress)) (record Refreshed, err error) {
	names, err := e.resolve(r.Names)
	if err != nil {
		return record, err
	}
	request := load.Request{Full: map[string]bool{}, AllowEmpty: r.AllowEmpty, Command: r.command(), User: r.User, Progress: progress}
	for _, name := range names {
		request.Full[name] = r.Full
	}
	err = e.withLoader(ctx, access(r.DryRun), func(l *load.Loader) (err error) {
		request.Objects = l.Graph.WithInputs(names)
		if err = e.checkSources(request.Objects); err != nil {
			return err
		}
		if r.DryRun {
			record.Record, err = dryRun(ctx, l, request)
		} else if record.Record, err = l.Refresh(ctx, request); err == nil {
			record.Outputs = e.publishAfter(ctx, l, record.Record)
		}
		return err
	})
	return record, err
}

func (r RefreshRequest) command() string {
	words := append([]string{"refresh"}, r.Names...)
	if r.Full {
		words = append(words, "--full")
	}
	if r.AllowEmpty {
		words = append(words, "--allow-empty")
	}
	return strings.Join(words, " ")
}

func dryRun(ctx context.Context, l *load.Loader, request load.Request) (mart.Record, error) {
	record := mart.Record{Command: request.Command + " --dry-run", User: request.User, Status: mart.Succeeded}
	outlooks, err := l.Preview(ctx, request, load.Changes)
	for _, o := range outlooks {
		if o.Error != "" {
			record.Status = mart.Failed
		} else if o.Pending && !o.Changed() {
			o.Notes = append(o.Notes, "would be refreshed; its rows are counted only then")
		}
		record.Objects = append(record.Objects, o.Load)
	}
	return record, err
}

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
