package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"tidemark/internal/publish"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// InnoDB's limits, with rows in the DYNAMIC format.
const (
	maxName       = 64 // characters
	maxIndexBytes = 3072
	maxIndexParts = 16
	maxFixedBytes = 20 // of a value that is neither text nor bytes: a decimal of 39 digits takes 18
	charBytes     = 4
	uuidChars     = 36
)

func checkNames(object publish.Object) error {
	for _, name := range append(object.Columns.Names(), object.Name) {
		if utf8.RuneCountInString(name) > maxName || strings.HasSuffix(name, " ") || strings.ContainsFunc(name, func(r rune) bool { return r > 0xFFFF }) {
			return fmt.Errorf("MySQL cannot take the name %q: it allows %d characters, no emoji and no space at the end; choose another", name, maxName)
		}
	}
	return nil
}

// table is what the catalog says of a table or view at the target.
type table struct {
	name, created string
	marked        bool
	columns       [][]string // name and type
	record        record
}

// describe returns nil where the name is free.
func (s *session) describe(ctx context.Context, name string) (*table, error) {
	where := fmt.Sprintf(" WHERE table_schema = %s AND table_name = %s", literal(s.database), literal(name))
	found, err := s.Rows(ctx, "SELECT table_comment, CAST(create_time AS CHAR) FROM information_schema.tables"+where)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	t := &table{name: name, created: found[0][1], marked: strings.Contains(found[0][0], publish.Mark)}
	t.columns, err = s.Rows(ctx, "SELECT column_name, column_type, collation_name FROM information_schema.columns"+where+" ORDER BY ordinal_position")
	return t, err
}

func (t *table) columnsDigest() string { return publish.Digest(t.columns) }

// seal changes when the table is made anew or altered, and with any of its first rows.
func (s *session) seal(ctx context.Context, t *table) (string, error) {
	limit, _ := publish.Sample(publish.Write, 0)
	sums, err := s.Rows(ctx, fmt.Sprintf("SELECT COUNT(*), SUM(CRC32(CONCAT_WS(',', %s))) FROM (SELECT * FROM %s LIMIT %d) AS t",
		sqltext.List(t.columns, func(c []string) string { return sqltext.Backquoted(c[0]) }), s.name(t.name), limit))
	return publish.Digest(t.created, t.columns, sums), err
}

// tableOptions has text compared by its bytes, so that 'a', 'A' and 'a ' are three keys.
func (s *session) tableOptions() string {
	collation := "utf8mb4_0900_bin"
	if s.MariaDB {
		collation = "utf8mb4_nopad_bin"
	}
	return "ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE " + collation
}

// fieldsOf refuses what MySQL has no value for, and spells as text what it has no type for.
func fieldsOf(object publish.Object) []publish.Field {
	fields := object.Fields()
	for i, f := range fields {
		switch f = f.Flat().InMicroseconds("MySQL").InUTC(); {
		case f.Type.IsFloat(): // a FLOAT is sent to clients with 6 digits
			f = f.Refuse("NOT isfinite($)", "MySQL has no NaN or infinity").As(schema.Of(schema.Float64))
		case f.Type.IsMoment():
			f = f.Refuse("$ < DATE '0001-01-01' OR $ >= DATE '10000-01-01'", "MySQL has only the years 1 to 9999")
		case f.Type.Kind == schema.JSON, f.Type.Kind == schema.Interval, f.Type.Kind == schema.TimeTZ: // MySQL's JSON respells its text
			f = f.AsText()
		}
		fields[i] = f
	}
	return fields
}

var typeNames = map[schema.Kind]string{
	schema.Bool: "BOOLEAN", schema.Int8: "TINYINT", schema.Int16: "SMALLINT", schema.Int32: "INT", schema.Int64: "BIGINT",
	schema.Uint64: "BIGINT UNSIGNED", schema.Int128: "DECIMAL(39,0)", schema.Float64: "DOUBLE", schema.Text: "LONGTEXT", schema.Blob: "LONGBLOB",
	schema.UUID: "CHAR(36)", schema.Date: "DATE", schema.Time: "TIME(6)", schema.Timestamp: "DATETIME(6)",
}

// maxScale is MySQL's. MariaDB's is that of the mart.
const maxScale = 30

func varies(f publish.Field) bool { return f.Type.Kind == schema.Text || f.Type.Kind == schema.Blob }

// keyKind is the strictest index that a key's values allow.
type keyKind string

const (
	primary  keyKind = "PRIMARY KEY"
	nullable keyKind = "UNIQUE KEY"
	long     keyKind = "KEY" // over the start of each text
)

// shape is how an object is laid out as a table.
type shape struct {
	fields []publish.Field
	key    []publish.Field // empty where rows are matched by all their values
	kind   keyKind
}

func shapeOf(object publish.Object, mariaDB bool) shape {
	s := shape{fields: fieldsOf(object)}
	for i, f := range s.fields {
		if f.Type.Scale > maxScale && !mariaDB {
			s.fields[i] = f.AsText()
		}
	}
	if len(object.Key) <= maxIndexParts {
		s.key = s.pick(object.Key)
	}
	return s
}

func (s shape) pick(columns schema.Columns) (picked []publish.Field) {
	for _, c := range columns {
		picked = append(picked, s.fields[slices.IndexFunc(s.fields, func(f publish.Field) bool { return f.Name == c.Name })])
	}
	return picked
}

// room is how many characters each text of an index may have.
func room(fields []publish.Field) int {
	bytes, texts := maxIndexBytes, 0
	for _, f := range fields {
		switch {
		case varies(f):
			texts++
		case f.Type.Kind == schema.UUID:
			bytes -= uuidChars * charBytes
		default:
			bytes -= maxFixedBytes
		}
	}
	return bytes / charBytes / max(texts, 1)
}

// tooLong is the condition for a row whose key does not fit an index.
func (s shape) tooLong() string {
	condition := "FALSE"
	for _, f := range s.key {
		if length := map[schema.Kind]string{schema.Text: "length", schema.Blob: "octet_length"}[f.Type.Kind]; length != "" {
			condition += fmt.Sprintf(" OR %s(%s) > %d", length, f.SQL, room(s.key))
		}
	}
	return condition
}

// bounded reports whether a text has a declared length, as it must in a unique key.
func (s shape) bounded(f publish.Field) bool {
	return varies(f) && s.kind != long && slices.Contains(s.key, f)
}

func (s shape) definition(f publish.Field) string {
	name := typeNames[f.Type.Kind]
	switch {
	case f.Type.Kind == schema.Decimal:
		name = f.Type.String()
	case s.bounded(f) && f.Type.Kind == schema.Blob:
		name = fmt.Sprintf("VARBINARY(%d)", room(s.key))
	case s.bounded(f):
		name = fmt.Sprintf("VARCHAR(%d)", room(s.key))
	}
	return sqltext.Backquoted(f.Name) + " " + name
}

func (s shape) index(kind keyKind, fields []publish.Field) string {
	return string(kind) + " (" + sqltext.List(fields, func(f publish.Field) string {
		if varies(f) && (!s.bounded(f) || room(fields) < room(s.key)) {
			return fmt.Sprintf("%s(%d)", sqltext.Backquoted(f.Name), room(fields))
		}
		return sqltext.Backquoted(f.Name)
	}) + ")"
}

// body is what stands between the brackets of CREATE TABLE.
func (s shape) body(indexes []schema.Columns) string {
	parts := []string{sqltext.List(s.fields, s.definition)}
	if len(s.key) > 0 {
		parts = append(parts, s.index(s.kind, s.key))
	}
	for _, columns := range indexes {
		parts = append(parts, s.index(long, s.pick(columns)))
	}
	return strings.Join(parts, ", ")
}
