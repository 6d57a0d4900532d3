package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-sqlite3"

	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
	"tidemark/internal/suggest"
)

// table is a project's table as a snapshot finds it.
type table struct {
	*sqlread.Table
	columns  []column // in the order of Fields
	rowid    string   // SQL for it, or empty
	volatile string   // a function that may change its rows with no write, or empty
	// enforced is the primary key, if it is within the table's key and never NULL.
	enforced  []string
	relation  relation
	available schema.Columns // all that the source has
}

// relation is what the catalog says of a table, beyond its columns.
type relation struct {
	primaryKey []string
	notNull    bool // the primary key; unlike others, SQLite allows it
	rowids     bool
	kind       string // table, view, virtual or shadow
	keyed      bool   // the primary key is within the table's key
}

func (s *session) table(ctx context.Context, wanted *project.Table) (_ *table, err error) {
	t := &table{Table: &sqlread.Table{Table: wanted}}
	var r relation
	if wanted.Query != "" {
		t.Item, err = sqlread.Subquery(wanted.Query, s.parse)
	} else {
		t.Item = sqlread.Name("main", wanted.Relation) + " t"
		r, err = s.relation(ctx, wanted)
	}
	if err != nil {
		return nil, err
	}
	var available schema.Columns
	var declared []string
	err = s.open(ctx, "SELECT * FROM "+t.Item+" LIMIT 0", func(rows *sqlite3.SQLiteRows) error {
		declared = slices.Clone(rows.DeclTypes())
		for _, name := range rows.Columns() {
			available = append(available, schema.Column{Name: name})
		}
		return rows.Close()
	})
	if err != nil {
		return nil, err
	}
	selection, err := source.Select(wanted, available, r.primaryKey)
	if err != nil {
		return nil, err
	}
	r.keyed = selection.Unique
	t.relation, t.available = r, available
	if t.Shape = selection.Shape; selection.Unique && r.notNull {
		t.enforced = r.primaryKey
	}
	for i, position := range selection.Positions {
		// The plus keeps the driver from converting by the declared type, which loses values.
		c := sqlread.Column{Column: selection.Columns[i], Expr: "+t." + sqlread.Name(available[position].Name)}
		if selection.Declared[i] {
			if c, err = c.Declare(c.Type); err != nil {
				return nil, err
			}
		}
		t.Set(i, c)
		t.columns = append(t.columns, column{declared: declared[position], guide: guideOf(declared[position]), fixed: selection.Declared[i]})
	}
	if names := slices.DeleteFunc([]string{"rowid", "_rowid_", "oid"}, available.Has); r.rowids && len(names) > 0 {
		t.rowid = "t." + names[0]
	}
	if err := t.SetFilter(s.parse); err != nil {
		return nil, err
	}
	s.volatile = ""
	err = s.parse(t.Select(t.Fields))
	t.volatile = s.volatile
	return t, err
}

func (s *session) relation(ctx context.Context, wanted *project.Table) (r relation, err error) {
	if wanted.Schema != "" && !strings.EqualFold(wanted.Schema, "main") {
		return r, fmt.Errorf("SQLite has no schema %q; write `from` as source.table", wanted.Schema)
	}
	name := sqltext.String(wanted.Relation)
	kinds, err := sqlread.All(ctx, s, "SELECT type = 'table' AND NOT wr, type FROM pragma_table_list("+name+") WHERE schema = 'main'")
	if err != nil {
		return r, err
	}
	if kinds == nil {
		rows, _ := sqlread.All(ctx, s, userTables)
		return r, fmt.Errorf("the database has no table or view %q; %s", wanted.Relation, suggest.Hint(wanted.Relation, slices.Concat(rows...)))
	}
	// A primary key with no index of its own is the rowid.
	key, err := sqlread.All(ctx, s, fmt.Sprintf(`SELECT name, "notnull" OR NOT EXISTS (SELECT 1 FROM pragma_index_list(%s) WHERE origin = 'pk')
		FROM pragma_table_info(%[1]s) WHERE pk > 0 ORDER BY pk`, name))
	r.rowids, r.kind, r.notNull = kinds[0][0] == "1", kinds[0][1], true
	for _, row := range key {
		r.primaryKey, r.notNull = append(r.primaryKey, row[0]), r.notNull && row[1] == "1"
	}
	return r, err
}
