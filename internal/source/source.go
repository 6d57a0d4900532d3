// Package source is the contract between the loader and whatever it reads.
// Every source, whatever its method, hands over the same thing: batches of
// rows and of deleted keys, and a position that only it understands.
package source

import (
	"context"
	"encoding/json"

	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Source is a database, or the file system. No error that it or its snapshots
// return may hold a secret. Errors say what went wrong and the remedy; the
// caller adds the table's name.
type Source interface {
	// Discover proposes a table for everything that the source holds. The
	// caller makes the names unique, and sets Source and From.
	Discover(ctx context.Context) ([]project.Table, error)
	// Snapshot fixes one state from which all of these tables are read. A
	// problem with one table, such as its absence, is left for that table's
	// Describe or Read.
	Snapshot(ctx context.Context, tables []*project.Table) (Snapshot, error)
}

// Snapshot reads tables, one at a time. A failed call leaves it usable for the
// other tables, as far as the source can still be reached.
type Snapshot interface {
	// Describe checks that the table can be read as the project defines it,
	// without reading it all. Types that depend on the values are provisional.
	Describe(ctx context.Context, table *project.Table) (Shape, error)
	// Read writes to the target what has changed since the request's position.
	Read(ctx context.Context, request Request, target Target) (Outcome, error)
	Close()
}

// Position is a source's record of how far a table has been read. It is
// committed with the rows, and must stay readable by later versions.
type Position = json.RawMessage

// Request asks for one table's changes.
type Request struct {
	Table *project.Table
	// Held is the shape of the mart's copy, or nil before the first load. Types
	// that depend on the values must stay as held, or widen (schema.Type.Holds).
	Held *Shape
	// Position is nil where everything must be read: on a first load, a full
	// refresh, or after the table's definition changed.
	Position Position
	// Last is the position last committed, even where everything must be read. It
	// may be that of another definition, and so of another kind of source.
	Last Position
	// Compare asks for whatever differs from the target's copy, trusting neither
	// the position nor the copy's values, as a mirror would need it. A database
	// narrows down by fingerprints; a source that cannot, reads whole.
	Compare bool
}

// Ranger is a Snapshot that can tell a column's lowest and highest finite value
// among a table's rows, as text that SQL can compare with it; both are "" if there are none.
type Ranger interface {
	Range(ctx context.Context, table *project.Table, column string) (low, high string, err error)
}

// Preparer is a Source that can get ready for a snapshot of these tables while the
// mart opens. It returns at once, reads no row, and leaves any error for that snapshot.
type Preparer interface {
	Prepare(ctx context.Context, tables []*project.Table)
}

// Quoter is a Source whose SQL does not quote as sqltext.Standard does.
type Quoter interface {
	Dialect() sqltext.Dialect
}

// Typer is a Source whose SQL does not give a quoted value its column's type. It
// does that for a Where by itself, and here for a condition that goes into a query.
type Typer interface {
	Typed(ctx context.Context, table *project.Table, condition string) (string, error)
}

// Transient marks an error that may pass by itself, such as a dropped
// connection, a deadlock or a restart. The loader tries again, in a new snapshot.
type Transient struct{ Err error }

func (t Transient) Error() string { return t.Err.Error() }
func (t Transient) Unwrap() error { return t.Err }

// Shape is a table's columns, after `columns` and `types`, and its key.
type Shape struct {
	Columns schema.Columns
	Key     []string // spelled as in Columns; empty for a table with no key
	Unique  bool     // the source enforces the key, so the loader need not check it
}

// Extent says what the rows of a read stand for.
type Extent int

const (
	// Whole rows are all that the source holds. Nothing is written as deleted.
	// A read whose shape differs from the held one must be whole, or Added.
	Whole Extent = iota
	// Changed rows include every new or changed one, and may include rows
	// delivered before. With no key, a row's copies are all delivered or none
	// is, and the loader adds those beyond the number that it holds.
	Changed
	// Added rows were certainly never delivered before, so with no key they are
	// added even where equal to held ones. With a key this is the same as Changed.
	Added
)

// Plan is how a source is about to read a table.
type Plan struct {
	Shape
	Extent        Extent
	Method        string // one word for reports: full, xmin, cursor, fingerprint, tail, unchanged
	Reason        string // a sentence for `explain`: why this method, and what it relies on
	Statement     string // what fetches the rows, if the source has statements
	EstimatedRows int64  // for progress; 0 if unknown
	Loose         bool   // as in a file, the values decide the types
}

// Target stages one read. It also shows the mart's copy as it would be with
// what has been staged, so that a source can find what the mart has too much.
type Target interface {
	// Begin precedes all other calls, in every read, however idle. Calling it
	// again discards what was staged, to start over with another type or method.
	// Its error must be returned, wrapped or not: callers use it to stop early.
	Begin(ctx context.Context, plan Plan) error
	// Rows opens a stream of rows. Streams may run in parallel; each keeps its
	// rows in order, so give each long runs of neighbouring rows.
	Rows(ctx context.Context) Writer
	// Deleted opens a stream of the keys that left the source, or with no key of
	// the rows, one per copy. A key that is also among the rows stays. Only a
	// mirror takes any.
	Deleted(ctx context.Context) Writer
	// Count returns how many rows the copy would have. No stream may be open.
	Count(ctx context.Context) (int64, error)
	// Scan visits these columns of the rows that the copy would have. No stream
	// may be open when it starts, but visit may open some. A batch is valid
	// during its visit only.
	Scan(ctx context.Context, columns []string, visit func(*schema.Batch) error) error
}

// Writer is one stream of batches, used by one goroutine at a time.
type Writer interface {
	// Write takes the batch's rows and leaves it empty, to be filled again.
	Write(batch *schema.Batch) error
	// Close waits until the rows are staged. It must be called, also after an error.
	Close() error
}

// Outcome ends a read.
type Outcome struct {
	Position Position
	// Empty reports that the source holds no rows, and Total how many it holds.
	// Where a read is not whole, a mirror needs Empty. An append table with no key
	// or cursor needs both, unless the source has only grown.
	Empty bool
	Total int64
	// Witnessed reports that capture saw the rows being removed, so an empty source is no accident.
	Witnessed bool
	// Retracted are rows, in the held shape, that should never have been delivered,
	// such as half a line. They are removed in every mode, if held exactly so. A
	// read that has any writes nothing as deleted.
	Retracted []*schema.Batch
	// Statements are those run besides the plan's, for `explain`.
	Statements []string
	// Notes tell the user what was noticed, such as a last line still being written.
	Notes []string
}
