package schema

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Layout is how a table's rows are spread over files, in a mart that has files.
type Layout struct {
	Partitions []Partition `json:"partitions,omitempty"`
	Sort       []string    `json:"sort,omitempty"`
}

// Partition is a column, or one of Iceberg's transforms of it.
type Partition struct {
	Column    string `json:"column"`
	Transform string `json:"transform,omitempty"`
	Size      int    `json:"size,omitempty"` // of a bucket or truncate
}

var transformed = regexp.MustCompile(`(?i)^(?:(year|month|day|hour) ?\((.+)\)|(bucket|truncate) ?\((.+), *([1-9]\d{0,8}) *\))$`)

// ParsePartition reads month(COLUMN), bucket(COLUMN, 16) and the like. Any other text is a column.
func ParsePartition(text string) Partition {
	parts := transformed.FindStringSubmatch(text)
	if parts == nil {
		return Partition{Column: text}
	}
	size, _ := strconv.Atoi(parts[5])
	return Partition{Column: strings.TrimSpace(parts[2] + parts[4]), Transform: strings.ToLower(parts[1] + parts[3]), Size: size}
}

// Equal reports whether two layouts are the same.
func (l Layout) Equal(other Layout) bool {
	return slices.Equal(l.Partitions, other.Partitions) && slices.Equal(l.Sort, other.Sort)
}

// Missing returns a column that the layout names and that is not among these, or "".
func (l Layout) Missing(columns Columns) string {
	names := slices.Clone(l.Sort)
	for _, p := range l.Partitions {
		names = append(names, p.Column)
	}
	for _, name := range names {
		if !columns.Has(name) {
			return name
		}
	}
	return ""
}
