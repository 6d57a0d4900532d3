package trigger

import (
	"context"
	"database/sql/driver"
	"encoding/binary"
	"math"

	"tidemark/internal/source"
	"tidemark/internal/source/change"
	"tidemark/internal/source/sqlread"
)

// net adds up the weights of the due changes, and stages what is left as rows or as deleted: a key only once.
func (f *Feed) net(ctx context.Context, columns []sqlread.Column, filter string, weigh func(op byte) int64) error {
	var sums change.Net
	defer sums.Close()
	var image change.Image
	err := f.each(ctx, columns, filter, func(op byte, row []driver.Value) error {
		if weigh(op) == 0 {
			return nil
		}
		image = image[:0]
		for _, value := range row {
			image = image.With(pack(value))
		}
		return sums.Add(image, weigh(op))
	})
	if err == nil {
		err = f.stage(&sums, columns, 1, func() source.Writer { return f.Target.Rows(ctx) })
	}
	if err != nil {
		return err
	}
	return f.stage(&sums, columns, -1, func() source.Writer { return f.Target.Deleted(ctx) })
}

// stage writes the images whose weights have this sign.
func (f *Feed) stage(sums *change.Net, columns []sqlread.Column, sign int64, open func() source.Writer) error {
	var stream *sqlread.Stream
	row := make([]driver.Value, len(columns))
	err := sums.Each(func(image change.Image, weight int64) error {
		copies := weight * sign
		if copies <= 0 {
			return nil
		}
		if len(f.Shape.Key) > 0 {
			copies = 1
		}
		if stream == nil {
			stream = f.Stream(columns, open())
		}
		for i := range row {
			var value []byte
			value, image = image.Next()
			row[i] = unpack(value)
		}
		for range copies {
			if err := stream.Add(row); err != nil {
				return err
			}
		}
		return nil
	})
	if stream == nil {
		return err
	}
	return stream.Close(err)
}

// pack keeps a value's Go type, by which it is decoded, in its first byte.
func pack(value driver.Value) []byte {
	switch value := value.(type) {
	case nil:
		return nil
	case int64:
		return binary.BigEndian.AppendUint64([]byte{'i'}, uint64(value))
	case float64:
		return binary.BigEndian.AppendUint64([]byte{'f'}, math.Float64bits(value))
	case string:
		return append([]byte{'s'}, value...)
	}
	return append([]byte{'b'}, sqlread.Text(nil, value)...)
}

func unpack(packed []byte) driver.Value {
	if packed == nil {
		return nil
	}
	switch value := packed[1:]; packed[0] {
	case 'i':
		return int64(binary.BigEndian.Uint64(value))
	case 'f':
		return math.Float64frombits(binary.BigEndian.Uint64(value))
	case 's':
		return string(value)
	default:
		return value
	}
}
