package sqlread

import (
	"context"
	"database/sql/driver"
	"iter"
	"slices"
	"sync"

	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/source/fingerprint"
)

// MergedKeys is why keys cannot be told apart at the source.
const MergedKeys = "`types` converts its key, so two of the source's keys may be one"

// Hasher is how a server takes fingerprints of a table.
type Hasher interface {
	// Hash is that of fingerprint.Source.
	Hash(layout fingerprint.Layout, batch *schema.Batch, keys, hashes []uint64)
	// Summing selects, from a FROM clause, each bucket with its count and its sum of hashes, none of them negative.
	Summing(layout fingerprint.Layout, rows string) string
	// Flagged is the condition that a row's bucket has a 1 among flags of 0 and 1.
	Flagged(layout fingerprint.Layout, flags []byte) string
}

// CompareAtServer reads by the server's fingerprints. A write could fall between
// the sums and the fetch, so unless that is ruled out or harmless, the sums are taken again.
func (r *Read) CompareAtServer(ctx context.Context, h Hasher, maxBuckets int, steady bool, why string) error {
	f := &serverSums{Read: r, Hasher: h}
	mended, err := r.Compare(ctx, f, maxBuckets, why)
	if err != nil || !mended || steady {
		return err
	}
	before := f.sums
	if after, err := f.Sums(ctx, f.layout); err != nil || slices.Equal(before, after) {
		return err
	}
	return r.Whole(ctx, "it changed while fingerprints were compared, and only a single statement sees it as of one moment")
}

// serverSums is the rows of a read, as a fingerprint.Source.
type serverSums struct {
	*Read
	Hasher
	layout fingerprint.Layout // of the last sums
	sums   []fingerprint.Sum
}

// Sums implements fingerprint.Source.
func (f *serverSums) Sums(ctx context.Context, layout fingerprint.Layout) ([]fingerprint.Sum, error) {
	f.Log(f.Summing(layout, f.Rows()))
	team, err := f.Team()
	if err != nil {
		return nil, err
	}
	var adding sync.Mutex
	sums := make([]fingerprint.Sum, layout.Buckets)
	add := func(row []driver.Value) error {
		adding.Lock()
		defer adding.Unlock()
		sum := &sums[wrapped(row[0])]
		sum.Rows += int64(wrapped(row[1]))
		sum.Hash += wrapped(row[2])
		return nil
	}
	f.layout, f.sums = layout, sums
	return sums, team.Run(func(s Session, pieces iter.Seq[string]) error {
		for piece := range pieces {
			if err := s.Query(ctx, f.Summing(layout, f.Rows(piece)), add); err != nil {
				return err
			}
		}
		return nil
	})
}

func wrapped(value driver.Value) uint64 {
	if small, ok := value.(int64); ok {
		return uint64(small)
	}
	return fingerprint.Wrapped(Text(nil, value))
}

// Fetch implements fingerprint.Source.
func (f *serverSums) Fetch(ctx context.Context, layout fingerprint.Layout, buckets fingerprint.Buckets, columns schema.Columns, open func() source.Writer) error {
	flags := make([]byte, layout.Buckets)
	for bucket := range flags {
		if flags[bucket] = '0'; buckets.Has(uint64(bucket)) {
			flags[bucket] = '1'
		}
	}
	team, err := f.Team()
	if err != nil {
		return err
	}
	return f.Copy(ctx, team, f.Pick(columns), f.Flagged(layout, flags), open)
}
