package qvd

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// Null is the symbol number of a cell with no value.
const Null = -1

// Records is a run of the index.
type Records struct {
	data        []byte
	first       int64
	count, size int
}

// ReadRecords fills r with count rows from the first on, reusing its memory.
func (h *Header) ReadRecords(file io.ReaderAt, first int64, count int, r *Records) error {
	r.first, r.count, r.size = first, count, h.RecordByteSize
	length := count * r.size
	r.data = slices.Grow(r.data[:0], length+8)[:length+8] // so that the last cell too can be taken from 8 bytes
	_, err := io.ReadFull(io.NewSectionReader(file, h.body+h.Offset+first*int64(r.size), int64(length)), r.data[:length])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return damaged("it ends inside its index")
	}
	return err
}

// Column returns the symbol number of a field in each record, reusing the memory of numbers.
func (r *Records) Column(f *Field, numbers []int32) ([]int32, error) {
	numbers = slices.Grow(numbers[:0], r.count)[:r.count]
	at, shift, mask := f.BitOffset/8, uint(f.BitOffset%8), uint64(1)<<f.BitWidth-1
	bias, limit := int64(f.Bias), int64(f.NoOfSymbols)
	for i := range numbers {
		number := int64(binary.LittleEndian.Uint64(r.data[at:])>>shift&mask) + bias
		if number >= limit {
			return nil, damaged("row %d names value %d of %q, which has %d", r.first+int64(i)+1, number+1, f.Name, limit)
		}
		numbers[i], at = int32(max(number, Null)), at+r.size
	}
	return numbers, nil
}
