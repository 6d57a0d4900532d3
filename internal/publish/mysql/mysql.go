// Package mysql publishes objects as tables of MySQL or MariaDB.
//
// Rows and positions commit in one transaction. A CREATE or RENAME would commit
// that, so a table of a new shape is filled aside and swapped in afterwards. It
// has no position in between, and after a kill there is simply sent again.
package mysql

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"tidemark/internal/mart"
	"tidemark/internal/publish"
	my "tidemark/internal/source/mysql"
	"tidemark/internal/sqltext"
)

type target struct {
	server   my.Server
	database string
}

// New returns the target at a URL, without connecting. A schema stands for the URL's database.
func New(url, dir, schema string) (publish.Target, error) {
	server, err := my.NewServer(url, dir)
	return target{server, schema}, err
}

func (target) Traits() publish.Traits { return publish.Traits{Incremental: true} }

// session is one connection.
type session struct {
	*my.Connection
	purpose     publish.Purpose
	database    string
	hasDatabase bool
	positions   *table
	tables      map[string]*table // as Holds found them
}

func (t target) Open(ctx context.Context, purpose publish.Purpose) (publish.Session, error) {
	conn, err := t.server.Connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{Connection: conn, purpose: purpose, database: t.database, tables: map[string]*table{}}
	if err := s.prepare(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) prepare(ctx context.Context) error {
	// A strict mode makes an error of whatever would be cut short, and this one lets a backslash escape.
	err := s.run(ctx, "SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', sql_safe_updates = 0, innodb_lock_wait_timeout = @@lock_wait_timeout",
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ WRITE")
	if err != nil {
		return err
	}
	found, err := s.Rows(ctx, "SELECT DATABASE()")
	if err != nil {
		return err
	}
	if s.database = cmp.Or(s.database, found[0][0]); s.database == "" {
		return errors.New("the URL names no database; end it with /DATABASE")
	}
	if s.purpose != publish.Look { // the lock also waits for a killed run whose commit is still under way
		if found, err = s.Rows(ctx, "SELECT GET_LOCK("+literal(publish.HiddenName(s.database))+", @@lock_wait_timeout)"); err != nil {
			return err
		} else if found[0][0] != "1" {
			return errors.New("another run is publishing to this database; publish again when it ends, or add lock_timeout=10m to the URL to wait longer")
		}
	}
	if found, err = s.Rows(ctx, "SELECT 1 FROM information_schema.schemata WHERE schema_name = "+literal(s.database)); err == nil {
		s.hasDatabase = len(found) > 0
		s.positions, err = s.describe(ctx, publish.PositionTable)
	}
	return err
}

func (s *session) name(table string) string {
	return sqltext.Backquoted(s.database) + "." + sqltext.Backquoted(table)
}

// The server's error numbers.
const (
	codeDatabaseDenied = 1044
	codeKeyTaken       = 1062
	codeTableDenied    = 1142
	codePacketTooLarge = 1153
)

func (s *session) exec(ctx context.Context, statement string) (int64, error) {
	rows, err := s.Exec(ctx, statement)
	refusal, _ := errors.AsType[*driver.MySQLError](err)
	switch {
	case errors.Is(err, driver.ErrPktTooLarge), refusal != nil && refusal.Number == codePacketTooLarge:
		return 0, errors.New("a row is larger than the server's max_allowed_packet; raise that")
	case refusal == nil:
	case refusal.Number == codeDatabaseDenied, refusal.Number == codeTableDenied:
		return 0, fmt.Errorf("%s; GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, CREATE TEMPORARY TABLES ON %s.* TO %s", refusal.Message, sqltext.Backquoted(s.database), s.Account)
	case refusal.Number == codeKeyTaken:
		return 0, refusal
	}
	return rows, s.Explained(ctx, err)
}

func (s *session) run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// record is a row of the position table.
type record struct {
	publish.Position
	Rows int64 `json:"rows"`
	// Shape is a digest of the table's definition, and Columns one of what the server made of it.
	Shape   string  `json:"shape"`
	Columns string  `json:"columns"`
	Key     keyKind `json:"key"`
}

func (s *session) Holds(ctx context.Context, object publish.Object) (position publish.Position, err error) {
	if err := checkNames(object); err != nil {
		return position, err
	}
	t, err := s.describe(ctx, object.Name)
	switch s.tables[object.Name] = t; {
	case err != nil:
		return position, err
	case t == nil:
		return position, publish.Absent
	case !t.marked:
		return position, publish.Foreign(s.name(object.Name))
	case s.positions == nil:
		return position, publish.Tampered
	}
	recorded, err := s.Rows(ctx, fmt.Sprintf("SELECT position FROM %s WHERE name = %s", s.name(publish.PositionTable), literal(object.Name)))
	if err != nil || len(recorded) == 0 || json.Unmarshal([]byte(recorded[0][0]), &t.record) != nil {
		return position, cmp.Or(err, error(publish.Tampered))
	}
	seal, err := s.seal(ctx, t)
	if err != nil || seal != t.record.Seal {
		return position, cmp.Or(err, error(publish.Tampered))
	}
	if s.purpose == publish.Repair {
		if count, err := s.Rows(ctx, "SELECT COUNT(*) FROM "+s.name(t.name)); err != nil || count[0][0] != strconv.FormatInt(t.record.Rows, 10) {
			return position, cmp.Or(err, error(publish.Tampered))
		}
	}
	return t.record.Position, nil
}

func (s *session) Deliver(ctx context.Context, from mart.Snapshot, deliveries []*publish.Delivery) error {
	if err := s.setUp(ctx); err != nil {
		return err
	}
	writers := make([]*writer, len(deliveries))
	for i, d := range deliveries {
		writers[i] = &writer{session: s, Delivery: d, from: from, old: s.tables[d.Name]}
	}
	defer func() {
		// Where the connection is gone, the next run drops them.
		_ = s.run(ctx, "ROLLBACK", "DROP TABLE IF EXISTS "+sqltext.List(writers, (*writer).sideTables))
	}()
	for _, phase := range []func() error{
		func() error { return each(ctx, writers, (*writer).define) },
		func() error { return s.run(ctx, "START TRANSACTION") },
		func() error { return each(ctx, writers, (*writer).write) },
		func() error { return s.run(ctx, "COMMIT") },
		func() error { return s.swap(ctx, writers) },
	} {
		if err := phase(); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) setUp(ctx context.Context) error {
	var statements []string
	if !s.hasDatabase {
		statements = append(statements, "CREATE DATABASE "+sqltext.Backquoted(s.database))
	}
	if s.positions == nil {
		statements = append(statements, "CREATE TABLE "+s.name(publish.PositionTable)+" (name VARCHAR(64) PRIMARY KEY, position TEXT NOT NULL) "+s.tableOptions())
	}
	return s.run(ctx, append(statements, "USE "+sqltext.Backquoted(s.database))...) // a DELETE with aliases needs a current database
}

func each(ctx context.Context, writers []*writer, work func(*writer, context.Context) error) error {
	for _, w := range writers {
		if err := work(w, ctx); err != nil {
			return fmt.Errorf("%s: %w", w.Name, err)
		}
	}
	return nil
}

// swap puts all the tables that were filled aside in place at one stroke.
func (s *session) swap(ctx context.Context, writers []*writer) error {
	var renames []string
	var swapped []*writer
	for _, w := range writers {
		if w.aside && w.old != nil {
			renames = append(renames, w.name(w.Name)+" TO "+w.side("old"))
		}
		if w.aside {
			renames, swapped = append(renames, w.side("new")+" TO "+w.name(w.Name)), append(swapped, w)
		}
	}
	if len(swapped) == 0 {
		return nil
	}
	if err := s.run(ctx, "RENAME TABLE "+strings.Join(renames, ", ")); err != nil {
		return err
	}
	return each(ctx, swapped, (*writer).savePosition)
}
