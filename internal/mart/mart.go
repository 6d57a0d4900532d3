// Package mart is the contract between the loader and the place where rows
// are kept: stage rows, apply differences, commit a batch with its positions,
// and read committed state. Callers hand it SELECT statements in DuckDB's SQL,
// over relations that it names. Where those run, and how a batch becomes
// atomic, is the back end's own business.
package mart

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"tidemark/internal/schema"
)

// Reserved starts every name that the mart keeps for itself.
const Reserved = "_tidemark"

// Options say how to open a mart.
type Options struct {
	Location    string
	TimeZone    string // empty for the one that the mart records, or UTC in a new mart
	MemoryLimit string // of the whole process; empty for the back end's default
	// ReadOnly lets batches compute but not commit. A missing mart reads as empty,
	// and takes commits that last until it is closed.
	ReadOnly bool
	// Scratch asks, in place of the mart, for an empty one in memory that refuses what the mart would.
	Scratch bool
	Dir     string // where relative paths in Location start
}

// Table names stored rows: an object's own, or those of a hidden part of it,
// such as its journal. An object whose name holds a slash is hidden too.
type Table struct {
	Object string
	Part   string
}

// Path is the table's object and part, with a slash between them.
func (t Table) Path() string { return strings.TrimSuffix(t.Object+"/"+t.Part, "/") }

// Hidden reports whether the table is kept out of the users' schema.
func (t Table) Hidden() bool { return strings.Contains(t.Path(), "/") }

// Scanner runs SELECT statements.
type Scanner interface {
	// Scan streams a query's rows. A batch is valid during its visit only.
	Scan(ctx context.Context, query string, visit func(*schema.Batch) error) error
}

// Reader is a Scanner that knows the mart's tables.
type Reader interface {
	Scanner
	// Name returns the SQL name of a table.
	Name(table Table) string
	// Describe returns the columns that a query would give.
	Describe(ctx context.Context, query string) (schema.Columns, error)
}

// Mart is an open mart. It is safe for concurrent use, and reads committed state.
type Mart interface {
	Reader
	// Spell is Scan for SELECT list FROM relation, where the list only spells each
	// row's values. It may use all of DuckDB's functions, whatever runs the rest.
	Spell(ctx context.Context, list, relation string, visit func(*schema.Batch) error) error
	// TimeZone returns the zone in which the mart's SQL runs.
	TimeZone() string
	// States returns what is recorded of each object, by name.
	States(ctx context.Context) (map[string]State, error)
	// Stage makes a place for rows outside any batch. Only a lasting stage can be adopted.
	Stage(ctx context.Context, columns schema.Columns, lasting bool) (Stage, error)
	// Begin starts a batch, which sees the stages filled so far.
	Begin(ctx context.Context) (Batch, error)
	// Snapshot starts a read of several statements that agree with each other.
	Snapshot(ctx context.Context) (Snapshot, error)
	Log
	Close() error
}

// Stage holds rows read from a source. A failed batch leaves it as it was.
type Stage interface {
	// Name returns its SQL name.
	Name() string
	// Writer opens one of any number of parallel streams.
	Writer(ctx context.Context) Writer
	// Drop removes it, unless a committed batch adopted it.
	Drop()
}

// Writer is one stream of batches into a stage.
type Writer interface {
	// Write takes the batch's rows and leaves it empty.
	Write(batch *schema.Batch) error
	Close() error
}

// Relation is a computed result.
type Relation struct {
	Name string // in SQL
	Rows int64
}

// Workspace computes intermediate results.
type Workspace interface {
	Reader
	// Compute runs a query once, and keeps its result for the rest of the batch.
	Compute(ctx context.Context, query string) (Relation, error)
}

// Batch is changes that appear together or not at all. It reads its own
// changes. After any error it can only be discarded.
type Batch interface {
	Workspace
	// Accepts returns why the mart cannot give a user's query the meaning that it has in DuckDB, or nil.
	Accepts(ctx context.Context, query string) error
	// Arrange sets the layout of a table, which need not exist yet.
	Arrange(ctx context.Context, table Table, layout schema.Layout) error
	// Adopt makes a lasting stage a new table.
	Adopt(ctx context.Context, table Table, stage Stage) error
	// Create makes a new table of a query's rows, and fails if the name is taken.
	Create(ctx context.Context, table Table, query string) (rows int64, err error)
	// Replace makes a table anew, from a query that may read the old one.
	Replace(ctx context.Context, table Table, query string) (rows int64, err error)
	// AddColumn adds a column that holds one value, given as SQL, in every row.
	AddColumn(ctx context.Context, table Table, column schema.Column, value string) error
	// Insert adds a query's rows, matching columns by name.
	Insert(ctx context.Context, table Table, query string) (rows int64, err error)
	// Delete removes the rows that meet a condition, in which the table is called t.
	Delete(ctx context.Context, table Table, condition string) (rows int64, err error)
	// Overwrite adds rows in place of those with their keys, and returns how many those were.
	Overwrite(ctx context.Context, table Table, rows Relation, key schema.Columns) (replaced int64, err error)
	// Apply removes and adds the rows of a difference, or returns ErrMismatch.
	Apply(ctx context.Context, table Table, difference Difference) error
	// SetIndexes gives a table these indexes, and no others. Replace and Rename leave it none.
	SetIndexes(ctx context.Context, table Table, indexes [][]string) error
	// Rename renames a table, if it exists.
	Rename(ctx context.Context, table, to Table) error
	// Drop removes a table, if it exists.
	Drop(ctx context.Context, table Table) error
	// Commit publishes the changes, together with these states and this record.
	Commit(ctx context.Context, states []State, record Record) error
	// Discard ends the batch. After Commit it undoes nothing.
	Discard()
}

// ErrMismatch reports that a table does not hold the rows that a difference removes.
var ErrMismatch = errors.New("the stored rows do not match the change")

// ErrNameTaken is the error of a table whose name somebody else's has.
func ErrNameTaken(table Table) error {
	return fmt.Errorf("the mart has a table or view named %q that Tidemark did not make; rename one of the two", table.Object)
}
