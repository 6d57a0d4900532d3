package sqlread

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"sync"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/fingerprint"
)

// Read is the reading of one table.
type Read struct {
	*Table
	Request  source.Request
	Target   source.Target
	Team     func() (Team, error) // called for each scan
	Estimate int64                // of the rows, or 0
	Loose    bool                 // as in source.Plan
	Notes    []string
	// Pack, if set, returns what Copy selects in place of some columns, and a visitor that hands add their values.
	Pack func(columns []Column, add Visitor) ([]Column, Visitor)

	statements []string
	total      int64 // the source's rows, or -1 if they were not counted

	tallying sync.Mutex
	copied   int64
	inexact  map[string][Unfit]int64
}

// Begin starts the read, or starts it over.
func (r *Read) Begin(ctx context.Context, plan source.Plan) error {
	plan.Shape, plan.Loose = r.Shape, r.Loose
	plan.Columns = slices.Clone(plan.Columns)
	r.total, r.copied, r.inexact = -1, 0, map[string][Unfit]int64{}
	return r.Target.Begin(ctx, plan)
}

// Log adds a statement to those that `explain` shows.
func (r *Read) Log(statement string) {
	if !slices.Contains(r.statements, statement) {
		r.statements = append(r.statements, statement)
	}
}

// Copy writes these columns of the rows that meet a condition to a stream for each of the team.
func (r *Read) Copy(ctx context.Context, team Team, columns []Column, condition string, open func() source.Writer) error {
	return team.Run(func(s Session, pieces iter.Seq[string]) (err error) {
		stream := r.Stream(columns, open())
		selected, visit := columns, stream.Add
		if r.Pack != nil {
			selected, visit = r.Pack(columns, visit)
		}
		for piece := range pieces {
			if err = s.Query(ctx, r.Select(selected, piece, condition), visit); err != nil {
				break
			}
		}
		return stream.Close(err)
	})
}

// Count counts the source's rows, for the outcome too.
func (r *Read) Count(ctx context.Context, s Session) (int64, error) {
	statement := "SELECT count(*)" + r.Rows()
	r.Log(statement)
	row, err := First(ctx, s, statement)
	if err == nil {
		r.total, err = strconv.ParseInt(row[0], 10, 64)
	}
	return r.total, err
}

// WhyWhole says why no other method will do, or is empty.
func (r *Read) WhyWhole() string {
	switch {
	case r.Request.Compare && r.Request.Held != nil && !r.Request.Reshaped(r.Shape):
		return ""
	case r.Request.WhyWhole(r.Shape) != "":
		return r.Request.WhyWhole(r.Shape)
	case r.Mode == project.Append && len(r.Shape.Key) == 0 && r.Cursor == "":
		return "with no key or cursor, only its contents can tell new rows from old"
	}
	return ""
}

// Whole reads every row.
func (r *Read) Whole(ctx context.Context, why string) error {
	plan := source.Plan{Extent: source.Whole, Method: "full", Reason: "Every row is read, because " + why + ".", Statement: r.Select(r.Fields)}
	if r.Where == "" {
		plan.EstimatedRows = r.Estimate
	}
	if err := r.Begin(ctx, plan); err != nil {
		return err
	}
	team, err := r.Team()
	if err == nil {
		err = r.Copy(ctx, team, r.Fields, "", func() source.Writer { return r.Target.Rows(ctx) })
	}
	r.total = r.copied
	return err
}

// Compare finds changes by fingerprints of whole rows, in at most this many
// buckets, which needs to know nothing of the past. It reports whether it
// fetched some buckets, and so read the source in two steps.
func (r *Read) Compare(ctx context.Context, from fingerprint.Source, maxBuckets int, why string) (mended bool, err error) {
	plan := fingerprint.Plan(r.Shape, r.Mode, why)
	plan.Statement = r.Select(r.Fields, "/* the row lies in a bucket that differs */")
	if err := r.Begin(ctx, plan); err != nil {
		return false, err
	}
	held, err := r.Target.Count(ctx)
	if err != nil {
		return false, err
	}
	d, err := fingerprint.Compare(ctx, from, r.Target, fingerprint.NewLayout(r.Shape, true, held).Refined(held, maxBuckets))
	if err != nil {
		return false, err
	}
	if r.total = d.SourceRows; d.None() {
		return false, nil
	}
	if why := d.WhyWhole(); why != "" {
		return false, r.Whole(ctx, why)
	}
	clear(r.inexact) // counts are of the rows delivered
	return d.Suspects > 0, d.Mend(ctx, r.Mode, r.Shape.Columns)
}

// Outcome ends the read, given how it went and the position after it.
func (r *Read) Outcome(position any, err error) (source.Outcome, error) {
	outcome := source.Outcome{Empty: r.total == 0, Total: max(r.total, 0), Statements: r.statements, Notes: r.Notes}
	if err != nil {
		return outcome, err
	}
	for _, c := range r.Fields {
		if count := r.inexact[c.Name][Rounded]; count > 0 {
			outcome.Notes = append(outcome.Notes, fmt.Sprintf("%d values of %s were rounded to %s, as `types` asks", count, c.Name, c.Type))
		}
		if count := r.inexact[c.Name][Blanked]; count > 0 {
			outcome.Notes = append(outcome.Notes, fmt.Sprintf("%d values of %s are %s, and were loaded as NULL; VARCHAR under `types` keeps them", count, c.Name, c.Blanks))
		}
	}
	outcome.Position, err = json.Marshal(position)
	return outcome, err
}
