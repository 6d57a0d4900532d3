package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/publish"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// maxName is the most bytes of a name that PostgreSQL keeps. It cuts a longer one short.
const maxName = 63

func checkName(what, name string) error {
	if len(name) > maxName {
		return fmt.Errorf("the name of the %s %q is longer than PostgreSQL's limit of %d bytes; give it a shorter one", what, name, maxName)
	}
	return nil
}

func checkNames(object publish.Object) error {
	for _, c := range object.Columns {
		if err := checkName("column", c.Name); err != nil {
			return err
		}
	}
	return checkName("table", object.Name)
}

// table is what the catalog says of a relation at the target.
type table struct {
	OID, File  string
	Marked     bool
	Types      map[string]string // by column
	PrimaryKey string
	Indexes    []string // Tidemark's own, apart from that

	record record
}

// seal changes when the table is made anew, truncated, rewritten or given other columns.
func (t *table) seal() string {
	return publish.Digest(t.OID, t.File, t.Types, t.PrimaryKey)
}

const describeTable = `SELECT json_build_object('oid', c.oid::text, 'file', relfilenode::text,
	'marked', relkind = 'r' AND strpos(obj_description(c.oid, 'pg_class'), %[3]s) > 0,
	'types', (SELECT json_object_agg(attname, format_type(atttypid, atttypmod)) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
	'primaryKey', (SELECT conname FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'),
	'indexes', ARRAY(SELECT relname FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = c.oid AND NOT indisprimary AND starts_with(relname, %[4]s)))
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = %[1]s AND relname = %[2]s`

// describe returns nil where the name is free.
func (s *session) describe(ctx context.Context, name string) (t *table, err error) {
	found, err := s.row(ctx, describeTable, literal(s.schema), literal(name), literal(publish.Mark), literal(mart.Reserved))
	if found != nil {
		err = json.Unmarshal([]byte(found[0]), &t)
	}
	return t, err
}

// writer makes one delivery.
type writer struct {
	*session
	*publish.Delivery
	from   mart.Snapshot
	fields []publish.Field
	old    *table
}

func (w *writer) table() string { return w.name(w.Name) }

// indexable reports whether PostgreSQL can compare the columns, as it cannot json.
func indexable(columns schema.Columns) bool {
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(c schema.Column) bool { return c.Type.Kind == schema.JSON })
}

func definition(f publish.Field) string { return sqltext.Name(f.Name) + " " + typeName(f.Type) }

// refill keeps a table that exists, and with it its grants and the views over it.
// Its indexes are built last, which is quicker than to keep them while rows arrive.
func (w *writer) refill(ctx context.Context) error {
	statements := []string{
		fmt.Sprintf("CREATE TABLE %s (%s)", w.table(), sqltext.List(w.fields, definition)),
		fmt.Sprintf("COMMENT ON TABLE %s IS %s", w.table(), literal(publish.Mark)),
	}
	if w.old != nil {
		statements = w.reshape()
	}
	if _, err := w.run(ctx, "%s", strings.Join(statements, "; ")); err != nil {
		return err
	}
	if err := w.copy(ctx, w.table(), w.fields, w.Table, ", FREEZE"); err != nil {
		return err
	}
	nulls, err := publish.NullInKey(ctx, w.from, w.Table, w.Key)
	if err != nil {
		return err
	}
	statements = nil
	key, keyName := sqltext.Names(w.Key.Names()), publish.HiddenName(w.Name)
	if indexable(w.Key) && nulls {
		statements = append(statements, fmt.Sprintf("CREATE UNIQUE INDEX %s ON %s (%s)", keyName, w.table(), key))
	} else if indexable(w.Key) {
		statements = append(statements, fmt.Sprintf("ALTER TABLE %s ADD PRIMARY KEY (%s)", w.table(), key))
	}
	for i, columns := range w.Indexes {
		statements = append(statements, fmt.Sprintf("CREATE INDEX %s_%d ON %s (%s)", keyName, i+1, w.table(), sqltext.Names(columns.Names())))
	}
	// Without statistics, the next change could be planned as a scan.
	analyzed := w.Columns[:1]
	if indexable(w.Key) {
		analyzed = w.Key
	}
	_, err = w.run(ctx, "%s; ANALYZE %s (%s)", strings.Join(statements, "; "), w.table(), sqltext.Names(analyzed.Names()))
	return err
}

// reshape empties the table and gives it the object's columns. One that Tidemark did not add stays.
func (w *writer) reshape() []string {
	statements := []string{"TRUNCATE " + w.table()}
	alter := func(format string, args ...any) {
		statements = append(statements, "ALTER TABLE "+w.table()+" "+fmt.Sprintf(format, args...))
	}
	if w.old.PrimaryKey != "" {
		alter("DROP CONSTRAINT %s", sqltext.Name(w.old.PrimaryKey))
	}
	for _, index := range w.old.Indexes {
		statements = append(statements, "DROP INDEX "+w.name(index))
	}
	for _, f := range w.fields {
		switch held, ok := w.old.Types[f.Name]; {
		case !ok:
			alter("ADD COLUMN %s", definition(f))
		case held != typeName(f.Type):
			alter("ALTER COLUMN %s TYPE %s USING NULL", sqltext.Name(f.Name), typeName(f.Type))
		}
		alter("ALTER COLUMN %s DROP NOT NULL", sqltext.Name(f.Name))
	}
	for _, name := range w.old.record.Columns {
		if !slices.Contains(w.Columns.Names(), name) {
			alter("DROP COLUMN IF EXISTS %s", sqltext.Name(name))
		}
	}
	return statements
}
