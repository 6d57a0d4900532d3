package iceberg

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/dialect"
	"tidemark/internal/mart/iceberg/manifest"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// shape is how columns are stored in Parquet files, for Iceberg.
type shape struct {
	columns  schema.Columns
	schema   manifest.Schema
	values   []string // in DuckDB's SQL, over a row called t
	fieldIDs []string // for COPY
	lastID   int
}

// shapeOf refuses the types that Iceberg cannot hold.
func shapeOf(ctx context.Context, r mart.Reader, columns schema.Columns) (*shape, error) {
	if err := checkColumnNames(columns); err != nil {
		return nil, err
	}
	plan, err := planOf(ctx, r, mart.NoRows(columns))
	if err != nil {
		return nil, err
	}
	s := &shape{columns: columns, lastID: len(columns)}
	types, err := plan.Types()
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, convert)
	}
	fields := make([]manifest.Field, len(columns))
	for i, c := range columns {
		f, err := s.field(c.Name, types[i], sqltext.Column("t", c.Name), i+1)
		if err != nil {
			return nil, fmt.Errorf("the column %q has the type %s, which Iceberg cannot hold; %s", c.Name, c.Type, convert)
		}
		fields[i] = manifest.Field{ID: i + 1, Name: strings.ToLower(c.Name), Type: f.typ}
		s.values, s.fieldIDs = append(s.values, f.value+" AS "+sqltext.Name(fields[i].Name)), append(s.fieldIDs, sqltext.Name(fields[i].Name)+": "+f.ids)
	}
	s.schema = manifest.Schema{Fields: fields, LastID: s.lastID}
	return s, nil
}

const convert = "convert it with `types` or in the SQL, or leave it out"

// field is a column, or a part of one.
type field struct {
	typ        manifest.Type
	value, ids string
}

// plainField is a name that Trino does not change when it writes a file.
var plainField = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (s *shape) field(column string, t dialect.Type, value string, id int) (field, error) {
	stored, err := t.Trino()
	if err != nil || len(t.Fields) == 0 {
		return s.scalar(column, t, stored, value, id), err
	}
	var fields []manifest.Field
	values, ids := []string{}, fmt.Sprint("__duckdb_field_id: ", id)
	for _, part := range t.Fields {
		s.lastID++
		partID, name, partValue := s.lastID, strings.ToLower(part.Name), "("+value+")."+sqltext.Name(part.Name)
		if t.ID == "LIST" {
			name, partValue = "element", fmt.Sprint(mart.Reserved, partID)
		} else if !plainField.MatchString(name) {
			return field{}, dialect.Unsupported{Construct: "a field named " + name}
		}
		f, err := s.field(column, part.Type, partValue, partID)
		if err != nil {
			return f, err
		}
		if ids += ", " + sqltext.Name(name) + ": " + f.ids; t.ID == "LIST" {
			return field{manifest.List(partID, f.typ), fmt.Sprintf("list_transform(%s, lambda %s: %s)", value, partValue, f.value), "{" + ids + "}"}, nil
		}
		fields, values = append(fields, manifest.Field{ID: partID, Name: name, Type: f.typ}), append(values, sqltext.Name(name)+": "+f.value)
	}
	return field{manifest.Struct(fields), fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN {%s} END", value, strings.Join(values, ", ")), "{" + ids + "}"}, nil
}

// scalars gives each of Trino's types as Iceberg and as DuckDB know it.
var scalars = map[string]struct {
	name string
	kind schema.Kind
}{
	"boolean": {"boolean", schema.Bool}, "integer": {"int", schema.Int32}, "bigint": {"long", schema.Int64},
	"real": {"float", schema.Float32}, "double": {"double", schema.Float64},
	"varchar": {"string", schema.Text}, "varbinary": {"binary", schema.Blob}, "uuid": {"uuid", schema.UUID},
	"date": {"date", schema.Date}, "time(6)": {"time", schema.Time},
	"timestamp(6)": {"timestamp", schema.Timestamp}, "timestamp(6) with time zone": {"timestamptz", schema.TimestampTZ},
}

func (s *shape) scalar(column string, t dialect.Type, stored, value string, id int) field {
	known, ok := scalars[strings.ToLower(stored)]
	to := schema.Of(known.kind)
	if !ok {
		to = schema.ParseType(stored)
		known.name = strings.ToLower(to.String())
	}
	var fits, limit string
	switch {
	case to.IsMoment():
		fits, limit = fmt.Sprintf("%s BETWEEN %s AND %s", value, sqltext.Cast("'0001-01-01 00:00:00+00'", to), sqltext.Cast("'9999-12-31 23:59:59.999999+00'", to)), "the years 1 to 9999"
	case to.Kind == schema.Time:
		fits, limit = value+" < TIME '24:00:00'", "times before 24:00"
	case t.ID == "HUGEINT":
		fits, limit = "TRY_CAST("+value+" AS DECIMAL(38,0)) IS NOT NULL", "38 digits"
	default:
		return field{manifest.Primitive(known.name), sqltext.Cast(value, to), fmt.Sprint(id)}
	}
	message := fmt.Sprintf("concat(%s, %s, ') has ', %s, %s)", sqltext.String(fmt.Sprintf("the column %q of the row (", column)),
		"left("+sqltext.Described("t", s.columns[:min(2, len(s.columns))])+", 200)", sqltext.Text(value), sqltext.String(", and a mart on Trino holds "+limit+"; correct the value, or "+convert))
	return field{manifest.Primitive(known.name), fmt.Sprintf("CASE WHEN %s IS NULL OR %s THEN %s ELSE error(%s) END", value, fits, sqltext.Cast(value, to), message), fmt.Sprint(id)}
}
