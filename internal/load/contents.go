package load

import (
	"context"
	"fmt"

	"tidemark/internal/mart"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

func contentsOf(name string) mart.Table { return mart.Table{Object: name, Part: "contents"} }

// judgedByContents reports whether only the source's previous contents can
// tell which rows of a whole read are new.
func (g *reading) judgedByContents() bool {
	return isBlind(g.table, g.plan.Key)
}

// keepContents remembers what the source now holds. While the source only
// grows, that is the table itself, and nothing is kept twice.
func (a *attempt) keepContents(ctx context.Context, g *reading, c comparison, state *mart.State) (err error) {
	part, read, d := contentsOf(state.Name), g.staged(), c.difference
	contents := &state.Contents
	if !g.judgedByContents() {
		if contents.Apart {
			err = a.batch.Drop(ctx, part)
		}
		*contents = mart.Contents{}
		return err
	}
	previous := state.Rows
	if contents.Apart {
		previous = contents.Rows
	}
	total, counted := g.outcome.Total, g.outcome.Total > 0 || g.outcome.Empty
	if read.Extent == source.Whole {
		total, counted = c.staged.Rows, true
	}
	counted = counted && g.subset == ""
	grown := previous + d.Added - d.Removed
	switch {
	case counted && total == c.staged.Rows && (c.newBatch || total != grown || c.reshaped != nil && contents.Apart):
		*contents = mart.Contents{Apart: true}
		contents.Rows, err = a.batch.Replace(ctx, part, fmt.Sprintf("SELECT %s FROM %s", sqltext.Columns("", read.Columns), c.staged.Name))
		return err
	case contents.Apart && c.reshaped != nil:
		if _, err = a.batch.Replace(ctx, part, "SELECT * FROM "+c.previous.Name); err != nil || d.Empty() {
			break
		}
		fallthrough
	case contents.Apart && !d.Empty():
		contents.Rows, err = grown, a.batch.Apply(ctx, part, d)
	}
	contents.Partial = contents.Partial || counted && total != grown
	return err
}
