package mart

import "context"

// Snapshot reads the mart as one commit left it, whatever commits later, and
// is the quick way to read many rows. It serves one goroutine, and after any error it can only be discarded.
type Snapshot interface {
	Workspace
	// States is Mart.States, of the same commit as the rows.
	States(ctx context.Context) (map[string]State, error)
	// Export writes a query's rows at a path that nothing else uses. In one file, the branches of a UNION ALL keep their order.
	Export(ctx context.Context, query string, file File) error
	// ExportTables writes into a DuckDB file, which it creates if need be. It ends the snapshot.
	ExportTables(ctx context.Context, path string, tables []Copy) error
	Discard()
}

// File is where and how rows are exported.
type File struct {
	Path string
	CSV  bool // with a header; else Parquet
	// SplitBy, if set, is a column of numbers, which is left out. Path is then a
	// folder, with a folder COLUMN=NUMBER of one or more files for each number.
	SplitBy string
}

// Copy is the work on one table of an exported database.
type Copy struct {
	Name, Comment string
	// Stale is the condition for rows to delete, in which the table is called t. With none, the table is made anew.
	Stale string
	Rows  string // a SELECT of the rows to add
}
