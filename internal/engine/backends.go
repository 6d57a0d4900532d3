package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/publish"
	"tidemark/internal/source"
	"tidemark/internal/suggest"
)

// Backends are the sources and marts that a build has.
type Backends struct {
	// Databases open a source by its URL's scheme. dir is where a relative path starts.
	Databases map[string]func(url, dir string) (source.Source, error)
	// DatabaseFile returns the URL of a file that is a database, or "".
	DatabaseFile func(path string) string
	Files        func(root string) source.Source
	Mart         func(context.Context, mart.Options) (mart.Mart, error)
	Targets      Targets
}

// Targets open an output: a database by its URL's scheme, files by their format.
type Targets struct {
	Databases map[string]func(url, dir, schema string) (publish.Target, error)
	Files     func(*project.Output) publish.Target
}

// database never repeats the URL, which may hold a password.
func (b Backends) database(url, dir string) (source.Source, error) {
	scheme, rest, _ := strings.Cut(url, ":")
	if open := b.Databases[strings.ToLower(scheme)]; open != nil {
		return open(strings.ToLower(scheme)+":"+rest, dir)
	}
	if !strings.HasPrefix(rest, "//") {
		scheme = ""
	}
	return nil, fmt.Errorf("the URL does not start with a known kind of database, as postgres://user@host/database does; %s",
		suggest.Hint(scheme, slices.Sorted(maps.Keys(b.Databases))))
}

// open never repeats the URL, which may hold a password.
func (t Targets) open(o *project.Output, dir string) (publish.Target, error) {
	scheme, rest, _ := strings.Cut(o.To.Text, ":")
	switch open := t.Databases[strings.ToLower(scheme)]; {
	case len(o.To.Unset) > 0:
		return nil, errors.New(project.UnsetMessage(o.To.Unset))
	case o.Format != "":
		return t.Files(o), nil
	case open != nil:
		return open(strings.ToLower(scheme)+":"+rest, dir, o.Schema)
	}
	return nil, fmt.Errorf("the URL does not start with a kind of database that takes outputs; %s", suggest.Hint("", slices.Sorted(maps.Keys(t.Databases))))
}
