package load

import (
	"context"
	"fmt"
	"strings"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// An object's archive holds the keys deleted from it that have not come back.
// It cannot be recomputed, so it is written in the object's own commit.
func archiveOf(name string) mart.Table { return mart.Table{Object: name, Part: "archive"} }

// archivedKey spells a key as a JSON object. Only integers are JSON
// numbers, since many readers would round any other.
func archivedKey(key schema.Columns) string {
	return sqltext.Text("json_object(" + sqltext.List(key, func(c schema.Column) string {
		value := sqltext.Column("d", c.Name)
		if !c.Type.IsInteger() {
			value = sqltext.Text(value)
		}
		return sqltext.String(c.Name) + ", " + value
	}) + ")")
}

func (a *attempt) archive(ctx context.Context, state *mart.State, d mart.Difference) error {
	if len(d.Key) == 0 {
		return nil
	}
	table := archiveOf(state.Name)
	keysWhere := func(sign string) string {
		return fmt.Sprintf(" FROM %s AS d GROUP BY %s HAVING sum(%s) %s 0", d.Name, sqltext.Columns("d", d.Key), mart.Weight, sign)
	}
	if d.Removed > d.Updated {
		write := a.batch.Insert
		if state.Archived == 0 {
			write = a.batch.Replace
		}
		rows, err := write(ctx, table, fmt.Sprintf(`SELECT %s AS "key", %s AS deleted_at, CAST(%d AS BIGINT) AS batch%s`,
			archivedKey(d.Key), sqltext.Moment(a.record.StartedAt), a.record.Batch, keysWhere("<")))
		if err != nil {
			return err
		}
		state.Archived += rows
	}
	if d.Added == d.Updated || state.Archived == 0 {
		return nil
	}
	returned, err := a.batch.Delete(ctx, table, `t."key" IN (SELECT `+archivedKey(d.Key)+keysWhere(">")+")")
	state.Archived -= returned
	return err
}

// ArchiveColumns are those of ArchiveQuery, whose keys are text that may be shown as JSON.
func ArchiveColumns(key schema.Kind) schema.Columns {
	return schema.Columns{
		{Name: "object", Type: schema.Of(schema.Text)}, {Name: "key", Type: schema.Of(key)},
		{Name: "deleted_at", Type: schema.Of(schema.TimestampTZ)}, {Name: "batch", Type: schema.Of(schema.Int64)},
	}
}

// ArchiveQuery selects the archived keys of these objects, oldest first.
func (l *Loader) ArchiveQuery(ctx context.Context, names []string) (string, error) {
	states, err := l.States(ctx)
	queries := []string{mart.NoRows(ArchiveColumns(schema.Text))}
	for _, name := range names {
		if states[name].Archived > 0 {
			queries = append(queries, fmt.Sprintf(`SELECT %s, "key", deleted_at, batch FROM %s`, sqltext.String(name), l.Mart.Name(archiveOf(name))))
		}
	}
	return strings.Join(queries, " UNION ALL ") + ` ORDER BY batch, object, "key"`, err
}

// ClearArchives removes the archived keys of the request's objects: those
// deleted before a time or, if that is zero, all.
func (l *Loader) ClearArchives(ctx context.Context, request Request, before time.Time) (mart.Record, error) {
	return l.amend(ctx, request, func(a *attempt, state *mart.State, load *mart.Load) (err error) {
		condition := "TRUE"
		if !before.IsZero() {
			condition = "t.deleted_at < " + sqltext.Moment(before)
		}
		if load.Method = "archive"; state.Archived > 0 {
			load.Deleted, err = a.batch.Delete(ctx, archiveOf(state.Name), condition)
			state.Archived -= load.Deleted
		}
		return err
	})
}
