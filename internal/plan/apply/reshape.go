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
	same := func(c schema.Column) string {
		return sqltext.Column("t", c.Name) + " IS NOT DISTINCT FROM " + asOld("s", c)
	}
	on := fmt.Sprintf("t.%s_copy = s.%[1]s_copy", mart.Reserved)
	for _, c := range matched {
		on += " AND " + same(c)
	}
	list := sqltext.List(r.Columns, func(c schema.Column) string {
		staged, held := sqltext.Column("s", c.Name), sqltext.Column("t", c.Name)
		switch was := old.Pick(c.Name); {
		case len(was) == 0:
			held = staged
		case was[0].Type != c.Type:
			held = fmt.Sprintf("CASE WHEN %s IS NOT NULL AND %s THEN %s ELSE TRY_CAST(%[1]s AS %[4]s) END", held, same(was[0]), staged, c.Type)
		}
		return held + " AS " + sqltext.Name(c.Name)
	})
	for _, c := range carried {
		list += ", " + sqltext.Column("t", c.Name)
	}
	return fmt.Sprintf("SELECT %s FROM %s AS t LEFT JOIN %s AS s ON %s", list, numbered(relation), numbered(r.Staged.Name), on)
}

// Misfit returns a held value that would not survive the change to another type, or "".
func Misfit(ctx context.Context, r mart.Reader, held string, column schema.Column, to schema.Type) (string, error) {
	return mart.Text(ctx, r, fmt.Sprintf("SELECT %s FROM %s AS t WHERE %s IS DISTINCT FROM TRY_CAST(TRY_CAST(%[3]s AS %s) AS %s) LIMIT 1",
		sqltext.Described("t", schema.Columns{column}), held, sqltext.Column("t", column.Name), to, column.Type))
}
