package cell

import "strings"

// Habit is what a format suggests about a number such as 1.234 or 1,234.
type Habit uint8

// The habits.
const (
	PlainPoints Habit = iota // 1.234 has a fraction; 1,234 is open
	Points                   // the point is the decimal mark, as beside commas
	NoHabit                  // both are open, as beside semicolons
)

// Proves returns the style that the column's own cells leave no doubt about.
func (e *Evidence) Proves(habit Habit) Style {
	var style Style
	if e.IsText() {
		return style
	}
	switch only := e.Marks.Only; {
	case only[0] != nil && only[1] == nil:
		style.Decimal = Point
	// With no fraction in sight, 10.200.100 is as likely an address or a version.
	case only[1] != nil && only[0] == nil && (e.CommaFraction || habit == NoHabit):
		style.Decimal = Comma
	}
	switch only := e.Orders.Only; {
	case only[0] != nil && only[1] == nil:
		style.Order = DayFirst
	case only[1] != nil && only[0] == nil:
		style.Order = MonthFirst
	}
	return style
}

// Suggests returns the style in which such cells are usually written, if any.
func (e *Evidence) Suggests(habit Habit) Style {
	var style Style
	if habit == Points || habit == PlainPoints && !e.CommaFraction {
		style.Decimal = Point
	}
	if !e.Undotted {
		style.Order = DayFirst
	}
	return style
}

// Bearing returns the part of a style that some cell depends on.
func (e *Evidence) Bearing(style Style) Style {
	if e.Marks == (Choice{}) {
		style.Decimal = ""
	}
	if e.Orders == (Choice{}) {
		style.Order = ""
	}
	return style
}

// Or fills what a style leaves open from another.
func (s Style) Or(other Style) Style {
	if s.Decimal == "" {
		s.Decimal = other.Decimal
	}
	if s.Order == "" {
		s.Order = other.Order
	}
	return s
}

// Agreed returns what some of the styles settle and none contradicts.
func Agreed(styles ...Style) Style {
	var first Style
	for _, style := range styles {
		first = first.Or(style)
	}
	for _, style := range styles {
		if style.Decimal != "" && style.Decimal != first.Decimal {
			first.Decimal = ""
		}
		if style.Order != "" && style.Order != first.Order {
			first.Order = ""
		}
	}
	return first
}

// String describes a style for the user.
func (s Style) String() string {
	parts := []string{map[Mark]string{Point: "a decimal point", Comma: "a decimal comma"}[s.Decimal]}
	if s.Order != "" {
		parts = append(parts, "the "+string(s.Order))
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}
