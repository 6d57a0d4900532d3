package sqlite

import (
	"context"
	"fmt"
	"slices"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/source/trigger"
	"tidemark/internal/sqltext"
)

// installed returns what a project has made in the file.
func (s *session) installed(ctx context.Context, capture string) (trigger.Catalog, error) {
	rows, err := sqlread.All(ctx, s, "SELECT upper(type), name, sql FROM sqlite_schema WHERE type IN ('table', 'trigger') AND name GLOB 'tidemark_*' ORDER BY 2")
	catalog := trigger.Catalog{}
	for _, row := range rows {
		catalog.Add(trigger.Prefix(capture, ""), trigger.Object{Kind: row[0], Name: row[1], SQL: sqlread.Name(row[1]), Body: row[2]})
	}
	return catalog, err
}

// triggerSet returns how a table's capture stands.
func (s *session) triggerSet(ctx context.Context, catalog trigger.Catalog, t *table) *trigger.Set {
	name := trigger.Name(trigger.Prefix(t.CaptureName, ""), t.Name)
	g := &trigger.Set{Name: name, Changes: sqlread.Name(name)}
	if t.relation.kind != "table" {
		g.Obstacle = "a view or a virtual table cannot be captured; capture the tables that it reads and make it an entity, or remove `capture` to have it compared"
		return g
	}
	recorded := t.Shape.Key
	if len(recorded) == 0 {
		recorded = t.available.Names()
	}
	columns := sqltext.List(recorded, sqltext.Backquoted)
	// Columns with no type keep every value as it is.
	g.Create = []string{fmt.Sprintf("CREATE TABLE %s (%s INTEGER PRIMARY KEY, %s, %s, %s)", g.Changes, trigger.ID, trigger.Op, trigger.Salt, columns)}

	// SQLite refuses to drop a column that a trigger needs. Within a subquery, NEW.x
	// is the row's column while there is one, and after that the stand-in's NULL.
	standIn := "(SELECT " + sqltext.List(recorded, func(column string) string { return "NULL AS " + sqlread.Name(column) }) + ")"
	value := func(row, column string) string { return "(SELECT " + row + "." + sqlread.Name(column) + ")" }
	record := func(op byte, row string) string {
		return fmt.Sprintf("\n  INSERT INTO %s SELECT NULL, '%c', random() >> 40, %s FROM %s AS %s", g.Changes, op,
			sqltext.List(recorded, func(column string) string { return value(row, column) }), standIn, row)
	}
	before := record(trigger.Before, "OLD")
	if len(t.Shape.Key) > 0 {
		before += ", " + standIn + " AS NEW WHERE " + sqltext.Join(recorded, " OR ", func(column string) string {
			return fmt.Sprintf("%s IS NOT %s COLLATE BINARY", value("OLD", column), value("NEW", column))
		})
	}
	bodies := map[string]string{"INSERT": record(trigger.Insert, "NEW"), "UPDATE": before + ";" + record(trigger.After, "NEW"), "DELETE": record(trigger.Delete, "OLD")}
	for _, event := range trigger.Events {
		g.Create = append(g.Create, fmt.Sprintf("CREATE TRIGGER %s AFTER %s ON %s BEGIN%s;\nEND",
			sqlread.Name(name+event.Suffix), event.Name, sqlread.Name(sqltext.FoldASCII(t.Relation)), bodies[event.Name]))
	}
	g.Create = append(g.Create, trigger.Opening(g.Changes, "hex(randomblob(12))"))
	g.Check(ctx, s, catalog, func(o trigger.Object) bool { return slices.Contains(g.Create, o.Body) })
	return g
}

// triggerSets returns the set of each table, and what is installed. A table that cannot be read has an obstacle.
func (s *session) triggerSets(ctx context.Context, capture string, tables []*project.Table) (sets []*trigger.Set, catalog trigger.Catalog, err error) {
	if catalog, err = s.installed(ctx, capture); err != nil {
		return nil, nil, err
	}
	for _, wanted := range tables {
		switch t, err := s.table(ctx, wanted); {
		case err != nil:
			sets = append(sets, &trigger.Set{Obstacle: err.Error()})
		case wanted.Capture != project.ByTrigger:
			sets = append(sets, &trigger.Set{Obstacle: noLog})
		default:
			sets = append(sets, s.triggerSet(ctx, catalog, t))
		}
	}
	return sets, catalog, ctx.Err()
}

const noLog = "SQLite has no log of changes to read; use `capture: trigger`"

// feed returns the reading of a table's changes, or a source.Unfit if its capture does not work.
func (s *session) feed(ctx context.Context, t *table, r *sqlread.Read, since trigger.Mark) (*trigger.Feed, error) {
	sets, _, err := s.triggerSets(ctx, t.CaptureName, []*project.Table{t.Table.Table})
	if err != nil {
		return nil, err
	}
	if fault := sets[0].Fault(); fault != "" {
		return nil, source.Unfit(fault)
	}
	// Only the file's count of definitions shows a trigger that was dropped and made again.
	facts, err := sqlread.First(ctx, s, fmt.Sprintf(`SELECT schema_version, EXISTS (SELECT 1 FROM pragma_index_list(%s) WHERE "unique") FROM pragma_schema_version`,
		sqltext.String(t.Relation)))
	if err != nil {
		return nil, err
	}
	f := &trigger.Feed{Read: r, Session: s, Enforced: t.relation.keyed, Next: trigger.Mark{Changes: sets[0].Changes, Stamp: facts[0]}}
	if err := f.Survey(ctx, since); err != nil {
		return nil, err
	}
	// Where the key is the rowid and nothing else is unique, the new row names the one that it replaces.
	if f.Wrote() && (facts[1] == "1" || !f.Enforced || len(t.Shape.Key) != 1) {
		f.Vanishing = "REPLACE"
	}
	return f, nil
}
