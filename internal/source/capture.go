package source

import (
	"context"

	"tidemark/internal/project"
)

// Capturer is a Source that can record its changes, for tables that set `capture`.
//
// Its reads consume nothing, since previews read too. Where capture is not
// installed, or has a gap, a read finds the changes by another exact method and
// says so in a note. A position must therefore serve with and without capture.
type Capturer interface {
	// Install makes the source capture exactly these tables under this name: it
	// creates what is missing and drops what is left over, so with no tables it
	// removes everything. It returns the statements that it ran, or would run.
	Install(ctx context.Context, capture Capture, dryRun bool) (statements []string, err error)
	// Resume is Snapshot for a refresh that will commit. It first restores what was
	// installed and has been lost, as far as the role's rights go.
	Resume(ctx context.Context, tables []*project.Table) (Snapshot, error)
	// Acknowledge lets the source discard what every table has committed. It is
	// called after the mart's commit, and may be skipped or repeated.
	Acknowledge(ctx context.Context, capture Capture) error
	// Inspect returns the state of each table's capture, in their order.
	Inspect(ctx context.Context, capture Capture) ([]CaptureState, error)
}

// Capture is all that one project captures at one source.
type Capture struct {
	Name   string // project.Project.CaptureAt: starts the name of whatever is installed
	Tables []Captured
}

// Definitions returns the tables without their positions.
func (c Capture) Definitions() (tables []*project.Table) {
	for _, t := range c.Tables {
		tables = append(tables, t.Table)
	}
	return tables
}

// Captured is a table that sets `capture`.
type Captured struct {
	*project.Table
	Position Position // as last committed; nil before the first load, and for Install
}

// CaptureState is how a table's capture stands.
type CaptureState struct {
	Method project.Capture `json:"method"`
	// Problems are why it does not work, each with its remedy.
	Problems []string `json:"problems,omitempty"`
	// The lag is in bytes for a log, and in changes for triggers.
	LagBytes   int64 `json:"lag_bytes"`
	LagChanges int64 `json:"lag_changes"`
	// RetainedBytes is the log, or the change table, that the source keeps for it.
	RetainedBytes int64 `json:"retained_bytes"`
}

// Unfit is why the captured changes cannot serve a read, which then finds them another way.
type Unfit string

func (u Unfit) Error() string { return string(u) }

// What every database says of its capture in the same words.
const (
	RunInstall  = "run `tidemark capture install`"
	Starting    = Unfit("it is only starting, and may lack some changes since the last read")
	SwitchedOff = "capture is switched off, but the source goes on keeping changes; " + RunInstall + " to drop what is no longer needed"
)
