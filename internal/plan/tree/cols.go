package tree

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Namer hands out column names, in the same order for the same query.
type Namer struct{ count int }

var unfitInCol = regexp.MustCompile(`^[^a-z]+|[^a-z0-9_]+|_\d+$`)

// Fresh returns a new column, named after a hint so that statements can be read.
func (n *Namer) Fresh(hint string) Col {
	n.count++
	hint = unfitInCol.ReplaceAllString(strings.ToLower(hint), "")
	if hint == "" {
		hint = "c"
	}
	return Col(fmt.Sprintf("%.24s_%d", hint, n.count))
}

// Plus returns the columns, and those of more that they lack.
func Plus(cols []Col, more ...Col) []Col {
	cols = slices.Clip(cols)
	for _, col := range more {
		if !slices.Contains(cols, col) {
			cols = append(cols, col)
		}
	}
	return cols
}

// Among returns the columns that are also in set.
func Among(cols, set []Col) []Col {
	return slices.DeleteFunc(slices.Clone(cols), func(col Col) bool { return !slices.Contains(set, col) })
}

// Minus returns the columns that are not in set.
func Minus(cols, set []Col) []Col {
	return slices.DeleteFunc(slices.Clone(cols), func(col Col) bool { return slices.Contains(set, col) })
}

// Within reports whether all the columns are in set.
func Within(cols, set []Col) bool { return len(Minus(cols, set)) == 0 }

// Map converts each item.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
