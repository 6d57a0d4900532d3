// Package duck is the embedded mart: one DuckDB file.
package duck

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"tidemark/internal/duckdb"
	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// storageVersion is pinned because BI drivers lag: DuckDB 1.4 and later open the file.
const storageVersion = "v1.4.0"

// lockWait is how long Open waits for another program to let go of the file.
const lockWait = 5 * time.Second

// Mart is an open DuckDB file. It is attached to an in-memory instance, whose
// own catalog holds the stages that need not last.
type Mart struct {
	names
	settings map[string]string
	path     string
	timeZone string
	readOnly bool
	serial   atomic.Int64 // numbers stages and computed relations

	numbering                  sync.Mutex // guards the row of _tidemark.mart
	staging                    bool
	lastBatch, lastBatchAtOpen int64
	oldestRecord               time.Time // no batch in the log started earlier

	mu     sync.Mutex
	db     *duckdb.DB // nil while it cannot be opened again
	idle   []*duckdb.Conn
	closed bool
}

// Open opens the mart, creating it unless it is only to be read.
func Open(ctx context.Context, options mart.Options) (mart.Mart, error) {
	if options.Scratch {
		options.Location, options.ReadOnly = "", true
	}
	if strings.Contains(options.Location, "?") { // DuckDB would put its write-ahead log elsewhere
		return nil, fmt.Errorf("the mart's path %s holds a question mark, which DuckDB cannot take; choose another", options.Location)
	}
	settings := map[string]string{
		"temp_directory": options.Location + ".tmp",
		// Compress each row group as it fills: less memory, and the source is read meanwhile.
		"write_buffer_row_group_count": "1",
	}
	if options.ReadOnly { // readers run side by side
		settings["temp_directory"] = filepath.Join(os.TempDir(), fmt.Sprintf("tidemark-%d-%d", os.Getpid(), time.Now().UnixNano()))
	}
	if options.MemoryLimit != "" {
		share, err := duckDBShare(options.MemoryLimit)
		if err != nil {
			return nil, err
		}
		settings["memory_limit"] = fmt.Sprint(share, "B")
	}
	db, err := duckdb.Open(settings)
	if err != nil {
		return nil, err
	}
	m := &Mart{db: db, settings: settings, path: options.Location, readOnly: options.ReadOnly}
	if err = m.attach(ctx); err == nil {
		err = m.prepare(ctx, options.TimeZone)
	}
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

var lockHolder = regexp.MustCompile(`Conflicting lock is held in (.*?\(PID \d+\)|PID \d+)`)

func (m *Mart) attach(ctx context.Context) error {
	conn, err := m.db.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	// TYPE keeps DuckDB from taking a CSV or SQLite file for something to be read by other means.
	statement := fmt.Sprintf("ATTACH %s AS mart (TYPE duckdb, STORAGE_VERSION '%s')", sqltext.String(m.path), storageVersion)
	_, missing := os.Stat(m.path)
	switch {
	case m.readOnly && errors.Is(missing, fs.ErrNotExist):
		statement = "ATTACH ':memory:' AS mart"
	case m.readOnly:
		statement = fmt.Sprintf("ATTACH %s AS mart (TYPE duckdb, READ_ONLY)", sqltext.String(m.path))
	case errors.Is(missing, fs.ErrNotExist):
		if err := m.createFile(ctx, conn); err != nil {
			return fmt.Errorf("create the mart %s: %w", m.path, err)
		}
	}
	for deadline := time.Now().Add(lockWait); ; time.Sleep(50 * time.Millisecond) {
		_, err = conn.Exec(ctx, statement)
		switch {
		case err == nil:
			return nil
		case strings.Contains(err.Error(), "WAL does not match database file"):
			return fmt.Errorf("%s.wal belongs to another mart, as when a backup has taken its place; move it away and run this again", m.path)
		case !strings.Contains(err.Error(), "Could not set lock"):
			return fmt.Errorf("open the mart %s: %w", m.path, err)
		case time.Now().After(deadline):
			holder := "another program"
			if match := lockHolder.FindStringSubmatch(err.Error()); match != nil {
				holder = match[1]
			}
			return fmt.Errorf("the mart %s is held open by %s; wait for it to finish or close the file there, then run this again", m.path, holder)
		}
	}
}

// createFile makes an empty database aside and then gives it the mart's name,
// since DuckDB cannot open a file whose headers a kill or a full disk cut short.
func (m *Mart) createFile(ctx context.Context, conn *duckdb.Conn) error {
	_ = os.Remove(m.path + ".wal") // of a deleted mart, if any: DuckDB would refuse it
	if err := os.MkdirAll(filepath.Dir(m.path), 0o777); err != nil {
		return err
	}
	aside := fmt.Sprintf("%s.new-%d", m.path, os.Getpid())
	defer os.Remove(aside)
	_, err := conn.Exec(ctx, fmt.Sprintf("ATTACH %s AS fresh (TYPE duckdb, STORAGE_VERSION '%s'); DETACH fresh", sqltext.String(aside), storageVersion))
	if err != nil {
		return explain(err)
	}
	err = placeNew(aside, m.path)
	if _, missing := os.Stat(m.path); missing != nil { // or else another run may have been quicker
		return err
	}
	return nil
}

// removeAsides clears what runs left that were killed in createFile.
func (m *Mart) removeAsides() {
	entries, _ := os.ReadDir(filepath.Dir(m.path))
	for _, entry := range entries {
		if pid, aside := strings.CutPrefix(entry.Name(), filepath.Base(m.path)+".new-"); aside && strings.Trim(pid, "0123456789") == "" {
			_ = os.Remove(m.path + ".new-" + pid)
		}
	}
}

// explain adds the remedy to the errors that DuckDB reports without one.
func explain(err error) error {
	var refusal *duckdb.Error
	if !errors.As(err, &refusal) {
		return err
	}
	for _, cause := range []string{"No space left on device", "File too large", "Disk quota exceeded"} {
		if strings.Contains(refusal.Message, cause) {
			return fmt.Errorf("the disk that holds the mart is full (%s); free some space and run this again", strings.ToLower(cause))
		}
	}
	if refusal.Class == "Out of Memory" {
		reason, _, _ := strings.Cut(refusal.Message, " Possible solutions")
		return fmt.Errorf("out of memory: %s; raise `memory_limit`", reason)
	}
	return err
}

func (m *Mart) exec(ctx context.Context, statements string) error {
	return m.use(ctx, func(conn *duckdb.Conn) error {
		_, err := conn.Exec(ctx, statements)
		return err
	})
}

// Scan implements mart.Reader.
func (m *Mart) Scan(ctx context.Context, query string, visit func(*schema.Batch) error) error {
	return m.use(ctx, func(conn *duckdb.Conn) error { return conn.Scan(ctx, query, visit) })
}

// Spell implements mart.Mart.
func (m *Mart) Spell(ctx context.Context, list, relation string, visit func(*schema.Batch) error) error {
	return m.Scan(ctx, "SELECT "+list+" FROM "+relation, visit)
}

// Describe implements mart.Reader.
func (m *Mart) Describe(ctx context.Context, query string) (columns schema.Columns, err error) {
	err = m.use(ctx, func(conn *duckdb.Conn) error {
		columns, err = conn.Describe(ctx, query)
		return err
	})
	return columns, err
}

// TimeZone implements mart.Mart.
func (m *Mart) TimeZone() string { return m.timeZone }

// Close implements mart.Mart. DuckDB moves its write-ahead log into the file
// on the way; if it cannot, the log stays and the next run replays it.
func (m *Mart) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed = true; m.detach() {
		go m.db.Close() // taking it apart lasts a tenth of a short command
		m.db = nil
	}
	m.shut()
	return nil
}

// detach reports whether it has left a reader's instance with no file. A writer's
// gains nothing: within a statement, its checkpoint would have a thread fewer.
func (m *Mart) detach() bool {
	if _, unspilled := os.Stat(m.settings["temp_directory"]); !m.readOnly || unspilled == nil {
		return false
	}
	if len(m.idle) == 0 || m.db.Connections() > len(m.idle) {
		return false
	}
	_, err := m.idle[0].Exec(context.Background(), "USE memory; DETACH mart")
	return err == nil
}

func (m *Mart) shut() {
	for _, conn := range m.idle {
		conn.Close()
	}
	if m.db != nil {
		m.db.Close()
	}
	m.db, m.idle = nil, nil
}
