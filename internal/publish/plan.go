package publish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/suggest"
)

// Method is how an object reaches a target.
type Method string

// The methods.
const (
	Full        Method = "full"
	Incremental Method = "incremental"
	Unchanged   Method = "unchanged"
	Waiting     Method = "waiting" // the mart has not loaded all of it
)

// Output is one of the project's outputs, over an open mart.
type Output struct {
	*project.Output
	Loader *load.Loader
	Target Target
}

// visit is a snapshot of the mart, set against a session of the target.
type visit struct {
	Output
	snapshot  mart.Snapshot
	session   Session
	states    map[string]mart.State
	state     mart.State          // the output's own
	positions map[string]Position // as the mart last saw them
	steps     []*step
}

// step is one object's part in a visit.
type step struct {
	Delivery
	held   Position
	method Method
	reason string
}

// plan decides how each of these objects would be brought up to date. Those in whole
// are sent whole, for the reason given. The caller closes the visit, also after an error.
func (o Output) plan(ctx context.Context, purpose Purpose, objects []string, whole map[string]Lost) (v *visit, err error) {
	v = &visit{Output: o, positions: map[string]Position{}}
	if v.snapshot, err = o.Loader.Mart.Snapshot(ctx); err != nil {
		return v, err
	}
	stored, err := v.snapshot.States(ctx)
	if err != nil {
		return v, err
	}
	v.states = o.Loader.StatesAmong(stored)
	v.state = v.states[load.OutputName(o.Name)]
	_ = json.Unmarshal(v.state.Position, &v.positions) // there are none at first
	if err := v.guardStartingFiles(purpose); err != nil {
		return v, err
	}
	if err := v.guardLinkedFiles(purpose, objects); err != nil {
		return v, err
	}
	if v.session, err = o.Target.Open(ctx, purpose); err != nil {
		return v, err
	}
	if o.Target.Traits().Together {
		objects = o.Objects
	}
	for _, name := range objects {
		s := &step{}
		if err := v.choose(ctx, s, v.states[name], whole[name]); err != nil {
			return v, fmt.Errorf("%s: %w", name, err)
		}
		v.steps = append(v.steps, s)
	}
	return v, nil
}

func (v *visit) close() {
	if v.session != nil {
		v.session.Close()
	}
	if v.snapshot != nil {
		v.snapshot.Discard()
	}
}

// guardStartingFiles keeps the output off a file whose rows exist nowhere else yet.
func (v *visit) guardStartingFiles(purpose Purpose) error {
	for _, t := range v.Loader.Project.Tables {
		if purpose != Look && t.StartFrom != nil && !v.states[t.Name].Started && v.Writes(t.StartFrom.File) {
			return fmt.Errorf("it would write %s, from which the table %s has yet to start; run `tidemark refresh %[2]s` first", t.StartFrom.File, t.Name)
		}
	}
	return nil
}

// guardLinkedFiles keeps the output off a file that a table's glob reaches through a link, which
// the project's own check of paths cannot see. It lists files only before it first replaces one.
func (v *visit) guardLinkedFiles(purpose Purpose, objects []string) error {
	if purpose == Look || v.Format == "" {
		return nil
	}
	for _, name := range objects {
		existing, err := os.Lstat(v.Path(name))
		if err != nil || !existing.Mode().IsRegular() || v.positions[name].Seal != "" {
			continue
		}
		for _, t := range v.Loader.Project.Tables {
			paths, _ := doublestar.FilepathGlob(t.File, doublestar.WithNoFollow(), doublestar.WithCaseInsensitive()) // a refresh reports a bad glob
			for _, path := range paths {
				if read, err := os.Stat(path); err == nil && os.SameFile(read, existing) {
					return fmt.Errorf("it would write %s, which the table %s reads as %s; choose another place", v.Path(name), t.Name, path)
				}
			}
		}
	}
	return nil
}

func (v *visit) choose(ctx context.Context, s *step, state mart.State, lost Lost) (err error) {
	if s.Object, err = v.object(state); err != nil {
		return err
	}
	s.Position = Position{Version: state.Version, Layout: v.layout(s.Object)}
	s.held, err = v.session.Holds(ctx, s.Object)
	if found, ok := errors.AsType[Lost](err); ok {
		lost = found
	} else if err != nil {
		return err
	}
	if lost == "" && state.Complete() {
		if lost, err = v.obstacle(ctx, s, state); err != nil {
			return err
		}
	}
	switch {
	case !state.Complete():
		s.method, s.reason = Waiting, "it is not completely loaded yet"
	case lost != "":
		s.method, s.reason, s.Whole = Full, string(lost), true
	case s.held.Version == state.Version:
		s.method = Unchanged
	default:
		s.method, s.reason = Incremental, "it has changed"
	}
	return nil
}

// obstacle says why a copy that is intact cannot be brought up to date by changes, or returns "".
func (v *visit) obstacle(ctx context.Context, s *step, state mart.State) (Lost, error) {
	if !s.held.At.Equal(s.Last.At) {
		records, err := v.Loader.Mart.Records(ctx, mart.RecordFilter{Batch: s.held.Batch, Limit: 1})
		if err != nil || len(records) == 0 || !records[0].StartedAt.Equal(s.held.At) {
			return "its copy comes from another mart, or from before this one was restored", err
		}
	}
	switch {
	case s.held.Batch < state.Renamed:
		return "another object had its name", nil
	case s.held.Layout != s.Position.Layout:
		return "the output's options have changed", nil
	case s.held.Version == state.Version:
	case s.held.Version.Generation != state.Version.Generation:
		return "it was made anew, or has other columns", nil
	case !v.Target.Traits().Incremental:
		return "it has changed", nil
	case !load.Follows(state, s.held.Version):
		return "its copy is older than the changes that the mart keeps", nil
	}
	return "", nil
}

func (v *visit) object(state mart.State) (Object, error) {
	o := Object{
		Name: state.Name, Columns: state.Columns, Key: state.Columns.Pick(state.Key...), Rows: state.Rows,
		Table: v.snapshot.Name(mart.Table{Object: state.Name}), Last: v.positions[state.Name],
	}
	if !state.Loaded() {
		return o, nil
	}
	for _, names := range v.Loader.Graph.Node(state.Name).Storage().Indexes {
		if err := require(o.Columns, "indexes", names); err != nil {
			return o, err
		}
		o.Indexes = append(o.Indexes, o.Columns.Pick(names...))
	}
	return o, require(o.Columns, "partition_by", v.PartitionBy)
}

func require(columns schema.Columns, option string, names []string) error {
	if i := slices.IndexFunc(names, func(name string) bool { return !columns.Has(name) }); i >= 0 {
		return fmt.Errorf("`%s` names %q, which is not one of its columns; %s", option, names[i], suggest.Hint(names[i], columns.Names()))
	}
	return nil
}

func (v *visit) layout(o Object) string {
	options := fmt.Sprintf("%s %q %t %s", v.Format, v.PartitionBy, v.Changes, v.For)
	if v.Format == "" {
		options += fmt.Sprint(o.Indexes)
	}
	if v.Target.Traits().Together {
		options += fmt.Sprintf("%q", slices.Sorted(slices.Values(v.Objects)))
	}
	return Digest(options)
}
