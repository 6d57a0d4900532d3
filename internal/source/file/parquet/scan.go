package parquet

import (
	"context"
	"fmt"
	"strings"

	"tidemark/internal/duckdb"
	"tidemark/internal/schema"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
	"tidemark/internal/sqltext"
)

var (
	textType, jsonType = schema.Of(schema.Text), schema.Of(schema.JSON)
	// Of DuckDB's types that a batch lacks, these have one that holds all their values,
	wider = map[string]schema.Kind{"UTINYINT": schema.Int16, "USMALLINT": schema.Int32, "UINTEGER": schema.Int64}
	// and these one that holds those with no nanoseconds.
	coarser = map[string]schema.Kind{"TIME_NS": schema.Time, "TIMESTAMPTZ_NS": schema.TimestampTZ}
)

// ownType returns the type that a column has in a table of this file alone.
func ownType(stored schema.Type) schema.Type {
	switch {
	case stored.Kind != schema.Other:
		return stored
	case wider[stored.Name] != schema.Other:
		return schema.Type{Kind: wider[stored.Name], Dims: stored.Dims}
	case stored.IsNested(), stored.Name == "VARIANT":
		return jsonType
	case coarser[stored.Name] != schema.Other:
		return schema.Of(coarser[stored.Name])
	}
	return textType
}

// convert returns SQL for a column in a field's type or, where DuckDB's cast
// could round, for cells of some kind that the field has yet to parse.
func convert(column schema.Column, to schema.Type) (sql string, cells cell.Kind, parsed bool) {
	sql, own := sqltext.Name(column.Name), ownType(column.Type)
	switch {
	case own == schema.Of(schema.Blob) && to != own:
		sql, own = "decode("+sql+")", textType
	case own == jsonType && column.Type != jsonType, own.Dims > 0 && to == jsonType:
		sql, own = "to_json("+sql+")", jsonType
	case column.Type.Name == "TIMESTAMPTZ_NS" && to == schema.Of(schema.TimestampNS):
		own = to
	case column.Type.Dims == 0 && coarser[column.Type.Name] != schema.Other && to != textType:
		own = schema.Type{}
	}
	switch {
	case to.Holds(own):
		return fmt.Sprintf("CAST(%s AS %s)", sql, to), 0, false
	case own == textType:
		return sql, cell.String, true
	}
	return "CAST(" + sql + " AS VARCHAR)", cell.Exact, true
}

// reading is one column of a scan's result.
type reading struct {
	format.Field
	vector int
	cells  cell.Kind
	parsed bool
}

func (c *contents) Scan(ctx context.Context, from, to int64, fields []format.Field, batch *schema.Batch, flush func() error) error {
	var selected []string
	var readings []reading
	for i, f := range fields {
		if f.Index < 0 {
			continue
		}
		column := c.columns[f.Index]
		sql, cells, parsed := convert(column, f.Type)
		if c.isValueless(column) {
			sql, parsed = fmt.Sprintf("CAST(NULL AS %s)", f.Type), false
		} else if parsed && !cell.Parses(f.Type) {
			return fmt.Errorf("the column %q is %s, which %s may not hold; set another type with `types`", column.Name, column.Type, f.Type)
		}
		f.Rules.Style = f.Rules.Or(cell.Style{Decimal: cell.Point})
		f.Reader = cell.NewReader(f.Type, f.Rules)
		selected, readings = append(selected, sql), append(readings, reading{f, i, cells, parsed || f.Text && f.NullText != ""})
	}
	query := "SELECT " + strings.Join(append(selected, "true"), ", ") + " FROM " + c.relation()
	if from > 0 || to < c.layout.End {
		query += fmt.Sprintf(" WHERE %s >= %d AND %[1]s < %[3]d", rowNumber, from, to)
	}
	var flushErr error
	err := connected(ctx, func(conn *duckdb.Conn) error {
		return conn.Scan(ctx, query, func(read *schema.Batch) error {
			size := 0
			for i := range readings {
				r := &readings[i]
				in, out := &read.Vectors[i], &batch.Vectors[r.vector]
				if size += in.Size(); !r.parsed {
					*in, *out = *out, *in
				} else if row := parse(out, in, &r.Field, r.cells); row >= 0 {
					return &format.Misfit{Field: r.vector, Sighting: cell.Sight(in.Bytes(row), from+int64(row))}
				}
			}
			if size > read.Rows*format.MaxRowBytes {
				return fmt.Errorf("%s: %w", c.Locate(from), format.ErrLongRow)
			}
			batch.Rows, from = read.Rows, from+int64(read.Rows)
			flushErr = flush()
			return flushErr
		})
	})
	switch {
	case flushErr != nil:
		return flushErr
	case err == nil && from != to:
		return fmt.Errorf("the file's rows end at %d and its footer says %d; refresh again once it is complete", from, to)
	}
	return explain(err)
}

// parse returns the first row that does not fit, or -1.
func parse(out, in *schema.Vector, field *format.Field, kind cell.Kind) int {
	for row := range in.Len() {
		text := in.Bytes(row)
		if !field.Append(out, &format.Cell{Text: text, Kind: kind, Quoted: len(text) == 0 && !in.IsNull(row)}) {
			return row
		}
	}
	return -1
}
