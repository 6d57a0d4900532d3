package load

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/entity"
	"tidemark/internal/project"
	"tidemark/internal/suggest"
)

// tablesOf lists every table that an object may have in the mart.
func tablesOf(state mart.State) []mart.Table {
	tables := []mart.Table{journalOf(state.Name), archiveOf(state.Name), contentsOf(state.Name), keptOf(state.Name)}
	for n := range state.Parts {
		tables = append(tables, entity.PartTable(state.Name, n+1))
	}
	if state.Loaded() { // else a table of its name is not ours
		tables = append(tables, mart.Table{Object: state.Name})
	}
	return tables
}

// drop removes an object's tables and its state.
func (a *attempt) drop(ctx context.Context, name string) error {
	for _, table := range tablesOf(a.next[name]) {
		if err := a.batch.Drop(ctx, table); err != nil {
			return err
		}
	}
	a.next[name], a.touched[name] = mart.State{Name: name}, true
	return nil
}

// stored returns the state under which the mart knows a name, whether or not the project does, among all others.
func (l *Loader) stored(ctx context.Context, name string) (mart.State, map[string]mart.State, error) {
	states, err := l.Mart.States(ctx)
	if err != nil {
		return mart.State{}, nil, err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(states)), func(known string) bool { return strings.Contains(known, "/") })
	if at := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) }); at >= 0 {
		return states[names[at]], states, nil
	}
	return mart.State{}, nil, project.Problemf("the mart holds no object %q; %s", name, suggest.Hint(name, names))
}

// amendStored is amend for one object of the mart, with every stored state at hand.
func (l *Loader) amendStored(ctx context.Context, request Request, name string, work func(*attempt, mart.State) error) (mart.Record, error) {
	state, all, err := l.stored(ctx, name)
	if err != nil {
		return mart.Record{}, err
	}
	r := &run{Loader: l, Request: request, states: all, allStates: true, record: newRecord(request)}
	if err := l.Mart.StartRecord(ctx, &r.record); err != nil {
		return mart.Record{}, err
	}
	err = r.within(ctx, func(a *attempt) error {
		record := r.record
		record.Status, record.Objects = mart.Succeeded, []mart.Load{{Name: state.Name, Kind: state.Kind, Status: mart.Succeeded, Method: strings.Fields(request.Command)[0]}}
		if err := work(a, state); err != nil {
			return err
		}
		return a.commit(ctx, record)
	})
	if err != nil {
		return r.abandon(ctx, mart.Failed, err)
	}
	return r.record, nil
}

// Drop deletes an object's rows, history, archive and position.
func (l *Loader) Drop(ctx context.Context, request Request, name string) (mart.Record, error) {
	return l.amendStored(ctx, request, name, func(a *attempt, state mart.State) (err error) {
		for _, store := range storedCubeOf(state).Stores {
			err = errors.Join(err, a.drop(ctx, store.Name))
		}
		return errors.Join(err, a.drop(ctx, state.Name))
	})
}

// Strays returns the objects that the mart holds and the project no longer has.
func (l *Loader) Strays(ctx context.Context) (names []string, err error) {
	states, err := l.Mart.States(ctx)
	for _, name := range slices.Sorted(maps.Keys(states)) {
		if _, unknown := l.Project.Resolve(name); unknown != nil && states[name].Loaded() && !strings.Contains(name, "/") {
			names = append(names, name)
		}
	}
	return names, err
}

// heldTables lists the tables that an object has now, its own first.
func heldTables(state mart.State) (tables []mart.Table) {
	add := func(present bool, table mart.Table) {
		if present {
			tables = append(tables, table)
		}
	}
	add(state.Loaded(), mart.Table{Object: state.Name})
	add(state.Journaled > 0, journalOf(state.Name))
	add(state.Archived > 0, archiveOf(state.Name))
	add(state.Contents.Apart, contentsOf(state.Name))
	add(state.Kept > 0, keptOf(state.Name))
	for n := range state.Parts {
		add(true, entity.PartTable(state.Name, n+1))
	}
	return tables
}

// HeldTables lists every table of a mart with these states.
func HeldTables(states map[string]mart.State) (tables []mart.Table) {
	for _, name := range slices.Sorted(maps.Keys(states)) {
		tables = append(tables, heldTables(states[name])...)
	}
	return tables
}

// StorageNames returns the SQL names of the tables that an object has now, its own first.
func (l *Loader) StorageNames(state mart.State) []string {
	names := []string{}
	for _, table := range heldTables(state) {
		names = append(names, l.Mart.Name(table))
	}
	for _, store := range storedCubeOf(state).Stores {
		names = append(names, l.Mart.Name(mart.Table{Object: store.Name}))
	}
	return names
}
