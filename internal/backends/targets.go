package backends

import (
	"tidemark/internal/engine"
	"tidemark/internal/publish"
	"tidemark/internal/publish/files"
	"tidemark/internal/publish/mysql"
	"tidemark/internal/publish/postgres"
)

var targets = engine.Targets{
	Databases: map[string]func(url, dir, schema string) (publish.Target, error){
		"postgres": postgres.New, "postgresql": postgres.New, "mysql": mysql.New, "mariadb": mysql.New,
	},
	Files: files.New,
}
