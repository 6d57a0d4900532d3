package duckdb

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"tidemark/internal/schema"
)

// Scan streams the result of one statement. A batch is valid during its visit only.
func (c *Conn) Scan(ctx context.Context, sql string, visit func(*schema.Batch) error) error {
	return c.prepared(ctx, sql, func(statement mapping.PreparedStatement) error {
		var result mapping.Result
		defer mapping.DestroyResult(&result)
		if bindings.ExecutePreparedStreaming(statement, &result) == mapping.StateError {
			return newError(mapping.ResultError(&result))
		}
		return drain(&result, visit)
	})
}

func drain(result *mapping.Result, visit func(*schema.Batch) error) error {
	columns := make(schema.Columns, mapping.ColumnCount(result))
	for i := range columns {
		columns[i].Type = schemaType(mapping.ColumnLogicalType(result, mapping.IdxT(i)))
		if columns[i].Type.Kind == schema.Other {
			return fmt.Errorf("column %q has a type that a batch cannot hold; cast it", mapping.ColumnName(result, mapping.IdxT(i)))
		}
	}
	batch := schema.NewBatch(columns)
	for {
		chunk := mapping.FetchChunk(*result)
		if chunk.Ptr == nil {
			// A stream ends in the same way whether it finished or failed.
			if message := mapping.ResultError(result); message != "" {
				return newError(message)
			}
			return nil
		}
		if err := visitChunk(chunk, batch, visit); err != nil {
			return err
		}
	}
}

// chunkTextBytes is how much text a chunk may have before its rows are visited
// one by one. They can all point at one long value, which a batch would copy for each.
const chunkTextBytes = 64 << 20

// visitChunk destroys the chunk.
func visitChunk(chunk mapping.DataChunk, batch *schema.Batch, visit func(*schema.Batch) error) error {
	defer mapping.DestroyDataChunk(&chunk)
	rows, size := int(mapping.DataChunkGetSize(chunk)), 0
	for i := range batch.Vectors {
		size += textBytes(batch.Vectors[i].Type, mapping.DataChunkGetVector(chunk, mapping.IdxT(i)), rows)
	}
	step := rows
	if size > chunkTextBytes {
		step = 1
	}
	for start := 0; start < rows; start += step {
		batch.Reset()
		batch.Rows = step
		for i := range batch.Vectors {
			readVector(&batch.Vectors[i], mapping.DataChunkGetVector(chunk, mapping.IdxT(i)), start, start+step)
		}
		if err := visit(batch); err != nil {
			return err
		}
	}
	return nil
}

func textBytes(t schema.Type, vector mapping.Vector, rows int) (size int) {
	if t.Width() > 0 || rows == 0 {
		return 0
	} else if t.Dims > 0 {
		return textBytes(t.Elem(), mapping.ListVectorGetChild(vector), int(mapping.ListVectorGetSize(vector)))
	}
	validity := (*uint64)(mapping.VectorGetValidity(vector))
	for row, cell := range unsafe.Slice((*stringCell)(mapping.VectorGetData(vector)), rows) {
		if !isNull(validity, row) {
			size += int(cell.length)
		}
	}
	return size
}

func isNull(validity *uint64, row int) bool {
	return validity != nil && unsafe.Slice(validity, row/64+1)[row/64]&(1<<(row%64)) == 0
}

// readVector appends rows start to end of a DuckDB vector.
func readVector(to *schema.Vector, from mapping.Vector, start, end int) {
	if start == end {
		return
	}
	data, validity := mapping.VectorGetData(from), (*uint64)(mapping.VectorGetValidity(from))
	width, stored := to.Type.Width(), storedWidth(to.Type)
	if width > 0 && width == stored && validity == nil {
		to.Data = append(to.Data, unsafe.Slice((*byte)(data), end*width)[start*width:]...)
		return
	}
	if width == 0 && to.Elems == nil && validity == nil {
		readStrings(to, unsafe.Slice((*stringCell)(data), end)[start:])
		return
	}
	for row := start; row < end; row++ {
		switch {
		case isNull(validity, row):
			to.AppendNull()
		case to.Elems != nil:
			list := unsafe.Slice((*listCell)(data), end)[row]
			readVector(to.Elems, mapping.ListVectorGetChild(from), int(list.offset), int(list.offset+list.length))
			to.EndList()
		case width == 0:
			to.AppendBytes(unsafe.Slice((*stringCell)(data), end)[row].text())
		case width == stored:
			to.Data = append(to.Data, unsafe.Slice((*byte)(data), end*width)[row*width:(row+1)*width]...)
		case stored == 4:
			to.AppendInt64(int64(unsafe.Slice((*int32)(data), end)[row]))
		default:
			to.AppendInt64(int64(unsafe.Slice((*int16)(data), end)[row]))
		}
	}
}

// readStrings copies a short text with its padding, which needs no call, and then drops that.
func readStrings(to *schema.Vector, cells []stringCell) {
	data, ends := to.Data, to.Ends
	for i := range cells {
		if cell, at := &cells[i], len(data); cell.length <= inlineLength && at+inlineLength <= cap(data) {
			*(*[inlineLength]byte)(data[at : at+inlineLength]) = cell.bytes
			data = data[:at+int(cell.length)]
		} else {
			data = append(data, cell.text()...)
		}
		ends = append(ends, uint32(len(data)))
	}
	to.Data, to.Ends = data, ends
}

func (s *stringCell) text() []byte {
	if s.length <= inlineLength {
		return s.bytes[:s.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&s.bytes[4])), s.length)
}

// Describe returns the columns that a query would give.
func (c *Conn) Describe(ctx context.Context, sql string) (columns schema.Columns, err error) {
	// DESCRIBE alone will not do: it ignores an alias that only changes a column's letter case.
	err = c.prepared(ctx, sql, func(statement mapping.PreparedStatement) error {
		for i := range mapping.PreparedStatementColumnCount(statement) {
			columns = append(columns, schema.Column{
				Name: mapping.PreparedStatementColumnName(statement, i), Type: schemaType(mapping.PreparedStatementColumnLogicalType(statement, i)),
			})
		}
		return nil
	})
	if err != nil || !slices.ContainsFunc(columns, func(c schema.Column) bool { return c.Type.Kind == schema.Other }) {
		return columns, err
	}
	rest := columns
	return columns, c.Scan(ctx, "DESCRIBE "+sql, func(b *schema.Batch) error {
		for row := range min(b.Rows, len(rest)) {
			// A bare NULL has a type that no table can have.
			rest[row].Type = schema.ParseType(strings.Replace(string(b.Vectors[1].Bytes(row)), `"NULL"`, "INTEGER", 1))
		}
		rest = rest[min(b.Rows, len(rest)):]
		return nil
	})
}

func (c *Conn) prepared(ctx context.Context, sql string, use func(mapping.PreparedStatement) error) error {
	return c.interruptible(ctx, sql, func() error {
		var statement mapping.PreparedStatement
		defer mapping.DestroyPrepare(&statement)
		if mapping.Prepare(c.handle, sql, &statement) == mapping.StateError {
			return newError(mapping.PrepareError(statement))
		}
		return use(statement)
	})
}
