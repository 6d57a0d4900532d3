// Package trigger is capture by row triggers, for MySQL and SQLite. Each captured
// table has a change table with the columns of its key, or with no key all its
// columns. Those databases cannot say which transactions a snapshot saw, so a mark
// lists the very changes that it did, and only those are ever removed.
package trigger

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
)

// The columns that a change table has besides the recorded ones.
const (
	ID   = "tidemark_id"
	Op   = "tidemark_op"
	Salt = "tidemark_salt" // tells a change from one that had its id before a restore
)

// What happened to a row, as Op holds it.
const (
	Insert  = 'i'
	Delete  = 'd'
	Before  = 'b' // an update; with a key, only where that changed
	After   = 'a'
	Unknown = '?' // the trigger could not record the row
)

// Event is one of a table's three triggers.
type Event struct{ Name, Suffix string }

// Events are in the order of their creation.
var Events = []Event{{"INSERT", "_i"}, {"UPDATE", "_u"}, {"DELETE", "_d"}}

// Session is a connection that may write.
type Session interface {
	sqlread.Session
	Exec(ctx context.Context, statement string) error
}

// Prefix starts the name of all that a project installs, where its source's URL names this database.
func Prefix(capture, database string) string { return capture + "_" + source.Digest(database)[:4] }

// Name is that of a table's change table. Its triggers add a suffix.
func Name(prefix, table string) string { return prefix + source.Digest(strings.ToLower(table))[:8] }

var madeName = regexp.MustCompile(`^((tidemark_\w+_[0-9a-f]{4})[0-9a-f]{8})(_[iud])?$`)

// IsChangeTable reports whether any project could have made a table.
func IsChangeTable(name string) bool { return madeName.MatchString(name) }

// Object is a trigger or a change table in the catalog.
type Object struct {
	Kind, Name string // the kind is TRIGGER or TABLE
	SQL        string // the name, qualified and quoted
	Table      string // of a trigger, quoted like its SQL
	Body       string
	Created    string
}

// Catalog is what a project has installed, by the name of the change table.
type Catalog map[string][]Object

// Add passes over an object that was not made under this prefix.
func (c Catalog) Add(prefix string, o Object) {
	if parts := madeName.FindStringSubmatch(o.Name); parts != nil && parts[2] == prefix {
		c[parts[1]] = append(c[parts[1]], o)
	}
}

// dropping drops the triggers first, since they write to the table.
func dropping(objects []Object) (statements []string) {
	for _, kind := range []string{"TRIGGER", "TABLE"} {
		for _, o := range objects {
			if o.Kind == kind {
				statements = append(statements, "DROP "+kind+" IF EXISTS "+o.SQL)
			}
		}
	}
	return statements
}

// Set is the change table and the triggers that capture one table.
type Set struct {
	Name    string
	Changes string   // the change table, qualified and quoted
	Create  []string // ends with Opening
	// Problem is why it does not work, and Obstacle why installing would not help.
	Problem, Obstacle string

	found []Object
}

// Opening gives a new change table its first receipt, from SQL for a random text.
// It comes after the triggers, so that a snapshot that sees it misses no later write.
func Opening(changes, random string) string {
	return fmt.Sprintf("INSERT INTO %s (%s, %s, %s) VALUES (%d, %s, 0)", changes, ID, Op, Salt, receiptID, random)
}

// Check sets the Problem, given what tells whether a trigger is as it would be created.
func (g *Set) Check(ctx context.Context, s sqlread.Session, c Catalog, current func(Object) bool) {
	g.found = c[g.Name]
	triggers := slices.DeleteFunc(slices.Clone(g.found), func(o Object) bool { return o.Kind != "TRIGGER" })
	switch {
	case g.found == nil:
		g.Problem = "it is not installed for this table"
	case len(triggers) < len(Events):
		g.Problem = "a trigger is missing"
	case slices.ContainsFunc(triggers, func(o Object) bool { return !current(o) }):
		g.Problem = "the table was altered or replaced"
	default:
		if receipt, err := readReceipt(ctx, s, g.Changes); err != nil || receipt == "" {
			g.Problem = "its change table is missing, was emptied or cannot be read"
		}
	}
}

// Fault is the obstacle or the problem, with its remedy, or empty.
func (g *Set) Fault() string {
	if g.Obstacle != "" || g.Problem == "" {
		return g.Obstacle
	}
	return g.Problem + "; " + source.RunInstall
}

// Mendable reports whether it was installed, and a refresh may restore it.
func (g *Set) Mendable() bool { return g.Obstacle == "" && g.Problem != "" && g.found != nil }

// Renewal makes a set that does not work anew. What it held is of no use after a gap.
func (g *Set) Renewal() []string {
	if g.Problem == "" {
		return nil
	}
	return append(dropping(g.found), g.Create...)
}

// Mended is the note on an attempt to restore it.
func (g *Set) Mended(err error) string {
	if err != nil {
		return fmt.Sprintf("capture could not be restored: %v", err)
	}
	return "capture was interrupted, and has been restored: " + g.Problem
}

// Plan returns the statements that leave exactly these sets, working.
func (c Catalog) Plan(sets []*Set) (statements []string) {
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if !slices.ContainsFunc(sets, func(g *Set) bool { return g.Name == name }) {
			statements = append(statements, dropping(c[name])...)
		}
	}
	for _, g := range sets {
		statements = append(statements, g.Renewal()...)
	}
	return statements
}

// Run runs statements until one fails, and returns those before it.
func Run(ctx context.Context, s Session, statements []string) (done []string, err error) {
	for i, statement := range statements {
		if err := s.Exec(ctx, statement); err != nil {
			first, _, _ := strings.Cut(statement, "\n")
			return statements[:i], fmt.Errorf("%.90s: %w", first, err)
		}
	}
	return statements, nil
}
