package duck

import (
	"context"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// stagePrefix starts the names of lasting stages. They lie in the default
// schema, since a table cannot move between schemas and copying doubles the file.
const stagePrefix = mart.Reserved + "_stage_"

// names gives the mart and its batches their Name method.
type names struct{}

// Name implements mart.Reader.
func (names) Name(table mart.Table) string {
	if table.Part == "" {
		return sqltext.Name(table.Object)
	}
	return mart.Reserved + "." + sqltext.Name(table.Object+"/"+table.Part)
}

func describe(ctx context.Context, r mart.Reader, query string) (schema.Columns, error) {
	rows, err := mart.Texts(ctx, r, "DESCRIBE "+query)
	columns := make(schema.Columns, len(rows))
	for i, row := range rows {
		columns[i] = schema.Column{Name: row[0], Type: schema.ParseType(row[1])}
		if row[1] == `"NULL"` { // the type of a bare NULL, which no table can have
			columns[i].Type = schema.Of(schema.Int32)
		}
	}
	return columns, err
}
