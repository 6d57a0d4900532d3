package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// slot is the state of a replication slot.
type slot struct {
	exists, lost bool
	foreign      bool // another database's, or not made for pgoutput
	confirmed    pglogrepl.LSN
	retained     int64
}

// logState is what a snapshot knows of the write-ahead log.
type logState struct {
	slot
	before, after pglogrepl.LSN // its end, before and after the snapshot was taken

	decoded bool
	feeds   map[string]*feed // by the project's name of the table
	err     error
}

func (c cells) lsn(i int) pglogrepl.LSN {
	lsn, _ := pglogrepl.ParseLSN(c.text(i)) // NULL reads as 0
	return lsn
}

func (c cells) bool(i int) bool { return c.text(i) == "t" }

const logEnd = "CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_insert_lsn() END"

func (s *session) slot(ctx context.Context, name string) (found slot, err error) {
	err = s.visit(ctx, `SELECT wal_status = 'lost', (database, plugin) IS DISTINCT FROM (current_database(), 'pgoutput'::name), confirmed_flush_lsn,
		`+logEnd+` - restart_lsn FROM pg_replication_slots WHERE slot_name = `+sqltext.String(name), func(c cells) {
		found = slot{true, c.bool(0), c.bool(1), c.lsn(2), c.int(3)}
	})
	return found, err
}

// published returns a stamp for each table all of whose changes a publication has.
func (s *session) published(ctx context.Context, name string) (map[uint32]string, error) {
	whole := ""
	if s.version >= 15 {
		whole = "prqual IS NULL AND prattrs IS NULL"
	}
	stamps := map[uint32]string{}
	return stamps, s.visit(ctx, "SELECT prrelid, concat_ws(':', p.xmin, r.oid, r.xmin) FROM pg_publication p JOIN pg_publication_rel r ON prpubid = p.oid"+
		sqltext.Where("pubname = "+sqltext.String(name), publishesAll, whole), func(c cells) { stamps[uint32(c.int(0))] = c.text(1) })
}

const publishesAll = "pubinsert AND pubupdate AND pubdelete AND pubtruncate AND NOT pubviaroot"

func (s *session) findPublished(ctx context.Context, tables []*table) error {
	if len(tables) == 0 {
		return nil
	}
	stamps, err := s.published(ctx, tables[0].CaptureName)
	if err != nil {
		return err
	}
	unidentified, err := s.unidentified(ctx, tables)
	for _, t := range tables {
		stamp := stamps[t.relation.OID]
		if t.relation.Kind != "p" || stamp == "" {
			for _, m := range t.relation.Members {
				if stamp += "," + stamps[m.OID]; m.Kind != "p" && stamps[m.OID] == "" {
					t.installed.problem = "it is not installed for this table, or for one of its partitions; " + source.RunInstall
				}
			}
		}
		t.installed.stamp = source.Digest(stamp)
		if slices.ContainsFunc(t.relation.Members, func(m member) bool { return unidentified[m.OID] && stamps[m.OID]+stamps[t.relation.OID] != "" }) {
			t.installed.problem = "the table lost its primary key or replica identity, which makes the server refuse its updates and deletes; " + source.RunInstall
			t.installed.mendable, t.installed.refusing = true, true
		}
	}
	return err
}

// unidentified returns the tables and partitions that have no replica identity.
func (s *session) unidentified(ctx context.Context, tables []*table) (map[uint32]bool, error) {
	found := map[uint32]bool{}
	return found, s.visit(ctx, "SELECT oid FROM pg_class c"+sqltext.Where("oid = ANY ("+oids(membersOf(tables))+")", "relkind = 'r'", "relreplident <> 'f'",
		"NOT EXISTS (SELECT FROM pg_index WHERE "+identityIndex+")"), func(c cells) { found[uint32(c.int(0))] = true })
}

// surveyLog reads the slot, then the end of the log, then who is writing. A writer
// keeps its lock until it is visible, so the snapshot sees all others that committed before that end.
func (s *snapshot) surveyLog(ctx context.Context) (err error) {
	tables := capturedBy(project.ByLog, s.tables)
	if len(tables) == 0 {
		return nil
	}
	if err := s.session.findPublished(ctx, tables); err != nil {
		return err
	}
	if s.log.slot, err = s.session.slot(ctx, tables[0].CaptureName); err != nil {
		return err
	}
	writers := map[uint32][]string{}
	err = s.session.visit(ctx, "SELECT "+logEnd+`; SELECT relation, virtualtransaction FROM pg_locks WHERE mode = 'RowExclusiveLock' AND granted
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, func(c cells) {
		if len(c) == 1 {
			s.log.before = c.lsn(0)
		} else {
			writers[uint32(c.int(0))] = append(writers[uint32(c.int(0))], c.text(1))
		}
	})
	for _, t := range tables {
		for _, m := range t.relation.Members {
			t.installed.writers = append(t.installed.writers, writers[m.OID]...)
		}
		switch i := &t.installed; {
		case i.problem != "":
		case s.log.before == 0:
			i.problem = onStandby
		case s.log.foreign:
			i.problem = slotTaken(t.CaptureName)
		case s.log.lost:
			i.problem, i.mendable = "the server removed log that the replication slot still needed; "+source.RunInstall, true
		case !s.log.exists:
			i.problem, i.mendable = "the replication slot is gone; "+source.RunInstall, true
		case s.log.confirmed == 0:
			i.problem = "the replication slot is still being created"
		}
	}
	return err
}

const onStandby = "the server is a standby; connect to the primary, or remove `capture`"

func slotTaken(name string) string {
	return "the replication slot " + name + " is another database's or program's; give the project another `capture_name`"
}

// confirmLog voids the stamps of the tables whose publication changed while the snapshot was taken.
func (s *snapshot) confirmLog(ctx context.Context) error {
	tables := capturedBy(project.ByLog, s.tables)
	surveyed := make([]string, len(tables))
	for i, t := range tables {
		surveyed[i] = t.installed.stamp
	}
	err := s.session.findPublished(ctx, tables)
	for i, t := range tables {
		if t.installed.stamp != surveyed[i] {
			t.installed.stamp = ""
		}
	}
	return err
}

const logGap = source.Unfit("the replication slot no longer has the changes since the last read; it was created anew, " +
	"or the mart is an older copy, or another mart uses the same `capture_name`")

// logged returns the table's feed. The log is decoded once, for all tables.
func (r *read) logged(ctx context.Context) (*feed, error) {
	log, from := &r.snapshot.log, r.previous.Capture.From
	switch {
	case from < log.confirmed:
		return nil, logGap
	case from == log.after:
		return &feed{columns: r.loggedColumns(), from: from}, nil
	case !log.decoded:
		log.decoded, log.err = true, r.snapshot.decode(ctx, r.CaptureName)
	}
	r.log(peek(r.CaptureName, log.after))
	switch f := log.feeds[r.Name]; {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case hasCode(log.err, codeDenied):
		return nil, source.Unfit(needsReplication(r.snapshot.session.role()))
	case log.err != nil:
		return nil, source.Unfit("the log could not be read: " + log.err.Error())
	case from < log.confirmed:
		return nil, logGap
	case f == nil || !slices.Equal(f.columns, r.loggedColumns()):
		return nil, source.Unfit("other columns were asked for")
	default:
		return f, nil
	}
}

func needsReplication(role string) string {
	return "the role may not read the log; run: ALTER ROLE " + role + " REPLICATION"
}

// loggedColumns leaves out the columns that are not needed, since the log lacks generated ones.
func (t *table) loggedColumns() []attribute {
	return slices.DeleteFunc(t.identifying(), func(a attribute) bool {
		return t.Where == "" && t.Criteria == nil && !slices.Contains(shapeOf(t.columns).Names(), a.Name)
	})
}

// peek selects the log's messages, and leaves the slot where it is.
func peek(name string, upTo pglogrepl.LSN) string {
	return fmt.Sprintf("SELECT data FROM pg_logical_slot_peek_binary_changes(%s, '%s', NULL, 'proto_version', '1', 'publication_names', %[1]s)", sqltext.String(name), upTo)
}

// decode has a connection of its own, since it may have to commit.
func (s *snapshot) decode(ctx context.Context, name string) error {
	side, err := s.database.acquire(ctx)
	if err != nil {
		return err
	}
	defer s.database.release(side)
	// Only flushed log is decoded, and an asynchronous commit is visible before that. Committing an empty message flushes it.
	err = side.exec(ctx, fmt.Sprintf(`BEGIN READ WRITE; SET LOCAL synchronous_commit = local;
		SELECT pg_logical_emit_message(true, 'tidemark', '') WHERE pg_current_wal_flush_lsn() < '%s'; COMMIT`, s.log.after))
	if err != nil {
		return err
	}
	d := newDecoder(s)
	s.log.feeds = d.feeds
	err = whileInUse(ctx, func() error {
		if err := side.begin(ctx, "READ COMMITTED"); err != nil {
			return err
		}
		rows := side.conn.ExecParams(ctx, peek(name, s.log.after), nil, nil, nil, []int16{1})
		var failure error
		for rows.NextRow() {
			if failure == nil {
				failure = d.take(rows.Values()[0])
			}
		}
		_, err := rows.Close()
		return cmp.Or(side.explained(ctx, err), failure)
	})
	if err != nil {
		return err
	}
	// A slot that was replaced or moved on meanwhile would have skipped changes in silence.
	if s.log.slot, err = side.slot(ctx, name); err == nil && s.log.confirmed == 0 {
		err = errors.New("the replication slot was dropped")
	}
	return err
}

// whileInUse waits a little for a slot, which the server process of a killed refresh may still hold.
func whileInUse(ctx context.Context, work func() error) error {
	err := work()
	for wait := 10 * time.Millisecond; hasCode(err, codeInUse) && wait < time.Second && ctx.Err() == nil; wait *= 2 {
		time.Sleep(wait)
		err = work()
	}
	return err
}

// advance moves the slot to the earliest of the marks. One that it has passed already has a gap, and needs nothing kept.
func (s *session) advance(ctx context.Context, name string, marks []*captureMark) error {
	if marks == nil {
		return nil
	}
	places := sqltext.List(marks, func(m *captureMark) string { return "'" + m.From.String() + "'" })
	slots := " FROM pg_replication_slots WHERE wal_status <> 'lost' AND slot_name = " + sqltext.String(name)
	return whileInUse(ctx, func() error {
		if err := s.begin(ctx, "READ COMMITTED"); err != nil {
			return err
		}
		var restart string
		err := s.visit(ctx, fmt.Sprintf(`SELECT restart_lsn, pg_replication_slot_advance(slot_name, place) FROM (SELECT *,
			(SELECT min(p) FROM unnest(ARRAY[%s]::pg_lsn[]) p WHERE p >= confirmed_flush_lsn) AS place%s) s WHERE place > confirmed_flush_lsn`, places, slots),
			func(c cells) { restart = c.text(0) })
		if err != nil || restart == "" {
			return err
		}
		// One call frees the log only up to the first point of restart that it passes.
		return s.exec(ctx, fmt.Sprintf("SELECT pg_replication_slot_advance(slot_name, confirmed_flush_lsn)%s AND restart_lsn > '%s' AND confirmed_flush_lsn - restart_lsn > %d",
			slots, restart, 1<<20))
	})
}
