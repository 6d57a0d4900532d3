package trino

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/source/cursor"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
)

// position is a table's source.Position. Fingerprints need none; it holds a
// cursor's floor, and a digest of the facts under which that is valid.
type position struct {
	Floor cursor.Floor `json:"floor,omitzero"`
	Of    string       `json:"of,omitempty"`
}

// read is the reading of one table.
type read struct {
	*sqlread.Read
	table    *table
	snapshot *snapshot
	floor    cursor.Floor // empty unless the previous one still holds
	distrust string       // why the cursor cannot be relied on
}

// Read implements source.Snapshot.
func (s *snapshot) Read(ctx context.Context, request source.Request, target source.Target) (source.Outcome, error) {
	var previous position
	t, err := s.table(ctx, request.Table)
	if err = cmp.Or(err, request.Resume(&previous)); err != nil {
		return source.Outcome{}, err
	}
	r := &read{table: t, snapshot: s, Read: &sqlread.Read{
		Table: t.Table, Request: request, Target: target,
		Team: func() (sqlread.Team, error) { return sqlread.Alone(s.session), nil }, // only one statement sees one state
	}}
	next, err := r.advance(ctx, previous)
	if err == nil {
		err = r.choose(ctx)
	}
	if misfit, ok := errors.AsType[*sqlread.MisfitError](err); ok {
		err = t.columns[t.Shape.Columns.Index(misfit.Column.Name)].explainMisfit(misfit)
	}
	return r.Outcome(next, err)
}

// choose reads by the cheapest method that is exact.
func (r *read) choose(ctx context.Context) error {
	if why := r.WhyWhole(); why != "" {
		return r.Whole(ctx, why)
	}
	if why := r.WhyCompare("Trino does not tell when a row was written", r.table.unsteady, r.floor, r.distrust); why != "" {
		return r.compare(ctx, why)
	}
	c := r.table.cursor
	reason := r.floor.Reason(c.Name) + fmt.Sprintf(" It also relies on %s: no write takes more than %s to commit.", longestOption, r.snapshot.longest)
	return r.FromFloor(ctx, r.snapshot.session, reason,
		fmt.Sprintf("%s >= %s OR %[1]s IS NULL", sqltext.Column("t", c.Name), typed(c.Type, sqltext.String(r.floor.Value))))
}

// advance keeps the previous floor unless the cursor may have started over, and returns the position after the read.
func (r *read) advance(ctx context.Context, previous position) (next position, err error) {
	if r.table.cursor == nil || !r.Mode.KeepsRows() {
		return next, nil
	}
	mark, err := r.mark(ctx)
	if err != nil || mark == "" {
		return next, err
	}
	next.Of = source.Digest(fmt.Sprint(r.snapshot.address, r.Item, r.table.cursor.given, r.snapshot.longest))
	if previous.Of == next.Of && !previous.Floor.Above(mark) {
		r.floor = previous.Floor
	}
	// The transactions open at a mark go by its time, and count as open until the longest would have ended.
	now := time.Now().UTC()
	open := slices.DeleteFunc(append(slices.Clone(r.floor.Waiting), now.Format(time.RFC3339Nano)), func(id string) bool {
		marked, _ := time.Parse(time.RFC3339Nano, id)
		return now.Sub(marked) >= r.snapshot.longest
	})
	next.Floor = r.floor.Advanced(mark, open)
	return next, nil
}

// mark returns the highest cursor that is not in the future, or else sets distrust
// or finds none. A stamp with no zone may be in any zone, down to UTC-12, and its clock may go back by two hours.
func (r *read) mark(ctx context.Context) (string, error) {
	c := r.table.cursor
	switch {
	case !r.snapshot.bounded:
		r.distrust = "Trino hides open transactions, and the source's URL does not give their `" + longestOption + "`"
		return "", nil
	case !c.Type.IsMoment() && !c.Type.IsExactNumber():
		r.distrust = "Trino has it neither as an exact number nor as a time"
		return "", nil
	}
	name, all := sqltext.Column("t", c.Name), sqlread.Table{Item: r.Item}
	highest, bounds, nulls := "max("+name+")", "", "0"
	const earliestClock = "localtimestamp(0) - INTERVAL '12' HOUR - INTERVAL '1' SECOND" // it is rounded
	if c.Type.IsMoment() {
		bounds = name + " BETWEEN DATE '1900-01-01' AND localtimestamp(6)"
	}
	switch c.Type.Kind {
	case schema.Timestamp, schema.TimestampNS:
		highest = "least(" + highest + " - INTERVAL '2' HOUR, " + earliestClock + ")"
	case schema.Date:
		highest = "least(" + highest + ", CAST(" + earliestClock + " AS date))"
	}
	if len(r.Shape.Key) > 0 {
		nulls = "(SELECT count(*)" + all.Rows(name+" IS NULL") + ")"
	}
	statement := "SELECT (SELECT " + highest + all.Rows(bounds) + "), " + nulls
	r.Log(statement)
	row, err := sqlread.First(ctx, r.snapshot.session, statement)
	if err != nil {
		return "", err
	}
	if row[1] != "0" {
		r.distrust = "rows with a NULL cursor may repeat the key of an earlier row"
		return "", nil
	}
	return row[0], nil
}
