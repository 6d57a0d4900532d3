package sourcetest

import (
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Null is the cell with no value.
const Null = "NULL"

// Table is all that a source is to hold under a name. Its columns are BIGINT,
// VARCHAR, DECIMAL(9,2), DATE and TIMESTAMP, and are only ever added, at the end.
type Table struct {
	Name    string
	Keyed   bool // the first column is its primary key
	Columns schema.Columns
	Rows    [][]string // spelled as in standard SQL, without quotes
}

func (t Table) clone() Table {
	t.Columns, t.Rows = slices.Clone(t.Columns), slices.Clone(t.Rows)
	for i, row := range t.Rows {
		t.Rows[i] = slices.Clone(row)
	}
	return t
}

// BySQL returns a Put for a database, which writes only the rows that differ.
// Exec runs one statement. Spellings replace type names, in pairs of old and new.
func BySQL(exec func(statement string), spellings ...string) func(Table) {
	held := map[string]Table{}
	declare := func(c schema.Column) string {
		return c.Name + " " + strings.NewReplacer(spellings...).Replace(c.Type.String())
	}
	return func(t Table) {
		old, exists := held[t.Name]
		if held[t.Name] = t.clone(); !exists {
			key := map[bool]string{true: ", PRIMARY KEY (" + t.Columns[0].Name + ")"}[t.Keyed]
			exec(fmt.Sprintf("CREATE TABLE %s (%s%s)", t.Name, sqltext.List(t.Columns, declare), key))
			old.Columns = t.Columns
		}
		for _, added := range t.Columns[len(old.Columns):] {
			exec(fmt.Sprintf("ALTER TABLE %s ADD %s", t.Name, declare(added)))
			for i := range old.Rows {
				old.Rows[i] = append(old.Rows[i], Null)
			}
		}
		for _, statement := range t.changesFrom(old.Rows) {
			exec(statement)
		}
	}
}

func (t Table) changesFrom(old [][]string) (statements []string) {
	// With no key, SQL can only delete all the copies of a row.
	for _, row := range old {
		gone := copies(t.Rows, row) < copies(old, row)
		if t.Keyed {
			gone = !hasKey(t.Rows, row[0])
		}
		if gone {
			where := strings.ReplaceAll(t.equations(row, " AND "), "= "+Null, "IS NULL")
			statements = append(statements, fmt.Sprintf("DELETE FROM %s WHERE %s", t.Name, where))
			old = slices.DeleteFunc(slices.Clone(old), func(other []string) bool { return slices.Equal(other, row) })
		}
	}
	for i, row := range t.Rows {
		switch {
		case copies(t.Rows[:i+1], row) <= copies(old, row):
		case t.Keyed && hasKey(old, row[0]):
			statements = append(statements, fmt.Sprintf("UPDATE %s SET %s WHERE %s = %s", t.Name, t.equations(row, ", "), t.Columns[0].Name, row[0]))
		default:
			statements = append(statements, fmt.Sprintf("INSERT INTO %s VALUES (%s)", t.Name, sqltext.List(row, literal)))
		}
	}
	return statements
}

func (t Table) equations(row []string, separator string) string {
	parts := make([]string, len(row))
	for i, c := range t.Columns {
		parts[i] = c.Name + " = " + literal(row[i])
	}
	return strings.Join(parts, separator)
}

func literal(cell string) string {
	if cell == Null {
		return cell
	}
	return sqltext.String(cell)
}

func hasKey(rows [][]string, key string) bool {
	return slices.ContainsFunc(rows, func(row []string) bool { return row[0] == key })
}

func copies(rows [][]string, row []string) (n int) {
	for _, other := range rows {
		if slices.Equal(other, row) {
			n++
		}
	}
	return n
}
