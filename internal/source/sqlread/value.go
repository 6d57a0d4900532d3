package sqlread

import (
	"database/sql/driver"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
	"unsafe"

	"tidemark/internal/schema"
	"tidemark/internal/source/file/cell"
)

// Fit is how a value went into its column.
type Fit uint8

// The fits.
const (
	Exact   Fit = iota
	Rounded     // to a float that `types` asks for
	Blanked     // it stands for no value; the caller appends the NULL
	Unfit       // nothing was appended
)

// FitIf is Exact or Unfit.
func FitIf(fits bool) Fit {
	if fits {
		return Exact
	}
	return Unfit
}

// Decoder appends a value that is not NULL. Several goroutines may call it at once.
type Decoder func(v *schema.Vector, value driver.Value) Fit

// Text returns the text of a value, with every digit that tells a float from its
// neighbours. It may use the scratch space, and must not be changed.
func Text(scratch []byte, value driver.Value) []byte {
	switch value := value.(type) {
	case *[]byte:
		return *value
	case []byte:
		return value
	case string:
		return unsafe.Slice(unsafe.StringData(value), len(value))
	case int64:
		return strconv.AppendInt(scratch, value, 10)
	case float64:
		if size := math.Abs(value); size != 0 && (size < 1e-15 || size >= 1e21) {
			return strconv.AppendFloat(scratch, value, 'e', -1, 64)
		}
		return strconv.AppendFloat(scratch, value, 'f', -1, 64)
	}
	return nil
}

// Parsing returns the decoder that reads a value's text as a type, and never rounds.
func Parsing(t schema.Type) Decoder {
	switch t.Kind {
	case schema.Text:
		return func(v *schema.Vector, value driver.Value) Fit {
			text := Text(nil, value)
			if !utf8.Valid(text) {
				return Unfit
			}
			v.AppendBytes(text)
			return Exact
		}
	case schema.Blob:
		return func(v *schema.Vector, value driver.Value) Fit {
			v.AppendBytes(Text(nil, value))
			return Exact
		}
	}
	parser := cell.NewParser(t, cell.Rules{Style: cell.Style{Decimal: cell.Point}, Declared: true})
	width, signed := t.Width(), t.IsInteger() && t.Kind < schema.Uint64
	return func(v *schema.Vector, value driver.Value) Fit {
		if n, ok := value.(int64); ok && signed {
			unused := 64 - 8*width
			if n<<unused>>unused != n {
				return Unfit
			}
			v.AppendInt64(n) // a narrower integer is the low bytes of the widest
			v.Data = v.Data[:len(v.Data)-8+width]
			return Exact
		}
		text := Text(nil, value)
		return FitIf(len(text) > 0 && (t.Kind != schema.JSON || utf8.Valid(text)) && parser.Append(v, text))
	}
}

// DecodeFloat is the decoder of floats, which the driver gives as doubles.
func DecodeFloat(v *schema.Vector, value driver.Value) Fit {
	n, ok := value.(float64)
	if ok && v.Type.Kind == schema.Float32 {
		v.AppendFloat32(float32(n))
	} else if ok {
		v.AppendFloat64(n)
	}
	return FitIf(ok)
}

// Declare gives a column the type that `types` asks for. Only floats round, and
// as in a file, an empty text is no value of another type.
func (c Column) Declare(t schema.Type) (Column, error) {
	if !cell.Parses(t) {
		return c, fmt.Errorf("`types` cannot make the column %q %s; choose a type that is no list and has no zone of its own", c.Name, t)
	}
	exact := Parsing(t)
	c.Type, c.Blanks = t, "empty texts"
	c.Decode = func(v *schema.Vector, value driver.Value) Fit {
		if n, ok := value.(float64); ok && t.Kind == schema.Float64 {
			v.AppendFloat64(n)
			return Exact
		}
		if exact(v, value) == Exact {
			return Exact
		}
		text := Text(nil, value)
		if len(text) == 0 {
			return Blanked
		}
		n, err := strconv.ParseFloat(string(text), 8*t.Width())
		switch {
		case !t.IsFloat() || err != nil:
			return Unfit
		case t.Kind == schema.Float32:
			v.AppendFloat32(float32(n))
		default:
			v.AppendFloat64(n)
		}
		return Rounded
	}
	return c, nil
}

// Show spells a value for a message.
func Show(value driver.Value) string {
	const most = 80
	text := Text(nil, value)
	shown := fmt.Sprintf("%.*s", most, text)
	if len(shown) < len(text) {
		shown += "…"
	}
	if _, err := strconv.ParseFloat(shown, 64); value == nil {
		return "NULL"
	} else if err == nil {
		return shown
	}
	return strconv.Quote(shown)
}
