package project

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/sqltext"
)

// Role says what an entity is to its users. It changes nothing in how it is kept.
type Role string

func (Role) choices() []string { return []string{"fact", "dimension"} }

// Entity is a fact or a dimension, defined in SQL.
type Entity struct {
	Name string `yaml:"-"`

	Role    Role     `yaml:"kind"`
	SQL     string   `yaml:"sql"` // once loaded: from SQLFile where that is set, and within its criteria
	SQLFile string   `yaml:"sql_file"`
	Key     []string `yaml:"key"`
	History *History `yaml:"history"` // nil for none

	Storage `yaml:",inline"`

	written string // SQL, without its criteria
}

// Unlimited is the entity's SQL as a subquery, without its criteria.
func (e *Entity) Unlimited() string { return Subquery(e.written) }

// Subquery brackets a statement, which may end in a semicolon or a comment.
func Subquery(sql string) string { return "(\n" + statementEnd.ReplaceAllString(sql, "") + "\n)" }

// History keeps the earlier states of an entity's rows.
type History struct {
	Track []string `yaml:"track"` // nil for every column but the key and Time
	Time  string   `yaml:"time"`

	off bool
}

func (h *History) setShort(value string) error {
	on, err := parseBool(value)
	h.off = !on
	return err
}

var statementEnd = regexp.MustCompile(`;(\s|;|--[^\n']*|/\*[^*]*\*/)*$`)

func (c *checker) entity(e *Entity) {
	key := func(name string) []string { return at("entities", e.Name, name) }
	c.storage("entities", e.Name, &e.Storage)
	if e.History != nil && e.History.off {
		e.History = nil
	}
	c.distinct(key("key"), e.Key)
	switch {
	case (strings.TrimSpace(e.SQL) == "") == (e.SQLFile == ""):
		c.reportf(at("entities", e.Name), "give its SELECT in one way: as `sql`, or in a `sql_file`")
	case e.SQLFile != "":
		text, err := os.ReadFile(c.Path(e.SQLFile))
		if err == nil {
			e.SQL, err = decodeText(text)
		}
		if err != nil {
			c.reportf(key("sql_file"), "%v", err)
		}
	}
	if e.written = e.SQL; e.Criteria != nil {
		e.SQL = "SELECT * FROM " + e.Unlimited() + " WHERE " + e.Criteria.Where(sqltext.Standard)
	}
	if e.History == nil {
		return
	}
	c.distinct(key("history"), e.History.Track)
	if len(e.Key) == 0 {
		c.reportf(key("history"), "history needs a `key`, to tell which rows are versions of one thing")
	}
	if slices.ContainsFunc(e.Key, func(name string) bool { return strings.EqualFold(name, e.History.Time) }) {
		c.reportf(key("history"), "`time` dates a change of a row, so it cannot be part of the row's `key`")
	}
}
