package apply

import (
	"context"
	"fmt"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Identifying returns the columns that tell rows apart: the key, or all.
func (r Read) Identifying() schema.Columns {
	if len(r.Key) > 0 {
		return r.Key
	}
	return r.Columns
}

// Where computes the rows of a relation that meet a condition or, if not met, the others.
func Where(ctx context.Context, w mart.Workspace, rows mart.Relation, condition string, met bool) (mart.Relation, error) {
	if condition = sqltext.Enclosed(condition); !met {
		condition += " IS NOT TRUE"
	}
	return w.Compute(ctx, "SELECT * FROM "+rows.Name+" AS t WHERE "+condition)
}

// Matching selects the rows of a relation that match another's in these columns or, if not found, the others.
func Matching(rows, others string, columns schema.Columns, found bool) string {
	kind := "SEMI"
	if !found {
		kind = "ANTI"
	}
	return fmt.Sprintf("SELECT t.* FROM %s AS t %s JOIN %s AS s ON %s", rows, kind, others, sqltext.Identical("t", "s", columns))
}

// Surplus selects the rows of one bag beyond those of another.
func Surplus(columns schema.Columns, rows, others string) string {
	return mart.Copies(columns, "("+mart.Net(columns, mart.Signed(columns, "1", "t", rows+" AS t"), mart.Signed(columns, "-1", "t", others+" AS t"))+")")
}

// Common computes the held keys that are among some rows or, with no key, the held copies that are.
func (r Read) Common(ctx context.Context, w mart.Workspace, held, rows mart.Relation) (mart.Relation, error) {
	if len(r.Key) == 0 {
		return w.Compute(ctx, Surplus(r.Columns, rows.Name, "("+Surplus(r.Columns, rows.Name, held.Name)+")"))
	}
	found, err := semiJoin(ctx, w, held, rows, r.Key)
	if err != nil {
		return mart.Relation{}, err
	}
	return w.Compute(ctx, "SELECT "+sqltext.Columns("t", r.Key)+" FROM "+found)
}

// Portion is the part of a difference that concerns some kinds of change.
type Portion int

// The portions. With no key, Written is the added rows and Gone the removed ones.
const (
	Written Portion = iota // inserts and updates
	Gone                   // deletes
)

// Of computes this portion of a difference.
func (p Portion) Of(ctx context.Context, w mart.Workspace, d mart.Difference) (mart.Difference, error) {
	if d.Empty() {
		return d, nil
	}
	test := "WHERE " + mart.Weight
	if len(d.Key) > 0 {
		test = fmt.Sprintf("QUALIFY max(%s) OVER (PARTITION BY %s)", mart.Weight, sqltext.Columns("d", d.Key))
	}
	return mart.ComputeDifference(ctx, w, fmt.Sprintf("SELECT * FROM %s AS d %s %s 0", d.Name, test, map[Portion]string{Written: ">", Gone: "<"}[p]), d.Columns, d.Key)
}

// Unexplained computes what would remain of a difference after another was applied.
func Unexplained(ctx context.Context, w mart.Workspace, d, pending mart.Difference) (mart.Difference, error) {
	if pending.Empty() {
		return d, nil
	}
	query := Matching(d.Name, pending.Name, d.Key, false)
	if len(d.Key) == 0 {
		rest := mart.Net(d.Columns, mart.Signed(d.Columns, mart.Weight, "t", d.Name+" AS t"), mart.Signed(d.Columns, "-"+mart.Weight, "t", pending.Name+" AS t"))
		// Pending copies of rows that are no difference, as when append repeats a kept row, leave none.
		query = fmt.Sprintf("SELECT t.* FROM (%s) AS t SEMI JOIN %s AS s ON %s AND sign(t.%s) = sign(s.%[4]s)", rest, d.Name, sqltext.Identical("t", "s", d.Columns), mart.Weight)
	}
	return mart.ComputeDifference(ctx, w, query, d.Columns, d.Key)
}

// Tolerance is how far, relatively, two computations of a float may differ.
const Tolerance = 1e-9

// Significant leaves out of a difference the pairs of rows that differ only by the rounding of floats.
func Significant(ctx context.Context, w mart.Workspace, d mart.Difference) (mart.Difference, error) {
	var floats, exact schema.Columns
	for _, c := range d.Columns {
		if c.Type.IsFloat() {
			floats = append(floats, c)
		} else {
			exact = append(exact, c)
		}
	}
	if d.Empty() || len(floats) == 0 {
		return d, nil
	}
	partition := "sign(" + mart.Weight + ")"
	for _, identity := range sqltext.Identities("d", exact) {
		partition += ", " + identity
	}
	ranked := fmt.Sprintf("(SELECT *, row_number() OVER (PARTITION BY %s ORDER BY %s) AS %s_rank FROM %s AS d)", partition, sqltext.Columns("d", floats), mart.Reserved, d.Name)
	near := sqltext.Join(floats, " AND ", func(c schema.Column) string {
		return fmt.Sprintf("(%s IS NOT DISTINCT FROM %s OR isfinite(%[1]s - %[2]s) AND abs(%[1]s - %[2]s) <= %g * greatest(abs(%[1]s), abs(%[2]s), 1))",
			sqltext.Column("t", c.Name), sqltext.Column("s", c.Name), Tolerance)
	})
	return mart.ComputeDifference(ctx, w, mart.Signed(d.Columns, "t."+mart.Weight, "t", fmt.Sprintf("%s AS t ANTI JOIN %[1]s AS s ON t.%s = -s.%[2]s AND t.%s_rank = s.%[3]s_rank AND %s AND %s",
		ranked, mart.Weight, mart.Reserved, sqltext.Identical("t", "s", exact), near)), d.Columns, d.Key)
}
