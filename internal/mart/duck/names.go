package duck

import (
	"tidemark/internal/mart"
	"tidemark/internal/sqltext"
)

// stagePrefix starts the names of lasting stages. They lie in the default
// schema, since a table cannot move between schemas and copying doubles the file.
const stagePrefix = mart.Reserved + "_stage_"

// names gives the mart and its batches their Name method.
type names struct{}

// Name implements mart.Reader.
func (names) Name(table mart.Table) string {
	if table.Hidden() {
		return mart.Reserved + "." + sqltext.Name(table.Path())
	}
	return sqltext.Name(table.Path())
}
