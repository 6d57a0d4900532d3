// Package schema holds the types, columns and columnar batches that sources
// and marts exchange.
package schema

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Kind is the family of a type. Vector documents how each is held in memory.
type Kind uint8

// The kinds. Other stands for a type that only an entity's SQL can produce,
// such as a struct; a batch cannot hold it.
const (
	Other Kind = iota
	Bool
	Int8
	Int16
	Int32
	Int64
	Uint64
	Int128
	Float32
	Float64
	Decimal
	Text
	JSON
	Blob
	UUID
	Date
	Time
	TimeTZ
	Timestamp
	TimestampNS
	TimestampTZ
	Interval
)

// MaxPrecision is the most digits that a decimal holds.
const MaxPrecision = 38

// spellings gives each kind's name in the mart, then the others a user may write.
var spellings = [...][]string{
	Bool:        {"BOOLEAN", "BOOL"},
	Int8:        {"TINYINT"},
	Int16:       {"SMALLINT", "INT2"},
	Int32:       {"INTEGER", "INT", "INT4"},
	Int64:       {"BIGINT", "INT8"},
	Uint64:      {"UBIGINT"},
	Int128:      {"HUGEINT"},
	Float32:     {"FLOAT", "REAL", "FLOAT4"},
	Float64:     {"DOUBLE", "DOUBLE PRECISION", "FLOAT8"},
	Text:        {"VARCHAR", "TEXT", "STRING"},
	JSON:        {"JSON"},
	Blob:        {"BLOB", "BYTEA"},
	UUID:        {"UUID"},
	Date:        {"DATE"},
	Time:        {"TIME"},
	TimeTZ:      {"TIME WITH TIME ZONE", "TIMETZ"},
	Timestamp:   {"TIMESTAMP", "DATETIME"},
	TimestampNS: {"TIMESTAMP_NS"},
	TimestampTZ: {"TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"},
	Interval:    {"INTERVAL"},
}

// Type is a column's type. Types compare with ==.
type Type struct {
	Kind             Kind
	Precision, Scale int    // of a Decimal
	Dims             int    // levels of list around the kind: 1 for INTEGER[]
	Name             string // the SQL spelling of an Other
}

// Of returns the plain type of a kind.
func Of(kind Kind) Type { return Type{Kind: kind} }

// DecimalOf returns DECIMAL(precision, scale).
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// List returns the type of a list of t.
func (t Type) List() Type { t.Dims++; return t }

// Elem returns the type of a list's elements.
func (t Type) Elem() Type { t.Dims--; return t }

// String spells the type in the mart's SQL.
func (t Type) String() string {
	var name string
	switch t.Kind {
	case Other:
		name = t.Name
	case Decimal:
		name = fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	default:
		name = spellings[t.Kind][0]
	}
	return name + strings.Repeat("[]", t.Dims)
}

var decimalSpelling = regexp.MustCompile(`^(?:DECIMAL|NUMERIC) ?\( ?(\d+) ?(?:, ?(\d+) ?)?\)$`)

// ParseType reads a type as a user or the mart spells it. A name that it does
// not know gives an Other.
func ParseType(text string) Type {
	dims := 0
	for text = strings.TrimSpace(text); strings.HasSuffix(text, "[]"); dims++ {
		text = strings.TrimSuffix(text, "[]")
	}
	name := strings.ToUpper(strings.Join(strings.Fields(text), " "))
	for kind, names := range spellings {
		for _, spelling := range names {
			if name == spelling {
				return Type{Kind: Kind(kind), Dims: dims}
			}
		}
	}
	if match := decimalSpelling.FindStringSubmatch(name); match != nil {
		precision, _ := strconv.Atoi(match[1])
		scale, _ := strconv.Atoi(match[2])
		if precision >= 1 && precision <= MaxPrecision && scale <= precision {
			return Type{Kind: Decimal, Precision: precision, Scale: scale, Dims: dims}
		}
	}
	return Type{Kind: Other, Name: text, Dims: dims}
}

// MarshalText stores a type by its spelling, so that kinds may be renumbered.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (t *Type) UnmarshalText(text []byte) error {
	*t = ParseType(string(text))
	return nil
}

// IsInteger reports whether t is a whole number of any width.
func (t Type) IsInteger() bool { return t.Dims == 0 && t.Kind >= Int8 && t.Kind <= Int128 }

// IsExactNumber reports whether t is an integer or a decimal.
func (t Type) IsExactNumber() bool { return t.IsInteger() || t.Dims == 0 && t.Kind == Decimal }

// IsFloat reports whether t is a binary floating-point number.
func (t Type) IsFloat() bool { return t.Dims == 0 && (t.Kind == Float32 || t.Kind == Float64) }

// IsMoment reports whether t is a date or a timestamp.
func (t Type) IsMoment() bool {
	return t.Dims == 0 && (t.Kind == Date || t.Kind >= Timestamp && t.Kind <= TimestampTZ)
}

// IsNested reports whether t is a list, an array, a struct or a map.
func (t Type) IsNested() bool {
	return t.Dims > 0 || strings.HasSuffix(t.Name, "]") || strings.HasPrefix(t.Name, "STRUCT") || strings.HasPrefix(t.Name, "MAP")
}
