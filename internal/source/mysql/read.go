package mysql

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"tidemark/internal/source"
	"tidemark/internal/source/cursor"
	"tidemark/internal/source/sqlread"
)

// position is a table's source.Position. Fingerprints need none; it holds a
// cursor's floor, and the facts under which that is valid.
type position struct {
	Floor      cursor.Floor `json:"floor,omitzero"`
	Life       life         `json:"life,omitzero"`
	Definition string       `json:"definition,omitempty"`
	Storage    string       `json:"storage,omitempty"`
	Capture    captureMark  `json:"capture,omitzero"`
}

// read is the reading of one table.
type read struct {
	*sqlread.Read
	table    *table
	snapshot *snapshot
	mark     mark
	floor    cursor.Floor // empty unless the previous one still holds

	previous, next captureMark
	witnessed      bool // capture saw rows being removed
}

// Read implements source.Snapshot.
func (s *snapshot) Read(ctx context.Context, request source.Request, target source.Target) (source.Outcome, error) {
	var previous position
	t, err := s.table(ctx, request.Table)
	if err = cmp.Or(err, request.Resume(&previous)); err != nil {
		return source.Outcome{}, err
	}
	t.keepScales(request.Held)
	r := &read{table: t, snapshot: s, previous: previous.Capture, mark: s.survey.marks[t.Name], Read: &sqlread.Read{
		Table: t.Table, Request: request, Target: target, Estimate: t.relation.rows,
		Team: sync.OnceValues(func() (sqlread.Team, error) { return s.team(ctx, t) }),
	}}
	if t.relation.transactional() { // a query's values need not have the form that its columns state
		r.Pack = t.pack
	}
	next := r.advance(previous)
	err = r.choose(ctx)
	if misfit, ok := errors.AsType[*sqlread.MisfitError](err); ok && t.columns[t.Shape.Columns.Index(misfit.Column.Name)].measured {
		if changed, failure := t.measure(ctx, s.session); failure != nil {
			err = failure
		} else if changed {
			err = r.choose(ctx)
		}
	}
	next.Capture = r.next
	outcome, err := r.Outcome(next, err)
	outcome.Witnessed = r.witnessed
	return outcome, err
}

// advance keeps the previous floor unless the cursor may have started over, and returns the position after the read.
func (r *read) advance(previous position) position {
	survey, m := r.snapshot.survey, r.mark
	if m.value == "" || m.distrust != "" || m.of != r.table.relation.definition() {
		return position{}
	}
	next := position{Life: survey.life, Definition: m.of, Storage: m.storage}
	if survey.life.continues(previous.Life) && previous.Definition == m.of && previous.Storage == m.storage && !previous.Floor.Above(m.value) {
		r.floor = previous.Floor
	}
	if next.Floor = r.floor; survey.listed {
		next.Floor.Waiting = successors(r.floor.Waiting, survey.open)
		next.Floor = next.Floor.Advanced(m.value, survey.open)
	}
	return next
}

// choose reads by the cheapest method that is exact.
func (r *read) choose(ctx context.Context) error {
	if done, err := r.byCapture(ctx); done {
		return err
	}
	if why := r.WhyWhole(); why != "" {
		return r.Whole(ctx, why)
	}
	if why := r.WhyCompare("MySQL does not record when a row was written", r.table.unsteady, r.floor, r.mark.distrust); why != "" {
		return r.compare(ctx, why)
	}
	return r.FromFloor(ctx, r.snapshot.session, r.floor.Reason(r.table.cursor.Name), r.table.cursor.fromFloor(r.floor.Value))
}
