package postgres

import (
	"context"
	"fmt"
	"strings"

	"tidemark/internal/source"
	"tidemark/internal/source/change"
	"tidemark/internal/sqltext"
)

// One statement takes this many images, or this many bytes of them.
const (
	chunkImages = 20000
	chunkBytes  = 4 << 20
)

// convert stages the images themselves, as columns of the mart.
func (r *read) convert(ctx context.Context, f *feed, net *change.Net, copies func(weight int64) int64, columns []column, filter string, open func() source.Writer) error {
	return r.snapshot.alone(ctx, func(w *worker, _ string) error {
		return f.inChunks(net, copies, func(c *chunk) error {
			return r.copySelect(ctx, w, columns, selectList(columns)+" FROM "+c.relation()+sqltext.Where(filter), open)
		})
	})
}

// chunk is some images on their way back to the server, as an array of text for each column.
type chunk struct {
	columns []attribute
	arrays  [][]byte
	images  int
	size    int
	nulls   bool
}

func (f *feed) inChunks(net *change.Net, copies func(weight int64) int64, send func(*chunk) error) error {
	c := &chunk{columns: f.columns, arrays: make([][]byte, len(f.columns))}
	err := net.Each(func(image change.Image, weight int64) error {
		for range copies(weight) {
			if c.images == chunkImages || c.size > chunkBytes {
				if err := send(c); err != nil {
					return err
				}
				c = &chunk{columns: f.columns, arrays: make([][]byte, len(f.columns))}
			}
			c.add(image)
		}
		return nil
	})
	if err != nil || c.images == 0 {
		return err
	}
	return send(c)
}

func (c *chunk) add(image change.Image) {
	c.images, c.size = c.images+1, c.size+len(image)
	for i, array := range c.arrays {
		var value []byte
		if value, image = image.Next(); value == nil {
			c.arrays[i], c.nulls = append(array, ",NULL"...), true
			continue
		}
		array = append(array, ',', '"')
		for _, b := range value {
			if b == '"' || b == '\\' {
				array = append(array, '\\')
			}
			array = append(array, b)
		}
		c.arrays[i] = append(array, '"')
	}
}

// relation is a FROM item, called t, with the table's own names and types.
func (c *chunk) relation() string {
	var arrays, values []string
	for i, a := range c.columns {
		arrays = append(arrays, fmt.Sprintf("unnest(%s::text[]) AS v%d", sqltext.String("{"+string(c.arrays[i][1:])+"}"), i))
		values = append(values, fmt.Sprintf("v%d::%s%s AS %s", i, a.TypeName, a.Collation, sqltext.Name(a.Name)))
	}
	return fmt.Sprintf("(SELECT %s FROM (SELECT %s) v) t", strings.Join(values, ", "), strings.Join(arrays, ", "))
}
