package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source"
)

const (
	snapshotAttempts = 5
	savepoint        = "SAVEPOINT settled"
)

// snapshot is one read-only transaction, which holds a lock on each of its tables.
type snapshot struct {
	database *database
	session  *session
	helpers  []*session // nil where one could not connect
	exported string     // names the snapshot to helpers
	lost     error      // why the session is gone
	tables   []*table

	window     window   // the transactions that it may see only some of
	open       []string // the transactions that were open just before it
	visible    visibility
	log        logState
	mended     map[string]string // what was done about a table's capture just before
	server     string            // which database this is
	serverLife string            // changes when the server may have gone back in time
}

// Snapshot implements source.Source.
func (d *database) Snapshot(ctx context.Context, tables []*project.Table) (source.Snapshot, error) {
	s, err := d.snapshot(ctx, tables)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (d *database) snapshot(ctx context.Context, tables []*project.Table) (*snapshot, error) {
	session, err := d.acquire(ctx)
	if err != nil {
		return nil, err
	}
	s := &snapshot{database: d, session: session}
	var stale []string
	for range snapshotAttempts {
		s.tables = make([]*table, len(tables))
		for i, t := range tables {
			s.tables[i] = &table{Table: t}
		}
		if stale, err = s.take(ctx, stale); err != nil || stale == nil {
			break
		}
	}
	if err == nil && stale != nil {
		err = source.Transient{Err: fmt.Errorf("%s kept being truncated, rewritten or locked while the snapshot was taken; refresh again", strings.Join(stale, ", "))}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// take makes one attempt. TRUNCATE and the like hide rows even from an earlier
// snapshot, so tables are locked first. What cannot be locked beforehand, such
// as a query's tables, is checked afterwards, and returned if it came too late.
func (s *snapshot) take(ctx context.Context, alsoLock []string) (stale []string, err error) {
	if err := s.survey(ctx); err != nil {
		return nil, err
	}
	if stale, err = s.lock(ctx, alsoLock); err != nil || stale != nil {
		return stale, err
	}
	if err := s.identify(ctx); err != nil {
		return nil, err
	}
	if err := s.session.inspect(ctx, s.tables); err != nil {
		return nil, err
	}
	for _, t := range usable(s.tables) {
		t.err = s.session.checkFilter(ctx, t)
	}
	if err := cmp.Or(s.confirmLog(ctx), s.session.findTriggers(ctx, capturedBy(project.ByTrigger, s.tables))); err != nil {
		return nil, err
	}
	if err := s.probe(ctx); err != nil {
		return nil, err
	}
	if stale, err = s.session.replaced(ctx, true); err != nil || stale != nil {
		return stale, err
	}
	last := savepoint
	if slices.ContainsFunc(usable(s.tables), func(t *table) bool { return t.streams() > 1 }) {
		last = "SELECT pg_export_snapshot(); " + last
	}
	return nil, s.session.visit(ctx, last, func(c cells) { s.exported = c.text(0) })
}

// survey learns what must be known before the snapshot: what to lock, and where cursors stand.
func (s *snapshot) survey(ctx context.Context) error {
	if err := s.session.begin(ctx, "READ COMMITTED"); err != nil {
		return err
	}
	if err := s.session.inspect(ctx, s.tables); err != nil {
		return err
	}
	if err := s.surveyLog(ctx); err != nil {
		return err
	}
	return s.markCursors(ctx)
}

func (s *snapshot) lock(ctx context.Context, also []string) (deadlocked []string, err error) {
	var locked []*table
	var names, statements []string
	for _, t := range usable(s.tables) {
		if r := t.relation; r.Granted && r.Kind != "m" && r.Kind != "f" {
			locked, names = append(locked, t), append(names, r.sql())
		}
	}
	for _, name := range append(names, also...) {
		statements = append(statements, "LOCK "+name+" IN ACCESS SHARE MODE")
	}
	if err := s.session.begin(ctx, "REPEATABLE READ"); err != nil {
		return nil, err
	}
	answers, err := s.session.each(ctx, statements, keepLocks)
	if err != nil {
		return nil, err
	}
	for i, t := range locked {
		if err := answers[i].err; hasCode(err, codeLockTimeout) {
			t.err = err
		} else if hasCode(err, codeDeadlock) {
			deadlocked = append(deadlocked, names[i])
		}
	}
	return deadlocked, nil
}

// identify takes the snapshot, and notes which history of which server it belongs to.
func (s *snapshot) identify(ctx context.Context) error {
	// Hosted servers withhold some of these, so each is asked for alone.
	answers, err := s.session.each(ctx, []string{
		"SELECT pg_snapshot_xmin(s), pg_snapshot_xmax(s), to_json(ARRAY(SELECT pg_snapshot_xip(s)::text::int8)), " + logEnd + " FROM pg_current_snapshot() s",
		"SELECT oid FROM pg_database WHERE datname = current_database()",
		"SELECT system_identifier FROM pg_control_system()",
		"SELECT pg_postmaster_start_time()",                                                                // a cold copy restored
		"SELECT stats_reset FROM pg_stat_bgwriter",                                                         // a crash, which can lose commits already read
		"SELECT CASE WHEN NOT pg_is_in_recovery() THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END", // the timeline
	}, keepLocks)
	if err != nil {
		return err
	}
	if answers[0].err != nil {
		return answers[0].err
	}
	s.window = window{uint64(answers[0].int(0)), uint64(answers[0].int(1))}
	s.visible, s.log.after = visibility{High: s.window.high}, answers[0].lsn(3)
	if err := json.Unmarshal(answers[0].cells[2], &s.visible.Open); err != nil {
		return err
	}
	facts := func(answers []answer) (text string) {
		for _, a := range answers {
			text += fmt.Sprintf("%q", a.cells)
		}
		return source.Digest(text)
	}
	s.server, s.serverLife = facts(answers[1:3]), facts(answers[3:])
	return nil
}

// probe has each table's read planned, which checks it and locks all that it reads, and learns its size.
func (s *snapshot) probe(ctx context.Context) error {
	tables := usable(s.tables)
	statements := make([]string, len(tables))
	for i, t := range tables {
		sizes := "NULL"
		if t.relation.opaque() == "" && s.session.version >= firstRangeScan {
			sizes = "(SELECT string_agg((pg_relation_size(m) / current_setting('block_size')::int)::text, ' ') FROM unnest(" + oids(t.relation.Members) + ") m)"
		}
		statements[i] = fmt.Sprintf("SELECT %s, (SELECT 1 FROM (%s%s LIMIT 0) p)", sizes, selectList(t.columns), t.rows())
	}
	answers, err := s.session.each(ctx, statements, keepLocks)
	for i, a := range answers {
		t := tables[i]
		if t.err = t.blameTypes(a.err); t.err != nil {
			continue
		}
		for size := range strings.FieldsSeq(a.text(0)) {
			blocks, _ := strconv.ParseInt(size, 10, 64)
			t.blocks = append(t.blocks, blocks)
		}
	}
	return err
}

// lockedRelations selects the relations that this session has locked.
const lockedRelations = "SELECT relation FROM pg_locks WHERE locktype = 'relation' AND pid = pg_backend_pid()"

// replaced lists the locked relations whose files are not the ones that the
// snapshot knows and, if asked, those that it does not know at all.
func (s *session) replaced(ctx context.Context, unknown bool) (names []string, err error) {
	err = s.visit(ctx, fmt.Sprintf(`SELECT DISTINCT relation::regclass FROM (%s) l LEFT JOIN pg_class c ON c.oid = relation
		WHERE %t AND c.oid IS NULL OR relkind IN ('r', 'm') AND relfilenode <> 0 AND relfilenode <> pg_relation_filenode(c.oid)`, lockedRelations, unknown),
		func(c cells) { names = append(names, c.text(0)) })
	return names, err
}

// rewind undoes an error or a setting, and keeps the snapshot and its first locks.
func (s *session) rewind(ctx context.Context) error { return s.exec(ctx, "ROLLBACK TO "+savepoint) }

// recover makes the snapshot usable after a failed statement, or notes that it is lost.
func (s *snapshot) recover(ctx context.Context) {
	if err := s.session.rewind(ctx); s.session.conn.IsClosed() {
		s.lost = err
	}
}

// table returns a copy with the wanted settings, whose types a read may change.
func (s *snapshot) table(ctx context.Context, wanted *project.Table) (*table, error) {
	i := slices.IndexFunc(s.tables, func(t *table) bool { return t.Name == wanted.Name })
	if i < 0 {
		return nil, errors.New("internal: the table is not in the snapshot")
	}
	t := *s.tables[i]
	if err := cmp.Or(t.err, s.lost); err != nil {
		return nil, err
	}
	t.Table = wanted
	err := t.choose(s.session.role())
	if err == nil && wanted.Where != t.filter.sql {
		err = s.session.checkFilter(ctx, &t)
	}
	return &t, err
}

// Describe implements source.Snapshot.
func (s *snapshot) Describe(ctx context.Context, wanted *project.Table) (source.Shape, error) {
	t, err := s.table(ctx, wanted)
	if err != nil {
		return source.Shape{}, err
	}
	return t.shape(), nil
}

// Close implements source.Snapshot.
func (s *snapshot) Close() {
	for _, session := range append([]*session{s.session}, s.helpers...) {
		if session != nil {
			s.database.release(session)
		}
	}
	for _, f := range s.log.feeds {
		f.spool.Close()
	}
	s.session, s.helpers, s.lost = nil, nil, errors.New("internal: the snapshot is closed")
}
