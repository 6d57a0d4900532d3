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

// hash is the SQL for a row's hash over these columns.
func (f fingerprints) hash(columns schema.Columns) string {
	hash := "0::int8"
	for _, c := range f.pick(columns) {
		if c.loss != "" && !c.rounds() { // makes its bucket differ, so that the row is fetched and refused
			hash = fmt.Sprintf("(%s # (%s IS NOT NULL)::int4)", hash, c.loss)
		}
		hash = f.hashers[c.Name].chain(hash, c.expr)
	}
	return hash
}

// Hash implements fingerprint.Source.
func (f fingerprints) Hash(layout fingerprint.Layout, batch *schema.Batch, keys, hashes []uint64) {
	scratch := make([]byte, 0, 64)
	for i, column := range layout.Columns {
		h := f.hashers[column.Name]
		for row, hash := range hashes {
			hashes[row] = h.chainRow(hash, &batch.Vectors[i], row, scratch)
		}
		if i == layout.Key-1 {
			copy(keys, hashes)
		}
	}
}

// Sums implements fingerprint.Source.
func (f fingerprints) Sums(ctx context.Context, layout fingerprint.Layout) ([]fingerprint.Sum, error) {
	hashes, key := f.hash(layout.Columns)+" AS hash", "hash"
	if layout.Key < len(layout.Columns) {
		hashes, key = hashes+", "+f.hash(layout.Columns[:layout.Key])+" AS key", "key"
	}
	statement := func(piece string) string { // OFFSET keeps a hash from being computed twice
		return fmt.Sprintf("SELECT %s & %d, count(*), sum(hash) FROM (SELECT %s%s OFFSET 0) h GROUP BY 1", key, layout.Buckets-1, hashes, f.rows(f.condition, piece))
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
			sum.Hash += wrapped(c[2])
		})
	})
}

// wrapped reads a decimal integer of any length modulo 2^64.
func wrapped(text []byte) (n uint64) {
	if text[0] == '-' {
		return -wrapped(text[1:])
	}
	for _, digit := range text {
		n = n*10 + uint64(digit-'0')
	}
	return n
}

// Fetch implements fingerprint.Source.
func (f fingerprints) Fetch(ctx context.Context, layout fingerprint.Layout, buckets fingerprint.Buckets, columns schema.Columns, open func() source.Writer) error {
	inBuckets := fmt.Sprintf(`get_bit('\x%x'::bytea, (%s & %d)::int4) = 1`, []byte(buckets), f.hash(layout.Columns[:layout.Key]), layout.Buckets-1)
	return f.copyAll(ctx, f.pick(columns), sqltext.And(f.condition, inBuckets), open)
}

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
	d, err := fingerprint.Compare(ctx, r.fingerprints(""), r.target, fingerprint.NewLayout(r.shape(), true, held))
	if err != nil {
		return err
	}
	if why := d.WhyWhole(); why != "" {
		return r.whole(ctx, why)
	}
	r.total = d.SourceRows
	return d.Mend(ctx, r.Mode, r.shape().Columns)
}
