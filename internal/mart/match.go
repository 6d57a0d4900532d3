package mart

import (
	"context"
	"fmt"
	"strings"

	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Match finds the rows of a small relation in a large one, NULLs included.
type Match struct {
	columns  schema.Columns
	nullable []bool
}

// NewMatch matches on these columns of the small relation. It looks for NULLs
// first, because DuckDB skips row groups for = but not for IS NOT DISTINCT FROM.
func NewMatch(ctx context.Context, r Reader, small string, columns schema.Columns) (Match, error) {
	if len(columns) == 0 {
		return Match{}, nil
	}
	nulls, err := Counts(ctx, r, small, countNulls(columns)...)
	return matchOf(columns, nulls), err
}

func countNulls(columns schema.Columns) []string {
	aggregates := make([]string, len(columns))
	for i, c := range columns {
		aggregates[i] = fmt.Sprintf("count(*) - count(%s)", sqltext.Name(c.Name))
	}
	return aggregates
}

func matchOf(columns schema.Columns, nulls []int64) Match {
	m := Match{columns: columns, nullable: make([]bool, len(columns))}
	for i, n := range nulls {
		m.nullable[i] = n > 0
	}
	return m
}

// Nullable reports whether the i-th column holds a NULL.
func (m Match) Nullable(i int) bool { return m.nullable[i] }

// Columns returns those that are matched.
func (m Match) Columns() schema.Columns { return m.columns }

// Sifter is a Reader that finds a match's rows sooner under a further condition.
type Sifter interface {
	// Sieve returns a condition that the rows of a large relation, called t, meet if they match a small one.
	Sieve(m Match, small string) string
}

// Sifted is a large relation, less some rows that match none of a small one where that pays.
func (m Match) Sifted(r Reader, large, small string) string {
	if sifter, ok := r.(Sifter); ok && len(m.columns) > 1 {
		return fmt.Sprintf("(SELECT * FROM %s AS t WHERE %s)", large, sifter.Sieve(m, small))
	}
	return large
}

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
