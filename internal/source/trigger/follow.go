package trigger

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
)

// maxUnindexed is how many keys are worth looking for where no index may find them.
const maxUnindexed = 2000

// Feed is the reading of one table's changes.
type Feed struct {
	*sqlread.Read
	Session sqlread.Session
	// Next is the mark after the read. The caller sets its Changes, Stamp and Storage.
	Next Mark
	// Enforced tells that the source keeps the key unique, NULLs aside.
	Enforced bool
	// Vanishing names what may have removed rows with no trigger, if anything. It is set after Survey.
	Vanishing string
	// Typed tells that the change table's columns compare as the table's do.
	Typed bool
	// Join, which needs Typed, joins the table to the keys on its left, for a planner that might scan it otherwise.
	Join string
	// Witnessed is set where capture saw rows being removed.
	Witnessed bool

	since   Mark
	backlog *backlog
}

// Survey completes the next mark, which holds after a read by any method.
func (f *Feed) Survey(ctx context.Context, since Mark) (err error) {
	if f.backlog, err = readBacklog(ctx, f.Session, f.Next.Changes, since); err != nil {
		return err
	}
	f.since, f.Next.Receipt, f.Next.Seen = since, f.backlog.receipt, f.backlog.all
	// A backfill first reads no rows. Those that follow may be of later states, and would be counted twice.
	if len(f.Shape.Key) == 0 && source.PositionOnly(f.Where) {
		f.Next.Stamp = ""
	}
	return nil
}

// Wrote reports whether Survey found a row inserted or updated.
func (f *Feed) Wrote() bool { return f.backlog.due[Insert]+f.backlog.due[After] > 0 }

// Follow stages the changes that Survey found, or returns a source.Unfit.
func (f *Feed) Follow(ctx context.Context) error {
	b := f.backlog
	switch {
	case f.since.Stamp == "":
		return source.Starting
	case f.since.Stamp != f.Next.Stamp:
		return source.Unfit("definitions at the source have changed, and the triggers may have missed changes")
	case !b.continuous:
		return source.Unfit("its changes do not go on from the last read; the source was restored, the mart is an older copy, or another mart uses the same `capture_name`")
	case f.since.Storage != f.Next.Storage:
		f.Witnessed = true
		return source.Unfit("the table or a partition was truncated, exchanged or rebuilt")
	case b.due[Unknown] > 0:
		return source.Unfit("the triggers could not record some rows")
	}
	f.Witnessed = b.due[Delete] > 0
	follow := f.followKeys
	if len(f.Shape.Key) == 0 {
		follow = f.followRows
	}
	err := follow(ctx)
	if _, misfit := errors.AsType[*sqlread.MisfitError](err); misfit { // the other method meets it again, unless its row is gone
		return source.Unfit("a changed value does not fit its column's type")
	}
	return err
}

// recorded is the change table, under the name by which the table's columns and filter are read.
func (f *Feed) recorded(filter string) *sqlread.Table {
	return &sqlread.Table{Item: f.Next.Changes + " t", Filter: filter}
}

func (f *Feed) begin(ctx context.Context, extent source.Extent, how, statement string) error {
	return f.Begin(ctx, source.Plan{Extent: extent, Method: string(project.ByTrigger), Reason: "A change table, filled by triggers, " + how + ".", Statement: statement})
}

// followKeys fetches the changed keys from the snapshot. Doing so twice does no harm.
func (f *Feed) followKeys(ctx context.Context) error {
	mirror, changes := !f.Mode.KeepsRows(), f.backlog.changes()
	statement := f.lookup()
	if changes > 0 {
		if err := f.checkKeys(ctx); err != nil {
			return err
		}
	}
	err := f.begin(ctx, source.Changed, "names the keys that changed, and their rows are fetched from the snapshot", statement)
	if err == nil && changes > 0 && mirror {
		err = f.net(ctx, f.Pick(f.Shape.Columns.Pick(f.Shape.Key...)), "", func(op byte) int64 {
			if op == Delete || op == Before || f.Where != "" {
				return -1
			}
			return 0
		})
	}
	if err == nil && changes > 0 {
		stream := f.Stream(f.Fields, f.Target.Rows(ctx))
		err = stream.Close(f.Session.Query(ctx, statement, stream.Add))
	}
	if err != nil || !mirror {
		return err
	}
	return f.recount(ctx)
}

var isChange = fmt.Sprintf("%s <> %d", ID, receiptID)

// lookup selects each row whose key was recorded, once.
func (f *Feed) lookup() string {
	if f.Join == "" || !f.Enforced {
		key := sqltext.List(f.Shape.Key, sqltext.Backquoted)
		return f.Select(f.Fields, fmt.Sprintf("(%s) IN (SELECT %[1]s FROM %s WHERE %s)", key, f.Next.Changes, isChange))
	}
	var renamed, matches []string // so that the filter's names stay unambiguous
	for i, name := range f.Shape.Key {
		renamed = append(renamed, fmt.Sprintf("%s AS tidemark_%d", sqlread.Name(name), i))
		matches = append(matches, fmt.Sprintf("t.%s = tidemark_%d", sqlread.Name(name), i))
	}
	joined := sqlread.Table{Filter: f.Filter,
		Item: fmt.Sprintf("(SELECT DISTINCT %s FROM %s WHERE %s) changed %s", strings.Join(renamed, ", "), f.Next.Changes, isChange, f.Join)}
	return joined.Select(f.Fields, matches...)
}

// checkKeys returns a source.Unfit unless looking up the changed keys finds all the rows that they stand for.
func (f *Feed) checkKeys(ctx context.Context) error {
	for _, name := range f.Shape.Key {
		for retyped := range f.Types {
			if strings.EqualFold(name, retyped) {
				return source.Unfit(sqlread.MergedKeys)
			}
		}
	}
	if !f.Enforced && f.backlog.changes() > maxUnindexed {
		return source.Unfit("many rows changed, and no index proves the key unique")
	}
	rows, err := sqlread.All(ctx, f.Session, "SELECT 1"+f.recorded("").Rows(isChange, f.nullKey())+" LIMIT 1")
	if err == nil && rows != nil {
		return source.Unfit("a changed key holds NULL")
	}
	return err
}

func (f *Feed) nullKey() string {
	return "(" + sqltext.Join(f.Shape.Key, " OR ", func(name string) string { return "t." + sqlread.Name(name) + " IS NULL" }) + ")"
}

// followRows nets the rows of a table with no key.
func (f *Feed) followRows(ctx context.Context) error {
	due, appended := &f.backlog.due, f.Mode == project.Append
	weights := [256]int64{Insert: 1, After: 1, Delete: -1, Before: -1}
	switch {
	case f.Where != "" && !f.Typed && f.backlog.changes() > 0:
		return source.Unfit("it has a condition and no key")
	case appended && f.Where != "" && due[After] > 0:
		return source.Unfit("an update may have brought rows within its condition")
	case appended:
		weights = [256]int64{Insert: 1}
	}
	err := f.begin(ctx, source.Added, "holds the rows that were added and removed, which are netted", f.recorded(f.Filter).Select(f.Fields))
	if err == nil && f.backlog.changes() > 0 {
		err = f.net(ctx, f.Fields, f.Filter, func(op byte) int64 { return weights[op] })
	}
	switch {
	case err != nil:
		return err
	case !appended:
		return f.recount(ctx)
	case due[Delete] > 0 || f.Vanishing != "": // the loader must learn when the source has shrunk
		_, err = f.Count(ctx, f.Session)
	}
	return err
}

// recount finds out whether rows have gone with no trigger. All others are staged, so the numbers tell.
func (f *Feed) recount(ctx context.Context) error {
	if f.Vanishing == "" {
		return nil
	}
	if len(f.Shape.Key) > 0 {
		rows, err := sqlread.All(ctx, f.Session, "SELECT 1"+f.Rows(f.nullKey())+" LIMIT 1")
		if err != nil {
			return err
		}
		if !f.Enforced || rows != nil {
			return source.Unfit(f.Vanishing + " fires no trigger, and under a key that may repeat, counting cannot show what it removed")
		}
	}
	held, err := f.Target.Count(ctx)
	if err != nil {
		return err
	}
	total, err := f.Count(ctx, f.Session)
	if err == nil && total != held {
		f.Witnessed = true
		return source.Unfit("rows have gone with no trigger firing, as by " + f.Vanishing)
	}
	return err
}

// each visits the due changes' values of these columns.
func (f *Feed) each(ctx context.Context, columns []sqlread.Column, filter string, visit func(op byte, row []driver.Value) error) error {
	statement := f.recorded(filter).Select(append([]sqlread.Column{{Expr: ID}, {Expr: Op}}, columns...))
	f.Log(statement)
	return f.Session.Query(ctx, statement, func(row []driver.Value) error {
		if id := number(row[0]); id == receiptID || f.backlog.loaded.has(id) {
			return nil
		}
		return visit(sqlread.Text(nil, row[1])[0], row[2:])
	})
}
