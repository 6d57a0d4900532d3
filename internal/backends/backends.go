// Package backends lists the sources and marts that are built in. No other
// package outside their own folders knows them.
package backends

import (
	"tidemark/internal/engine"
	"tidemark/internal/mart/duck"
	"tidemark/internal/source"
	"tidemark/internal/source/file"
)

// All returns every back end.
func All() engine.Backends {
	return engine.Backends{
		Databases: map[string]func(url, dir string) (source.Source, error){},
		Files:     file.New,
		Mart:      duck.Open,
	}
}
