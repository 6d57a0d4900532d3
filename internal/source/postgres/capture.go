package postgres

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/jackc/pglogrepl"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/change"
)

// installation is how a table's capture stands in the catalog.
type installation struct {
	problem  string // why it records nothing, with the remedy
	mendable bool   // it was installed, and a refresh may restore it
	refusing bool   // it is published with no replica identity, so the application's updates fail
	stamp    string // changes with whatever may have interrupted it
	triggers triggerSet
	writers  []string // the transactions that were writing to the table just before the snapshot
}

// captureMark is where capture goes on from. A change is due when its transaction is
// visible now and was not then, whatever the order of the log or of the commits.
type captureMark struct {
	Method project.Capture `json:"method"`
	Stamp  string          `json:"stamp"`
	Seen   visibility      `json:"seen"`
	Table  string          `json:"table,omitempty"` // the change table
	// From is a place in the log before which no due transaction committed. That
	// holds once the Waiting ones have ended: they wrote before capture was known to work.
	From    pglogrepl.LSN `json:"from,omitempty"`
	Waiting []string      `json:"waiting,omitempty"`
}

// What happened to a row. The change tables hold these letters.
const (
	opInsert   = 'i'
	opDelete   = 'd'
	opBefore   = 'b' // an update; of a key, only where it changed
	opAfter    = 'a'
	opTruncate = 't'
	opUnknown  = '?' // a change that lacks some of the columns
)

// feed is a table's captured changes that the snapshot sees.
type feed struct {
	columns []attribute // of each image
	spool   change.Spool
	record  []byte
	from    pglogrepl.LSN // where the log goes on after them
}

func (f *feed) add(op byte, transaction uint64, image change.Image) error {
	f.record = append(binary.LittleEndian.AppendUint64(append(f.record[:0], op), transaction), image...)
	return f.spool.Write(f.record)
}

// each visits the changes that an earlier snapshot did not see.
func (f *feed) each(since visibility, visit func(op byte, image change.Image) error) error {
	return f.spool.Each(func(record []byte) error {
		if since.sees(binary.LittleEndian.Uint64(record[1:])) {
			return nil
		}
		return visit(record[0], record[9:])
	})
}

// identifying returns the columns that name a changed row: its key, or else all.
func (t *table) identifying() []attribute {
	return slices.DeleteFunc(slices.Clone(t.relation.Attributes), func(a attribute) bool { return len(t.key) > 0 && !slices.Contains(t.key, a.Name) })
}

// uncapturable says why no method can capture the table, or is empty.
func (t *table) uncapturable() string {
	const instead = "; capture the tables that it reads and make it an entity, or remove `capture` to have it compared"
	switch r := t.relation; {
	case r.Kind == "v":
		return "a view cannot be captured" + instead
	case r.Kind == "m":
		return "a materialized view cannot be captured" + instead
	case !r.Granted:
		return "capture needs SELECT on the whole table; grant that, or remove `capture`"
	case t.withoutXmin() != "":
		return "capture cannot see all of its changes (" + t.withoutXmin() + "); remove `capture` to have it compared"
	}
	return ""
}

func capturedBy(method project.Capture, tables []*table) []*table {
	return slices.DeleteFunc(usable(tables), func(t *table) bool { return t.Capture != method || t.uncapturable() != "" })
}

func membersOf(tables []*table) (members []member) {
	for _, t := range tables {
		members = append(members, t.relation.Members...)
	}
	return members
}

// byCapture reads the captured changes if that is exact, and reports whether it
// did. Either way it leaves the mark from which the next read can.
func (r *read) byCapture(ctx context.Context) (done bool, err error) {
	if r.Capture == "" {
		if r.previous.Capture != nil {
			r.note(source.SwitchedOff)
		}
		return false, nil
	}
	if r.snapshot.mended[r.Name] != "" {
		r.note(r.snapshot.mended[r.Name])
	}
	if problem := cmp.Or(r.uncapturable(), r.installed.problem); problem != "" {
		r.note("read without capture, because " + problem)
		return false, nil
	}
	r.next = r.freshMark()
	if r.request.Compare || r.mustReadWhole() != "" {
		return false, nil
	}
	if err = r.continuity(); err == nil {
		err = r.captured(ctx)
	}
	_, misfit := errors.AsType[*misfitError](err)
	_, refused := errors.AsType[serverError](err)
	_, passing := errors.AsType[source.Transient](err)
	if _, expected := errors.AsType[source.Unfit](err); passing || !expected && !refused && !misfit {
		return true, err
	}
	if !misfit && !r.witnessed { // the other method meets a misfit again, unless its row is gone
		r.note("read without capture this time, because " + err.Error())
	}
	return false, r.snapshot.session.rewind(ctx)
}

func (r *read) note(text string) {
	if !slices.Contains(r.notes, text) {
		r.notes = append(r.notes, text)
	}
}

// freshMark is the mark after a read by another method.
func (r *read) freshMark() *captureMark {
	s, was := r.snapshot, r.previous.Capture
	mark := &captureMark{Method: r.Capture, Stamp: r.installed.stamp, Seen: s.visible, Table: r.installed.triggers.name}
	if r.positionOnly() && len(r.key) == 0 { // the rows that follow may be of later states, and would be counted twice
		mark.Stamp = ""
	}
	if r.Capture == project.ByLog {
		mark.From, mark.Waiting = s.log.before, r.installed.writers
		if mark.Waiting != nil && was != nil && was.Waiting != nil && was.Stamp == mark.Stamp && r.drift.doubt() == "" && was.From >= s.log.confirmed {
			mark.From = was.From
			mark.Waiting = slices.DeleteFunc(slices.Clone(was.Waiting), func(id string) bool { return !slices.Contains(r.installed.writers, id) })
		}
	}
	return mark
}

// continuity returns why the captured changes may not be all that happened since the last read.
func (r *read) continuity() error {
	was := r.previous.Capture
	altered := func(m member) bool { return r.previous.Members[m.OID].Layout != m.Layout }
	switch {
	case r.drift.doubt() != "":
		return source.Unfit(r.drift.doubt())
	case r.filter.unsteady != "":
		return source.Unfit(r.filter.unsteady)
	case was == nil || was.Method != r.Capture || was.Stamp == "" || len(was.Waiting) > 0:
		return source.Starting
	case r.drift.attached != nil || len(r.previous.Members) != len(r.relation.Members):
		return source.Unfit("partitions were attached or detached")
	case was.Stamp != r.installed.stamp:
		return source.Unfit("it was disabled, changed or installed anew, and may have missed changes")
	case slices.ContainsFunc(r.relation.Members, altered):
		return source.Unfit("the table was altered")
	}
	return nil
}

func (r *read) captured(ctx context.Context) error {
	if r.Capture == project.ByLog {
		f, err := r.logged(ctx)
		if err != nil {
			return err
		}
		r.next.From, r.next.Waiting = f.from, nil
		return r.follow(ctx, f)
	}
	f := &feed{columns: r.identifying()}
	defer f.spool.Close()
	if err := r.triggered(ctx, f); err != nil {
		return err
	}
	return r.follow(ctx, f)
}

// marks returns the committed marks of the tables captured by a method.
func marks(capture source.Capture, method project.Capture) (marks []*captureMark) {
	for _, t := range capture.Tables {
		if mark := markOf(t); mark != nil && mark.Method == method {
			marks = append(marks, mark)
		}
	}
	return marks
}

// markOf returns nil for a table that will start afresh, and so needs nothing kept.
func markOf(t source.Captured) *captureMark {
	var p position
	if (source.Request{Position: t.Position}).Resume(&p) != nil || p.Capture == nil || p.Capture.Method != t.Capture {
		return nil
	}
	return p.Capture
}

// Acknowledge implements source.Capturer.
func (d *database) Acknowledge(ctx context.Context, capture source.Capture) error {
	logged, triggered := marks(capture, project.ByLog), marks(capture, project.ByTrigger)
	if logged == nil && triggered == nil {
		return nil
	}
	s, err := d.acquire(ctx)
	if err != nil {
		return err
	}
	defer d.release(s)
	return cmp.Or(s.consume(ctx, capture.Name, triggered), s.advance(ctx, capture.Name, logged))
}
