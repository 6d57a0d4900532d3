package schema

import (
	"encoding/binary"
	"math"
)

// Vector holds one column of a batch, with no boxed value per cell. Fixed-width
// values lie little-endian in Data, in the layouts that DuckDB uses:
//
//	Bool, Int8                  1 byte
//	Int16                       2 bytes
//	Int32, Float32              4 bytes
//	Int64, Uint64, Float64      8 bytes
//	Int128                      16 bytes, low half first
//	Decimal                     the unscaled integer: an Int64 up to precision 18, else an Int128
//	Date                        Int32, days since 1970-01-01; ±MaxInt32 is ±infinity
//	Time                        Int64, microseconds since midnight
//	Timestamp, TimestampTZ      Int64, microseconds since 1970-01-01; ±MaxInt64 is ±infinity
//	TimestampNS                 Int64, nanoseconds since 1970-01-01
//	TimeTZ, Interval, UUID      see their Append methods
//
// Text and JSON, which must be valid UTF-8, and Blob lie end to end in Data.
// A list's elements lie end to end in Elems. Ends bounds the values of both.
type Vector struct {
	Type  Type
	Data  []byte
	Ends  []uint32
	Elems *Vector
	Nulls []uint64 // bit i is set where row i is NULL; words past the last NULL are absent

	width int
}

// NewVector returns an empty vector.
func NewVector(t Type) Vector {
	v := Vector{Type: t, width: t.Width()}
	if t.Dims > 0 {
		elems := NewVector(t.Elem())
		v.Elems = &elems
	}
	return v
}

// Width is the size of one value in a vector, or 0 where it varies.
func (t Type) Width() int {
	if t.Dims > 0 {
		return 0
	}
	switch t.Kind {
	case Bool, Int8:
		return 1
	case Int16:
		return 2
	case Int32, Float32, Date:
		return 4
	case Int128, UUID, Interval:
		return 16
	case Decimal:
		if t.Precision > 18 {
			return 16
		}
		return 8
	case Text, JSON, Blob, Other:
		return 0
	default:
		return 8
	}
}

// Len returns the number of values.
func (v *Vector) Len() int {
	if v.width == 0 {
		return len(v.Ends)
	}
	return len(v.Data) / v.width
}

// Size returns the bytes that the values take.
func (v *Vector) Size() int {
	if v.Elems != nil {
		return 4*len(v.Ends) + v.Elems.Size()
	}
	return 4*len(v.Ends) + len(v.Data)
}

// Reset empties the vector and keeps its memory.
func (v *Vector) Reset() {
	v.Data, v.Ends, v.Nulls = v.Data[:0], v.Ends[:0], v.Nulls[:0]
	if v.Elems != nil {
		v.Elems.Reset()
	}
}

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	row := v.Len()
	switch {
	case v.Elems != nil:
		v.EndList()
	case v.width == 0:
		v.AppendBytes(nil)
	default:
		v.Data = append(v.Data, make([]byte, v.width)...)
	}
	for len(v.Nulls) <= row/64 {
		v.Nulls = append(v.Nulls, 0)
	}
	v.Nulls[row/64] |= 1 << (row % 64)
}

// AppendBool adds a Bool.
func (v *Vector) AppendBool(value bool) {
	var b byte
	if value {
		b = 1
	}
	v.Data = append(v.Data, b)
}

// AppendInt8 adds a 1-byte value.
func (v *Vector) AppendInt8(value int8) { v.Data = append(v.Data, byte(value)) }

// AppendInt16 adds a 2-byte value.
func (v *Vector) AppendInt16(value int16) {
	v.Data = binary.LittleEndian.AppendUint16(v.Data, uint16(value))
}

// AppendInt32 adds a 4-byte value.
func (v *Vector) AppendInt32(value int32) {
	v.Data = binary.LittleEndian.AppendUint32(v.Data, uint32(value))
}

// AppendInt64 adds an 8-byte value.
func (v *Vector) AppendInt64(value int64) {
	v.Data = binary.LittleEndian.AppendUint64(v.Data, uint64(value))
}

// AppendInt128 adds a 16-byte value in two's complement.
func (v *Vector) AppendInt128(high int64, low uint64) {
	v.AppendInt64(int64(low))
	v.AppendInt64(high)
}

// AppendFloat32 adds a Float32.
func (v *Vector) AppendFloat32(value float32) { v.AppendInt32(int32(math.Float32bits(value))) }

// AppendFloat64 adds a Float64.
func (v *Vector) AppendFloat64(value float64) { v.AppendInt64(int64(math.Float64bits(value))) }

// maxZoneOffset is the furthest a TimeTZ lies from UTC, in seconds.
const maxZoneOffset = 16*60*60 - 1

// AppendTimeTZ adds a time of day with its zone's seconds east of UTC.
func (v *Vector) AppendTimeTZ(micros int64, secondsEast int32) {
	v.AppendInt64(micros<<24 | int64(maxZoneOffset-secondsEast))
}

// AppendInterval adds an Interval, whose three parts are kept apart.
func (v *Vector) AppendInterval(months, days int32, micros int64) {
	v.AppendInt32(months)
	v.AppendInt32(days)
	v.AppendInt64(micros)
}

// AppendUUID adds a UUID. Its top bit is held flipped, so that UUIDs sort as Int128.
func (v *Vector) AppendUUID(value [16]byte) {
	v.AppendInt128(int64(binary.BigEndian.Uint64(value[:8])^1<<63), binary.BigEndian.Uint64(value[8:]))
}

// AppendBytes adds a copy of a Text, JSON or Blob value.
func (v *Vector) AppendBytes(value []byte) {
	v.Data = append(v.Data, value...)
	v.Ends = append(v.Ends, uint32(len(v.Data)))
}

// EndList adds a list of the values appended to Elems since the last list.
func (v *Vector) EndList() { v.Ends = append(v.Ends, uint32(v.Elems.Len())) }

// AppendFrom adds a copy of one row of another vector of the same type.
func (v *Vector) AppendFrom(other *Vector, row int) {
	switch {
	case other.IsNull(row):
		v.AppendNull()
	case v.Elems != nil:
		for i, end := other.Span(row); i < end; i++ {
			v.Elems.AppendFrom(other.Elems, i)
		}
		v.EndList()
	case v.width == 0:
		v.AppendBytes(other.Bytes(row))
	default:
		v.Data = append(v.Data, other.Bytes(row)...)
	}
}

// IsNull reports whether a row is NULL.
func (v *Vector) IsNull(row int) bool {
	return row/64 < len(v.Nulls) && v.Nulls[row/64]&(1<<(row%64)) != 0
}

// Span returns where a row starts and ends: in Data, or for a list in Elems.
func (v *Vector) Span(row int) (start, end int) {
	if v.width > 0 {
		return row * v.width, (row + 1) * v.width
	}
	if row > 0 {
		start = int(v.Ends[row-1])
	}
	return start, int(v.Ends[row])
}

// Bytes returns a row's bytes, which stay the vector's. It does not apply to lists.
func (v *Vector) Bytes(row int) []byte {
	start, end := v.Span(row)
	return v.Data[start:end]
}

// Int returns a row of at most 8 bytes as a signed integer.
func (v *Vector) Int(row int) int64 {
	switch v.width {
	case 1:
		return int64(int8(v.Data[row]))
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(v.Data[row*2:])))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(v.Data[row*4:])))
	default:
		return int64(binary.LittleEndian.Uint64(v.Data[row*8:]))
	}
}

// Int128 returns a 16-byte row.
func (v *Vector) Int128(row int) (high int64, low uint64) {
	return int64(binary.LittleEndian.Uint64(v.Data[row*16+8:])), binary.LittleEndian.Uint64(v.Data[row*16:])
}

// TimeTZ returns a row as AppendTimeTZ took it.
func (v *Vector) TimeTZ(row int) (micros int64, secondsEast int32) {
	packed := v.Int(row)
	return packed >> 24, maxZoneOffset - int32(packed&(1<<24-1))
}
