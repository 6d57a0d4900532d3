package cell

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
)

// maxDigits is the most digits of a cell that counts as a number.
const maxDigits = 80

// number is an exact value, digits × 10^exponent, and how it was written.
type number struct {
	digits   [maxDigits]byte // with no zero at either end
	count    int
	exponent int
	negative bool

	scale      int  // decimals, as written
	fraction   bool // it has a decimal mark
	styled     bool // its reading depends on which the decimal mark is
	scientific bool
	codeLike   bool // 123 456 or (7), which alone does not make a column one of numbers
}

// Besides the mark that is not the decimal one, these may stand between thousands.
var groupSeparators = []string{" ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"}

// parse reads a number. Codes such as 007, +49 and 1E5 are none, unless declared.
func (n *number) parse(text []byte, mark Mark, declared bool) bool {
	n.count, n.exponent, n.scale = 0, 0, 0
	n.negative, n.fraction, n.styled, n.scientific, n.codeLike = true, false, false, false, false
	last, trailingMinus := len(text)-1, false
	switch {
	case last < 0:
		return false
	case text[0] == '-':
		text = text[1:]
	case bytes.HasPrefix(text, []byte("\u2212")):
		text = text[len("\u2212"):]
	case text[0] == '(' && text[last] == ')':
		text, n.codeLike = text[1:last], true
	case text[last] == '-':
		text, trailingMinus = text[:last], true
	case text[0] == '+' && declared:
		text, n.negative = text[1:], false
	default:
		n.negative = false
	}
	if len(text) == 0 || len(text) > maxDigits || !declared && len(text) > 1 && text[0] == '0' && isDigit(text[1]) {
		return false
	}
	decimal, group := byte('.'), ","
	if mark == Comma {
		decimal, group = ',', "."
	}
	rest, ok := n.takeWhole(text, group)
	if ok && len(rest) > 0 && rest[0] == decimal {
		n.scale = n.takeDigits(rest[1:])
		rest, ok = rest[1+n.scale:], n.scale > 0
		n.exponent, n.fraction, n.styled, n.codeLike = -n.scale, true, true, false
	}
	if !ok || len(rest) == len(text) || trailingMinus && !n.styled && !declared {
		return false
	}
	if len(rest) > 0 && !n.takeExponent(rest, declared) {
		return false
	}
	for ; n.count > 0 && n.digits[n.count-1] == '0'; n.count-- {
		n.exponent++
	}
	if n.count == 0 {
		n.exponent = 0
	}
	if n.scientific {
		n.scale = n.decimals()
	}
	return mark != "" || !n.styled
}

func (n *number) takeDigits(text []byte) (length int) {
	for ; length < len(text) && isDigit(text[length]); length++ {
		if n.count > 0 || text[length] != '0' {
			n.digits[n.count] = text[length]
			n.count++
		}
	}
	return length
}

// takeWhole reads the digits before the mark, in groups of three if in groups.
func (n *number) takeWhole(text []byte, group string) (rest []byte, ok bool) {
	first := n.takeDigits(text)
	rest = text[first:]
	if len(rest) < 4 || first == 0 || first > 3 || text[0] == '0' {
		return rest, true
	}
	n.styled = rest[0] == group[0]
	for _, separator := range groupSeparators {
		if bytes.HasPrefix(rest, []byte(separator)) {
			group = separator
		}
	}
	n.codeLike = n.codeLike || group == " "
	for bytes.HasPrefix(rest, []byte(group)) {
		if rest = rest[len(group):]; n.takeDigits(rest) != 3 {
			return nil, false
		}
		rest = rest[3:]
	}
	return rest, true
}

func (n *number) takeExponent(text []byte, declared bool) bool {
	if len(text) < 2 || len(text) > 5 || text[0]|0x20 != 'e' || isDigit(text[1]) && !n.fraction && !declared {
		return false
	}
	exponent, err := strconv.Atoi(string(text[1:]))
	n.exponent, n.scientific = n.exponent+exponent, true
	return err == nil
}

// whole and decimals count the digits that the value needs on each side of the mark.
func (n *number) whole() int    { return max(0, n.count+n.exponent) }
func (n *number) decimals() int { return max(0, -n.exponent) }

// scaled returns the value × 10^scale, unless that has a fraction or more than
// precision digits. Precision is at most 38.
func (n *number) scaled(precision, scale int) (high int64, low uint64, ok bool) {
	if n.decimals() > scale || n.whole() > precision-scale {
		return 0, 0, false
	}
	var top uint64
	for i := range n.count + n.exponent + scale {
		carry, product := bits.Mul64(low, 10)
		var digit, overflow uint64
		if i < n.count {
			digit = uint64(n.digits[i] - '0')
		}
		low, overflow = bits.Add64(product, digit, 0)
		top = top*10 + carry + overflow
	}
	if n.negative {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		top = -top - borrow
	}
	return int64(top), low, true
}

func (n *number) int64() (int64, bool) {
	high, low, ok := n.scaled(19, 0)
	return int64(low), ok && high == int64(low)>>63
}

// float returns the nearest float of that many bits, if it prints as the same digits.
func (n *number) float(size int) (float64, bool) {
	var buffer [maxDigits + 16]byte
	digits := n.digits[:n.count]
	text := append(append(append(buffer[:0], '0'), digits...), 'e')
	value, err := strconv.ParseFloat(string(strconv.AppendInt(text, int64(n.exponent), 10)), size)
	if err != nil {
		return 0, false
	}
	if n.count > 0 {
		text = strconv.AppendFloat(buffer[:0], value, 'e', n.count-1, size)
		if text[0] != digits[0] || !bytes.HasPrefix(text[2:], digits[1:]) {
			return 0, false
		}
	}
	if n.negative {
		value = -value
	}
	return value, true
}

// infinity returns the sign of a cell that spells it, else 0.
func infinity(text []byte) int {
	word, negative := bytes.CutPrefix(text, []byte("-"))
	switch {
	case !is(word, "infinity") && !is(word, "inf"):
		return 0
	case negative:
		return -1
	}
	return 1
}

func notFinite(text []byte) (float64, bool) {
	if sign := infinity(text); sign != 0 {
		return math.Inf(sign), true
	}
	return math.NaN(), is(text, "nan")
}

var powersOfTen = [19]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// parsePlain is the quick way to the value × 10^scale of a number such as
// -12.5 that has at most precision digits, up to 18. A mark of 0 allows no
// fraction. What it refuses is left to number.parse.
func parsePlain(text []byte, mark byte, precision, scale int) (value int64, ok bool) {
	negative := text[0] == '-'
	if negative {
		text = text[1:]
	}
	i := 0
	for ; i < len(text) && isDigit(text[i]); i++ {
		value = value*10 + int64(text[i]-'0')
	}
	if i == 0 || i > precision-scale || i > 1 && text[0] == '0' {
		return 0, false
	}
	if i < len(text) {
		fraction := text[i+1:]
		if mark == 0 || text[i] != mark || len(fraction) == 0 || len(fraction) > scale {
			return 0, false
		}
		for _, c := range fraction {
			if !isDigit(c) {
				return 0, false
			}
			value = value*10 + int64(c-'0')
		}
		scale -= len(fraction)
	}
	if negative {
		value = -value
	}
	return value * powersOfTen[scale], true
}
