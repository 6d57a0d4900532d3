package mart

import (
	"context"
	"fmt"
	"strings"

	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Weight is the column of a signed relation that says how many copies of the
// row are added or, where negative, removed.
const Weight = Reserved + "_weight"

// Difference is a netted, signed relation: no row is both added and removed.
type Difference struct {
	Relation
	Columns schema.Columns
	Key     schema.Columns // empty for a bag
	// An update counts in Added, in Removed and in Updated.
	Added, Removed, Updated int64
	// RepeatsKey is set where two added rows share a key.
	RepeatsKey bool
	// ByKey finds its rows in a table by their key.
	ByKey Match
}

// Empty reports whether nothing differs.
func (d Difference) Empty() bool { return d.Added+d.Removed == 0 }

// Signed selects columns of a FROM clause's first relation, which has this
// alias, with a weight given as SQL.
func Signed(columns schema.Columns, weight, alias, from string) string {
	return fmt.Sprintf("SELECT %s, CAST(%s AS BIGINT) AS %s FROM %s", sqltext.Columns(alias, columns), weight, Weight, from)
}

// Net sums signed queries, leaving out the rows that cancel.
func Net(columns schema.Columns, signed ...string) string {
	list := sqltext.List(columns, func(c schema.Column) string {
		if c.Type.Kind == schema.Other && (strings.Contains(c.Type.Name, "DOUBLE") || strings.Contains(c.Type.Name, "FLOAT")) {
			// Grouping turns a -0 within a struct into 0, and so does any_value.
			return fmt.Sprintf("list(u.%s)[1] AS %[1]s", sqltext.Name(c.Name))
		}
		return sqltext.Column("u", c.Name)
	})
	return fmt.Sprintf("SELECT %s, CAST(sum(u.%s) AS BIGINT) AS %[2]s FROM (%s) AS u GROUP BY %s HAVING sum(u.%[2]s) <> 0",
		list, Weight, strings.Join(signed, " UNION ALL "),
		strings.Join(sqltext.Identities("u", columns), ", "))
}

// Copies selects the added rows of a signed relation, each as often as its weight says.
func Copies(columns schema.Columns, signed string) string {
	return fmt.Sprintf("SELECT %s FROM %s AS c WHERE c.%s = 1 UNION ALL "+
		"SELECT %[1]s FROM (SELECT *, unnest(range(%[3]s)) AS %[4]s_copy FROM %[2]s AS c WHERE c.%[3]s > 1) AS c",
		sqltext.Columns("c", columns), signed, Weight, Reserved)
}

// ComputeDifference computes and counts a netted, signed query.
func ComputeDifference(ctx context.Context, w Workspace, query string, columns, key schema.Columns) (Difference, error) {
	relation, err := w.Compute(ctx, query)
	d := Difference{Relation: relation, Columns: columns, Key: key}
	if err != nil || relation.Rows == 0 {
		return d, err
	}
	perKey := fmt.Sprintf("SELECT greatest(%s, 0) AS %s_added, greatest(-%[1]s, 0) AS %[2]s_removed FROM %s", Weight, Reserved, relation.Name)
	if len(key) > 0 {
		perKey = fmt.Sprintf("SELECT sum(greatest(%s, 0)) AS %[4]s_added, sum(greatest(-%[1]s, 0)) AS %[4]s_removed, %[3]s FROM %[2]s AS d GROUP BY %[3]s",
			Weight, relation.Name, sqltext.Columns("d", key), Reserved)
	}
	const added, removed = Reserved + "_added", Reserved + "_removed"
	counts, err := Counts(ctx, w, "("+perKey+") AS k", append([]string{
		"sum(" + added + ")", "sum(" + removed + ")", "sum(least(" + added + ", " + removed + "))", "max(" + added + ")",
	}, countNulls(key)...)...)
	d.ByKey = matchOf(key, counts[4:])
	d.Added, d.Removed, d.Updated, d.RepeatsKey = counts[0], counts[1], counts[2], len(key) > 0 && counts[3] > 1
	return d, err
}

// Survivors is for removing rows from a bag, whose equal rows cannot be told apart: all copies of
// the removed rows, which match finds, are deleted, and the staying ones, a signed relation, put back.
func (d Difference) Survivors(ctx context.Context, w Workspace, held string) (removed string, match Match, staying Relation, err error) {
	removed = fmt.Sprintf("(SELECT * FROM %s WHERE %s < 0)", d.Name, Weight)
	if match, err = NewMatch(ctx, w, removed, d.Columns); err == nil {
		staying, err = w.Compute(ctx, Net(d.Columns,
			Signed(d.Columns, "1", "t", fmt.Sprintf("%s AS t SEMI JOIN %s AS d ON %s", match.Sifted(w, held, removed), removed, match.OnIdentical("t", "d"))),
			Signed(d.Columns, Weight, "d", removed+" AS d")))
	}
	return removed, match, staying, err
}
