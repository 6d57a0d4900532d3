// Package postgres publishes objects as tables of PostgreSQL. Rows, changes of
// shape and positions all commit in one transaction.
package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"tidemark/internal/mart"
	"tidemark/internal/publish"
	pg "tidemark/internal/source/postgres"
	"tidemark/internal/sqltext"
)

type target struct {
	server pg.Server
	schema string
}

// New returns the target at a URL, without connecting. With no schema, tables go in the first of the search path.
func New(url, _, schema string) (publish.Target, error) {
	server, err := pg.NewServer(url)
	if err == nil {
		err = checkName("schema", schema)
	}
	return target{server, schema}, err
}

func (target) Traits() publish.Traits { return publish.Traits{Incremental: true} }

// session is one transaction.
type session struct {
	*pg.Connection
	purpose                 publish.Purpose
	schema                  string
	hasSchema, hasPositions bool
	tables                  map[string]*table // as Holds found them
}

func (t target) Open(ctx context.Context, purpose publish.Purpose) (publish.Session, error) {
	conn, err := t.server.Connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{Connection: conn, purpose: purpose, schema: t.schema, tables: map[string]*table{}}
	if err := s.begin(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) begin(ctx context.Context) error {
	found, err := s.row(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED; %s; SELECT coalesce(nullif(%s, ''), current_schema()), current_setting('transaction_read_only')",
		s.Setup, literal(s.schema))
	switch {
	case err != nil:
		return err
	case found[0] == "":
		return errors.New("the role's search path has no schema that exists; set `schema`")
	case found[1] == "on":
		return errors.New("the database is read-only, as a standby is; publish to its primary")
	}
	s.schema = found[0]
	// The lock also waits for a killed run whose commit is still under way.
	lock := fmt.Sprintf("SELECT pg_advisory_xact_lock(hashtext('tidemark'), hashtext(%s));", literal(s.schema))
	if s.purpose == publish.Look {
		lock = ""
	}
	found, err = s.row(ctx, `%s SELECT n.oid IS NOT NULL, to_regclass(%s) IS NOT NULL,
		coalesce(has_schema_privilege(n.oid, 'CREATE'), has_database_privilege(current_database(), 'CREATE'))
		FROM (SELECT) AS one LEFT JOIN pg_namespace n ON nspname = %s`, lock, literal(s.name(publish.PositionTable)), literal(s.schema))
	if err != nil {
		return err
	}
	if s.hasSchema, s.hasPositions = found[0] == "t", found[1] == "t"; !s.hasPositions && found[2] != "t" {
		return fmt.Errorf("the role %s cannot create tables in the schema %q; %s", s.role(), s.schema, s.grant())
	}
	return nil
}

func (s *session) name(table string) string { return sqltext.Name(s.schema, table) }

func (s *session) role() string { return sqltext.Name(s.ParameterStatus("session_authorization")) }

func (s *session) grant() string {
	return fmt.Sprintf("have its owner run GRANT USAGE, CREATE ON SCHEMA %s TO %s, and publish with the role that created the tables", sqltext.Name(s.schema), s.role())
}

// literal reads the same whatever standard_conforming_strings is.
func literal(text string) string {
	return "E" + sqltext.String(strings.ReplaceAll(text, `\`, `\\`))
}

func (s *session) explained(ctx context.Context, err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && ctx.Err() == nil {
		switch refusal.Code {
		case "42501":
			return fmt.Errorf("%s; %s", refusal.Message, s.grant())
		case "54000": // a limit, such as on the size of an index entry
			return fmt.Errorf("%s; shorten the value, or change `key` or `indexes`", refusal.Message)
		case "0A000", "2BP01":
			return fmt.Errorf("%s (%s); remove what depends on the table, publish again, and put it back", refusal.Message, refusal.Detail)
		}
	}
	return s.Explained(ctx, err)
}

// run runs statements, and returns the result of the last.
func (s *session) run(ctx context.Context, format string, args ...any) (*pgconn.Result, error) {
	results, err := s.Exec(ctx, fmt.Sprintf(format, args...)).ReadAll()
	if err != nil {
		return &pgconn.Result{}, s.explained(ctx, err)
	}
	return results[len(results)-1], nil
}

// row returns the first row of the last statement, with "" for NULL, or nil.
func (s *session) row(ctx context.Context, format string, args ...any) (cells []string, err error) {
	result, err := s.run(ctx, format, args...)
	for i := 0; len(result.Rows) > 0 && i < len(result.Rows[0]); i++ {
		cells = append(cells, string(result.Rows[0][i]))
	}
	return cells, err
}

func (s *session) Holds(ctx context.Context, object publish.Object) (position publish.Position, err error) {
	if err := checkNames(object); err != nil {
		return position, err
	}
	t, err := s.describe(ctx, object.Name)
	if err != nil {
		return position, err
	}
	var recorded []string
	if s.tables[object.Name] = t; s.hasPositions {
		recorded, err = s.row(ctx, "SELECT position, age(xmin) FROM %s WHERE name = %s", s.name(publish.PositionTable), literal(object.Name))
	}
	if err != nil || t == nil {
		return position, cmp.Or(err, error(publish.Absent))
	}
	if recorded != nil {
		_ = json.Unmarshal([]byte(recorded[0]), &t.record) // one that is damaged reads as none
	}
	// The comment outlasts a dump and restore, and the record a change of the comment.
	if !t.Marked && t.record.OID != t.OID {
		return position, publish.Foreign(s.name(object.Name))
	}
	if t.record.Seal != t.seal() {
		return position, publish.Tampered
	}
	// No row that was published is younger than the position.
	limit, want := publish.Sample(s.purpose, t.record.Rows)
	counts, err := s.row(ctx, "SELECT count(*), count(*) FILTER (WHERE age(xmin) < %s) FROM (SELECT xmin FROM %s LIMIT %d) AS t", recorded[1], s.name(object.Name), limit)
	if err == nil && (counts[0] != strconv.FormatInt(want, 10) || counts[1] != "0") {
		err = publish.Tampered
	}
	return t.record.Position, err
}

// record is a row of the position table.
type record struct {
	publish.Position
	Rows    int64    `json:"rows"`
	OID     string   `json:"oid"`
	Columns []string `json:"columns"`
}

func (s *session) Deliver(ctx context.Context, from mart.Snapshot, deliveries []*publish.Delivery) error {
	setup := ""
	if !s.hasSchema {
		setup = "CREATE SCHEMA " + sqltext.Name(s.schema) + ";"
	}
	if !s.hasPositions {
		if _, err := s.run(ctx, "%s CREATE TABLE %s (name text PRIMARY KEY, position text NOT NULL)", setup, s.name(publish.PositionTable)); err != nil {
			return err
		}
	}
	for _, d := range deliveries {
		if err := s.deliver(ctx, from, d); err != nil {
			return fmt.Errorf("%s: %w", d.Name, err)
		}
	}
	_, err := s.run(ctx, "COMMIT")
	return err
}

func (s *session) deliver(ctx context.Context, from mart.Snapshot, d *publish.Delivery) (err error) {
	w := &writer{session: s, Delivery: d, from: from, fields: fieldsOf(d.Object), old: s.tables[d.Name]}
	now := w.old
	if d.Whole {
		if err = w.refill(ctx); err == nil {
			now, err = s.describe(ctx, d.Name)
		}
	} else if d.Changes() {
		err = w.edit(ctx)
	}
	if err != nil {
		return err
	}
	d.Position.Seal = now.seal()
	encoded, _ := json.Marshal(record{d.Position, d.Rows, now.OID, d.Columns.Names()}) // plain data cannot fail
	_, err = s.run(ctx, "INSERT INTO %s VALUES (%s, %s) ON CONFLICT (name) DO UPDATE SET position = excluded.position",
		s.name(publish.PositionTable), literal(d.Name), literal(string(encoded)))
	return err
}
