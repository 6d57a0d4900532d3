package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// briefWait bounds the wait for a table's lock, since the application's writes queue behind it.
const briefWait = "3s"

// storedTable is a table or partition, as installing needs to know it.
type storedTable struct {
	OID                           uint32
	Schema, Name                  string
	Unlogged, Virtual, Owned      bool
	Identity                      identity
	Identifying                   []string // the columns of an identity that is an index
	Indexes                       []string
	Published, PublishedElsewhere bool
	Partial                       string // another publication that leaves out columns, and so forbids a full identity
}

func (s storedTable) sql() string { return sqltext.Name(s.Schema, s.Name) }

const storedQuery = `
SELECT c.oid::int8, nspname AS schema, relname AS name, relpersistence <> 'p' AS unlogged, pg_has_role(relowner, 'USAGE') AS owned,
	EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v') AS virtual,
	json_build_object('kind', relreplident, 'index', (SELECT relname FROM pg_class WHERE oid = i.indexrelid AND i.indisreplident)) AS identity,
	ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])) AS identifying,
	ARRAY(SELECT x.relname FROM pg_index JOIN pg_class x ON x.oid = indexrelid WHERE indrelid = c.oid) AS indexes,
	c.oid = ANY (ours) AS published,
	c.oid = ANY (ours) AND EXISTS (SELECT FROM pg_publication_tables WHERE pubname <> %[1]s AND (schemaname, tablename) = (nspname, relname)) AS publishedelsewhere,
	(SELECT min(pubname::text) FROM pg_publication p WHERE pubname <> %[1]s AND (pubupdate OR pubdelete) AND (
		EXISTS (SELECT FROM pg_publication_rel r WHERE prpubid = p.oid AND to_jsonb(r) ->> 'prattrs' IS NOT NULL AND prrelid = ANY (lineage))
		OR to_jsonb(p) ->> 'pubgencols' = 'n' AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 's')
			AND EXISTS (SELECT FROM pg_get_publication_tables(pubname) WHERE relid = ANY (lineage)))) AS partial
FROM (SELECT ARRAY(SELECT prrelid FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = %[1]s) AS ours) o
	JOIN pg_class c ON c.oid = ANY (ours || %[2]s) JOIN pg_namespace n ON n.oid = relnamespace
	CROSS JOIN LATERAL (SELECT c.oid || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(c.oid)) AS lineage) l
	LEFT JOIN pg_index i ON ` + identityIndex

// identityIndex matches the row of pg_index that is the replica identity of the table c.
const identityIndex = "indrelid = c.oid AND indisvalid AND indimmediate AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END"

// storedTables returns the members of the tables, and whatever else the publication of this name has.
func (s *session) storedTables(ctx context.Context, name string, tables []*table) (map[uint32]storedTable, error) {
	list, err := records[storedTable](ctx, s, fmt.Sprintf(storedQuery, sqltext.String(name), oids(membersOf(tables))))
	stored := map[uint32]storedTable{}
	for _, t := range list {
		stored[t.OID] = t
	}
	return stored, err
}

// serverSetup is the server's settings, the role's rights, and what exists under a capture's name.
type serverSetup struct {
	Database                     string
	Standby, Logical, FreeSlot   bool
	Replication, MayCreate       bool
	HasPublication, PublishesAll bool
	HasSchema, OwnSchema         bool
	Comments                     []string // of every project's publication
}

const setupQuery = `
SELECT current_database() AS database, pg_is_in_recovery() AS standby, current_setting('wal_level') = 'logical' AS logical,
	(SELECT count(*) FROM pg_replication_slots) < current_setting('max_replication_slots')::int AS freeslot,
	(SELECT bool_or(rolname = current_user AND (rolsuper OR rolreplication) OR rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')) FROM pg_roles) AS replication,
	has_database_privilege(current_database(), 'CREATE') AS maycreate,
	EXISTS (SELECT FROM pg_publication WHERE pubname = %[1]s) AS haspublication,
	EXISTS (SELECT FROM pg_publication WHERE pubname = %[1]s AND ` + publishesAll + `) AS publishesall,
	to_regnamespace(%[1]s) IS NOT NULL AS hasschema, obj_description(to_regnamespace(%[1]s), 'pg_namespace') = '` + schemaComment + `' AS ownschema,
	ARRAY(SELECT obj_description(oid, 'pg_publication') FROM pg_publication WHERE starts_with(pubname, 'tidemark_') ORDER BY pubname = %[1]s) AS comments`

// setup is all that decides what to install.
type setup struct {
	serverSetup
	name, role   string
	version      int
	tables       []*table
	stored       map[uint32]storedTable
	slot         slot
	published    map[uint32]string
	replaced     map[uint32]identity // by a full one
	changeTables []string
}

func (s *session) findSetup(ctx context.Context, capture source.Capture) (*setup, error) {
	u := &setup{name: capture.Name, role: s.role(), version: s.version, replaced: map[uint32]identity{}}
	for _, t := range capture.Tables {
		u.tables = append(u.tables, &table{Table: t.Table})
	}
	if err := s.begin(ctx, "READ COMMITTED"); err != nil {
		return nil, err
	}
	server, err := records[serverSetup](ctx, s, fmt.Sprintf(setupQuery, sqltext.String(u.name)))
	if err == nil {
		u.serverSetup, err = server[0], s.inspect(ctx, u.tables)
	}
	if err == nil {
		err = cmp.Or(s.findPublished(ctx, capturedBy(project.ByLog, u.tables)), s.findTriggers(ctx, capturedBy(project.ByTrigger, u.tables)))
	}
	if err == nil {
		u.stored, err = s.storedTables(ctx, u.name, usable(u.tables))
	}
	if err == nil {
		u.slot, err = s.slot(ctx, u.name)
	}
	if err == nil {
		u.published, err = s.published(ctx, u.name)
	}
	if err != nil {
		return nil, err
	}
	for _, comment := range u.Comments {
		_ = json.Unmarshal([]byte(comment), &u.replaced) // any other comment remembers nothing
	}
	changeTables, err := s.changeTables(ctx, u.name)
	u.changeTables = slices.Sorted(maps.Keys(changeTables))
	return u, err
}

// obstacles returns what no statement of an installation can put right.
func (u *setup) obstacles(t *table) []string {
	switch {
	case t.err != nil:
		return []string{t.err.Error()}
	case t.uncapturable() != "":
		return []string{t.uncapturable()}
	case u.Standby:
		return []string{onStandby}
	case t.Capture == project.ByLog:
		return u.logObstacles(t)
	case u.HasSchema && !u.OwnSchema:
		return []string{"the schema " + u.name + " is not Tidemark's; give the project another `capture_name`"}
	}
	return nil
}

// transaction wraps statements, if there are any.
func transaction(wait string, statements ...string) []string {
	if len(statements) == 0 {
		return nil
	}
	return slices.Concat([]string{"BEGIN READ WRITE", "SET LOCAL lock_timeout = '" + wait + "'"}, statements, []string{"COMMIT"})
}

const askAdministrator = "have an administrator run what `tidemark capture install --dry-run` prints"

// script ends any transaction, and runs statements until one fails. It returns those that took effect.
func (s *session) script(ctx context.Context, statements []string) (done []string, err error) {
	if s.conn.TxStatus() != 'I' {
		err = s.exec(ctx, "ROLLBACK")
	}
	for i := 0; err == nil && i < len(statements); i++ {
		err = whileInUse(ctx, func() error { return s.exec(ctx, statements[i]) })
		if refusal, ok := errors.AsType[serverError](err); ok {
			switch refusal.Code {
			case codeDenied:
				refusal.remedy = "have an administrator run what the command prints with --dry-run"
			case codeLockTimeout:
				refusal.remedy = "a long transaction is in the way; try again when it has ended"
			}
			first, _, _ := strings.Cut(statements[i], "\n")
			return done, fmt.Errorf("%s: %w", shortened(first), refusal)
		}
		if err == nil && s.conn.TxStatus() == 'I' {
			done = statements[:i+1]
		}
	}
	return done, err
}

// Install implements source.Capturer.
func (d *database) Install(ctx context.Context, capture source.Capture, dryRun bool) ([]string, error) {
	s, err := d.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer d.release(s)
	u, err := s.findSetup(ctx, capture)
	if err != nil {
		return nil, err
	}
	for _, t := range u.tables {
		if obstacles := u.obstacles(t); obstacles != nil {
			return nil, fmt.Errorf("%s: %s", t.Name, strings.Join(obstacles, ". Also, "))
		}
	}
	plan := slices.Concat(u.logPlan(capturedBy(project.ByLog, u.tables)), u.triggerPlan(capturedBy(project.ByTrigger, u.tables)))
	if dryRun {
		return plan, nil
	}
	return s.script(ctx, plan)
}

// Inspect implements source.Capturer.
func (d *database) Inspect(ctx context.Context, capture source.Capture) ([]source.CaptureState, error) {
	s, err := d.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer d.release(s)
	u, err := s.findSetup(ctx, capture)
	if err != nil {
		return nil, err
	}
	states := make([]source.CaptureState, len(u.tables))
	for i, t := range u.tables {
		state, mark := &states[i], cmp.Or(markOf(capture.Tables[i]), &captureMark{})
		if state.Method, state.Problems = t.Capture, u.problems(t); t.Capture == project.ByLog {
			state.RetainedBytes = u.slot.retained
		}
		switch {
		case state.Problems != nil:
		case t.Capture == project.ByLog:
			err = s.visit(ctx, fmt.Sprintf("SELECT %s - '%s'", logEnd, max(mark.From, u.slot.confirmed)), func(c cells) { state.LagBytes = max(c.int(0), 0) })
		default:
			mark.Seen.High = max(mark.Seen.High, 1) // a snapshot has no id 0
			changes := t.installed.triggers.sql()
			err = s.visit(ctx, fmt.Sprintf("SELECT count(*), pg_total_relation_size(%s) FROM %s WHERE op NOT IN ('%c', '%c') AND NOT pg_visible_in_snapshot(xid, %s)",
				sqltext.String(changes), changes, opConsumed, opBefore, mark.Seen.sql()), func(c cells) { state.LagChanges, state.RetainedBytes = c.int(0), c.int(1) })
		}
		if err != nil {
			return nil, err
		}
	}
	return states, nil
}

// problems returns why a table's capture does not work, and each right that installing it would lack.
func (u *setup) problems(t *table) []string {
	problems := u.obstacles(t)
	if t.err != nil || t.uncapturable() != "" || u.Standby {
		return problems
	}
	missing, creates := t.installed.problem, !u.HasSchema
	if t.Capture == project.ByLog {
		if creates = !u.HasPublication; !u.Replication {
			problems = append(problems, needsReplication(u.role))
		}
		if _, widened := u.publishing(t); widened != nil {
			missing = cmp.Or(missing, "its replica identity does not tell which rows change; "+source.RunInstall)
		} else if !u.slot.exists || u.slot.lost {
			missing = cmp.Or(missing, "the replication slot is gone or has lost its log; "+source.RunInstall)
		}
	}
	if missing == "" {
		return problems
	}
	problems = append(problems, "capture does not work, because "+missing)
	if creates && !u.MayCreate {
		problems = append(problems, fmt.Sprintf("installing needs: GRANT CREATE ON DATABASE %s TO %s; or %s", sqltext.Name(u.Database), u.role, askAdministrator))
	}
	if stored := u.stored[t.relation.OID]; !stored.Owned {
		problems = append(problems, fmt.Sprintf("installing needs the owner of %s; %s", stored.sql(), askAdministrator))
	}
	return problems
}
