package postgres

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"tidemark/internal/project"
	"tidemark/internal/sqltext"
)

// identity is a table's replica identity, as pg_class.relreplident and the name of an index.
type identity struct {
	Kind  string `json:"kind"`
	Index string `json:"index,omitempty"`
}

const fullIdentity = "f"

func (i identity) sql() string {
	switch i.Kind {
	case "n":
		return "NOTHING"
	case "i":
		return "USING INDEX " + sqltext.Name(i.Index)
	}
	return "DEFAULT"
}

// identifies reports whether the log's record of an update or delete tells the table enough.
// With no identity at all, publishing would make the application's updates and deletes fail.
func (s storedTable) identifies(t *table) bool {
	lacking := func(name string) bool { return !slices.Contains(s.Identifying, name) }
	return s.Identity.Kind == fullIdentity || len(s.Identifying) > 0 && (len(t.key) > 0 || t.Mode == project.Append) && !slices.ContainsFunc(t.key, lacking)
}

// publishing returns what to publish for a table, and which of that needs a full identity.
// A root brings along future partitions, which is safe only where they inherit its primary key.
func (u *setup) publishing(t *table) (published, widened []uint32) {
	for _, m := range t.relation.Members {
		if m.Kind == "p" {
			continue
		}
		if published = append(published, m.OID); !u.stored[m.OID].identifies(t) {
			widened = append(widened, m.OID)
		}
	}
	if root := u.stored[t.relation.OID]; t.relation.Kind == "p" && widened == nil && root.Identity.Kind == "d" && root.identifies(t) {
		published = []uint32{root.OID}
	}
	return published, widened
}

// logPlan makes the publication hold these tables and no others, and the slot exist if there are any.
func (u *setup) logPlan(tables []*table) (plan []string) {
	wanted, widened := map[uint32]bool{}, map[uint32]bool{}
	for _, t := range tables {
		published, narrow := u.publishing(t)
		for _, oid := range published {
			wanted[oid] = true
		}
		for _, oid := range narrow {
			widened[oid] = true
		}
	}
	if len(tables) > 0 && !u.Replication {
		plan = transaction(briefWait, "ALTER ROLE "+u.role+" REPLICATION")
	}
	slot := u.slot
	if slot.exists && !slot.foreign && (len(tables) == 0 || !u.HasPublication) { // a slot cannot decode what is older than its publication
		plan, slot.exists = append(plan, dropSlot(u.name)), false
	}
	options := "(publish = 'insert, update, delete, truncate', publish_via_partition_root = false)"
	if u.version >= 18 { // which refuses writes while a generated column of the identity is not published
		options = options[:len(options)-1] + ", publish_generated_columns = stored)"
	}
	if len(tables) > 0 && !u.HasPublication {
		plan = append(plan, transaction(briefWait, "CREATE PUBLICATION "+u.name+" WITH "+options)...)
	} else if len(tables) > 0 && !u.PublishesAll {
		plan = append(plan, transaction(briefWait, "ALTER PUBLICATION "+u.name+" SET "+options)...)
	}
	// One table at a time, so that installing cannot deadlock with the application.
	remembered := maps.Clone(u.replaced)
	for _, oid := range slices.Sorted(maps.Keys(u.stored)) {
		plan = append(plan, transaction(briefWait, u.publish(u.stored[oid], wanted[oid], widened[oid], remembered)...)...)
	}
	if len(tables) > 0 {
		return append(plan, slot.renewal(u.name, "1min")...)
	}
	if u.HasPublication {
		plan = append(plan, transaction(briefWait, "DROP PUBLICATION "+u.name)...)
	}
	return plan
}

// identityPlan gives one published table the identity that it has lost, and leaves the others alone.
func (u *setup) identityPlan(t *table) (plan []string) {
	published, widened := u.publishing(t)
	for _, m := range t.relation.Members {
		plan = append(plan, transaction(briefWait, u.publish(u.stored[m.OID], slices.Contains(published, m.OID), slices.Contains(widened, m.OID), u.replaced)...)...)
	}
	return plan
}

// publish adds a table to the publication or drops it. The publication's comment remembers the
// identities that were replaced, for whichever project is the last to drop the table.
func (u *setup) publish(s storedTable, wanted, widened bool, remembered map[uint32]identity) (statements []string) {
	_, whole := u.published[s.OID]
	if s.Published && (!wanted || !whole && u.PublishesAll) {
		statements = append(statements, "ALTER PUBLICATION "+u.name+" DROP TABLE ONLY "+s.sql())
		s.Published = false
		was, replaced := remembered[s.OID]
		if !wanted && replaced && s.Identity.Kind == fullIdentity && !s.PublishedElsewhere && (was.Kind != "i" || slices.Contains(s.Indexes, was.Index)) {
			statements = append(statements, "ALTER TABLE ONLY "+s.sql()+" REPLICA IDENTITY "+was.sql())
		}
	}
	if widened {
		remembered[s.OID] = s.Identity
		statements = append(statements, "ALTER TABLE ONLY "+s.sql()+" REPLICA IDENTITY FULL")
	}
	if wanted && !s.Published {
		statements = append(statements, "ALTER PUBLICATION "+u.name+" ADD TABLE ONLY "+s.sql())
	}
	if _, replaced := remembered[s.OID]; replaced && wanted && statements != nil {
		record, _ := json.Marshal(remembered) // plain data cannot fail
		statements = append(statements, "COMMENT ON PUBLICATION "+u.name+" IS "+sqltext.String(string(record)))
	}
	return statements
}

func dropSlot(name string) string { return fmt.Sprintf("SELECT pg_drop_replication_slot('%s')", name) }

// renewal creates the slot unless it works. Creating waits, for at most this long, until open transactions have ended.
func (s slot) renewal(name, wait string) (plan []string) {
	if s.exists && !s.lost {
		return nil
	}
	if s.exists {
		plan = append(plan, dropSlot(name))
	}
	return append(plan, transaction(wait, fmt.Sprintf("SELECT pg_create_logical_replication_slot('%s', 'pgoutput')", name))...)
}

// logObstacles returns what must change before the log can capture a table.
func (u *setup) logObstacles(t *table) (obstacles []string) {
	if !u.Logical {
		obstacles = append(obstacles, "the server's wal_level is not logical; run: ALTER SYSTEM SET wal_level = logical, and restart it, or use `capture: trigger`")
	}
	if u.slot.foreign {
		obstacles = append(obstacles, slotTaken(u.name))
	}
	if !u.slot.exists && !u.FreeSlot {
		obstacles = append(obstacles, "the server has no free replication slot; raise max_replication_slots, and restart it")
	}
	_, widened := u.publishing(t)
	for _, m := range t.relation.Members {
		switch s := u.stored[m.OID]; {
		case s.Unlogged:
			return append(obstacles, s.sql()+" is unlogged; use `capture: trigger`")
		case s.Virtual && (s.Identity.Kind == fullIdentity || slices.Contains(widened, m.OID)):
			return append(obstacles, s.sql()+" has a virtual column and needs a full replica identity, so publishing it would make its updates fail; use `capture: trigger`")
		case s.Partial != "" && slices.Contains(widened, m.OID):
			return append(obstacles, s.sql()+" needs a full replica identity, which would make its updates fail, since the publication "+s.Partial+
				" has only some of its columns; use its primary key as the `key`, or `capture: trigger`")
		}
	}
	return obstacles
}
