package load

import (
	"context"
	"errors"

	"tidemark/internal/mart"
)

// Depth is how far a run goes.
type Depth int

const (
	commit Depth = iota
	// Changes reads and compares as a refresh would, but stops a first load at its plan.
	Changes
	// Staleness is Changes that also looks behind closed gates.
	Staleness
	// Plans stops each source once it has chosen its method.
	Plans
)

// Outlook is what a refresh would do to an object.
type Outlook struct {
	mart.Load
	Statements []string
	// Pending is set where the refresh would change it, or has to compute to find out.
	Pending    bool
	Cause      string // of its being pending, where no counts show it
	Unreadable bool   // the error is the source's
}

// Preview changes nothing, and works on a mart that is open only for reading.
func (l *Loader) Preview(ctx context.Context, request Request, depth Depth) ([]Outlook, error) {
	r, err := l.start(ctx, request, depth)
	if err != nil {
		return nil, err
	}
	defer r.dropStages()
	r.readTables(ctx)
	outlooks, pending := make([]Outlook, len(r.jobs)), map[string]bool{}
	for i, j := range r.jobs {
		o := Outlook{Load: j.load}
		if !r.blocked(j) && j.reading != nil {
			o.Load, o.Pending, j.err = r.previewTable(ctx, j)
			o.Cause = "its columns, its key or its starting file have changed"
		}
		if j.err == nil && j.Entity != nil {
			j.err = r.previewEntity(ctx, j, &o, pending)
		} else if j.err == nil && j.Cube != nil {
			r.previewCube(j, &o, pending)
		}
		if j.err != nil {
			o.Load = r.failure(j)
			_, o.Unreadable = errors.AsType[Unreadable](j.err)
		}
		method := r.shownMethod(j)
		o.Method, o.Reason, o.Statements = method.Name, method.Reason, method.Statements
		o.Pending = o.Pending || o.Changed()
		outlooks[i], pending[j.Name] = o, o.Pending
	}
	return outlooks, ctx.Err()
}

// previewTable counts a read's changes. Pending is set for what counts cannot show.
func (r *run) previewTable(ctx context.Context, j *job) (load mart.Load, pending bool, err error) {
	if load = j.load; j.reading.stopped || !j.reading.held.Loaded() {
		return load, true, nil
	}
	if pending = j.reading.start != nil || j.reading.held.Partial; j.reading.idle() { // spares it a batch
		return load, pending, j.reading.guardEmpty(j.reading.staged())
	}
	err = r.within(ctx, func(a *attempt) error {
		c, err := j.reading.compare(ctx, a.batch, &load, false)
		pending = pending || c.reshaped != nil
		return err
	})
	return load, pending, err
}
