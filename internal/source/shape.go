package source

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/suggest"
)

// Selection is a table's definition resolved against the columns that its source has.
type Selection struct {
	Shape
	Positions []int  // for each column, its position at the source
	Declared  []bool // for each column, whether `types` sets its type
	Cursor    int    // the cursor's position at the source, or -1
}

// Select applies a table's `columns`, `types`, `key` and `cursor` to what the
// source has. primaryKey is the key that the source enforces, if any.
func Select(table *project.Table, available schema.Columns, primaryKey []string) (Selection, error) {
	s := Selection{Cursor: -1}
	names := table.Columns
	if names == nil {
		names = available.Names()
	}
	for _, name := range names {
		position, err := find(available, "columns", name)
		if err != nil {
			return s, err
		}
		if s.Columns.Has(name) {
			return s, fmt.Errorf("two columns are named %q, letter case aside; rename one, or choose one with `columns`", name)
		}
		s.Columns = append(s.Columns, available[position])
		s.Positions = append(s.Positions, position)
	}
	s.Declared = make([]bool, len(s.Columns))
	for _, name := range slices.Sorted(maps.Keys(table.Types)) {
		i, err := find(s.Columns, "types", name)
		if err != nil {
			return s, err
		}
		s.Columns[i].Type, s.Declared[i] = table.Types[name], true
	}
	if table.Cursor != "" {
		var err error
		if s.Cursor, err = find(available, "cursor", table.Cursor); err != nil {
			return s, err
		}
	}
	return s, s.chooseKey(table, primaryKey)
}

func (s *Selection) chooseKey(table *project.Table, primaryKey []string) error {
	key := table.Key
	if key == nil && !table.Batches && len(s.Columns.Pick(primaryKey...)) == len(primaryKey) {
		key = primaryKey
	}
	for _, name := range key {
		i, err := find(s.Columns, "key", name)
		if err != nil {
			return err
		}
		s.Key = append(s.Key, s.Columns[i].Name)
	}
	if len(key) == 0 && table.Mode == project.Upsert {
		return fmt.Errorf("mode upsert needs a key, and the columns read hold no primary key; name one with `key`")
	}
	// Another type can make two of the source's keys one.
	retyped := func(name string) bool { return s.Declared[s.Columns.Index(name)] }
	s.Unique = len(primaryKey) > 0 && len(s.Columns.Pick(s.Key...).Pick(primaryKey...)) == len(primaryKey) &&
		!slices.ContainsFunc(primaryKey, retyped)
	return nil
}

// find prefers the exact spelling, since a source may tell letter cases apart.
func find(columns schema.Columns, option, name string) (int, error) {
	if i := slices.Index(columns.Names(), name); i >= 0 {
		return i, nil
	}
	if i := columns.Index(name); i >= 0 {
		return i, nil
	}
	return -1, fmt.Errorf("`%s` names %q, which is not among the columns; %s", option, name, suggest.Hint(name, columns.Names()))
}

// Equal reports whether two shapes have the same columns and key, in any order
// and letter case.
func (s Shape) Equal(other Shape) bool {
	if len(s.Columns) != len(other.Columns) || !s.SameKey(other) {
		return false
	}
	for _, c := range s.Columns {
		if i := other.Columns.Index(c.Name); i < 0 || other.Columns[i].Type != c.Type {
			return false
		}
	}
	return true
}

// SameKey reports whether two shapes are keyed by the same columns.
func (s Shape) SameKey(other Shape) bool {
	for _, name := range s.Key {
		if !slices.ContainsFunc(other.Key, func(key string) bool { return strings.EqualFold(key, name) }) {
			return false
		}
	}
	return len(s.Key) == len(other.Key)
}
