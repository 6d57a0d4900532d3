// Package format is the contract between the file source and the formats that
// it reads. A format finds a file's column names and rows. Finding the files
// and their changes, matching columns and typing cells are the source's job.
package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"tidemark/internal/project"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/sqltext"
)

// Limits, set above real use, past which a file is refused.
const (
	MaxColumns  = 16_384 // as in Excel
	MaxRowBytes = 64 << 20
)

// ErrLongRow refuses a row past MaxRowBytes.
var ErrLongRow = fmt.Errorf("the row is longer than the limit of %d MiB", MaxRowBytes>>20)

// ErrWide refuses a file past MaxColumns.
var ErrWide = fmt.Errorf("the file has more columns than the limit of %d", MaxColumns)

// File is the first Size bytes of a file. It holds no descriptor, since a
// table may have more files than a process may have open.
type File struct {
	Path string
	Size int64
	// Known are the columns that the table has already, for a format whose rows name their own.
	Known []string
}

// Open examines a file. The names of one that holds nothing are empty.
type Open func(file File, options project.FileOptions) (Contents, error)

// Contents is the table in a file, and is also ByRow or ByColumn. Its methods may
// be called in parallel. A place is a number that grows along the rows, such as an offset.
type Contents interface {
	Layout() Layout
	// Split guesses where rows start, to cut those from a place onwards into at
	// most n parts of like size. It returns the places after the first. A guess
	// is proven by the part before it, whose rows must end exactly there.
	Split(from int64, n int) ([]int64, error)
	// Locate names a place for the user, as in "line 7".
	Locate(place int64) string
}

// ByRow is the contents of a file that is stored row by row.
type ByRow interface {
	Contents
	// Rows reads the rows that start in [from, to).
	Rows(from, to int64) (Rows, error)
}

// Records is the contents of a file whose rows name their own columns, so that
// its layout knows only those of the first. It has no rows of totals.
type Records interface {
	ByRow
	// FindNames adds to the layout the names of all the rows from a place on. It runs alone.
	FindNames(ctx context.Context, from int64) error
}

// ErrMoreNames is the error of a row that has a name that the layout lacks.
var ErrMoreNames = errors.New("a row has a column that those before it lack")

// Layout is what a format has found out about a file before reading its rows.
type Layout struct {
	Names []string // distinct, letter case aside
	Start int64    // the place of the first row
	// End is the place after the last row, where places are not offsets. ByRow may estimate it.
	End int64
	// Resumes is set where bytes added to the file can only add rows, or finish
	// the last. It says how the rows are written, and while it stays the same, a
	// read may resume from Rows.Place.
	Resumes string
	Habit   cell.Habit
	Notes   []string
}

// Rows is a run of rows.
type Rows interface {
	// Next returns a row that is valid until the next call, or io.EOF, or
	// ErrUnfinished in place of io.EOF.
	Next() (*Row, error)
	// Place returns the place after the last row that nothing can be added to.
	Place() int64
	io.Closer
}

// ErrUnfinished ends a file whose last row is plainly still being written.
var ErrUnfinished = errors.New("the last row is unfinished")

// Row has a cell for each of the layout's names. Empty rows are left out.
type Row struct {
	Cells  []Cell
	Place  int64
	Faulty bool // some cell is a cell.Fault
	Open   bool // nothing ends the row, so its last cell may yet grow
}

// Cell is valid UTF-8.
type Cell struct {
	Text   []byte
	Kind   cell.Kind
	Quoted bool // so that if it is empty, it is text rather than nothing
}

// Doubt is an error about something in a file that the user has to settle.
type Doubt struct {
	Message string
	// Settle gives a table an option under which the file loads with nothing lost.
	Settle func(*project.Table)
}

func (d *Doubt) Error() string { return d.Message }

// Sheets is the error of a file that holds several tables, of which none was chosen.
type Sheets []string

func (s Sheets) Error() string {
	return fmt.Sprintf("the workbook has several filled sheets; name one with `sheet`: %s", Quoted(s))
}

// Quoted lists names for the user.
func Quoted(names []string) string { return sqltext.List(names, strconv.Quote) }
