package load

import (
	"context"
	"fmt"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/entity"
)

// An object's journal holds its latest differences, each under the Version.Change
// that it led to, for the readers that have not seen them yet.
const (
	journalPart   = "journal"
	journalChange = mart.Reserved + "_change"
)

func journalOf(name string) mart.Table { return mart.Table{Object: name, Part: journalPart} }

// follows reports whether a reader at this version can catch up through the journal.
func (a *attempt) follows(seen mart.Version, input string) bool {
	committed := a.states[input]
	return seen.Generation == a.next[input].Version.Generation && seen.Generation == committed.Version.Generation &&
		seen.Change >= committed.Version.Change-committed.Journaled
}

// hasReaders reports whether any loaded object is computed from this one.
func (r *run) hasReaders(name string) bool {
	for _, state := range r.states {
		if _, reads := state.Inputs[name]; reads {
			return true
		}
	}
	return false
}

// keepJournals leaves in each journal just what some reader lacks. It runs last,
// so a change that every reader took in this same batch is never written.
func (a *attempt) keepJournals(ctx context.Context) error {
	readers := map[string][]mart.Version{}
	for _, state := range a.next {
		for input, seen := range state.Inputs {
			if !a.isAway(state) {
				readers[input] = append(readers[input], seen)
			}
		}
	}
	for name, state := range a.next {
		d, changed := a.changes[name]
		var needed int64
		for _, seen := range readers[name] {
			if a.follows(seen, name) {
				needed = max(needed, state.Version.Change-seen.Change)
			}
		}
		if needed == state.Journaled && (!changed || needed == 0) {
			continue
		}
		if err := a.writeJournal(ctx, &state, d, needed); err != nil {
			return fmt.Errorf("keep the journal of %s: %w", name, err)
		}
		a.next[name], a.touched[name] = state, true
	}
	return nil
}

func (a *attempt) writeJournal(ctx context.Context, state *mart.State, d mart.Difference, needed int64) (err error) {
	if needed == 0 {
		return a.dropJournal(ctx, state)
	}
	journal := journalOf(state.Name)
	entries := fmt.Sprintf("SELECT CAST(%d AS BIGINT) AS %s, * FROM %s", state.Version.Change, journalChange, d.Name)
	if state.Journaled == 0 {
		_, err = a.batch.Create(ctx, journal, entries)
	} else if _, err = a.batch.Delete(ctx, journal, fmt.Sprintf("%s <= %d", journalChange, state.Version.Change-needed)); err == nil && !d.Empty() {
		_, err = a.batch.Insert(ctx, journal, entries)
	}
	state.Journaled = needed
	return err
}

func (a *attempt) dropJournal(ctx context.Context, state *mart.State) error {
	if state.Journaled == 0 {
		return nil
	}
	state.Journaled = 0
	return a.batch.Drop(ctx, journalOf(state.Name))
}

// unseen returns the changes of an input that a reader at this version lacks:
// those in the journal, and this batch's own.
func (a *attempt) unseen(ctx context.Context, input string, seen mart.Version) (entity.Change, error) {
	state := a.next[input]
	change := entity.Change{Columns: state.Columns}
	var queries []string
	add := func(from string, rows int64) {
		queries = append(queries, mart.Signed(state.Columns, mart.Weight, "c", from))
		change.Rows += rows
	}
	if d, changed := a.changes[input]; changed {
		add(d.Name+" AS c", d.Added+d.Removed)
	}
	if seen.Change < a.states[input].Version.Change {
		entries := fmt.Sprintf("%s AS c WHERE %s > %d", a.batch.Name(journalOf(input)), journalChange, seen.Change)
		rows, err := mart.Counts(ctx, a.batch, entries, "sum(abs("+mart.Weight+"))")
		if err != nil {
			return change, err
		}
		add(entries, rows[0])
	}
	change.Name = "(" + strings.Join(queries, " UNION ALL ") + ")"
	return change, nil
}
