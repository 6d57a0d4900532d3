package load

import (
	"context"

	"tidemark/internal/mart"
	"tidemark/internal/plan/entity"
)

// tablesOf lists every table that an object may have in the mart.
func tablesOf(state mart.State) []mart.Table {
	tables := []mart.Table{journalOf(state.Name), archiveOf(state.Name), contentsOf(state.Name)}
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
