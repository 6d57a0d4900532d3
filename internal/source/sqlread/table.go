// Package sqlread reads tables through a database/sql driver, whole or by
// fingerprints. It uses the driver's own interface, which spares a copy and a
// conversion of every value. MySQL, SQLite and Trino build on it.
package sqlread

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
	"tidemark/internal/suggest"
)

// Column is a column of the mart, and how the source gives it.
type Column struct {
	schema.Column
	Expr   string // selects it
	Decode Decoder
	Blanks string // what the values are that Decode makes NULL, in the plural
}

// Table is the rows that a project's table stands for.
type Table struct {
	*project.Table
	Item   string // a FROM item, called t
	Filter string // the table's Where, in parentheses
	Fields []Column
	Shape  source.Shape // with the same columns as Fields
}

// Rows is a FROM clause, with the filter and those of the conditions that are not empty.
func (t *Table) Rows(conditions ...string) string {
	return " FROM " + t.Item + sqltext.Where(append([]string{t.Filter}, conditions...)...)
}

// Select is the statement that reads columns.
func (t *Table) Select(columns []Column, conditions ...string) string {
	return "SELECT " + sqltext.List(columns, func(c Column) string { return c.Expr }) + t.Rows(conditions...)
}

// Pick returns the table's columns with these names.
func (t *Table) Pick(columns schema.Columns) []Column {
	picked := make([]Column, len(columns))
	for i, c := range columns {
		picked[i] = t.Fields[t.Shape.Columns.Index(c.Name)]
	}
	return picked
}

// Set replaces a column, or adds the next.
func (t *Table) Set(position int, c Column) {
	if position == len(t.Fields) {
		t.Fields = append(t.Fields, c)
	}
	t.Fields[position], t.Shape.Columns[position] = c, c.Column
}

// Name joins the backquoted parts of a name.
func Name(parts ...string) string { return sqltext.Join(parts, ".", sqltext.Backquoted) }

var token = regexp.MustCompile(`(?s)'(?:[^']|'')*'|"(?:[^"]|"")*"|` + "`[^`]*`" + `|--[^\n]*|/\*.*?\*/|\S`)

// SetFilter accepts the table's Where. An expression that parses both bare and
// in parentheses can neither close them nor add a clause.
func (t *Table) SetFilter(parse func(statement string) error) error {
	if t.Where == "" {
		return nil
	}
	t.Filter = sqltext.Enclosed(t.Where)
	for _, form := range []string{t.Where, t.Filter} {
		if err := parse("SELECT 1 FROM " + t.Item + " WHERE " + form); err != nil {
			return fmt.Errorf("in the condition %s: %w", strings.Join(strings.Fields(t.Where), " "), err)
		}
	}
	return nil
}

// Subquery makes a FROM item of a user's query, which may end in a semicolon.
func Subquery(query string, parse func(statement string) error) (string, error) {
	for _, at := range slices.Backward(token.FindAllStringIndex(query, -1)) {
		word := query[at[0]:at[1]]
		if word == ";" {
			query = query[:at[0]]
		} else if !strings.HasPrefix(word, "--") && !strings.HasPrefix(word, "/*") {
			break
		}
	}
	if err := parse(query); err != nil {
		return "", fmt.Errorf("in `query`: %w", err)
	}
	item := "(\n" + strings.TrimSpace(query) + "\n) t"
	if err := parse("SELECT * FROM " + item); err != nil {
		return "", fmt.Errorf("`query` must be one SELECT that changes nothing: %w", err)
	}
	return item, nil
}

// Range returns a column's extremes, as source.Ranger does, among the rows that meet a condition.
func (t *Table) Range(ctx context.Context, s Session, c Column, finite string) (low, high string, err error) {
	if !c.Type.IsMoment() && !c.Type.IsExactNumber() && !c.Type.IsFloat() {
		return "", "", fmt.Errorf("the column %q is %s; choose one that holds numbers, dates or timestamps", c.Name, c.Type)
	}
	// Apart, each can stop at the first row of an index.
	row, err := First(ctx, s, fmt.Sprintf("SELECT (SELECT min(%s)%s), (SELECT max(%[1]s)%[2]s)", strings.TrimPrefix(c.Expr, "+"), t.Rows(finite)))
	if err != nil {
		return "", "", err
	}
	return row[0], row[1], nil
}

// Find returns the position of a column that the user named.
func Find(columns schema.Columns, name string) (int, error) {
	if at := columns.Index(name); at >= 0 {
		return at, nil
	}
	return 0, fmt.Errorf("the source has no column %q; %s", name, suggest.Hint(name, columns.Names()))
}
