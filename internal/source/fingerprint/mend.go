package fingerprint

import (
	"cmp"
	"context"
	"slices"

	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source"
)

// Plan is that of a read that ends in Mend.
func Plan(shape source.Shape, mode project.Mode, why string) source.Plan {
	plan := source.Plan{Shape: shape, Extent: source.Changed, Method: "fingerprint",
		Reason: "Fingerprints of the rows are compared bucket by bucket, and only buckets that differ are fetched, because " + why + "."}
	if len(shape.Key) == 0 && !mode.KeepsRows() {
		plan.Extent = source.Added // in place of all the copies that the same buckets lose
	}
	return plan
}

// None reports whether every bucket is the same on both sides.
func (d *Difference) None() bool { return d.Suspects+d.held == 0 }

// WhyWhole says why it is better to read every row than to Mend, or is empty.
func (d *Difference) WhyWhole() string {
	if d.SourceRows == 0 || d.Suspects > d.SourceRows/2 && d.Suspects > schema.BatchRows {
		return "fingerprints show that most of it differs"
	}
	return ""
}

// Mend stages the source's rows in differing buckets and, unless the mode keeps rows, removes the mart's.
func (d *Difference) Mend(ctx context.Context, mode project.Mode, columns schema.Columns) error {
	if !mode.KeepsRows() {
		if err := d.DeleteSuspects(ctx); err != nil {
			return err
		}
	}
	return d.FetchSuspects(ctx, columns)
}

// DeleteSuspects stages as deleted all that the mart has in differing buckets.
// FetchSuspects, which must come after it, brings back what the source still has.
func (d *Difference) DeleteSuspects(ctx context.Context) error {
	return d.deleteWhere(ctx, func(*schema.Batch, int) bool { return true })
}

// FetchSuspects stages the source's rows in differing buckets, which have these columns.
func (d *Difference) FetchSuspects(ctx context.Context, columns schema.Columns) error {
	if d.Suspects == 0 {
		return nil
	}
	return d.from.Fetch(ctx, d.layout, d.differing, columns, func() source.Writer { return d.target.Rows(ctx) })
}

// DeleteSurplus stages as deleted the keys that only the mart has, and returns
// how many only the source has. Nothing but keys crosses the wire.
func (d *Difference) DeleteSurplus(ctx context.Context) (missing int64, err error) {
	theirs, err := d.fetchKeys(ctx)
	if err != nil {
		return 0, err
	}
	err = d.deleteWhere(ctx, func(batch *schema.Batch, row int) bool { return !theirs.take(batch, row) })
	return theirs.left(), err
}

// Missing returns how many keys only the source has, and stages nothing.
func (d *Difference) Missing(ctx context.Context) (int64, error) {
	theirs, err := d.fetchKeys(ctx)
	if err != nil {
		return 0, err
	}
	err = d.eachHeld(ctx, func(batch *schema.Batch, row int) error {
		theirs.take(batch, row)
		return nil
	})
	return theirs.left(), err
}

// AddMissing stages the rows that only the source has. The layout's key must be all columns.
func (d *Difference) AddMissing(ctx context.Context) error {
	if d.Suspects == 0 {
		return nil
	}
	held := &bag{}
	err := d.eachHeld(ctx, func(batch *schema.Batch, row int) error {
		held.digests = append(held.digests, held.digest(batch, row))
		return nil
	})
	if err != nil {
		return err
	}
	slices.Sort(held.digests)
	return d.from.Fetch(ctx, d.layout, d.differing, d.key(), func() source.Writer {
		return sieve{d.target.Rows(ctx), held, schema.NewBatch(d.key())}
	})
}

// sieve passes on the rows that it cannot take from a bag.
type sieve struct {
	source.Writer
	held   *bag
	passed *schema.Batch
}

func (s sieve) Write(batch *schema.Batch) error {
	s.held.filling.Lock()
	for row := range batch.Rows {
		if !s.held.take(batch, row) {
			for i := range batch.Vectors {
				s.passed.Vectors[i].AppendFrom(&batch.Vectors[i], row)
			}
			s.passed.Rows++
		}
	}
	s.held.filling.Unlock()
	batch.Reset()
	return s.Writer.Write(s.passed)
}

func (d *Difference) key() schema.Columns { return d.layout.Columns[:d.layout.Key] }

func (d *Difference) fetchKeys(ctx context.Context) (*bag, error) {
	keys := &bag{digests: make([]uint64, 0, d.Suspects)}
	if d.Suspects == 0 {
		return keys, nil
	}
	err := d.from.Fetch(ctx, d.layout, d.differing, d.key(), func() source.Writer { return keys })
	slices.Sort(keys.digests)
	return keys, err
}

// eachHeld visits the mart's keys in differing buckets.
func (d *Difference) eachHeld(ctx context.Context, visit func(batch *schema.Batch, row int) error) error {
	if d.held == 0 {
		return nil
	}
	return d.scan(ctx, d.key(), func(batch *schema.Batch, buckets, _ []uint64) error {
		for row, bucket := range buckets {
			if !d.differing.Has(bucket) {
				continue
			}
			if err := visit(batch, row); err != nil {
				return err
			}
		}
		return nil
	})
}

func (d *Difference) deleteWhere(ctx context.Context, gone func(batch *schema.Batch, row int) bool) error {
	var deleted source.Writer // opened late, since no stream may be open when a scan starts
	keys := schema.NewBatch(d.key())
	err := d.eachHeld(ctx, func(batch *schema.Batch, row int) error {
		if !gone(batch, row) {
			return nil
		}
		if deleted == nil {
			deleted = d.target.Deleted(ctx)
		}
		for i := range keys.Vectors {
			keys.Vectors[i].AppendFrom(&batch.Vectors[i], row)
		}
		if keys.EndRow() {
			return deleted.Write(keys)
		}
		return nil
	})
	if deleted == nil {
		return err
	}
	if err == nil {
		err = deleted.Write(keys)
	}
	return cmp.Or(err, deleted.Close())
}
