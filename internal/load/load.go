// Package load runs refreshes: it reads sources into stages, then applies
// every object's difference in one batch.
package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/plan/graph"
	"tidemark/internal/project"
	"tidemark/internal/source"
)

// Loader refreshes one project's mart.
type Loader struct {
	Project *project.Project
	Graph   *graph.Graph
	Mart    mart.Mart
	// Source returns the named source, or the file system for "".
	Source func(name string) (source.Source, error)
	// Turn is set where several runs share the mart.
	Turn *Turn
}

// Request asks for a refresh.
type Request struct {
	Objects    []*graph.Node        // each after its inputs
	Full       map[string]bool      // objects to read or recompute whole
	Subsets    map[string]Condition // objects of which only some rows are to be refreshed
	AllowEmpty bool
	Command    string // for the log, as is User
	User       string
	// Quiet leaves no record of a batch that found nothing to do.
	Quiet bool
	// Progress, if set, is called from any goroutine.
	Progress func(Progress)

	prunes   bool           // only remove what the sources lack
	backfill *mart.Backfill // how far the subset brings one
}

// Progress reports a read under way.
type Progress struct {
	Object string `json:"object"`
	Rows   int64  `json:"rows"`
	Total  int64  `json:"total"` // estimated; 0 if unknown
	Done   bool   `json:"done"`
}

// run is one refresh, or the preview of one.
type run struct {
	*Loader
	Request
	depth Depth
	// allStates is set where states are all that the mart has, rather than the project's.
	allStates bool
	stepwise  bool    // no write may overlap another
	committed bool    // or has tried to
	purpose   purpose // toCompare, or else each job's own
	record    mart.Record
	states    map[string]mart.State // as committed
	jobs      []*job
	byName    map[string]*job
}

// job is one object's part in a run.
type job struct {
	*graph.Node
	load    mart.Load // what happened before the batch began
	method  mart.Method
	reading *reading // of a table that was read
	pending *reading // what a refresh would read, where reading compares
	err     error
	// failures are those of an entity's quicker ways, after each of which a plainer one is tried.
	failures []error
	full     bool // to be read or recomputed whole
	static   bool // its table is, though Table may have the mode that kept its rows
	subset   Condition
	gates    map[string]mart.Version // as they were when the table was read
	repair   bool
}

func (l *Loader) start(ctx context.Context, request Request, depth Depth) (*run, error) {
	states, err := l.States(ctx)
	r := &run{Loader: l, Request: request, depth: depth, states: states, byName: map[string]*job{}, record: newRecord(request)}
	if request.prunes {
		r.purpose = toCompare
	}
	for _, node := range request.Objects {
		j := r.newJob(node)
		if state := states[j.Name]; err == nil && state.Kind != string(j.Kind) {
			j.err = fmt.Errorf("the mart holds an object of this name and of the kind %s; choose another name, or delete that one with `tidemark drop %s`", state.Kind, j.Name)
		} else if r.purpose == toCompare && !state.Complete() {
			j.err = errIncomplete
		}
		r.jobs, r.byName[node.Name] = append(r.jobs, j), j
	}
	return r, err
}

var errIncomplete = errors.New("it has not been completely loaded; refresh it first")

func newRecord(request Request) mart.Record {
	return mart.Record{Command: request.Command, User: request.User, StartedAt: time.Now().UTC().Truncate(time.Microsecond)}
}

func (r *run) newJob(node *graph.Node) *job {
	gates := map[string]mart.Version{}
	for _, name := range node.Inputs {
		gates[name] = r.states[name].Version
	}
	j := &job{Node: node, gates: gates, full: r.Full[node.Name], subset: r.Subsets[node.Name], load: mart.Load{Name: node.Name, Kind: string(node.Kind), Status: mart.Succeeded}}
	j.static = node.Table != nil && node.Table.Mode == project.Static
	if keptBy := r.states[node.Name].KeptBy; j.static && keptBy != "" { // reading it as static would remove the kept rows
		frozen, table := *node, *node.Table
		table.Mode, frozen.Table, j.Node = project.Mode(keptBy), &table, &frozen
	}
	return j
}

// retreats reports whether the job's error leaves a plainer way to try, and if so clears it.
func (j *job) retreats() bool {
	failure, again := errors.AsType[retreat](j.err)
	if again {
		j.failures, j.err = append(j.failures, failure.error), nil
	}
	return again
}

// States returns a state for each of the project's objects, loaded or not, for the stores of its cubes and for its outputs.
func (l *Loader) States(ctx context.Context) (map[string]mart.State, error) {
	stored, err := l.Mart.States(ctx)
	return l.StatesAmong(stored), err
}

// StatesAmong is States for what a mart has stored.
func (l *Loader) StatesAmong(stored map[string]mart.State) map[string]mart.State {
	folded := make(map[string]mart.State, len(stored))
	for name, state := range stored {
		folded[strings.ToLower(name)] = state
	}
	states := make(map[string]mart.State, len(l.Graph.Nodes))
	for _, node := range l.Graph.Nodes {
		state := folded[strings.ToLower(node.Name)]
		if state.Name = node.Name; !state.Loaded() {
			state.Kind = string(node.Kind)
		}
		states[node.Name] = state
		for _, store := range storedCubeOf(state).Stores {
			states[store.Name] = stored[store.Name]
		}
	}
	l.addOutputs(states, func(name string) mart.State { return folded[strings.ToLower(name)] })
	return states
}

// Refresh brings the objects up to date. An object that fails is reported in
// the record and holds back only its readers; an error means that nothing was committed.
func (l *Loader) Refresh(ctx context.Context, request Request) (mart.Record, error) {
	r, err := l.start(ctx, request, commit)
	if err != nil {
		return mart.Record{}, err
	}
	if _, err := l.Mart.ClearRecords(ctx, 0, r.record.StartedAt.Add(-time.Duration(l.Project.KeepLog))); err != nil {
		return mart.Record{}, err
	}
	if err := l.Mart.StartRecord(ctx, &r.record); err != nil {
		return mart.Record{}, err
	}
	defer r.dropStages()
	r.readTables(ctx)
	return r.commitAll(ctx)
}

// commitAll makes attempts until one commits.
func (r *run) commitAll(ctx context.Context) (mart.Record, error) {
	for ctx.Err() == nil {
		again, err := r.attempt(ctx)
		if err != nil && ctx.Err() == nil {
			return r.abandon(ctx, mart.Failed, err)
		}
		if !again && err == nil {
			return r.record, nil
		}
	}
	return r.abandon(ctx, mart.Interrupted, ctx.Err())
}

// abandon records, if the mart still takes it, a batch that committed nothing.
func (r *run) abandon(ctx context.Context, status mart.Status, cause error) (mart.Record, error) {
	ctx = context.WithoutCancel(ctx)
	r.record.Status, r.record.FinishedAt, r.record.Objects = status, time.Now().UTC(), nil
	for _, j := range r.jobs {
		j.load.Status, j.load.Error = status, cause.Error()
		r.record.Objects = append(r.record.Objects, j.load)
		if _, held := errors.AsType[heldBack](j.err); j.err != nil && !held && status == mart.Failed {
			cause = fmt.Errorf("%s: %w", j.Name, j.err) // what broke the mart says more than what followed
			break
		}
	}
	if batch, err := r.Mart.Begin(ctx); err == nil {
		_ = batch.Commit(ctx, nil, r.record) // the cause is the error to report
		batch.Discard()
	}
	return r.record, cause
}

func (r *run) dropStages() {
	for _, j := range r.jobs {
		j.discard()
	}
}

// heldBack is the error of an object whose input failed.
type heldBack struct{ input string }

func (h heldBack) Error() string { return "held back, because " + h.input + " could not be refreshed" }

// blocked reports whether the job has failed, or fails it if an input has.
func (r *run) blocked(j *job) bool {
	for _, input := range j.Inputs {
		if other := r.byName[input]; j.err == nil && other != nil && other.err != nil {
			j.err = heldBack{input}
		}
	}
	return j.err != nil
}

// shownMethod is the job's method as it is stored and shown.
func (r *run) shownMethod(j *job) mart.Method {
	shown := mart.Method{Name: j.method.Name, Reason: r.Project.Conceal(j.method.Reason)}
	for _, statement := range j.method.Statements {
		shown.Statements = append(shown.Statements, r.Project.Conceal(statement))
	}
	return shown
}

// failure is the job's load once it has failed.
func (r *run) failure(j *job) mart.Load {
	load := j.load
	load.Status, load.Error = mart.Failed, r.Project.Conceal(j.err.Error())
	load.Method, load.Reason = j.method.Name, r.shownMethod(j).Reason
	if _, held := errors.AsType[heldBack](j.err); held {
		load.Status = mart.Skipped
	}
	return load
}

// step logs a piece of work that began at start and has just ended.
func step(load *mart.Load, label string, rows int64, start time.Time) {
	seconds := time.Since(start).Seconds()
	load.Seconds += seconds
	load.Steps = append(slices.Clip(load.Steps), mart.Step{Label: label, Rows: rows, Seconds: seconds, At: start.UTC()})
}
