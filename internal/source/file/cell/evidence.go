package cell

import "cmp"

// maxShown is the most bytes of a cell that a message quotes.
const maxShown = 60

// Sighting is a cell to name in a message. At is its row's place in the file.
type Sighting struct {
	Text string
	At   int64
}

// Sight copies the start of a cell.
func Sight(text []byte, at int64) *Sighting {
	if len(text) > maxShown {
		return &Sighting{string(text[:maxShown]) + "…", at}
	}
	return &Sighting{string(text), at}
}

// Choice gathers the cells that bear on a spelling with two readings: point or
// comma, and day first or month first.
type Choice struct {
	Only   [2]*Sighting // the first cell that has only this reading
	Either *Sighting    // the first cell whose two readings differ
	needs  [2]Need
}

// note takes a cell's need under each reading, which is Text where it has none.
func (c *Choice) note(first, second Need, text []byte, at int64) {
	c.needs = [2]Need{c.needs[0].With(first), c.needs[1].With(second)}
	seen := &c.Either
	if second.Class == Text {
		seen = &c.Only[0]
	} else if first.Class == Text {
		seen = &c.Only[1]
	}
	if *seen == nil {
		*seen = Sight(text, at)
	}
}

func (c *Choice) merge(later *Choice) {
	c.Either = cmp.Or(c.Either, later.Either)
	for i := range c.Only {
		c.Only[i], c.needs[i] = cmp.Or(c.Only[i], later.Only[i]), c.needs[i].With(later.needs[i])
	}
}

// Evidence is what the cells of one column of one file look like.
type Evidence struct {
	Marks  Choice // Point, Comma
	Orders Choice // DayFirst, MonthFirst
	// CommaFraction reports a cell that has a fraction after a comma, and
	// Undotted a date in need of an order that is not spelled like 03.04.2024.
	CommaFraction, Undotted bool

	need          Need // of the cells that have one reading
	typed, strays int  // cells that are not text, and that are
	stray         *Sighting
}

// enoughStrays is the number of text cells after which a column is plainly text.
const enoughStrays = 10

// Observe takes a cell that is not empty.
func (e *Evidence) Observe(text []byte, at int64, rules *Rules) {
	if e.strays >= enoughStrays {
		return
	}
	if e.observeTyped(text, at, rules) {
		e.typed++
		return
	}
	e.addStray(text, at)
}

func (e *Evidence) add(need Need) { e.need, e.typed = e.need.With(need), e.typed+1 }

func (e *Evidence) addStray(text []byte, at int64) {
	if e.strays++; e.stray == nil {
		e.stray = Sight(text, at)
	}
	e.need.Class = Text
}

func (e *Evidence) observeTyped(text []byte, at int64, rules *Rules) bool {
	// Under a layout such as %Y%m%d a date looks like a number, and a number may look like a date.
	if m := (moment{}); rules.layout != "" && m.parseLayout(text, rules.layout) {
		e.need = e.need.With(m.need())
		return true
	}
	if e.observeNumber(text, at, rules) || e.observeMoment(text, at) {
		return true
	}
	if _, ok := parseBool(text, false); ok && !rules.strings {
		e.need = e.need.With(Need{Class: Bool})
		return true
	}
	if len(text) >= len("infinity") && infinity(text) != 0 {
		e.need.traits |= infinite
		return true
	}
	return false
}

func (e *Evidence) observeNumber(text []byte, at int64, rules *Rules) bool {
	var n number
	declared, unclear := rules.Declared || rules.exponents, clearNumber.onlyIf(rules.strings)
	point, comma := Need{Class: Text}, Need{Class: Text}
	if n.parse(text, Point, declared) {
		if point = n.need().without(unclear); !n.styled {
			e.need = e.need.With(point)
			return true
		}
	}
	if n.parse(text, Comma, declared) {
		comma, e.CommaFraction = n.need().without(unclear), e.CommaFraction || n.fraction
	} else if point.Class == Text {
		return false
	}
	e.Marks.note(point, comma, text, at)
	return true
}

func (e *Evidence) observeMoment(text []byte, at int64) bool {
	var m moment
	day, month := Need{Class: Text}, Need{Class: Text}
	if m.parse(text, DayFirst, "") {
		if day = m.need(); !m.ordered {
			e.need = e.need.With(day)
			return true
		}
	}
	if !m.ordered {
		return false
	}
	if m.parse(text, MonthFirst, "") {
		month = m.need()
	} else if day.Class == Text {
		return false
	}
	e.Undotted = e.Undotted || !m.dotted
	e.Orders.note(day, month, text, at)
	return true
}

// Merge adds the evidence of a later part of the file.
func (e *Evidence) Merge(later *Evidence) {
	e.Marks.merge(&later.Marks)
	e.Orders.merge(&later.Orders)
	e.CommaFraction, e.Undotted = e.CommaFraction || later.CommaFraction, e.Undotted || later.Undotted
	e.need, e.stray = e.need.With(later.need), cmp.Or(e.stray, later.stray)
	e.typed, e.strays = e.typed+later.typed, e.strays+later.strays
}

// Need returns what the cells need when read in a style. What that leaves open
// is read as the cells allow.
func (e *Evidence) Need(style Style) Need {
	return e.need.With(e.Marks.need(style.Decimal == Comma, style.Decimal == "")).
		With(e.Orders.need(style.Order == MonthFirst, style.Order == ""))
}

func (c *Choice) need(second, open bool) Need {
	if second || open && c.Only[0] == nil {
		return c.needs[1]
	}
	return c.needs[0]
}

// IsText reports whether the column is text in any style.
func (e *Evidence) IsText() bool { return e.need.Class == Text }

// Settled reports whether no further cell can matter.
func (e *Evidence) Settled() bool { return e.strays >= enoughStrays }

// Stray returns the first of the few cells that make text of a column of numbers or dates, if any.
func (e *Evidence) Stray() *Sighting {
	if e.strays >= enoughStrays || e.typed < 2*e.strays {
		return nil
	}
	return e.stray
}

// ClassOf returns the class of a lone cell, in whatever style it has one.
func ClassOf(text string) Class {
	if text == "" {
		return None
	}
	var e Evidence
	e.Observe([]byte(text), 0, &Rules{})
	return cmp.Or(e.Need(Style{}).Class, Text)
}
