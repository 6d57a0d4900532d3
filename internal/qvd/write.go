package qvd

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"tidemark/internal/schema"
)

// Writer makes a file of batches. The width of a cell is known only after the
// last row, so symbol numbers wait in a spool, and memory holds just the symbols.
type Writer struct {
	table   string
	columns []*column
	spool   io.ReadWriteSeeker
	runs    []run
	rows    int64
	numbers []uint32
	buffer  []byte
}

// run is one batch in the spool: each column's numbers, at the size in bytes that they needed then.
type run struct {
	rows  int
	sizes []uint8
}

// NewWriter starts a table. A column's vectors have the type that Carrier gives for it.
func NewWriter(table string, columns schema.Columns, spool io.ReadWriteSeeker) (*Writer, error) {
	w := &Writer{table: table, spool: spool}
	for _, c := range columns {
		if controls.MatchString(c.Name) {
			return nil, fmt.Errorf("the name of the column %q has a control character, which a QVD cannot hold; rename it", c.Name)
		}
		w.columns = append(w.columns, newColumn(c))
	}
	return w, nil
}

// Write adds rows, whose text must not hold a zero byte.
func (w *Writer) Write(b *schema.Batch) error {
	r := run{b.Rows, make([]uint8, len(w.columns))}
	w.numbers, w.buffer = slices.Grow(w.numbers[:0], b.Rows)[:b.Rows], w.buffer[:0]
	for i, c := range w.columns {
		if c.number(&b.Vectors[i], w.numbers); c.count >= maxSymbols {
			return fmt.Errorf("the column %q has more than the %d different values that a QVD holds; publish it as parquet", c.Name, maxSymbols)
		}
		size := (bits.Len32(c.count) + 7) / 8
		for _, number := range w.numbers {
			w.buffer = binary.LittleEndian.AppendUint32(w.buffer, number)[:len(w.buffer)+size]
		}
		r.sizes[i] = uint8(size)
	}
	w.runs, w.rows = append(w.runs, r), w.rows+int64(b.Rows)
	_, err := w.spool.Write(w.buffer)
	return err
}

// Finish writes the file.
func (w *Writer) Finish(file io.Writer) error {
	out, h := bufio.NewWriterSize(file, 1<<20), w.header()
	if err := h.write(out); err != nil {
		return err
	}
	for _, c := range w.columns {
		_, _ = out.Write(c.symbols) // Flush repeats its error
	}
	if _, err := w.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	spool, records := bufio.NewReaderSize(w.spool, 1<<20), []byte(nil)
	for _, r := range w.runs {
		length := r.rows * h.RecordByteSize
		records = slices.Grow(records[:0], length+8)[:length+8] // so that the last cell too can be set in 8 bytes
		clear(records)
		for i, size := range r.sizes {
			w.buffer = slices.Grow(w.buffer[:0], r.rows*int(size)+4)[:r.rows*int(size)+4]
			if _, err := io.ReadFull(spool, w.buffer[:r.rows*int(size)]); err != nil {
				return err
			}
			h.Fields[i].pack(records, h.RecordByteSize, w.buffer, int(size), r.rows)
		}
		if _, err := out.Write(records[:length]); err != nil {
			return err
		}
	}
	return out.Flush()
}

// pack sets a field in each record, from spooled numbers that count symbols from 1 and have 0 for NULL.
func (f *writtenField) pack(records []byte, recordSize int, numbers []byte, size, rows int) {
	at, shift, mask := f.BitOffset/8, f.BitOffset%8, uint32(1)<<(8*size)-1
	for row := range rows {
		if number := binary.LittleEndian.Uint32(numbers[row*size:]) & mask; number > 0 {
			cell := records[at+row*recordSize:]
			binary.LittleEndian.PutUint64(cell, binary.LittleEndian.Uint64(cell)|uint64(int(number)-1-f.Bias)<<shift)
		}
	}
}
