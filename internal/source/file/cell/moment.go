package cell

import (
	"strings"
	"time"
)

const (
	secondsPerDay = 24 * 60 * 60
	// Two-digit years from this one on are in the 1900s, as in POSIX and package time.
	pivotYear = 69
	// The days on which every moment fits a TIMESTAMP_NS.
	maxNanosecondDays = 106_750
)

// moment is a date, a time of day or both, and how it was written.
type moment struct {
	days, seconds, nanos int // since 1970, since midnight, since the second
	offset               int // seconds east of UTC

	dated, timed, zoned bool
	ordered             bool // its reading depends on the order of day and month
	dotted              bool // 03.04.2024, which is day first wherever it is usual
}

func (m *moment) unix() int64 { return int64(m.days)*secondsPerDay + int64(m.seconds-m.offset) }

// parse reads the user's layout, if any, and the usual spellings.
func (m *moment) parse(text []byte, order Order, layout string) bool {
	*m = moment{}
	if layout != "" && m.parseLayout(text, layout) {
		return true
	}
	r := reader{text: text}
	if days, ok := parseISODate(text); ok {
		m.days, m.dated, r.at = days, true, len("2006-01-02")
	} else if !m.takeDate(&r, order) {
		r.at = 0
		// 3:45 is as likely a duration or a ratio.
		return len(text) > len("3:45") && m.takeTime(&r) && r.done()
	}
	if r.done() {
		return true
	}
	if r.take(','); !r.take(' ') && !r.take('T') || !m.takeTime(&r) {
		return false
	}
	return r.done() || m.takeZone(&r) && r.done()
}

func (m *moment) parseLayout(text []byte, layout string) bool {
	t, err := time.Parse(layout, string(text))
	if err != nil {
		return false
	}
	hour, minute, second := t.Clock()
	m.seconds, m.nanos = (hour*60+minute)*60+second, t.Nanosecond()
	m.timed, m.zoned = strings.Contains(layout, "04") || m.seconds > 0, strings.Contains(layout, "Z07")
	_, m.offset = t.Zone()
	return m.setDate(t.Year(), int(t.Month()), t.Day())
}

// parseISODate is the quick way to the days of text that starts like 2024-03-25.
func parseISODate(text []byte) (days int, ok bool) {
	if len(text) < 10 || text[4] != '-' || text[7] != '-' {
		return 0, false
	}
	y0, y1, y2, y3 := text[0]-'0', text[1]-'0', text[2]-'0', text[3]-'0'
	m0, m1, d0, d1 := text[5]-'0', text[6]-'0', text[8]-'0', text[9]-'0'
	if max(uint(y0), uint(y1), uint(y2), uint(y3), uint(m0), uint(m1), uint(d0), uint(d1)) > 9 {
		return 0, false
	}
	return civilDays(int(y0)*1000+int(y1)*100+int(y2)*10+int(y3), int(m0*10+m1), int(d0*10+d1))
}

var daysBeforeMonth = [14]int{0, 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// civilDays counts days since 1970. Unlike time.Date it refuses a day that does not exist.
func civilDays(year, month, day int) (days int, ok bool) {
	if year < 1 || month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	if day > daysBeforeMonth[month+1]-daysBeforeMonth[month] &&
		(month != 2 || day != 29 || year%4 != 0 || year%100 == 0 && year%400 != 0) {
		return 0, false
	}
	const daysBefore1970 = 719_162
	past := uint(year - 1) // the years whose leap day has passed
	if month > 2 {
		past++
	}
	return (year-1)*365 + int(past/4-past/100+past/400) + daysBeforeMonth[month] + day - 1 - daysBefore1970, true
}

func (m *moment) setDate(year, month, day int) bool {
	m.days, m.dated = civilDays(year, month, day)
	return m.dated
}

func (m *moment) takeDate(r *reader, order Order) bool {
	first, firstDigits := r.field()
	separator := r.separator()
	second, secondDigits := r.field()
	if separator == 0 || r.separator() != separator {
		return false
	}
	third, thirdDigits := r.number()
	if first == 0 || second == 0 || secondDigits > 2 || separator == ' ' && firstDigits > 0 && secondDigits > 0 {
		return false
	}
	switch {
	case firstDigits == 4:
		return thirdDigits <= 2 && m.setDate(first, second, third)
	case firstDigits > 2 || thirdDigits != 2 && thirdDigits != 4:
		return false
	case thirdDigits == 2 && third >= pivotYear:
		third += 1900
	case thirdDigits == 2:
		third += 2000
	}
	switch {
	case firstDigits == 0:
		return secondDigits > 0 && m.setDate(third, first, second)
	case secondDigits == 0:
		return m.setDate(third, second, first)
	case thirdDigits == 2 && (separator == '-' || separator == '.' && firstDigits+secondDigits < 4):
		return false // 12-03-25 and 1.2.10 are as likely a code and a version
	}
	m.ordered, m.dotted = first != second, separator == '.' && thirdDigits == 4
	if order == MonthFirst {
		first, second = second, first
	}
	return (order != "" || !m.ordered) && m.setDate(third, second, first)
}

func (m *moment) takeTime(r *reader) bool {
	hour, digits := r.number()
	if digits < 1 || digits > 2 || !r.take(':') {
		return false
	}
	minute, digits := r.number()
	second := 0
	if digits == 2 && r.take(':') {
		if second, digits = r.number(); r.take('.') || r.take(',') {
			fraction, places := r.number()
			if places < 1 || places > 9 {
				return false
			}
			m.nanos = fraction * int(powersOfTen[9-places])
		}
	}
	before := r.at
	r.take(' ')
	switch half := r.word(); {
	case is(half, "am") && hour <= 12:
		hour %= 12
	case is(half, "pm") && hour <= 12:
		hour = hour%12 + 12
	default:
		r.at = before
	}
	m.seconds, m.timed = (hour*60+minute)*60+second, true
	return digits == 2 && hour < 24 && minute < 60 && second < 60
}

func (m *moment) takeZone(r *reader) bool {
	m.zoned = true
	r.take(' ')
	if name := r.word(); len(name) > 0 {
		return is(name, "z") || is(name, "utc") || is(name, "gmt")
	}
	west := r.take('-')
	if !west && !r.take('+') {
		return false
	}
	hours, digits := r.number()
	minutes := 0
	if digits == 4 {
		hours, minutes, digits = hours/100, hours%100, 2
	} else if digits == 2 && r.take(':') {
		minutes, digits = r.number()
	}
	if m.offset = (hours*60 + minutes) * 60; west {
		m.offset = -m.offset
	}
	return digits == 2 && hours < 16 && minutes < 60
}

// reader steps through a cell.
type reader struct {
	text []byte
	at   int
}

func (r *reader) done() bool { return r.at == len(r.text) }

func (r *reader) take(c byte) bool {
	found := r.at < len(r.text) && r.text[r.at] == c
	if found {
		r.at++
	}
	return found
}

func (r *reader) number() (value, digits int) {
	for ; r.at < len(r.text) && isDigit(r.text[r.at]) && digits < 10; r.at++ {
		value, digits = value*10+int(r.text[r.at]-'0'), digits+1
	}
	return value, digits
}

func (r *reader) word() []byte {
	start := r.at
	for r.at < len(r.text) && r.text[r.at]|0x20-'a' < 26 {
		r.at++
	}
	return r.text[start:r.at]
}

// field reads a number, or a month's name, which has no digits. Anything else is 0.
func (r *reader) field() (value, digits int) {
	word := r.word()
	if len(word) == 0 {
		return r.number()
	}
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); is(word, name) || is(word, name[:3]) || month == time.September && is(word, "sept") {
			return int(month), 0
		}
	}
	return 0, 0
}

// separator reads what stands between a date's fields. A comma or point before
// a space counts as the space.
func (r *reader) separator() byte {
	if r.done() {
		return 0
	}
	c := r.text[r.at]
	r.at++
	switch {
	case (c == ',' || c == '.') && r.take(' '):
		return ' '
	case c == '-' || c == '/' || c == '.' || c == ' ':
		return c
	}
	return 0
}
