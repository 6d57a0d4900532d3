package engine

import (
	"context"
	"slices"
	"strings"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/bind"
	"tidemark/internal/plan/graph"
	"tidemark/internal/project"
	"tidemark/internal/publish"
	"tidemark/internal/sqltext"
)

// RefreshRequest asks to refresh objects and what they read.
type RefreshRequest struct {
	Names []string `json:"names,omitempty"` // with no group either, all
	Group string   `json:"group,omitempty"`
	// Full, Criteria and Where apply to the objects named, not to what they read.
	Full       bool   `json:"full,omitempty"`
	Criteria   string `json:"criteria,omitempty"`
	Where      string `json:"where,omitempty"`
	AllowEmpty bool   `json:"allow_empty,omitempty"`
	DryRun     bool   `json:"dry_run,omitempty"`
	// Scheduled leaves no trace in the log if there is nothing to do, and Except leaves out some of a group's members.
	Scheduled bool     `json:"-"`
	Except    []string `json:"-"`
}

// Refreshed is the record of a batch, and what became of the outputs of its objects.
type Refreshed struct {
	mart.Record
	Outputs []publish.Report `json:"outputs,omitempty"`
}

// Refresh returns the batch's record, in which single objects and outputs may have failed.
// The record of a dry run has no batch number.
func (e *Engine) Refresh(ctx context.Context, r RefreshRequest, w Watcher) (record Refreshed, err error) {
	names, err := e.members(r.Names, r.Group, func(g *project.Group) []string { return g.Refresh })
	if err != nil {
		return record, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(r.Except, name) })
	subset, err := e.subset(ctx, r)
	if err != nil {
		return record, err
	}
	request := load.Request{
		Full: map[string]bool{}, Subsets: map[string]load.Condition{}, AllowEmpty: r.AllowEmpty, Command: r.command(), User: e.user, Progress: w.Progress, Quiet: r.Scheduled,
	}
	for _, name := range names {
		request.Full[name], request.Subsets[name] = r.Full, subset
	}
	e.prepareSources(ctx, names)
	err = e.withLoader(ctx, access(r.DryRun), func(l *load.Loader) (err error) {
		if request.Objects, err = e.objects(ctx, l, names, r.Group != ""); err != nil {
			return err
		}
		if r.DryRun {
			record.Record, err = dryRun(ctx, l, request)
			return err
		}
		record, err = e.commit(ctx, l, request, l.Refresh)
		return err
	})
	return record, err
}

// commit runs a batch once its objects are free, and then publishes them.
func (e *Engine) commit(ctx context.Context, l *load.Loader, request load.Request, run func(context.Context, load.Request) (mart.Record, error)) (record Refreshed, err error) {
	err = e.claim(ctx, nodeNames(request.Objects), func() (err error) {
		// A server keeps the previous project while the file is broken, and would load the old name anew, without its history.
		for _, node := range request.Objects {
			if to, ok := e.renamed.Load(node.Name); ok {
				return project.Problemf("%s has been renamed to %s; change what still mentions it in the project file", node.Name, to)
			}
		}
		record.Record, err = run(ctx, request)
		return err
	})
	if err == nil {
		record.Outputs = e.publishAfter(ctx, l, record.Record)
	}
	return record, err
}

// members resolves names together with those that a group lists. With neither, it is all.
func (e *Engine) members(names []string, group string, listed func(*project.Group) []string) ([]string, error) {
	if group == "" {
		return e.resolve(names)
	}
	g, err := e.project.Group(group)
	if err != nil {
		return nil, err
	}
	if names = slices.Concat(names, listed(g)); len(names) == 0 {
		return nil, nil
	}
	return e.resolve(names)
}

// objects returns what a refresh of these names takes along. A group takes as
// it stands a loaded input that belongs to another group.
func (e *Engine) objects(ctx context.Context, l *load.Loader, names []string, asGroup bool) ([]*graph.Node, error) {
	nodes := l.Graph.WithInputs(names)
	if asGroup {
		states, err := l.States(ctx)
		if err != nil {
			return nil, err
		}
		nodes = l.Graph.WithInputsBut(names, func(input string) bool { return states[input].Complete() && len(e.project.GroupsOf(input)) > 0 })
	}
	return nodes, e.checkSources(nodes)
}

// subset returns the condition that a request limits itself to, or nil.
func (e *Engine) subset(ctx context.Context, r RefreshRequest) (load.Condition, error) {
	if r.Criteria == "" && r.Where == "" {
		return nil, nil
	}
	if len(r.Names) == 0 || r.Group != "" || r.Full {
		return nil, project.Problemf("--criteria and --where refresh part of the objects named, so they need a NAME and go with neither --group nor --full")
	}
	for _, cube := range e.project.Cubes {
		if slices.ContainsFunc(r.Names, func(name string) bool { return strings.EqualFold(name, cube.Name) }) {
			return nil, project.Problemf("%s is a cube, which follows its fact; refresh a subset of %s instead", cube.Name, cube.From)
		}
	}
	if e.confined && r.Where != "" {
		if err := bind.ConfineCondition(ctx, e.shared.mart, r.Where); err != nil {
			return nil, project.Problemf("--where: %v", err)
		}
	}
	criteria := &project.Criteria{}
	if r.Criteria != "" {
		var err error
		if criteria, err = e.project.ReadyCriteria(r.Criteria); err != nil {
			return nil, err
		}
	}
	return func(d sqltext.Dialect) string { return sqltext.And(criteria.Where(d), r.Where) }, nil
}

func (r RefreshRequest) command() string {
	words := append([]string{"refresh"}, r.Names...)
	for _, flag := range [][2]string{{"--group", r.Group}, {"--criteria", r.Criteria}, {"--where", r.Where}} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	if r.Full {
		words = append(words, "--full")
	}
	if r.AllowEmpty {
		words = append(words, "--allow-empty")
	}
	return strings.Join(words, " ")
}

func dryRun(ctx context.Context, l *load.Loader, request load.Request) (mart.Record, error) {
	record := mart.Record{Command: request.Command + " --dry-run", User: request.User, Status: mart.Succeeded}
	outlooks, err := l.Preview(ctx, request, load.Changes)
	for _, o := range outlooks {
		if o.Error != "" {
			record.Status = mart.Failed
		} else if o.Pending && !o.Changed() {
			o.Notes = append(o.Notes, "would be refreshed; its rows are counted only then")
		}
		record.Objects = append(record.Objects, o.Load)
	}
	return record, err
}
