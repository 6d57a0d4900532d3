// Package backends lists the sources, marts and outputs that are built in. No other
// package outside their own folders knows them.
package backends

import (
	"context"
	"strings"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
	"tidemark/internal/mart/duck"
	"tidemark/internal/mart/iceberg"
	"tidemark/internal/source"
	"tidemark/internal/source/file"
	"tidemark/internal/source/mysql"
	"tidemark/internal/source/postgres"
	"tidemark/internal/source/sqlite"
	"tidemark/internal/source/trino"
)

// All returns every back end.
func All() engine.Backends {
	return engine.Backends{
		Databases: map[string]func(url, dir string) (source.Source, error){
			"postgres": newPostgres, "postgresql": newPostgres, "mysql": mysql.New, "mariadb": mysql.New, "sqlite": sqlite.New,
			"trino": trino.New,
		},
		DatabaseFile: sqlite.URLOf,
		Files:        file.New,
		Mart:         openMart,
		Targets:      targets,
	}
}

func newPostgres(url, _ string) (source.Source, error) { return postgres.New(url) }

func openMart(ctx context.Context, options mart.Options) (mart.Mart, error) {
	if strings.HasPrefix(options.Location, "trino://") {
		return iceberg.Open(ctx, options)
	}
	return duck.Open(ctx, options)
}
