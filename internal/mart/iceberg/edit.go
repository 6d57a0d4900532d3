package iceberg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// asStored selects, from a relation, each column of a table with its type there. One that it lacks is NULL.
func (b *batch) asStored(ctx context.Context, table mart.Table, relation, more string) (*query, error) {
	given, err := b.near.Describe(ctx, "SELECT * FROM "+relation)
	if err != nil {
		return nil, err
	}
	list := sqltext.List(b.tables[keyOf(table)].Columns, func(c schema.Column) string {
		value := "NULL"
		if given.Has(c.Name) {
			value = sqltext.Column("s", c.Name)
		}
		return sqltext.Cast(value, c.Type) + " AS " + sqltext.Name(c.Name)
	})
	q, err := b.plan(ctx, "SELECT "+list+more+" FROM "+relation+" AS s")
	if err != nil || b.computed[relation] != nil && b.computed[relation].remote != "" { // which the cluster has already
		return q, err
	}
	return b.settled(ctx, q)
}

func (b *batch) Insert(ctx context.Context, table mart.Table, sql string) (rows int64, err error) {
	insert, err := b.inserting(ctx, table, sql)
	if err == nil {
		rows, err = b.write(ctx, table, insert)
	}
	return rows, b.fail(err)
}

func (b *batch) inserting(ctx context.Context, table mart.Table, sql string) (statement, error) {
	q, err := b.asStored(ctx, table, sqltext.Enclosed(sql), "")
	if err != nil {
		return nil, err
	}
	printed, err := b.print(ctx, q, q.Print)
	return func(target string) string { return "INSERT INTO " + target + " " + printed.SQL }, err
}

// edit is a signed relation for one MERGE. Each row of weight below zero deletes
// the stored rows that it matches, and each of weight above zero is added once.
type edit struct {
	signed    string
	on        schema.Columns
	match     mart.Match
	identical bool // and not merely equal
}

// merge makes an edit, and returns how many rows it deleted and added.
func (b *batch) merge(ctx context.Context, table mart.Table, e edit) (int64, error) {
	merge, err := b.merging(ctx, table, e)
	if err != nil {
		return 0, err
	}
	return b.write(ctx, table, merge)
}

// merging spells an edit as one statement, and so one of Iceberg's commits.
func (b *batch) merging(ctx context.Context, table mart.Table, e edit) (statement, error) {
	q, err := b.asStored(ctx, table, e.signed, ", s."+mart.Weight)
	if err != nil {
		return nil, err
	}
	columns := b.tables[keyOf(table)].Columns
	weight := fmt.Sprint("s.c", len(columns))
	on := []string{weight + " < 0"}
	for i, c := range e.on {
		at := columns.Index(c.Name)
		on = append(on, same(storedColumn("t", c), fmt.Sprint("s.c", at), columns[at].Type, e.match.Nullable(i), e.identical))
	}
	if len(q.remote) == 0 {
		near, err := within(ctx, b.near, fmt.Sprintf("(%s) WHERE %s < 0", q.sql, mart.Weight), "t", columns.Pick(e.on.Names()...))
		if on = append(on, near...); err != nil {
			return nil, err
		}
	}
	values := make([]string, len(columns))
	for i := range values {
		values[i] = fmt.Sprint("s.c", i)
	}
	printed, err := b.print(ctx, q, q.Print)
	return func(target string) string {
		return fmt.Sprintf("MERGE INTO %s AS t USING (%s) AS s ON %s WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND %s > 0 THEN INSERT VALUES (%s)",
			target, printed.SQL, strings.Join(on, " AND "), weight, strings.Join(values, ", "))
	}, err
}

// same is the condition, in Trino's SQL, that two values match. It has an = wherever it can, as Trino hashes on nothing else.
func same(stored, given string, t schema.Type, nullable, identical bool) string {
	form := "%s"
	switch {
	case t.IsNested():
		return stored + " IS NOT DISTINCT FROM " + given
	case t.IsFloat() && identical: // by its bits, in which NaN equals NaN
		form = "to_hex(to_ieee754_64(CAST(%s AS double)))"
	case t.IsFloat(): // and -0 equals 0
		form = "to_hex(to_ieee754_64(CAST(%s AS double) + 0e0))"
	case nullable && t.Kind == schema.Blob:
		form = "to_hex(%s)"
	case nullable && t.Kind == schema.TimestampTZ:
		form = "CAST(at_timezone(%s, 'UTC') AS varchar)"
	case nullable:
		form = "CAST(%s AS varchar)"
	}
	if nullable {
		form = "coalesce('=' || " + form + ", '')"
	}
	return fmt.Sprintf(form+" = "+form, stored, given)
}

func (b *batch) Apply(ctx context.Context, table mart.Table, d mart.Difference) error {
	if d.Empty() {
		return nil
	}
	apply, rows, err := b.applying(ctx, table, d)
	if err == nil {
		err = b.writeExactly(ctx, table, apply, rows)
	}
	return b.fail(err)
}

// applying returns the statement for a difference, and how many rows it must delete and add.
func (b *batch) applying(ctx context.Context, table mart.Table, d mart.Difference) (apply statement, rows int64, err error) {
	if d.Removed == 0 {
		apply, err = b.inserting(ctx, table, mart.Copies(d.Columns, d.Name))
		return apply, d.Added, err
	} else if len(d.Key) > 0 {
		apply, err = b.merging(ctx, table, edit{signed: d.Name, on: d.Key, match: d.ByKey})
		return apply, d.Added + d.Removed, err
	}
	removed, match, staying, err := d.Survivors(ctx, b, b.Name(table))
	if err != nil {
		return nil, 0, err
	}
	restored, err := mart.Counts(ctx, b, staying.Name, "sum(greatest("+mart.Weight+", 0))")
	if err != nil {
		return nil, 0, err
	}
	added := func(signed string) string {
		return mart.Signed(d.Columns, "1", "a", "("+mart.Copies(d.Columns, signed)+") AS a")
	}
	signed := strings.Join([]string{mart.Signed(d.Columns, "-1", "r", removed+" AS r"), added(staying.Name), added(d.Name)}, " UNION ALL ")
	apply, err = b.merging(ctx, table, edit{signed: "(" + signed + ")", on: d.Columns, match: match, identical: true})
	return apply, d.Added + d.Removed + 2*restored[0], err
}

func (b *batch) Overwrite(ctx context.Context, table mart.Table, rows mart.Relation, key schema.Columns) (int64, error) {
	if len(key) == 0 {
		_, err := b.Insert(ctx, table, "SELECT * FROM "+rows.Name)
		return 0, err
	}
	match, err := mart.NewMatch(ctx, b, rows.Name, key)
	if err != nil {
		return 0, err
	}
	signed := fmt.Sprintf("(SELECT *, -1 AS %s FROM %s UNION ALL SELECT *, 1 FROM %[2]s)", mart.Weight, rows.Name)
	written, err := b.merge(ctx, table, edit{signed: signed, on: key, match: match})
	return written - rows.Rows, b.fail(err)
}

// Delete finds the values that meet the condition, in just the columns that it mentions, and deletes the rows that have those.
func (b *batch) Delete(ctx context.Context, table mart.Table, condition string) (int64, error) {
	columns := b.tables[keyOf(table)].Columns
	read := slices.DeleteFunc(slices.Clone(columns), func(c schema.Column) bool {
		return !strings.Contains(condition, strings.ReplaceAll(c.Name, `"`, `""`))
	})
	if len(read) == 0 {
		read = columns
	}
	from := fmt.Sprintf("(SELECT %s FROM %s) AS t WHERE %s", sqltext.Columns("", read), b.Name(table), condition)
	found, err := b.Compute(ctx, mart.Net(read, mart.Signed(read, "-1", "t", from)))
	if err != nil || found.Rows == 0 {
		return 0, err
	}
	match, err := mart.NewMatch(ctx, b, found.Name, read)
	if err != nil {
		return 0, err
	}
	rows, err := b.merge(ctx, table, edit{signed: found.Name, on: read, match: match, identical: true})
	return rows, b.fail(err)
}
