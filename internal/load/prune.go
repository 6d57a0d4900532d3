package load

import (
	"context"
	"errors"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
)

// Prune removes from tables the rows that their sources no longer have, kept rows included, and nothing else.
func (l *Loader) Prune(ctx context.Context, request Request) (mart.Record, error) {
	request.prunes = true
	return l.Refresh(ctx, request)
}

func (a *attempt) pruneTable(ctx context.Context, j *job, state *mart.State, load *mart.Load) error {
	g := j.reading
	read := g.staged()
	read.Mode = ""
	if err := g.guardEmpty(read); err != nil {
		return err
	}
	d, err := g.differences(ctx, a.batch)
	if err == nil {
		d, err = apply.Gone.Of(ctx, a.batch, d)
	}
	if j.method.Name = "prune"; err != nil || d.Empty() {
		return err
	}
	count(load, d)
	if state.Contents.Apart {
		err = a.batch.Drop(ctx, contentsOf(state.Name))
	}
	state.Contents = mart.Contents{} // the table now holds nothing but the source's rows
	state.Recheck = state.Recheck || !j.Table.Mode.KeepsRows() && g.leansOnHeld()
	return errors.Join(err, a.releaseKept(ctx, state, d.Relation), a.archive(ctx, state, d), a.change(ctx, state, d, load))
}

// leansOnHeld reports whether the table's position presumes that its rows are as
// that read left them. Changes by key from a database can be applied twice.
func (g *reading) leansOnHeld() bool { return g.table.File != "" || len(g.plan.Key) == 0 }
