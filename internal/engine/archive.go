package engine

import (
	"context"
	"fmt"
	"strings"
	"time"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/tree"
	"tidemark/internal/project"
	"tidemark/internal/schema"
)

// ListArchive gives the deleted keys of these objects, or of all, oldest first.
func (e *Engine) ListArchive(ctx context.Context, r NamesRequest, to Rows) error {
	return e.listArchive(ctx, r, "(%s)", to)
}

// LatestArchived gives the 200 keys that were deleted last, newest first.
func (e *Engine) LatestArchived(ctx context.Context, r NamesRequest, to Rows) error {
	return e.listArchive(ctx, r, `(SELECT * FROM (%s) ORDER BY batch DESC, object, "key" LIMIT 200)`, to)
}

func (e *Engine) listArchive(ctx context.Context, r NamesRequest, relation string, to Rows) error {
	names, err := e.resolve(r.Names)
	if err != nil {
		return err
	}
	return e.withLoader(ctx, reading, func(l *load.Loader) error {
		query, err := l.ArchiveQuery(ctx, names)
		if err != nil {
			return err
		}
		return streamRows(ctx, l.Mart, fmt.Sprintf(relation, query), load.ArchiveColumns(schema.JSON), false, to)
	})
}

// ClearArchiveRequest asks to forget deleted keys.
type ClearArchiveRequest struct {
	Names []string `json:"names,omitempty"` // empty for all
	// Before keeps the keys deleted since this date or time, which is in the mart's zone unless it says otherwise.
	Before string `json:"before,omitempty"`
}

// ClearArchive returns a record in which Deleted counts the keys forgotten.
func (e *Engine) ClearArchive(ctx context.Context, r ClearArchiveRequest) (record mart.Record, err error) {
	names, err := e.resolve(r.Names)
	if err != nil {
		return record, err
	}
	err = e.withLoader(ctx, writing, func(l *load.Loader) error {
		before, err := parseMoment(r.Before, l.Mart.TimeZone())
		if err != nil {
			return err
		}
		objects := tree.Map(names, l.Graph.Node)
		record, err = l.ClearArchives(ctx, load.Request{Objects: objects, Command: "archive clear", User: e.user}, before)
		return err
	})
	return record, err
}

// parseMoment gives the zero time for "".
func parseMoment(text, zone string) (time.Time, error) {
	location, err := time.LoadLocation(zone)
	if err != nil || text == "" {
		return time.Time{}, err
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07"} {
		if moment, err := time.ParseInLocation(layout, strings.Replace(text, "T", " ", 1), location); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, project.Problemf("%q is not a date; write it as 2026-03-31 or 2026-03-31 18:00:00", text)
}

// Archived is how many deleted keys an object's archive holds.
type Archived struct {
	Name string `json:"name"`
	Keys int64  `json:"keys"`
}

// CountArchives leaves out the objects whose archive is empty.
func (e *Engine) CountArchives(ctx context.Context, _ Nothing) ([]Archived, error) {
	counts := []Archived{}
	err := e.withLoader(ctx, reading, func(l *load.Loader) error {
		states, err := l.States(ctx)
		for _, node := range l.Graph.Nodes {
			if keys := states[node.Name].Archived; keys > 0 {
				counts = append(counts, Archived{node.Name, keys})
			}
		}
		return err
	})
	return counts, err
}
