package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
)

// survey is what must be learnt of cursors before the snapshot: first their
// marks, and after that who may still commit a lower value.
type survey struct {
	life   life
	marks  map[string]mark // by the table's name
	open   []string        // see openWriters
	listed bool            // whether open could be read
}

// mark is where a table's cursor stood just before the snapshot.
type mark struct {
	value    string // no statement that starts later writes a lower one; empty if there is none
	distrust string // why the cursor cannot be relied on
	storage  string // changes when what the table reads is truncated, replaced or redefined
	of       string // the relation's definition at that time
}

// plainEngines have no transactions that InnoDB's list lacks, and keep their rows on this server.
var plainEngines = []string{"InnoDB", "MyISAM", "Aria", "MEMORY", "CSV", "ARCHIVE", "MRG_MyISAM", "MRG_MYISAM", "BLACKHOLE", "SEQUENCE", "PERFORMANCE_SCHEMA"}

func (s *snapshot) surveyCursors(ctx context.Context, tables []*project.Table) error {
	tables = slices.DeleteFunc(slices.Clone(tables), func(t *project.Table) bool { return t.Cursor == "" || !t.Mode.KeepsRows() })
	if len(tables) == 0 {
		return nil
	}
	server, err := s.session.describeServer(ctx)
	if err != nil {
		return err
	}
	s.survey = survey{life: server.life, marks: map[string]mark{}}
	for _, wanted := range tables {
		m := mark{distrust: server.distrust}
		if m.distrust == "" {
			if m, err = s.mark(ctx, wanted, server); fatal(ctx, err) {
				return err
			} else if err != nil {
				m.distrust = "its highest value could not be read (" + err.Error() + ")"
			}
		}
		s.survey.marks[wanted.Name] = m
	}
	if server.distrust == "" {
		s.survey.open, s.survey.listed, err = s.session.openWriters(ctx)
	}
	return err
}

func (s *snapshot) mark(ctx context.Context, wanted *project.Table, server server) (m mark, err error) {
	unfiltered := *wanted
	unfiltered.Where = ""
	t, err := s.table(ctx, &unfiltered)
	if err != nil {
		return m, err
	}
	r, c := t.relation, t.cursor
	m.of, m.storage = r.definition(), server.storage(r)
	switch foreign := slices.IndexFunc(server.engines, func(e string) bool { return !slices.Contains(plainEngines, e) && (r.engine == "" || r.engine == e) }); {
	case !c.Type.IsMoment() && !c.Type.IsExactNumber() && !c.Type.IsFloat():
		return mark{distrust: "it is neither a number nor a time"}, nil
	case foreign >= 0:
		return mark{distrust: "the open transactions of the engine " + server.engines[foreign] + " cannot be seen"}, nil
	case r.engine == "" && r.name != "":
		view, err := sqlread.All(ctx, s.session, "SELECT view_definition FROM information_schema.views"+
			sqltext.Where("table_schema = "+literal(r.schema), "table_name = "+literal(r.name)))
		if err != nil || len(view) == 0 || view[0][0] == "" {
			return mark{distrust: "without the right to SHOW VIEW, a change to the view would go unseen"}, err
		}
		m.storage += source.Digest(view[0][0])
	}
	repeats := "FALSE"
	if len(t.Shape.Key) > 0 && !t.Shape.Unique {
		repeats = "EXISTS (SELECT 1" + t.Rows(c.isMissing()) + ")"
	}
	row, err := sqlread.First(ctx, s.session, "SELECT "+t.markExpr()+", "+repeats)
	if err != nil {
		return m, err
	}
	if m.value = row[0]; row[1] == "1" {
		m.distrust = "rows with a NULL cursor may repeat the key of an earlier row"
	}
	return m, nil
}

// markExpr selects the highest cursor that is not in the future. A stamp with no
// zone may be in any zone, down to UTC-12, and its clock may go back by two hours.
func (t *table) markExpr() string {
	c := t.cursor
	highest, bounds := "MAX("+c.sql()+")", ""
	if c.Type.IsMoment() {
		bounds = c.sql() + " BETWEEN '1970-01-02' AND NOW(6)"
	}
	switch c.Type.Kind {
	case schema.Timestamp:
		highest = "CAST(LEAST(" + highest + " - INTERVAL 2 HOUR, NOW() - INTERVAL 12 HOUR) AS DATETIME(6))"
	case schema.Date:
		highest = "CAST(LEAST(" + highest + ", DATE(NOW() - INTERVAL 12 HOUR)) AS DATE)"
	case schema.Float32, schema.Float64:
		highest += " * 1e0"
	}
	return "(SELECT " + highest + t.Rows(bounds) + ")"
}

// isRealDate is the condition that a date has a year, a month and a day.
func (c *column) isRealDate() string {
	return fmt.Sprintf("YEAR(%s) AND MONTH(%[1]s) AND DAYOFMONTH(%[1]s)", c.sql())
}

// isMissing is the condition that a cursor is NULL, or the zero date that stands for it.
func (c *column) isMissing() string {
	if c.Type.IsMoment() {
		return fmt.Sprintf("%s IS NULL OR %[1]s < '1970-01-01 00:00:01'", c.sql())
	}
	return c.sql() + " IS NULL"
}

// fromFloor is the condition on the cursor. A quoted number would be compared as a float.
func (c *column) fromFloor(floor string) string {
	if c.Type.IsMoment() || strings.Trim(floor, "0123456789.e+-") != "" {
		floor = sqltext.String(floor)
	}
	return c.sql() + " >= " + floor + " OR " + c.isMissing()
}
