package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
	"tidemark/internal/suggest"
)

// filter is a table's Where, checked by the server.
type filter struct {
	sql      string // safe to put in parentheses
	unsteady string // why a row may cross it with no write, or empty
}

// checkFilter accepts the table's Where. An expression that parses both bare and
// in parentheses can neither close them nor add a clause.
func (s *session) checkFilter(ctx context.Context, t *table) error {
	if t.filter = (filter{}); t.Where == "" {
		return nil
	}
	for _, form := range []string{t.Where, sqltext.Enclosed(t.Where)} {
		if _, err := s.parse(ctx, "SELECT FROM "+t.from+" WHERE "+form); err != nil {
			return fmt.Errorf("in the condition %s: %w", oneLine(t.Where), err)
		}
	}
	t.filter.sql = t.Where
	t.filter.unsteady = source.Unsteady(t.Where, func(name string) (exists, steady bool) {
		at := slices.IndexFunc(t.relation.Attributes, func(a attribute) bool { return a.Name == name })
		return at >= 0, at >= 0 && !t.types.column(t.relation.Attributes[at]).shifting
	})
	return nil
}

func (t *table) positionOnly() bool { return source.PositionOnly(t.Where) }

// sampledBlocks is about how many blocks show where a filter's rows lie.
const sampledBlocks = 400

// filteredPieces cuts the rows of a filter into n equal parts, or leaves a few that an
// index finds in one. Equal ranges of blocks could leave them all to one connection.
func (r *read) filteredPieces(ctx context.Context, n int) ([]string, error) {
	var blocks []int
	session, indexed := r.snapshot.session, true
	err := session.visit(ctx, "EXPLAIN "+selectList(r.columns)+r.rows(), func(c cells) { indexed = indexed && !strings.Contains(c.text(0), "Seq Scan") })
	if err == nil {
		err = session.visit(ctx, fmt.Sprintf("SELECT (t.ctid::text::point)[0] FROM (SELECT t.ctid FROM %s TABLESAMPLE SYSTEM (%f)%s ORDER BY 1) t",
			r.from, min(100, 100*sampledBlocks/float64(r.totalBlocks())), sqltext.Where(r.filter.sql)), func(c cells) { blocks = append(blocks, int(c.int(0))) })
	}
	cuts := r.cuts(n)
	if len(slices.Compact(slices.Clone(blocks))) >= 2*n {
		for i := range cuts {
			cuts[i] = blocks[(i+1)*len(blocks)/n]
		}
	} else if indexed {
		return between(nil), err
	}
	pieces := between(cuts)
	for i := range pieces {
		if indexed { // the planner would take the range of blocks for as selective, and scan it
			pieces[i] = "(" + pieces[i] + ") IS TRUE"
		}
	}
	return pieces, err
}

// Range implements source.Ranger.
func (s *snapshot) Range(ctx context.Context, wanted *project.Table, name string) (low, high string, err error) {
	t, err := s.table(ctx, wanted)
	if err != nil {
		return "", "", err
	}
	all := t.allColumns()
	at := shapeOf(all).Index(name)
	if at < 0 {
		return "", "", fmt.Errorf("the source has no column %q; %s", name, suggest.Hint(name, shapeOf(all).Names()))
	}
	c, finite := all[at], ""
	switch {
	case c.Type.IsMoment():
		finite = "isfinite(" + c.expr + ")"
	case c.Type.IsInteger():
	case c.Type.IsFloat() || c.Type.IsExactNumber():
		finite = c.expr + "::text NOT IN ('NaN', 'Infinity', '-Infinity')"
	default:
		return "", "", fmt.Errorf("the column %s is %s; choose one that holds numbers, dates or timestamps", sqltext.Name(c.Name), c.Type)
	}
	err = s.session.visit(ctx, fmt.Sprintf("SELECT min(%s), max(%[1]s)%s", c.expr, t.rows(finite)), func(c cells) { low, high = c.text(0), c.text(1) })
	if err != nil {
		s.recover(ctx)
	}
	return low, high, err
}
