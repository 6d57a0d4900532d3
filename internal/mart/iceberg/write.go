package iceberg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/ledger"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
	"tidemark/internal/trino"
)

// write runs one statement that changes a table in place, and pins the snapshot that
// it makes. That must follow straight on the pinned one. If it does not, something else has
// written there, such as a statement that outlived its process; then both are undone, and this one runs again.
func (b *batch) write(ctx context.Context, table mart.Table, statement func(target string) (string, error)) (rows int64, err error) {
	m := b.mart
	t, exists := b.tables[keyOf(table)]
	if !exists {
		return 0, fmt.Errorf("the mart has no table %s", table.Path())
	} else if err := m.checkWriter(ctx); err != nil {
		return 0, err
	}
	if _, noted := b.written[t.ID]; !noted {
		b.written[t.ID] = t
	}
	for tried, restored := false, 0; restored < 2; {
		err := m.persist(ctx, func() error {
			if tried {
				if err := m.restore(ctx, t); err != nil {
					return err
				}
				restored++
			}
			tried = true
			text, err := statement(m.current(t.ID, ""))
			if err == nil {
				rows, err = m.client.Exec(ctx, text)
			}
			return m.mayGoOn(err)
		})
		if err != nil {
			return 0, err
		}
		snapshot, parent, err := m.head(ctx, t.ID)
		if err != nil {
			return 0, err
		}
		// A statement that changes no row may make no snapshot, so the one found may be another's.
		if snapshot == t.Snapshot && rows == 0 || parent == t.Snapshot && (rows > 0 || restored > 0 || m.keptRows(ctx, t.ID, snapshot)) {
			b.update(keyOf(table), func(t *ledger.Table) { t.Snapshot, t.Writes = snapshot, t.Writes+1 })
			return rows, nil
		}
	}
	return 0, fmt.Errorf("another program keeps writing to %s, which only Tidemark may; stop it", m.current(t.ID, ""))
}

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
	q, err := b.asStored(ctx, table, sqltext.Enclosed(sql), "")
	if err == nil {
		rows, err = b.write(ctx, table, func(target string) (string, error) {
			printed, err := b.print(ctx, q, q.Print)
			return "INSERT INTO " + target + " " + printed.SQL, err
		})
	}
	return rows, b.fail(err)
}

// edit is a signed relation for one MERGE. Each row of weight below zero deletes
// the stored rows that it matches, and each of weight above zero is added once.
type edit struct {
	signed    string
	on        schema.Columns
	match     mart.Match
	identical bool // and not merely equal
}

// merge makes an edit in one of Iceberg's commits, and returns how many rows it deleted and added.
func (b *batch) merge(ctx context.Context, table mart.Table, e edit) (int64, error) {
	q, err := b.asStored(ctx, table, e.signed, ", s."+mart.Weight)
	if err != nil {
		return 0, err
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
			return 0, err
		}
	}
	values := make([]string, len(columns))
	for i := range values {
		values[i] = fmt.Sprint("s.c", i)
	}
	rows, err := b.write(ctx, table, func(target string) (string, error) {
		printed, err := b.print(ctx, q, q.Print)
		return fmt.Sprintf("MERGE INTO %s AS t USING (%s) AS s ON %s WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND %s > 0 THEN INSERT VALUES (%s)",
			target, printed.SQL, strings.Join(on, " AND "), weight, strings.Join(values, ", ")), err
	})
	if trino.Named(err, "MERGE_TARGET_ROW_MULTIPLE_MATCHES") {
		err = mart.ErrMismatch
	}
	return rows, err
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
	} else if d.Removed == 0 {
		_, err := b.Insert(ctx, table, mart.Copies(d.Columns, d.Name))
		return err
	}
	e, expected := edit{signed: d.Name, on: d.Key, match: d.ByKey}, d.Added+d.Removed
	if len(d.Key) == 0 {
		removed, match, staying, err := d.Survivors(ctx, b, b.Name(table))
		if err != nil {
			return err
		}
		counts, err := mart.Counts(ctx, b, staying.Name, "sum(greatest("+mart.Weight+", 0))")
		if err != nil {
			return err
		}
		added := func(signed string) string {
			return mart.Signed(d.Columns, "1", "a", "("+mart.Copies(d.Columns, signed)+") AS a")
		}
		signed := strings.Join([]string{mart.Signed(d.Columns, "-1", "r", removed+" AS r"), added(staying.Name), added(d.Name)}, " UNION ALL ")
		e, expected = edit{signed: "(" + signed + ")", on: d.Columns, match: match, identical: true}, expected+2*counts[0]
	}
	rows, err := b.merge(ctx, table, e)
	if err == nil && rows != expected {
		err = mart.ErrMismatch
	}
	return b.fail(err)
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
