package file

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
)

// read is one attempt to read a table.
type read struct {
	table *project.Table
	held  *source.Shape
	rules cell.Rules
	last  position
	whole bool // every file is read from its start
	fresh bool // the user has asked for that, so the last read binds nothing

	pieces  []*piece // all the files
	gone    []mark
	reading []*piece // those to read

	columns    []column
	shape      source.Shape
	remarks    []string // on the columns' types
	sequential bool     // a guess at where a row starts has failed
}

func newRead(request source.Request) (r *read, err error) {
	r = &read{table: request.Table, held: request.Held, fresh: request.Position == nil || request.Held == nil}
	r.whole = r.fresh
	if r.rules, err = cell.NewRules(r.table.Decimal, r.table.DateFormat); err != nil {
		return nil, err
	}
	if request.Position != nil {
		if err := json.Unmarshal(request.Position, &r.last); err != nil {
			return nil, fmt.Errorf("its position cannot be read: %w", err)
		}
	} else if r.held != nil && json.Unmarshal(request.Last, &r.last) != nil {
		r.last = position{} // the table used to have another source
	}
	return r, nil
}

func (r *read) keyed() bool { return len(r.table.Key) > 0 }

func (r *read) count(how change) (n int) {
	for _, p := range r.pieces {
		if p.change == how {
			n++
		}
	}
	return n
}

func (r *read) run(ctx context.Context, target source.Target) (source.Outcome, error) {
	if err := r.findChanges(ctx, true); err != nil {
		return source.Outcome{}, err
	}
	plan := r.choose()
	if plan.Method == "unchanged" {
		plan.Shape = *r.held
		if err := target.Begin(ctx, plan); err != nil {
			return source.Outcome{}, targetError{err}
		}
		return r.outcome()
	}
	if err := r.prepare(ctx); err != nil {
		return source.Outcome{}, err
	}
	for {
		// Rows loaded before take a new type best from their files, if all are still there.
		if !r.whole && !r.shape.Equal(*r.held) && len(r.gone) == 0 && !r.table.Batches {
			plan, r.whole = wholePlan("the new rows bring another column or a wider type"), true
			if err := r.prepare(ctx); err != nil {
				return source.Outcome{}, err
			}
		}
		plan.Shape, plan.EstimatedRows = r.shape, r.estimateRows()
		if err := target.Begin(ctx, plan); err != nil {
			return source.Outcome{}, targetError{err}
		}
		err := r.load(ctx, target)
		switch {
		case err == nil:
			outcome, err := r.outcome()
			if !r.whole || r.table.Mode.KeepsRows() {
				outcome.Retracted = r.halfRows()
			}
			return outcome, err
		case errors.Is(err, errMisaligned):
			r.sequential, err = true, nil
		case errors.Is(err, errRetype):
			err = r.retype(ctx)
		}
		if errors.Is(err, format.ErrMoreNames) {
			err = r.findNames(ctx)
		}
		if err != nil {
			return source.Outcome{}, err
		}
	}
}

func wholePlan(because string) source.Plan {
	return source.Plan{Extent: source.Whole, Method: "full", Reason: "Every row is read, since " + because + "."}
}

// choose decides how much must be read.
func (r *read) choose() source.Plan {
	lost := len(r.gone) > 0 && !r.table.Mode.KeepsRows()
	var because string
	switch same, other := r.count(unchanged), r.count(rewritten); {
	case r.fresh:
		because = "this is a first load or a full refresh, or the table's definition has changed"
	case lost:
		because = r.gone[0].Name + " is gone"
	case same == len(r.pieces):
		return source.Plan{Extent: source.Added, Method: "unchanged", Reason: "No file has changed, by its size and times or else by a hash of its bytes."}
	case r.keyed():
		because = "a file has changed and the table has a key"
	case other == len(r.pieces), other > 0 && !r.table.Batches:
		because = "a file has changed other than by growing"
	default:
		return source.Plan{Extent: source.Added, Method: "tail",
			Reason: "Only new files and the ends of grown ones are read; a hash proves that the bytes read before are the same."}
	}
	r.whole = true
	return wholePlan(because)
}

// prepare opens the files to read, and types their columns from a sample.
func (r *read) prepare(ctx context.Context) error {
	r.reading = slices.DeleteFunc(slices.Clone(r.pieces), func(p *piece) bool { return !r.whole && p.change == unchanged })
	err := forEach(ctx, r.reading, func(p *piece) error {
		err := r.open(p)
		if p.start = (progress{End: p.layout.Start}); !r.whole && p.change == grown {
			p.start = p.resume
		}
		return err
	})
	if err != nil {
		return err
	}
	// A column that the project names may be one that only later records have.
	if err = r.matchColumns(); err == nil {
		if err = r.typeFromSample(ctx); !errors.Is(err, format.ErrMoreNames) {
			return err
		}
	}
	return r.findNames(ctx)
}

func (r *read) typeFromSample(ctx context.Context) error {
	if err := r.sample(ctx); err != nil {
		return err
	}
	err := r.chooseTypes()
	if err != nil && !r.surveyed() {
		return r.retype(ctx) // a later row may settle it
	}
	return err
}

// findNames looks for columns in every record, and starts over with them.
func (r *read) findNames(ctx context.Context) error {
	err := forEach(ctx, r.reading, func(p *piece) error {
		if records, ok := p.contents.(format.Records); ok {
			if err := records.FindNames(ctx, p.start.End); err != nil {
				return fmt.Errorf("%s: %w", p.path, err)
			}
			p.takeLayout()
		}
		return nil
	})
	if err == nil {
		err = r.matchColumns()
	}
	if err != nil {
		return err
	}
	return r.typeFromSample(ctx)
}

// retype looks at every cell, so that one more pass is sure to be the last.
func (r *read) retype(ctx context.Context) error {
	err := r.survey(ctx)
	if errors.Is(err, errMisaligned) {
		r.sequential = true
		err = r.survey(ctx)
	}
	if err != nil {
		return err
	}
	return r.chooseTypes()
}

// maxNotes keeps a folder of many like files from flooding the report.
const maxNotes = 10

func (r *read) notes() []string {
	var notes []string
	for _, p := range r.pieces {
		if p.mark.Unfinished {
			notes = append(notes, p.name+": the last line is incomplete, so it is left until it is finished")
		}
	}
	notes = append(notes, r.remarks...)
	for _, p := range r.reading {
		for _, note := range p.layout.Notes {
			notes = append(notes, p.name+": "+note)
		}
	}
	if len(notes) > maxNotes+1 {
		notes = append(notes[:maxNotes], fmt.Sprintf("and %d more notes on these files", len(notes)-maxNotes))
	}
	return notes
}
