// Package apply works out how rows read from a source differ from a table.
package apply

import (
	"context"
	"fmt"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// Read is a staged read, beside the table that it is to change.
type Read struct {
	Held    mart.Relation
	Staged  mart.Relation
	Deleted mart.Relation // keys or, with no key, rows

	Columns schema.Columns
	Key     schema.Columns
	Cursor  schema.Columns // the cursor column, if it is loaded
	Mode    project.Mode
	Extent  source.Extent
}

// None is a relation with no rows.
func None(columns schema.Columns) mart.Relation {
	return mart.Relation{Name: "(" + mart.NoRows(columns) + ")"}
}

func (r Read) signed(weight, from string) string { return mart.Signed(r.Columns, weight, "t", from) }

func (r Read) plus(relation mart.Relation) string  { return r.signed("1", relation.Name+" AS t") }
func (r Read) minus(relation mart.Relation) string { return r.signed("-1", relation.Name+" AS t") }

func (r Read) difference(ctx context.Context, w mart.Workspace, signed ...string) (mart.Difference, error) {
	return mart.ComputeDifference(ctx, w, mart.Net(r.Columns, signed...), r.Columns, r.Key)
}

// Compare returns what must change in the table. Rows read again unchanged
// cancel out. The staged rows' keys must be unique.
func (r Read) Compare(ctx context.Context, w mart.Workspace) (mart.Difference, error) {
	switch {
	case r.Extent == source.Whole && !r.Mode.KeepsRows():
		return r.replaceAll(ctx, w)
	case len(r.Key) > 0 && r.Mode == project.Append:
		return r.newKeys(ctx, w)
	case len(r.Key) > 0:
		return r.replaceKeys(ctx, w)
	case r.Extent == source.Added:
		return r.difference(ctx, w, r.plus(r.Staged), r.minus(r.Deleted))
	}
	held, err := semiJoin(ctx, w, r.Held, r.touched(), r.Columns)
	if err != nil {
		return mart.Difference{}, err
	}
	surplus := mart.Net(r.Columns, r.plus(r.Staged), r.signed("-1", held), r.plus(r.Deleted))
	return r.difference(ctx, w, fmt.Sprintf("SELECT * FROM (%s) AS s WHERE %s > 0", surplus, mart.Weight), r.minus(r.Deleted))
}

// Netting holds every row that it is given, so a large table is netted in slices. Each costs a scan.
const (
	sliceRows = 500_000
	maxSlices = 8
)

// replaceAll sets the staged rows against all the held ones.
func (r Read) replaceAll(ctx context.Context, w mart.Workspace) (mart.Difference, error) {
	slices := min(min(r.Staged.Rows, r.Held.Rows)/sliceRows, maxSlices)
	if _, spread := w.(mart.Spread); spread || slices < 2 {
		return r.difference(ctx, w, r.plus(r.Staged), r.minus(r.Held))
	}
	var netted []string
	for slice := range slices {
		where := fmt.Sprintf(" WHERE hash(%s) %% %d = %d", sqltext.Columns("t", r.Identifying()), slices, slice)
		part, err := w.Compute(ctx, mart.Net(r.Columns, r.plus(r.Staged)+where, r.minus(r.Held)+where))
		if err != nil {
			return mart.Difference{}, err
		}
		netted = append(netted, r.signed("t."+mart.Weight, part.Name+" AS t"))
	}
	return r.difference(ctx, w, netted...)
}

// semiJoin is a FROM clause for the rows of a large relation, called t, that match a small one.
func semiJoin(ctx context.Context, w mart.Reader, large, small mart.Relation, columns schema.Columns) (string, error) {
	match, err := mart.NewMatch(ctx, w, small.Name, columns)
	return fmt.Sprintf("%s AS t SEMI JOIN %s AS s ON %s", match.Sifted(w, large.Name, small.Name), small.Name, match.On("t", "s")), err
}

// touched is the keys, or with no key the rows, that the read names.
func (r Read) touched() mart.Relation {
	if r.Deleted.Rows == 0 {
		return r.Staged
	}
	return mart.Relation{Name: fmt.Sprintf("(SELECT %s FROM %s AS s UNION ALL SELECT %[1]s FROM %[3]s AS s)",
		sqltext.Columns("s", r.Identifying()), r.Staged.Name, r.Deleted.Name)}
}

// replaceKeys sets the staged rows against the held rows with the keys touched.
func (r Read) replaceKeys(ctx context.Context, w mart.Workspace) (mart.Difference, error) {
	old, err := semiJoin(ctx, w, r.Held, r.touched(), r.Key)
	if err != nil {
		return mart.Difference{}, err
	}
	return r.difference(ctx, w, r.plus(r.Staged), r.signed("-1", old))
}

// newKeys adds the staged rows whose keys are not held.
func (r Read) newKeys(ctx context.Context, w mart.Workspace) (mart.Difference, error) {
	held, err := semiJoin(ctx, w, r.Held, r.Staged, r.Key)
	if err != nil {
		return mart.Difference{}, err
	}
	retracted, err := semiJoin(ctx, w, r.Held, r.Deleted, r.Key)
	if err != nil {
		return mart.Difference{}, err
	}
	same := sqltext.Identical("t", "s", r.Key)
	fresh := fmt.Sprintf("%s AS t ANTI JOIN (SELECT %s FROM %s ANTI JOIN %s AS d ON %s) AS s ON %s",
		r.Staged.Name, sqltext.Columns("t", r.Key), held, r.Deleted.Name, sqltext.Identical("t", "d", r.Key), same)
	return r.difference(ctx, w, r.signed("1", fresh), r.signed("-1", retracted))
}

// Revised counts the staged rows whose keys are held: with other values, and with the same.
func (r Read) Revised(ctx context.Context, w mart.Reader) (other, same int64, err error) {
	match, err := mart.NewMatch(ctx, w, r.Staged.Name, r.Key)
	if err != nil {
		return 0, 0, err
	}
	counts, err := mart.Counts(ctx, w, fmt.Sprintf("%s AS t JOIN %s AS s ON %s", r.Held.Name, r.Staged.Name, match.On("t", "s")),
		"count(*)", "count(*) FILTER (WHERE "+sqltext.Identical("t", "s", r.Columns)+")")
	return counts[0] - counts[1], counts[1], err
}

// SplitLater parts the staged rows into those whose cursor is above a value
// that no held row exceeds, and which are therefore changed, and the rest.
func (r Read) SplitLater(ctx context.Context, w mart.Reader, highest string) (later, rest mart.Relation, err error) {
	isLater := fmt.Sprintf("(%s > TRY_CAST(%s AS %s))", sqltext.Name(r.Cursor[0].Name), sqltext.String(highest), r.Cursor[0].Type)
	counts, err := mart.Counts(ctx, w, r.Staged.Name+" WHERE "+isLater, "count(*)")
	where := func(test string) string { return "(SELECT * FROM " + r.Staged.Name + " WHERE " + isLater + test + ")" }
	return mart.Relation{Name: where(""), Rows: counts[0]}, mart.Relation{Name: where(" IS NOT TRUE"), Rows: r.Staged.Rows - counts[0]}, err
}
