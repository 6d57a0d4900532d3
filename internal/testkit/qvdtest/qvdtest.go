// Package qvdtest makes QVD files for tests and benchmarks.
package qvdtest

import (
	"encoding/binary"
	"encoding/xml"
	"math"
	"math/bits"
	"slices"

	"tidemark/internal/qvd"
)

// Column gathers a field's cells.
type Column struct {
	qvd.Field
	symbols []byte
	numbers map[string]int
	cells   []int32
}

// Number returns a symbol with no text.
func Number(n float64) qvd.Symbol { return qvd.Symbol{Number: n, HasNumber: true} }

// Text returns a symbol with no number.
func Text(text string) qvd.Symbol { return qvd.Symbol{Text: []byte(text), HasText: true} }

// Dual returns a symbol with both.
func Dual(text string, n float64) qvd.Symbol {
	return qvd.Symbol{Number: n, Text: []byte(text), HasNumber: true, HasText: true}
}

// NewColumn returns a column with a number format, such as DATE, and its first cells.
func NewColumn(name, format string, cells ...qvd.Symbol) *Column {
	c := &Column{Field: qvd.Field{Name: name, Type: format}, numbers: map[string]int{}}
	for _, s := range cells {
		c.Add(s)
	}
	return c
}

// Add appends a cell. The zero symbol is NULL.
func (c *Column) Add(s qvd.Symbol) {
	encoded := []byte{0}
	if whole := int32(s.Number); s.HasNumber && float64(whole) == s.Number {
		encoded = binary.LittleEndian.AppendUint32([]byte{1}, uint32(whole))
	} else if s.HasNumber {
		encoded = binary.LittleEndian.AppendUint64([]byte{2}, math.Float64bits(s.Number))
	}
	if s.HasText {
		encoded = append(append(encoded, s.Text...), 0)
		encoded[0] |= 4
	}
	number, known := c.numbers[string(encoded)]
	if encoded[0] == 0 {
		number, c.Bias = -2, -2
	} else if !known {
		number, c.symbols = len(c.numbers), append(c.symbols, encoded...)
		c.numbers[string(encoded)] = number
	}
	c.cells = append(c.cells, int32(number))
}

// File returns a file of columns that have the same number of cells.
func File(columns ...*Column) []byte {
	h := qvd.Header{NoOfRecords: int64(len(columns[0].cells))}
	var body []byte
	used := 0
	for _, c := range columns {
		c.NoOfSymbols, c.Offset, c.Length = len(c.numbers), int64(len(body)), int64(len(c.symbols))
		c.BitOffset, c.BitWidth = used, bits.Len(uint(max(c.NoOfSymbols-1-c.Bias, 0)))
		h.Fields, body, used = append(h.Fields, c.Field), append(body, c.symbols...), used+c.BitWidth
	}
	h.RecordByteSize = max((used+7)/8, 1)
	h.Offset, h.Length = int64(len(body)), h.NoOfRecords*int64(h.RecordByteSize)
	index := make([]byte, h.Length+8)
	for _, c := range columns {
		for row, number := range c.cells {
			word := index[row*h.RecordByteSize+c.BitOffset/8:]
			binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|uint64(int(number)-c.Bias)<<(c.BitOffset%8))
		}
	}
	header, _ := xml.Marshal(h) // it has only texts and numbers
	return slices.Concat([]byte(xml.Header), header, []byte("\r\n\x00"), body, index[:h.Length])
}
