package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Field is a column on its way to a target.
type Field struct {
	schema.Column        // as it arrives
	SQL           string // its value, from a row of the object called t
	row           string // the SQL that tells the user which row that is
}

// describedColumns is how many columns name a row that has no key.
const describedColumns = 3

// Fields returns the object's columns as they are.
func (o Object) Fields() []Field {
	fields := make([]Field, len(o.Columns))
	for i, c := range o.Columns {
		fields[i] = Field{Column: c, SQL: sqltext.Column("t", c.Name), row: o.DescribedRow()}
	}
	return fields
}

// DescribedRow is SQL that names the row t in a message.
func (o Object) DescribedRow() string {
	columns := o.Key
	if len(columns) == 0 {
		columns = o.Columns[:min(len(o.Columns), describedColumns)]
	}
	return "left(replace(" + sqltext.Described("t", columns) + ", chr(0), '\\0'), 200)"
}

// As converts the field to a type that holds all its values.
func (f Field) As(t schema.Type) Field {
	f.Type, f.SQL = t, sqltext.Cast(f.SQL, t)
	return f
}

// AsText spells the field as the mart does, and a list, struct or map as JSON.
func (f Field) AsText() Field {
	if f.Type.IsNested() {
		f.SQL = "to_json(" + f.SQL + ")"
	}
	return f.As(schema.Of(schema.Text))
}

// InUTC turns an instant into a timestamp with no zone.
func (f Field) InUTC() Field {
	if f.Type == schema.Of(schema.TimestampTZ) {
		f.Type, f.SQL = schema.Of(schema.Timestamp), "timezone('UTC', "+f.SQL+")"
	}
	return f
}

// Flat gives the field a type that is neither nested nor unknown to a batch.
func (f Field) Flat() Field {
	switch {
	case f.Type.Dims == 0 && slices.Contains([]string{"UTINYINT", "USMALLINT", "UINTEGER"}, f.Type.Name):
		return f.As(schema.Of(schema.Int64))
	case f.Type.Dims > 0 || f.Type.Kind == schema.Other:
		return f.AsText()
	}
	return f
}

// InMicroseconds refuses the timestamps that are finer than that.
func (f Field) InMicroseconds(target string) Field {
	if f.Type != schema.Of(schema.TimestampNS) {
		return f
	}
	return f.Refuse("isfinite($) AND epoch_ns($) % 1000 <> 0", target+" keeps no nanoseconds").As(schema.Of(schema.Timestamp))
}

// Refuse makes the query fail at a value that meets a condition, in which $ stands for it.
func (f Field) Refuse(condition, why string) Field {
	return f.RefuseWith(condition, why+"; "+Remedy)
}

// Remedy is the way out for any value that a target cannot hold.
const Remedy = "correct the value, or publish an entity that converts the column or leaves it out"

// RefuseWith is Refuse with a remedy of the caller's own.
func (f Field) RefuseWith(condition, why string) Field {
	message := fmt.Sprintf(`concat(%s, %s, ') has ''', left(replace(%s, chr(0), '\0'), 60), %s)`,
		sqltext.String(fmt.Sprintf("the column %q of the row (", f.Name)), f.row, sqltext.Text(f.SQL), sqltext.String("': "+why))
	f.SQL = fmt.Sprintf("CASE WHEN %s THEN error(%s) ELSE %s END", strings.ReplaceAll(condition, "$", f.SQL), message, f.SQL)
	return f
}

// Select gives fields of each row of a relation that has the object's columns.
func Select(fields []Field, relation string) string {
	return "SELECT " + sqltext.List(fields, func(f Field) string { return f.SQL + " AS " + sqltext.Name(f.Name) }) + " FROM " + relation + " AS t"
}

// Edits is a change as three relations of the object's columns. One with no rows has no name.
type Edits struct {
	// Deleted has the old rows, and Updated and Inserted the new ones.
	Deleted, Updated, Inserted mart.Relation
}

// Edits sorts the change by the object's key. With no key, each copy of a row is inserted or deleted by itself.
func (d *Delivery) Edits() Edits {
	c := d.Change
	side := func(sign, join string, rows int64) mart.Relation {
		own := fmt.Sprintf("(SELECT %s, %s%s AS %[3]s FROM %s)", sqltext.Columns("", d.Columns), sign, mart.Weight, c.Name)
		if len(d.Key) == 0 {
			return relation(mart.Copies(d.Columns, own), rows)
		}
		return relation(fmt.Sprintf("SELECT %s FROM %s AS n %s JOIN (FROM %[2]s WHERE %[4]s < 0) AS o ON %s WHERE n.%[4]s > 0",
			sqltext.Columns("n", d.Columns), own, join, mart.Weight, c.ByKey.OnIdentical("n", "o")), rows)
	}
	return Edits{Deleted: side("-", "ANTI", c.Removed-c.Updated), Updated: side("", "SEMI", c.Updated), Inserted: side("", "ANTI", c.Added-c.Updated)}
}

func relation(query string, rows int64) mart.Relation {
	if rows == 0 {
		return mart.Relation{}
	}
	return mart.Relation{Name: "(" + query + ")", Rows: rows}
}

// BagEdits is Edits for a target that cannot tell equal rows apart. Deleted has each removed row
// once and counts all its copies at the target; Inserted includes the copies that must come back.
func (d *Delivery) BagEdits(ctx context.Context, w mart.Workspace) (Edits, error) {
	added := mart.Copies(d.Columns, d.Change.Name)
	if d.Change.Removed == 0 {
		return Edits{Inserted: relation(added, d.Change.Added)}, nil
	}
	removed := fmt.Sprintf("(SELECT %s FROM %s WHERE %s < 0)", sqltext.Columns("", d.Columns), d.Change.Name, mart.Weight)
	match, err := mart.NewMatch(ctx, w, removed, d.Columns)
	if err != nil {
		return Edits{}, err
	}
	staying, err := w.Compute(ctx, fmt.Sprintf("SELECT %s FROM %s AS t SEMI JOIN %s AS d ON %s", sqltext.Columns("t", d.Columns), d.Table, removed, match.OnIdentical("t", "d")))
	return Edits{
		Deleted:  mart.Relation{Name: removed, Rows: d.Change.Removed + staying.Rows},
		Inserted: relation(added+" UNION ALL FROM "+staying.Name, d.Change.Added+staying.Rows),
	}, err
}

// KeyMatches returns join conditions between t and d, the target's copy of a relation, that together
// match keys whose NULLs count as equal. Each can use an index, as a comparison that admits NULL cannot.
func KeyMatches(ctx context.Context, r mart.Reader, rows string, key schema.Columns, quote func(string) string) ([]string, error) {
	patterns, err := mart.Texts(ctx, r, "SELECT DISTINCT "+sqltext.List(key, func(c schema.Column) string {
		return "CASE WHEN " + sqltext.Column("t", c.Name) + " IS NULL THEN 't.%[1]s IS NULL AND d.%[1]s IS NULL' END"
	})+" FROM "+rows+" AS t")
	conditions := make([]string, len(patterns))
	for n, pattern := range patterns {
		for i, c := range key {
			pattern[i] = fmt.Sprintf(cmp.Or(pattern[i], "t.%[1]s = d.%[1]s"), quote(c.Name))
		}
		conditions[n] = strings.Join(pattern, " AND ")
	}
	return conditions, err
}

// NullInKey reports whether a row of a relation has a NULL in its key.
func NullInKey(ctx context.Context, r mart.Reader, rows string, key schema.Columns) (bool, error) {
	return AnyRow(ctx, r, rows, sqltext.Join(key, " OR ", func(c schema.Column) string { return sqltext.Column("t", c.Name) + " IS NULL" }))
}

// AnyRow reports whether a row t of a relation meets a condition. Either may be empty.
func AnyRow(ctx context.Context, r mart.Reader, rows, condition string) (bool, error) {
	if rows == "" || condition == "" {
		return false, nil
	}
	found, err := mart.Text(ctx, r, "SELECT 'yes' FROM "+rows+" AS t WHERE "+condition+" LIMIT 1")
	return found != "", err
}
