package postgres

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/schema"
)

// PostgreSQL counts from 2000-01-01, the mart from 1970-01-01.
const (
	epochDays   = 10957
	epochMicros = epochDays * 24 * 60 * 60 * 1e6
)

var errRange = errors.New("is out of the range of")

// decoder appends one value in PostgreSQL's binary format. Its error completes
// the sentence "the value … the type".
type decoder func(v *schema.Vector, value []byte) error

// wire is a PostgreSQL type that is read in its binary format.
type wire struct {
	name   string
	kind   schema.Kind
	decode decoder
	hash   hasher
}

var wires = map[uint32]*wire{
	pgtype.BoolOID:        {"bool", schema.Bool, decodeBool, hashBool},
	pgtype.Int2OID:        {"int2", schema.Int16, decode16, hashInteger},
	pgtype.Int4OID:        {"int4", schema.Int32, decode32, hashInteger},
	pgtype.Int8OID:        {"int8", schema.Int64, decode64, hashInteger},
	pgtype.Float4OID:      {"float4", schema.Float32, decode32, hashSent("float4send", encode32)},
	pgtype.Float8OID:      {"float8", schema.Float64, decode64, hashSent("float8send", encode64)},
	pgtype.NumericOID:     {"numeric", schema.Decimal, decodeNumeric, hashNumeric},
	pgtype.TextOID:        {"text", schema.Text, decodeBytes, hashText},
	pgtype.VarcharOID:     {"varchar", schema.Text, decodeBytes, hashText},
	pgtype.BPCharOID:      {"bpchar", schema.Text, decodePadded, hashPadded},
	pgtype.JSONOID:        {"json", schema.JSON, decodeBytes, hashText},
	pgtype.ByteaOID:       {"bytea", schema.Blob, decodeBytes, hashSent("byteasend", encodeBytes)},
	pgtype.UUIDOID:        {"uuid", schema.UUID, decodeUUID, hashSent("uuid_send", encodeUUID)},
	pgtype.DateOID:        {"date", schema.Date, decodeDate, hashDate},
	pgtype.TimeOID:        {"time", schema.Time, decode64, hashSent("time_send", encode64)},
	pgtype.TimetzOID:      {"timetz", schema.TimeTZ, decodeTimeTZ, hashSent("timetz_send", encodeTimeTZ)},
	pgtype.TimestampOID:   {"timestamp", schema.Timestamp, decodeTimestamp, hashSent("timestamp_send", encodeTimestamp)},
	pgtype.TimestamptzOID: {"timestamptz", schema.TimestampTZ, decodeTimestamp, hashSent("timestamptz_send", encodeTimestamp)},
	pgtype.IntervalOID:    {"interval", schema.Interval, decodeInterval, hashSent("interval_send", encodeInterval)},
}

// wireOf returns the wire that stands for a kind, or nil.
func wireOf(kind schema.Kind) *wire {
	if kind == schema.Text {
		return wires[pgtype.TextOID]
	}
	for _, w := range wires {
		if w.kind == kind {
			return w
		}
	}
	return nil
}

func int16At(b []byte) int16 { return int16(binary.BigEndian.Uint16(b)) }
func int32At(b []byte) int32 { return int32(binary.BigEndian.Uint32(b)) }
func int64At(b []byte) int64 { return int64(binary.BigEndian.Uint64(b)) }

func decodeBool(v *schema.Vector, b []byte) error  { v.AppendBool(b[0] != 0); return nil }
func decode16(v *schema.Vector, b []byte) error    { v.AppendInt16(int16At(b)); return nil }
func decode32(v *schema.Vector, b []byte) error    { v.AppendInt32(int32At(b)); return nil }
func decode64(v *schema.Vector, b []byte) error    { v.AppendInt64(int64At(b)); return nil }
func decodeBytes(v *schema.Vector, b []byte) error { v.AppendBytes(b); return nil }
func decodeUUID(v *schema.Vector, b []byte) error  { v.AppendUUID([16]byte(b)); return nil }

// decodePadded drops the padding of a char(n), as PostgreSQL does to compare it or make it text.
func decodePadded(v *schema.Vector, b []byte) error {
	for len(b) > 0 && b[len(b)-1] == ' ' {
		b = b[:len(b)-1]
	}
	v.AppendBytes(b)
	return nil
}

func decodeDate(v *schema.Vector, b []byte) error {
	switch days := int32At(b); days {
	case math.MaxInt32:
		v.AppendInt32(math.MaxInt32)
	case math.MinInt32:
		v.AppendInt32(-math.MaxInt32)
	default:
		v.AppendInt32(days + epochDays)
	}
	return nil
}

func decodeTimeTZ(v *schema.Vector, b []byte) error {
	v.AppendTimeTZ(int64At(b), -int32At(b[8:]))
	return nil
}

func decodeTimestamp(v *schema.Vector, b []byte) error {
	switch micros := int64At(b); {
	case micros == math.MaxInt64:
		v.AppendInt64(math.MaxInt64)
	case micros == math.MinInt64:
		v.AppendInt64(-math.MaxInt64)
	case micros >= math.MaxInt64-epochMicros:
		return errRange
	case v.Type.Kind != schema.TimestampNS:
		v.AppendInt64(micros + epochMicros)
	case max(micros+epochMicros, -micros-epochMicros) > math.MaxInt64/1000:
		return errRange
	default:
		v.AppendInt64((micros + epochMicros) * 1000)
	}
	return nil
}

func decodeInterval(v *schema.Vector, b []byte) error {
	micros, days, months := int64At(b), int32At(b[8:]), int32At(b[12:])
	if micros == math.MaxInt64 && days == math.MaxInt32 && months == math.MaxInt32 ||
		micros == math.MinInt64 && days == math.MinInt32 && months == math.MinInt32 { // infinite, since PostgreSQL 17
		return errRange
	}
	v.AppendInterval(months, days, micros)
	return nil
}

// encoder is the inverse of a decoder.
type encoder func(to []byte, v *schema.Vector, row int) []byte

func encodeBytes(to []byte, v *schema.Vector, row int) []byte { return append(to, v.Bytes(row)...) }

func encode32(to []byte, v *schema.Vector, row int) []byte {
	return binary.BigEndian.AppendUint32(to, uint32(v.Int(row)))
}

func encode64(to []byte, v *schema.Vector, row int) []byte {
	return binary.BigEndian.AppendUint64(to, uint64(v.Int(row)))
}

func encodeUUID(to []byte, v *schema.Vector, row int) []byte {
	high, low := v.Int128(row)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(to, uint64(high)^1<<63), low)
}

func encodeTimeTZ(to []byte, v *schema.Vector, row int) []byte {
	micros, secondsEast := v.TimeTZ(row)
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(to, uint64(micros)), uint32(-secondsEast))
}

func encodeTimestamp(to []byte, v *schema.Vector, row int) []byte {
	moment := v.Int(row)
	switch {
	case moment == math.MaxInt64:
	case moment == -math.MaxInt64:
		moment = math.MinInt64
	case v.Type.Kind == schema.TimestampNS:
		moment = moment/1000 - epochMicros
	default:
		moment -= epochMicros
	}
	return binary.BigEndian.AppendUint64(to, uint64(moment))
}

func encodeInterval(to []byte, v *schema.Vector, row int) []byte {
	micros, daysAndMonths := v.Int128(row)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(to, uint64(micros)), daysAndMonths)
}
