package file

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
)

// The sample is shared among the files, and ends when either share is used up.
const (
	sampleRows    = 4000
	sampleBytes   = 4 << 20
	minSampleRows = 50
)

// findings are what some rows look like.
type findings struct {
	evidence []cell.Evidence   // by column
	observed []format.Observed // by column, in a file that is stored so
	lastRow  *format.Row       // if it is open; whether it counts depends on the others
	complete bool              // they are all the rows to read
	rows     int64
	end      int64 // the place of the last row seen
}

func (r *read) surveyed() bool {
	return !slices.ContainsFunc(r.reading, func(p *piece) bool { return !p.complete })
}

// watched is a column whose type depends on a file's cells.
type watched struct {
	column int
	format.Field
}

func (r *read) watched(p *piece) (watch []watched) {
	for i, c := range r.columns {
		if at, found := p.cells[c.key]; found && !c.fixed() {
			watch = append(watch, watched{i, format.Field{Index: at, Type: c.Type, Rules: c.rules, NullText: r.table.NullText}})
		}
	}
	return watch
}

// observer returns a visitor that adds a file's rows to some findings.
func (r *read) observer(p *piece, f *findings) func(*format.Row) {
	watch := r.watched(p)
	return func(row *format.Row) {
		if f.rows, f.end = f.rows+1, row.Place; row.Open {
			f.lastRow = cloneRow(row)
			return
		}
		for i := range watch {
			w := &watch[i]
			w.Observe(&f.evidence[w.column], &row.Cells[w.Index], row.Place)
		}
	}
}

func (r *read) newFindings() findings {
	return findings{evidence: make([]cell.Evidence, len(r.columns))}
}

// sample looks at the first rows of each file.
func (r *read) sample(ctx context.Context) error {
	return forEach(ctx, r.reading, func(p *piece) error {
		if p.findings = r.newFindings(); p.byColumn != nil {
			return r.observeColumns(ctx, p)
		}
		observe, rows := r.observer(p, &p.findings), int64(max(sampleRows/len(r.reading), minSampleRows))
		_, err := p.visit(ctx, p.start.End, toTheEnd, r.table.Totals, func(row *format.Row) error {
			if p.rows >= rows || row.Place-p.start.End > sampleBytes {
				return errEnough
			}
			observe(row)
			return nil
		})
		if p.complete = err == nil; errors.Is(err, errEnough) {
			return nil
		}
		return err
	})
}

// survey looks at every row that the sample left out.
func (r *read) survey(ctx context.Context) error {
	pieces := slices.DeleteFunc(slices.Clone(r.reading), func(p *piece) bool { return p.complete })
	parts, err := r.inLanes(ctx, pieces, func(ctx context.Context, lane []*part) error {
		for _, part := range lane {
			part.findings = r.newFindings()
			observe := r.observer(part.piece, &part.findings)
			if err := part.visit(ctx, r.table.Totals, func(row *format.Row) error { observe(row); return nil }); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, p := range pieces {
		p.findings = r.newFindings()
	}
	for _, part := range parts {
		p, found := part.piece, &part.findings
		for i := range p.evidence {
			p.evidence[i].Merge(&found.evidence[i])
		}
		p.lastRow, p.complete, p.rows = found.lastRow, true, p.rows+found.rows
	}
	return nil
}

func (r *read) estimateRows() (rows int64) {
	for _, p := range r.reading {
		share := 1.0
		if seen := p.end - p.start.End; !p.complete && seen > 0 {
			share = max(float64(cmp.Or(p.layout.End, p.stamp.Size)-p.start.End)/float64(seen), 1)
		}
		rows += int64(float64(p.rows) * share)
	}
	return rows
}
