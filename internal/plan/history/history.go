// Package history keeps every state that a dimension's rows have had, as a
// slowly changing dimension of type 2. Its current versions are the entity's
// ordinary rows, so their difference is all that it needs.
package history

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// The columns that history adds.
const (
	SurrogateKey = "surrogate_key"
	ValidFrom    = "valid_from"
	ValidTo      = "valid_to"
	IsCurrent    = "is_current"
)

// Added lists them.
var Added = []string{SurrogateKey, ValidFrom, ValidTo, IsCurrent}

// Dimension is an entity with history.
type Dimension struct {
	Table   string         // in SQL
	Columns schema.Columns // that its SQL gives
	Retired schema.Columns // that its SQL once gave, and old versions keep
	Key     schema.Columns
	Tracked schema.Columns // whose change opens a version
	Time    string         // the column that dates a change, or ""
	Moment  schema.Type    // of valid_from and valid_to
	// LastKey is the highest surrogate key given so far.
	LastKey int64
}

// Stored returns the columns of its table.
func (d Dimension) Stored() schema.Columns {
	return slices.Concat(d.Columns, d.Retired, schema.Columns{
		{Name: SurrogateKey, Type: schema.Of(schema.Int64)}, {Name: ValidFrom, Type: d.Moment},
		{Name: ValidTo, Type: d.Moment}, {Name: IsCurrent, Type: schema.Of(schema.Bool)},
	})
}

// Current is a relation of the current versions.
func (d Dimension) Current() string {
	return fmt.Sprintf("(SELECT %s FROM %s WHERE %s)", sqltext.Columns("", d.Columns), d.Table, IsCurrent)
}

func (d Dimension) beginning() string { return sqltext.Cast("'1900-01-01'", d.Moment) }

// version selects one version for each row of a FROM clause.
func (d Dimension) version(values, retired, key, from, to, rest string) string {
	list := sqltext.Columns(values, d.Columns)
	for _, c := range d.Retired {
		value := sqltext.Cast("NULL", c.Type)
		if retired != "" {
			value = sqltext.Column(retired, c.Name)
		}
		list += ", " + value + " AS " + sqltext.Name(c.Name)
	}
	to = sqltext.Cast(to, d.Moment)
	return fmt.Sprintf("SELECT %s, CAST(%s AS BIGINT) AS %s, %s AS %s, %s AS %s, %[6]s IS NULL AS %[8]s%s",
		list, key, SurrogateKey, from, ValidFrom, to, ValidTo, IsCurrent, rest)
}

func (d Dimension) nextKey(alias string) string {
	return fmt.Sprintf("%d + row_number() OVER (ORDER BY %s)", d.LastKey, sqltext.Columns(alias, d.Key))
}

// First selects a first version for each row of a query.
func (d Dimension) First(query string) string {
	return d.version("n", "", d.nextKey("n"), d.beginning(), "NULL", " FROM ("+query+") AS n")
}

// Follow turns a difference of the current rows into one of the stored
// versions, in which only surrogate keys above LastKey are new.
func (d Dimension) Follow(ctx context.Context, w mart.Workspace, change mart.Difference, now time.Time) (mart.Difference, error) {
	match := change.ByKey
	// The latest version of each key touched: current, or closed by a delete.
	latest, err := w.Compute(ctx, fmt.Sprintf("SELECT t.* FROM %s AS t SEMI JOIN %s AS c ON %s QUALIFY row_number() OVER (PARTITION BY %s ORDER BY t.%s DESC) = 1",
		d.Table, change.Name, match.On("t", "c"), sqltext.Columns("t", d.Key), SurrogateKey))
	if err != nil {
		return change, err
	}
	weighs := func(weight int, from string) string {
		return fmt.Sprintf(", %d AS %s FROM %s", weight, mart.Weight, from)
	}
	added := fmt.Sprintf("(SELECT * FROM %s WHERE %s > 0) AS n", change.Name, mart.Weight)
	closing := fmt.Sprintf("%s AS o LEFT JOIN %s ON %s WHERE o.%s", latest.Name, added, match.On("o", "n"), IsCurrent)
	opening := fmt.Sprintf("%s LEFT JOIN %s AS o ON %s WHERE ", added, latest.Name, match.On("o", "n"))
	same := fmt.Sprintf("(coalesce(o.%s, FALSE) AND n.%s IS NOT NULL AND %s)", IsCurrent, mart.Weight, sqltext.Identical("o", "n", d.Tracked))
	moment := d.moment(now)
	stored := d.Stored()
	return mart.ComputeDifference(ctx, w, mart.Net(stored,
		mart.Signed(stored, "-1", "o", latest.Name+" AS o WHERE o."+IsCurrent),
		d.version("n", "o", "o."+SurrogateKey, "o."+ValidFrom, "NULL", weighs(1, closing+" AND "+same)),
		d.version("o", "o", "o."+SurrogateKey, "o."+ValidFrom, moment, weighs(1, closing+" AND NOT "+same)),
		d.version("n", "", d.nextKey("n"), fmt.Sprintf("CASE WHEN o.%s IS NULL THEN %s ELSE %s END", SurrogateKey, d.beginning(), moment), "NULL",
			weighs(1, opening+"NOT "+same)),
	), stored, stored.Pick(SurrogateKey))
}

// moment is when the latest version, o, gives way to the new row, n, which is
// NULL for a delete. The time column dates a change only if it moved forward
// with it. Whatever it says, no version is empty and none overlaps another.
func (d Dimension) moment(now time.Time) string {
	moment := sqltext.Cast(sqltext.Moment(now), d.Moment)
	if d.Time != "" {
		stamp := sqltext.Cast(sqltext.Column("n", d.Time), d.Moment)
		previous := fmt.Sprintf("coalesce(o.%s, %s)", ValidTo, sqltext.Cast(sqltext.Column("o", d.Time), d.Moment))
		moment = fmt.Sprintf("CASE WHEN isfinite(%s) AND coalesce(%[1]s > %s, TRUE) THEN %[1]s ELSE %[3]s END", stamp, previous, moment)
	}
	return fmt.Sprintf("greatest(%s, coalesce(o.%s, o.%s + to_microseconds(1)))", moment, ValidTo, ValidFrom)
}

// Reshaped selects the stored versions, which have the old columns, with the
// dimension's own; the carried columns come along. A column that the SQL
// gains is filled in the current versions from its rows, which is no change of
// state; nor is a value that another type merely spells otherwise.
func (d Dimension) Reshaped(old schema.Columns, rows string, carried string) string {
	list := sqltext.List(d.Stored(), func(c schema.Column) string {
		value := sqltext.Column("n", c.Name)
		switch was := old.Pick(c.Name); {
		case len(was) > 0 && was[0].Type != c.Type:
			value = apply.Respelled(sqltext.Column("t", c.Name), was[0].Type, value, c.Type)
		case len(was) > 0:
			value = sqltext.Column("t", c.Name)
		}
		return value + " AS " + sqltext.Name(c.Name)
	})
	on := sqltext.Join(d.Key, " AND ", func(c schema.Column) string {
		return sqltext.Cast(sqltext.Column("t", c.Name), c.Type) + " IS NOT DISTINCT FROM " + sqltext.Column("n", c.Name)
	})
	return fmt.Sprintf("SELECT %s%s FROM %s AS t LEFT JOIN %s AS n ON t.%s AND %s", list, carried, d.Table, rows, IsCurrent, on)
}
