package engine

import (
	"context"
	"slices"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/publish"
)

// Class is what an operation costs, and so who may ask for it and how it is answered.
type Class int

// The classes.
const (
	Reads  Class = iota // changes nothing
	Lists               // changes nothing, and gives its result to Watcher.Rows
	Writes              // is soon done
	Works               // may take long
)

// Operation is something that a user can ask of an engine, through any front end.
type Operation[Request, Result any] struct {
	Name    string
	Summary string
	Class   Class
	Run     func(e *Engine, ctx context.Context, request Request, w Watcher) (Result, error)
}

// Watcher follows an operation. Any of its fields may be nil, but Rows for one that Lists.
type Watcher struct {
	Progress func(load.Progress)
	Batch    func(mart.Record) // each of several that commits
	Rows     Rows
}

// Nothing is the request or result of an operation that has none.
type Nothing struct{}

// NamesRequest chooses objects; none means all.
type NamesRequest struct {
	Names []string `json:"names,omitempty"`
}

// unwatched adapts a method that has nothing to tell while it runs.
func unwatched[Request, Result any](method func(*Engine, context.Context, Request) (Result, error)) func(*Engine, context.Context, Request, Watcher) (Result, error) {
	return func(e *Engine, ctx context.Context, request Request, _ Watcher) (Result, error) {
		return method(e, ctx, request)
	}
}

// listing adapts a method whose result is its rows.
func listing[Request any](method func(*Engine, context.Context, Request, Rows) error) func(*Engine, context.Context, Request, Watcher) (Nothing, error) {
	return func(e *Engine, ctx context.Context, request Request, w Watcher) (Nothing, error) {
		return Nothing{}, method(e, ctx, request, w.Rows)
	}
}

// The operations.
var (
	CheckOp       = Operation[Nothing, Checked]{"check", "Validate the project, its connections and its privileges", Reads, unwatched((*Engine).Check)}
	StatusOp      = Operation[NamesRequest, []Status]{"status", "Ask the sources whether objects are up to date", Reads, (*Engine).Status}
	OverviewOp    = Operation[Nothing, []Status]{"overview", "Every object's status as its last refresh found it; asks no source", Reads, unwatched((*Engine).Overview)}
	ExplainOp     = Operation[CubeRequest, Explanation]{"explain", "How an object is refreshed and, for a cube, how a question is answered", Reads, unwatched((*Engine).Explain)}
	LogOp         = Operation[mart.RecordFilter, []mart.Record]{"log", "Batches and their steps, newest first", Reads, unwatched((*Engine).Log)}
	QueryOp       = Operation[QueryRequest, Nothing]{"query", "Read the mart with one SELECT", Lists, listing((*Engine).Query)}
	CubeOp        = Operation[CubeRequest, Nothing]{"cube", "Query a cube", Lists, listing((*Engine).Cube)}
	ExplainCubeOp = Operation[CubeRequest, CubeExplanation]{"cube/explain", "A cube's levels, measures and stored aggregates, and which would answer", Reads, unwatched((*Engine).ExplainCube)}
	ListArchiveOp = Operation[NamesRequest, Nothing]{"archive/list", "The keys deleted from objects", Lists, listing((*Engine).ListArchive)}

	RefreshOp  = Operation[RefreshRequest, Refreshed]{"refresh", "Refresh objects and what they read", Works, (*Engine).Refresh}
	BackfillOp = Operation[BackfillRequest, Refreshed]{"backfill", "Make a first load in pieces", Works, (*Engine).Backfill}
	VerifyOp   = Operation[VerifyRequest, []load.Verdict]{"verify", "Compare objects with their sources, or with a recomputation", Works, (*Engine).Verify}
	PruneOp    = Operation[ObjectRequest, Refreshed]{"prune", "Remove the rows that are gone from the source", Works, unwatched((*Engine).Prune)}
	PublishOp  = Operation[PublishRequest, []publish.Report]{"publish", "Bring outputs up to date", Works, unwatched((*Engine).Publish)}
	CaptureOp  = Operation[CaptureRequest, []CaptureChange]{"capture", "Install or remove change capture", Works, unwatched((*Engine).Capture)}

	// BackupOp writes where its request says, so a server takes it only from the mart's owner.
	BackupOp = Operation[BackupRequest, BackedUp]{"backup", "Write a consistent copy of the mart", Works, unwatched((*Engine).Backup)}

	ResetOp        = Operation[ObjectRequest, mart.Record]{"reset", "Clear objects' last error and the progress of a backfill", Writes, unwatched((*Engine).Reset)}
	RenameOp       = Operation[RenameRequest, mart.Record]{"rename", "Rename an object, with its history and position", Writes, unwatched((*Engine).Rename)}
	DropOp         = Operation[DropRequest, mart.Record]{"drop", "Delete an object's data", Writes, unwatched((*Engine).Drop)}
	ClearArchiveOp = Operation[ClearArchiveRequest, mart.Record]{"archive/clear", "Forget deleted keys", Writes, unwatched((*Engine).ClearArchive)}
	ClearLogOp     = Operation[ClearLogRequest, Cleared]{"log/clear", "Forget one batch, or all", Writes, unwatched((*Engine).ClearLog)}

	CountArchivesOp  = Operation[Nothing, []Archived]{"archive/counts", "How many deleted keys each object's archive holds", Reads, unwatched((*Engine).CountArchives)}
	LatestArchivedOp = Operation[NamesRequest, Nothing]{"archive/latest", "The 200 keys deleted last", Lists, listing((*Engine).LatestArchived)}
	ListCriteriaOp   = Operation[Nothing, []ListedCriteria]{"criteria", "The project's criteria", Reads, unwatched((*Engine).ListCriteria)}
	CountOp          = Operation[CountRequest, load.Counted]{"criteria/count", "Count the rows that meet conditions, at the source", Works, unwatched((*Engine).Count)}
	SaveCriteriaOp   = Operation[SaveCriteriaRequest, Nothing]{"criteria/save", "Create a criteria, edit a draft or change a state, in the project file", Writes, unwatched((*Engine).SaveCriteria)}
	RemoveCriteriaOp = Operation[RemoveCriteriaRequest, Nothing]{"criteria/remove", "Take a criteria out of the project file", Writes, unwatched((*Engine).RemoveCriteria)}
	AttachCriteriaOp = Operation[AttachCriteriaRequest, Nothing]{"criteria/attach", "Limit an object to a criteria, or to none, in the project file", Writes, unwatched((*Engine).AttachCriteria)}
)

// PartlyFailed reports whether an operation's result tells of an object that failed or differs.
func PartlyFailed(result any) bool {
	failed := func(r publish.Report) bool { return r.Error != "" }
	switch r := result.(type) {
	case Refreshed:
		return r.Status != mart.Succeeded || slices.ContainsFunc(r.Outputs, failed)
	case []publish.Report:
		return slices.ContainsFunc(r, failed)
	case []load.Verdict:
		return slices.ContainsFunc(r, func(v load.Verdict) bool { return v.Error != "" || v.Damaged() && !v.Repaired })
	case []CaptureChange:
		return slices.ContainsFunc(r, func(c CaptureChange) bool { return c.Error != "" })
	}
	return false
}
