// Package sourcetest is the suite that every source passes. It drives the
// command line, and needs only a way to put rows into the source.
package sourcetest

import (
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/testkit/harness"
)

// Source is an empty source of one test's own.
type Source struct {
	// Location is a database's URL, or a folder.
	Location string
	// Extension, such as ".csv", is set for a folder. A table is the file of its name.
	Extension string
	// Put makes a table hold exactly these rows, and creates it if need be.
	Put func(Table)
	// Capture, if set, is given to the tables, and installed before each refresh.
	Capture project.Capture
}

// Run runs the suite, on as many sources as it needs.
func Run(t *testing.T, open func(*testing.T) Source) {
	run := func(name string, test func(subject)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(subject{harness.New(t, ""), open(t)})
		})
	}
	for _, seed := range harness.Seeds(1) {
		run(fmt.Sprint("random changes ", seed), func(s subject) { s.randomChanges(seed) })
	}
	run("init and check", subject.initAndCheck)
	run("columns and types", subject.columnsAndTypes)
	run("emptied", subject.emptied)
	run("added column", subject.addedColumn)
}

type subject struct {
	*harness.Project
	Source
}

// define takes each table as "name: relation, option, option".
func (s subject) define(tables ...string) {
	yaml := "tables:\n"
	if s.Extension == "" {
		yaml = fmt.Sprintf("sources:\n  db: %q\n%s", s.Location, yaml)
	}
	for _, table := range tables {
		name, rest, _ := strings.Cut(table, ": ")
		relation, _, _ := strings.Cut(rest, ",")
		origin := "from: db." + relation
		if s.Extension != "" {
			origin = fmt.Sprintf("file: %q", s.Location+"/"+relation+s.Extension)
		}
		if s.Capture != "" && !strings.Contains(rest, "static") {
			origin += ", capture: " + string(s.Capture)
		}
		yaml += fmt.Sprintf("  %s: {%s%s}\n", name, origin, rest[len(relation):])
	}
	s.Define(yaml)
}

// Refresh is the project's, with any capture installed.
func (s subject) Refresh(args ...string) map[string]mart.Load {
	s.Helper()
	if s.Capture != "" {
		s.OK("capture", "install")
	}
	return s.Project.Refresh(args...)
}

var columns = schema.Columns{
	{Name: "id", Type: schema.Of(schema.Int64)},
	{Name: "name", Type: schema.Of(schema.Text)},
	{Name: "amount", Type: schema.DecimalOf(9, 2)},
	{Name: "due", Type: schema.Of(schema.Date)},
	{Name: "changed", Type: schema.Of(schema.Timestamp)},
}

// plainly selects the columns with a scale that does not depend on the values.
const plainly = "id, name, amount::DECIMAL(9,2), due, changed"

func orders() Table {
	return Table{Name: "orders", Keyed: true, Columns: columns, Rows: [][]string{
		{"1", "007", "12.25", "2024-02-29", "2024-03-01 08:30:00"},
		{"2", "Åse's, \"best\"", "-0.75", "1969-12-31", "2024-03-01 23:59:59"},
		{"3", Null, Null, Null, "2024-03-02 00:00:00"},
	}}.clone()
}

func (s subject) expect(name string, rows [][]string) {
	s.Helper()
	s.Expect("SELECT "+plainly+" FROM "+name, harness.Lines(rows)...)
}

func (s subject) initAndCheck() {
	table := orders()
	s.Put(table)
	s.OK("init", "--source", s.Location)
	s.fillInPassword()
	harness.Contains(s, s.OK("check"), "orders", "5 columns")
	s.Counts(s.Project.Refresh()["orders"], 3, 0, 0)
	s.expect("orders", table.Rows)
	s.Expect("SELECT column_name, split_part(column_type, '(', 1) FROM (DESCRIBE orders)",
		"id|BIGINT", "name|VARCHAR", "amount|DECIMAL", "due|DATE", "changed|TIMESTAMP")

	s.define("absent: nowhere", "misspelt: orders, key: [idd]")
	result := s.Run("check")
	if result.Code == 0 {
		s.Error("check passed a missing table and a missing key")
	}
	harness.Contains(s, result.Stdout+result.Stderr, "nowhere", "idd")
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

// fillInPassword stands in for the environment, which parallel tests cannot set.
func (s subject) fillInPassword() {
	text, err := os.ReadFile(s.Path(project.FileName))
	s.Must(err)
	if location, err := url.Parse(s.Location); err == nil {
		password, _ := location.User.Password()
		s.Define(variable.ReplaceAllLiteralString(string(text), url.QueryEscape(password)))
	}
}

func (s subject) columnsAndTypes() {
	table := orders()
	s.Put(table)
	s.define("t: orders, key: [ID], columns: [amount, id, due], types: {id: text, amount: 'decimal(20,4)', due: timestamp}")
	s.Refresh()
	s.Expect("FROM t", "12.2500|1|2024-02-29 00:00:00", "-0.7500|2|1969-12-31 00:00:00", "NULL|3|NULL")
	s.Expect("SELECT DISTINCT typeof(id) FROM t", "VARCHAR")

	table.Rows[0][1], table.Rows[1][2] = "not read", "4.50"
	s.Put(table)
	s.Counts(s.Refresh()["t"], 0, 1, 0)

	s.define("rounded: orders, types: {amount: 'decimal(9,1)'}")
	s.Run("refresh", "rounded").Fails(s, 1, "amount", "12.25")
}

func (s subject) emptied() {
	table := orders()
	s.Put(table)
	s.define("mirrored: orders, key: [id]", "upserted: orders, mode: upsert, key: [id]", "appended: orders, mode: append, key: []")
	s.Refresh()
	s.Put(Table{Name: table.Name, Keyed: true, Columns: columns})
	if s.Capture != "" { // a captured delete is no accident
		s.Counts(s.Refresh()["mirrored"], 0, 0, 3)
	} else {
		s.Run("refresh").Fails(s, 1, "mirrored", "--allow-empty")
		s.expect("mirrored", table.Rows)
		s.Counts(s.Refresh("--allow-empty")["mirrored"], 0, 0, 3)
	}

	all := append(table.Rows, []string{"4", "new", "1.05", "2024-04-01", "2024-04-01 12:00:00"})
	table.Rows = all[3:]
	s.Put(table)
	s.Refresh()
	s.expect("mirrored", table.Rows)
	s.expect("upserted", all)
	s.expect("appended", all)
}

func (s subject) addedColumn() {
	table := orders()
	s.Put(table)
	s.define("mirrored: orders, key: [id]", "bag: orders, key: []", "upserted: orders, mode: upsert, key: [id]")
	s.Refresh()
	table.Columns = append(slices.Clone(columns), schema.Column{Name: "note", Type: schema.Of(schema.Text)})
	table.Rows = [][]string{append(table.Rows[0], "seen"), append(table.Rows[1], Null)}
	s.Put(table)
	s.Refresh()
	s.Expect("SELECT id, note FROM mirrored", "1|seen", "2|NULL")
	s.Expect("SELECT id, note FROM bag", "1|seen", "2|NULL")
	s.Expect("SELECT id, note FROM upserted", "1|seen", "2|NULL", "3|NULL")
}
