package sqlite

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/source/trigger"
)

// position is a table's source.Position.
type position struct {
	State      state        `json:"state,omitzero"`
	Definition string       `json:"definition"`
	Blanks     []string     `json:"blanks,omitempty"` // columns whose first value will decide their type
	Capture    trigger.Mark `json:"capture,omitzero"`
}

// Read implements source.Snapshot.
func (s *snapshot) Read(ctx context.Context, request source.Request, target source.Target) (source.Outcome, error) {
	var previous, last position
	t, err := s.session.table(ctx, request.Table)
	if err = cmp.Or(err, request.Resume(&previous)); err != nil {
		return source.Outcome{}, err
	}
	_ = json.Unmarshal(request.Last, &last) // it may be absent, or another kind of source's
	r := &sqlread.Read{Table: t.Table, Request: request, Target: target, Loose: true,
		Team: sync.OnceValues(func() (sqlread.Team, error) { return s.team(ctx, t) })}
	next := position{State: s.state, Definition: source.Digest(t.Select(t.Fields))}
	unchanged := previous.State.proves(next.State) && previous.Definition == next.Definition

	if !t.keepTypes(request.Held, last.Blanks) {
		r.Notes, err = t.survey(ctx, s.session, sampleRows)
	}
	if note := s.mended[t.Name]; note != "" {
		r.Notes = append(r.Notes, note)
	}
	var feed *trigger.Feed
	captured := false
	if err == nil {
		feed, captured, err = s.byCapture(ctx, t, r, previous.Capture)
	}
	if err == nil && !captured {
		err = t.read(ctx, r, unchanged)
	}
	// One scan settles every column, so a read starts over only once.
	if misfit, ok := errors.AsType[*sqlread.MisfitError](err); ok && !t.columns[t.Shape.Columns.Index(misfit.Column.Name)].fixed {
		if r.Notes, err = t.survey(ctx, s.session, allRows); err == nil {
			err = t.read(ctx, r, false)
		}
	}
	for i, c := range t.columns {
		if c.blank {
			next.Blanks = append(next.Blanks, t.Fields[i].Name)
		}
	}
	if feed != nil {
		next.Capture = feed.Next
	}
	outcome, err := r.Outcome(next, err)
	outcome.Witnessed = feed != nil && feed.Witnessed
	return outcome, err
}

// read takes the cheapest method that is exact.
func (t *table) read(ctx context.Context, r *sqlread.Read, unchanged bool) error {
	why := "the file may have changed, and SQLite does not record where"
	switch {
	case t.volatile != "":
		return r.Whole(ctx, cmp.Or(r.WhyWhole(), fmt.Sprintf("it uses %s(), whose result may change with no write", t.volatile)))
	case unchanged && !r.Request.Compare && r.Request.WhyWhole(t.Shape) == "":
		return r.Begin(ctx, source.Plan{Extent: source.Changed, Method: "unchanged", Reason: "Nothing has been committed to the file since it was last read."})
	case r.WhyWhole() != "":
		return r.Whole(ctx, r.WhyWhole())
	case r.Request.Compare:
		why = "a comparison was asked for"
	case t.Cursor != "":
		why += "; the cursor is not used, because a writer that waits with an earlier stamp cannot be seen"
	}
	_, err := r.Compare(ctx, fingerprints{r, t.rowid}, maxBuckets, why)
	return err
}
