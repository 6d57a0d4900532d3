package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Type is an Iceberg type, as JSON.
type Type = json.RawMessage

// Field is a column, or a part of a struct. Every one may be NULL.
type Field struct {
	ID       int    `json:"id"`
	Name     string `json:"name"`
	Required bool   `json:"required"`
	Type     Type   `json:"type"`
}

// Schema is a table's columns.
type Schema struct {
	Fields []Field
	LastID int // of any field or list element
}

func (s Schema) String() string {
	return `{"schema-id": 0, ` + strings.TrimPrefix(string(Struct(s.Fields)), "{")
}

// Primitive is a type by its name, such as long or decimal(9,2).
func Primitive(name string) Type { return Type(`"` + name + `"`) }

// List is a list whose elements have an id and a type.
func List(id int, element Type) Type {
	return fmt.Appendf(nil, `{"type": "list", "element-id": %d, "element": %s, "element-required": false}`, id, element)
}

// Struct is a struct of fields.
func Struct(fields []Field) Type {
	encoded, _ := json.Marshal(fields) // plain data cannot fail
	return fmt.Appendf(nil, `{"type": "struct", "fields": %s}`, encoded)
}
