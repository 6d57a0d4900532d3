package mysql

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	driver "github.com/go-sql-driver/mysql"

	"tidemark/internal/mart"
	"tidemark/internal/publish"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

const (
	staged = mart.Reserved + "_staged"
	hashes = mart.Reserved + "_hashes"

	// statementBytes is well below the smallest max_allowed_packet that a server has by default, 16 MiB.
	statementBytes = 512 << 10
)

// writer makes one delivery.
type writer struct {
	*session
	*publish.Delivery
	shape
	from  mart.Snapshot
	old   *table
	aside bool // the rows go into a new table
}

func (w *writer) side(which string) string { return w.name(publish.HiddenName(w.Name) + "_" + which) }

func (w *writer) sideTables() string { return w.side("new") + ", " + w.side("old") }

// kindFor returns the strictest key that these rows allow.
func (w *writer) kindFor(ctx context.Context, rows string) (keyKind, error) {
	if tooLong, err := publish.AnyRow(ctx, w.from, rows, w.tooLong()); err != nil || tooLong {
		return long, err
	}
	if nulls, err := publish.NullInKey(ctx, w.from, rows, w.Key); err != nil || nulls {
		return nullable, err
	}
	return primary, nil
}

// define runs what would commit a transaction. A table that has the right shape is kept, with whatever others have added to it.
func (w *writer) define(ctx context.Context) (err error) {
	if w.shape = shapeOf(w.Object, w.MariaDB); !w.Whole {
		w.kind = w.old.record.Key
		return nil
	}
	if w.kind, err = w.kindFor(ctx, w.Table); err != nil {
		return err
	}
	if w.aside = w.old == nil || w.old.record.Shape != publish.Digest(w.body(w.Indexes)) || w.old.record.Columns != w.old.columnsDigest(); !w.aside {
		return nil
	}
	return w.run(ctx, "DROP TABLE IF EXISTS "+w.sideTables(),
		fmt.Sprintf("CREATE TABLE %s (%s) %s COMMENT %s", w.side("new"), w.body(w.Indexes), w.tableOptions(), literal(publish.Mark)))
}

func (w *writer) write(ctx context.Context) (err error) {
	switch {
	case w.aside:
		if err := w.insert(ctx, w.side("new"), w.fields, w.Table); err != nil {
			return err
		}
		return w.run(ctx, fmt.Sprintf("DELETE FROM %s WHERE name = %s", publish.PositionTable, literal(w.Name)))
	case w.Whole:
		if err = w.run(ctx, "DELETE FROM "+w.name(w.Name)); err == nil {
			err = w.insert(ctx, w.name(w.Name), w.fields, w.Table)
		}
	case w.Changes():
		err = w.edit(ctx)
	}
	if err != nil {
		return err
	}
	return w.savePosition(ctx)
}

func (w *writer) savePosition(ctx context.Context) (err error) {
	now := w.old
	if w.aside {
		if now, err = w.describe(ctx, w.Name); err != nil {
			return err
		}
	}
	if w.Position.Seal, err = w.seal(ctx, now); err != nil {
		return err
	}
	encoded, _ := json.Marshal(record{w.Position, w.Delivery.Rows, publish.Digest(w.body(w.Indexes)), now.columnsDigest(), w.kind}) // plain data cannot fail
	return w.run(ctx, fmt.Sprintf("INSERT INTO %s VALUES (%s, %s) ON DUPLICATE KEY UPDATE position = %[3]s", publish.PositionTable, literal(w.Name), literal(string(encoded))))
}

// edit deletes, updates and inserts in bulk.
func (w *writer) edit(ctx context.Context) (err error) {
	edits := w.Edits()
	if len(w.key) == 0 {
		if edits, err = w.BagEdits(ctx, w.from); err == nil {
			err = w.deleteEqual(ctx, edits.Deleted)
		}
	} else {
		err = w.editByKey(ctx, edits)
	}
	if err == nil && edits.Inserted.Rows > 0 {
		err = w.insert(ctx, w.name(w.Name), w.fields, edits.Inserted.Name)
	}
	if refusal, ok := errors.AsType[*driver.MySQLError](err); ok && refusal.Number == codeKeyTaken {
		return publish.Refill{Object: w.Name, Why: publish.Tampered}
	}
	return err
}

func (w *writer) editByKey(ctx context.Context, edits publish.Edits) error {
	switch needed, err := w.kindFor(ctx, edits.Inserted.Name); {
	case err != nil:
		return err
	case needed == long && w.kind != long:
		return publish.Refill{Object: w.Name, Why: "its key now holds more text than an index can"}
	case needed == nullable && w.kind == primary:
		return publish.Refill{Object: w.Name, Why: publish.NullKey}
	}
	if err := w.join(ctx, edits.Deleted, w.key, "DELETE t FROM %s"); err != nil {
		return err
	}
	// The server makes a second pass over the rows of an UPDATE that sets what it joins by.
	values := slices.DeleteFunc(slices.Clone(w.fields), func(f publish.Field) bool { return w.Key.Has(f.Name) })
	if len(values) == 0 {
		values = w.key
	}
	return w.join(ctx, edits.Updated, w.fields, "UPDATE %s SET %s", sqltext.List(values, func(f publish.Field) string {
		return "t." + sqltext.Backquoted(f.Name) + " = d." + sqltext.Backquoted(f.Name)
	}))
}

func (w *writer) stage(ctx context.Context, fields []publish.Field, rows string) error {
	err := w.run(ctx, "DROP TEMPORARY TABLE IF EXISTS "+staged+", "+hashes, fmt.Sprintf("CREATE TEMPORARY TABLE %s (%s_row SERIAL PRIMARY KEY, %s) %s",
		staged, mart.Reserved, sqltext.List(fields, w.definition), w.tableOptions())) // some servers demand a primary key
	if err != nil {
		return err
	}
	return w.insert(ctx, staged, fields, rows)
}

// join stages rows, and runs a statement on the table's rows that have their keys. The statement's first argument is the join.
func (w *writer) join(ctx context.Context, rows mart.Relation, fields []publish.Field, format string, args ...any) error {
	if rows.Rows == 0 {
		return nil
	}
	matches, err := publish.KeyMatches(ctx, w.from, rows.Name, w.Key, sqltext.Backquoted)
	if err == nil {
		err = w.stage(ctx, fields, rows.Name)
	}
	if err != nil {
		return err
	}
	for i, match := range matches {
		matches[i] = fmt.Sprintf(format, append([]any{staged + " AS d STRAIGHT_JOIN " + w.name(w.Name) + " AS t ON " + match}, args...)...)
	}
	return w.affect(ctx, rows.Rows, matches...)
}

// deleteEqual deletes every copy of these rows, in one pass over the table.
func (w *writer) deleteEqual(ctx context.Context, rows mart.Relation) error {
	if rows.Rows == 0 {
		return nil
	}
	hash := "SHA2(CONCAT_WS(',', " + sqltext.List(w.fields, func(f publish.Field) string { return "COALESCE(SHA2(t." + sqltext.Backquoted(f.Name) + ", 256), '')" }) + "), 256)"
	hash = "UNHEX(" + hash + ")"
	err := w.stage(ctx, w.fields, rows.Name)
	if err == nil {
		err = w.run(ctx, fmt.Sprintf("CREATE TEMPORARY TABLE %s (hash BINARY(32) PRIMARY KEY) %s", hashes, w.tableOptions()),
			fmt.Sprintf("INSERT INTO %s SELECT DISTINCT %s FROM %s AS t", hashes, hash, staged))
	}
	if err != nil {
		return err
	}
	return w.affect(ctx, rows.Rows, fmt.Sprintf("DELETE t FROM %s AS t STRAIGHT_JOIN %s AS d ON d.hash = %s", w.name(w.Name), hashes, hash))
}

// affect runs statements that must together affect this many rows.
func (w *writer) affect(ctx context.Context, rows int64, statements ...string) error {
	for _, statement := range statements {
		affected, err := w.exec(ctx, statement)
		if rows -= affected; err != nil {
			return err
		}
	}
	if rows != 0 {
		return publish.Refill{Object: w.Name, Why: publish.Tampered}
	}
	return nil
}

// insert sends many rows in each statement. LOAD DATA LOCAL is off in most servers, and turns errors into warnings.
func (w *writer) insert(ctx context.Context, table string, fields []publish.Field, rows string) error {
	spelled := slices.Clone(fields)
	for i, f := range fields {
		if f.Type.Kind != schema.Blob {
			spelled[i] = f.AsText()
		}
	}
	statement := fmt.Appendf(nil, "INSERT INTO %s (%s) VALUES ", table, sqltext.List(fields, func(f publish.Field) string { return sqltext.Backquoted(f.Name) }))
	head := len(statement)
	flush := func() (err error) {
		if len(statement) > head {
			_, err = w.exec(ctx, string(statement[:len(statement)-1]))
		}
		statement = statement[:head]
		return err
	}
	err := w.from.Scan(ctx, publish.Select(spelled, rows), func(b *schema.Batch) error {
		for row := range b.Rows {
			statement = append(statement, '(')
			for i, f := range fields {
				statement = append(appendValue(statement, f.Type, &b.Vectors[i], row), ',')
			}
			if statement = append(statement[:len(statement)-1], "),"...); len(statement) >= statementBytes {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

func appendValue(out []byte, t schema.Type, v *schema.Vector, row int) []byte {
	switch {
	case v.IsNull(row):
		return append(out, "NULL"...)
	case t.Kind == schema.Blob:
		return append(hex.AppendEncode(append(out, "x'"...), v.Bytes(row)), '\'')
	case t.Kind == schema.Bool, t.IsExactNumber():
		return append(out, v.Bytes(row)...)
	}
	return appendLiteral(out, v.Bytes(row))
}

// appendLiteral relies on the session's utf8mb4 and its SQL mode.
func appendLiteral(out, text []byte) []byte {
	out = append(out, '\'')
	for _, b := range text {
		switch b {
		case 0:
			out = append(out, `\0`...)
		case '\'', '\\':
			out = append(out, b, b)
		default:
			out = append(out, b)
		}
	}
	return append(out, '\'')
}

func literal(text string) string { return string(appendLiteral(nil, []byte(text))) }
