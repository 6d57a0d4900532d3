package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const oldestVersion = 13

// settings are local to each transaction, so that they pass through a pooler and stay out of its other clients' way.
var settings = []string{
	"timezone = 'UTC'", "datestyle = 'ISO'", "intervalstyle = 'postgres'", "extra_float_digits = 3", "bytea_output = 'hex'",
	"standard_conforming_strings = on", "statement_timeout = 0", "idle_in_transaction_session_timeout = 0",
	"jit = off", "synchronize_seqscans = off", "work_mem = '64MB'",
}

// session is one connection.
type session struct {
	conn    *pgconn.PgConn
	version int    // the server's major version
	setup   string // what follows each BEGIN
}

func (d *database) connect(ctx context.Context) (*session, error) {
	conn, err := pgconn.ConnectConfig(ctx, d.config)
	if err != nil {
		return nil, d.connectError(ctx, err)
	}
	d.reached.Store(true)
	s := &session{conn: conn, setup: "SET LOCAL " + strings.Join(settings, "; SET LOCAL ")}
	if _, err := fmt.Sscanf(conn.ParameterStatus("server_version"), "%d", &s.version); err != nil || s.version < oldestVersion {
		s.close()
		return nil, fmt.Errorf("the server is PostgreSQL %s; version %d or later is needed", conn.ParameterStatus("server_version"), oldestVersion)
	}
	if d.config.RuntimeParams["lock_timeout"] == "" {
		s.setup += "; SET LOCAL lock_timeout = '1min'"
	}
	if s.version >= 17 {
		s.setup += "; SET LOCAL transaction_timeout = 0"
	}
	return s, nil
}

func (s *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx)
}

// begin ends any transaction and starts another, whose first SELECT takes its snapshot.
func (s *session) begin(ctx context.Context, isolation string) error {
	sql := "BEGIN READ ONLY ISOLATION LEVEL " + isolation + "; " + s.setup
	if s.conn.TxStatus() != 'I' {
		sql = "ROLLBACK; " + sql
	}
	return s.exec(ctx, sql)
}

func (s *session) exec(ctx context.Context, sql string) error {
	return s.explained(ctx, s.conn.Exec(ctx, sql).Close())
}

// cells is a row of a result, as text.
type cells [][]byte

func (c cells) text(i int) string { return string(c[i]) }

// int reads NULL as 0.
func (c cells) int(i int) int64 {
	n, _ := strconv.ParseInt(string(c[i]), 10, 64)
	return n
}

// visit runs statements, and visits their rows as they arrive.
func (s *session) visit(ctx context.Context, sql string, visit func(cells)) error {
	results := s.conn.Exec(ctx, sql)
	for results.NextResult() {
		for rows := results.ResultReader(); rows.NextRow(); {
			visit(rows.Values())
		}
	}
	return s.explained(ctx, results.Close())
}

// records runs a query and returns its rows as structs, with fields named like its columns.
func records[T any](ctx context.Context, s *session, query string) ([]T, error) {
	var rows []T
	var decodeErr error
	err := s.visit(ctx, "SELECT coalesce(json_agg(r), '[]') FROM ("+query+") r", func(c cells) { decodeErr = json.Unmarshal(c[0], &rows) })
	if err != nil {
		return nil, err
	}
	return rows, decodeErr
}

// answer is a statement's first row, or its error.
type answer struct {
	cells
	err error
}

// What each does with the locks that a statement took.
var (
	keepLocks = []string{"RELEASE one"}
	dropLocks = []string{"ROLLBACK TO one", "RELEASE one"}
)

// each runs single statements so that one's failure spares the transaction and
// the others. It takes one round trip, and one more for each failure.
func (s *session) each(ctx context.Context, statements, then []string) ([]answer, error) {
	var answers []answer
	steps := 2 + len(then)
	for len(answers) < len(statements) {
		var script strings.Builder
		for _, statement := range statements[len(answers):] {
			fmt.Fprintf(&script, "SAVEPOINT one; %s; %s;\n", statement, strings.Join(then, "; "))
		}
		results, err := s.conn.Exec(ctx, script.String()).ReadAll()
		for ; len(results) >= steps; results = results[steps:] {
			var a answer
			if rows := results[1].Rows; len(rows) > 0 {
				a.cells = rows[0]
			}
			answers = append(answers, a)
		}
		if err != nil {
			answers = append(answers, answer{err: s.explained(ctx, err)})
			if s.exec(ctx, strings.Join(dropLocks, "; ")) != nil {
				return nil, s.explained(ctx, err)
			}
		}
	}
	return answers, nil
}

// array is the literal of an array of integers.
func array[T uint32 | int64](values []T, elem string) string {
	literal := []byte("'{")
	for i, value := range values {
		if i > 0 {
			literal = append(literal, ',')
		}
		literal = strconv.AppendInt(literal, int64(value), 10)
	}
	return string(literal) + "}'::" + elem + "[]"
}
