package postgres

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/publish"
	"tidemark/internal/schema"
)

var order = binary.BigEndian

// encoder appends a value in PostgreSQL's binary form.
type encoder func(out []byte, v *schema.Vector, row int) []byte

// wire is how a kind arrives.
type wire struct {
	name   string // as format_type spells it
	oid    uint32
	encode encoder
}

var wires = map[schema.Kind]wire{
	schema.Bool:        {"boolean", pgtype.BoolOID, raw},
	schema.Int8:        {"smallint", pgtype.Int2OID, bytes2},
	schema.Int16:       {"smallint", pgtype.Int2OID, bytes2},
	schema.Int32:       {"integer", pgtype.Int4OID, bytes4},
	schema.Int64:       {"bigint", pgtype.Int8OID, bytes8},
	schema.Uint64:      {"numeric(20,0)", pgtype.NumericOID, numeric},
	schema.Int128:      {"numeric(39,0)", pgtype.NumericOID, numeric},
	schema.Decimal:     {"", pgtype.NumericOID, numeric},
	schema.Float32:     {"real", pgtype.Float4OID, bytes4},
	schema.Float64:     {"double precision", pgtype.Float8OID, bytes8},
	schema.Text:        {"text", pgtype.TextOID, raw},
	schema.JSON:        {"json", pgtype.JSONOID, raw},
	schema.Blob:        {"bytea", pgtype.ByteaOID, raw},
	schema.UUID:        {"uuid", pgtype.UUIDOID, uuid},
	schema.Date:        {"date", pgtype.DateOID, date},
	schema.Time:        {"time without time zone", pgtype.TimeOID, bytes8},
	schema.TimeTZ:      {"time with time zone", pgtype.TimetzOID, timeTZ},
	schema.Timestamp:   {"timestamp without time zone", pgtype.TimestampOID, timestamp},
	schema.TimestampTZ: {"timestamp with time zone", pgtype.TimestamptzOID, timestamp},
	schema.Interval:    {"interval", pgtype.IntervalOID, interval},
}

// fieldsOf keeps a plain list as an array. A list of lists may be ragged, which an array cannot.
func fieldsOf(object publish.Object) []publish.Field {
	fields := object.Fields()
	for i, f := range fields {
		if _, known := wires[f.Type.Kind]; !known || f.Type.Dims > 1 {
			fields[i] = f.Flat().InMicroseconds("PostgreSQL")
		}
	}
	return fields
}

func typeName(t schema.Type) string {
	switch {
	case t.Dims > 0:
		return typeName(t.Elem()) + "[]"
	case t.Kind == schema.Decimal:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	}
	return wires[t.Kind].name
}

func encoderOf(t schema.Type) encoder {
	w := wires[t.Kind]
	if t.Dims == 0 {
		return w.encode
	}
	return func(out []byte, v *schema.Vector, row int) []byte {
		start, end := v.Span(row)
		// One dimension, which may hold NULLs and counts from 1.
		for _, word := range [...]uint32{1, 1, w.oid, uint32(end - start), 1} {
			out = order.AppendUint32(out, word)
		}
		for ; start < end; start++ {
			out = w.encode.cell(out, v.Elems, start)
		}
		return out
	}
}

// cell appends a value after its length.
func (encode encoder) cell(out []byte, v *schema.Vector, row int) []byte {
	if out = order.AppendUint32(out, math.MaxUint32); v.IsNull(row) {
		return out
	}
	start := len(out)
	out = encode(out, v, row)
	order.PutUint32(out[start-4:], uint32(len(out)-start))
	return out
}

func raw(out []byte, v *schema.Vector, row int) []byte { return append(out, v.Bytes(row)...) }

func bytes2(out []byte, v *schema.Vector, row int) []byte {
	return order.AppendUint16(out, uint16(v.Int(row)))
}

func bytes4(out []byte, v *schema.Vector, row int) []byte {
	return order.AppendUint32(out, uint32(v.Int(row)))
}

func bytes8(out []byte, v *schema.Vector, row int) []byte {
	return order.AppendUint64(out, uint64(v.Int(row)))
}

func uuid(out []byte, v *schema.Vector, row int) []byte {
	high, low := v.Int128(row)
	return order.AppendUint64(order.AppendUint64(out, uint64(high)^1<<63), low)
}

// epochDays is from 1970 to 2000, where PostgreSQL starts to count.
const epochDays = 10957

// since2000 moves a moment to that epoch. One too early for it stays too early, for the server to refuse.
func since2000(value, infinity, shift int64) int64 {
	switch value {
	case infinity:
		return infinity
	case -infinity:
		return -infinity - 1
	}
	return max(value, shift-infinity) - shift
}

func date(out []byte, v *schema.Vector, row int) []byte {
	return order.AppendUint32(out, uint32(since2000(v.Int(row), math.MaxInt32, epochDays)))
}

func timestamp(out []byte, v *schema.Vector, row int) []byte {
	return order.AppendUint64(out, uint64(since2000(v.Int(row), math.MaxInt64, epochDays*86_400_000_000)))
}

func timeTZ(out []byte, v *schema.Vector, row int) []byte {
	micros, secondsEast := v.TimeTZ(row)
	return order.AppendUint32(order.AppendUint64(out, uint64(micros)), uint32(-secondsEast))
}

func interval(out []byte, v *schema.Vector, row int) []byte {
	micros, daysAndMonths := v.Int128(row)
	return order.AppendUint64(order.AppendUint64(out, uint64(micros)), daysAndMonths)
}

// numeric writes digits to the base 10,000, whose groups are counted from the decimal point.
func numeric(out []byte, v *schema.Vector, row int) []byte {
	const base, negative = 10_000, 0x4000
	var high, low uint64
	switch {
	case v.Type.Kind == schema.Uint64:
		low = uint64(v.Int(row))
	case v.Type.Width() == 8:
		high, low = uint64(v.Int(row)>>63), uint64(v.Int(row))
	default:
		signed, rest := v.Int128(row)
		high, low = uint64(signed), rest
	}
	var sign uint16
	if int64(high) < 0 {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high, sign = -high-borrow, negative
	}
	divide := func(by uint64) (rest uint64) {
		if high == 0 {
			low, rest = low/by, low%by
			return rest
		}
		low, rest = bits.Div64(high%by, low, by)
		high /= by
		return rest
	}
	scale, groups := v.Type.Scale, make([]uint16, 0, 12)
	if odd := [...]uint64{0, 10, 100, 1000}[scale%4]; odd > 0 {
		groups = append(groups, uint16(divide(odd)*(base/odd)))
	}
	for high|low != 0 {
		groups = append(groups, uint16(divide(base)))
	}
	for _, word := range [...]uint16{uint16(len(groups)), uint16(len(groups) - (scale+3)/4 - 1), sign, uint16(scale)} {
		out = order.AppendUint16(out, word)
	}
	for _, group := range slices.Backward(groups) {
		out = order.AppendUint16(out, group)
	}
	return out
}
