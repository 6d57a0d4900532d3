package sqlread

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"tidemark/internal/schema"
)

// Spelling is how a server prints a column.
type Spelling struct {
	Natural schema.Type // the column's type before `types`
	Scale   int         // the decimals of a number, or of a time's seconds
}

// Append appends a value of the mart as the server would print the column. Where
// the two differ, a row is only read again. What must hold is that the text,
// if the server does print it, is read as this value.
func (s Spelling) Append(to []byte, v *schema.Vector, row int) []byte {
	switch t := v.Type; {
	case t.Width() == 0:
		return append(to, v.Bytes(row)...)
	case t.Kind == schema.Uint64:
		return Rescaled(strconv.AppendUint(to, uint64(v.Int(row)), 10), 0, s.Scale)
	case t.IsExactNumber(), t.Kind == schema.Bool:
		return Rescaled(appendDecimal(to, v, row), t.Scale, s.Scale)
	case t.IsFloat():
		digits := strconv.FormatFloat(Float(v, row), 'f', -1, 8*t.Width())
		_, decimals, _ := strings.Cut(digits, ".")
		return Rescaled(append(to, digits...), len(decimals), s.Scale)
	case t.Kind == schema.Date:
		return s.appendMoment(to, time.Unix(v.Int(row)*24*60*60, 0))
	case t.Kind == schema.TimestampNS:
		return s.appendMoment(to, time.Unix(0, v.Int(row)))
	case t.IsMoment():
		return s.appendMoment(to, time.UnixMicro(v.Int(row)))
	case t.Kind == schema.Time:
		return s.appendSpan(to, v.Int(row))
	case t.Kind == schema.Interval:
		micros, _ := v.Int128(row)
		return s.appendSpan(to, micros)
	}
	high, low := v.Int128(row)
	return append(to, uuid.UUID(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(high)^1<<63), low)).String()...)
}

// Float returns a value of either kind of float.
func Float(v *schema.Vector, row int) float64 {
	if v.Type.Kind == schema.Float32 {
		return float64(math.Float32frombits(uint32(v.Int(row))))
	}
	return math.Float64frombits(uint64(v.Int(row)))
}

// appendDecimal appends an exact number with its type's scale.
func appendDecimal(to []byte, v *schema.Vector, row int) []byte {
	var buffer [48]byte
	var digits []byte
	if v.Type.Width() < 16 {
		digits = strconv.AppendInt(buffer[:0], v.Int(row), 10)
	} else if high, low := v.Int128(row); high == int64(low)>>63 {
		digits = strconv.AppendInt(buffer[:0], int64(low), 10)
	} else {
		n := big.NewInt(high)
		digits = n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(low)).Append(nil, 10)
	}
	scale := v.Type.Scale
	if scale == 0 {
		return append(to, digits...)
	}
	if digits[0] == '-' {
		to, digits = append(to, '-'), digits[1:]
	}
	if whole := len(digits) - scale; whole > 0 {
		return append(append(append(to, digits[:whole]...), '.'), digits[whole:]...)
	}
	return append(append(append(to, "0."...), zeros[:scale-len(digits)]...), digits...)
}

const zeros = "00000000000000000000000000000000000000"

// Rescaled takes text that ends in some decimals to the wanted number, as far as adding or dropping zeros can.
func Rescaled(text []byte, decimals, wanted int) []byte {
	if decimals == 0 && wanted > 0 {
		text = append(text, '.')
	}
	if decimals <= wanted {
		return append(text, zeros[:min(wanted-decimals, len(zeros))]...)
	}
	for ; decimals > wanted && text[len(text)-1] == '0'; decimals-- {
		text = text[:len(text)-1]
	}
	return bytes.TrimSuffix(text, []byte("."))
}

func appendPair(to []byte, separator byte, n int) []byte {
	return append(to, separator, byte('0'+n/10), byte('0'+n%10))
}

func (s Spelling) appendMoment(to []byte, t time.Time) []byte {
	t = t.UTC()
	year, month, day := t.Date()
	to = append(to, byte('0'+year/1000), byte('0'+year/100%10), byte('0'+year/10%10), byte('0'+year%10))
	to = appendPair(appendPair(to, '-', int(month)), '-', day)
	hour, minute, second := t.Clock()
	if kind := s.Natural.Kind; kind != schema.Timestamp && kind != schema.TimestampTZ && hour+minute+second+t.Nanosecond() == 0 {
		return to
	}
	return s.appendFraction(appendPair(appendPair(appendPair(to, ' ', hour), ':', minute), ':', second), t.Nanosecond())
}

func (s Spelling) appendSpan(to []byte, micros int64) []byte {
	if micros < 0 {
		to, micros = append(to, '-'), -micros
	}
	seconds := micros / 1e6
	return s.appendFraction(fmt.Appendf(to, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60), int(micros%1e6)*1000)
}

func (s Spelling) appendFraction(to []byte, nanos int) []byte {
	if nanos == 0 {
		return Rescaled(to, 0, s.Scale)
	}
	point := len(to)
	to = strconv.AppendInt(to, 1e9+int64(nanos), 10)
	to[point] = '.'
	return Rescaled(to, 9, s.Scale)
}
