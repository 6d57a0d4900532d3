// Package parquet reads Parquet files, through DuckDB.
package parquet

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"tidemark/internal/duckdb"
	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
	"tidemark/internal/sqltext"
)

type contents struct {
	path      string // as an SQL literal
	options   string // of read_parquet
	layout    format.Layout
	columns   schema.Columns // as DuckDB names and types them
	valueless []string       // columns of the type NULL, which DuckDB describes as integers
	groups    []int64        // where each row group starts
}

var wildcard = regexp.MustCompile(`[*?[]`)

// Open reads a file's footer.
func Open(file format.File, _ project.FileOptions) (format.Contents, error) {
	ctx := context.Background()
	c := &contents{path: sqltext.String(wildcard.ReplaceAllString(file.Path, "[$0]")), options: "hive_partitioning = false"}
	err := connected(ctx, func(conn *duckdb.Conn) (err error) {
		if err = c.checkSchema(ctx, conn); err == nil {
			c.columns, err = conn.Describe(ctx, "FROM "+c.relation())
		}
		if err != nil {
			return err
		}
		return conn.Scan(ctx, "SELECT row_group_num_rows FROM parquet_metadata("+c.path+") WHERE column_id = 0 ORDER BY row_group_id", func(b *schema.Batch) error {
			for row := range b.Rows {
				c.groups, c.layout.End = append(c.groups, c.layout.End), c.layout.End+b.Vectors[0].Int(row)
			}
			return nil
		})
	})
	c.layout.Names = format.NameColumns(c.columns.Names(), len(c.columns))
	return c, explain(err)
}

func (c *contents) relation() string { return fmt.Sprintf("read_parquet(%s, %s)", c.path, c.options) }

// checkSchema looks for what DuckDB would round in silence.
func (c *contents) checkSchema(ctx context.Context, conn *duckdb.Conn) error {
	int96 := false
	err := conn.Scan(ctx, "SELECT name, coalesce(precision, 0), coalesce(num_children, 0), coalesce(type, ''), coalesce(logical_type, '') FROM parquet_schema("+c.path+")", func(b *schema.Batch) error {
		for row := range b.Rows {
			if digits := b.Vectors[1].Int(row); digits > schema.MaxPrecision {
				return fmt.Errorf("the column %q is a decimal of %d digits, past the limit of %d; have it written as text or with fewer",
					b.Vectors[0].Bytes(row), digits, schema.MaxPrecision)
			}
			if b.Vectors[2].Int(row) > format.MaxColumns {
				return format.ErrWide
			}
			if string(b.Vectors[4].Bytes(row)) == "NullType()" {
				c.valueless = append(c.valueless, string(b.Vectors[0].Bytes(row)))
			}
			int96 = int96 || string(b.Vectors[3].Bytes(row)) == "INT96"
		}
		return nil
	})
	if err != nil || !int96 {
		return err
	}
	// Spark's and Hive's timestamps have room both for nanoseconds and for years that TIMESTAMP_NS lacks.
	inParts := fmt.Sprintf("FROM read_parquet(%s, %s, int96_as = 'struct')", c.path, c.options)
	columns, err := conn.Describe(ctx, inParts)
	fine := "false"
	for _, column := range columns {
		if column.Type.Dims == 0 && int96Parts.MatchString(column.Type.Name) {
			fine += fmt.Sprintf(" OR epoch_ns(%s.time) %% 1000 <> 0", sqltext.Name(column.Name))
		}
	}
	if err != nil {
		return err
	}
	return conn.Scan(ctx, "SELECT 1 "+inParts+" WHERE "+fine+" LIMIT 1", func(*schema.Batch) error {
		c.options += ", int96_as = 'timestamp_ns'"
		return nil
	})
}

var int96Parts = regexp.MustCompile(`^STRUCT\("?date"? DATE, "?time"? TIME_NS\)$`)

func (c *contents) Layout() format.Layout { return c.layout }

func (*contents) Locate(place int64) string { return format.LocateRow(place) }

// rowNumber is DuckDB's column of places, unless the file has one of that name.
const rowNumber = "file_row_number"

func (c *contents) Split(_ int64, n int) (places []int64, err error) {
	for i := int64(1); i < int64(n) && !c.columns.Has(rowNumber); i++ {
		if at, _ := slices.BinarySearch(c.groups, c.layout.End*i/int64(n)); at < len(c.groups) && c.groups[at] > 0 {
			places = append(places, c.groups[at])
		}
	}
	return slices.Compact(places), nil
}

func (c *contents) Observe(_ context.Context, field format.Field, _ *cell.Evidence) (format.Observed, error) {
	if column := c.columns[field.Index]; !c.isValueless(column) {
		return format.Observed{Type: ownType(column.Type)}, nil
	}
	return format.Observed{}, nil
}

func (c *contents) isValueless(column schema.Column) bool {
	return column.Type == schema.Of(schema.Int32) && slices.Contains(c.valueless, column.Name)
}
