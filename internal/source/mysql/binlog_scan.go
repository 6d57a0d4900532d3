package mysql

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"

	"tidemark/internal/source"
	"tidemark/internal/source/change"
	"tidemark/internal/source/mysql/binlog"
)

const altered = source.Unfit("the table was altered or replaced")

// What happened to a row.
const (
	logInsert byte = iota
	logDelete
	logBefore // an update that changed the image
	logAfter
	logTouch // an update that left it as it was
)

// maxImage keeps a statement of literals within the smallest usual max_allowed_packet.
const maxImage = 1 << 20

// logFeed is a table's changes in a stretch of the log.
type logFeed struct {
	loggedTable
	relation *relation
	names    []string // of the columns of an image: the key, or else all that are loaded
	places   []int    // theirs in columns
	keyed    bool

	spool     change.Spool // of what happened, and an image of literals
	gap       source.Unfit // why these are not all
	changes   int64
	truncated bool
	removed   bool // some rows were, or may have been
	pending   bool // its last changes belong to the transaction that is being read
}

// flooded reports whether reading the table costs less than looking up its changed keys.
func (f *logFeed) flooded() bool {
	const least, rowsPerLookup = 100_000, 5
	return f.keyed && f.changes > least && f.changes > f.relation.rows/rowsPerLookup
}

func (t *table) imaged() []string {
	if len(t.Shape.Key) > 0 {
		return t.Shape.Key
	}
	return t.Shape.Columns.Names()
}

// logScan is one reading of the log, for all of a snapshot's tables.
type logScan struct {
	since, now logMark
	foldsCase  bool
	feeds      map[string]*logFeed   // by the project's name of the table
	watchers   map[string][]*logFeed // by tableID of their tables and ancestors
	prepared   map[string]bool       // XA transactions
	err        error

	record, before, after, literal []byte
}

func tableID(schema, table string) string { return strings.ToLower(schema + "." + table) }

// feed returns a table's changes since a mark.
func (f *logFollower) feed(ctx context.Context, r *read, since logMark) (*logFeed, error) {
	if since.From == f.now.Until {
		return &logFeed{keyed: len(r.Shape.Key) > 0}, nil
	}
	stretch := logMark{From: since.From, Until: since.Until}
	scan := f.scans[stretch]
	if scan == nil {
		scan = &logScan{since: since, now: f.now, foldsCase: f.foldsCase, feeds: map[string]*logFeed{}, watchers: map[string][]*logFeed{}, prepared: map[string]bool{}}
		f.scans[stretch] = scan
		scan.err = f.run(ctx, scan)
	}
	changes := scan.feeds[r.Name]
	if scan.err == nil && (changes == nil || !slices.Equal(changes.names, r.table.imaged())) {
		return nil, source.Unfit("other columns were asked for")
	}
	return changes, scan.err
}

func (f *logFollower) run(ctx context.Context, scan *logScan) error {
	s := f.snapshot
	for _, wanted := range f.tables {
		t, err := s.table(ctx, wanted)
		if err == nil {
			err = scan.add(ctx, s.session, t)
		}
		if fatal(ctx, err) {
			return err
		}
	}
	reached, err := s.database.readLog(ctx, s.session, scan.since.From, f.now.Until, scan)
	// What the server does not send yet, it has not committed either.
	if err == nil && f.now.From.After(reached) {
		return source.Unfit("the binary log ends sooner than the server says")
	}
	return err
}

func (s *logScan) add(ctx context.Context, session *session, t *table) (err error) {
	f := &logFeed{relation: t.relation, names: t.imaged(), keyed: len(t.Shape.Key) > 0}
	if f.loggedTable, err = session.describeLogged(ctx, t.relation); err != nil {
		if f.gap, _ = errors.AsType[source.Unfit](err); f.gap == "" {
			return err
		}
	}
	for _, name := range f.names {
		f.places = append(f.places, slices.IndexFunc(f.columns, func(c binlog.Column) bool { return c.Name == name }))
	}
	if slices.Contains(f.places, -1) {
		f.miss(altered)
	}
	s.feeds[t.Name] = f
	ids := []string{tableID(t.relation.schema, t.relation.name)}
	for _, a := range f.ancestors {
		ids = append(ids, tableID(a.Schema, a.Table))
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		s.watchers[id] = append(s.watchers[id], f)
	}
	return nil
}

func (f *logFeed) miss(why source.Unfit) { f.gap = cmp.Or(f.gap, why) }

func (s *logScan) is(r *relation, schema, table string) bool {
	return r.schema == schema && r.name == table || s.foldsCase && tableID(r.schema, r.name) == tableID(schema, table)
}

// Wants implements binlog.Handler.
func (s *logScan) Wants(schema, table string) bool {
	return slices.ContainsFunc(s.watchers[tableID(schema, table)], func(f *logFeed) bool { return !f.flooded() && (f.gap == "" || !f.removed) })
}

// Statement implements binlog.Handler.
func (s *logScan) Statement(statement binlog.Statement) {
	if statement.Kind == binlog.Harmless {
		return
	}
	if statement.Kind == binlog.Prepare {
		s.prepared[statement.XID] = true
	}
	for _, f := range s.feeds {
		switch statement.Kind {
		case binlog.Write:
			f.miss("a session logged statements in place of rows; it needs binlog_format = 'ROW'")
		case binlog.Truncate:
			if s.is(f.relation, statement.Schema, statement.Table) {
				f.truncated, f.removed = true, true
			} else if !isASCII(statement.Schema + statement.Table) { // the statement's character set may be another
				f.truncated = f.truncated || !isASCII(f.relation.schema+f.relation.name)
			}
		case binlog.Define:
			if statement.Names(f.relation.name) || slices.ContainsFunc(f.ancestors, func(a ancestor) bool { return statement.Names(a.Table) }) {
				f.miss("a statement may have altered or replaced the table")
			}
		case binlog.Commit:
			if !s.prepared[statement.XID] {
				f.miss("an XA transaction committed that was prepared before the last read")
			}
		default:
			if f.pending && !f.keyed {
				f.miss("it has no key, and some of its logged rows may have been rolled back")
			}
		}
	}
	if statement.Kind == binlog.Commit {
		delete(s.prepared, statement.XID)
	}
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > 127 })
}

// Committed implements binlog.Handler.
func (s *logScan) Committed() {
	for _, f := range s.feeds {
		f.pending = false
	}
}

// Rows implements binlog.Handler.
func (s *logScan) Rows(e *replication.RowsEvent, at binlog.Position) error {
	schema, table := string(e.Table.Schema), string(e.Table.Table)
	id := tableID(schema, table)
	for _, f := range s.watchers[id] {
		for _, a := range f.ancestors {
			if tableID(a.Schema, a.Table) == id && a.cascades(e) {
				f.removed = f.removed || e.Type() == replication.EnumRowsEventTypeDelete
				f.miss(source.Unfit("a change to " + table + " may have cascaded to it, and cascades are not logged"))
			}
		}
		if !s.is(f.relation, schema, table) {
			continue
		}
		f.pending, f.removed = true, f.removed || e.Type() == replication.EnumRowsEventTypeDelete
		if int(e.ColumnCount) != len(f.columns) {
			f.miss("its rows in the binary log have other columns than it shows: it was altered, or has hidden ones")
		}
		if !f.keyed && (s.since.Until != s.since.From && !at.After(s.since.Until) || s.now.Until != s.now.From && at.After(s.now.From)) {
			f.miss("it has no key, and was written just as a snapshot was taken")
		}
		if err := s.take(f, e); err != nil {
			return err
		}
	}
	return nil
}

func (a ancestor) cascades(e *replication.RowsEvent) bool {
	if e.Type() == replication.EnumRowsEventTypeDelete {
		return a.OnDelete
	}
	if e.Type() == replication.EnumRowsEventTypeInsert || !a.OnUpdate {
		return false
	}
	if int(e.ColumnCount) != a.width {
		return true
	}
	for i := 0; i < len(e.Rows); i += 2 {
		for _, at := range a.referenced {
			if !slices.Contains(e.SkippedColumns[i+1], at) && (slices.Contains(e.SkippedColumns[i], at) || !reflect.DeepEqual(e.Rows[i][at], e.Rows[i+1][at])) {
				return true
			}
		}
	}
	return false
}

func (s *logScan) take(f *logFeed, e *replication.RowsEvent) (err error) {
	write := func(op byte, image []byte) error {
		s.record = append(append(s.record[:0], op), image...)
		return f.spool.Write(s.record)
	}
	for i := 0; i < len(e.Rows) && f.gap == "" && err == nil && !f.flooded(); i++ {
		f.changes++
		s.before = s.image(s.before[:0], f, e, i, i)
		switch e.Type() {
		case replication.EnumRowsEventTypeInsert:
			err = write(logInsert, s.before)
		case replication.EnumRowsEventTypeDelete:
			err = write(logDelete, s.before)
		default:
			i++
			if s.after = s.image(s.after[:0], f, e, i, i-1); bytes.Equal(s.before, s.after) {
				err = write(logTouch, s.before)
			} else {
				err = cmp.Or(write(logBefore, s.before), write(logAfter, s.after))
			}
		}
	}
	return err
}

// image spells a row of an event. A value that an update does not log is that of the row before it.
func (s *logScan) image(to change.Image, f *logFeed, e *replication.RowsEvent, row, before int) change.Image {
	for _, at := range f.places {
		c, from := &f.columns[at], row
		if slices.Contains(e.SkippedColumns[row], at) {
			from = before
		}
		if slices.Contains(e.SkippedColumns[from], at) {
			f.miss(source.Unfit(fmt.Sprintf("the binary log lacks the column %q of some rows; it needs binlog_row_image = 'FULL'", c.Name)))
		}
		var ok bool
		if s.literal, ok = c.Literal(s.literal[:0], e.Rows[from][at], f.keyed); !ok {
			f.miss(source.Unfit(fmt.Sprintf("a logged value of %q, such as a NULL in a key or JSON in a table with none, cannot identify its row; a primary key can", c.Name)))
		}
		to = to.With(s.literal)
	}
	if len(to) > maxImage {
		f.miss("it has no key, and a changed row is very large")
	}
	return to
}
