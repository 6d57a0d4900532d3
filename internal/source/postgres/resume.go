package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source"
)

// Resume implements source.Capturer.
func (d *database) Resume(ctx context.Context, tables []*project.Table) (source.Snapshot, error) {
	s, err := d.snapshot(ctx, tables)
	if err != nil {
		return nil, err
	}
	broken := slices.DeleteFunc(usable(s.tables), func(t *table) bool { return !t.installed.mendable })
	if len(broken) == 0 {
		return s, nil
	}
	mended, outcomes := map[string]string{}, map[string]error{}
	for _, t := range broken {
		part := t.installed.triggers.name // the slot has none
		if t.installed.refusing {
			part = t.relation.sql()
		}
		if _, tried := outcomes[part]; !tried {
			outcomes[part] = s.mend(ctx, t)
		}
		if mended[t.Name] = "capture was interrupted, and has been restored: " + t.installed.cause(); outcomes[part] != nil {
			mended[t.Name] = fmt.Sprintf("capture could not be restored: %v", outcomes[part])
		}
	}
	s.Close()
	if s, err = d.snapshot(ctx, tables); err != nil {
		return nil, err
	}
	s.mended = mended
	return s, nil
}

// cause is the problem without its remedy.
func (i installation) cause() string {
	cause, _, _ := strings.Cut(i.problem, ";")
	return cause
}

// mend ends the snapshot's transaction.
func (s *snapshot) mend(ctx context.Context, t *table) error {
	plan := s.log.renewal(t.CaptureName, briefWait)
	switch {
	case t.installed.refusing:
		u, err := s.session.findSetup(ctx, source.Capture{Name: t.CaptureName, Tables: []source.Captured{{Table: t.Table}}})
		if err != nil {
			return err
		}
		if obstacles := u.obstacles(u.tables[0]); obstacles != nil {
			return errors.New(obstacles[0])
		}
		plan = u.identityPlan(u.tables[0])
	case t.Capture == project.ByTrigger:
		if err := s.session.begin(ctx, "READ COMMITTED"); err != nil {
			return err
		}
		stored, err := s.session.storedTables(ctx, t.CaptureName, []*table{t})
		if err != nil {
			return err
		}
		plan = t.installed.triggers.completion(t, stored, s.session.role())
	}
	_, err := s.session.script(ctx, plan)
	if hasCode(err, codeDenied) {
		return errors.New("the role lacks the right; " + askAdministrator)
	}
	return err
}
