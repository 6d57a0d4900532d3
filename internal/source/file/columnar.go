package file

import (
	"context"
	"errors"
	"fmt"

	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/source/file/format"
)

// observeColumns is the sample of a file that is stored by column. It is complete.
func (r *read) observeColumns(ctx context.Context, p *piece) error {
	p.observed, p.complete, p.rows = make([]format.Observed, len(r.columns)), true, p.layout.End
	return forEach(ctx, r.watched(p), func(w watched) (err error) {
		if p.observed[w.column], err = p.byColumn.Observe(ctx, w.Field, &p.evidence[w.column]); err != nil {
			return fmt.Errorf("%s: %w", p.path, err)
		}
		return nil
	})
}

// loadColumns writes a part of a file that is stored by column.
func (r *read) loadColumns(ctx context.Context, part *part, batch *schema.Batch, writer source.Writer) error {
	p := part.piece
	if err := writer.Write(batch); err != nil {
		return targetError{err}
	}
	part.done.End = min(part.to, p.layout.End)
	err := p.byColumn.Scan(ctx, part.from, part.done.End, p.fields, batch, func() error {
		for i := range p.fields {
			for n := 0; p.fields[i].Index < 0 && n < batch.Rows; n++ {
				p.appendAbsent(&batch.Vectors[i], &r.columns[i])
			}
		}
		part.done.Rows += int64(batch.Rows)
		return ofTarget(writer.Write(batch))
	})
	switch misfit, ok := errors.AsType[*format.Misfit](err); {
	case ok:
		return r.misfit(p, misfit)
	case err != nil && !errors.As(err, &targetError{}):
		return fmt.Errorf("%s: %w", p.path, err)
	}
	return err
}

// stated returns the narrowest type that holds those that the files state for a column, if any do.
func (r *read) stated(index int) (t schema.Type) {
	for _, p := range r.reading {
		if p.observed != nil {
			t = common(t, p.observed[index].Type)
		}
	}
	return t
}

// common returns a type that holds two others, either of which may be zero.
func common(a, b schema.Type) schema.Type {
	switch none := (schema.Type{}); {
	case b == none, a.Holds(b) && a != none:
		return a
	case a == none, b.Holds(a):
		return b
	case a.Dims > 0 && b.Dims > 0:
		return common(a.Elem(), b.Elem()).List()
	}
	wider := []schema.Type{schema.DecimalOf(schema.MaxPrecision, max(a.Scale, b.Scale)), schema.Of(schema.Float64)}
	for _, t := range wider {
		// A decimal trades whole digits for decimals; a value that needs them is refused when read.
		holds := func(u schema.Type) bool { return t.Holds(u) || t.Kind == schema.Decimal && u.IsExactNumber() }
		if holds(a) && holds(b) {
			return t
		}
	}
	if a.IsMoment() && b.IsMoment() && a.Kind != schema.TimestampTZ && b.Kind != schema.TimestampTZ {
		return schema.Of(schema.TimestampNS)
	}
	return textType
}
