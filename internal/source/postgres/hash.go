package postgres

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"tidemark/internal/schema"
)

// hasher takes a value into a 64-bit hash, the same in SQL and in Go. Most of
// PostgreSQL's hashes will not do as they are, since they follow equality: they
// take 1 day for 24 hours and -0 for 0, and fold the halves of a bigint.
// Each call costs the server as much as the hashing, so there are as few as can be.
type hasher struct {
	sql  string // a format of the value, and the hash so far
	step func(hash uint64, v *schema.Vector, row int, scratch []byte) uint64
	// A seeded hasher mixes the hash so far before it takes the value in. The result
	// of a loose one is not mixed, so that a small change elsewhere could undo its own.
	seeded, loose bool
}

// What stands for NULL is arbitrary, so a value meets it no more often than two hashes meet.
const (
	nullWord = 0x5d2f1c7be4a90368
	nullText = "\x01q7Zt2\x02Lw9cR"
)

type wordOf func(v *schema.Vector, row int, scratch []byte) uint64

// hashWord takes in a word made of the value, given as a format that is NULL for NULL.
func hashWord(sql string, word wordOf) hasher {
	return hasher{sql: fmt.Sprintf("hashint4extended(0, %%[2]s # coalesce(%s, %d))", sql, nullWord), step: func(hash uint64, v *schema.Vector, row int, scratch []byte) uint64 {
		if v.IsNull(row) {
			return scramble(hash ^ nullWord)
		}
		return scramble(hash ^ word(v, row, scratch))
	}}
}

func unlessNull(sql string) string { return "CASE WHEN %[1]s IS NOT NULL THEN " + sql + " END" }

func integerWord(v *schema.Vector, row int, _ []byte) uint64 { return uint64(v.Int(row)) }

var (
	hashBool    = hashWord("%[1]s::int4", integerWord)
	hashInteger = hashWord("%[1]s", integerWord)
	hashDate    = hashWord(fmt.Sprintf("CASE WHEN isfinite(%%[1]s) THEN %%[1]s - date '1970-01-01' WHEN %%[1]s = 'infinity' THEN %d WHEN %%[1]s = '-infinity' THEN -%[1]d END",
		math.MaxInt32), integerWord)
	hashText   = hasher{sql: `hashtextextended(coalesce(%[1]s::text, '` + nullText + `') COLLATE "C", %[2]s)`, step: textStep, seeded: true}
	hashPadded = hasher{sql: `hashbpcharextended(coalesce(%[1]s, '` + nullText + `') COLLATE "C", %[2]s)`, step: textStep, seeded: true}
	// hashForeignText serves a database whose text is not stored as UTF-8.
	hashForeignText = hashWord(unlessNull("hash_array_extended(ARRAY[textsend(%[1]s::text)], 0)"), sentWord(encodeBytes))
	// hash_numeric ignores the scale, as is wanted, but also the sign. NULL is taken as a 1 with a sign of its own.
	hashNumeric = hasher{sql: fmt.Sprintf("hash_numeric_extended(coalesce(%%[1]s, 1), %%[2]s # CASE WHEN %%[1]s >= 0 THEN 0 WHEN %%[1]s < 0 THEN %d ELSE %d END)",
		negativeWord, nullWord), step: numericStep, seeded: true, loose: true}
)

const negativeWord = 0x3b81e6d40f7c5a92

func textStep(hash uint64, v *schema.Vector, row int, _ []byte) uint64 {
	if v.IsNull(row) {
		return hashBytes([]byte(nullText), hash)
	}
	return hashBytes(v.Bytes(row), hash)
}

// hashSent hashes a value's binary format. Only as an array's element can a bytea be hashed.
func hashSent(send string, encode encoder) hasher {
	return hashWord(unlessNull("hash_array_extended(ARRAY["+send+"(%[1]s)], 0)"), sentWord(encode))
}

func sentWord(encode encoder) wordOf {
	const arrayOfOne = 31 // what hash_array adds to the hash of a single element
	return func(v *schema.Vector, row int, scratch []byte) uint64 {
		return arrayOfOne + hashBytes(encode(scratch, v, row), 0)
	}
}

// numericStep hashes the digits as stored, less the zeros at both ends, with the first one's weight.
func numericStep(hash uint64, v *schema.Vector, row int, scratch []byte) uint64 {
	if v.IsNull(row) {
		return hashBytes([]byte{1, 0}, hash^nullWord)
	}
	n, negative := magnitude(v, row)
	if n == (uint128{}) {
		return hash - 1
	}
	if negative {
		hash ^= negativeWord
	}
	scale := v.Type.Scale
	weight, digits := -scale/4-1, scratch // digits is built last byte first
	take := func(divisor, factor uint64) {
		var digit uint64
		if n, digit = n.divided(divisor); digit != 0 || len(digits) > 0 {
			digits = binary.BigEndian.AppendUint16(digits, uint16(digit*factor))
		}
	}
	if scale%4 != 0 {
		take(powersOfTen[scale%4], powersOfTen[4-scale%4])
	}
	for ; n != (uint128{}); weight++ {
		take(numericBase, 1)
	}
	slices.Reverse(digits)
	return hashBytes(digits, hash) ^ uint64(weight)
}

// mixed is the hasher with a result that is not loose.
func (h hasher) mixed() hasher {
	if !h.loose {
		return h
	}
	return hasher{sql: "hashint4extended(0, " + h.sql + ")", step: func(hash uint64, v *schema.Vector, row int, scratch []byte) uint64 {
		return scramble(h.step(hash, v, row, scratch))
	}}
}

// list hashes an array as its bounds, and the sum of its elements' hashes, each seeded with its place.
func (h hasher) list() hasher {
	const modulus = 1 << 62
	h = h.mixed()
	sql := fmt.Sprintf(`(hashtextextended(coalesce(array_dims(%%[1]s), '') COLLATE "C", 0) # `+
		"(SELECT coalesce(mod(sum(%s & %d), %d), 0)::int8 FROM unnest(%%[1]s) WITH ORDINALITY u(element, place)))",
		fmt.Sprintf(h.sql, "element", "hashint4extended(0, place)"), modulus-1, modulus)
	return hashWord(unlessNull(sql), func(v *schema.Vector, row int, scratch []byte) uint64 {
		bounds := scratch
		start, end := row, row+1
		for ; v.Elems != nil && start < end; v = v.Elems {
			first, firstEnd := v.Span(start)
			_, end = v.Span(end - 1)
			if start = first; first < firstEnd {
				bounds = fmt.Appendf(bounds, "[1:%d]", firstEnd-first)
			}
		}
		word, sum := hashBytes(bounds, 0), uint64(0)
		for i := start; i < end; i++ {
			sum += h.step(scramble(uint64(i-start+1)), v, i, scratch)
		}
		return word ^ sum%modulus
	})
}
