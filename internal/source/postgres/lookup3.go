package postgres

import (
	"encoding/binary"
	"math/bits"
)

// lookup3 is the state of Bob Jenkins's hash of that name, as PostgreSQL seeds
// it. Hash partitions depend on its results, so they never change.
type lookup3 struct{ a, b, c uint32 }

func newLookup3(length int, seed uint64) lookup3 {
	start := 0x9e3779b9 + uint32(length) + 3923095
	if seed == 0 {
		return lookup3{start, start, start}
	}
	return lookup3{start + uint32(seed>>32), start + uint32(seed), start}.mixed()
}

func (h lookup3) mixed() lookup3 {
	a, b, c := h.a, h.b, h.c
	a, c = (a-c)^bits.RotateLeft32(c, 4), c+b
	b, a = (b-a)^bits.RotateLeft32(a, 6), a+c
	c, b = (c-b)^bits.RotateLeft32(b, 8), b+a
	a, c = (a-c)^bits.RotateLeft32(c, 16), c+b
	b, a = (b-a)^bits.RotateLeft32(a, 19), a+c
	c, b = (c-b)^bits.RotateLeft32(b, 4), b+a
	return lookup3{a, b, c}
}

func (h lookup3) sum() uint64 {
	a, b, c := h.a, h.b, h.c
	c = (c ^ b) - bits.RotateLeft32(b, 14)
	a = (a ^ c) - bits.RotateLeft32(c, 11)
	b = (b ^ a) - bits.RotateLeft32(a, 25)
	c = (c ^ b) - bits.RotateLeft32(b, 16)
	a = (a ^ c) - bits.RotateLeft32(c, 4)
	b = (b ^ a) - bits.RotateLeft32(a, 14)
	c = (c ^ b) - bits.RotateLeft32(b, 24)
	return uint64(b)<<32 | uint64(c)
}

// scramble is hashint4extended(0, seed), the one hash that takes in all of a bigint's 64 bits.
func scramble(seed uint64) uint64 { return newLookup3(4, seed).sum() }

// hashBytes is hashtextextended(data, seed) on a little-endian server.
func hashBytes(data []byte, seed uint64) uint64 {
	h := newLookup3(len(data), seed)
	for ; len(data) >= 12; data = data[12:] {
		h = lookup3{h.a + word(data), h.b + word(data[4:]), h.c + word(data[8:])}.mixed()
	}
	var tail [12]byte
	copy(tail[:], data)
	return lookup3{h.a + word(tail[:]), h.b + word(tail[4:]), h.c + word(tail[8:])<<8}.sum()
}

func word(data []byte) uint32 { return binary.LittleEndian.Uint32(data) }
