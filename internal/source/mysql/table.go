package mysql

import (
	"context"
	"fmt"
	"slices"

	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
)

// table is a project's settings applied to a relation.
type table struct {
	*sqlread.Table
	relation *relation
	columns  []column // in the order of Fields
	cursor   *column
	unsteady string // why a row may cross the filter with no write, or empty
}

func (r *relation) shape() schema.Columns {
	columns := make(schema.Columns, len(r.attributes))
	for i, a := range r.attributes {
		columns[i] = schema.Column{Name: a.name, Type: a.martType()}
	}
	return columns
}

func (s *session) table(ctx context.Context, wanted *project.Table, r *relation) (*table, error) {
	if r.err != nil {
		return nil, r.err
	}
	selection, err := source.Select(wanted, r.shape(), r.enforcedKey(wanted.Key))
	if err != nil {
		return nil, err
	}
	t := &table{Table: &sqlread.Table{Table: wanted, Item: r.item, Shape: selection.Shape}, relation: r}
	for i, position := range selection.Positions {
		c := r.attributes[position].column()
		if selection.Declared[i] {
			if c, err = c.declared(selection.Columns[i].Type); err != nil {
				return nil, err
			}
		}
		t.columns = append(t.columns, c)
		t.Set(i, c.Column)
	}
	if selection.Cursor >= 0 {
		t.cursor = new(r.attributes[selection.Cursor].column())
	}
	t.unsteady = source.Unsteady(wanted.Where, func(name string) (exists, steady bool) {
		_, exists = r.attribute(name)
		return exists, exists
	})
	return t, t.SetFilter(s.parser(ctx))
}

// steady reports whether every statement in the snapshot finds the same rows.
func (t *table) steady() bool { return t.relation.transactional() && t.unsteady == "" }

func (t *table) mergesKeys() bool {
	return slices.ContainsFunc(t.Shape.Key, func(name string) bool {
		c := t.columns[t.Shape.Columns.Index(name)]
		return c.Type != c.natural && (c.isString() && c.Type.Width() > 0 || c.Type.IsFloat())
	})
}

// definition digests what gives the relation's rows their meaning.
func (r *relation) definition() string {
	return source.Digest(fmt.Sprint(r.item, r.engine, r.created, r.attributes))
}

// rescale gives a measured decimal another scale.
func (t *table) rescale(i, scale int) {
	c := &t.columns[i]
	c.Type = schema.DecimalOf(schema.MaxPrecision, scale)
	c.Decode = sqlread.Parsing(c.Type)
	t.Set(i, c.Column)
}

// keepScales gives the measured decimals the scales that the mart holds.
func (t *table) keepScales(held *source.Shape) {
	for i, c := range t.columns {
		if !c.measured || held == nil {
			continue
		}
		if was := held.Columns.Pick(c.Name); len(was) > 0 && was[0].Type.Kind == schema.Decimal {
			t.rescale(i, was[0].Type.Scale)
		}
	}
}

// measure gives the measured decimals the nearest scales that hold all their
// values, in one scan, and reports whether any changed.
func (t *table) measure(ctx context.Context, s *session) (changed bool, err error) {
	if !slices.ContainsFunc(t.columns, func(c column) bool { return c.measured }) {
		return false, nil
	}
	statement := "SELECT 0"
	for _, c := range t.columns {
		if c.measured {
			statement += fmt.Sprintf(", LENGTH(TRIM(LEADING '0' FROM SUBSTRING_INDEX(MAX(ABS(%s)), '.', 1))), "+
				"MAX(LENGTH(TRIM(TRAILING '0' FROM RIGHT(%[1]s, %d))))", c.Expr, c.scale)
		}
	}
	digits, err := sqlread.First(ctx, s, statement+t.Rows())
	if err != nil {
		return false, err
	}
	for i, c := range t.columns {
		if !c.measured {
			continue
		}
		least, most := int(sqlread.Integer(digits[2])), schema.MaxPrecision-int(sqlread.Integer(digits[1]))
		if scale := min(max(c.Type.Scale, least), most); least <= most && scale != c.Type.Scale {
			t.rescale(i, scale)
			changed = true
		}
		digits = digits[2:]
	}
	return changed, nil
}
