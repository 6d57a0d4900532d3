package apply

import (
	"context"
	"fmt"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// Expected selects columns of the rows that a mirror would hold after the read.
func (r Read) Expected(columns schema.Columns) string {
	pick := func(from string) string { return "SELECT " + sqltext.Columns("t", columns) + " FROM " + from }
	staged := pick(r.Staged.Name + " AS t")
	switch {
	case r.Extent == source.Whole:
		return staged
	case r.Staged.Rows+r.Deleted.Rows == 0:
		return pick(r.Held.Name + " AS t")
	case len(r.Key) > 0:
		return staged + " UNION ALL " + pick(fmt.Sprintf("%s AS t ANTI JOIN %s AS s ON %s", r.Held.Name, r.touched().Name, sqltext.Identical("t", "s", r.Key)))
	}
	held := r.Held.Name + " AS t"
	if r.Extent == source.Changed {
		held += fmt.Sprintf(" ANTI JOIN %s AS s ON %s", r.Staged.Name, sqltext.Identical("t", "s", r.Columns))
	}
	if r.Deleted.Rows == 0 {
		return staged + " UNION ALL " + pick(held)
	}
	remaining := mart.Net(r.Columns, r.plus(r.Staged), r.signed("1", held), r.minus(r.Deleted))
	return mart.Copies(columns, "("+remaining+")")
}

// ExpectedCount counts the rows of Expected, without reading the table where it can.
func (r Read) ExpectedCount(ctx context.Context, w mart.Reader) (int64, error) {
	switch {
	case r.Extent == source.Whole:
		return r.Staged.Rows, nil
	case r.Staged.Rows+r.Deleted.Rows == 0, len(r.Key) == 0 && r.Extent == source.Added:
		return r.Held.Rows + r.Staged.Rows - r.Deleted.Rows, nil
	case len(r.Key) == 0:
		counts, err := mart.Counts(ctx, w, "("+r.Expected(r.Columns[:1])+") AS e", "count(*)")
		return counts[0], err
	}
	replaced, err := semiJoin(ctx, w, r.Held, r.touched(), r.Key)
	if err != nil {
		return 0, err
	}
	counts, err := mart.Counts(ctx, w, replaced, "count(*)")
	return r.Held.Rows + r.Staged.Rows - counts[0], err
}
