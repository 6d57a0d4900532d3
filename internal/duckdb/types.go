package duckdb

import (
	"github.com/duckdb/duckdb-go/v2/mapping"

	"tidemark/internal/schema"
)

var typeIDs = map[schema.Kind]mapping.Type{
	schema.Bool:        mapping.TypeBoolean,
	schema.Int8:        mapping.TypeTinyInt,
	schema.Int16:       mapping.TypeSmallInt,
	schema.Int32:       mapping.TypeInteger,
	schema.Int64:       mapping.TypeBigInt,
	schema.Uint64:      mapping.TypeUBigInt,
	schema.Int128:      mapping.TypeHugeInt,
	schema.Float32:     mapping.TypeFloat,
	schema.Float64:     mapping.TypeDouble,
	schema.Text:        mapping.TypeVarchar,
	schema.Blob:        mapping.TypeBlob,
	schema.UUID:        mapping.TypeUUID,
	schema.Date:        mapping.TypeDate,
	schema.Time:        mapping.TypeTime,
	schema.TimeTZ:      mapping.TypeTimeTZ,
	schema.Timestamp:   mapping.TypeTimestamp,
	schema.TimestampNS: mapping.TypeTimestampNS,
	schema.TimestampTZ: mapping.TypeTimestampTZ,
	schema.Interval:    mapping.TypeInterval,
}

// logicalType returns DuckDB's form of a type, which the caller destroys.
func logicalType(t schema.Type) mapping.LogicalType {
	switch {
	case t.Dims > 0:
		elem := logicalType(t.Elem())
		defer mapping.DestroyLogicalType(&elem)
		return mapping.CreateListType(elem)
	case t.Kind == schema.Decimal:
		return mapping.CreateDecimalType(uint8(t.Precision), uint8(t.Scale))
	case t.Kind == schema.JSON:
		text := mapping.CreateLogicalType(mapping.TypeVarchar)
		mapping.LogicalTypeSetAlias(text, "JSON")
		return text
	}
	return mapping.CreateLogicalType(typeIDs[t.Kind])
}

// schemaType is the inverse of logicalType. It destroys its argument.
func schemaType(logical mapping.LogicalType) schema.Type {
	defer mapping.DestroyLogicalType(&logical)
	id := mapping.GetTypeId(logical)
	switch {
	case id == mapping.TypeList:
		return schemaType(mapping.ListTypeChildType(logical)).List()
	case id == mapping.TypeDecimal:
		return schema.DecimalOf(int(mapping.DecimalWidth(logical)), int(mapping.DecimalScale(logical)))
	case id == mapping.TypeVarchar && mapping.LogicalTypeGetAlias(logical) == "JSON":
		return schema.Of(schema.JSON)
	}
	for kind, known := range typeIDs {
		if id == known {
			return schema.Of(kind)
		}
	}
	return schema.Of(schema.Other)
}

// storedWidth is the size of a fixed-width value in a DuckDB vector, which
// holds short decimals in fewer bytes than a schema.Vector does.
func storedWidth(t schema.Type) int {
	switch {
	case t.Kind == schema.Decimal && t.Precision <= 4:
		return 2
	case t.Kind == schema.Decimal && t.Precision <= 9:
		return 4
	}
	return t.Width()
}

// inlineLength is the longest text that a stringCell holds in itself.
const inlineLength = 12

// stringCell is duckdb_string_t: a length, then either the text padded with
// zeros, or its first four bytes and a pointer to all of it.
type stringCell struct {
	length uint32
	bytes  [inlineLength]byte
}

// listCell is duckdb_list_entry.
type listCell struct{ offset, length uint64 }
