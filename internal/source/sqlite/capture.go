package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/source/trigger"
)

const beginWriting = "BEGIN IMMEDIATE"

func markOf(t source.Captured) trigger.Mark {
	var p position
	_ = source.Request{Position: t.Position}.Resume(&p) // with no mark, nothing has been seen
	return p.Capture
}

// write runs statements in one transaction.
func (d database) write(ctx context.Context, statements []string) error {
	s, err := d.open(ctx, writing)
	if err != nil {
		return err
	}
	defer s.close()
	_, err = trigger.Run(ctx, s, transaction(statements))
	return err
}

func transaction(statements []string) []string {
	return slices.Concat([]string{beginWriting}, statements, []string{"COMMIT"})
}

// Install implements source.Capturer.
func (d database) Install(ctx context.Context, capture source.Capture, dryRun bool) ([]string, error) {
	s, err := d.snapshot(ctx, false)
	if err != nil {
		return nil, err
	}
	sets, catalog, err := s.session.triggerSets(ctx, capture.Name, capture.Definitions())
	if s.Close(); err != nil {
		return nil, err
	}
	for i, g := range sets {
		if g.Obstacle != "" {
			return nil, fmt.Errorf("%s: %s", capture.Tables[i].Name, g.Obstacle)
		}
	}
	plan := catalog.Plan(sets)
	if plan == nil {
		return nil, nil
	}
	if !dryRun {
		if err := d.write(ctx, plan); err != nil {
			return nil, err
		}
	}
	return transaction(plan), nil
}

// Resume implements source.Capturer.
func (d database) Resume(ctx context.Context, tables []*project.Table) (source.Snapshot, error) {
	s, err := d.snapshot(ctx, true)
	if err != nil {
		return nil, err
	}
	if tables = slices.DeleteFunc(slices.Clone(tables), func(t *project.Table) bool { return t.Capture == "" }); len(tables) == 0 {
		return s, nil
	}
	sets, _, _ := s.session.triggerSets(ctx, tables[0].CaptureName, tables) // each read meets an error again
	if !slices.ContainsFunc(sets, (*trigger.Set).Mendable) {
		return s, nil
	}
	s.Close()
	mended := map[string]string{}
	for i, g := range sets {
		if g.Mendable() {
			mended[tables[i].Name] = g.Mended(d.write(ctx, g.Renewal()))
		}
	}
	if s, err = d.snapshot(ctx, true); err != nil {
		return nil, err
	}
	s.mended = mended
	return s, nil
}

// Acknowledge implements source.Capturer.
func (d database) Acknowledge(ctx context.Context, capture source.Capture) (err error) {
	for _, t := range capture.Tables {
		if mark := markOf(t); mark.Seen.Count > 0 {
			err = cmp.Or(err, d.consume(ctx, mark))
		}
	}
	return err
}

func (d database) consume(ctx context.Context, mark trigger.Mark) error {
	s, err := d.open(ctx, writing)
	if err != nil {
		return err
	}
	defer s.close()
	return trigger.Consume(ctx, s, mark, beginWriting, func(changes string, ids []string) string {
		return fmt.Sprintf("DELETE FROM %s WHERE %s IN (%s)", changes, trigger.ID, strings.Join(ids, ","))
	})
}

// Inspect implements source.Capturer.
func (d database) Inspect(ctx context.Context, capture source.Capture) ([]source.CaptureState, error) {
	s, err := d.snapshot(ctx, false)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	sets, _, err := s.session.triggerSets(ctx, capture.Name, capture.Definitions())
	if err != nil {
		return nil, err
	}
	states := make([]source.CaptureState, len(sets))
	for i, g := range sets {
		if states[i], err = g.State(ctx, s.session, markOf(capture.Tables[i])); err != nil {
			return nil, err
		}
		states[i].Method = capture.Tables[i].Capture
	}
	return states, nil
}

// byCapture reads the captured changes if that is exact, and reports whether it
// did. It returns the feed, with the mark for the next read, wherever capture works.
func (s *snapshot) byCapture(ctx context.Context, t *table, r *sqlread.Read, since trigger.Mark) (f *trigger.Feed, done bool, err error) {
	if t.Capture == "" {
		if since.Changes != "" {
			r.Notes = append(r.Notes, source.SwitchedOff)
		}
		return nil, false, nil
	}
	when := ""
	f, err = s.session.feed(ctx, t, r, since)
	unsteady := source.Unsteady(t.Where, func(name string) (exists, steady bool) { return t.available.Has(name), t.available.Has(name) })
	switch {
	case err != nil:
	case r.Request.Compare, r.Request.WhyWhole(t.Shape) != "":
		return f, false, nil
	case unsteady != "" || t.volatile != "":
		err = source.Unfit(cmp.Or(unsteady, "its condition uses "+t.volatile+", so rows may enter or leave with no write"))
	default:
		when, err = " this time", f.Follow(ctx)
	}
	if why, ok := errors.AsType[source.Unfit](err); ok {
		r.Notes = append(r.Notes, fmt.Sprintf("read without capture%s, because %s", when, why))
		return f, false, nil
	}
	return f, true, err
}
