package cube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
	"tidemark/internal/suggest"
)

// TotalColumn is added by Totals. It counts the last levels that a row sums over, whose cells are NULL.
const TotalColumn = "_total"

// Question is a cube query. Names match whatever their letter case.
type Question struct {
	By       []string `json:"by,omitempty"`       // levels, or dimensions for all their levels
	Measures []string `json:"measures,omitempty"` // empty for all
	Where    []string `json:"where,omitempty"`    // LEVEL=VALUE and the like
	Pivot    string   `json:"pivot,omitempty"`
	Totals   bool     `json:"totals,omitempty"`
	Sort     []string `json:"sort,omitempty"` // NAME, NAME:asc or NAME:desc
	Top      int      `json:"top,omitempty"`
	// Members asks for the members of a level, and Drill for the facts, that pass Where.
	Members string `json:"members,omitempty"`
	Drill   bool   `json:"drill,omitempty"`
}

// Answer is the SELECT that answers a question.
type Answer struct {
	SQL string
	// Columns are nil where they are the fact's.
	Columns schema.Columns
	Levels  int      // how many of the first columns are levels
	Sources []string // what it reads, in words
}

// Built is a cube as the mart holds it.
type Built struct {
	Layout
	Reader  mart.Reader
	Columns schema.Columns   // of its table
	Rows    map[string]int64 // of each store
}

func find(kind, name string, names []string) (string, error) {
	at := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, strings.TrimSpace(name)) })
	if at < 0 {
		return "", project.Problemf("the cube has no %s %q; %s", kind, name, suggest.Hint(name, names))
	}
	return names[at], nil
}

func (l *Layout) findLevels(names []string) (levels []string, err error) {
	for _, name := range names {
		level, err := find("level", name, l.LevelNames())
		found := []string{level}
		if at := slices.IndexFunc(l.Dimensions, func(d Dimension) bool { return strings.EqualFold(d.Name, name) }); err != nil && at >= 0 {
			found = l.Dimensions[at].Levels
		} else if err != nil {
			return nil, err
		}
		for _, level := range found {
			if !slices.Contains(levels, level) {
				levels = append(levels, level)
			}
		}
	}
	return levels, nil
}

func (l *Layout) findMeasures(names []string) (measures []Measure, err error) {
	if len(names) == 0 {
		return l.Measures, nil
	}
	all := make([]string, len(l.Measures))
	for i, m := range l.Measures {
		all[i] = m.Name
	}
	for _, name := range names {
		if name, err = find("measure", name, all); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(measures, func(m Measure) bool { return m.Name == name }) {
			measures = append(measures, l.Measures[slices.Index(all, name)])
		}
	}
	return measures, nil
}

// Describe says what a store holds.
func (b Built) Describe(s Store) string {
	what := "totals"
	if s.Values != "" {
		what = "distinct values"
	}
	return fmt.Sprintf("%s: %s by (%s), %d rows", b.Reader.Name(mart.Table{Object: s.Name}), what, strings.Join(s.Levels, ", "), b.Rows[s.Name])
}

// smallest returns the store with the fewest rows that has these levels and values.
func (b Built) smallest(levels []string, values string) Store {
	fitting := slices.DeleteFunc(slices.Clone(b.Stores), func(s Store) bool {
		return s.Values != values || slices.ContainsFunc(levels, func(level string) bool { return !slices.Contains(s.Levels, level) })
	})
	return slices.MinFunc(fitting, func(x, y Store) int { return cmp.Compare(b.Rows[x.Name], b.Rows[y.Name]) })
}

// Answer plans a question. A mistake in it is a project.Problems.
func (b Built) Answer(ctx context.Context, q Question) (Answer, error) {
	filters, err := b.parseFilters(ctx, q.Where)
	if err != nil {
		return Answer{}, err
	}
	shaped := len(q.By)+len(q.Measures) > 0 || q.Pivot != "" || q.Totals
	switch {
	case q.Top < 0:
		return Answer{}, project.Problemf("--top must be above zero")
	case q.Drill && (shaped || q.Members != "" || q.Sort != nil), q.Members != "" && shaped:
		return Answer{}, project.Problemf("--drill and --members go with --where and --top only")
	case q.Drill:
		return b.drill(filters, q.Top), nil
	}
	g := &grouping{Built: b, Question: q, filters: filters}
	if q.Members != "" {
		g.by, err = b.findLevels([]string{q.Members})
	} else if g.by, err = b.findLevels(q.By); err == nil {
		g.measures, err = b.findMeasures(q.Measures)
	}
	if err == nil && q.Pivot != "" {
		g.pivot, err = find("level", q.Pivot, b.LevelNames())
		g.by = slices.DeleteFunc(g.by, func(level string) bool { return level == g.pivot })
	}
	if err != nil {
		return Answer{}, err
	}
	return g.answer(ctx)
}

func (b Built) drill(filters filters, top int) Answer {
	sql := fmt.Sprintf("SELECT %s FROM %s WHERE %s", strings.Join(sqltext.Qualified("f", b.FactColumns), ", "), b.Facts,
		filters.condition(func(level string) string { return b.level(level).SQL }))
	if top > 0 {
		sql += fmt.Sprint(" LIMIT ", top)
	}
	return Answer{SQL: sql, Sources: []string{"the facts"}}
}
