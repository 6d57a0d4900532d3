package mysql

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/source/trigger"
)

// byTrigger is the method of package trigger.
type byTrigger struct{}

// triggered is a snapshot's follower.
type triggered struct {
	snapshot *snapshot
	tables   []*project.Table
	mended   map[string]string // notes, by the table's name
	setup    *triggerSetup
	feed     *trigger.Feed // of the table being read
	blind    string        // why that table's triggers miss changes at any time
}

func (byTrigger) watch(ctx context.Context, s *snapshot, tables []*project.Table) (follower, error) {
	f := &triggered{snapshot: s, tables: tables, mended: map[string]string{}}
	if !s.resuming {
		return f, nil
	}
	u, err := s.findTriggers(ctx, tables)
	if err != nil {
		return nil, err
	}
	for i, g := range u.sets {
		if g.Mendable() {
			_, err := s.database.administer(ctx, g.Renewal())
			f.mended[tables[i].Name] = g.Mended(err)
		}
	}
	return f, nil
}

func (s *snapshot) findTriggers(ctx context.Context, tables []*project.Table) (*triggerSetup, error) {
	var schemas []string
	for _, t := range tables {
		if schema := s.relations[t.Name].schema; schema != "" && !slices.Contains(schemas, schema) {
			schemas = append(schemas, schema)
		}
	}
	return s.session.findTriggers(ctx, trigger.Prefix(tables[0].CaptureName, s.database.config.DBName), schemas, tables, s.relations)
}

func (f *triggered) begun(ctx context.Context) (err error) {
	if f.setup, err = f.snapshot.findTriggers(ctx, f.tables); err != nil {
		return err
	}
	return f.setup.describeServer(ctx, f.snapshot.session)
}

var (
	nextID = regexp.MustCompile(` AUTO_INCREMENT=\d+`)
	// The actions of foreign keys fire no trigger.
	cascadedDelete = regexp.MustCompile(`ON DELETE CASCADE`)
	cascadedUpdate = regexp.MustCompile(`ON UPDATE CASCADE|ON (DELETE|UPDATE) SET (NULL|DEFAULT)`)
)

func (f *triggered) mark(ctx context.Context, r *read) (json.RawMessage, error) {
	if note := f.mended[r.Name]; note != "" {
		r.note(note)
	}
	g := f.setup.sets[slices.IndexFunc(f.tables, func(t *project.Table) bool { return t.Name == r.Name })]
	if fault := g.Fault(); fault != "" {
		return nil, source.Unfit(fault)
	}
	s, relation := f.snapshot.session, r.table.relation
	created, err := sqlread.First(ctx, s, "SHOW CREATE TABLE "+sqlread.Name(relation.schema, relation.name))
	if err != nil {
		return nil, err
	}
	definition := nextID.ReplaceAllString(created[1], "")
	f.feed = &trigger.Feed{Read: r.Read, Session: s, Enforced: r.Shape.Unique, Typed: true, Join: "STRAIGHT_JOIN " + r.Item, Next: trigger.Mark{
		Changes: g.Changes, Stamp: source.Digest(fmt.Sprint(definition, f.setup.catalog[g.Name])), Storage: f.setup.server.storage(relation)}}
	// Until its statistics catch up with a load, the server takes a table for small enough to scan.
	if primary := relation.uniqueKeys["PRIMARY"]; primary != nil && len(r.Shape.Columns.Pick(r.Shape.Key...).Pick(primary...)) == len(primary) {
		f.feed.Join += " FORCE INDEX (PRIMARY)"
	}
	if f.blind = f.setup.blind; f.blind != "" {
		f.feed.Next.Stamp = ""
	}
	if action := cascadedUpdate.FindString(definition); action != "" {
		f.blind = cmp.Or(f.blind, "a foreign key's "+action+" changes its rows with no trigger")
	}
	if cascadedDelete.MatchString(definition) {
		f.feed.Vanishing = "a foreign key's ON DELETE CASCADE"
	}
	var since trigger.Mark
	if r.previous.Method == project.ByTrigger {
		since = triggerMark(r.previous.Mark)
	}
	if err := f.feed.Survey(ctx, since); err != nil {
		return nil, err
	}
	return json.Marshal(f.feed.Next)
}

func triggerMark(text json.RawMessage) (m trigger.Mark) {
	_ = json.Unmarshal(text, &m) // with no mark, nothing has been seen
	return m
}

func (f *triggered) follow(ctx context.Context, r *read, _ json.RawMessage) error {
	if f.blind != "" {
		return source.Unfit(f.blind)
	}
	err := f.feed.Follow(ctx)
	r.witnessed = f.feed.Witnessed
	return err
}

func (*triggered) close() {}

// deleting looks up each id by itself. A range or an IN list also locks what lies
// next to its rows, and so waits for open transactions and holds up new writes.
func deleting(changes string, ids []string) string {
	return fmt.Sprintf("DELETE c FROM (SELECT %s AS id) d STRAIGHT_JOIN %s c FORCE INDEX (PRIMARY) ON c.%s = d.id",
		strings.Join(ids, " AS id UNION ALL SELECT "), changes, trigger.ID)
}

func (byTrigger) acknowledge(ctx context.Context, c capture) (err error) {
	for _, t := range c.Tables {
		failure := trigger.Consume(ctx, writer{c.session}, triggerMark(markOf(t)), "START TRANSACTION READ WRITE", deleting)
		if failure != nil {
			err = cmp.Or(err, failure, c.session.exec(ctx, "ROLLBACK"))
		}
	}
	return err
}
