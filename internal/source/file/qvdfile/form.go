package qvdfile

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"
	"unicode"

	"tidemark/internal/qvd"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
)

// form is what a symbol is taken for.
type form uint8

const (
	absent form = iota
	// Its text:
	words   // which has no number, and may spell a date
	label   // which its number would lose
	spelled // which is its number, in digits that have no binary noise
	// Its number:
	plain
	date
	timestamp
	clock
	span
	truth
)

// part is which half of a dual a column holds.
type part uint8

const (
	bestPart    part = iota // the number, unless the text says more
	numberFirst             // the number, if there is one
	textPart
	numberPart
)

// column is a field, and how its symbols are read.
type column struct {
	*qvd.Field
	numbers form
	part    part
	binary  bool // the very doubles are wanted
}

// declared returns what the header says that a field's numbers are.
func declared(f *qvd.Field) form {
	switch {
	case f.Type == "TIME":
		return clock
	case f.Type == "INTERVAL":
		return span
	case f.Type == "TIMESTAMP":
		return timestamp
	case f.Type == "DATE", slices.Contains(f.Tags, "$date"):
		return date
	case slices.Contains(f.Tags, "$timestamp"):
		return timestamp
	}
	return plain
}

func (c column) formOf(s *qvd.Symbol) form {
	switch {
	case c.part == textPart && s.HasText:
		return label
	case !s.HasNumber && c.part == numberPart:
		return absent
	case !s.HasNumber:
		return words
	case c.numbers == truth:
		return truth
	case c.numbers != plain && cell.IsSerial(s.Number):
		return c.formOfDays(s)
	case len(s.Text) == 0, c.binary:
		return plain
	}
	if f := formOfDigits(s); f != label {
		return f
	}
	if c.part != bestPart || isFormatted(s, c.Type == "MONEY") {
		return plain
	}
	return formOfLook(s)
}

func (c column) formOfDays(s *qvd.Symbol) form {
	switch withinDay := s.Number >= 0 && s.Number < 1; {
	case c.numbers == clock && !withinDay:
		return timestamp // Qlik's Time() hides the date, and keeps it
	case c.numbers == timestamp && withinDay && cell.ClassOf(string(s.Text)) == cell.Clock:
		return clock
	case c.numbers == timestamp && textIsFiner(s, time.DateOnly+" "+time.TimeOnly, cell.SerialMicros(s.Number)):
		return spelled
	case c.numbers == clock && textIsFiner(s, time.TimeOnly, cell.SerialMicros(s.Number)):
		return spelled
	}
	return c.numbers
}

// textIsFiner reports whether a dual's text has the microseconds that are lost as its number is rounded to a millisecond.
func textIsFiner(s *qvd.Symbol, layout string, micros int64) bool {
	if digits := len(s.Text) - len(layout) - len("."); digits <= 3 || digits > 6 || micros%1000 != 0 || s.Text[len(layout)] != '.' {
		return false
	}
	shown, err := time.Parse(layout, string(s.Text))
	if layout == time.TimeOnly {
		shown = shown.AddDate(1899, 11, 29) // day zero
	}
	return err == nil && shown.Sub(time.UnixMicro(micros)).Abs() <= 10*time.Microsecond
}

// formOfDigits knows a dual whose text is its number as a program would write it, so not 007 or 845E84.
func formOfDigits(s *qvd.Symbol) form {
	digits := bytes.TrimPrefix(s.Text, []byte("-"))
	point, exponent := false, false
	for i, c := range digits {
		switch {
		case c == '.' && i+1 < len(digits):
			point = true
		case c|0x20 == 'e' && i+1 < len(digits) && (point || digits[i+1] < '0'):
			exponent = true
		case !isDigit(c) && !exponent:
			return label
		}
	}
	value, err := strconv.ParseFloat(string(s.Text), 64)
	switch {
	case err != nil, hasLeadingZero(digits), math.Abs(value-s.Number) > math.Abs(value)*1e-14:
		return label
	case exponent, point && len(digits) > 16:
		return plain
	}
	return spelled
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func hasLeadingZero(digits []byte) bool {
	return len(digits) > 1 && digits[0] == '0' && isDigit(digits[1])
}

// isFormatted reports whether a dual's text only displays its number, as $1,234.50 and 12% do.
func isFormatted(s *qvd.Symbol, money bool) bool {
	text := bytes.TrimFunc(s.Text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Sc, r) || r == '-' || r == '\u2212' || r == '(' || r == ')' || r == '%' || money && (unicode.IsLetter(r) || r == '.')
	})
	shown, decimals := 0.0, 0
	for _, r := range string(text) {
		switch {
		case r >= '0' && r <= '9':
			shown, decimals = shown*10+float64(r-'0'), decimals+1
		case r == '.' || r == ',':
			decimals = 0
		case !unicode.IsSpace(r) && r != '\'' && r != '\u2019':
			return false
		}
	}
	size := math.Abs(s.Number)
	if bytes.IndexByte(s.Text, '%') >= 0 {
		size *= 100
	}
	isShown := func(size float64) bool { return math.Abs(size-shown) <= 0.5+1e-6 }
	// The last mark may stand before decimals, or between thousands.
	return len(text) > 0 && !hasLeadingZero(text) && shown < 1e15 && (isShown(size) || isShown(size*math.Pow10(decimals)))
}

var clockLook = regexp.MustCompile(`^\d\d?:\d\d`)

// formOfLook knows a date or time that only its text marks as one.
func formOfLook(s *qvd.Symbol) form {
	switch class := cell.ClassOf(string(s.Text)); {
	case class == cell.Moment && cell.IsSerial(s.Number):
		// The number of Dual('2024-03-25', 1) is no day.
		if year := cell.AppendSerial(nil, s.Number, false)[2:4]; !bytes.Contains(s.Text, year) || math.Abs(s.Number) < 1000 {
			return label
		}
		if bytes.IndexByte(s.Text, ':') >= 0 {
			return timestamp
		}
		return date
	case s.Number >= 0 && s.Number < 1 && clockLook.Match(s.Text):
		return clock
	}
	return label
}

// spell returns a symbol as a cell, whose text may lie in the buffer.
func spell(s *qvd.Symbol, f form, buffer *[]byte) format.Cell {
	kind := cell.Exact
	switch to := (*buffer)[:0]; f {
	case absent:
		return format.Cell{}
	case words:
		return format.Cell{Text: s.Text, Kind: cell.String, Quoted: len(s.Text) == 0}
	case label:
		return format.Cell{Text: s.Text, Kind: cell.Label, Quoted: len(s.Text) == 0}
	case spelled:
		return format.Cell{Text: s.Text, Kind: kind}
	case date, timestamp:
		*buffer = cell.AppendSerial(to, s.Number, f == timestamp)
	case clock, span:
		var isClock bool
		if *buffer, isClock = cell.AppendSpan(to, s.Number); f == span || !isClock {
			kind = cell.Span
		}
	default:
		number := s.Number
		if f == truth && number == -1 { // Qlik's true
			number = 1
		}
		*buffer, kind = cell.AppendDouble(to, number), cell.Double
	}
	return format.Cell{Text: *buffer, Kind: kind}
}
