package load

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// reshape computes the held rows in the shape that was read, or refuses a
// change of shape that would lose something.
func (g *reading) reshape(ctx context.Context, w mart.Workspace, read apply.Read) (mart.Relation, error) {
	if read.Extent == source.Changed {
		return mart.Relation{}, fmt.Errorf("internal: the shape changed in a read by %s", g.plan.Method)
	}
	old := heldShape(g.held)
	for _, column := range old.Columns {
		if err := g.checkColumn(ctx, w, read, column); err != nil {
			return mart.Relation{}, err
		}
	}
	if !old.SameKey(g.plan.Shape) && g.held.Kept > 0 {
		return mart.Relation{}, fmt.Errorf("the rows of its starting file are kept by the key (%s); set `key` back, or remove them with `tidemark prune %s`", strings.Join(old.Key, ", "), g.table.Name)
	}
	if !old.SameKey(g.plan.Shape) && len(old.Key) > 0 && len(g.plan.Key) > 0 && !g.run.Full[g.table.Name] {
		return mart.Relation{}, fmt.Errorf("its key changed from (%s) to (%s); set `key` back, or accept the change with %s",
			strings.Join(old.Key, ", "), strings.Join(g.plan.Key, ", "), g.fullRefresh())
	}
	query := read.Reshaped(read.Held.Name, old.Columns, g.held.Columns.Pick(g.held.LoadedAt))
	list := sqltext.Columns("", read.Columns)
	if stamp := g.table.LoadedAt; stamp != "" {
		list += ", " + apply.CarriedStamp("t", g.held.LoadedAt) + " AS " + sqltext.Name(stamp)
	}
	reshaped, err := w.Compute(ctx, fmt.Sprintf("SELECT %s FROM (%s) AS t", list, query))
	if err != nil || len(read.Key) == 0 {
		return reshaped, err
	}
	repeated, err := apply.RepeatedKey(ctx, w, reshaped.Name, read.Key)
	if repeated == "" {
		return reshaped, err
	}
	if read.Mode.KeepsRows() {
		return reshaped, fmt.Errorf("the rows already loaded hold the key (%s) more than once; add columns to `key`", repeated)
	}
	// No row of a mirror is worth keeping under a key that never described it.
	return w.Compute(ctx, "SELECT * FROM "+reshaped.Name+" WHERE FALSE")
}

func (g *reading) fullRefresh() string { return "`tidemark refresh " + g.table.Name + " --full`" }

// checkColumn decides whether a held column may be dropped or take another type.
// What a mirror loses, its source still has; kept rows exist nowhere else.
func (g *reading) checkColumn(ctx context.Context, w mart.Reader, read apply.Read, held schema.Column) error {
	names := func(list []string) bool {
		return slices.ContainsFunc(list, func(name string) bool { return strings.EqualFold(name, held.Name) })
	}
	full, keeps := g.run.Full[g.table.Name], read.Mode.KeepsRows() || g.held.Kept > 0
	now := read.Columns.Pick(held.Name)
	if len(now) == 0 {
		switch listed := g.table.Columns != nil; {
		case listed && full, !keeps && (listed || full):
			return nil
		case keeps:
			return fmt.Errorf("the column %q is no longer read, and the rows kept in the mart still have it; bring it back, "+
				"or delete its values by listing the other columns under `columns` and running %s", held.Name, g.fullRefresh())
		}
		return fmt.Errorf("the column %q is gone from the source, dropped or renamed; bring it back, or accept the change with %s", held.Name, g.fullRefresh())
	}
	to, declared := now[0].Type, names(slices.Collect(maps.Keys(g.table.Types)))
	// Where types follow the values, as a file's do, their change needs no consent.
	wanted := full || declared || g.table.File != "" || g.plan.Loose
	if to.Holds(held.Type) || !keeps && wanted {
		return nil
	}
	values, err := mart.Counts(ctx, w, read.Held.Name, "count("+sqltext.Name(held.Name)+")")
	if err != nil || values[0] == 0 {
		return err
	}
	// A decimal may trade whole digits that it does not use for more decimals.
	rescaled := to.Kind == schema.Decimal && held.Type.Kind == schema.Decimal && to.Precision >= held.Type.Precision && to.Scale > held.Type.Scale
	if !wanted && !rescaled {
		return fmt.Errorf("the column %q changed from %s to %s, which may not hold its values; keep the old type with `types`, or accept the change with %s",
			held.Name, held.Type, to, g.fullRefresh())
	}
	misfit, err := apply.Misfit(ctx, w, read.Held.Name, held, to)
	if misfit != "" {
		err = fmt.Errorf("a row kept in the mart has %s, which %s cannot hold; choose a wider type with `types`", misfit, to)
	}
	return err
}
