package cell

import (
	"bytes"
	"encoding/json"
	"math"

	"github.com/google/uuid"

	"tidemark/internal/schema"
)

// Parser converts the cells of one column of one file. It never rounds, and
// refuses a cell that depends on a style that is not settled.
type Parser struct {
	typ   schema.Type
	rules Rules
	mark  byte
}

// Parses reports whether cells can be read as a type.
func Parses(t schema.Type) bool {
	return t.Dims == 0 && t.Kind != schema.Other && t.Kind != schema.TimeTZ
}

// NewParser returns a parser for a type that Parses. One for the zero type takes no value.
func NewParser(t schema.Type, rules Rules) Parser {
	p := Parser{typ: t, rules: rules}
	if rules.Decimal != "" {
		p.mark = rules.Decimal[0]
	}
	return p
}

// Append adds a cell that is not empty to a vector of the parser's type, if it fits.
func (p *Parser) Append(v *schema.Vector, text []byte) bool {
	switch p.typ.Kind {
	case schema.Text, schema.Blob:
		v.AppendBytes(text)
		return true
	case schema.Int64:
		if value, ok := parsePlain(text, 0, 18, 0); ok {
			v.AppendInt64(value)
			return true
		}
	case schema.Int32:
		if value, ok := parsePlain(text, 0, 9, 0); ok {
			v.AppendInt32(int32(value))
			return true
		}
	case schema.Decimal:
		return p.appendDecimal(v, text)
	case schema.Date:
		if days, ok := parseISODate(text); ok && len(text) == len("2006-01-02") && p.rules.layout == "" {
			v.AppendInt32(int32(days))
			return true
		}
		return p.appendMoment(v, text)
	case schema.Time, schema.Timestamp, schema.TimestampNS, schema.TimestampTZ:
		return p.appendMoment(v, text)
	case schema.Bool, schema.JSON, schema.UUID, schema.Interval, schema.TimeTZ, schema.Other:
		return p.appendWord(v, text)
	}
	return p.appendNumber(v, text)
}

func (p *Parser) appendWord(v *schema.Vector, text []byte) bool {
	switch p.typ.Kind {
	case schema.Bool:
		if value, ok := parseBool(text, p.rules.Declared); ok {
			v.AppendBool(value)
			return true
		}
	case schema.UUID:
		if value, err := uuid.ParseBytes(text); err == nil {
			v.AppendUUID(value)
			return true
		}
	case schema.Interval:
		if micros, ok := parseSpan(text); ok {
			v.AppendInterval(0, 0, micros)
			return true
		}
	case schema.JSON:
		if json.Valid(text) {
			v.AppendBytes(text)
			return true
		}
	}
	return false
}

func (p *Parser) appendDecimal(v *schema.Vector, text []byte) bool {
	value, ok := parsePlain(text, p.mark, min(p.typ.Precision, 18), p.typ.Scale)
	high := value >> 63
	if !ok {
		var n number
		if !n.parse(text, p.rules.Decimal, p.rules.Declared || p.rules.exponents) {
			return false
		}
		var low uint64
		if high, low, ok = n.scaled(p.typ.Precision, p.typ.Scale); !ok {
			return false
		}
		value = int64(low)
	}
	if v.AppendInt64(value); p.typ.Precision > 18 {
		v.AppendInt64(high)
	}
	return true
}

func (p *Parser) appendNumber(v *schema.Vector, text []byte) bool {
	var n number
	parsed, width := n.parse(text, p.rules.Decimal, p.rules.Declared || p.rules.exponents), p.typ.Width()
	if p.typ.IsFloat() {
		value, ok := notFinite(text)
		if parsed {
			value, ok = n.float(width * 8)
		}
		if ok && width == 4 {
			v.AppendFloat32(float32(value))
		} else if ok {
			v.AppendFloat64(value)
		}
		return ok
	}
	if !parsed {
		return false
	}
	high, low, ok := n.scaled(schema.MaxPrecision, 0)
	switch unused := 64 - width*8; {
	case !ok:
	case p.typ.Kind == schema.Uint64:
		ok = high == 0
	case unused >= 0:
		ok = high == int64(low)>>63 && int64(low)<<unused>>unused == int64(low)
	}
	if ok {
		// A narrower integer is the low bytes of the widest.
		v.AppendInt128(high, low)
		v.Data = v.Data[:len(v.Data)-16+width]
	}
	return ok
}

func (p *Parser) appendMoment(v *schema.Vector, text []byte) bool {
	var m moment
	kind := p.typ.Kind
	if !m.parse(text, p.rules.Order, p.rules.layout) {
		sign := infinity(text)
		if sign == 0 || len(text) < len("infinity") || kind == schema.Time {
			return false
		}
		if kind == schema.Date {
			v.AppendInt32(int32(sign) * math.MaxInt32)
		} else {
			v.AppendInt64(int64(sign) * math.MaxInt64)
		}
		return true
	}
	switch {
	case m.dated == (kind == schema.Time), m.zoned != (kind == schema.TimestampTZ):
		return false
	case kind == schema.Date:
		if m.timed && (!p.rules.Declared || m.seconds+m.nanos > 0) {
			return false
		}
		v.AppendInt32(int32(m.days))
	case kind == schema.TimestampNS:
		if max(m.days, -m.days) > maxNanosecondDays {
			return false
		}
		v.AppendInt64(m.unix()*1e9 + int64(m.nanos))
	case m.nanos%1000 != 0:
		return false
	default:
		v.AppendInt64(m.unix()*1e6 + int64(m.nanos/1000))
	}
	return true
}

// CutShort reports whether a cell is no value of the parser's type, but looks
// like the start of one, as 2024-03- does.
func (p *Parser) CutShort(text []byte) bool {
	if len(text) == 0 || len(text) > maxDigits {
		return false
	}
	scratch := schema.NewVector(p.typ)
	switch {
	case p.Append(&scratch, text):
		return false
	case p.typ.Kind == schema.Bool:
		return bytes.HasPrefix([]byte("true"), bytes.ToLower(text)) || bytes.HasPrefix([]byte("false"), bytes.ToLower(text))
	case p.typ.IsMoment(), p.typ.Kind == schema.Time:
		class := ClassOf(string(text))
		return isDigit(text[0]) && (class != Moment || p.typ.Kind == schema.TimestampTZ)
	case p.typ.IsExactNumber(), p.typ.IsFloat():
		return ClassOf(string(text)) != Number && ClassOf(string(text)+"1") == Number && !isDigit(text[len(text)-1])
	}
	return false
}
