package postgres

import (
	"context"
	"fmt"
	"slices"

	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// table is a project's table as a snapshot finds it.
type table struct {
	*project.Table
	err error // why it cannot be read

	relation   *relation
	from       string // a FROM item, called t
	types      typeCatalog
	filter     filter
	columns    []column
	key        []string
	unique     bool
	cursor     *column
	definition string  // a digest of all that gives its stored rows their meaning
	blocks     []int64 // the size of each member
	mark       mark
	installed  installation
}

func usable(tables []*table) []*table {
	return slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return t.err != nil })
}

// inspect describes the tables from the catalog. Its error is the session's; a table's own is left in it.
func (s *session) inspect(ctx context.Context, tables []*table) error {
	candidates, err := s.namesakes(ctx, usable(tables))
	if err != nil {
		return err
	}
	var used []uint32
	for _, t := range usable(tables) {
		if t.Query != "" {
			t.from, t.relation, t.err = s.describeQuery(ctx, t.Query)
		} else if t.relation, t.err = s.resolve(ctx, t.Table, candidates); t.err == nil {
			if t.from = t.relation.sql(); t.relation.Kind == "r" && !t.relation.hasHeirs() {
				t.from = "ONLY " + t.from // spares it an heir that comes after the snapshot
			}
		}
		if s.conn.IsClosed() {
			return t.err
		}
		if t.err == nil {
			t.from += " t"
			for _, a := range t.relation.Attributes {
				used = append(used, a.Type)
			}
		}
	}
	types, err := s.types(ctx, used)
	if err != nil {
		return err
	}
	for _, t := range usable(tables) {
		t.types = types
		t.err = t.choose(s.role())
	}
	return nil
}

// choose applies the project's settings to the relation's columns.
func (t *table) choose(role string) error {
	r, all := t.relation, t.allColumns()
	selection, err := source.Select(t.Table, shapeOf(all), r.enforcedKey(t.Key))
	if err != nil {
		return err
	}
	t.key, t.unique = selection.Key, selection.Unique && (r.Kind == "p" || !r.hasHeirs())
	t.columns, t.cursor = nil, nil
	for i, position := range selection.Positions {
		c := all[position]
		if selection.Declared[i] {
			if c, err = c.retyped(selection.Columns[i].Type); err != nil {
				return err
			}
		}
		t.columns = append(t.columns, c)
	}
	read := selection.Positions
	if selection.Cursor >= 0 {
		t.cursor, read = &all[selection.Cursor], append(read, selection.Cursor)
	}
	if !r.Usable {
		return fmt.Errorf("the role may not use the schema; run: GRANT USAGE ON SCHEMA %s TO %s", sqltext.Name(r.Schema), role)
	}
	meaning := t.origin()
	for _, position := range read {
		a := r.Attributes[position]
		if !a.Granted {
			return fmt.Errorf("the role may not read the column %q; run: GRANT SELECT ON %s TO %s", a.Name, r.sql(), role)
		}
		meaning += t.meaning(a)
	}
	t.definition = source.Digest(meaning)
	return nil
}

func (t *table) allColumns() []column {
	all := make([]column, len(t.relation.Attributes))
	for i, a := range t.relation.Attributes {
		all[i] = t.types.column(a)
	}
	return all
}

// origin is the part of the definition that says which rows these are, whatever their columns.
func (t *table) origin() string {
	return source.Digest(fmt.Sprint(t.relation.OID, t.Query, t.key, t.unique, t.relation.opaque() == ""))
}

func (t *table) meaning(a attribute) string {
	return fmt.Sprintln(a.Number, a.Name, a.Type, a.Modifier, a.Formula, t.types.signature(a.Type))
}

// attributes is a digest of all its columns, any of which a filter may use.
func (t *table) attributes() string {
	return source.Digest(sqltext.List(t.relation.Attributes, t.meaning))
}

func shapeOf(columns []column) schema.Columns {
	shape := make(schema.Columns, len(columns))
	for i, c := range columns {
		shape[i] = c.Column
	}
	return shape
}

func (t *table) shape() source.Shape {
	return source.Shape{Columns: shapeOf(t.columns), Key: t.key, Unique: t.unique}
}

// pick returns the table's columns with these names.
func (t *table) pick(columns schema.Columns) []column {
	picked := make([]column, len(columns))
	for i, c := range columns {
		picked[i] = t.column(c.Name)
	}
	return picked
}

func (t *table) column(name string) column {
	return t.columns[slices.IndexFunc(t.columns, func(c column) bool { return c.Name == name })]
}

// withoutXmin says why xmin cannot show the table's changes, or is empty where it can.
func (t *table) withoutXmin() string {
	for _, c := range t.columns {
		if c.shifting {
			return fmt.Sprintf("the text of %s changes when what it names is renamed", c.Name)
		}
	}
	return t.relation.opaque()
}

// rows is a FROM clause with the table's filter, and the conditions that are not empty.
func (t *table) rows(conditions ...string) string {
	return t.unfiltered(append([]string{t.filter.sql}, conditions...)...)
}

// unfiltered is rows for what a position records, which must hold under any filter.
func (t *table) unfiltered(conditions ...string) string {
	// Locks do not keep a partition from being attached, and queries see it whatever their snapshot.
	if r := t.relation; r.hasHeirs() && r.opaque() == "" {
		conditions = append(slices.Clip(conditions), inMembers(r.Members))
	}
	return " FROM " + t.from + sqltext.Where(conditions...)
}

func oids(members []member) string {
	list := make([]uint32, len(members))
	for i, m := range members {
		list[i] = m.OID
	}
	return array(list, "oid")
}

// inMembers is the condition that a row is stored in one of these.
func inMembers(members []member) string { return "tableoid = ANY (" + oids(members) + ")" }

func (t *table) estimatedRows() (rows int64) {
	for _, m := range t.relation.Members {
		if m.Kind != "p" {
			rows += max(int64(m.Rows), 0)
		}
	}
	return rows
}
