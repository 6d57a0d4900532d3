package mart

import (
	"context"

	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Texts returns the rows of a small query whose columns are all text. NULL reads as "".
func Texts(ctx context.Context, r Scanner, query string) ([][]string, error) {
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

// NoRows is a query with these columns and no rows.
func NoRows(columns schema.Columns) string {
	return "SELECT " + sqltext.List(columns, func(c schema.Column) string { return sqltext.Cast("NULL", c.Type) + " AS " + sqltext.Name(c.Name) }) + " WHERE FALSE"
}
