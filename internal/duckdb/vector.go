package duckdb

import (
	"encoding/binary"
	"runtime"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"tidemark/internal/schema"
)

// writeVector fills a DuckDB vector, which then points into the pinned source.
func writeVector(to mapping.Vector, from *schema.Vector, pinner *runtime.Pinner) {
	rows := from.Len()
	if rows == 0 {
		return
	}
	if len(from.Nulls) > 0 {
		mapping.VectorEnsureValidityWritable(to)
		validity := unsafe.Slice((*uint64)(mapping.VectorGetValidity(to)), len(from.Nulls))
		for i, nulls := range from.Nulls {
			validity[i] = ^nulls
		}
	}
	data := mapping.VectorGetData(to)
	switch width, stored := from.Type.Width(), storedWidth(from.Type); {
	case from.Elems != nil:
		cells := unsafe.Slice((*listCell)(data), rows)
		for row := range cells {
			start, end := from.Span(row)
			cells[row] = listCell{uint64(start), uint64(end - start)}
		}
		elems := mapping.IdxT(from.Elems.Len())
		mapping.ListVectorReserve(to, elems)
		writeVector(mapping.ListVectorGetChild(to), from.Elems, pinner)
		mapping.ListVectorSetSize(to, elems)
	case width == 0:
		writeStrings(unsafe.Slice((*stringCell)(data), rows), from, pinner)
	case width == stored:
		copy(unsafe.Slice((*byte)(data), len(from.Data)), from.Data)
	case stored == 4:
		narrow(unsafe.Slice((*int32)(data), rows), from)
	default:
		narrow(unsafe.Slice((*int16)(data), rows), from)
	}
}

func narrow[T int16 | int32](cells []T, from *schema.Vector) {
	for row := range cells {
		cells[row] = T(from.Int(row))
	}
}

func writeStrings(cells []stringCell, from *schema.Vector, pinner *runtime.Pinner) {
	if len(from.Data) > 0 {
		pinner.Pin(&from.Data[0])
	}
	start := uint32(0)
	for row, end := range from.Ends {
		text, cell := from.Data[start:end], &cells[row]
		*cell = stringCell{length: end - start}
		if len(text) <= inlineLength {
			copy(cell.bytes[:], text)
		} else {
			copy(cell.bytes[:4], text)
			binary.NativeEndian.PutUint64(cell.bytes[4:], uint64(uintptr(unsafe.Pointer(&text[0]))))
		}
		start = end
	}
}
