package postgres

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/schema"
	"tidemark/internal/source/change"
	"tidemark/internal/testkit/urltest"
)

// Only a server writes these formats, so the targets make well-formed messages of arbitrary values.

// A numeric arrives exactly, and is refused only if it does not fit.
func FuzzNumeric(f *testing.F) {
	f.Add([]byte{0, 12, 13, 72}, int8(0), false, uint8(11), uint8(2))
	f.Add(bytes.Repeat([]byte{0x27, 0x0f}, 9), int8(4), true, uint8(37), uint8(18))
	f.Fuzz(func(t *testing.T, raw []byte, weight int8, negative bool, precision, scale uint8) {
		var digits []byte
		want := new(big.Rat)
		for ; len(raw) >= 2; raw = raw[2:] {
			if digit := binary.BigEndian.Uint16(raw) % numericBase; digit > 0 || digits != nil && len(raw) > 3 {
				digits = binary.BigEndian.AppendUint16(digits, digit)
			}
		}
		for bytes.HasSuffix(digits, []byte{0, 0}) {
			digits = digits[:len(digits)-2]
		}
		typ := schema.DecimalOf(1+int(precision%38), int(scale%(2+precision%38)))
		for i := 0; i < len(digits); i += 2 {
			part, _ := new(big.Rat).SetString(fmt.Sprintf("%de%d", int16At(digits[i:]), 4*(int(weight)-i/2)+typ.Scale))
			want.Add(want, part)
		}
		fits := want.IsInt() && len(want.Num().String()) <= typ.Precision
		sent := []byte{0, byte(len(digits) / 2), byte(weight >> 7), byte(weight), 0, 0, 0, 0}
		if negative = negative && len(digits) > 0; negative {
			sent[4] = numericNegative >> 8
		}
		v := schema.NewVector(typ)
		if err := decodeNumeric(&v, append(sent, digits...)); (err == nil) != fits {
			t.Fatalf("%s unscaled as %s: %v", want, typ, err)
		} else if fits {
			n, minus := magnitude(&v, 0)
			if got := new(big.Int).SetBytes(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, n.high), n.low)); got.Cmp(want.Num()) != 0 || minus != negative {
				t.Fatalf("%s became %s, negative %v", want, got, minus)
			}
		}
	})
}

// What is decoded is encoded to the same bytes, on which fingerprints rely.
func FuzzWire(f *testing.F) {
	f.Add(int64(-1), int32(7), int32(-3))
	f.Add(int64(-1<<63), int32(-1<<31), int32(-1<<31))
	f.Fuzz(func(t *testing.T, micros int64, days, months int32) {
		const day, earliest = 24 * 60 * 60 * 1e6, -211813488000000000 // in 4713 BC
		sent := func(values ...any) (b []byte) {
			for _, value := range values {
				b, _ = binary.Append(b, binary.BigEndian, value) // each has a fixed size
			}
			return b
		}
		moment := micros
		if moment < earliest {
			moment = -1 << 63
		}
		for oid, c := range map[uint32]struct {
			encode encoder
			sent   []byte
		}{
			pgtype.Float4OID: {encode32, sent(days)}, pgtype.Float8OID: {encode64, sent(micros)}, pgtype.UUIDOID: {encodeUUID, sent(micros, days, months)},
			pgtype.IntervalOID: {encodeInterval, sent(micros, days, months)}, pgtype.TimestampOID: {encodeTimestamp, sent(moment)},
			pgtype.TimetzOID: {encodeTimeTZ, sent(uint64(micros)%(day+1), days%(16*60*60))},
		} {
			v := schema.NewVector(schema.Of(wires[oid].kind))
			if wires[oid].decode(&v, c.sent) == nil && !bytes.Equal(c.encode(nil, &v, 0), c.sent) {
				t.Errorf("the %s %x came back as %x", wires[oid].name, c.sent, c.encode(nil, &v, 0))
			}
		}
	})
}

// cellsOf splits a text at its commas. A dash is NULL.
func cellsOf(text string) (cells [][]byte) {
	for cell := range strings.SplitSeq(text, ",") {
		if cells = append(cells, []byte(cell)); cell == "-" {
			cells[len(cells)-1] = nil
		}
	}
	return cells
}

func sameCell(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

// An array that pgx encodes keeps its elements and its rows.
func FuzzArray(f *testing.F) {
	f.Add("a,,-,d,e,f", uint8(2))
	f.Fuzz(func(t *testing.T, text string, width uint8) {
		cells := cellsOf(text)
		columns := 1 + int(width)%len(cells)
		cells = cells[:len(cells)/columns*columns]
		dims := []pgtype.ArrayDimension{{Length: int32(len(cells) / columns), LowerBound: 1}, {Length: int32(columns), LowerBound: 1}}
		sent, err := pgtype.NewMap().Encode(pgtype.ByteaArrayOID, pgtype.BinaryFormatCode, pgtype.Array[[]byte]{Elements: cells, Dims: dims, Valid: true}, nil)
		v := schema.NewVector(schema.Of(schema.Blob).List().List())
		if err != nil || decodeArray(decodeBytes)(&v, sent) != nil || v.Len() != 1 || v.Elems.Len() != len(cells)/columns {
			t.Fatalf("%q in rows of %d gave %+v, %v", cells, columns, v, err)
		}
		for i, cell := range cells {
			if start, _ := v.Elems.Span(i / columns); start != i-i%columns || !bytes.Equal(v.Elems.Elems.Bytes(i), cell) || v.Elems.Elems.IsNull(i) != (cell == nil) {
				t.Fatalf("element %d of %q is wrong", i, cells)
			}
		}
	})
}

// An update in pgoutput's format gives the rows before and after, with a ? for a value that it left alone.
func FuzzLoggedUpdate(f *testing.F) {
	f.Add("1,-,large", "2,,?")
	f.Fuzz(func(t *testing.T, before, after string) {
		was, is := cellsOf(before), cellsOf(after)
		if len(was) != len(is) || len(was) > 1600 || strings.Contains(before, "?") || strings.Contains(before+after, "\x00") {
			return
		}
		message := []byte{byte(pglogrepl.MessageTypeUpdate), 0, 0, 0, 1}
		to := route{feed: &feed{}, identified: true, keyed: true}
		defer to.spool.Close()
		for side, cells := range [][][]byte{was, is} {
			message = binary.BigEndian.AppendUint16(append(message, "ON"[side]), uint16(len(cells)))
			for i, cell := range cells {
				if side == 0 {
					to.places = append(to.places, i)
				}
				switch {
				case cell == nil, string(cell) == "?" && was[i] == nil:
					message, cells[i] = append(message, 'n'), nil
				case string(cell) == "?":
					message, cells[i] = append(message, 'u'), was[i]
				default:
					message = append(binary.BigEndian.AppendUint32(append(message, 't'), uint32(len(cell))), cell...)
				}
			}
		}
		d := &logDecoder{visible: visibility{High: 1}, routes: map[uint32][]route{1: {to}}}
		got := map[byte][][]byte{}
		err := d.take(message)
		if err == nil {
			err = to.each(visibility{}, func(op byte, image change.Image) error {
				for image = slices.Clone(image); len(image) > 0; {
					var cell []byte
					cell, image = image.Next()
					got[op] = append(got[op], cell)
				}
				return nil
			})
		}
		if slices.EqualFunc(was, is, sameCell) {
			was = nil
		}
		if err != nil || !slices.EqualFunc(got[opBefore], was, sameCell) || !slices.EqualFunc(got[opAfter], is, sameCell) {
			t.Fatalf("%q to %q gave %q, %v", was, is, got, err)
		}
	})
}

func FuzzURL(f *testing.F) {
	urltest.FuzzPassword(f, "postgres", func(url string) (string, error) {
		d, err := New(url)
		if err != nil {
			return "", err
		}
		return d.(*database).config.Password, nil
	})
}
