package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/source"
	"tidemark/internal/source/mysql/binlog"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
)

// loggedTable is what it takes to find a table's changes in the binary log.
type loggedTable struct {
	columns   []binlog.Column
	ancestors []ancestor
}

// ancestor is a table whose changes may cascade to the captured one, in one step or several.
type ancestor struct {
	binlog.Cascade
	width      int
	referenced []int // the positions of Columns
}

// describeLogged returns a source.Unfit for a table that the log cannot serve.
func (s *session) describeLogged(ctx context.Context, r *relation) (t loggedTable, err error) {
	const instead = "; use `capture: trigger`, or remove `capture` to have it compared"
	definition, err := s.showCreate(ctx, r.schema, r.name)
	if err != nil {
		return t, err
	}
	if t.columns, err = s.loggedColumns(ctx, r.schema, r.name); err != nil {
		return t, err
	}
	if strings.Contains(definition, " WITH SYSTEM VERSIONING") {
		return t, source.Unfit("the binary log mixes a system-versioned table's rows with their history" + instead)
	}
	// A comment marks a compressed column, or a time in the format of before MariaDB 10.1.
	if at := slices.IndexFunc(t.columns, func(c binlog.Column) bool { return strings.HasSuffix(c.Type, "*/") }); at >= 0 {
		return t, source.Unfit(fmt.Sprintf("the column %q, of the type %s, cannot be read from the binary log%s", t.columns[at].Name, t.columns[at].Type, instead))
	}
	seen := map[string]bool{sqlread.Name(r.schema, r.name): true}
	for queue := binlog.Cascades(r.schema, definition); len(queue) > 0; queue = queue[1:] {
		a := ancestor{Cascade: queue[0]}
		if name := sqlread.Name(a.Schema, a.Table); !seen[name] {
			if definition, err = s.showCreate(ctx, a.Schema, a.Table); err != nil {
				return t, err
			}
			queue, seen[name] = append(queue, binlog.Cascades(a.Schema, definition)...), true
		}
		columns, err := s.loggedColumns(ctx, a.Schema, a.Table)
		if err != nil {
			return t, err
		}
		for i, c := range columns {
			if slices.ContainsFunc(a.Columns, func(name string) bool { return strings.EqualFold(name, c.Name) }) {
				a.referenced = append(a.referenced, i)
			}
		}
		a.width = len(columns)
		t.ancestors = append(t.ancestors, a)
	}
	return t, nil
}

func (s *session) showCreate(ctx context.Context, schema, table string) (string, error) {
	name := sqlread.Name(schema, table)
	row, err := sqlread.First(ctx, s, "SHOW CREATE TABLE "+name)
	if fatal(ctx, err) {
		return "", err
	} else if err != nil {
		return "", source.Unfit(fmt.Sprintf("the foreign keys of %s cannot be seen, and their cascades are not logged; run: GRANT SELECT ON %[1]s TO %s", name, s.account))
	}
	return row[1], nil
}

func (s *session) loggedColumns(ctx context.Context, schema, table string) (columns []binlog.Column, err error) {
	rows, err := sqlread.All(ctx, s, "SELECT column_name, LOWER(data_type), column_type, character_set_name, collation_name, character_octet_length, "+
		"datetime_precision, extra FROM information_schema.columns"+sqltext.Where("table_schema = "+literal(schema), "table_name = "+literal(table))+" ORDER BY ordinal_position")
	for _, row := range rows {
		columns = append(columns, binlog.Column{Name: row[0], Kind: row[1], Type: row[2], Charset: row[3], Collation: row[4],
			Bytes: int(sqlread.Integer(row[5])), Scale: int(sqlread.Integer(row[6])), Virtual: strings.Contains(row[7], "VIRTUAL")})
	}
	return columns, err
}
