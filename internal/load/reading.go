package load

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/plan/apply"
	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source"
)

// errPlanned stops a source once it has said how it would read.
var errPlanned = errors.New("only the plan is wanted")

// progressInterval spaces out progress reports.
const progressInterval = 100 * time.Millisecond

// reading is one table's read: the source.Target, and then what it staged.
type reading struct {
	run           *run
	table         *project.Table
	held          mart.State
	taken, readAt time.Time // when the source's snapshot was taken, and the read began

	purpose   purpose
	scratch   bool   // it only supplies rows to another reading
	redefined bool   // the table's definition has changed since it was loaded
	compared  bool   // the source was asked for whatever differs
	filter    string // a file's criteria, which the loader applies
	subset    string
	// Beside the table's own rows: those outside its criteria, those that left a subset, and those of its starting file.
	outside, moved, start *reading

	plan          source.Plan
	stopped       bool // at the plan
	rows, deleted *staging
	retracted     *staging // nil where there are none
	outcome       source.Outcome
	reported      atomic.Int64 // when progress was last reported, in nanoseconds
}

// staging is a stage that is made only when it is needed, so that an idle table costs no statement.
type staging struct {
	columns schema.Columns
	count   atomic.Int64
	stage   func() (mart.Stage, error)
	made    mart.Stage
}

func (g *reading) newStaging(ctx context.Context, columns schema.Columns, lasting bool) *staging {
	s := &staging{columns: columns}
	ctx = context.WithoutCancel(ctx) // the stage may be made after the source's own context has ended
	s.stage = sync.OnceValues(func() (mart.Stage, error) {
		var err error
		s.made, err = g.run.Mart.Stage(ctx, columns, lasting)
		if sized, ok := s.made.(mart.SizedStage); ok {
			sized.Expect(g.plan.EstimatedRows)
		}
		return s.made, err
	})
	return s
}

func (s *staging) relation() mart.Relation {
	if s.count.Load() == 0 {
		return apply.None(s.columns)
	}
	return mart.Relation{Name: s.made.Name(), Rows: s.count.Load()}
}

// Begin implements source.Target.
func (g *reading) Begin(ctx context.Context, plan source.Plan) error {
	g.dropStages()
	g.plan = plan
	first := !g.held.Loaded() && !g.scratch
	identifying := plan.Columns
	if len(plan.Key) > 0 {
		identifying = plan.Columns.Pick(plan.Key...)
	}
	g.rows, g.deleted = g.newStaging(ctx, plan.Columns, first), g.newStaging(ctx, identifying, false)
	if err := CheckColumns(plan.Columns, g.table.LoadedAt); err != nil {
		return err
	}
	if g.stopped = g.run.depth == Plans || first && g.run.depth != commit; g.stopped {
		return errPlanned
	}
	if first { // even an empty source gives a table
		_, err := g.rows.stage()
		return err
	}
	return nil
}

// CheckColumns refuses columns that the mart could not hold beside its own.
func CheckColumns(columns schema.Columns, loadedAt string) error {
	if len(columns) == 0 {
		return errors.New("the source has no columns")
	}
	if loadedAt != "" && columns.Has(loadedAt) {
		return fmt.Errorf("`loaded_at` names %q, which is a column already; choose a new name", loadedAt)
	}
	for _, c := range columns {
		if strings.HasPrefix(strings.ToLower(c.Name), mart.Reserved) {
			return fmt.Errorf("the column %q has a name that starts with %s, which is reserved; rename it or leave it out", c.Name, mart.Reserved)
		}
	}
	return nil
}

// foundAny reports whether the read may differ from the table.
func (g *reading) foundAny() bool {
	return g.plan.Extent == source.Whole || g.rows.count.Load()+g.deleted.count.Load() > 0
}

func (g *reading) discard() {
	if g != nil {
		g.dropStages()
		g.outside.discard()
		g.moved.discard()
		g.start.discard()
	}
}

func (g *reading) dropStages() {
	for _, s := range []*staging{g.rows, g.deleted, g.retracted} {
		if s != nil && s.made != nil {
			s.made.Drop()
		}
	}
}

// Rows implements source.Target.
func (g *reading) Rows(ctx context.Context) source.Writer {
	return &stream{ctx: ctx, reading: g, staging: g.rows}
}

// Deleted implements source.Target.
func (g *reading) Deleted(ctx context.Context) source.Writer {
	return &stream{ctx: ctx, reading: g, staging: g.deleted}
}

// Count implements source.Target.
func (g *reading) Count(ctx context.Context) (int64, error) {
	return g.staged().ExpectedCount(ctx, g.run.Mart)
}

// Scan implements source.Target.
func (g *reading) Scan(ctx context.Context, columns []string, visit func(*schema.Batch) error) error {
	snapshot, err := g.run.Mart.Snapshot(ctx) // which is made for reading in bulk
	if err != nil {
		return err
	}
	defer snapshot.Discard()
	return snapshot.Scan(ctx, g.staged().Expected(g.plan.Columns.Pick(columns...)), visit)
}

func (g *reading) stored() mart.Relation {
	return mart.Relation{Name: g.run.Mart.Name(mart.Table{Object: g.table.Name}), Rows: g.held.Rows}
}

// staged describes what has been staged so far.
func (g *reading) staged() apply.Read {
	columns := g.plan.Columns
	read := apply.Read{
		Held:   g.withoutKept(g.run.Mart, g.stored(), ""),
		Staged: g.rows.relation(), Deleted: g.deleted.relation(),
		Columns: columns, Key: columns.Pick(g.plan.Key...), Cursor: columns.Pick(g.table.Cursor),
		Mode: g.table.Mode, Extent: g.plan.Extent,
	}
	if !g.held.Loaded() {
		read.Held = apply.None(columns)
	}
	return read
}

func (g *reading) report(done bool) {
	now, last := time.Now().UnixNano(), g.reported.Load()
	due := now-max(last, g.readAt.UnixNano()) > int64(progressInterval) && g.reported.CompareAndSwap(last, now)
	if g.run.Progress != nil && (done && last > 0 || !done && due) {
		g.run.Progress(Progress{Object: g.table.Name, Rows: g.rows.count.Load(), Total: g.plan.EstimatedRows, Done: done})
	}
}

// stream is a source.Writer that reaches the mart with its first rows.
type stream struct {
	ctx     context.Context
	reading *reading
	staging *staging
	writer  mart.Writer
}

func (s *stream) Write(batch *schema.Batch) error {
	if batch.Rows == 0 {
		return nil
	}
	if s.writer == nil {
		stage, err := s.staging.stage()
		if err != nil {
			return err
		}
		s.writer = stage.Writer(s.ctx)
	}
	s.staging.count.Add(int64(batch.Rows))
	s.reading.report(false)
	return s.writer.Write(batch)
}

func (s *stream) Close() error {
	writer := s.writer
	if s.writer = nil; writer == nil {
		return nil
	}
	return writer.Close()
}
