package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

const moneyOID = 790

// column is how one column is selected, and what it becomes in the mart.
type column struct {
	schema.Column
	expr     string // what is selected
	wire     *wire  // the type of expr, or of its elements
	measured bool   // a numeric whose values decide its precision and scale
	shifting bool   // its text can change with no write
	declared bool   // `types` sets its type
	loss     string // the value as text where the declared type does not hold it, else NULL
}

// pgType is what the catalog says of a type.
type pgType struct {
	OID      uint32
	Name     string
	Base     uint32 // of a domain
	Modifier int32  // of a domain
	Dims     int    // of a domain
	Elem     uint32 // of an array
	Parts    []uint32
	Labels   string // an enum's labels, or a composite's attributes
}

// typeCatalog holds the types that have no wire, and all that they are made of.
type typeCatalog map[uint32]pgType

const typesQuery = `
WITH RECURSIVE described AS NOT MATERIALIZED (
	SELECT t.oid, typname AS name, typbasetype::int8 AS base, typtypmod AS modifier, typndims AS dims,
		CASE WHEN typinput = 'array_in'::regproc THEN typelem::int8 END AS elem,
		ARRAY[typbasetype, typelem] || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 ORDER BY attnum)
			|| ARRAY(SELECT rngsubtype FROM pg_range r WHERE typtype IN ('r', 'm') AND t.oid::text IN (rngtypid::text, to_json(r) ->> 'rngmultitypid')) AS parts,
		concat(ARRAY(SELECT (e.oid, enumlabel) FROM pg_enum e WHERE enumtypid = t.oid ORDER BY e.oid),
			ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 ORDER BY attnum)) AS labels
	FROM pg_type t),
needed(oid) AS (SELECT unnest(%s) UNION SELECT unnest((SELECT parts FROM described d WHERE d.oid = needed.oid)) FROM needed)
SELECT oid::int8, name, base, modifier, dims, elem, parts::int8[], labels FROM described WHERE oid = ANY (ARRAY(SELECT oid FROM needed))`

func (s *session) types(ctx context.Context, used []uint32) (typeCatalog, error) {
	slices.Sort(used)
	used = slices.DeleteFunc(slices.Compact(used), func(oid uint32) bool { return wires[oid] != nil })
	if len(used) == 0 {
		return nil, nil
	}
	list, err := records[pgType](ctx, s, fmt.Sprintf(typesQuery, array(used, "oid")))
	types := typeCatalog{}
	for _, t := range list {
		types[t.OID] = t
	}
	return types, err
}

// walk visits a type and all that it is made of.
func (types typeCatalog) walk(oid uint32, visit func(pgType)) {
	if t, ok := types[oid]; ok && wires[oid] == nil {
		visit(t)
		for _, part := range t.Parts {
			types.walk(part, visit)
		}
	}
}

// signature changes when stored values of the type would read differently.
func (types typeCatalog) signature(oid uint32) (signature string) {
	types.walk(oid, func(t pgType) { signature += fmt.Sprint(t.Parts, t.Labels) })
	return signature
}

// underlying looks through domains.
func (types typeCatalog) underlying(a attribute) attribute {
	for t := types[a.Type]; t.Base != 0; t = types[a.Type] {
		a.Type, a.Modifier, a.Dims = t.Base, max(a.Modifier, t.Modifier), max(a.Dims, t.Dims)
	}
	return a
}

// column maps an attribute to the mart. What has no type there arrives as its text.
func (types typeCatalog) column(a attribute) column {
	c := column{expr: "t." + sqltext.Name(a.Name)}
	types.walk(a.Type, func(t pgType) {
		c.shifting = c.shifting || t.OID < firstUserOID && (strings.HasPrefix(t.Name, "reg") || t.Name == "aclitem")
	})
	dims, list := 0, ""
	a = types.underlying(a)
	if elem := types[a.Type].Elem; elem != 0 {
		dims, list, a.Type = max(a.Dims, 1), "[]", elem
		a = types.underlying(a)
	}
	switch c.wire = wires[a.Type]; {
	case c.wire != nil:
	case a.Type == pgtype.OIDOID:
		c.expr, c.wire = c.expr+"::int8"+list, wires[pgtype.Int8OID]
	case a.Type == moneyOID:
		c.expr, c.wire = c.expr+"::numeric"+list, wires[pgtype.NumericOID]
	case a.Type == pgtype.JSONBOID:
		c.expr, c.wire = c.expr+"::text"+list, wires[pgtype.JSONOID]
	case a.Type == pgtype.InetOID && dims == 0: // a cast would add a mask to each address
		c.expr, c.wire = "textin(inet_out("+c.expr+"))", wires[pgtype.TextOID]
	case a.Type == pgtype.InetOID:
		c.expr, c.wire = c.expr+"::text::text[]", wires[pgtype.TextOID]
	default:
		c.expr, c.wire = c.expr+"::text"+list, wires[pgtype.TextOID]
	}
	c.Name, c.Type = a.Name, schema.Of(c.wire.kind)
	if c.wire.kind == schema.Decimal {
		c.Type, c.measured = decimalOf(a.Modifier)
	}
	c.Type.Dims = dims
	return c
}

// firstUserOID is where the objects that come with every server end.
const firstUserOID = 16384

// decimalOf reads a numeric's modifier, in which the scale may be negative or exceed the precision.
func decimalOf(modifier int32) (t schema.Type, measured bool) {
	if modifier >= 4 {
		precision, scale := int(modifier-4)>>16, int(modifier-4)&0x7ff^1024-1024
		if digits := max(precision-scale, 0) + max(scale, 0); digits <= schema.MaxPrecision {
			return schema.DecimalOf(digits, max(scale, 0)), false
		}
	}
	return schema.DecimalOf(narrowPrecision, 0), true
}
