package qvd

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"tidemark/internal/schema"
)

// A value is a number only where a double holds it, and else its text alone:
// Qlik takes two duals with the same number for one value.
const (
	exactInteger = 1 << 53
	exactDigits  = 15
	// Within this many days of 1899-12-30, a double holds a timestamp's microseconds. Beyond, it holds milliseconds.
	exactDays = 1 << 16

	unixDays      = 25569 // from 1899-12-30 to 1970-01-01
	secondsPerDay = 86_400
)

func (c *column) addText(text []byte) {
	c.hasText = true
	c.beyondASCII = c.beyondASCII || slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf })
	c.symbols = append(append(append(room(c.symbols, len(text)+2), textFlag), text...), 0)
}

// addNumber adds a dual, unless text is nil.
func (c *column) addNumber(number float64, text []byte) {
	var flag byte
	if c.symbols = room(c.symbols, len(text)+10); text != nil {
		flag = textFlag
	}
	c.hasNumber, c.hasFraction = true, c.hasFraction || number != math.Trunc(number)
	if math.Abs(number) <= math.MaxInt32 && math.Float64bits(number) == math.Float64bits(float64(int32(number))) {
		c.symbols = binary.LittleEndian.AppendUint32(append(c.symbols, flag|integerFlag), uint32(int32(number)))
	} else {
		c.symbols = binary.LittleEndian.AppendUint64(append(c.symbols, flag|doubleFlag), math.Float64bits(number))
	}
	if text != nil {
		c.symbols = append(append(c.symbols, text...), 0)
	}
}

// addSpelled adds a symbol that ends in this text.
func (c *column) addSpelled(text []byte) {
	if !c.Type.IsExactNumber() {
		c.addText(text)
		return
	}
	number, _ := strconv.ParseFloat(string(text), 64)
	digits := bytes.Trim(text, "-0.")
	if count := len(digits) - bytes.Count(digits, []byte(".")); math.Abs(number) < exactInteger && (count <= exactDigits || c.Type.Scale == 0) {
		c.addNumber(number, text)
	} else {
		c.addText(text)
	}
}

// addValue adds a value of fixed width, as schema.Vector.Int gives it.
func (c *column) addValue(value int64) {
	text := c.scratch[:0]
	switch c.Type.Kind {
	case schema.Bool:
		c.addNumber(float64(-value), strconv.AppendBool(text, value != 0)) // Qlik's true is -1
	case schema.Float32: // as it is displayed, which gives the same float again
		number, _ := strconv.ParseFloat(strconv.FormatFloat(float64(math.Float32frombits(uint32(value))), 'g', -1, 32), 64)
		c.addFloat(number)
	case schema.Float64:
		c.addFloat(math.Float64frombits(uint64(value)))
	case schema.Decimal:
		c.scratch = appendDecimal(text, value, c.Type.Scale)
		c.addSpelled(c.scratch)
	case schema.Time:
		if text = time.UnixMicro(value).UTC().AppendFormat(text, "15:04:05.999999"); value == secondsPerDay*1e6 {
			text = []byte("24:00:00")
		}
		c.addNumber(float64(value)/(secondsPerDay*1e6), text)
	case schema.Date:
		c.addMoment(value, math.MaxInt32, time.Unix(value*secondsPerDay, 0))
	case schema.Timestamp, schema.TimestampTZ:
		c.addMoment(value, math.MaxInt64, time.UnixMicro(value))
	case schema.TimestampNS:
		c.addMoment(value, math.MaxInt64, time.Unix(0, value))
	default:
		if value > -exactInteger && value < exactInteger {
			c.addNumber(float64(value), nil)
		} else {
			c.addText(strconv.AppendInt(text, value, 10))
		}
	}
}

func (c *column) addFloat(number float64) {
	switch {
	case math.IsNaN(number):
		c.addText([]byte("nan"))
	case math.IsInf(number, 1):
		c.addText([]byte("inf"))
	case math.IsInf(number, -1):
		c.addText([]byte("-inf"))
	default:
		c.addNumber(number, nil)
	}
}

// appendDecimal takes at most 18 digits.
func appendDecimal(text []byte, unscaled int64, scale int) []byte {
	if unscaled < 0 {
		text, unscaled = append(text, '-'), -unscaled
	}
	unit := int64(math.Pow10(scale))
	if text = strconv.AppendInt(text, unscaled/unit, 10); scale > 0 {
		point := len(text)
		text = strconv.AppendInt(text, unit+unscaled%unit, 10) // the leading 1 keeps the zeros, and gives way to the point
		text[point] = '.'
	}
	return text
}

func (c *column) addMoment(value, infinity int64, moment time.Time) {
	moment = moment.UTC()
	days := math.Floor(float64(moment.Unix()) / secondsPerDay)
	hour, minute, second := moment.Clock()
	nanos, year := moment.Nanosecond(), moment.Year()
	text := moment.AppendFormat(c.scratch[:0], time.RFC3339Nano) // the one layout that Go writes without parsing it
	at := bytes.IndexByte(text, 'T')
	if c.scratch, text[at] = text, ' '; c.Type.Kind == schema.Date {
		text = text[:at]
	}
	switch text = bytes.TrimSuffix(text, []byte("Z")); {
	case value == infinity:
		c.addText([]byte("infinity"))
	case value == -infinity:
		c.addText([]byte("-infinity"))
	case year < 1:
		c.addText(fmt.Appendf(nil, "%04d-%s (BC)%s", 1-year, moment.Format("01-02"), text[at:]))
	case year > 9999, nanos%1e3 != 0, nanos%1e6 != 0 && math.Abs(days+unixDays) >= exactDays:
		c.addText(text)
	default:
		c.addNumber(days+unixDays+(float64((hour*60+minute)*60+second)*1e9+float64(nanos))/(secondsPerDay*1e9), text)
	}
}
