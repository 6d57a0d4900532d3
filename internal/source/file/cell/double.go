package cell

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"
)

const (
	// doubleDigits is how many decimal digits a double always keeps, and how many Excel and Qlik show.
	doubleDigits = 15
	// A double whose 15 digits end in at least two zeros is taken for a decimal with noise.
	noisyDigits = 13
)

// AppendDouble spells a Double cell.
func AppendDouble(to []byte, value float64) []byte {
	if size := math.Abs(value); size >= 1e21 || size < 1e-9 && size > 0 {
		return strconv.AppendFloat(to, value, 'e', -1, 64)
	}
	return strconv.AppendFloat(to, value, 'f', -1, 64)
}

// denoise returns the decimal that a Double cell stands for, as 48.309999999999995
// does for 48.31. One that stands for none, such as a third, keeps all its digits.
func denoise(buffer, text []byte) (plain []byte, isDecimal bool) {
	if len(text) <= doubleDigits && len(text) > 0 && isDigit(text[len(text)-1]) {
		return text, true
	}
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return text, false
	}
	if value == math.Trunc(value) {
		return AppendDouble(buffer, value), true
	}
	shown := strconv.AppendFloat(buffer, value, 'e', doubleDigits-1, 64)
	rounded, _ := strconv.ParseFloat(string(shown), 64)
	digits := len(bytes.TrimRight(bytes.TrimPrefix(shown[:bytes.IndexByte(shown, 'e')], []byte("-")), "0")) - len(".")
	if digits <= noisyDigits {
		return AppendDouble(buffer, rounded), true
	}
	return AppendDouble(buffer, value), rounded == value && digits < doubleDigits
}

// Excel and Qlik count days from 1899-12-30, with the time of day as the fraction.
const (
	serialOf1970 = 25_569
	firstSerial  = -693_593  // 0001-01-01
	serialEnd    = 2_958_466 // 10000-01-01
	// MicrosPerDay is the length of a serial day.
	MicrosPerDay = secondsPerDay * 1_000_000
)

// IsSerial reports whether a count of days falls in the years 1 to 9999.
func IsSerial(days float64) bool { return days >= firstSerial && days < serialEnd }

// spanMicros rounds to the millisecond where 15 digits cannot tell the difference, and else to the microsecond.
func spanMicros(days float64) int64 {
	whole := math.Floor(days)
	micros := int64((days-whole)*MicrosPerDay + 0.5)
	if millis := (micros + 500) / 1000 * 1000; max(micros-millis, millis-micros) <= 9 {
		micros = millis
	}
	return int64(whole)*MicrosPerDay + micros
}

// SerialMicros returns the microseconds since 1970 of a count of days that IsSerial.
func SerialMicros(days float64) int64 { return spanMicros(days) - serialOf1970*MicrosPerDay }

// AppendSerial spells a count of days as an Exact date, with its time if it has one or is timed.
func AppendSerial(to []byte, days float64, timed bool) []byte {
	micros := SerialMicros(days)
	t := time.UnixMicro(micros).UTC()
	if !timed && micros%MicrosPerDay == 0 {
		return t.AppendFormat(to, time.DateOnly)
	}
	return t.AppendFormat(to, "2006-01-02 15:04:05.999999")
}

// AppendSpan spells a length in days as a Span, and reports whether it is also an Exact time of day.
func AppendSpan(to []byte, days float64) (text []byte, isClock bool) {
	micros := spanMicros(math.Abs(days))
	if days < 0 {
		to = append(to, '-')
	}
	to = fmt.Appendf(to, "%02d", micros/3600e6)
	return time.UnixMicro(micros).UTC().AppendFormat(to, ":04:05.999999"), days >= 0 && micros < MicrosPerDay
}

// parseSpan reads a duration such as -255:10:10.5.
func parseSpan(text []byte) (micros int64, ok bool) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	r := reader{text: text}
	hours, digits := r.number()
	var m moment
	if digits == 0 || digits > 9 || !m.parse(append([]byte("00"), text[digits:]...), "", "") || m.dated || m.nanos%1000 != 0 || !isDigit(text[len(text)-1]) {
		return 0, false
	}
	if micros = (int64(hours)*3600+int64(m.seconds))*1e6 + int64(m.nanos/1000); negative {
		micros = -micros
	}
	return micros, true
}
