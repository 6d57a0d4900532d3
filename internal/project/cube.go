package project

import (
	"strings"

	"tidemark/internal/suggest"
)

// Cube is measures of a fact, by the levels of its dimensions.
type Cube struct {
	Name string `yaml:"-"`

	From       string       `yaml:"from"`
	Dimensions []*Dimension `yaml:"dimensions,named"`
	Measures   []*Measure   `yaml:"measures,named"`
	// Aggregates are sets of levels to store besides those that Tidemark chooses.
	Aggregates [][]string `yaml:"aggregates"`
}

// Dimension is levels, from coarse to fine, of the fact or of an object joined to it.
type Dimension struct {
	Name string `yaml:"-"`

	// A level is a column, a date part as in year(sold_at), or `SQL as NAME`.
	Levels []string `yaml:"levels,short"`
	// Date makes the levels year, quarter, month and day parts of this column.
	Date string `yaml:"date"`
	From string `yaml:"from"`
	// Join lists columns that both sides have, or pairs as in `fact_column = own_column`.
	Join Pairs  `yaml:"join"`
	AsOf string `yaml:"as_of"`
}

// Pairs is a list that may also be written as a mapping, whose entries become `key = value`.
type Pairs []string

// Measure is an aggregate of the fact's columns, or an expression of other measures.
type Measure struct {
	Name string `yaml:"-"`
	SQL  string `yaml:"sql,short"`
}

// DateParts are the levels that a time column offers.
var DateParts = []string{"year", "quarter", "month", "day"}

func (c *checker) cube(cube *Cube) {
	c.object(at("cubes", cube.Name, "from"), &cube.From)
	if len(cube.Measures) == 0 {
		c.reportf(at("cubes", cube.Name, "measures"), "give at least one, such as `rows: count(*)`")
	}
	c.distinct(at("cubes", cube.Name, "measures"), names(cube.Measures, func(m *Measure) string { return m.Name }))
	for _, m := range cube.Measures {
		if strings.TrimSpace(m.SQL) == "" {
			c.reportf(at("cubes", cube.Name, "measures", m.Name), "give its SQL, such as sum(amount)")
		}
	}
	for _, d := range cube.Dimensions {
		here := at("cubes", cube.Name, "dimensions", d.Name)
		if d.Date != "" && d.Levels == nil {
			d.Levels = DateParts
		}
		if c.distinct(here, d.Levels); len(d.Levels) == 0 {
			c.reportf(here, "list its `levels`, from coarse to fine")
		}
		if d.From != "" {
			c.object(append(here, "from"), &d.From)
		}
		if (d.From == "") != (len(d.Join) == 0) || d.From == "" && d.AsOf != "" {
			c.reportf(here, "a dimension of another object needs both `from` and `join`; one of the fact's own columns takes neither, nor `as_of`")
		}
	}
}

// object gives a name the project's spelling, or reports it.
func (c *checker) object(path []string, name *string) {
	known, err := c.Resolve(*name)
	if err != nil {
		c.reportf(path, "there is no object %q; %s", *name, suggest.Hint(*name, c.ObjectNames()))
		return
	}
	*name = known
}
