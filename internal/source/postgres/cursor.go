package postgres

import (
	"context"
	"fmt"
	"math"

	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// mark is where a table's cursor stood just before the snapshot.
type mark struct {
	value    string // no transaction that starts later writes a lower one; empty if there is none
	distrust string // why the cursor cannot be relied on
	inputs   string // changes when a relation that a view or query reads is replaced or redefined
	of       string // the table's identity at that time
}

// markExpr selects the highest cursor that is not in the future. A stamp with no
// zone may be in any zone, down to UTC-12, and its clock may go back by two hours.
func (t *table) markExpr() string {
	c := t.cursor
	highest, bounds := "max("+c.expr+")", ""
	switch {
	case c.Type.IsMoment():
		bounds = c.expr + " BETWEEN '0002-01-01' AND now()::" + c.wire.name
	case !c.Type.IsInteger():
		bounds = c.expr + " < 'NaN' AND " + c.expr + "::text NOT LIKE '%Infinity'"
	}
	earliest := "(now() - interval '12 hours')::" + c.wire.name
	switch c.Type.Kind {
	case schema.Timestamp:
		highest = "least(" + highest + " - interval '2 hours', " + earliest + ")"
	case schema.Date:
		highest = "least(" + highest + ", " + earliest + ")"
	}
	return fmt.Sprintf("(SELECT CASE WHEN max(%s) IS NOT NULL THEN %s END%s)", c.expr, highest, t.unfiltered(bounds))
}

// distrustExpr selects why writes to the relations may not follow the cursor's order, or NULL.
func (t *table) distrustExpr(relations string) string {
	expr := fmt.Sprintf(`CASE WHEN pg_is_in_recovery() THEN 'a standby cannot see its primary''s open transactions'
		WHEN EXISTS (SELECT FROM pg_class WHERE oid = ANY (%[1]s) AND relkind = 'f') THEN 'a foreign server''s open transactions cannot be seen'
		WHEN EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = ANY (%[1]s)) THEN 'a subscriber cannot see its publisher''s open transactions'
		WHEN EXISTS (SELECT FROM unnest(%[1]s) r WHERE row_security_active(r)) THEN 'row security can show rows that nobody wrote'`, relations)
	if !t.cursor.Type.IsMoment() {
		feeds := fmt.Sprintf("attrelid = ANY (%s)", relations)
		if t.relation.opaque() == "" {
			feeds += " AND attname = " + sqltext.String(t.cursor.Name)
		}
		// A sequence feeds a column as its identity or default; a trigger may use any that no column owns.
		expr += fmt.Sprintf(` WHEN EXISTS (SELECT FROM pg_sequence WHERE (seqcache > 1 OR seqincrement < 0 OR seqcycle) AND (
			EXISTS (SELECT FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
				WHERE classid = 'pg_class'::regclass AND objid = seqrelid AND %[1]s)
			OR EXISTS (SELECT FROM pg_depend JOIN pg_attrdef d ON d.oid = objid JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
				WHERE refclassid = 'pg_class'::regclass AND refobjid = seqrelid AND %[1]s)
			OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY (%[2]s) AND NOT tgisinternal)
				AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = seqrelid AND refobjsubid > 0)))
			THEN 'its sequence is cached, cycles or descends, so it hands out values out of order'`, feeds, relations)
	}
	if len(t.key) > 0 && !t.unique {
		expr += " WHEN EXISTS (SELECT" + t.unfiltered(t.cursor.expr+" IS NULL") + ") THEN 'rows with a NULL cursor may repeat the key of an earlier row'"
	}
	return expr + " END"
}

func (t *table) markStatement() string {
	relations, inputs := oids(t.relation.Members), "NULL"
	if t.relation.OID == 0 || t.relation.Kind == "v" { // planning the statement has locked all that it reads
		relations = fmt.Sprintf("ARRAY(%s AND relation >= %d)", lockedRelations, firstUserOID)
		inputs = fmt.Sprintf(`(SELECT string_agg(concat(c.oid, ':', relfilenode, ':', r.xmin), ' ' ORDER BY c.oid, r.oid)
			FROM pg_class c LEFT JOIN pg_rewrite r ON ev_class = c.oid WHERE c.oid = ANY (%s) AND %s)`, relations, readable)
	}
	return fmt.Sprintf("SELECT %s, %s, %s", t.markExpr(), t.distrustExpr(relations), inputs)
}

// A transaction can take a stamp or a number before it has an id, and other
// roles' sessions show no start time, but every transaction shows in pg_locks.
const openTransactions = `SELECT DISTINCT virtualtransaction FROM pg_locks l WHERE l.pid IS NULL AND l.mode <> 'SIReadLock'
	OR locktype = 'virtualxid' AND l.pid <> pg_backend_pid()
		AND NOT EXISTS (SELECT FROM pg_stat_activity a WHERE a.pid = l.pid AND (datname IS DISTINCT FROM current_database() OR usesysid IS NULL))`

// markCursors reads each cursor's mark, and after that the open transactions.
func (s *snapshot) markCursors(ctx context.Context) error {
	var marked []*table
	var statements []string
	for _, t := range usable(s.tables) {
		switch {
		case t.cursor == nil || t.Capture != "" || !t.Mode.KeepsRows():
		case !t.cursor.Type.IsMoment() && !t.cursor.Type.IsExactNumber() && !t.cursor.Type.IsFloat():
			t.mark.distrust = "it is neither a number nor a time"
		default:
			marked, statements = append(marked, t), append(statements, t.markStatement())
		}
	}
	if marked == nil {
		return nil
	}
	// A new transaction holds no locks, so a statement's own show what it reads.
	if err := s.session.begin(ctx, "READ COMMITTED"); err != nil {
		return err
	}
	answers, err := s.session.each(ctx, statements, dropLocks)
	if err != nil {
		return err
	}
	for i, t := range marked {
		if a := answers[i]; hasCode(a.err, codeLockTimeout) {
			t.err = a.err
		} else if a.err != nil {
			t.mark.distrust = "its highest value could not be read (" + a.err.Error() + ")"
		} else {
			t.mark = mark{value: a.text(0), distrust: a.text(1), inputs: source.Digest(a.text(2)), of: t.identity()}
		}
	}
	s.open = nil
	return s.session.visit(ctx, openTransactions, func(c cells) { s.open = append(s.open, c.text(0)) })
}

func (t *table) identity() string {
	identity := t.definition
	for _, m := range t.relation.Members {
		identity += fmt.Sprint(m.OID, m.memberState)
	}
	return identity
}

// fromFloor is the condition on the cursor. Its upper bound holds for every
// value, and makes a planner with no statistics expect few rows and use the index.
func (t *table) fromFloor(floor string) string {
	top := "NaN"
	if kind := t.cursor.Type; kind.IsMoment() {
		top = "infinity"
	} else if kind.IsInteger() {
		top = fmt.Sprint(int64(math.MaxInt64) >> (64 - 8*kind.Width()))
	}
	return fmt.Sprintf("%s BETWEEN %s AND '%s' OR %[1]s IS NULL", t.cursor.expr, sqltext.String(floor), top)
}
