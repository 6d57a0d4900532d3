// Package backends lists the sources, marts and outputs that are built in. No other
// package outside their own folders knows them.
package backends

import (
	"tidemark/internal/engine"
	"tidemark/internal/mart/duck"
	"tidemark/internal/source"
	"tidemark/internal/source/file"
	"tidemark/internal/source/mysql"
	"tidemark/internal/source/postgres"
	"tidemark/internal/source/sqlite"
)

// All returns every back end.
func All() engine.Backends {
	return engine.Backends{
		Databases: map[string]func(url, dir string) (source.Source, error){
			"postgres": newPostgres, "postgresql": newPostgres, "mysql": mysql.New, "mariadb": mysql.New, "sqlite": sqlite.New,
		},
		DatabaseFile: sqlite.URLOf,
		Files:        file.New,
		Mart:         duck.Open,
		Targets:      targets,
	}
}

func newPostgres(url, _ string) (source.Source, error) { return postgres.New(url) }
