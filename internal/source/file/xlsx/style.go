package xlsx

import (
	"encoding/xml"
	"math"
	"regexp"
	"strconv"
	"strings"

	"tidemark/internal/source/file/cell"
)

// style is what a cell's number format says that its number is.
type style struct {
	date, time, elapsed bool
	digits              uint8 // of a code that is shown with leading zeros, as by 00000
}

// builtIn has the formats of dates and times that a file need not spell out
// (ECMA-376 part 1, 18.8.30), with those of East Asian and Thai editions.
func builtIn(id int) style {
	switch {
	case id == 22, id == 77:
		return style{date: true, time: true}
	case id == 46, id == 79:
		return style{elapsed: true}
	case id >= 18 && id <= 21, id >= 32 && id <= 33, id >= 45 && id <= 47, id >= 75 && id <= 80:
		return style{time: true}
	}
	return style{date: id >= 14 && id <= 17 || id >= 27 && id <= 36 || id >= 50 && id <= 58 || id >= 71 && id <= 81}
}

var (
	literals    = regexp.MustCompile(`"[^"]*"|[\\_*].|general|am/pm|a/p`)
	elapsedTime = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	modifiers   = regexp.MustCompile(`\[[^\]]*\]`) // such as [Red] and [$-409]
)

func styleOf(code string) style {
	if len(code) > 1 && len(code) <= 20 && strings.Trim(code, "0") == "" {
		return style{digits: uint8(len(code))}
	}
	code = literals.ReplaceAllString(strings.ToLower(code), "")
	if elapsedTime.MatchString(code) {
		return style{elapsed: true}
	}
	code, _, _ = strings.Cut(modifiers.ReplaceAllString(code, ""), ";")
	timed := strings.ContainsAny(code, "hs")
	return style{time: timed, date: strings.ContainsAny(code, "yd") || !timed && strings.Contains(code, "m")}
}

func (a *archive) readStyles(name string) (styles []style, err error) {
	custom, section := map[string]style{}, ""
	err = a.each(name, func(e xml.StartElement) error {
		switch id := attribute(e, "numFmtId"); e.Name.Local {
		case "numFmts", "cellXfs", "cellStyleXfs", "dxfs":
			section = e.Name.Local
		case "numFmt":
			if section == "numFmts" {
				custom[id] = styleOf(attribute(e, "formatCode"))
			}
		case "xf":
			s, found := custom[id]
			if number, _ := strconv.Atoi(id); !found {
				s = builtIn(number)
			}
			if section == "cellXfs" {
				styles = append(styles, s)
			}
		}
		return nil
	})
	return styles, err
}

const (
	daysTo1904 = 1462
	// The 1900 system has a 29 February 1900, and so counts the days before it from a day later.
	falseLeapDay = 60
)

// appendNumber spells a number as what its style makes of it.
func (s style) appendNumber(to []byte, number float64, is1904 bool) ([]byte, cell.Kind) {
	if s.date || s.time || s.elapsed {
		const millisPerDay = cell.MicrosPerDay / 1000 // Excel's finest step
		number = math.Round(number*millisPerDay) / millisPerDay
	}
	days := number
	if is1904 {
		days += daysTo1904
	} else if number >= 0 && number < falseLeapDay {
		days++
	}
	switch day := math.Floor(number); {
	case s.digits > 0 && number >= 0 && number == day && number < 1e15:
		digits := strconv.FormatInt(int64(number), 10)
		return append(append(to, strings.Repeat("0", max(int(s.digits)-len(digits), 0))...), digits...), cell.Label
	case s == style{digits: s.digits}, !cell.IsSerial(days):
		return cell.AppendDouble(to, number), cell.Double
	case s.elapsed, !s.date && day <= falseLeapDay, s.time && !is1904 && day == 0 && number > 0:
		to, isClock := cell.AppendSpan(to, number)
		if isClock && !s.elapsed {
			return to, cell.Exact
		}
		return to, cell.Span
	case !is1904 && day == 0: // what a formula makes of an empty date
		return append(to, "1900-01-00"...), cell.Fault
	case !is1904 && day == falseLeapDay:
		return append(to, "1900-02-29"...), cell.Fault
	}
	return cell.AppendSerial(to, days, s.time), cell.Exact
}
