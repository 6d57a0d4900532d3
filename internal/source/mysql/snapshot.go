package mysql

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
)

const snapshotAttempts = 8

// snapshot is one read-only transaction, which holds a metadata lock on each of its tables.
type snapshot struct {
	database  *database
	session   *session
	helpers   []*session           // proven to see the same state
	relations map[string]*relation // by the names of the project's tables
	survey    survey
	resuming  bool // for a refresh that will commit
	followers map[project.Capture]follower
}

// Snapshot implements source.Source.
func (d *database) Snapshot(ctx context.Context, tables []*project.Table) (source.Snapshot, error) {
	return d.snapshot(ctx, tables, false)
}

func (d *database) snapshot(ctx context.Context, tables []*project.Table, resuming bool) (source.Snapshot, error) {
	session, err := d.connect(ctx, d.lockTimeout)
	if err != nil {
		return nil, err
	}
	s := &snapshot{database: d, session: session, resuming: resuming}
	if err := s.take(ctx, tables); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *snapshot) take(ctx context.Context, tables []*project.Table) (err error) {
	if s.relations, err = s.session.inspect(ctx, s.database.config.DBName, tables); err != nil {
		return err
	}
	if err := s.surveyCursors(ctx, tables); err != nil {
		return err
	}
	s.recruit(ctx)
	if err := s.watch(ctx, tables); err != nil {
		return err
	}
	for attempt, settled := 0, false; !settled; attempt++ {
		if attempt == snapshotAttempts {
			return source.Transient{Err: errors.New("tables kept being renamed or altered while the snapshot was taken; refresh again")}
		}
		if settled, err = s.beginAndLock(ctx); err != nil {
			return err
		}
	}
	// Only now can the tables' columns no longer change.
	var locked []*project.Table
	for _, t := range tables {
		if s.relations[t.Name].err == nil {
			locked = append(locked, t)
		}
	}
	described, err := s.session.inspect(ctx, s.database.config.DBName, locked)
	maps.Copy(s.relations, described)
	for _, f := range s.followers {
		if err == nil {
			err = f.begun(ctx)
		}
	}
	return err
}

// beginAndLock takes the snapshot and then the locks. InnoDB itself refuses a
// table rebuilt in between, but one that was filled and renamed into place would
// read as half filled, so the attempt holds only if no such statement began.
func (s *snapshot) beginAndLock(ctx context.Context) (settled bool, err error) {
	renames := func() (map[string]string, error) {
		return s.session.show(ctx, "STATUS", "Com_rename_table", "Com_alter_table")
	}
	before, err := renames()
	if err != nil {
		return false, err
	}
	if err := s.beginTogether(ctx); err != nil {
		return false, err
	}
	for _, r := range s.relations {
		if r.err != nil {
			continue
		}
		if r.err = s.session.lock(ctx, r); fatal(ctx, r.err) {
			return false, r.err
		}
	}
	after, err := renames()
	return maps.Equal(before, after), err
}

// lock holds off changes to the definition of all that a relation reads, until the transaction ends.
func (s *session) lock(ctx context.Context, r *relation) error {
	_, err := sqlread.All(ctx, s, "SELECT 1 FROM "+r.item+" LIMIT 0")
	return err
}

func (s *snapshot) table(ctx context.Context, wanted *project.Table) (*table, error) {
	return s.session.table(ctx, wanted, cmp.Or(s.relations[wanted.Name], &relation{err: errors.New("internal: the table is not in the snapshot")}))
}

// Describe implements source.Snapshot.
func (s *snapshot) Describe(ctx context.Context, wanted *project.Table) (source.Shape, error) {
	t, err := s.table(ctx, wanted)
	if err != nil {
		return source.Shape{}, err
	}
	return t.Shape, s.session.parser(ctx)(t.Select(t.Fields))
}

// Range implements source.Ranger.
func (s *snapshot) Range(ctx context.Context, wanted *project.Table, name string) (low, high string, err error) {
	t, err := s.table(ctx, wanted)
	if err != nil {
		return "", "", err
	}
	at, err := sqlread.Find(t.relation.shape(), name)
	if err != nil {
		return "", "", err
	}
	c, finite := t.relation.attributes[at].column(), ""
	if c.Type.IsMoment() {
		finite = c.isRealDate()
	}
	return t.Range(ctx, s.session, c.Column, finite)
}

// Close implements source.Snapshot.
func (s *snapshot) Close() {
	for _, f := range s.followers {
		f.close()
	}
	s.dismiss()
	s.session.close()
}
