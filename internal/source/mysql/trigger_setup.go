package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/source/trigger"
	"tidemark/internal/sqltext"
)

// triggerSetup is how the capture of some tables stands.
type triggerSetup struct {
	catalog trigger.Catalog
	sets    []*trigger.Set // in the order of the tables

	server server
	blind  string // why no table's triggers can be relied on
}

// findTriggers looks for what is installed in these databases, of which "" stands for all.
func (s *session) findTriggers(ctx context.Context, prefix string, schemas []string, tables []*project.Table, relations map[string]*relation) (*triggerSetup, error) {
	u := &triggerSetup{catalog: trigger.Catalog{}}
	for _, schema := range schemas {
		if err := s.listInstalled(ctx, u.catalog, prefix, schema); err != nil {
			return nil, err
		}
	}
	for _, wanted := range tables {
		g, err := s.triggerSet(ctx, u.catalog, prefix, wanted, relations[wanted.Name])
		if fatal(ctx, err) {
			return nil, err
		} else if err != nil {
			g = &trigger.Set{Obstacle: err.Error()}
		}
		u.sets = append(u.sets, g)
	}
	return u, nil
}

// listInstalled adds what a project has made in a database, or else in all.
func (s *session) listInstalled(ctx context.Context, catalog trigger.Catalog, prefix, schema string) error {
	within := func(column string) string {
		if schema == "" {
			return ""
		}
		return column + " = " + literal(schema)
	}
	for _, statement := range []string{
		"SELECT 'TRIGGER', trigger_schema, trigger_name, event_object_table, action_statement, created FROM information_schema.triggers" +
			sqltext.Where(within("event_object_schema"), "trigger_name LIKE '"+prefix+"%'"),
		"SELECT 'TABLE', table_schema, table_name, '', '', '' FROM information_schema.tables" + sqltext.Where(within("table_schema"), "table_name LIKE '"+prefix+"%'"),
	} {
		rows, err := sqlread.All(ctx, s, statement+" ORDER BY 2, 3")
		if err != nil {
			return err
		}
		for _, row := range rows {
			o := trigger.Object{Kind: row[0], Name: row[2], SQL: sqlread.Name(row[1], row[2]), Table: sqlread.Name(row[1], row[3]), Body: row[4], Created: row[5]}
			catalog.Add(prefix, o)
		}
	}
	return nil
}

// triggerBody records a row, or else that it could not: after a column is dropped, renamed or
// retyped, say. With its change table gone (error 1146) it does nothing, and that gap shows by itself.
const triggerBody = `%s: BEGIN
  DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
    DECLARE EXIT HANDLER FOR 1146 BEGIN END;
    INSERT INTO %s (%s) VALUES ('%c', MICROSECOND(NOW(6)));
  END;
  %s;
END`

func (s *session) triggerSet(ctx context.Context, catalog trigger.Catalog, prefix string, wanted *project.Table, r *relation) (*trigger.Set, error) {
	if err := r.uncapturable(); err != nil {
		return nil, err
	}
	selection, err := source.Select(wanted, r.shape(), r.enforcedKey(wanted.Key))
	if err != nil {
		return nil, err
	}
	rows, err := sqlread.All(ctx, s, "SELECT column_name, column_type, collation_name FROM information_schema.columns"+
		sqltext.Where("table_schema = "+literal(r.schema), "table_name = "+literal(r.name))+" ORDER BY ordinal_position")
	if err != nil {
		return nil, err
	}
	var recorded, declared []string
	for _, row := range rows {
		if len(selection.Key) > 0 && !slices.Contains(selection.Key, row[0]) {
			continue
		}
		if strings.Contains(row[1], "?") { // the catalog cannot show every character of an ENUM or a SET
			row[1] = "TEXT"
		}
		if row[2] != "" {
			row[1] += " COLLATE " + row[2]
		}
		recorded, declared = append(recorded, sqlread.Name(row[0])), append(declared, sqlread.Name(row[0])+" "+row[1]+" NULL")
	}
	name, table := trigger.Name(prefix, wanted.Name), sqlread.Name(r.schema, r.name)
	g := &trigger.Set{Name: name, Changes: sqlread.Name(r.schema, name)}
	g.Create = []string{fmt.Sprintf("CREATE TABLE %s (\n  %s BIGINT AUTO_INCREMENT PRIMARY KEY, %s VARBINARY(36) NOT NULL, %s INT NOT NULL,\n  %s) ENGINE = InnoDB",
		g.Changes, trigger.ID, trigger.Op, trigger.Salt, strings.Join(declared, ", "))}

	own := trigger.Op + ", " + trigger.Salt
	record := func(op byte, row string) string {
		return fmt.Sprintf("INSERT INTO %s (%s, %s) VALUES ('%c', MICROSECOND(NOW(6)), %s)", sqlread.Name(name), own, strings.Join(recorded, ", "), op,
			sqltext.List(recorded, func(column string) string { return row + "." + column }))
	}
	before := record(trigger.Before, "OLD")
	if len(selection.Key) > 0 { // a collation may call two keys equal, and so may the text of floats or of local times
		before = "IF NOT (" + sqltext.Join(recorded, " AND ", func(column string) string {
			return fmt.Sprintf("OLD.%s <=> NEW.%[1]s AND CAST(OLD.%[1]s AS BINARY) <=> CAST(NEW.%[1]s AS BINARY)", column)
		}) + ") THEN\n    " + before + ";\n  END IF"
	}
	// The server may respell a body, so its label tells what it was made for.
	version := "v" + source.Digest(fmt.Sprint(g.Create, triggerBody, before))
	bodies := map[string]string{"INSERT": record(trigger.Insert, "NEW"), "UPDATE": before + ";\n  " + record(trigger.After, "NEW"), "DELETE": record(trigger.Delete, "OLD")}
	for _, event := range trigger.Events {
		g.Create = append(g.Create, fmt.Sprintf("CREATE TRIGGER %s AFTER %s ON %s FOR EACH ROW\n", sqlread.Name(r.schema, name+event.Suffix), event.Name, table)+
			fmt.Sprintf(triggerBody, version, sqlread.Name(name), own, trigger.Unknown, bodies[event.Name]))
	}
	g.Create = append(g.Create, trigger.Opening(g.Changes, randomText))
	g.Check(ctx, s, catalog, func(o trigger.Object) bool { return o.Table == table && strings.HasPrefix(o.Body, version) })
	return g, nil
}

// randomText is random, and the same on a replica that repeats the statement.
const randomText = "CONCAT(RAND())"

// describeServer finds what shows TRUNCATE and changes of partitions, which fire no trigger.
func (u *triggerSetup) describeServer(ctx context.Context, s *session) (err error) {
	u.server, err = s.describeServer(ctx)
	if _, grant, denied := strings.Cut(u.server.distrust, " without "); denied {
		u.blind = "a TRUNCATE, which fires no trigger, cannot be seen without " + grant
	} else if u.server.distrust != "" {
		u.blind = "this is a replica or a member of a cluster, where replicated rows fire no trigger; read from the primary, or use `capture: log`"
	}
	return err
}
