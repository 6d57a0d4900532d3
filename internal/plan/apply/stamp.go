package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// StampColumn is the column that `loaded_at` adds.
func StampColumn(name string) schema.Column {
	return schema.Column{Name: name, Type: schema.Of(schema.TimestampTZ)}
}

// Stamp adds the `loaded_at` column, which takes no part in comparing, to a
// difference: added rows get the batch's time, and removed rows the one they have.
func Stamp(ctx context.Context, w mart.Workspace, held string, d mart.Difference, name string, now time.Time) (mart.Difference, error) {
	identifying := d.Key
	if len(identifying) == 0 {
		identifying = d.Columns
	}
	removed := fmt.Sprintf("(SELECT *, row_number() OVER () AS %s_row FROM %s WHERE %s < 0)", mart.Reserved, d.Name, mart.Weight)
	match, err := mart.NewMatch(ctx, w, removed, identifying)
	if err != nil {
		return d, err
	}
	columns := append(slices.Clone(d.Columns), StampColumn(name))
	added := fmt.Sprintf("SELECT %s, %s AS %s, %s FROM %s AS d WHERE %[4]s > 0",
		sqltext.Columns("d", d.Columns), sqltext.Moment(now), sqltext.Name(name), mart.Weight, d.Name)
	// Of equal rows, the latest go first.
	old := mart.Signed(columns, "-1", "t", fmt.Sprintf("%s AS t JOIN %s AS d ON %s QUALIFY row_number() OVER (PARTITION BY d.%s_row ORDER BY %s DESC) <= -d.%s",
		held, removed, match.OnIdentical("t", "d"), mart.Reserved, sqltext.Column("t", name), mart.Weight))
	d.Columns = columns
	d.Relation, err = w.Compute(ctx, mart.Net(columns, added, old))
	return d, err
}

// CarriedStamp is the value of `loaded_at` in a reshaped row, which had it under this name or, for "", not at all.
func CarriedStamp(alias, name string) string {
	if name == "" {
		return sqltext.Cast("NULL", StampColumn(name).Type)
	}
	return sqltext.Column(alias, name)
}
