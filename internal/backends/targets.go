package backends

import (
	"tidemark/internal/engine"
	"tidemark/internal/publish"
	"tidemark/internal/publish/files"
	"tidemark/internal/publish/postgres"
)

var targets = engine.Targets{
	Databases: map[string]func(url, schema string) (publish.Target, error){"postgres": postgres.New, "postgresql": postgres.New},
	Files:     files.New,
}
