package load

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// keptOf holds the keys of a mirror's rows that came from its starting file and that its source has never had.
func keptOf(name string) mart.Table { return mart.Table{Object: name, Part: "kept"} }

// readStart reads the table's starting file, once in its life.
func (g *reading) readStart(ctx context.Context, table *project.Table) error {
	if table.StartFrom == nil || g.held.Started {
		return nil
	}
	if len(g.plan.Key) == 0 && table.Mode != project.Append {
		return errors.New("`start_from` needs a `key`, to tell the file's rows from the source's, or `mode: append`")
	}
	files, err := g.run.Source("")
	if err != nil {
		return err
	}
	start := &project.Table{Name: table.Name, File: table.StartFrom.File, FileOptions: table.StartFrom.FileOptions, Mode: project.Mirror, Key: g.plan.Key}
	opened, err := files.Snapshot(ctx, []*project.Table{start})
	if err == nil {
		defer opened.Close()
		g.start = g.aside()
		err = g.start.fetch(ctx, &snapshot{Snapshot: opened}, source.Request{Table: start})
	}
	if err != nil {
		return fmt.Errorf("its starting file: %w", err)
	}
	return nil
}

// startingRows computes the starting file's rows in the table's shape.
func (g *reading) startingRows(ctx context.Context, w mart.Workspace, load *mart.Load) (mart.Relation, error) {
	file, columns := g.start.staged(), g.plan.Columns
	for _, c := range file.Columns {
		to := columns.Pick(c.Name)
		if len(to) == 0 && g.table.Columns == nil {
			return file.Staged, fmt.Errorf("it has the column %q, which the source lacks; list under `columns` the ones to load", c.Name)
		}
		if len(to) == 0 || to[0].Type.Holds(c.Type) {
			continue
		}
		if misfit, err := apply.Misfit(ctx, w, file.Staged.Name, c, to[0].Type); err != nil || misfit != "" {
			return file.Staged, errors.Join(err, fmt.Errorf("it has %s, which the source's type %s cannot hold; give the column a wider one with `types`", misfit, to[0].Type))
		}
	}
	read := g.staged()
	read.Staged = mart.Relation{Rows: file.Staged.Rows, Name: "(SELECT " + sqltext.List(columns, func(c schema.Column) string {
		value := "NULL"
		if file.Columns.Has(c.Name) {
			value = sqltext.Name(c.Name)
		}
		return sqltext.Cast(value, c.Type) + " AS " + sqltext.Name(c.Name)
	}) + " FROM " + file.Staged.Name + ")"}
	rows, err := onePerKey(ctx, w, read, load)
	if criteria := g.table.Criteria; err == nil && criteria != nil {
		rows, err = apply.Where(ctx, w, rows, criteria.Where(sqltext.Standard), true)
		err = unfitCondition(err)
	}
	return rows, err
}

// addStartingRows adds the rows of the starting file that the source does not have.
func (a *attempt) addStartingRows(ctx context.Context, g *reading, state *mart.State, load *mart.Load) error {
	start, read, table := time.Now(), g.staged(), a.batch.Name(mart.Table{Object: state.Name})
	rows, err := g.startingRows(ctx, a.batch, load)
	if err != nil {
		return fmt.Errorf("its starting file: %w", err)
	}
	lacking := apply.Surplus(read.Columns, rows.Name, table)
	if len(read.Key) > 0 {
		lacking = apply.Matching(rows.Name, table, read.Key, false)
	}
	d, err := mart.ComputeDifference(ctx, a.batch, mart.Net(read.Columns, mart.Signed(read.Columns, "1", "t", "("+lacking+") AS t")), read.Columns, read.Key)
	switch {
	case err != nil || d.Empty():
	case !read.Mode.KeepsRows():
		state.Kept, err = a.batch.Replace(ctx, keptOf(state.Name), "SELECT "+sqltext.Columns("", read.Key)+" FROM "+d.Name)
	case g.judgedByContents() && !state.Contents.Apart: // until now, the table was the source's contents
		state.Contents.Apart = true
		state.Contents.Rows, err = a.batch.Replace(ctx, contentsOf(state.Name), "SELECT "+sqltext.Columns("", read.Columns)+" FROM "+table)
	}
	if err != nil {
		return err
	}
	state.Started, load.Inserted = true, load.Inserted+d.Added
	step(load, "starting file", rows.Rows, start)
	return errors.Join(a.archive(ctx, state, d), a.change(ctx, state, d, load), a.renew(ctx, state))
}

// withoutKept is a mirror's rows as its source knows them. Kept rows whose keys
// are among the staged ones are included, since the source has now claimed them.
func (g *reading) withoutKept(r mart.Reader, held mart.Relation, staged string) mart.Relation {
	if g.held.Kept == 0 || g.table.Mode.KeepsRows() || g.purpose == toCompare && g.run.prunes {
		return held
	}
	key, kept := g.held.Columns.Pick(g.held.Key...), r.Name(keptOf(g.held.Name))
	if staged != "" {
		kept = "(" + apply.Matching(kept, staged, key, false) + ")"
	}
	return mart.Relation{Name: "(" + apply.Matching(held.Name, kept, key, false) + ")", Rows: held.Rows - g.held.Kept}
}

// releaseKept makes ordinary rows of the kept ones with these keys.
func (a *attempt) releaseKept(ctx context.Context, state *mart.State, rows mart.Relation) error {
	if state.Kept == 0 || rows.Rows == 0 {
		return nil
	}
	released, err := a.batch.Delete(ctx, keptOf(state.Name), fmt.Sprintf("EXISTS (SELECT 1 FROM %s AS s WHERE %s)", rows.Name, sqltext.Identical("t", "s", state.Columns.Pick(state.Key...))))
	state.Kept -= released
	return err
}
