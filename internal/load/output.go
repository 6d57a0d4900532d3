package load

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"tidemark/internal/mart"
)

// OutputKind is the kind of an output's state. An output reads journals as an
// entity does: they keep what its Inputs lack.
const OutputKind = "output"

// OutputName is the name of an output's state.
func OutputName(output string) string { return mart.Reserved + "/publish/" + output }

// addOutputs adds a state for each of the project's outputs. One that has left
// the project, like an object that has left an output, holds no journal.
func (l *Loader) addOutputs(states map[string]mart.State, stored func(name string) mart.State) {
	for _, o := range l.Project.Outputs {
		state := stored(OutputName(o.Name))
		state.Name, state.Kind = OutputName(o.Name), OutputKind
		maps.DeleteFunc(state.Inputs, func(object string, _ mart.Version) bool { return !slices.Contains(o.Objects, object) })
		states[state.Name] = state
	}
}

// Follows reports whether an object's journal leads from a version to its present one.
func Follows(object mart.State, seen mart.Version) bool {
	behind := object.Version.Change - seen.Change
	return seen.Generation == object.Version.Generation && behind >= 0 && behind <= object.Journaled
}

// ChangeSince computes the net change of an object from a version that it Follows.
func ChangeSince(ctx context.Context, w mart.Workspace, object mart.State, seen mart.Version) (mart.Difference, error) {
	if seen == object.Version {
		return mart.Difference{}, nil
	}
	entries := fmt.Sprintf("%s AS c WHERE %s > %d", w.Name(journalOf(object.Name)), journalChange, seen.Change)
	net := mart.Net(object.Columns, mart.Signed(object.Columns, mart.Weight, "c", entries))
	return mart.ComputeDifference(ctx, w, net, object.Columns, object.Columns.Pick(object.Key...))
}

// CommitOutput saves an output's state with a started record, and trims the
// journals that it has passed. Like any batch, it rewrites the states of those objects.
func (l *Loader) CommitOutput(ctx context.Context, state mart.State, record mart.Record) error {
	r, err := l.start(ctx, Request{}, commit)
	if err != nil {
		return err
	}
	return r.within(ctx, func(a *attempt) error {
		a.next[state.Name], a.touched[state.Name] = state, true
		return a.commit(ctx, record)
	})
}
