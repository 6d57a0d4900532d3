package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/filestamp"
	"tidemark/internal/source/sqlread"
)

const (
	lockTimeout   = 20 * time.Second
	walHeaderSize = 32
)

// snapshot is one read transaction.
type snapshot struct {
	session *session
	helpers []*session        // proven to see the same state
	state   state             // zero where it cannot be told
	mended  map[string]string // notes on capture, by the table's name
}

// state tells the contents of a database from any others that it has had.
type state struct {
	File filestamp.Stamp `json:"file"`
	// A write-ahead log's header holds random salts, under which its committed frames never change.
	Log    string `json:"log,omitempty"`
	Frames string `json:"frames,omitempty"`
}

func (s state) proves(later state) bool { return s.File.Proves(later.File) && s == later }

// Snapshot implements source.Source.
func (d database) Snapshot(ctx context.Context, _ []*project.Table) (source.Snapshot, error) {
	s, err := d.snapshot(ctx, true)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// snapshot waits for a writer that keeps readers out.
func (d database) snapshot(ctx context.Context, withHelpers bool) (*snapshot, error) {
	for deadline := time.Now().Add(lockTimeout); ; {
		s := &snapshot{}
		err := s.take(ctx, d, withHelpers)
		if err == nil {
			return s, nil
		}
		if s.Close(); !errors.Is(err, errLocked) || time.Now().After(deadline) {
			return nil, err
		}
	}
}

// take relies on data_version: where a connection finds the same number before
// and within its transaction, nothing was committed in between.
func (s *snapshot) take(ctx context.Context, d database, withHelpers bool) error {
	info, err := os.Stat(string(d))
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return fmt.Errorf("there is no file %s; check the path in the source's URL", d)
	} else if err != nil {
		return err
	}
	if s.session, err = d.connect(ctx); err != nil {
		return err
	}
	before, err := s.session.version(ctx)
	if err != nil {
		return err
	}
	candidates := map[*session]string{}
	for i := 1; withHelpers && i < sqlread.Streams(info.Size()); i++ {
		if helper, err := d.connect(ctx); err == nil {
			s.helpers = append(s.helpers, helper)
			candidates[helper], _ = helper.version(ctx)
		}
	}
	logged, known := s.session.logState(ctx)
	within, err := s.session.begin(ctx)
	if err != nil {
		return err
	}
	// A file that was replaced meanwhile may not be the one that is open.
	now, err := os.Stat(string(d))
	same := err == nil && os.SameFile(info, now)
	if logged.File = filestamp.Of(info); same && known && within == before && logged.File == filestamp.Of(now) {
		s.state = logged
	}
	s.helpers = nil
	for helper, before := range candidates {
		if within, err := helper.begin(ctx); same && err == nil && within == before {
			s.helpers = append(s.helpers, helper)
		} else {
			helper.close()
		}
	}
	return nil
}

// logState reads how far the write-ahead log, if any, is committed. The file's
// size and times cannot tell, since a commit shows only after it is written.
func (s *session) logState(ctx context.Context) (logged state, known bool) {
	row, err := sqlread.First(ctx, s, "PRAGMA wal_checkpoint(NOOP)") // only reports
	if err != nil || row[0] != "0" {
		return logged, false
	}
	if sqlread.Integer(row[1]) <= 0 {
		return logged, true
	}
	header, err := readStart(s.conn.GetFilename("main")+"-wal", walHeaderSize) // SQLite holds no lock on this file
	return state{Log: fmt.Sprintf("%x", header), Frames: row[1]}, err == nil
}

// team returns the connections that will scan a table, with ranges of its rowid.
func (s *snapshot) team(ctx context.Context, t *table) (sqlread.Team, error) {
	team := sqlread.Alone(s.session)
	if t.rowid == "" || t.volatile != "" || s.helpers == nil {
		return team, nil
	}
	ends, err := sqlread.First(ctx, s.session, fmt.Sprintf("SELECT (SELECT min(%s) FROM %s), (SELECT max(%[1]s) FROM %[2]s)", t.rowid, t.Item))
	if err != nil || uint64(sqlread.Integer(ends[1])-sqlread.Integer(ends[0])) < parallelRows {
		return team, err
	}
	for _, helper := range s.helpers {
		team.Sessions = append(team.Sessions, helper)
	}
	team.CutEvenly(t.rowid, sqlread.Integer(ends[0]), sqlread.Integer(ends[1]))
	return team, nil
}

// parallelRows is the least span of rowids that is worth dividing.
const parallelRows = 50_000

// Describe implements source.Snapshot.
func (s *snapshot) Describe(ctx context.Context, wanted *project.Table) (source.Shape, error) {
	t, err := s.session.table(ctx, wanted)
	if err != nil {
		return source.Shape{}, err
	}
	_, err = t.survey(ctx, s.session, sampleRows)
	return t.Shape, err
}

// Range implements source.Ranger. Stray values of another sort are left out.
func (s *snapshot) Range(ctx context.Context, wanted *project.Table, name string) (low, high string, err error) {
	one := project.Table{Name: wanted.Name, Schema: wanted.Schema, Relation: wanted.Relation, Query: wanted.Query, Where: wanted.Where, Key: []string{}}
	t, err := s.session.table(ctx, &one)
	if err == nil {
		_, err = t.survey(ctx, s.session, sampleRows)
	}
	if err != nil {
		return "", "", err
	}
	at, err := sqlread.Find(t.Shape.Columns, name)
	if err != nil {
		return "", "", err
	}
	c, finite := t.Fields[at], "%s > -9e999 AND %[1]s < 9e999"
	if c.Type.Width() == 0 && t.columns[at].guide.Width() > 0 {
		c.Type = t.columns[at].guide
	}
	// Dates are text, whatever the column's type.
	if dated := "%s GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*'"; c.Type.IsMoment() || c.Type == text {
		c.Type, finite = timestamp, dated
	}
	return t.Range(ctx, s.session, c, fmt.Sprintf(finite, c.Expr))
}

// Close implements source.Snapshot.
func (s *snapshot) Close() {
	for _, session := range append(s.helpers, s.session) {
		if session != nil {
			session.close()
		}
	}
}
