// Package sqltext is the one place where names and values become SQL text.
package sqltext

import "strings"

// Name quotes the parts of a name as standard SQL does, and joins them with dots.
func Name(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
	}
	return strings.Join(quoted, ".")
}

// Names quotes each name and joins them with commas.
func Names(names []string) string { return List(names, Standard.Name) }

// Backquoted quotes a name for MySQL and SQLite, in which double quotes may make it a string.
func Backquoted(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// FoldASCII ignores letter case as DuckDB and SQLite do in names. Unicode's rules would make an i of İ.
func FoldASCII(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, name)
}

// String quotes text as a standard SQL literal, in which a backslash is not special.
func String(text string) string {
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// List renders each item and joins them with commas.
func List[T any](items []T, render func(T) string) string { return Join(items, ", ", render) }

// Join renders each item and joins them with a separator.
func Join[T any](items []T, separator string, render func(T) string) string {
	rendered := make([]string, len(items))
	for i, item := range items {
		rendered[i] = render(item)
	}
	return strings.Join(rendered, separator)
}
