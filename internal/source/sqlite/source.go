// Package sqlite reads a SQLite file that another program may be writing.
// docs/sqlite.md describes its methods.
package sqlite

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/source/trigger"
	"tidemark/internal/sqltext"
)

// database is a source.Source: the path of its file.
type database string

var withPassword = regexp.MustCompile(`^sqlite://[^/:]*:[^/\\].*@`)

// New returns the source at a URL, without opening it. A relative path starts at dir.
func New(url, dir string) (source.Source, error) {
	path := strings.TrimPrefix(strings.TrimPrefix(url, "sqlite:"), "//")
	if path == "" || withPassword.MatchString(url) {
		return nil, errors.New("the SQLite URL names no file; write sqlite:shop.db or sqlite:///data/shop.db")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, err := filepath.Abs(path)
	return database(path), err
}

// Dialect implements source.Quoter.
func (database) Dialect() sqltext.Dialect {
	return sqltext.Dialect{Name: sqltext.Backquoted, String: sqltext.String}
}

// URLOf returns the URL of a file if it is a SQLite database, else "". It must
// not be called during a read: closing a file drops the process's locks on it.
func URLOf(path string) string {
	const magic = "SQLite format 3\x00"
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	if start, _ := readStart(path, len(magic)); string(start) != magic {
		return ""
	}
	return "sqlite:" + path
}

// readStart returns up to this many of a file's first bytes.
func readStart(path string, length int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(length)))
}

// userTables leaves out SQLite's own tables, and those in which a virtual table keeps its index.
const userTables = `SELECT name FROM sqlite_schema s WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
	AND NOT EXISTS (SELECT 1 FROM sqlite_schema v WHERE v.type = 'table' AND v.rootpage = 0 AND s.sql LIKE 'CREATE TABLE ''%' AND instr(s.name, v.name || '_') = 1)
	AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow') ORDER BY 1`

// Discover proposes the tables and views that can be read without an extension.
func (d database) Discover(ctx context.Context) ([]project.Table, error) {
	s, err := d.snapshot(ctx, false)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	rows, err := sqlread.All(ctx, s.session, userTables)
	var tables []project.Table
	for _, row := range rows {
		if !trigger.IsChangeTable(row[0]) && s.session.parse("SELECT * FROM "+sqlread.Name(row[0])) == nil {
			tables = append(tables, project.Table{Name: row[0], Relation: row[0]})
		}
	}
	return tables, err
}
