package apply

import (
	"context"
	"fmt"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// Reshaped selects the rows of a relation, which has the old columns, in the
// shape of a read; the carried columns come along as they are. A row
// that the source still has takes from it the added columns, and its spelling of
// retyped ones (10.5 once held as 10.50), so that it will compare as unchanged.
func (r Read) Reshaped(relation string, old, carried schema.Columns) string {
	if r.Extent == source.Added {
		r.Staged = None(r.Columns) // none of them is a held row
	}
	matched := old.Pick(r.Key.Names()...)
	if len(matched) == 0 || len(matched) < len(r.Key) {
		matched = old.Pick(r.Columns.Names()...)
	}
	asOld := func(alias string, c schema.Column) string {
		if c.Type == r.Columns.Pick(c.Name)[0].Type {
			return sqltext.Column(alias, c.Name)
		}
		return fmt.Sprintf("TRY_CAST(%s AS %s)", sqltext.Column(alias, c.Name), c.Type)
	}
	// Numbering equal rows pairs each held copy with at most one staged copy.
	numbered := func(from string) string {
		partition := ""
		if len(matched) > 0 {
			partition = "PARTITION BY " + sqltext.List(matched, func(c schema.Column) string { return asOld("n", c) })
		}
		return fmt.Sprintf("(SELECT *, row_number() OVER (%s) AS %s_copy FROM %s AS n)", partition, mart.Reserved, from)
	}
	on, candidates := fmt.Sprintf("t.%s_copy = s.%[1]s_copy", mart.Reserved), "SELECT * FROM "+r.Staged.Name+" AS s WHERE TRUE"
	for _, c := range matched {
		on += " AND " + sqltext.Column("t", c.Name) + " IS NOT DISTINCT FROM " + asOld("s", c)
		if now := r.Columns.Pick(c.Name)[0].Type; now != c.Type {
			candidates += " AND " + survives(sqltext.Column("s", c.Name), now, c.Type)
		}
	}
	list := sqltext.List(r.Columns, func(c schema.Column) string {
		staged, held := sqltext.Column("s", c.Name), sqltext.Column("t", c.Name)
		switch was := old.Pick(c.Name); {
		case len(was) == 0:
			held = staged
		case was[0].Type != c.Type:
			held = Respelled(held, was[0].Type, staged, c.Type)
		}
		return held + " AS " + sqltext.Name(c.Name)
	})
	for _, c := range carried {
		list += ", " + sqltext.Column("t", c.Name)
	}
	return fmt.Sprintf("SELECT %s FROM %s AS t LEFT JOIN %s AS s ON %s", list, numbered(relation), numbered("("+candidates+")"), on)
}

// Respelled gives a held value a new type: as a new value of that type spells it, where the two mean the same.
func Respelled(held string, was schema.Type, value string, now schema.Type) string {
	return fmt.Sprintf("CASE WHEN %s = TRY_CAST(%s AS %s) AND %s THEN %[2]s ELSE TRY_CAST(%[1]s AS %[5]s) END", held, value, was, survives(value, now, was), now)
}

// survives is the condition that a cast keeps a value's meaning: 1.4 must not pass for 1, nor 10 o'clock for its day.
func survives(value string, from, to schema.Type) string {
	cast, finest := fmt.Sprintf("TRY_CAST(%s AS %s)", value, to), from
	switch isText := from == schema.Of(schema.Text); {
	case isText && to.IsExactNumber():
		finest = schema.Of(schema.Float64)
	case isText && to == schema.Of(schema.Date):
		finest = schema.Of(schema.Timestamp)
	case isText:
		finest = to
	}
	return fmt.Sprintf("(%s IS NULL OR TRY_CAST(%s AS %s) = TRY_CAST(%[1]s AS %[3]s))", value, cast, finest)
}

// Misfit returns a held value that would not survive the change to another type, or "".
func Misfit(ctx context.Context, r mart.Reader, held string, column schema.Column, to schema.Type) (string, error) {
	return mart.Text(ctx, r, fmt.Sprintf("SELECT %s FROM %s AS t WHERE %s IS DISTINCT FROM TRY_CAST(TRY_CAST(%[3]s AS %s) AS %s) LIMIT 1",
		sqltext.Described("t", schema.Columns{column}), held, sqltext.Column("t", column.Name), to, column.Type))
}
