package duck

import (
	"fmt"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Sieve implements mart.Sifter. DuckDB filters a scan by the values of a join on one
// column, but only by their range for a join on several. So the first and the last of
// those, one of which tells most keys apart, are each joined on again.
func (names) Sieve(m mart.Match, small string) string {
	columns, sieve := m.Columns(), "TRUE"
	for i, c := range columns {
		if len(columns) > 1 && (i == 0 || i == len(columns)-1) && !m.Nullable(i) && c.Type.Dims == 0 && c.Type.Kind != schema.Other {
			sieve += fmt.Sprintf(" AND t.%s IN (SELECT v.%[1]s FROM %s AS v)", sqltext.Name(c.Name), small)
		}
	}
	return sieve
}
