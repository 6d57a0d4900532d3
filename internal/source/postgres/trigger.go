package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/source"
	"tidemark/internal/source/change"
	"tidemark/internal/sqltext"
)

// opConsumed marks, in a change table, up to which snapshot its rows were removed.
const opConsumed = 'c'

// triggerSet is the change table, function and triggers that capture one table,
// and how much of them exists. The project's tables with the same source and key share one.
type triggerSet struct {
	schema, name string // of the change table, and of the function
	id           string
	// perRow is set where writes can pass by the table's own statement triggers:
	// through a parent, into a partition or an heir, or from a subscription.
	perRow bool

	changeTable
	firing map[triggerPlace]string // pg_trigger.tgenabled
}

// changeTable is what the catalog says of a change table and its function.
type changeTable struct {
	hasTable, granted bool
	body, stamp       string
}

type triggerPlace struct {
	relation uint32
	name     string
}

var notPlain = regexp.MustCompile(`[^a-z0-9_]`)

func newTriggerSet(t *table, perRow bool) triggerSet {
	r := t.relation
	id := source.Digest(fmt.Sprintf("%q %q %q %t", r.Schema, r.Name, slices.Sorted(slices.Values(t.key)), perRow))[:8]
	return triggerSet{schema: t.CaptureName, name: fmt.Sprintf("%.40s_%s", notPlain.ReplaceAllString(r.Name, "_"), id), id: id, perRow: perRow}
}

func (g triggerSet) sql() string { return sqltext.Name(g.schema, g.name) }

// changeTables returns those of a schema by name, with any function that has lost its table.
func (s *session) changeTables(ctx context.Context, schema string) (map[string]changeTable, error) {
	found := map[string]changeTable{}
	return found, s.visit(ctx, fmt.Sprintf(`SELECT coalesce(relname, proname), c.oid IS NOT NULL, has_schema_privilege(relnamespace, 'USAGE')
			AND has_table_privilege(c.oid, 'SELECT') AND has_table_privilege(c.oid, 'INSERT') AND has_table_privilege(c.oid, 'DELETE'),
			prosrc, concat_ws(':', c.oid, relfilenode, p.xmin)
		FROM (SELECT oid, relname, relnamespace, relfilenode FROM pg_class WHERE relnamespace = to_regnamespace(%s) AND relkind = 'r') c
		FULL JOIN (SELECT f.xmin, proname, prosrc FROM pg_depend JOIN pg_proc f ON f.oid = objid
			WHERE classid = 'pg_proc'::regclass AND refclassid = 'pg_namespace'::regclass AND refobjid = to_regnamespace(%[1]s)) p ON proname = relname`, sqltext.String(schema)),
		func(c cells) { found[c.text(0)] = changeTable{c.bool(1), c.bool(2), c.text(3), c.text(4)} })
}

func (s *session) findTriggers(ctx context.Context, tables []*table) error {
	if len(tables) == 0 {
		return nil
	}
	found, err := s.changeTables(ctx, tables[0].CaptureName)
	if err != nil {
		return err
	}
	firing, stamps, indirect, standby := map[triggerPlace]string{}, map[triggerPlace]string{}, map[uint32]bool{}, false
	err = s.visit(ctx, fmt.Sprintf(`SELECT tgrelid, tgname, tgenabled, xmin FROM pg_trigger WHERE tgrelid = ANY (%s);
		SELECT inhrelid FROM pg_inherits WHERE inhrelid = ANY (%[1]s) UNION ALL SELECT srrelid FROM pg_subscription_rel; SELECT WHERE pg_is_in_recovery()`, oids(membersOf(tables))), func(c cells) {
		switch len(c) {
		case 0:
			standby = true
		case 1:
			indirect[uint32(c.int(0))] = true
		default:
			place := triggerPlace{uint32(c.int(0)), c.text(1)}
			firing[place], stamps[place] = c.text(2), c.text(3)
		}
	})
	for _, t := range tables {
		g := newTriggerSet(t, true) // serves any table, such as a former partition
		if !t.relation.hasHeirs() && !indirect[t.relation.OID] && !found[g.name].hasTable {
			g = newTriggerSet(t, false)
		}
		g.changeTable, g.firing = found[g.name], firing
		i := installation{triggers: g, stamp: g.stamp}
		for _, trigger := range g.wanted(t) {
			if i.stamp += "," + stamps[trigger.triggerPlace]; firing[trigger.triggerPlace] != firesAlways {
				i.problem, i.mendable = "a trigger is disabled or missing; "+source.RunInstall, true
			}
		}
		switch i.stamp = source.Digest(i.stamp); {
		case standby:
			i.problem, i.mendable = onStandby, false
		case g.changeTable == changeTable{}:
			i.problem, i.mendable = "it is not installed for this table; "+source.RunInstall, false
		case !g.hasTable || g.body != g.function(t):
			i.problem, i.mendable = "its change table or function is missing or out of date; "+source.RunInstall, true
		case !g.granted:
			i.problem, i.mendable = "the role may not use its change table; "+source.RunInstall, false
		}
		t.installed = i
	}
	return err
}

// triggered fills a feed from the table's change table.
func (r *read) triggered(ctx context.Context, f *feed) error {
	since := r.previous.Capture.Seen
	statement := fmt.Sprintf("SELECT op, image FROM %s WHERE op = '%c' OR NOT pg_visible_in_snapshot(xid, %s)", r.installed.triggers.sql(), opConsumed, since.sql())
	r.log(statement)
	var failure error
	var image change.Image
	err := r.snapshot.session.visit(ctx, statement, func(c cells) {
		op := c[0][0]
		if op == opConsumed {
			var consumed visibility
			if json.Unmarshal(c[1], &consumed) != nil || !consumed.within(since) {
				failure = source.Unfit("the changes since the last read were removed; the mart is an older copy, or another mart uses the same `capture_name`")
			}
			return
		}
		if image = image[:0]; c[1] != nil {
			values, count := pgtype.NewCompositeTextScanner(nil, c[1]), 0
			for ; values.Next(); count++ {
				image = image.With(values.Bytes())
			}
			if values.Err() != nil || count != len(f.columns) {
				op = opUnknown
			}
		}
		if failure == nil {
			failure = f.add(op, since.High, image)
		}
	})
	return cmp.Or(err, failure)
}

// consume removes from each change table what all of its marks have seen, and leaves a record of that.
func (s *session) consume(ctx context.Context, schema string, marks []*captureMark) error {
	if marks == nil {
		return nil
	}
	earliest := map[string]visibility{}
	for _, m := range marks {
		if other, ok := earliest[m.Table]; !ok || m.Seen.within(other) {
			earliest[m.Table] = m.Seen
		}
	}
	var statements []string
	for _, name := range slices.Sorted(maps.Keys(earliest)) {
		record, _ := json.Marshal(earliest[name]) // plain data cannot fail
		// A visible row with an id from the future was restored from another server.
		const foreign = "xid >= (SELECT pg_snapshot_xmax(pg_current_snapshot()))"
		statements = append(statements, fmt.Sprintf(`WITH gone AS (DELETE FROM %s WHERE (%s OR %s) AND EXISTS (SELECT FROM %[1]s WHERE %[2]s AND op <> '%[4]c' OR %[3]s) RETURNING 1)
			INSERT INTO %[1]s (op, image) SELECT '%[4]c', %[5]s WHERE EXISTS (SELECT FROM gone)`,
			sqltext.Name(schema, name), "pg_visible_in_snapshot(xid, "+earliest[name].sql()+")", foreign, opConsumed, sqltext.String(string(record))))
	}
	if err := s.exec(ctx, "BEGIN READ WRITE ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = off; "+s.setup); err != nil {
		return err
	}
	answers, err := s.each(ctx, statements, keepLocks)
	for _, a := range answers {
		if !hasCode(a.err, codeNoTable) && !hasCode(a.err, codeNoSchema) {
			err = cmp.Or(err, a.err)
		}
	}
	return cmp.Or(s.exec(ctx, "COMMIT"), err)
}
