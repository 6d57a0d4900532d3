package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/graph"
	"tidemark/internal/project"
)

// Freshness is an object's status.
type Freshness string

// The statuses.
const (
	Unusable    Freshness = "UNUSABLE"    // never completely loaded
	Stale       Freshness = "STALE"       // something it reads has changed
	Fresh       Freshness = "FRESH"       // a refresh would change nothing
	Unreachable Freshness = "UNREACHABLE" // a source cannot be read, so nobody can tell
)

// Status describes one object.
type Status struct {
	Name        string          `json:"name"`
	Kind        graph.Kind      `json:"kind"`
	Role        project.Role    `json:"role,omitempty"`
	History     bool            `json:"history,omitempty"`
	Status      Freshness       `json:"status"`
	Reason      string          `json:"reason,omitempty"`
	Rows        int64           `json:"rows"`
	Mode        project.Mode    `json:"mode,omitempty"`
	Refresh     project.Refresh `json:"refresh"`
	Key         []string        `json:"key"`
	Cursor      string          `json:"cursor,omitempty"`
	LoadedUntil string          `json:"loaded_until,omitempty"`
	LastRefresh time.Time       `json:"last_refresh,omitzero"`
	LastChange  time.Time       `json:"last_change,omitzero"`
	LastError   string          `json:"last_error,omitempty"`
	Capture     *CaptureState   `json:"capture,omitempty"`
	Inputs      []Input         `json:"inputs"`
	Readers     []string        `json:"readers"`

	Source         string   `json:"source,omitempty"` // of a table: the database's name in the project, or "files"
	Active         bool     `json:"active"`           // it has been completely loaded
	InProgress     bool     `json:"in_progress"`      // a refresh is under way, or a backfill unfinished
	FollowsDeletes bool     `json:"follows_deletes"`
	Storage        []string `json:"storage"` // its tables in the mart, its own first
	LoadedAt       string   `json:"loaded_at,omitempty"`
	Criteria       string   `json:"criteria,omitempty"`
	Groups         []string `json:"groups"`
	Method         string   `json:"method,omitempty"`
	Statement      string   `json:"statement,omitempty"` // that fetches or computes its rows
	Notes          string   `json:"notes,omitempty"`
}

// Input is an object that another reads, or a table's gate.
type Input struct {
	Name       string    `json:"name"`
	Status     Freshness `json:"status"`
	LastChange time.Time `json:"last_change,omitzero"`
	// Waiting is set where the input has changes that its reader has not taken.
	Waiting bool `json:"waiting"`
}

// Status asks the sources what a refresh would find, and changes nothing.
func (e *Engine) Status(ctx context.Context, r NamesRequest, w Watcher) (statuses []Status, err error) {
	names, outputs, err := e.resolveWithOutputs(r.Names)
	if err != nil {
		return nil, err
	}
	err = e.withLoader(ctx, reading, func(l *load.Loader) error {
		nodes := l.Graph.WithInputs(append(objectsOf(outputs), names...))
		states, outlooks, err := e.preview(ctx, l, nodes, w)
		if err != nil {
			return err
		}
		known := map[string]Status{}
		statuses = make([]Status, 0, len(names))
		for i, node := range nodes {
			known[node.Name] = e.status(l, node, states, outlooks[i], known)
			if slices.Contains(names, node.Name) {
				statuses = append(statuses, known[node.Name])
			}
		}
		captures := e.captureStates(ctx, states, func(name string) bool { return slices.Contains(names, name) })
		for i := range statuses {
			statuses[i].Capture = captures[statuses[i].Name]
		}
		statuses = append(statuses, e.outputStatuses(ctx, l, outputs, states, known)...)
		return nil
	})
	return statuses, err
}

// preview asks the sources. What it finds for an object that another operation
// is at work on, or has refreshed meanwhile, means nothing, so there the record stands in.
func (e *Engine) preview(ctx context.Context, l *load.Loader, nodes []*graph.Node, w Watcher) (map[string]mart.State, []load.Outlook, error) {
	before, err := l.States(ctx)
	if err != nil {
		return nil, nil, err
	}
	free := slices.DeleteFunc(slices.Clone(nodes), func(node *graph.Node) bool { return e.isClaimed(node.Name) })
	found, err := l.Preview(ctx, load.Request{Objects: free, Progress: w.Progress}, load.Staleness)
	if err != nil || e.shared == nil {
		return before, found, err
	}
	states, err := l.States(ctx)
	outlooks := l.Recorded(nodes, states)
	for i, node := range nodes {
		if at := slices.Index(free, node); at >= 0 && !e.isClaimed(node.Name) && states[node.Name].RefreshedAt.Equal(before[node.Name].RefreshedAt) {
			outlooks[i] = found[at]
		}
	}
	return states, outlooks, err
}

func (e *Engine) status(l *load.Loader, node *graph.Node, states map[string]mart.State, outlook load.Outlook, known map[string]Status) Status {
	state := states[node.Name]
	s := Status{
		Name: node.Name, Kind: node.Kind, Refresh: node.Storage().Refresh, Rows: state.Rows, Key: append([]string{}, state.OwnKey()...), LoadedUntil: state.LoadedUntil,
		LastRefresh: state.RefreshedAt, LastChange: state.ChangedAt, LastError: state.Error, Inputs: []Input{}, Readers: []string{},
		Active: state.Complete(), InProgress: state.Backfill != nil || e.isClaimed(node.Name), Source: sourceOf(node), FollowsDeletes: node.Table == nil || node.Table.Mode == project.Mirror,
		Storage: l.StorageNames(state), LoadedAt: node.Storage().LoadedAt, Criteria: node.Storage().CriteriaName, Notes: node.Storage().Notes,
		Groups: l.Project.GroupsOf(node.Name), Method: cmp.Or(state.Last.Name, outlook.Method),
	}
	seen := load.InputsSeen(state)
	if t := node.Table; t != nil {
		s.Mode, s.Cursor = t.Mode, t.Cursor
		if statements := slices.Concat(state.Last.Statements, outlook.Statements); len(statements) > 0 {
			s.Statement = statements[len(statements)-1]
		}
	} else if node.Entity != nil {
		s.Role, s.History, s.Statement = node.Entity.Role, node.Entity.History != nil, l.Project.Conceal(node.Entity.SQL)
	}
	unreachable := outlook.Unreadable
	for _, name := range node.Inputs {
		s.Inputs = append(s.Inputs, Input{name, known[name].Status, states[name].ChangedAt, seen[name] != states[name].Version})
		unreachable = unreachable || known[name].Status == Unreachable
	}
	for _, reader := range l.Graph.Readers(node.Name) {
		s.Readers = append(s.Readers, reader.Name)
	}
	switch s.Reason = outlook.Error; {
	case state.Backfill != nil:
		s.Status, s.Reason = Unusable, "a backfill by "+state.Backfill.By+" is unfinished; run it again, or refresh"
	case state.Partial:
		s.Status, s.Reason = Unusable, "only a subset is loaded; a plain refresh completes it"
	case !state.Loaded():
		if s.Status = Unusable; s.Reason == "" {
			s.Reason = "not loaded yet"
		}
	case outlook.Error != "" && unreachable:
		s.Status = Unreachable
	case outlook.Error != "":
		s.Status = Stale
	case outlook.Changed() && node.Table != nil:
		s.Status, s.Reason = Stale, fmt.Sprintf("waiting at the source: %d inserted, %d updated, %d deleted", outlook.Inserted, outlook.Updated, outlook.Deleted)
	case outlook.Pending:
		s.Status, s.Reason = Stale, outlook.Cause
	default:
		s.Status = Fresh
	}
	return s
}

func sourceOf(node *graph.Node) string {
	if node.Table == nil {
		return ""
	}
	return cmp.Or(node.Table.Source, "files")
}
