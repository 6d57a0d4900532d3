package load

import (
	"context"
	"fmt"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// usableRows returns the staged rows that count: one for each key, and within
// the criteria. outside is those that the source has beyond the criteria, where they were read.
func (g *reading) usableRows(ctx context.Context, w mart.Workspace, load *mart.Load) (rows, outside mart.Relation, err error) {
	if rows, err = g.uniqueRows(ctx, w, load); err != nil {
		return rows, outside, err
	}
	if g.outside != nil {
		outside = g.outside.rows.relation()
	}
	if g.filter == "" {
		return rows, outside, nil
	}
	if g.table.Mode.KeepsRows() && g.held.Loaded() && (len(g.plan.Key) > 0 || g.redefined) {
		outside, err = apply.Where(ctx, w, rows, g.filter, false)
	}
	if err == nil {
		rows, err = apply.Where(ctx, w, rows, g.filter, true)
	}
	if err != nil {
		err = fmt.Errorf("its criteria: %w", err)
	}
	return rows, outside, err
}

// narrow makes a read say what its purpose and the table's mode call for.
// previous is the source's previous contents, or else the held rows.
func (g *reading) narrow(ctx context.Context, w mart.Workspace, read *apply.Read, previous, outside mart.Relation) error {
	if g.purpose == toSubset {
		return g.narrowToSubset(ctx, w, read)
	}
	if g.compared && read.Mode.KeepsRows() {
		if err := withoutDeletes(ctx, w, read); err != nil {
			return err
		}
	}
	if outside.Rows == 0 {
		return nil
	}
	leaving, err := read.Common(ctx, w, previous, outside)
	alsoDelete(read, leaving)
	return err
}

// withoutDeletes drops what a comparing read found the source to lack, in a mode that keeps such rows.
func withoutDeletes(ctx context.Context, w mart.Workspace, read *apply.Read) (err error) {
	if len(read.Key) == 0 && read.Deleted.Rows > 0 {
		read.Staged, err = w.Compute(ctx, apply.Surplus(read.Columns, read.Staged.Name, read.Deleted.Name))
	}
	read.Deleted = apply.None(read.Identifying())
	return err
}

// alsoDelete adds keys, or with no key rows, to those that a read deletes.
func alsoDelete(read *apply.Read, more mart.Relation) {
	list := sqltext.Columns("", read.Identifying())
	read.Deleted = mart.Relation{
		Name: fmt.Sprintf("(SELECT %s FROM %s UNION ALL SELECT %[1]s FROM %[3]s)", list, read.Deleted.Name, more.Name), Rows: read.Deleted.Rows + more.Rows,
	}
}

// narrowToSubset makes a read speak of just the subset: of the rows in it at the source, and of those in it in the mart.
func (g *reading) narrowToSubset(ctx context.Context, w mart.Workspace, read *apply.Read) error {
	held, err := apply.Where(ctx, w, read.Held, g.subset, true)
	if err != nil {
		return unfitCondition(err)
	}
	elsewhere := apply.None(read.Columns) // the source's rows outside the subset, as far as they were read
	if g.table.File != "" {
		if elsewhere, err = apply.Where(ctx, w, read.Staged, g.subset, false); err == nil {
			read.Staged, err = apply.Where(ctx, w, read.Staged, g.subset, true)
		}
	} else if g.moved != nil {
		elsewhere = g.moved.rows.relation()
	}
	read.Extent, read.Deleted = source.Added, apply.None(read.Identifying())
	switch list := sqltext.Columns("", read.Columns); {
	case err != nil:
	case len(read.Key) > 0:
		missing := "(" + apply.Matching(held.Name, read.Staged.Name, read.Key, false) + ")"
		read.Staged, err = w.Compute(ctx, fmt.Sprintf("SELECT %s FROM %s UNION ALL SELECT %[1]s FROM (%[3]s)", list, read.Staged.Name, apply.Matching(elsewhere.Name, missing, read.Key, true)))
	case read.Mode.KeepsRows():
		read.Staged, err = w.Compute(ctx, apply.Surplus(read.Columns, read.Staged.Name, read.Held.Name))
	}
	if !read.Mode.KeepsRows() {
		alsoDelete(read, held)
	}
	return err
}
