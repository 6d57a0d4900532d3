package cell

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"tidemark/internal/schema"
)

// Kind is what a format knows about a cell.
type Kind uint8

// The kinds.
const (
	// Loose cells are whatever they look like, as in delimited text.
	Loose Kind = iota
	// String cells are text. They may spell dates, and among numbers, numbers.
	String
	// Label cells are text, whatever they look like.
	Label
	// Exact cells are numbers and booleans as JSON spells them, or ISO dates and times.
	Exact
	// Double cells are binary floating-point numbers, in a spelling that reads back the same.
	Double
	// Span cells are durations, such as 255:10:10.
	Span
	// Nested cells are JSON arrays and objects.
	Nested
	// Fault cells are a spreadsheet's errors, such as #N/A. Only text can hold them.
	Fault
)

// exact returns the rules for cells whose spelling is ours. A layout of digits
// alone still applies, since 20240325 is often stored as a number.
func (r Rules) exact() Rules {
	if r.Style, r.exponents = (Style{Decimal: Point}), true; strings.ContainsFunc(r.layout, func(c rune) bool { return c < '0' || c > '9' }) {
		r.layout = ""
	}
	return r
}

// ObserveKind is Observe for a cell of any kind.
func (e *Evidence) ObserveKind(text []byte, kind Kind, at int64, rules *Rules) {
	switch kind {
	case Loose:
		e.Observe(text, at, rules)
	case String:
		if text = bytes.TrimSpace(text); len(text) > 0 {
			own := *rules
			own.strings = true
			e.Observe(text, at, &own)
		}
	case Label:
		e.addStray(text, at)
	case Exact:
		e.observeExact(text, at, rules)
	case Double:
		var buffer [32]byte
		if plain, isDecimal := denoise(buffer[:0], text); isDecimal {
			e.observeExact(plain, at, rules)
		} else {
			var n number
			n.parse(plain, Point, true)
			e.add(n.need().With(Need{traits: binary | clearNumber}))
		}
	case Span:
		e.add(Need{Class: Duration})
	case Nested:
		e.add(Need{Class: Structure})
	case Fault:
		e.need.traits |= faulty
	}
}

func (e *Evidence) observeExact(text []byte, at int64, rules *Rules) {
	var n number
	own := rules.exact()
	if own.layout == "" && n.parse(text, Point, true) {
		e.add(n.need())
	} else {
		e.Observe(text, at, &own)
	}
}

// Reader converts the cells of one column, whatever their kinds.
type Reader struct {
	Parser        // for spellings that are the user's
	exact  Parser // for those that are ours
}

// NewReader is like NewParser.
func NewReader(t schema.Type, rules Rules) Reader {
	return Reader{NewParser(t, rules), NewParser(t, rules.exact())}
}

// Declared reports whether the type comes from `types`.
func (r *Reader) Declared() bool { return r.rules.Declared }

// AppendKind is Append for a cell of any kind. Outside text, a Fault and a blank String are NULL.
func (r *Reader) AppendKind(v *schema.Vector, text []byte, kind Kind) bool {
	to := r.typ.Kind
	switch {
	case kind == Loose:
		return r.Append(v, text)
	case kind == Double && to == schema.Float64:
		value, err := strconv.ParseFloat(string(text), 64)
		v.AppendFloat64(value)
		return err == nil
	case kind == Double && len(text) > doubleDigits:
		var buffer [32]byte
		plain, _ := denoise(buffer[:0], text)
		return r.exact.Append(v, plain)
	case to == schema.Text, to == schema.Blob:
		v.AppendBytes(text)
	case kind == Nested && to == schema.JSON:
		v.AppendBytes(text)
	case to == schema.JSON && !r.Declared():
		return false
	case to == schema.JSON && kind != Double && kind != Fault && !json.Valid(text):
		quoted, _ := json.Marshal(string(text)) // a string always has a JSON form
		v.AppendBytes(quoted)
	case kind == Fault:
		v.AppendNull()
		return to != schema.Other
	case kind != String && kind != Label:
		return r.exact.Append(v, text)
	case len(bytes.TrimSpace(text)) == 0:
		v.AppendNull()
	default:
		return r.Append(v, bytes.TrimSpace(text))
	}
	return true
}
