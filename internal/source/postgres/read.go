package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/cursor"
	"tidemark/internal/sqltext"
)

// read is the reading of one table.
type read struct {
	*table
	snapshot *snapshot
	request  source.Request
	target   source.Target
	previous position
	drift    drift

	statements []string
	notes      []string
	total      int64 // the source's rows, or -1 if they were not counted
	alias      uint64
	seenHolds  bool // the previous horizon's writers were indeed delivered

	next      *captureMark // nil where capture does not work
	witnessed bool         // capture saw a TRUNCATE
	byInserts bool         // capture delivered the rows of an append with no key

	tallying sync.Mutex
	copied   int64
	writers  writers
	rounded  map[string]int64
}

// Read implements source.Snapshot.
func (s *snapshot) Read(ctx context.Context, request source.Request, target source.Target) (source.Outcome, error) {
	t, err := s.table(ctx, request.Table)
	if err != nil {
		return source.Outcome{}, err
	}
	r := &read{table: t, snapshot: s, request: request, target: target}
	if err := request.Resume(&r.previous); err != nil {
		return source.Outcome{}, err
	}
	r.drift = r.driftSince(r.previous)
	r.seenHolds = r.drift.doubt() == ""
	if err := r.run(ctx); err != nil {
		s.recover(ctx)
		return source.Outcome{Statements: r.statements}, t.blameTypes(err)
	}
	return r.outcome()
}

func (r *read) run(ctx context.Context) error {
	if err := r.settleTypes(ctx); err != nil {
		return err
	}
	err := r.choose(ctx)
	// One scan settles every unconstrained numeric, so a read starts over only once.
	if misfit, ok := errors.AsType[*misfitError](err); ok && misfit.column.measured && errors.Is(err, errDigits) {
		if err = r.snapshot.session.rewind(ctx); err == nil {
			err = r.measure(ctx, false)
		}
		if err == nil {
			err = r.choose(ctx)
		}
	}
	if err != nil || r.relation.opaque() == "" && r.filter.unsteady == "" {
		return err
	}
	if r.filter.unsteady != "" { // a scan in pieces has let go of the tables that the filter reads
		if err := r.snapshot.session.exec(ctx, "SELECT"+r.rows()+" LIMIT 0"); err != nil {
			return err
		}
	}
	// A function in a view or query locks the tables that it reads only when it runs.
	stale, err := r.snapshot.session.replaced(ctx, false)
	if stale != nil {
		err = source.Transient{Err: fmt.Errorf("%s was truncated or rewritten during the read; refresh again", strings.Join(stale, ", "))}
	}
	return err
}

// choose reads by the cheapest method that is exact.
func (r *read) choose(ctx context.Context) error {
	if done, err := r.byCapture(ctx); done || err != nil {
		return err
	}
	switch {
	case r.Mode == project.Append && len(r.key) == 0:
		return r.keylessAppend(ctx)
	case r.comparing():
		return r.compare(ctx, askedFor)
	case r.mustReadWhole() != "":
		return r.whole(ctx, r.mustReadWhole())
	case r.drift.rewritten != nil && !r.relation.hasHeirs():
		return r.whole(ctx, "the table was truncated or rewritten")
	case r.drift.doubt() != "":
		return r.compare(ctx, r.drift.doubt())
	case r.filter.unsteady != "":
		return r.compare(ctx, r.filter.unsteady)
	case r.cursorIsUsable():
		return r.byCursor(ctx, source.Changed)
	case r.withoutXmin() != "":
		return r.compare(ctx, r.withoutXmin()+r.cursorExcuse())
	case len(r.key) > 0 && !r.unique:
		return r.unprovenKey(ctx)
	case r.Mode.KeepsRows():
		return r.byXmin(ctx, source.Changed, r.changedRows())
	}
	return r.mirror(ctx)
}

const askedFor = "a comparison was asked for"

func (r *read) comparing() bool { return r.request.Compare && r.request.Held != nil && !r.reshaped() }

func (r *read) mustReadWhole() string { return r.request.WhyWhole(r.shape()) }

func (r *read) reshaped() bool { return r.request.Reshaped(r.shape()) }

func (r *read) begin(ctx context.Context, method string, extent source.Extent, reason, condition string) error {
	plan := source.Plan{Shape: r.shape(), Extent: extent, Method: method, Reason: reason, Statement: selectList(r.columns) + r.rows(condition)}
	if extent == source.Whole && r.Where == "" {
		plan.EstimatedRows = r.estimatedRows()
	}
	r.total, r.copied, r.writers, r.rounded = -1, 0, nil, map[string]int64{}
	return r.target.Begin(ctx, plan)
}

func (r *read) openRows(ctx context.Context) func() source.Writer {
	return func() source.Writer { return r.target.Rows(ctx) }
}

func (r *read) whole(ctx context.Context, why string) error {
	if err := r.begin(ctx, "full", source.Whole, "Every row is read, because "+why+".", ""); err != nil {
		return err
	}
	err := r.copyAll(ctx, r.columns, "", r.openRows(ctx))
	r.total = r.copied
	return err
}

// cursorIsUsable reports whether there is a floor. A partition that was just attached may hold rows below it.
func (r *read) cursorIsUsable() bool {
	return r.floor().Value != "" && r.drift.attached == nil && r.filter.unsteady == ""
}

// cursorExcuse continues a reason with why the table's cursor, if it has one, was not used.
func (r *read) cursorExcuse() string {
	if r.cursor == nil || r.cursorIsUsable() {
		return ""
	}
	return cursor.Excuse(r.Mode, r.mark.distrust)
}

func (r *read) byCursor(ctx context.Context, extent source.Extent) error {
	condition := r.fromFloor(r.floor().Value)
	// xmin spares ties and NULLs from being sent again, unless they may repeat a key and so must be judged together.
	if r.withoutXmin() == "" && (r.unique || extent == source.Added) {
		condition = sqltext.And(condition, r.newRows())
	}
	if err := r.begin(ctx, "cursor", extent, r.floor().Reason(r.cursor.Name), condition); err != nil {
		return err
	}
	return r.snapshot.alone(ctx, func(w *worker, _ string) error { return r.copy(ctx, w, r.columns, condition, r.openRows(ctx)) })
}

func (r *read) log(statement string) {
	if !slices.Contains(r.statements, statement) {
		r.statements = append(r.statements, statement)
	}
}

func (r *read) outcome() (source.Outcome, error) {
	position, err := json.Marshal(r.nextPosition())
	outcome := source.Outcome{Position: position, Empty: r.total == 0, Total: max(r.total, 0), Statements: r.statements, Notes: r.notes, Witnessed: r.witnessed}
	for _, c := range r.columns {
		if count := r.rounded[c.Name]; count > 0 {
			outcome.Notes = append(outcome.Notes, fmt.Sprintf("%d values of %s were rounded to %s, as `types` asks", count, c.Name, c.Type))
		}
	}
	return outcome, err
}
