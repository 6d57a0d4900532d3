package load

import (
	"context"
	"errors"
	"path"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/cube"
	"tidemark/internal/plan/graph"
	"tidemark/internal/project"
)

// Rename gives an object another name, with all that the mart keeps for it.
func (l *Loader) Rename(ctx context.Context, request Request, name, to string) (mart.Record, error) {
	return l.amendStored(ctx, request, name, func(a *attempt, state mart.State) (err error) {
		for other, taken := range a.next {
			if strings.EqualFold(other, to) && other != state.Name && taken.Loaded() {
				return project.Problemf("the mart holds an object %s already; drop that first, or choose another name", other)
			}
		}
		if state.Cube != nil && !strings.EqualFold(state.Name, to) {
			stored := storedCubeOf(state)
			moved := func(store string) string { return cube.StoreName(to, path.Base(store)) }
			for i, store := range stored.Stores {
				err = errors.Join(err, a.rename(ctx, store.Name, moved(store.Name)))
				if stored.Stores[i].Name = moved(store.Name); store.From != "" {
					stored.Stores[i].From = moved(store.From)
				}
			}
			state = a.next[state.Name]
			stored.saveIn(&state)
			a.next[state.Name] = state
		}
		return errors.Join(err, a.rename(ctx, state.Name, to))
	})
}

func (a *attempt) rename(ctx context.Context, name, to string) error {
	state := a.next[name]
	for _, table := range tablesOf(state) {
		if err := a.batch.Rename(ctx, table, mart.Table{Object: to, Part: table.Part}); err != nil {
			return err
		}
	}
	if len(state.Indexes) > 0 {
		if err := a.batch.SetIndexes(ctx, mart.Table{Object: to}, state.Indexes); err != nil {
			return err
		}
	}
	state.Name, state.Renamed = to, a.record.Batch
	a.next[name], a.next[to] = mart.State{Name: name}, state
	a.touched[name], a.touched[to] = true, true
	for other, reader := range a.next {
		if followRename(&reader, name, to) {
			a.next[other], a.touched[other] = reader, true
		}
	}
	return nil
}

// followRename moves a reader's position to its input's new name, and reports whether it had one.
// What is computed from SQL loses it instead, since the old name may come to mean another object.
func followRename(reader *mart.State, name, to string) bool {
	seen := InputsSeen(*reader)
	version, reads := seen[name]
	if !reads {
		return false
	}
	delete(seen, name)
	switch reader.Kind {
	case string(graph.Entity), storeKind:
	case string(graph.Cube):
		stored := storedCubeOf(*reader)
		stored.Inputs = seen
		stored.saveIn(reader)
	default:
		seen[to] = version
	}
	return true
}
