package mysql

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"tidemark/internal/project"
	"tidemark/internal/source"
)

// methods are the ways to capture. Each is given only its own tables.
var methods = map[project.Capture]method{project.ByLog: byLog{}, project.ByTrigger: byTrigger{}}

// method is source.Capturer for one way to capture, on a connection that ends with the call.
type method interface {
	// install is also called with no tables, to drop what is left over.
	install(ctx context.Context, c capture, dryRun bool) (statements []string, err error)
	acknowledge(ctx context.Context, c capture) error
	inspect(ctx context.Context, c capture) ([]source.CaptureState, error)
	// watch is called just before a snapshot begins. It may mend what is broken if the snapshot is resuming.
	watch(ctx context.Context, s *snapshot, tables []*project.Table) (follower, error)
}

// follower is a method's part in one snapshot.
type follower interface {
	// begun is called once the snapshot holds its tables.
	begun(ctx context.Context) error
	// mark returns where capture goes on after a read by any method, or a source.Unfit if it does not work.
	mark(ctx context.Context, r *read) (json.RawMessage, error)
	// follow stages the changes since a mark, or returns a source.Unfit. It may replace r.next.Mark.
	follow(ctx context.Context, r *read, since json.RawMessage) error
	close()
}

// capture is what a project captures by one method.
type capture struct {
	source.Capture
	database  *database
	session   *session
	relations map[string]*relation // by the names of the project's tables
}

// captureMark is where capture goes on from. Only its method understands it.
type captureMark struct {
	Method project.Capture `json:"method"`
	Mark   json.RawMessage `json:"mark,omitempty"`
}

// markOf returns a table's committed mark, or nil.
func markOf(t source.Captured) json.RawMessage {
	var p position
	if (source.Request{Position: t.Position}).Resume(&p) != nil || p.Capture.Method != t.Capture {
		return nil
	}
	return p.Capture.Mark
}

// uncapturable says why no method can capture a relation, or is nil.
func (r *relation) uncapturable() error {
	switch {
	case r.err != nil:
		return r.err
	case r.engine == "":
		return source.Unfit("a view cannot be captured; capture the tables that it reads and make it an entity, or remove `capture` to have it compared")
	case !r.transactional():
		return source.Unfit("the engine " + r.engine + " has no transactions; convert the table to InnoDB, or remove `capture` to have it compared")
	}
	return nil
}

// eachMethod deals a capture's tables out to the methods.
func (d *database) eachMethod(ctx context.Context, all source.Capture, work func(project.Capture, method, capture) error) error {
	s, err := d.connect(ctx, d.lockTimeout)
	if err != nil {
		return err
	}
	defer s.close()
	relations, err := s.inspect(ctx, d.config.DBName, all.Definitions())
	if err != nil {
		return err
	}
	for _, by := range slices.Sorted(maps.Keys(methods)) {
		own := slices.DeleteFunc(slices.Clone(all.Tables), func(t source.Captured) bool { return t.Capture != by })
		err = cmp.Or(err, work(by, methods[by], capture{source.Capture{Name: all.Name, Tables: own}, d, s, relations}))
	}
	return err
}

// Install implements source.Capturer.
func (d *database) Install(ctx context.Context, all source.Capture, dryRun bool) (statements []string, err error) {
	err = d.eachMethod(ctx, all, func(_ project.Capture, m method, c capture) error {
		ran, err := m.install(ctx, c, dryRun)
		statements = append(statements, ran...)
		return err
	})
	return statements, err
}

// Resume implements source.Capturer.
func (d *database) Resume(ctx context.Context, tables []*project.Table) (source.Snapshot, error) {
	return d.snapshot(ctx, tables, true)
}

// Acknowledge implements source.Capturer.
func (d *database) Acknowledge(ctx context.Context, all source.Capture) error {
	// The binary log expires by itself.
	if all.Tables = slices.DeleteFunc(slices.Clone(all.Tables), func(t source.Captured) bool { return t.Capture == project.ByLog }); len(all.Tables) == 0 {
		return nil
	}
	return d.eachMethod(ctx, all, func(_ project.Capture, m method, c capture) error { return m.acknowledge(ctx, c) })
}

// Inspect implements source.Capturer.
func (d *database) Inspect(ctx context.Context, all source.Capture) ([]source.CaptureState, error) {
	states := make([]source.CaptureState, len(all.Tables))
	return states, d.eachMethod(ctx, all, func(by project.Capture, m method, c capture) error {
		if len(c.Tables) == 0 {
			return nil
		}
		own, err := m.inspect(ctx, c)
		for i, t := range all.Tables {
			if t.Capture == by && err == nil {
				states[i], own = own[0], own[1:]
			}
		}
		return err
	})
}

// watch gives the snapshot a follower for each method in use.
func (s *snapshot) watch(ctx context.Context, tables []*project.Table) error {
	s.followers = map[project.Capture]follower{}
	for by, m := range methods {
		own := slices.DeleteFunc(slices.Clone(tables), func(t *project.Table) bool { return t.Capture != by || s.relations[t.Name].uncapturable() != nil })
		if len(own) == 0 {
			continue
		}
		f, err := m.watch(ctx, s, own)
		if err != nil {
			return err
		}
		s.followers[by] = f
	}
	return nil
}

// byCapture reads the captured changes if that is exact, and reports whether it
// did. Either way it leaves the mark from which the next read can.
func (r *read) byCapture(ctx context.Context) (done bool, err error) {
	if r.previous.Method == project.ByTrigger && r.Capture != project.ByTrigger {
		r.note(source.SwitchedOff)
	}
	if r.Capture == "" {
		return false, nil
	}
	f := r.snapshot.followers[r.Capture]
	if err = r.table.relation.uncapturable(); err == nil && f == nil {
		err = source.Unfit("it is not available for this table")
	} else if err == nil {
		r.next.Method = r.Capture
		r.next.Mark, err = f.mark(ctx, r)
	}
	when := ""
	switch {
	case err != nil:
	case r.Request.Compare, r.Request.WhyWhole(r.Shape) != "":
		return false, nil
	case r.table.unsteady != "":
		err = source.Unfit(r.table.unsteady)
	case r.previous.Method != r.Capture || r.previous.Mark == nil:
		when, err = " this time", source.Starting
	default:
		when, err = " this time", f.follow(ctx, r, r.previous.Mark)
	}
	if why, ok := errors.AsType[source.Unfit](err); ok {
		r.note(fmt.Sprintf("read without capture%s, because %s", when, why))
		return false, nil
	}
	return true, err
}

func (r *read) note(text string) {
	if !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}
