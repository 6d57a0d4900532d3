package engine

import (
	"context"
	"errors"
	"io"
	"slices"

	"tidemark/internal/plan/graph"
	"tidemark/internal/project"
	"tidemark/internal/source"
)

// source returns the named source, or the file system for "".
func (e *Engine) source(name string) (source.Source, error) {
	if name == "" {
		return e.backends.Files(e.project.Dir), nil
	}
	s := e.project.Source(name)
	if len(s.Unset) > 0 {
		return nil, project.Problems{e.project.Problem(project.UnsetMessage(s.Unset), "sources", name)}
	}
	if opened, ok := e.sources.Load(name); ok {
		return opened.(source.Source), nil
	}
	opened, err := e.backends.database(s.URL, e.project.Dir)
	if err != nil {
		return nil, project.Problems{e.project.Problem(err.Error(), "sources", name)}
	}
	kept, _ := e.sources.LoadOrStore(name, opened)
	return kept.(source.Source), nil
}

// checkSources reports, before any work, the mistakes in the sources that these objects need.
func (e *Engine) checkSources(nodes []*graph.Node) error {
	var problems project.Problems
	for _, s := range e.project.Sources {
		if slices.ContainsFunc(nodes, func(n *graph.Node) bool { return n.Table != nil && n.Table.Source == s.Name }) {
			_, err := e.source(s.Name)
			found, _ := errors.AsType[project.Problems](err)
			problems = append(problems, found...)
		}
	}
	if len(problems) > 0 {
		return problems
	}
	return nil
}

// prepareSources lets the sources of the named tables that are sure to be read connect while the mart opens.
func (e *Engine) prepareSources(ctx context.Context, names []string) {
	if e.shared != nil {
		return
	}
	bySource := map[string][]*project.Table{}
	for _, t := range e.project.Tables {
		if t.Mode != project.Static && len(t.Gates) == 0 && slices.Contains(names, t.Name) {
			bySource[t.Source] = append(bySource[t.Source], t)
		}
	}
	for name, tables := range bySource {
		from, _ := e.source(name) // checkSources reports the error
		if preparer, ok := from.(source.Preparer); ok {
			preparer.Prepare(ctx, tables)
		}
	}
}

// Close lets go of the connections that the sources keep between operations.
func (e *Engine) Close() {
	for _, opened := range e.sources.Range {
		if closer, ok := opened.(io.Closer); ok {
			_ = closer.Close()
		}
	}
}
