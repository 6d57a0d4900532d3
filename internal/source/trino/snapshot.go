package trino

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
	"tidemark/internal/suggest"
	"tidemark/internal/trino"
)

// snapshot fixes no state, as Trino cannot: each table is read as of a moment of its own.
type snapshot struct {
	*catalog
	session   session
	relations map[string]*relation // by the names of the project's tables
}

// relation is a table, a view or a query.
type relation struct {
	types   map[string]schema.Type // the project's, of which a read of some columns has only some
	item    string                 // a FROM item, called t; empty until it is described
	columns []column
}

func (r *relation) shape() schema.Columns {
	shape := make(schema.Columns, len(r.columns))
	for i, c := range r.columns {
		shape[i] = c.Column.Column
	}
	return shape
}

// Snapshot implements source.Source.
func (c *catalog) Snapshot(ctx context.Context, tables []*project.Table) (source.Snapshot, error) {
	return c.snapshot(ctx, tables)
}

func (c *catalog) snapshot(ctx context.Context, tables []*project.Table) (*snapshot, error) {
	session, err := c.connect(ctx, tables)
	if err != nil {
		return nil, err
	}
	s := &snapshot{c, session, map[string]*relation{}}
	for _, t := range tables {
		s.relations[t.Name] = &relation{types: t.Types}
	}
	return s, nil
}

func (s *snapshot) relation(ctx context.Context, t *project.Table) (*relation, error) {
	r := cmp.Or(s.relations[t.Name], &relation{types: t.Types})
	if r.item != "" {
		return r, nil
	}
	item, err := s.item(ctx, t)
	if err != nil {
		return nil, err
	}
	described, err := s.session.Columns(ctx, item)
	if t.Query == "" && (trino.Named(err, "TABLE_NOT_FOUND") || trino.Named(err, "SCHEMA_NOT_FOUND")) {
		return nil, s.missing(ctx, cmp.Or(t.Schema, s.address.Schema), t.Relation)
	} else if err != nil {
		return nil, explained(err)
	}
	r.item = item
	for _, c := range described {
		r.columns = append(r.columns, newColumn(c))
	}
	return r, nil
}

func (s *snapshot) item(ctx context.Context, t *project.Table) (string, error) {
	switch schema := cmp.Or(t.Schema, s.address.Schema); {
	case t.Query != "":
		return sqlread.Subquery(t.Query, s.session.parser(ctx))
	case schema == "":
		return "", errors.New("no schema is named; end the source's URL with /CATALOG/SCHEMA, or write `from` as source.schema.table")
	default:
		return sqltext.Name(s.address.Catalog, schema, t.Relation) + " t", nil
	}
}

func (s *snapshot) missing(ctx context.Context, schema, name string) error {
	tables, _ := s.session.list(ctx, schema)
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.Relation
	}
	return fmt.Errorf("Trino finds no table or view %q in %s.%s; %s. A name in mixed case at the database needs the catalog's case-insensitive-name-matching=true", //nolint:staticcheck // a name
		name, s.address.Catalog, schema, suggest.Hint(name, names))
}

// table is a project's settings applied to a relation.
type table struct {
	*sqlread.Table
	columns  []column // in the order of Fields
	cursor   *column
	relation *relation
	unsteady string // why a row may cross the filter with no write, or empty
}

func (s *snapshot) table(ctx context.Context, wanted *project.Table) (*table, error) {
	if wanted.Capture != "" {
		return nil, errors.New("changes cannot be captured through Trino; remove `capture`")
	}
	r, err := s.relation(ctx, wanted)
	if err != nil {
		return nil, err
	}
	available := r.shape()
	selection, err := source.Select(wanted, available, nil)
	if err != nil {
		return nil, err
	}
	typed := *wanted
	typed.Where = r.typedLiterals(wanted.Where)
	t := &table{Table: &sqlread.Table{Table: &typed, Item: r.item, Shape: selection.Shape}, relation: r}
	for i, position := range selection.Positions {
		c := r.columns[position]
		if selection.Declared[i] {
			c, err = c.declared(selection.Columns[i].Type)
		} else if c.given.Type == "json" {
			err = fmt.Errorf("the column %q is JSON, in which Trino's connectors sort keys and round numbers to doubles; "+
				"accept that with `types: {%[1]s: json}`, leave it out with `columns`, or %s", c.Name, asText)
		}
		if err != nil {
			return nil, err
		}
		t.columns = append(t.columns, c)
		t.Set(i, c.Column)
	}
	if selection.Cursor >= 0 {
		t.cursor = &r.columns[selection.Cursor]
	}
	t.unsteady = source.Unsteady(wanted.Where, func(name string) (exists, steady bool) { return available.Has(name), available.Has(name) })
	return t, t.SetFilter(s.session.parser(ctx))
}

// Describe implements source.Snapshot.
func (s *snapshot) Describe(ctx context.Context, wanted *project.Table) (source.Shape, error) {
	t, err := s.table(ctx, wanted)
	if err != nil {
		return source.Shape{}, err
	}
	if t.Query != "" { // whose first row may take long
		return t.Shape, s.session.parser(ctx)(t.Select(t.Fields))
	}
	// Only a read shows whether the catalog's own user has the right to it.
	unfiltered := sqlread.Table{Item: t.Item}
	_, err = sqlread.All(ctx, s.session, unfiltered.Select(t.Fields)+" LIMIT 1")
	return t.Shape, err
}

// Range implements source.Ranger.
func (s *snapshot) Range(ctx context.Context, wanted *project.Table, name string) (low, high string, err error) {
	t, err := s.table(ctx, wanted)
	if err != nil {
		return "", "", err
	}
	at, err := sqlread.Find(t.relation.shape(), name)
	if err != nil {
		return "", "", err
	}
	c, finite := t.relation.columns[at].Column, ""
	switch c.Expr, c.Type = t.relation.operand(at); {
	case c.Type.IsMoment():
		finite = c.Expr + " BETWEEN DATE '0001-01-01' AND DATE '9999-12-31'"
	case c.Type.IsFloat():
		finite = "is_finite(" + c.Expr + ")"
	}
	return t.Range(ctx, s.session, c, finite)
}

// Close implements source.Snapshot.
func (s *snapshot) Close() { s.session.Close() }
