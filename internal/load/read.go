package load

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/source"
)

// snapshots opens each source once, when its first table is read.
type snapshots struct {
	*run
	open map[string]*snapshot
}

type snapshot struct {
	source.Snapshot
	err   error
	taken time.Time
}

func (s snapshots) of(ctx context.Context, name string) *snapshot {
	if s.open[name] == nil {
		var tables []*project.Table
		for _, j := range s.jobs {
			if j.Table != nil && j.Table.Source == name && !s.atRest(j) {
				tables = append(tables, j.Table)
			}
		}
		opened := &snapshot{taken: time.Now()}
		var from source.Source
		if from, opened.err = s.Source(name); opened.err == nil {
			opened.Snapshot, opened.err = s.takeSnapshot(ctx, from, tables)
		}
		s.open[name] = opened
	}
	return s.open[name]
}

// readTables stages the changes of every table that has to be looked at.
func (r *run) readTables(ctx context.Context) {
	sources := snapshots{r, map[string]*snapshot{}}
	for _, j := range r.jobs {
		if state := r.states[j.Name]; state.Kind != string(j.Kind) {
			j.err = fmt.Errorf("the mart holds an object of this name and of the kind %s; choose another name, or delete that one with `tidemark drop %s`", state.Kind, j.Name)
		}
	}
	for _, j := range r.readingOrder() {
		if ctx.Err() == nil && !r.blocked(j) {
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

// settled reports whether the table is loaded as the project defines it, and no full refresh is asked for.
func (r *run) settled(j *job) bool {
	state := r.states[j.Name]
	return state.Loaded() && state.Definition == r.definition(j.Table) && !j.full
}

func (r *run) atRest(j *job) bool { return j.Table.Mode == project.Static && r.settled(j) }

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
	start := time.Now()
	from := sources.of(ctx, j.Table.Source)
	if from.err != nil {
		return Unreadable{from.err}
	}
	j.reading = &reading{run: r, table: j.Table, held: r.states[j.Name], taken: from.taken, readAt: start, rows: &staging{}}
	var err error
	j.reading.outcome, err = from.Read(ctx, r.request(j), j.reading)
	if err == nil && len(j.reading.outcome.Retracted) > 0 {
		err = j.reading.stageRetracted(ctx)
	}
	plan := j.reading.plan
	j.method = mart.Method{Name: plan.Method, Reason: plan.Reason, Statements: j.reading.outcome.Statements}
	if plan.Statement != "" {
		j.method.Statements = append(j.method.Statements, plan.Statement)
	}
	j.load.RowsRead, j.load.Notes = j.reading.rows.count.Load(), j.reading.outcome.Notes
	j.reading.report(true)
	step(&j.load, "read", j.load.RowsRead, start)
	if err == nil || errors.Is(err, errPlanned) {
		return nil
	}
	return Unreadable{err}
}

// Unreadable is the error of a table that could not be read from its source.
type Unreadable struct{ error }

func (u Unreadable) Unwrap() error { return u.error }

func (r *run) request(j *job) source.Request {
	state, t := r.states[j.Name], j.Table
	request := source.Request{Table: t}
	if !state.Loaded() {
		return request
	}
	shape := heldShape(state)
	request.Held, request.Last = &shape, state.Position
	// Only the position can tell such a table's new rows from its old ones, and
	// reading them all again could correct none.
	blind := t.Mode == project.Append && len(state.Key) == 0 && t.Cursor == ""
	if state.Definition == r.definition(t) && (blind || !j.full && t.Refresh != project.Full) {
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
	deciding := *t
	deciding.Name, deciding.File, deciding.Gates, deciding.AllowEmpty = "", file, nil, false
	deciding.Storage = project.Storage{LoadedAt: t.LoadedAt}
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
