package fingerprint

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"tidemark/internal/schema"
)

// bag is a multiset of rows, held as digests of their bytes. It is filled as a
// source.Writer, by any number of streams, and sorted before rows are taken.
type bag struct {
	filling sync.Mutex
	digests []uint64
	taken   []uint32 // at the first of equal digests, how many of them are taken
	matched int64
	scratch []byte
}

func (b *bag) Write(batch *schema.Batch) error {
	b.filling.Lock()
	defer b.filling.Unlock()
	for row := range batch.Rows {
		b.digests = append(b.digests, b.digest(batch, row))
	}
	batch.Reset()
	return nil
}

func (b *bag) Close() error { return nil }

// take removes one copy of a row, and reports whether there was one.
func (b *bag) take(batch *schema.Batch, row int) bool {
	digest := b.digest(batch, row)
	first, found := slices.BinarySearch(b.digests, digest)
	if !found {
		return false
	}
	if b.taken == nil {
		b.taken = make([]uint32, len(b.digests))
	}
	if next := first + int(b.taken[first]); next == len(b.digests) || b.digests[next] != digest {
		return false
	}
	b.taken[first]++
	b.matched++
	return true
}

func (b *bag) left() int64 { return int64(len(b.digests)) - b.matched }

func (b *bag) digest(batch *schema.Batch, row int) uint64 {
	b.scratch = b.scratch[:0]
	for i := range batch.Vectors {
		b.scratch = appendValue(b.scratch, &batch.Vectors[i], row)
	}
	return xxh3.Hash(b.scratch)
}

// appendValue encodes a value so that no two sequences of values read alike.
func appendValue(to []byte, v *schema.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(to, 0)
	}
	start, end := v.Span(row)
	to = binary.AppendUvarint(to, uint64(end-start)+1)
	if v.Elems == nil {
		return append(to, v.Data[start:end]...)
	}
	for i := start; i < end; i++ {
		to = appendValue(to, v.Elems, i)
	}
	return to
}
