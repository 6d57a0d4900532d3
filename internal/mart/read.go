package mart

import (
	"context"
	"fmt"
	"strings"

	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Texts returns the rows of a small query whose columns are all text. NULL reads as "".
func Texts(ctx context.Context, r Reader, query string) ([][]string, error) {
	var rows [][]string
	err := r.Scan(ctx, query, func(b *schema.Batch) error {
		for row := range b.Rows {
			cells := make([]string, len(b.Vectors))
			for i := range cells {
				cells[i] = string(b.Vectors[i].Bytes(row))
			}
			rows = append(rows, cells)
		}
		return nil
	})
	return rows, err
}

// Text returns the first cell of a query whose columns are text, or "" if it has no rows.
func Text(ctx context.Context, r Reader, query string) (string, error) {
	rows, err := Texts(ctx, r, query)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], err
}

// Counts evaluates whole-number aggregates over a FROM clause. NULL reads as 0.
func Counts(ctx context.Context, r Reader, from string, aggregates ...string) ([]int64, error) {
	counts := make([]int64, len(aggregates))
	list := sqltext.List(aggregates, func(a string) string { return "CAST(coalesce(" + a + ", 0) AS BIGINT)" })
	return counts, r.Scan(ctx, "SELECT "+list+" FROM "+from, func(b *schema.Batch) error {
		for i := 0; i < len(counts) && b.Rows > 0; i++ {
			counts[i] = b.Vectors[i].Int(0)
		}
		return nil
	})
}

// Match finds the rows of a small relation in a large one, NULLs included.
type Match struct {
	columns  schema.Columns
	nullable []bool
}

// NewMatch matches on these columns of the small relation. It looks for NULLs
// first, because DuckDB skips row groups for = but not for IS NOT DISTINCT FROM.
func NewMatch(ctx context.Context, r Reader, small string, columns schema.Columns) (Match, error) {
	m := Match{columns: columns, nullable: make([]bool, len(columns))}
	if len(columns) == 0 {
		return m, nil
	}
	aggregates := make([]string, len(columns))
	for i, c := range columns {
		aggregates[i] = fmt.Sprintf("count(*) - count(%s)", sqltext.Name(c.Name))
	}
	nulls, err := Counts(ctx, r, small, aggregates...)
	for i, n := range nulls {
		m.nullable[i] = n > 0
	}
	return m, err
}

// Nullable reports whether the i-th column holds a NULL.
func (m Match) Nullable(i int) bool { return m.nullable[i] }

// On is the join condition between the aliased relations.
func (m Match) On(large, small string) string {
	if len(m.columns) == 0 {
		return "TRUE"
	}
	conditions := make([]string, len(m.columns))
	for i, c := range m.columns {
		operator := " = "
		if m.nullable[i] {
			operator = " IS NOT DISTINCT FROM "
		}
		conditions[i] = sqltext.Column(large, c.Name) + operator + sqltext.Column(small, c.Name)
	}
	return strings.Join(conditions, " AND ")
}

// OnIdentical is On for rows that must also have the same representation.
func (m Match) OnIdentical(large, small string) string {
	condition := m.On(large, small)
	for _, c := range m.columns {
		if len(sqltext.Identity("", c.Type)) > 1 {
			condition += " AND " + sqltext.Identical(large, small, schema.Columns{c})
		}
	}
	return condition
}
