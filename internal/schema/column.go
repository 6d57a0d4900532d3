package schema

import (
	"slices"
	"strings"
)

// Column is a named, typed column.
type Column struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
}

// Columns is the ordered columns of a relation. As in the mart, names match
// whatever their letter case.
type Columns []Column

// Index returns the position of the named column, or -1.
func (cs Columns) Index(name string) int {
	return slices.IndexFunc(cs, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// Has reports whether the named column is present.
func (cs Columns) Has(name string) bool { return cs.Index(name) >= 0 }

// Names returns the columns' names.
func (cs Columns) Names() []string {
	names := make([]string, len(cs))
	for i, c := range cs {
		names[i] = c.Name
	}
	return names
}

// Pick returns the named columns in the order given, leaving out unknown names.
func (cs Columns) Pick(names ...string) Columns {
	picked := make(Columns, 0, len(names))
	for _, name := range names {
		if i := cs.Index(name); i >= 0 {
			picked = append(picked, cs[i])
		}
	}
	return picked
}

// Without returns the columns other than the named ones.
func (cs Columns) Without(names ...string) Columns {
	dropped := cs.Pick(names...)
	return slices.DeleteFunc(slices.Clone(cs), func(c Column) bool { return dropped.Has(c.Name) })
}
