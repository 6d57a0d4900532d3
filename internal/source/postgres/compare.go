package postgres

import (
	"context"
	"fmt"
	"sync"

	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/source/fingerprint"
	"tidemark/internal/sqltext"
)

// fingerprints is the rows of a read that meet a condition, as a fingerprint.Source.
type fingerprints struct {
	*read
	condition string
	hashers   map[string]hasher
}

func (r *read) fingerprints(condition string) fingerprints {
	f := fingerprints{r, condition, map[string]hasher{}}
	for _, c := range r.columns {
		h := c.wire.hash
		if (c.wire.kind == schema.Text || c.wire.kind == schema.JSON) && r.snapshot.session.conn.ParameterStatus("server_encoding") != "UTF8" {
			h = hashForeignText
		}
		if c.Type.Dims > 0 {
			h = h.list()
		}
		f.hashers[c.Name] = h
	}
	return f
}

// hasher returns that of a layout's column. A loose result may only become the seed of the next.
func (f fingerprints) hasher(layout fingerprint.Layout, i int) hasher {
	h := f.hashers[layout.Columns[i].Name]
	if next := i + 1; next == layout.Key || next == len(layout.Columns) || !f.hashers[layout.Columns[next].Name].seeded {
		return h.mixed()
	}
	return h
}

// hash is the SQL for a row's hash over so many of the layout's columns.
func (f fingerprints) hash(layout fingerprint.Layout, columns int) string {
	hash := "0::int8"
	for i, c := range f.pick(layout.Columns[:columns]) {
		if c.loss != "" && !c.rounds() { // makes its bucket differ, so that the row is fetched and refused
			hash = fmt.Sprintf("(%s # (%s IS NOT NULL)::int4)", hash, c.loss)
		}
		hash = fmt.Sprintf(f.hasher(layout, i).sql, c.expr, hash)
	}
	return hash
}

// Hash implements fingerprint.Source.
func (f fingerprints) Hash(layout fingerprint.Layout, batch *schema.Batch, keys, hashes []uint64) {
	scratch := make([]byte, 0, 64)
	for i := range layout.Columns {
		h := f.hasher(layout, i)
		for row, hash := range hashes {
			hashes[row] = h.step(hash, &batch.Vectors[i], row, scratch)
		}
		if i == layout.Key-1 {
			copy(keys, hashes)
		}
	}
}

// Sums implements fingerprint.Source.
func (f fingerprints) Sums(ctx context.Context, layout fingerprint.Layout) ([]fingerprint.Sum, error) {
	statement := func(piece string) string {
		key, hash, from := f.hash(layout, layout.Key), f.hash(layout, len(layout.Columns)), f.rows(f.condition, piece)
		if key == hash { // OFFSET keeps it from being computed twice
			key, hash, from = "hash", "hash", " FROM (SELECT "+hash+" AS hash"+from+" OFFSET 0) h"
		}
		return fmt.Sprintf("SELECT (%s & %d)::int4, count(*), sum(%s)%s GROUP BY 1", key, layout.Buckets-1, hash, from)
	}
	f.log(statement(""))
	var adding sync.Mutex
	sums := make([]fingerprint.Sum, layout.Buckets)
	return sums, f.inParallel(ctx, anyLength, func(w *worker, piece string) error {
		return w.visit(ctx, statement(piece), func(c cells) {
			adding.Lock()
			defer adding.Unlock()
			sum := &sums[c.int(0)]
			sum.Rows += c.int(1)
			sum.Hash += fingerprint.Wrapped(c[2])
		})
	})
}

// Fetch implements fingerprint.Source.
func (f fingerprints) Fetch(ctx context.Context, layout fingerprint.Layout, buckets fingerprint.Buckets, columns schema.Columns, open func() source.Writer) error {
	inBuckets := fmt.Sprintf(`get_bit('\x%x'::bytea, (%s & %d)::int4) = 1`, []byte(buckets), f.hash(layout, layout.Key), layout.Buckets-1)
	return f.copyAll(ctx, f.pick(columns), sqltext.And(f.condition, inBuckets), open)
}

// cachedBuckets is as many as the server sums within its processor's cache. They suit a comparison that expects to find little.
const cachedBuckets = 1 << 12

// compare finds changes by fingerprints of whole rows, which needs to know nothing of the past.
func (r *read) compare(ctx context.Context, why string) error {
	plan := fingerprint.Plan(r.shape(), r.Mode, why)
	if err := r.begin(ctx, plan.Method, plan.Extent, plan.Reason, "/* the row lies in a bucket that differs */"); err != nil {
		return err
	}
	held, err := r.target.Count(ctx)
	if err != nil {
		return err
	}
	layout := fingerprint.NewLayout(r.shape(), true, held)
	if r.request.Compare {
		layout = layout.Refined(held, cachedBuckets)
	}
	d, err := fingerprint.Compare(ctx, r.fingerprints(""), r.target, layout)
	if err != nil {
		return err
	}
	if why := d.WhyWhole(); why != "" {
		return r.whole(ctx, why)
	}
	r.total = d.SourceRows
	return d.Mend(ctx, r.Mode, r.shape().Columns)
}
