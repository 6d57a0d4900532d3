package dialect

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"tidemark/internal/sqltext"
)

// Type is a DuckDB type.
type Type struct {
	ID               string // DuckDB's, such as "DECIMAL" or "TIMESTAMP WITH TIME ZONE", or "JSON"
	Precision, Scale int
	Fields           []Field  // a struct's, or a list's one element
	Values           []string // an enum's
}

// Field is a part of a nested type.
type Field struct {
	Name string
	Type Type
}

// UnmarshalJSON reads a type as a plan holds it.
func (t *Type) UnmarshalJSON(data []byte) error {
	var raw struct {
		ID   string
		Info struct {
			Alias, Collation string
			Width, Scale     int
			Values           []string
			Child            *Type `json:"child_type"`
			Children         []struct {
				First  string
				Second Type
			} `json:"child_types"`
		} `json:"type_info"`
	}
	err := json.Unmarshal(data, &raw)
	*t = Type{ID: raw.ID, Precision: raw.Info.Width, Scale: raw.Info.Scale, Values: raw.Info.Values}
	switch {
	case raw.Info.Alias == "JSON":
		t.ID = "JSON"
	case raw.Info.Collation != "" && raw.Info.Collation != "binary":
		t.ID += " COLLATE " + raw.Info.Collation
	case raw.Info.Child != nil:
		t.Fields = []Field{{Type: *raw.Info.Child}}
	}
	for _, child := range raw.Info.Children {
		t.Fields = append(t.Fields, Field{child.First, child.Second})
	}
	return err
}

// class is a family of types that behave alike. Signatures of functions are spelled in classes.
type class string

const (
	boolClass      class = "bool"
	intClass       class = "int"
	decimalClass   class = "decimal" // also the integers that are stored as decimals
	floatClass     class = "float"
	textClass      class = "text"
	enumClass      class = "enum"
	blobClass      class = "blob"
	uuidClass      class = "uuid"
	dateClass      class = "date"
	timeClass      class = "time"
	timestampClass class = "timestamp"
	instantClass   class = "instant"
	intervalClass  class = "interval"
	spelledClass   class = "spelled" // only carried, in DuckDB's spelling
	listClass      class = "list"
	structClass    class = "struct"
	nullClass      class = "null"
)

var (
	booleanType   = Type{ID: "BOOLEAN"}
	bigintType    = Type{ID: "BIGINT"}
	hugeintType   = Type{ID: "HUGEINT"}
	doubleType    = Type{ID: "DOUBLE"}
	varcharType   = Type{ID: "VARCHAR"}
	timestampType = Type{ID: "TIMESTAMP"}
	intervalType  = Type{ID: "INTERVAL"}
)

var knownTypes = map[string]struct {
	class  class
	stored string
	bits   int // of an integer; negative where it has a sign
}{
	"NULL":                     {nullClass, "integer", 0},
	"BOOLEAN":                  {boolClass, "boolean", 0},
	"TINYINT":                  {intClass, "integer", -8},
	"SMALLINT":                 {intClass, "integer", -16},
	"INTEGER":                  {intClass, "integer", -32},
	"BIGINT":                   {intClass, "bigint", -64},
	"HUGEINT":                  {decimalClass, "decimal(38,0)", -128},
	"UTINYINT":                 {intClass, "integer", 8},
	"USMALLINT":                {intClass, "integer", 16},
	"UINTEGER":                 {intClass, "bigint", 32},
	"UBIGINT":                  {decimalClass, "decimal(20,0)", 64},
	"DECIMAL":                  {decimalClass, "", 0},
	"FLOAT":                    {floatClass, "real", 0},
	"DOUBLE":                   {floatClass, "double", 0},
	"VARCHAR":                  {textClass, "varchar", 0},
	"JSON":                     {textClass, "varchar", 0},
	"ENUM":                     {enumClass, "varchar", 0},
	"BLOB":                     {blobClass, "varbinary", 0},
	"UUID":                     {uuidClass, "uuid", 0},
	"DATE":                     {dateClass, "date", 0},
	"TIME":                     {timeClass, "time(6)", 0},
	"TIMESTAMP":                {timestampClass, "timestamp(6)", 0},
	"TIMESTAMP WITH TIME ZONE": {instantClass, "timestamp(6) with time zone", 0},
	"INTERVAL":                 {intervalClass, "varchar", 0},
	"TIME WITH TIME ZONE":      {spelledClass, "varchar", 0},
	"TIMESTAMP_NS":             {spelledClass, "varchar", 0},
	"LIST":                     {listClass, "", 0},
	"STRUCT":                   {structClass, "", 0},
	"TUPLE":                    {structClass, "", 0},
}

func (t Type) class() class { return knownTypes[t.ID].class }

func (t Type) is(classes ...class) bool { return slices.Contains(classes, t.class()) }

// holds reports whether the type, or any part of it, is of one of these classes.
func (t Type) holds(classes ...class) bool {
	return t.is(classes...) || slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.holds(classes...) })
}

func (t Type) element() Type { return t.Fields[0].Type }

func (t Type) equal(other Type) bool { return t.String() == other.String() }

// bounds returns the least and the greatest value of an integer or decimal type.
func (t Type) bounds() (low, high *big.Rat) {
	one, bits := big.NewInt(1), knownTypes[t.ID].bits
	switch {
	case bits > 0:
		end := new(big.Int).Lsh(one, uint(bits))
		return new(big.Rat), new(big.Rat).SetInt(end.Sub(end, one))
	case bits < 0:
		end := new(big.Int).Lsh(one, uint(-bits-1))
		return new(big.Rat).SetInt(new(big.Int).Neg(end)), new(big.Rat).SetInt(end.Sub(end, one))
	}
	end := powerOfTen(t.Precision)
	high = new(big.Rat).SetFrac(end.Sub(end, one), powerOfTen(t.Scale))
	return new(big.Rat).Neg(high), high
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// String spells the type for DuckDB.
func (t Type) String() string {
	switch t.ID {
	case "DECIMAL":
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case "ENUM":
		return "ENUM(" + sqltext.List(t.Values, sqltext.String) + ")"
	case "LIST":
		return t.element().String() + "[]"
	case "STRUCT":
		return "STRUCT(" + sqltext.List(t.Fields, func(f Field) string { return sqltext.Name(f.Name) + " " + f.Type.String() }) + ")"
	case "TUPLE":
		return "TUPLE(" + sqltext.List(t.Fields, func(f Field) string { return f.Type.String() }) + ")"
	}
	return t.ID
}

// Trino returns the type in which the cluster stores this one.
func (t Type) Trino() (string, error) {
	parts := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		stored, err := f.Type.Trino()
		if err != nil {
			return "", err
		}
		if parts[i] = stored; f.Name != "" {
			parts[i] = sqltext.Name(f.Name) + " " + stored
		}
	}
	switch stored := knownTypes[t.ID].stored; {
	case stored != "":
		return stored, nil
	case t.ID == "DECIMAL":
		return strings.ToLower(t.String()), nil
	case t.is(listClass):
		return "array(" + parts[0] + ")", nil
	case t.is(structClass) && len(parts) > 0:
		return "row(" + strings.Join(parts, ", ") + ")", nil
	}
	return "", Unsupported{"the type " + t.String()}
}
