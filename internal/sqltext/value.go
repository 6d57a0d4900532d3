package sqltext

import (
	"cmp"
	"strings"
	"time"

	"tidemark/internal/schema"
)

// Column names a column of an aliased relation, or a bare one where alias is empty.
func Column(alias, name string) string {
	if alias == "" {
		return Name(name)
	}
	return alias + "." + Name(name)
}

// Qualified names each of these columns of an aliased relation.
func Qualified(alias string, names []string) []string {
	columns := make([]string, len(names))
	for i, name := range names {
		columns[i] = Column(alias, name)
	}
	return columns
}

// Columns lists columns of an aliased relation.
func Columns(alias string, columns schema.Columns) string {
	return strings.Join(Qualified(alias, columns.Names()), ", ")
}

// Cast converts an expression to a type.
func Cast(expr string, to schema.Type) string { return "CAST(" + expr + " AS " + to.String() + ")" }

// Text converts an expression to its text.
func Text(expr string) string { return Cast(expr, schema.Of(schema.Text)) }

// Moment is the literal of an instant, in microseconds.
func Moment(t time.Time) string {
	return Cast(String(t.UTC().Format("2006-01-02 15:04:05.000000Z07:00")), schema.Of(schema.TimestampTZ))
}

// Identity returns expressions that are all equal only where two values have
// the same representation. SQL's = alone takes '1 day' for '24 hours', and -0 for 0.
func Identity(expr string, t schema.Type) []string {
	switch {
	case t.IsFloat():
		return []string{expr, "(signbit(" + expr + ") AND " + expr + " = 0)"}
	case t.Kind == schema.Interval, t.Kind == schema.Other, t.Kind == schema.Float32, t.Kind == schema.Float64:
		return []string{expr, Text(expr)}
	}
	return []string{expr}
}

// Identities lists the Identity of each column of an aliased relation.
func Identities(alias string, columns schema.Columns) []string {
	var exprs []string
	for _, c := range columns {
		exprs = append(exprs, Identity(Column(alias, c.Name), c.Type)...)
	}
	return exprs
}

// Identical is the condition that two aliased relations hold the same
// representation in these columns.
func Identical(left, right string, columns schema.Columns) string {
	conditions := Identities(left, columns)
	for i, expr := range Identities(right, columns) {
		conditions[i] += " IS NOT DISTINCT FROM " + expr
	}
	return cmp.Or(strings.Join(conditions, " AND "), "TRUE")
}

// Described spells columns and their values for a message: id = 7, code = 'a'.
func Described(alias string, columns schema.Columns) string {
	return "concat_ws(', ', " + List(columns, func(c schema.Column) string {
		value := Text(Column(alias, c.Name))
		if c.Type.Kind == schema.Text {
			value = "'''' || " + value + " || ''''"
		}
		return String(c.Name+" = ") + " || coalesce(" + value + ", 'NULL')"
	}) + ")"
}
