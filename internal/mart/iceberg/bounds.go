package iceberg

import (
	"context"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// bound is the least and the greatest value of a column, by which Trino skips files.
type bound struct {
	column    int
	kind      schema.Kind
	low, high limit
	nulls     bool
}

// limit is text, or else a whole number, days or microseconds.
type limit struct {
	number int64
	text   string
}

// longestBound keeps long texts, by which nobody looks rows up, out of statements and manifests.
const longestBound = 64

// measure counts the rows of a relation in DuckDB, and bounds its columns of the types that keys have.
func measure(ctx context.Context, r mart.Reader, relation string, columns schema.Columns) (rows int64, bounds []bound, err error) {
	aggregates := []string{"count(*)"}
	var candidates []bound
	for i, c := range columns {
		var form string
		switch kind := c.Type.Kind; {
		case c.Type.Dims > 0:
			continue
		case kind >= schema.Int8 && kind <= schema.Int64:
			form = "CAST(%s AS BIGINT)"
		case kind == schema.Date:
			form = "%s - DATE '1970-01-01'"
		case kind == schema.Timestamp, kind == schema.TimestampTZ:
			form = "epoch_us(%s)"
		case kind == schema.Text:
			form = "%s"
		default:
			continue
		}
		name := sqltext.Name(c.Name)
		aggregates = append(aggregates, "count("+name+")", fmt.Sprintf(form, "min("+name+")"), fmt.Sprintf(form, "max("+name+")"))
		candidates = append(candidates, bound{column: i, kind: c.Type.Kind})
	}
	err = r.Scan(ctx, "SELECT "+strings.Join(aggregates, ", ")+" FROM "+relation, func(batch *schema.Batch) error {
		rows = batch.Vectors[0].Int(0)
		for i, b := range candidates {
			count, low, high := &batch.Vectors[3*i+1], &batch.Vectors[3*i+2], &batch.Vectors[3*i+3]
			if b.nulls = count.Int(0) < rows; low.IsNull(0) || high.IsNull(0) {
				continue
			} else if b.kind == schema.Text {
				b.low.text, b.high.text = string(low.Bytes(0)), string(high.Bytes(0))
			} else {
				b.low.number, b.high.number = low.Int(0), high.Int(0)
			}
			if max(len(b.low.text), len(b.high.text)) <= longestBound {
				bounds = append(bounds, b)
			}
		}
		return nil
	})
	return rows, bounds, err
}

// encoded is a limit as a manifest has it.
func (b bound) encoded(l limit) []byte {
	switch b.kind {
	case schema.Text:
		return []byte(l.text)
	case schema.Int64, schema.Timestamp, schema.TimestampTZ:
		return binary.LittleEndian.AppendUint64(nil, uint64(l.number))
	}
	return binary.LittleEndian.AppendUint32(nil, uint32(l.number))
}

// literal is a limit in Trino's SQL.
func (b bound) literal(l limit) string {
	const microseconds = "2006-01-02 15:04:05.000000"
	switch b.kind {
	case schema.Text:
		return sqltext.String(l.text)
	case schema.Date:
		return "DATE '" + time.Unix(l.number*24*60*60, 0).UTC().Format(time.DateOnly) + "'"
	case schema.Timestamp:
		return "TIMESTAMP '" + time.UnixMicro(l.number).UTC().Format(microseconds) + "'"
	case schema.TimestampTZ:
		return "TIMESTAMP '" + time.UnixMicro(l.number).UTC().Format(microseconds) + " UTC'"
	}
	return fmt.Sprint(l.number)
}

// within returns conditions in Trino's SQL, on the aliased columns, that every row of a relation in DuckDB meets.
func within(ctx context.Context, r mart.Reader, relation, alias string, columns schema.Columns) (conditions []string, err error) {
	_, bounds, err := measure(ctx, r, relation, columns)
	for _, b := range bounds {
		if !b.nulls {
			conditions = append(conditions, fmt.Sprintf("%s BETWEEN %s AND %s", storedColumn(alias, columns[b.column]), b.literal(b.low), b.literal(b.high)))
		}
	}
	return conditions, err
}

// bounded states the bounds of a small relation on its copy in the cluster. Trino
// carries them across a join, and so reads only the files of a large table that can match.
func bounded(ctx context.Context, r mart.Reader, relation, copied string, columns schema.Columns) (string, error) {
	conditions, err := within(ctx, r, relation, "", columns)
	return "(SELECT * FROM " + copied + sqltext.Where(conditions...) + ")", err
}
