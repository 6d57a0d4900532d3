package cell

import "tidemark/internal/schema"

// Class is the broad sort of a value.
type Class uint8

// The classes. Cells of two classes share only Text.
const (
	None Class = iota // no value at all
	Bool
	Number
	Moment
	Clock
	Duration
	Structure
	Text
)

func (c Class) with(other Class) Class {
	switch {
	case c == None:
		return other
	case other == None, other == c:
		return c
	case min(c, other) == Clock && max(c, other) == Duration:
		return Duration
	}
	return Text
}

// trait is something that at least one cell has.
type trait uint16

const (
	clearNumber trait = 1 << iota // not number.codeLike
	pastInt64
	pastFloat
	scientific
	timed
	nanoseconds
	pastNanoseconds
	zoned
	unzoned
	infinite
	binary // a double that stands for no decimal
	faulty
)

// Need is what a type must hold to take some cells without loss.
type Need struct {
	Class           Class
	whole, decimals int // the digits that the values need
	scale           int // the decimals as written
	traits          trait
}

// With returns the need of both sets of cells.
func (n Need) With(other Need) Need {
	return Need{n.Class.with(other.Class), max(n.whole, other.whole), max(n.decimals, other.decimals),
		max(n.scale, other.scale), n.traits | other.traits}
}

func (n Need) has(t trait) bool { return n.traits&t != 0 }

func (n Need) without(t trait) Need { n.traits &^= t; return n }

func (t trait) onlyIf(condition bool) trait {
	if condition {
		return t
	}
	return 0
}

func (n *number) need() Need {
	need := Need{Class: Number, whole: n.whole(), decimals: n.decimals(), scale: n.scale,
		traits: clearNumber.onlyIf(!n.codeLike) | scientific.onlyIf(n.scientific)}
	if need.whole > 18 {
		_, ok := n.int64()
		need.traits |= pastInt64.onlyIf(!ok)
	}
	if n.count > 15 || n.scientific {
		_, ok := n.float(64)
		need.traits |= pastFloat.onlyIf(!ok)
	}
	return need
}

func (m *moment) need() Need {
	fine := m.nanos%1000 != 0
	switch {
	case !m.dated && fine:
		return Need{Class: Text}
	case !m.dated:
		return Need{Class: Clock}
	}
	return Need{Class: Moment, traits: timed.onlyIf(m.timed) | nanoseconds.onlyIf(fine) | zoned.onlyIf(m.zoned) |
		unzoned.onlyIf(!m.zoned) | pastNanoseconds.onlyIf(max(m.days, -m.days) > maxNanosecondDays)}
}

// Type returns the type for these cells in a new column. With no cells it is text.
func (n Need) Type() schema.Type {
	switch {
	case n.has(infinite) && n.Class != Moment:
	case n.Class == Bool:
		return schema.Of(schema.Bool)
	case n.Class == Clock:
		return schema.Of(schema.Time)
	case n.Class == Duration:
		return schema.Of(schema.Interval)
	case n.Class == Structure:
		return schema.Of(schema.JSON)
	case n.Class == Moment:
		return schema.Of(n.momentKind())
	case n.Class != Number, !n.has(clearNumber):
	case n.has(binary) && !n.has(pastFloat):
		return schema.Of(schema.Float64)
	case n.scale == 0 && !n.has(pastInt64):
		return schema.Of(schema.Int64)
	case n.whole+n.scale <= 18:
		return schema.DecimalOf(18, n.scale)
	case !n.TooLong():
		return schema.DecimalOf(schema.MaxPrecision, min(n.scale, schema.MaxPrecision-n.whole))
	case n.has(scientific) && !n.has(pastFloat):
		return schema.Of(schema.Float64)
	}
	return schema.Of(schema.Text)
}

// Empty reports whether there were no values.
func (n Need) Empty() bool { return n == Need{} }

// Codes reports whether the cells would be numbers, if any were plainly one.
func (n Need) Codes() bool { return n.Class == Number && !n.has(clearNumber) }

// TooLong reports whether the cells are numbers that no decimal holds.
func (n Need) TooLong() bool { return n.Class == Number && n.whole+n.decimals > schema.MaxPrecision }

func (n Need) momentKind() schema.Kind {
	switch {
	case n.has(zoned) && n.has(unzoned|nanoseconds), n.has(nanoseconds) && n.has(pastNanoseconds):
		return schema.Text
	case n.has(zoned):
		return schema.TimestampTZ
	case n.has(nanoseconds):
		return schema.TimestampNS
	case n.has(timed):
		return schema.Timestamp
	}
	return schema.Date
}

// Widen returns the held type if it takes these cells, else the nearest that
// takes both them and the values held.
func (n Need) Widen(held schema.Type) schema.Type {
	switch {
	case n.Empty(), n == Need{traits: faulty}:
		return held
	case held.IsMoment():
		return n.With(heldMoments[held.Kind]).Type()
	case n.Class == Number && !n.has(infinite):
		return n.widenNumber(held)
	case n.Type() == held, n.Class == Clock && held == schema.Of(schema.Interval):
		return held
	}
	return schema.Of(schema.Text)
}

var heldMoments = map[schema.Kind]Need{
	schema.Date:        {Class: Moment, traits: unzoned},
	schema.Timestamp:   {Class: Moment, traits: unzoned | timed},
	schema.TimestampNS: {Class: Moment, traits: unzoned | nanoseconds},
	schema.TimestampTZ: {Class: Moment, traits: zoned},
}

func (n Need) widenNumber(held schema.Type) schema.Type {
	switch bigint := schema.Of(schema.Int64); {
	case held.IsFloat() && !n.has(pastFloat):
		return schema.Of(schema.Float64)
	case !held.IsExactNumber():
		return schema.Of(schema.Text)
	case bigint.Holds(held) && n.decimals == 0 && !n.has(pastInt64):
		return bigint
	case n.whole <= held.Precision-held.Scale && n.decimals <= held.Scale:
		return held
	}
	scale := held.Scale
	if n.decimals > scale {
		scale = max(n.decimals, min(n.scale, schema.MaxPrecision-n.whole))
	}
	if n.whole+scale > schema.MaxPrecision {
		return schema.Of(schema.Text)
	}
	return schema.DecimalOf(schema.MaxPrecision, scale)
}
