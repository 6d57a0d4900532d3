package qvdfile

import (
	"context"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"unicode/utf8"
	"weak"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/qvd"
	"tidemark/internal/schema"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
)

const (
	// batchBytes ends a batch of long rows early.
	batchBytes = 4 << 20
	// maxFieldBytes keeps a field's texts within the reach of a vector's offsets.
	maxFieldBytes = 3 << 30
)

// values are a file's symbols in the types of some fields.
type values struct {
	fields  []format.Field
	vectors []schema.Vector // a NULL, then the symbols
	longest []int
}

func (c *contents) values(ctx context.Context, fields []format.Field) (*values, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if v := c.shared.Value(); v != nil && slices.Equal(v.fields, fields) {
		return v, nil
	}
	v := &values{slices.Clone(fields), make([]schema.Vector, len(fields)), make([]int, len(fields))}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range fields {
		if fields[i].Index >= 0 {
			group.Go(func() error { return c.convert(ctx, v, i) })
		}
	}
	err := group.Wait()
	if err == nil {
		c.shared = weak.Make(v)
	}
	return v, err
}

func (c *contents) convert(ctx context.Context, v *values, index int) error {
	field := &v.fields[index]
	column, vector := c.columns[field.Index].as(*field), schema.NewVector(field.Type)
	if width := field.Type.Width(); width > 0 {
		vector.Data = make([]byte, 0, width*(column.NoOfSymbols+1))
	} else {
		vector.Data, vector.Ends = make([]byte, 0, min(column.Length, maxFieldBytes)), make([]uint32, 0, column.NoOfSymbols+1)
	}
	if field.Type == schema.Of(schema.Text) && column.part != numberPart {
		column.part = textPart
	}
	vector.AppendNull()
	var buffer []byte
	unit, longest := math.Pow10(field.Type.Scale), 0
	err := c.symbols(ctx, column, func(s *qvd.Symbol) error {
		form := column.formOf(s)
		if field.NullText == "" && appendDirectly(&vector, s.Number, form, unit) {
			return nil
		}
		value := spell(s, form, &buffer)
		switch longest = max(longest, len(value.Text)); {
		case field.Type.Kind != schema.Blob && !utf8.Valid(value.Text):
			return fmt.Errorf("%q in the column %q is not valid UTF-8; load its bytes by making it a blob with `types`", cell.Sight(value.Text, 0).Text, column.Name)
		case len(vector.Data) > maxFieldBytes:
			return fmt.Errorf("the distinct texts of %q take more than the limit of %d GiB; leave it out with `columns`", column.Name, maxFieldBytes>>30)
		case !field.Append(&vector, &value):
			return &format.Misfit{Field: index, Sighting: cell.Sight(value.Text, format.Anywhere)}
		}
		return nil
	})
	v.vectors[index], v.longest[index] = vector, max(longest, field.Type.Width())
	return err
}

// appendDirectly is the quick way for the usual numbers and dates. What it refuses is spelled and parsed.
func appendDirectly(v *schema.Vector, number float64, f form, unit float64) bool {
	switch t := v.Type; {
	case f == plain && (t.Kind == schema.Int64 || t.Kind == schema.Decimal && t.Precision > 13 && t.Precision <= 18):
		value, ok := scaled(number, unit)
		if ok {
			v.AppendInt64(value)
		}
		return ok
	case f != date && f != timestamp:
		return false
	case t.Kind == schema.Timestamp:
		v.AppendInt64(cell.SerialMicros(number))
	case t.Kind == schema.Date && number == math.Trunc(number):
		v.AppendInt32(int32(cell.SerialMicros(number) / cell.MicrosPerDay))
	default:
		return false
	}
	return true
}

func (c *contents) Scan(ctx context.Context, from, to int64, fields []format.Field, batch *schema.Batch, flush func() error) error {
	v, err := c.values(ctx, fields)
	if err != nil {
		return err
	}
	input, err := os.Open(c.path)
	if err != nil {
		return err
	}
	defer input.Close()
	var records qvd.Records
	numbers := make([][]int32, len(fields))
	step := int64(min(schema.BatchRows, batchBytes/(c.header.RecordByteSize+4*len(fields))))
	for ; from < to && ctx.Err() == nil; from += step {
		count := int(min(step, to-from))
		err := c.header.ReadRecords(input, from, count, &records)
		for i := 0; i < len(fields) && err == nil; i++ {
			if fields[i].Index >= 0 {
				numbers[i], err = records.Column(c.columns[fields[i].Index].Field, numbers[i])
			}
		}
		for start := 0; start < count && err == nil; {
			end := v.batchEnd(numbers, start, count)
			if end == start {
				return fmt.Errorf("%s: %w", c.Locate(from+int64(start)), format.ErrLongRow)
			}
			for i := range fields {
				if numbers[i] != nil {
					gather(&batch.Vectors[i], &v.vectors[i], numbers[i][start:end])
				}
			}
			batch.Rows, start = end-start, end
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// batchEnd returns where a batch ends, or its start if that row is past the limit.
func (v *values) batchEnd(numbers [][]int32, start, count int) int {
	longest := 0
	for _, size := range v.longest {
		longest += size
	}
	if longest*(count-start) <= batchBytes {
		return count
	}
	for row, total := start, 0; row < count; row++ {
		size := 0
		for i, column := range numbers {
			if column != nil {
				size += len(v.vectors[i].Bytes(int(column[row]) + 1))
			}
		}
		if size > format.MaxRowBytes || total > batchBytes {
			return row
		}
		total += size
	}
	return count
}

// gather appends the values of some symbol numbers.
func gather(to, values *schema.Vector, numbers []int32) {
	width := values.Type.Width()
	for _, number := range numbers {
		switch at := int(number) + 1; {
		case values.IsNull(at):
			to.AppendNull()
		case width == 8:
			to.Data = append(to.Data, (*[8]byte)(values.Data[at*8:])[:]...)
		case width == 4:
			to.Data = append(to.Data, (*[4]byte)(values.Data[at*4:])[:]...)
		case width == 0:
			to.AppendBytes(values.Data[values.Ends[at-1]:values.Ends[at]])
		default:
			to.AppendFrom(values, at)
		}
	}
}
