// Package cell turns cells of text into typed values, for every format that
// has such cells. Evidence gathers what a column's cells look like, a Need
// chooses the type that holds them all, and a Parser converts them.
package cell

import (
	"fmt"
	"strings"
)

// Order is how a date such as 03/04/2024 is read. Empty means not settled.
type Order string

// The orders.
const (
	DayFirst   Order = "day first"
	MonthFirst Order = "month first"
)

// Mark separates a number from its fraction. Empty means not settled.
type Mark string

// The marks.
const (
	Point Mark = "."
	Comma Mark = ","
)

// Style settles the spellings that can be read in two ways.
type Style struct {
	Decimal Mark  `json:"decimal,omitempty"`
	Order   Order `json:"order,omitempty"`
}

// Rules are what the user has said about a column's cells.
type Rules struct {
	Style
	// Declared cells have a type from `types`, so `007` is a number rather than a code.
	Declared bool
	layout   string // date_format, as package time spells it
	// Of the cells of a kind: 1E5 is a number; numbers and booleans are not what they look like.
	exponents, strings bool
}

var (
	strftimeFields = strings.NewReplacer("%Y", "2006", "%y", "06", "%m", "01", "%-m", "1", "%d", "02", "%-d", "2",
		"%e", "_2", "%j", "002", "%b", "Jan", "%B", "January", "%a", "Mon", "%A", "Monday", "%H", "15", "%I", "03",
		"%M", "04", "%S", "05", ".%f", "", "%p", "PM", "%z", "Z0700", "%F", "2006-01-02", "%T", "15:04:05")
	// A time in this spelling comes first, since its minutes look like a month.
	letterFields = strings.NewReplacer("HH:MM", "%H:%M", "HHMM", "%H%M", "SS", "%S", "YYYY", "%Y", "YY", "%y",
		"MMMM", "%B", "MMM", "%b", "MM", "%m", "M", "%-m", "DD", "%d", "D", "%-d")
)

// NewRules reads the options `decimal` and `date_format`, which may be empty.
func NewRules(decimal, dateFormat string) (Rules, error) {
	rules := Rules{Style: Style{Decimal: Mark(decimal)}}
	if decimal != "" && rules.Decimal != Point && rules.Decimal != Comma {
		return rules, fmt.Errorf("`decimal` is %q; write \".\" or \",\"", decimal)
	}
	if dateFormat == "" {
		return rules, nil
	}
	pattern := dateFormat
	if !strings.Contains(pattern, "%") {
		pattern = letterFields.Replace(strings.ToUpper(pattern))
	}
	rules.layout = strftimeFields.Replace(pattern)
	if strings.Contains(rules.layout, "%") || !strings.Contains(rules.layout, "06") {
		return rules, fmt.Errorf("`date_format` is %q; write a whole date such as \"%%d/%%m/%%Y\" or \"MM/DD/YYYY\"", dateFormat)
	}
	pattern = strings.ReplaceAll(pattern, "%-", "%")
	switch {
	case strings.HasPrefix(pattern, "%d"), strings.HasPrefix(pattern, "%e"):
		rules.Order = DayFirst
	case strings.HasPrefix(pattern, "%m"):
		rules.Order = MonthFirst
	}
	return rules, nil
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// is compares a cell with a word, letter case aside.
func is(text []byte, word string) bool {
	return len(text) == len(word) && strings.EqualFold(string(text), word)
}

// parseBool takes true and false, and in a declared column their usual stand-ins.
func parseBool(text []byte, declared bool) (value, ok bool) {
	switch {
	case is(text, "true"), declared && (is(text, "1") || is(text, "t") || is(text, "y") || is(text, "yes")):
		return true, true
	case is(text, "false"), declared && (is(text, "0") || is(text, "f") || is(text, "n") || is(text, "no")):
		return false, true
	}
	return false, false
}
