package postgres

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"tidemark/internal/schema"
)

// hasher reduces a value to one 64-bit word, the same in SQL and in Go. Most of
// PostgreSQL's hashes will not do as they are, since they follow equality: they
// take 1 day for 24 hours and -0 for 0, and fold the halves of a bigint.
type hasher struct {
	sql  string // a format of the value
	word func(v *schema.Vector, row int, scratch []byte) uint64
}

func integerWord(v *schema.Vector, row int, _ []byte) uint64 { return uint64(v.Int(row)) }

var (
	hashBool    = hasher{"%[1]s::int4", integerWord}
	hashInteger = hasher{"%[1]s", integerWord}
	hashDate    = hasher{fmt.Sprintf("CASE WHEN isfinite(%%[1]s) THEN %%[1]s - date '1970-01-01' WHEN %%[1]s = 'infinity' THEN %d ELSE -%[1]d END",
		math.MaxInt32), integerWord}
	hashText = hasher{`hashtextextended(%[1]s::text COLLATE "C", 0)`,
		func(v *schema.Vector, row int, _ []byte) uint64 { return hashBytes(v.Bytes(row)) }}
	hashPadded = hasher{`hashbpcharextended(%[1]s COLLATE "C", 0)`, hashText.word}
	// hashForeignText serves a database whose text is not stored as UTF-8.
	hashForeignText = hasher{"hash_array_extended(ARRAY[textsend(%[1]s::text)], 0)", hashSent("", encodeBytes).word}
	// hash_numeric ignores the scale, as is wanted, but also the sign, and takes NaN for the infinities.
	hashNumeric = hasher{fmt.Sprintf("(hash_numeric_extended(%%[1]s, 0) # CASE WHEN %%[1]s < 0 THEN %d ELSE 0 END)", negativeBit), numericWord}
)

const negativeBit = 1 << 40

// hashSent hashes a value's binary format. Only as an array's element can a bytea be hashed.
func hashSent(send string, encode encoder) hasher {
	const arrayOfOne = 31 // what hash_array adds to the hash of a single element
	return hasher{"hash_array_extended(ARRAY[" + send + "(%[1]s)], 0)", func(v *schema.Vector, row int, scratch []byte) uint64 {
		return arrayOfOne + hashBytes(encode(scratch, v, row))
	}}
}

// numericWord hashes the digits as stored, less the zeros at both ends, with the first one's weight.
func numericWord(v *schema.Vector, row int, scratch []byte) uint64 {
	n, negative := magnitude(v, row)
	if n == (uint128{}) {
		return math.MaxUint64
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
	word := hashBytes(digits) ^ uint64(weight)
	if negative {
		word ^= negativeBit
	}
	return word
}

// nullWord stands for NULL. It is arbitrary, so a value meets it no more often than two hashes meet.
const nullWord = 0x5d2f1c7be4a90368

// chain takes a value into a hash, in SQL.
func (h hasher) chain(hash, value string) string {
	return fmt.Sprintf("hashint4extended(0, %s # CASE WHEN %s IS NULL THEN %d ELSE %s END)", hash, value, nullWord, fmt.Sprintf(h.sql, value))
}

// chainRow is chain in Go.
func (h hasher) chainRow(hash uint64, v *schema.Vector, row int, scratch []byte) uint64 {
	if v.IsNull(row) {
		return scramble(hash ^ nullWord)
	}
	return scramble(hash ^ h.word(v, row, scratch))
}

// list hashes an array as its bounds, and the sum of its elements' hashes, each seeded with its place.
func (h hasher) list() hasher {
	const modulus = 1 << 62
	sql := fmt.Sprintf(`(hashtextextended(coalesce(array_dims(%%[1]s), '') COLLATE "C", 0) # `+
		"(SELECT coalesce(mod(sum(%s & %d), %d), 0)::int8 FROM unnest(%%[1]s) WITH ORDINALITY u(element, place)))",
		h.chain("hashint4extended(0, place)", "element"), modulus-1, modulus)
	return hasher{sql, func(v *schema.Vector, row int, scratch []byte) uint64 {
		bounds := scratch
		start, end := row, row+1
		for ; v.Elems != nil && start < end; v = v.Elems {
			first, firstEnd := v.Span(start)
			_, end = v.Span(end - 1)
			if start = first; first < firstEnd {
				bounds = fmt.Appendf(bounds, "[1:%d]", firstEnd-first)
			}
		}
		word, sum := hashBytes(bounds), uint64(0)
		for i := start; i < end; i++ {
			sum += h.chainRow(scramble(uint64(i-start+1)), v, i, scratch)
		}
		return word ^ sum%modulus
	}}
}
