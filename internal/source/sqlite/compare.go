package sqlite

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/zeebo/xxh3"

	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/source/fingerprint"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
)

const (
	maxBuckets     = 1 << 20
	rowidsPerFetch = 10_000
	nullHash       = 0x9e3779b97f4a7c15 // arbitrary
)

// fingerprints is the rows of a read, as a fingerprint.Source. SQLite has no
// hash function, so both sides are hashed here, as the mart would hold them.
// That spares the mart from taking in and comparing every row.
type fingerprints struct {
	*sqlread.Read
	rowid string
}

// Hash implements fingerprint.Source.
func (fingerprints) Hash(layout fingerprint.Layout, batch *schema.Batch, keys, hashes []uint64) {
	for i := range layout.Columns {
		v := &batch.Vectors[i]
		for row, hash := range hashes {
			if v.IsNull(row) {
				hashes[row] = xxh3.HashSeed(nil, hash^nullHash)
			} else {
				hashes[row] = xxh3.HashSeed(v.Bytes(row), hash)
			}
		}
		if i == layout.Key-1 {
			copy(keys, hashes)
		}
	}
}

// hasher is a source.Writer that visits each batch with its rows' buckets and hashes.
type hasher struct {
	layout fingerprint.Layout
	places []int // of the layout's columns in a batch
	visit  func(batch *schema.Batch, buckets, hashes []uint64) error
	close  func() error

	picked       schema.Batch
	keys, hashes [schema.BatchRows]uint64
}

func newHasher(layout fingerprint.Layout, written schema.Columns, visit func(batch *schema.Batch, buckets, hashes []uint64) error) *hasher {
	h := &hasher{layout: layout, visit: visit, close: func() error { return nil }}
	for _, c := range layout.Columns {
		h.places = append(h.places, written.Index(c.Name))
	}
	return h
}

func (h *hasher) Write(batch *schema.Batch) error {
	defer batch.Reset()
	h.picked.Vectors = h.picked.Vectors[:0]
	for _, place := range h.places {
		h.picked.Vectors = append(h.picked.Vectors, batch.Vectors[place])
	}
	buckets, hashes := h.keys[:batch.Rows], h.hashes[:batch.Rows]
	clear(hashes)
	fingerprints{}.Hash(h.layout, &h.picked, buckets, hashes)
	for row := range buckets {
		buckets[row] &= uint64(h.layout.Buckets - 1)
	}
	return h.visit(batch, buckets, hashes)
}

func (h *hasher) Close() error { return h.close() }

func (f fingerprints) scan(ctx context.Context, columns []sqlread.Column, open func() source.Writer) error {
	team, err := f.Team()
	if err != nil {
		return err
	}
	f.Log(f.Select(columns))
	return f.Copy(ctx, team, columns, "", open)
}

// Sums implements fingerprint.Source.
func (f fingerprints) Sums(ctx context.Context, layout fingerprint.Layout) ([]fingerprint.Sum, error) {
	var adding sync.Mutex
	sums := make([]fingerprint.Sum, layout.Buckets)
	return sums, f.scan(ctx, f.Pick(layout.Columns), func() source.Writer {
		return newHasher(layout, layout.Columns, func(_ *schema.Batch, buckets, hashes []uint64) error {
			adding.Lock()
			defer adding.Unlock()
			for row, bucket := range buckets {
				sums[bucket].Rows++
				sums[bucket].Hash += hashes[row]
			}
			return nil
		})
	})
}

// Fetch implements fingerprint.Source.
func (f fingerprints) Fetch(ctx context.Context, layout fingerprint.Layout, wanted fingerprint.Buckets, columns schema.Columns, open func() source.Writer) error {
	if layout.Columns = layout.Columns[:layout.Key]; f.rowid != "" && layout.Key < len(columns) {
		return f.fetchByRowid(ctx, layout, wanted, columns, open)
	}
	return f.scan(ctx, f.Pick(columns), func() source.Writer {
		writer, kept := open(), schema.NewBatch(columns)
		h := newHasher(layout, columns, func(batch *schema.Batch, buckets, _ []uint64) error {
			for row, bucket := range buckets {
				if !wanted.Has(bucket) {
					continue
				}
				for i := range kept.Vectors {
					kept.Vectors[i].AppendFrom(&batch.Vectors[i], row)
				}
				if kept.EndRow() {
					if err := writer.Write(kept); err != nil {
						return err
					}
				}
			}
			return nil
		})
		h.close = func() error { return cmp.Or(writer.Write(kept), writer.Close()) }
		return h
	})
}

// fetchByRowid scans only the keys, and then looks up the rows wanted.
func (f fingerprints) fetchByRowid(ctx context.Context, keys fingerprint.Layout, wanted fingerprint.Buckets, columns schema.Columns, open func() source.Writer) error {
	var adding sync.Mutex
	var rowids []int64
	located := append(f.Pick(keys.Columns), sqlread.Column{Column: schema.Column{Type: bigint}, Expr: "+" + f.rowid, Decode: decoder(bigint)})
	err := f.scan(ctx, located, func() source.Writer {
		return newHasher(keys, keys.Columns, func(batch *schema.Batch, buckets, _ []uint64) error {
			adding.Lock()
			defer adding.Unlock()
			for row, bucket := range buckets {
				if wanted.Has(bucket) {
					rowids = append(rowids, batch.Vectors[keys.Key].Int(row))
				}
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	team, err := f.Team()
	if err != nil {
		return err
	}
	slices.Sort(rowids)
	team.Pieces = nil
	for some := range slices.Chunk(rowids, rowidsPerFetch) {
		team.Pieces = append(team.Pieces, f.rowid+" IN ("+sqltext.List(some, func(id int64) string { return strconv.FormatInt(id, 10) })+")")
	}
	return f.Copy(ctx, team, f.Pick(columns), "", open)
}
