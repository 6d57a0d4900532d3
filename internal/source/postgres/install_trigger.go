package postgres

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/sqltext"
)

// firesAlways is the state of a trigger that fires under session_replication_role = replica too.
const firesAlways = "A"

// schemaComment tells a schema of change tables from one of the user's.
const schemaComment = "Change tables of Tidemark"

// trigger is one that a table needs.
type trigger struct {
	triggerPlace
	clauses string // a format of the table's name; empty for a partition's copy, which the server makes
}

func (g triggerSet) wanted(t *table) (triggers []trigger) {
	add := func(m member, suffix, clauses string) {
		triggers = append(triggers, trigger{triggerPlace{m.OID, g.schema + "_" + g.id + "_" + suffix}, clauses})
	}
	// The root comes first, since its partitions' triggers are copies of its own.
	root := slices.IndexFunc(t.relation.Members, func(m member) bool { return m.OID == t.relation.OID })
	members := slices.Concat(t.relation.Members[root:], t.relation.Members[:root])
	add(members[0], "truncate", "AFTER TRUNCATE ON %s")
	if !g.perRow {
		add(members[0], "insert", "AFTER INSERT ON %s REFERENCING NEW TABLE AS changed")
		add(members[0], "update", "AFTER UPDATE ON %s REFERENCING OLD TABLE AS earlier NEW TABLE AS changed")
		add(members[0], "delete", "AFTER DELETE ON %s REFERENCING OLD TABLE AS changed")
		return triggers
	}
	for i, m := range members {
		if i == 0 || t.relation.Kind != "p" {
			add(m, "row", "AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW")
		} else {
			add(m, "row", "")
		}
	}
	return triggers
}

// The function must never fail the application's write. Whatever names a column is
// first tried in a block that writes nothing, and so takes no transaction id.
// Columns are always qualified, so a bare name is a variable, even beside a column such as tg_op.
const (
	functionStart = `
#variable_conflict use_variable
DECLARE before text; after text;
BEGIN
  IF to_regclass({name}) IS NULL THEN RETURN NULL; END IF;
  IF TG_OP = 'TRUNCATE' THEN INSERT INTO {changes} (op) VALUES ('t'); RETURN NULL; END IF;
  BEGIN
`
	functionGuard = `  EXCEPTION WHEN OTHERS THEN INSERT INTO {changes} (op) VALUES ('?'); RETURN NULL;
  END;
`
	perStatement = functionStart + `    PERFORM {image} FROM changed r LIMIT 0;
` + functionGuard + `  IF TG_OP = 'UPDATE' THEN
    INSERT INTO {changes} (op, image) SELECT 'a'::"char", {image} FROM changed r UNION ALL SELECT 'b', * FROM ({earlier}) e;
  ELSE
    INSERT INTO {changes} (op, image) SELECT CASE TG_OP WHEN 'INSERT' THEN 'i' ELSE 'd' END::"char", {image} FROM changed r;
  END IF;
  RETURN NULL;
END
`
	// A plan kept for NEW's columns would fail once one of them has another type.
	perRow = functionStart + `    IF TG_OP <> 'INSERT' THEN EXECUTE {select} INTO before USING OLD; END IF;
    IF TG_OP <> 'DELETE' THEN EXECUTE {select} INTO after USING NEW; END IF;
` + functionGuard + `  IF TG_OP <> 'UPDATE' THEN
    INSERT INTO {changes} (op, image) VALUES (CASE TG_OP WHEN 'INSERT' THEN 'i' ELSE 'd' END::"char", coalesce(after, before));
  ELSIF before <> after OR {keyless} THEN
    INSERT INTO {changes} (op, image) VALUES ('b', before), ('a', after);
  ELSE
    INSERT INTO {changes} (op, image) VALUES ('a', after);
  END IF;
  RETURN NULL;
END
`
)

// function is the body that the table's triggers run.
func (g triggerSet) function(t *table) string {
	row := func(alias string) string {
		return "ROW(" + sqltext.List(t.identifying(), func(a attribute) string { return alias + "." + sqltext.Name(a.Name) }) + ")::text"
	}
	image := row("r")
	earlier := "SELECT " + image + " FROM earlier r EXCEPT SELECT " + image + " FROM changed r"
	if len(t.key) == 0 {
		image, earlier = "ROW(r.*)::text", "SELECT ROW(r.*)::text FROM earlier r"
	}
	body := perStatement
	if g.perRow {
		body = perRow
	}
	return strings.NewReplacer("{name}", sqltext.String(g.sql()), "{changes}", g.sql(), "{image}", image, "{earlier}", earlier,
		"{select}", sqltext.String("SELECT "+row("($1)")), "{keyless}", fmt.Sprint(len(t.key) == 0)).Replace(body)
}

func (g triggerSet) createFunction(t *table) string {
	body, quote := g.function(t), "$body$"
	for strings.Contains(body, quote) {
		quote = "$_" + quote[1:]
	}
	// The writer's own settings must not decide how values are spelled.
	fixed := "SET search_path = pg_catalog, pg_temp SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET extra_float_digits = 3"
	if len(t.key) == 0 {
		fixed += " SET lc_monetary FROM CURRENT"
	}
	return fmt.Sprintf("CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER\n%s AS %s%s%[3]s", g.sql(), fixed, quote, body)
}

// completion returns a transaction that creates or enables what the set lacks, or nil.
func (g triggerSet) completion(t *table, stored map[uint32]storedTable, role string) []string {
	var statements []string
	if !g.hasTable {
		statements = append(statements,
			"CREATE TABLE "+g.sql()+` (xid xid8 NOT NULL DEFAULT pg_current_xact_id(), op "char" NOT NULL, image text)`,
			"ALTER TABLE "+g.sql()+" REPLICA IDENTITY FULL") // a publication of all tables would otherwise forbid deletes
	}
	if !g.granted {
		statements = append(statements, "GRANT USAGE ON SCHEMA "+g.schema+" TO "+role, "GRANT SELECT, INSERT, DELETE ON "+g.sql()+" TO "+role)
	}
	if g.body != g.function(t) {
		statements = append(statements, g.createFunction(t), "REVOKE ALL ON FUNCTION "+g.sql()+"() FROM PUBLIC")
	}
	for _, trigger := range g.wanted(t) {
		state, on := g.firing[trigger.triggerPlace], stored[trigger.relation].sql()
		if state == "" && trigger.clauses != "" {
			statements = append(statements, fmt.Sprintf("CREATE TRIGGER %s %s EXECUTE FUNCTION %s()", trigger.name, fmt.Sprintf(trigger.clauses, on), g.sql()))
		}
		if state != firesAlways {
			statements = append(statements, "ALTER TABLE "+on+" ENABLE ALWAYS TRIGGER "+trigger.name)
		}
	}
	return transaction(briefWait, statements...)
}

// triggerPlan makes the schema hold the sets of these tables, and no others.
func (u *setup) triggerPlan(tables []*table) (plan []string) {
	if len(tables) > 0 && !u.HasSchema {
		plan = transaction(briefWait, "CREATE SCHEMA "+u.name, "COMMENT ON SCHEMA "+u.name+" IS "+sqltext.String(schemaComment))
	}
	wanted := map[string]bool{}
	for _, t := range tables {
		if g := t.installed.triggers; !wanted[g.name] {
			plan, wanted[g.name] = append(plan, g.completion(t, u.stored, u.role)...), true
		}
	}
	if !u.OwnSchema {
		return plan
	}
	for _, name := range u.changeTables {
		if sql := sqltext.Name(u.name, name); !wanted[name] && setName.MatchString(name) { // CASCADE takes the function's triggers
			plan = append(plan, transaction(briefWait, "DROP FUNCTION IF EXISTS "+sql+"() CASCADE", "DROP TABLE IF EXISTS "+sql)...)
		}
	}
	if len(tables) == 0 {
		plan = append(plan, transaction(briefWait, "DROP SCHEMA "+u.name)...)
	}
	return plan
}

var setName = regexp.MustCompile(`_[0-9a-f]{8}$`)
