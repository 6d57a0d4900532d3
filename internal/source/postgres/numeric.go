package postgres

import (
	"errors"
	"math/bits"

	"tidemark/internal/schema"
)

// A numeric is sent as its number of digits, the power of 10000 of the first,
// a sign and a display scale, and then the digits, each below 10000.
const (
	numericHeader   = 8
	numericBase     = 10000
	numericNegative = 0x4000 // any higher sign is NaN or an infinity
)

var (
	errDigits    = errors.New("has too many digits for")
	errNotFinite = errors.New("is no finite number, so it does not fit")
)

var powersOfTen = func() (powers [20]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 10
	}
	return powers
}()

type uint128 struct{ high, low uint64 }

func (n uint128) timesPlus(factor, addend uint64) uint128 {
	high, low := bits.Mul64(n.low, factor)
	low, carry := bits.Add64(low, addend, 0)
	return uint128{n.high*factor + high + carry, low}
}

func (n uint128) divided(divisor uint64) (quotient uint128, remainder uint64) {
	if n.high == 0 {
		return uint128{0, n.low / divisor}, n.low % divisor
	}
	quotient.high = n.high / divisor
	quotient.low, remainder = bits.Div64(n.high%divisor, n.low, divisor)
	return quotient, remainder
}

func (n uint128) negated() uint128 {
	low, borrow := bits.Sub64(0, n.low, 0)
	return uint128{-n.high - borrow, low}
}

// decodeNumeric appends to a decimal or an integer, and fails rather than round.
func decodeNumeric(v *schema.Vector, b []byte) error {
	weight, sign, digits := int(int16At(b[2:])), uint16(int16At(b[4:])), b[numericHeader:]
	if sign > numericNegative {
		return errNotFinite
	}
	precision, scale := v.Type.Precision, v.Type.Scale
	if v.Type.Kind != schema.Decimal {
		precision = schema.MaxPrecision
	}
	var n uint128
	if len(digits) > 0 {
		// The first digit is never zero, so this bounds the value and nothing below overflows.
		if room := precision - scale - 4*weight; room < 1 || room < 4 && uint64(int16At(digits)) >= powersOfTen[room] {
			return errDigits
		}
		shift := 4*(weight+1-len(digits)/2) + scale // decimal places from the last digit to the type's last
		for ; len(digits) > 2; digits = digits[2:] {
			n = n.timesPlus(numericBase, uint64(int16At(digits)))
		}
		last, cut := uint32(int16At(digits)), max(-shift, 0)
		if cut > 3 || last%uint32(powersOfTen[cut]) != 0 {
			return errDigits
		}
		n = n.timesPlus(powersOfTen[4-cut], uint64(last/uint32(powersOfTen[cut])))
		for ; shift > 0; shift -= 19 {
			n = n.timesPlus(powersOfTen[min(shift, 19)], 0)
		}
	}
	if sign == numericNegative {
		n = n.negated()
	}
	switch {
	case v.Type.Kind == schema.Decimal && precision <= narrowPrecision:
		v.AppendInt64(int64(n.low))
	case v.Type.Kind == schema.Decimal, v.Type.Kind == schema.Int128:
		v.AppendInt128(int64(n.high), n.low)
	default:
		return appendInteger(v, n)
	}
	return nil
}

// appendInteger appends a number in two's complement to an integer of up to 64 bits.
func appendInteger(v *schema.Vector, n uint128) error {
	width := v.Type.Width()
	fits := n.high == uint64(int64(n.low)>>63) && n.high == uint64(int64(n.low)>>(8*width-1))
	if v.Type.Kind == schema.Uint64 {
		fits = n.high == 0
	}
	if !fits {
		return errRange
	}
	for i := range width {
		v.AppendInt8(int8(n.low >> (8 * i)))
	}
	return nil
}

// magnitude returns a row of a decimal or an integer, unscaled and without its sign.
func magnitude(v *schema.Vector, row int) (n uint128, negative bool) {
	if v.Type.Width() == 16 {
		high, low := v.Int128(row)
		n = uint128{uint64(high), low}
	} else if n.low = uint64(v.Int(row)); v.Type.Kind != schema.Uint64 {
		n.high = uint64(int64(n.low) >> 63)
	}
	if int64(n.high) < 0 {
		return n.negated(), true
	}
	return n, false
}
