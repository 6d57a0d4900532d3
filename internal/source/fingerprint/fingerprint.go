// Package fingerprint finds where a source and the mart's copy differ without
// moving their rows. Each side spreads its rows over buckets by a hash of the
// key, and counts and sums them; only buckets that differ are fetched.
//
// Hashes only choose what to read. Should the two sides hash one row
// differently, both of its buckets differ, and it is fetched and found equal.
package fingerprint

import (
	"context"
	"math/bits"

	"tidemark/internal/schema"
	"tidemark/internal/source"
)

// Bounds on the number of buckets. More of them mean fewer rows fetched, but
// the source's sums then outgrow its processor's cache, which doubles its work.
const (
	minBuckets    = 1 << 10
	maxBuckets    = 1 << 15
	rowsPerBucket = 16
)

// Layout says what is hashed.
type Layout struct {
	Columns schema.Columns
	Key     int // this many leading columns choose a row's bucket
	Buckets int // a power of two
}

// NewLayout lays out about this many rows: by their key, or by all their columns
// where they have none. With values, the other columns are hashed too.
func NewLayout(shape source.Shape, values bool, rows int64) Layout {
	layout := Layout{Columns: shape.Columns, Key: len(shape.Columns)}
	if len(shape.Key) > 0 {
		layout.Columns, layout.Key = shape.Columns.Pick(shape.Key...), len(shape.Key)
		if values {
			layout.Columns = append(layout.Columns, shape.Columns.Without(shape.Key...)...)
		}
	}
	return layout.Refined(rows, maxBuckets)
}

// Refined has up to this many buckets, for a source that pays more for a row fetched than for a bucket.
func (l Layout) Refined(rows int64, most int) Layout {
	l.Buckets = min(max(1<<bits.Len64(uint64(rows/rowsPerBucket)), minBuckets), most)
	return l
}

// Sum is the fingerprint of one bucket.
type Sum struct {
	Rows int64
	Hash uint64 // the rows' hashes added up, wrapping around
}

// Wrapped reads a server's sum, a decimal integer of any length, modulo 2^64. No text reads as 0.
func Wrapped(text []byte) (n uint64) {
	if len(text) > 0 && text[0] == '-' {
		return -Wrapped(text[1:])
	}
	for _, digit := range text {
		n = n*10 + uint64(digit-'0')
	}
	return n
}

// Buckets is a set of buckets: bit i%8 of byte i/8 stands for bucket i.
type Buckets []byte

// Has reports whether a bucket is in the set.
func (b Buckets) Has(bucket uint64) bool { return b[bucket/8]&(1<<(bucket%8)) != 0 }

// Source is the rows of one snapshot. The low bits of the hash of a row's key are its bucket.
type Source interface {
	// Sums returns the fingerprint of each bucket.
	Sums(ctx context.Context, layout Layout) ([]Sum, error)
	// Hash sets the hashes of the mart's keys and rows, which start as zero, as
	// Sums would. The batch has the layout's columns.
	Hash(layout Layout, batch *schema.Batch, keys, hashes []uint64)
	// Fetch writes these columns of the rows in the buckets to streams that it opens.
	Fetch(ctx context.Context, layout Layout, buckets Buckets, columns schema.Columns, open func() source.Writer) error
}

// Difference is the buckets in which a source and the mart's copy differ.
type Difference struct {
	SourceRows int64 // all that the source holds
	Suspects   int64 // those of them in differing buckets

	from      Source
	target    source.Target
	layout    Layout
	differing Buckets
	held      int64 // the mart's rows in differing buckets
}

// Compare fingerprints both sides at once. No stream of the target may be open.
func Compare(ctx context.Context, from Source, target source.Target, layout Layout) (*Difference, error) {
	d := &Difference{from: from, target: target, layout: layout, differing: make(Buckets, layout.Buckets/8)}
	ours, scanned := make([]Sum, layout.Buckets), make(chan error)
	go func() {
		scanned <- d.scan(ctx, layout.Columns, func(_ *schema.Batch, buckets, hashes []uint64) error {
			for row, bucket := range buckets {
				ours[bucket].Rows++
				ours[bucket].Hash += hashes[row]
			}
			return nil
		})
	}()
	theirs, err := from.Sums(ctx, layout)
	if scanErr := <-scanned; err == nil {
		err = scanErr
	}
	if err != nil {
		return nil, err
	}
	for bucket, sum := range theirs {
		d.SourceRows += sum.Rows
		if sum != ours[bucket] {
			d.differing[bucket/8] |= 1 << (bucket % 8)
			d.Suspects += sum.Rows
			d.held += ours[bucket].Rows
		}
	}
	return d, nil
}

// scan visits the mart's rows with their buckets and hashes. The columns start with the key.
func (d *Difference) scan(ctx context.Context, columns schema.Columns, visit func(batch *schema.Batch, buckets, hashes []uint64) error) error {
	var buckets, hashes []uint64
	return d.target.Scan(ctx, columns.Names(), func(batch *schema.Batch) error {
		buckets, hashes = append(buckets[:0], make([]uint64, batch.Rows)...), append(hashes[:0], make([]uint64, batch.Rows)...)
		d.from.Hash(Layout{columns, d.layout.Key, d.layout.Buckets}, batch, buckets, hashes)
		for row := range buckets {
			buckets[row] &= uint64(d.layout.Buckets - 1)
		}
		return visit(batch, buckets, hashes)
	})
}
