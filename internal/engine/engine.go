// Package engine holds the operations that users ask for. Requests and
// results are plain data, so any front end can carry them.
package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/graph"
	"tidemark/internal/project"
)

// Engine runs operations on one project.
type Engine struct {
	backends Backends
	project  *project.Project
	shared   *Shared // set by Over, as is graph
	graph    *graph.Graph
	user     string    // for the log
	confined bool      // its SQL comes from afar
	sources  *sync.Map // by name; a source remembers that it was reachable
	renamed  *sync.Map // the new names of objects that this reading of the project has under their old ones
}

// New reads the project in a folder. It reaches neither the mart nor a source.
func New(dir string, backends Backends) (*Engine, error) {
	p, err := project.Load(dir)
	return &Engine{backends: backends, project: p, sources: new(sync.Map), renamed: new(sync.Map)}, err
}

// access is what an operation does to the mart.
type access bool

const (
	reading access = true
	writing access = false
)

func (e *Engine) open(ctx context.Context, mode access) (mart.Mart, error) {
	return e.backends.Mart(ctx, e.martOptions(mode))
}

func (e *Engine) martOptions(mode access) mart.Options {
	p := e.project
	return mart.Options{Location: cmp.Or(p.MartURL, p.Mart), Dir: p.Dir, TimeZone: p.TimeZone, MemoryLimit: p.MemoryLimit, ReadOnly: mode == reading}
}

// As returns an engine whose batches the log credits to this user.
func (e *Engine) As(user string) *Engine {
	as := *e
	as.user = user
	return &as
}

// Confined returns an engine for requests from afar, whose SQL can only read the mart.
func (e *Engine) Confined() *Engine {
	confined := *e
	confined.confined = true
	return &confined
}

// Project returns the project that the engine runs.
func (e *Engine) Project() *project.Project { return e.project }

// withMart holds the mart for the length of one operation.
func (e *Engine) withMart(ctx context.Context, mode access, work func(mart.Mart) error) error {
	if e.shared != nil {
		return work(e.shared.mart)
	}
	m, err := e.open(ctx, mode)
	if err != nil {
		return err
	}
	return errors.Join(work(m), m.Close())
}

// withLoader is withMart for an operation that needs to know what reads what.
func (e *Engine) withLoader(ctx context.Context, mode access, work func(*load.Loader) error) error {
	return e.withMart(ctx, mode, func(m mart.Mart) error {
		l, err := e.loader(ctx, m)
		if err != nil {
			return err
		}
		return work(l)
	})
}

func (e *Engine) loader(ctx context.Context, m mart.Mart) (*load.Loader, error) {
	l := e.bareLoader(m)
	var err error
	if l.Graph = e.graph; l.Graph == nil {
		l.Graph, err = graph.New(ctx, e.project, m)
	}
	return l, err
}

// bareLoader has no graph.
func (e *Engine) bareLoader(m mart.Mart) *load.Loader {
	l := &load.Loader{Project: e.project, Mart: m, Source: e.source}
	if e.shared != nil && e.shared.mart == m {
		l.Turn = e.shared.turn
	}
	return l
}

// resolve returns the project's spelling of the names, or every name if there are none.
func (e *Engine) resolve(names []string) ([]string, error) {
	if len(names) == 0 {
		return e.project.ObjectNames(), nil
	}
	resolved := make([]string, len(names))
	for i, name := range names {
		var err error
		if resolved[i], err = e.project.Resolve(name); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}
