// Package cube turns a cube into entities, which the entity planner maintains,
// and a question about a cube into a SELECT over what those store.
//
// The cells hold, for each combination of all levels, accumulators that can be
// combined further: counts, sums, minima and maxima. A distinct count has a
// table of each cell's values instead. Measures are expressions over these, and
// are evaluated last, at whatever level is asked for.
package cube

import (
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/sqltext"
)

// Layout is what a built cube stores. It is kept in the cube's state as JSON,
// so that a question needs neither the project's SQL nor its parser.
type Layout struct {
	Dimensions   []Dimension   `json:"dimensions"`
	Levels       []Level       `json:"levels"`
	Accumulators []Accumulator `json:"accumulators"`
	Measures     []Measure     `json:"measures"`
	// Facts is a FROM clause of the fact, called f, with its dimensions.
	Facts       string   `json:"facts"`
	FactColumns []string `json:"fact_columns"`
	// Stores are its hidden tables, each after the one that it is computed from.
	Stores []Store `json:"stores"`
	// SizedAt is how many cells there were when the stores were chosen.
	SizedAt int64 `json:"sized_at"`
}

// Dimension names levels, from coarse to fine.
type Dimension struct {
	Name   string   `json:"name"`
	Levels []string `json:"levels"`
}

// Level is something to group by.
type Level struct {
	Name string `json:"name"`
	SQL  string `json:"sql"` // over Facts
}

// Accumulator is an aggregate that cells store.
type Accumulator struct {
	Column string `json:"column"`
	Op     string `json:"op"`  // count, sum, min, max or distinct
	SQL    string `json:"sql"` // over Facts: the aggregate call or, for distinct, the value
}

const (
	opCount    = "count"
	opDistinct = "distinct"
	// rowsColumn is the first accumulator: the facts in a cell.
	rowsColumn = "#rows"
)

// Measure is an expression over accumulators.
type Measure struct {
	Name string   `json:"name"`
	SQL  string   `json:"sql"`
	Uses []string `json:"uses"`
}

// Store is a stored aggregate.
type Store struct {
	Name   string   `json:"name"` // as an object
	Levels []string `json:"levels"`
	// Values is the distinct accumulator whose values it holds, or "" where it holds all the others.
	Values string `json:"values,omitempty"`
	From   string `json:"from,omitempty"` // another store, or "" for the facts
	Chosen bool   `json:"chosen,omitempty"`
}

// Key returns the columns that tell its rows apart.
func (s Store) Key() []string {
	if s.Values == "" {
		return s.Levels
	}
	return append(slices.Clip(s.Levels), s.Values)
}

// LevelNames returns the name of every level.
func (l *Layout) LevelNames() []string {
	names := make([]string, len(l.Levels))
	for i, level := range l.Levels {
		names[i] = level.Name
	}
	return names
}

func (l *Layout) level(name string) Level {
	return l.Levels[slices.IndexFunc(l.Levels, func(level Level) bool { return level.Name == name })]
}

func (l *Layout) accumulator(column string) Accumulator {
	return l.Accumulators[slices.IndexFunc(l.Accumulators, func(a Accumulator) bool { return a.Column == column })]
}

// combined aggregates an accumulator of stored rows.
func (a Accumulator) combined() string {
	column := sqltext.Name(a.Column)
	switch a.Op {
	case opCount:
		return "sum(" + column + ")"
	case opDistinct:
		return "count(DISTINCT " + column + ")"
	}
	return a.Op + "(" + column + ")"
}

func groupBy(count int) string {
	positions := make([]int, count)
	for i := range positions {
		positions[i] = i + 1
	}
	if count == 0 {
		return ""
	}
	return " GROUP BY " + sqltext.List(positions, func(n int) string { return fmt.Sprint(n) })
}

// StoreSQL is the definition of a store, as that of an entity.
func (l *Layout) StoreSQL(r mart.Reader, s Store) string {
	var list []string
	from := l.Facts
	add := func(overFacts, overStore, name string) {
		if s.From != "" {
			overFacts = overStore
		}
		list = append(list, overFacts+" AS "+sqltext.Name(name))
	}
	if s.From != "" {
		from = r.Name(mart.Table{Object: s.From})
	}
	for _, name := range s.Levels {
		add(l.level(name).SQL, sqltext.Name(name), name)
	}
	if s.Values != "" {
		add(l.accumulator(s.Values).SQL, sqltext.Name(s.Values), s.Values)
		add("count(*)", "count(*)", rowsColumn)
	}
	for _, a := range l.Accumulators {
		if s.Values == "" && a.Op != opDistinct {
			add(a.SQL, a.combined(), a.Column)
		}
	}
	return "SELECT " + strings.Join(list, ", ") + " FROM " + from + groupBy(len(s.Key()))
}

// TableSQL is the definition of the cube's own table: each measure in each cell.
func (l *Layout) TableSQL(r mart.Reader) string {
	levels := l.LevelNames()
	from := r.Name(mart.Table{Object: l.Stores[0].Name}) + " AS cells"
	for i, s := range l.Stores {
		if s.Values == "" || s.From != "" {
			continue
		}
		alias := fmt.Sprint("values", i)
		list := append(sqltext.Qualified("", levels), fmt.Sprintf("count(%s) AS %[1]s", sqltext.Name(s.Values)))
		from += fmt.Sprintf(" LEFT JOIN (SELECT %s FROM %s%s) AS %s ON %s", strings.Join(list, ", "),
			r.Name(mart.Table{Object: s.Name}), groupBy(len(levels)), alias, sameIn("cells", alias, levels))
	}
	list := sqltext.Qualified("cells", levels)
	for _, m := range l.Measures {
		list = append(list, m.SQL+" AS "+sqltext.Name(m.Name))
	}
	return "SELECT " + strings.Join(list, ", ") + " FROM " + from
}

// sameIn joins on columns in which NULL is a value like any other.
func sameIn(left, right string, names []string) string {
	condition := "TRUE"
	for _, name := range names {
		condition += " AND " + sqltext.Column(left, name) + " IS NOT DISTINCT FROM " + sqltext.Column(right, name)
	}
	return strings.TrimPrefix(condition, "TRUE AND ")
}
