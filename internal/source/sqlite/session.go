package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mattn/go-sqlite3"

	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
)

// The options of a connection.
const (
	reading = "mode=ro&_query_only=1&_mutex=no&_busy_timeout=100" // a short wait for a lock, repeated, can be cancelled
	writing = "mode=rw&_mutex=no&_busy_timeout=3000&_sync=full"   // for capture alone
)

var errLocked = errors.New("another program keeps the database locked; refresh again when its transaction ends, or have it use PRAGMA journal_mode = WAL")

// session is one connection.
type session struct {
	conn     *sqlite3.SQLiteConn
	path     string
	volatile string // the last function prepared whose result may change with no write
}

// volatileFunctions are those built in that may read the clock, the time zone or chance.
var volatileFunctions = strings.Fields("date time datetime julianday unixepoch strftime timediff current_date current_time current_timestamp random randomblob")

func (d database) connect(ctx context.Context) (*session, error) { return d.open(ctx, reading) }

func (d database) open(ctx context.Context, options string) (*session, error) {
	s := &session{path: string(d)}
	conn, err := new(sqlite3.SQLiteDriver).Open("file:" + (&url.URL{Path: filepath.ToSlash(s.path)}).EscapedPath() + "?" + options)
	if err != nil {
		return nil, s.explained(ctx, err)
	}
	s.conn = conn.(*sqlite3.SQLiteConn)
	s.conn.RegisterAuthorizer(func(action int, _, function, _ string) int {
		if action == sqlite3.SQLITE_FUNCTION && slices.Contains(volatileFunctions, strings.ToLower(function)) {
			s.volatile = function
		}
		return sqlite3.SQLITE_OK
	})
	return s, nil
}

func (s *session) close() { _ = s.conn.Close() }

// Exec implements trigger.Session.
func (s *session) Exec(ctx context.Context, statement string) error {
	_, err := s.conn.Exec(statement, nil)
	if failure, _ := errors.AsType[sqlite3.Error](err); failure.Code == sqlite3.ErrReadonly || failure.Code == sqlite3.ErrCantOpen {
		return fmt.Errorf("cannot write to %s (%w); for capture, this user must be able to write the file and its folder", s.path, err)
	}
	return s.explained(ctx, err)
}

// begin starts a read transaction, and returns a number that changes when another connection commits.
func (s *session) begin(ctx context.Context) (version string, err error) {
	if _, err := s.conn.Exec("BEGIN; SELECT 1 FROM sqlite_schema LIMIT 1", nil); err != nil {
		return "", s.explained(ctx, err)
	}
	return s.version(ctx)
}

func (s *session) version(ctx context.Context) (string, error) {
	row, err := sqlread.First(ctx, s, "PRAGMA data_version")
	if err != nil {
		return "", err
	}
	return row[0], nil
}

// parse checks a statement without running it.
func (s *session) parse(statement string) error {
	prepared, err := s.conn.Prepare(statement)
	if err != nil {
		return err
	}
	return prepared.Close()
}

// open runs only the first statement of its text, unlike the driver's own Query.
func (s *session) open(ctx context.Context, statement string, use func(*sqlite3.SQLiteRows) error) error {
	prepared, err := s.conn.Prepare(statement)
	if err != nil {
		return s.explained(ctx, err)
	}
	defer prepared.Close()
	rows, err := prepared.(driver.StmtQueryContext).QueryContext(ctx, nil)
	if err != nil {
		return s.explained(ctx, err)
	}
	return use(rows.(*sqlite3.SQLiteRows))
}

// Query implements sqlread.Session.
func (s *session) Query(ctx context.Context, statement string, visit func([]driver.Value) error) error {
	return s.open(ctx, statement, func(rows *sqlite3.SQLiteRows) error {
		return sqlread.Visit(rows, visit, func(err error) error { return s.explained(ctx, err) })
	})
}

// explained words an error for the user.
func (s *session) explained(ctx context.Context, err error) error {
	failure, _ := errors.AsType[sqlite3.Error](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case failure.Code == sqlite3.ErrBusy, failure.Code == sqlite3.ErrProtocol:
		return source.Transient{Err: errLocked}
	case failure.Code == sqlite3.ErrNotADB:
		return fmt.Errorf("%s is no SQLite database, or is encrypted; check the path in the source's URL", s.path)
	case failure.Code == sqlite3.ErrCorrupt:
		return fmt.Errorf("%s is damaged or only partly copied (%w); restore it, or copy it again with sqlite3's .backup", s.path, err)
	case failure.ExtendedCode == sqlite3.ErrReadonlyRollback:
		return fmt.Errorf("a program ended while writing %s; open it once with that program or sqlite3, which undoes the unfinished write", s.path)
	case failure.Code == sqlite3.ErrCantOpen, failure.Code == sqlite3.ErrReadonly:
		return fmt.Errorf("cannot open %s (%w); this user must be able to read it and, in WAL mode, to read or create the -wal and -shm files beside it", s.path, err)
	}
	return err
}
