package duck

import (
	"context"
	"errors"
	"strings"
	"time"

	"tidemark/internal/duckdb"
	"tidemark/internal/schema"
)

// cell is one value of a bookkeeping row.
type cell struct {
	typ    schema.Type
	append func(*schema.Vector)
}

func text(value string) cell {
	return cell{schema.Of(schema.Text), func(v *schema.Vector) { v.AppendBytes([]byte(strings.ToValidUTF8(value, "?"))) }}
}

func texts(values []string) cell {
	return cell{schema.Of(schema.Text).List(), func(v *schema.Vector) {
		for _, value := range values {
			text(value).append(v.Elems)
		}
		v.EndList()
	}}
}

func integer[T int | int64](value T) cell {
	return cell{schema.Of(schema.Int64), func(v *schema.Vector) { v.AppendInt64(int64(value)) }}
}

func double(value float64) cell {
	return cell{schema.Of(schema.Float64), func(v *schema.Vector) { v.AppendFloat64(value) }}
}

func moment(value time.Time) cell {
	return cell{schema.Of(schema.TimestampTZ), func(v *schema.Vector) {
		if value.IsZero() {
			v.AppendNull()
		} else {
			v.AppendInt64(value.UnixMicro())
		}
	}}
}

// insertRows adds bookkeeping rows through a feed, which spares parsing them as SQL.
func insertRows(ctx context.Context, conn *duckdb.Conn, table string, rows [][]cell) error {
	if len(rows) == 0 {
		return nil
	}
	columns := make(schema.Columns, len(rows[0]))
	for i, c := range rows[0] {
		columns[i].Type = c.typ
	}
	feed, batch := conn.Feed(ctx, table, columns), schema.NewBatch(columns)
	for n, row := range rows {
		for i, c := range row {
			c.append(&batch.Vectors[i])
		}
		if batch.EndRow() || n == len(rows)-1 {
			if err := feed.Write(batch); err != nil {
				return errors.Join(err, feed.Close())
			}
		}
	}
	return feed.Close()
}
