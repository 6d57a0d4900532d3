package load

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// snapshots opens each source once, when its first table is read.
type snapshots struct {
	*run
	open map[string]*snapshot
}

type snapshot struct {
	source.Snapshot
	err     error
	taken   time.Time
	dialect sqltext.Dialect
}

func (r *run) openSnapshot(ctx context.Context, name string, tables []*project.Table) *snapshot {
	opened := &snapshot{taken: time.Now(), dialect: sqltext.Standard}
	var from source.Source
	if from, opened.err = r.Source(name); opened.err == nil {
		opened.Snapshot, opened.err = r.takeSnapshot(ctx, from, tables)
		opened.dialect = DialectOf(from)
	}
	return opened
}

// DialectOf returns how a source quotes.
func DialectOf(from source.Source) sqltext.Dialect {
	if quoter, ok := from.(source.Quoter); ok {
		return quoter.Dialect()
	}
	return sqltext.Standard
}

func (s snapshots) of(ctx context.Context, name string) *snapshot {
	if s.open[name] == nil {
		var tables []*project.Table
		for _, j := range s.jobs {
			if j.Table != nil && j.Table.Source == name && !s.atRest(j) {
				tables = append(tables, j.Table)
			}
		}
		s.open[name] = s.openSnapshot(ctx, name, tables)
	}
	return s.open[name]
}

// readUnread reads, from new snapshots, the tables that have neither been read nor failed.
func (r *run) readUnread(ctx context.Context) {
	sources := snapshots{r, map[string]*snapshot{}}
	for _, j := range r.readingOrder() {
		if ctx.Err() == nil && j.reading == nil && j.err == nil && (r.purpose == toCompare || !r.blocked(j)) {
			j.err = r.readTable(ctx, j, sources)
		}
	}
	for _, opened := range sources.open {
		if opened.err == nil {
			opened.Close()
		}
	}
}

// readingOrder puts gates first, and files before databases among them, so
// that a table's snapshot is taken after its gates were read.
func (r *run) readingOrder() []*job {
	gates := map[string]bool{}
	tables := slices.DeleteFunc(slices.Clone(r.jobs), func(j *job) bool { return j.Table == nil })
	for _, j := range tables {
		for _, gate := range j.Inputs {
			gates[gate] = true
		}
	}
	rank := func(j *job) int {
		switch {
		case gates[j.Name] && len(j.Inputs) == 0 && j.Table.File != "":
			return 0
		case gates[j.Name]:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(tables, func(a, b *job) int { return rank(a) - rank(b) })
	return tables
}

// settled reports whether the table is loaded as the project defines it, and only an ordinary refresh is asked for.
func (r *run) settled(j *job) bool {
	state := r.states[j.Name]
	return state.Complete() && state.Definition == r.definition(j.Table) && !j.full && j.subset == nil && r.purpose != toCompare &&
		(j.Table.StartFrom == nil || state.Started)
}

func (r *run) atRest(j *job) bool { return j.static && r.settled(j) }

func (r *run) readTable(ctx context.Context, j *job, sources snapshots) error {
	if r.atRest(j) {
		j.method = mart.Method{Name: "static", Reason: "A static table is loaded once; `refresh --full` loads it again."}
		return nil
	}
	if len(j.Inputs) > 0 && r.settled(j) && r.depth != Staleness {
		if open, err := r.gateOpen(ctx, j); err != nil || !open {
			j.method = mart.Method{Name: "gated", Reason: "Not looked at, because no gate (" + strings.Join(j.Inputs, ", ") + ") has changed since it was last read."}
			return err
		}
	}
	if err := r.checkSubset(j); err != nil {
		return err
	}
	start := time.Now()
	from := sources.of(ctx, j.Table.Source)
	if from.err != nil {
		return Unreadable{from.err}
	}
	var err error
	if j.reading, err = r.read(ctx, j, from, r.purposeOf(j)); err == nil && r.purpose == toCompare && !r.prunes && !j.static && j.reading.foundAny() {
		j.pending, err = r.read(ctx, j, from, toRefresh)
	}
	plan := j.reading.plan
	j.method = mart.Method{Name: plan.Method, Reason: plan.Reason, Statements: j.reading.outcome.Statements}
	if plan.Statement != "" {
		j.method.Statements = append(j.method.Statements, plan.Statement)
	}
	if j.subset != nil {
		j.method.Name, j.method.Reason = "subset", "Only the rows with "+j.reading.subset+" were refreshed."
	}
	j.load.RowsRead, j.load.Notes = j.reading.rows.count.Load(), append(j.load.Notes, j.reading.outcome.Notes...)
	step(&j.load, "read", j.load.RowsRead, start)
	return err
}

func (r *run) purposeOf(j *job) purpose {
	switch {
	case j.subset == nil:
		return r.purpose
	case r.backfill != nil && !r.states[j.Name].Recheck:
		return toBackfill
	}
	return toSubset
}

// Unreadable is the error of a table that could not be read from its source.
type Unreadable struct{ error }

func (u Unreadable) Unwrap() error { return u.error }

// LimitedTable returns a copy of the table with its criteria spelled for its source.
func LimitedTable(t *project.Table, d sqltext.Dialect) *project.Table {
	limited := *t
	if t.Criteria != nil {
		limited.Where = t.Criteria.Where(d)
	}
	return &limited
}

// isBlind reports whether only its position can tell a table's new rows from its old ones.
func isBlind(t *project.Table, key []string) bool {
	return t.Mode == project.Append && len(key) == 0 && t.Cursor == ""
}

func (r *run) request(j *job, d sqltext.Dialect) source.Request {
	state, t := r.states[j.Name], j.Table
	request := source.Request{Table: LimitedTable(t, d)}
	if !state.Loaded() {
		return request
	}
	shape := heldShape(state)
	request.Held, request.Last = &shape, state.Position
	switch {
	case state.Definition != r.definition(t):
	case state.Backfill != nil && state.Backfill.Finished && len(state.Key) > 0 && !state.Recheck:
		request.Position = state.Backfill.Position
	case state.Partial || state.Recheck:
		request.Compare = true
	case isBlind(t, state.Key) || !j.full && t.Refresh != project.Full: // reading blind rows again could correct none
		request.Position = state.Position
	}
	return request
}

func heldShape(state mart.State) source.Shape {
	return source.Shape{Columns: state.Columns.Without(state.LoadedAt), Key: state.Key}
}

// definition digests the settings that decide a table's rows. Empty ones are
// left out, so that a new setting does not change the digest of old projects.
func (l *Loader) definition(t *project.Table) string {
	file, err := filepath.Rel(l.Project.Dir, t.File)
	if err != nil || !filepath.IsLocal(file) {
		file = t.File
	}
	deciding := *LimitedTable(t, sqltext.Standard)
	deciding.Name, deciding.File, deciding.Gates, deciding.AllowEmpty = "", file, nil, false
	deciding.Batches = false // it only judges the next change, and is the remedy for one that cannot be judged
	deciding.Storage, deciding.StartFrom = project.Storage{LoadedAt: t.LoadedAt}, nil
	encoded, _ := json.Marshal(deciding) // plain data cannot fail
	var settings map[string]json.RawMessage
	_ = json.Unmarshal(encoded, &settings)
	maps.DeleteFunc(settings, func(_ string, value json.RawMessage) bool {
		return slices.Contains([]string{`""`, "null", "false", "0"}, string(value))
	})
	encoded, _ = json.Marshal(settings)
	return digest(string(encoded))
}

func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }
