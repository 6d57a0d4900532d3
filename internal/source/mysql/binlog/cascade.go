package binlog

import (
	"regexp"
	"strings"
)

// Cascade is a foreign key through which InnoDB changes a table's rows, and logs nothing.
type Cascade struct {
	Schema, Table      string   // the parent
	Columns            []string // of the parent
	OnDelete, OnUpdate bool
}

var (
	oneName    = regexp.MustCompile(name)
	foreignKey = regexp.MustCompile(`\bREFERENCES ` + names + ` \((` + name + `(?:, ?` + name + `)*)\)((?: ON (?:DELETE|UPDATE) (?:CASCADE|RESTRICT|NO ACTION|SET \w+))+)`)
)

// Cascades finds them in a result of SHOW CREATE TABLE. MariaDB's information_schema
// shows a foreign key's actions only to a user who may do more than SELECT.
func Cascades(schema, definition string) (found []Cascade) {
	for _, parts := range foreignKey.FindAllStringSubmatch(definition, -1) {
		acts := func(on string) bool {
			return strings.Contains(parts[4], on+" CASCADE") || strings.Contains(parts[4], on+" SET")
		}
		c := Cascade{Schema: schema, Table: unquote(parts[2]), OnDelete: acts("DELETE"), OnUpdate: acts("UPDATE")}
		if parts[1] != "" {
			c.Schema = unquote(parts[1])
		}
		for _, column := range oneName.FindAllString(parts[3], -1) {
			c.Columns = append(c.Columns, unquote(column))
		}
		if c.OnDelete || c.OnUpdate {
			found = append(found, c)
		}
	}
	return found
}
