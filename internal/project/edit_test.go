package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEditsKeepTheRestOfTheFile(t *testing.T) {
	t.Setenv("REGION", "north")
	const table = "tables:\n  t: {file: \"é\\u00e9.csv\"}  # café\n"
	save := func(state CriteriaState, conditions ...Condition) func(*Project) error {
		return func(p *Project) error {
			c := Criteria{"c", conditions, state}
			if err := p.RestoreVariables(&c); err != nil {
				return err
			}
			return p.SaveCriteria(c, p.NamedCriteria("c").Version())
		}
	}
	attach := func(object, name string) func(*Project) error {
		return func(p *Project) error { return p.AttachCriteria(object, name) }
	}
	rename := func(name, to string) func(*Project) error {
		return func(p *Project) error { return p.RenameObject(name, to) }
	}
	remove := func(p *Project) error { return p.RemoveCriteria("c", p.NamedCriteria("c").Version()) }
	a, b, region := Condition{SQL: "a > 1"}, Condition{Column: "b", Operator: "in", Value: []string{"007", "7"}}, Condition{SQL: "r = '${REGION}'"}
	const ready, listed = "criteria:\n  c: a > 1\n", "criteria:\n  c:\n    state: draft   # not yet\n    conditions:     # all\n"
	for name, c := range map[string]struct {
		before string
		edit   func(*Project) error
		after  string // or, after "!", the error
	}{
		"new section": {table + "# end\n", save(Draft, a, b),
			table + "\ncriteria:\n  c:\n    state: draft\n    conditions: [\"a > 1\", {column: b, operator: in, value: [\"007\", 7]}]\n# end\n"},
		"empty section":   {"criteria: # none\n" + table, save(Draft), "criteria: # none\n  c:\n    state: draft\n" + table},
		"flow section":    {"criteria: {}", save(Ready, a), `criteria: {c: {state: ready, conditions: ["a > 1"]}}`},
		"state":           {listed + "      - a > 1\n", save(Ready, a), strings.Replace(listed, "draft", "ready", 1) + "      - a > 1\n"},
		"short form":      {"criteria:\n  c: r = '${REGION}' # why\n", save(Draft, region), "criteria:\n  c: {conditions: [\"r = '${REGION}'\"], state: draft} # why\n"},
		"item removed":    {listed + "    - a > 1 # one\n    - r = '${REGION}' # two\n", save(Draft, region), listed + "    # one\n    - r = '${REGION}' # two\n"},
		"items changed":   {listed + "      - column: x # one\n        operator: is null\n", save(Draft, a, region), listed + "      # one\n      - \"a > 1\"\n      - \"r = '$${REGION}'\"\n"},
		"variable moved":  {listed + "      - r = '${REGION}'\n", save(Draft, a, region), listed + "      - \"a > 1\"\n      - \"r = '${REGION}'\"\n"},
		"variable reused": {listed + "      - q = '${REGION}'\n", save(Draft, region), "!only be written in the project file"},
		"text stays":      {listed + "      - a > 1\n", save(Draft, Condition{SQL: "${REGION} $${REGION}\"\nmart: x"}), listed + `      - "$${REGION} $$${REGION}\"\nmart: x"` + "\n"},
		"attach in flow":  {table + ready, attach("T", "c"), strings.Replace(table, "}", ", criteria: c}", 1) + ready},
		"detach in flow":  {"tables:\n  t: {criteria: c, file: t.csv}\n" + ready, attach("t", ""), "tables:\n  t: {file: t.csv}\n" + ready},
		"attach after a text": {"entities:\n  e:\n    sql: |\n      select 1 as a\n\n      -- # end\n\n" + ready, attach("e", "c"),
			"entities:\n  e:\n    sql: |\n      select 1 as a\n\n      -- # end\n    criteria: c\n\n" + ready},
		"windows": {"\ufefftables:\r\n  t: # ours\r\n    file: t.csv\r\ncriteria:\r\n  c: a > 1\r\n", attach("t", "c"),
			"\ufefftables:\r\n  t: # ours\r\n    file: t.csv\r\n    criteria: c\r\ncriteria:\r\n  c: a > 1\r\n"},
		"rename":           {"tables:\r\n  't' : # ours\r\n    file: t.csv\r\n", rename("t", "a b"), "tables:\r\n  \"a b\": # ours\r\n    file: t.csv\r\n"},
		"rename in a line": {"tables: {t: {file: t.csv}, file: {file: u.csv}}", rename("file", "u"), "tables: {t: {file: t.csv}, u: {file: u.csv}}"},
		"remove":           {ready + table, remove, "criteria:\n" + table},
		"ready is fixed":   {ready, save(Ready, b), "!only a draft"},
		"in use":           {"tables:\n  t: {file: t.csv, criteria: c}\n" + ready, remove, "!attached to t"},
		"draft":            {table + listed, attach("t", "c"), "!is a draft"},
		"shared anchor":    {"tables:\n  t: &same {file: t.csv}\n  u: *same\n" + ready, attach("t", "c"), "!by hand"},
		"outdated":         {ready, func(p *Project) error { return p.RemoveCriteria("c", "older") }, "!changed meanwhile"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), FileName)
			if err := os.WriteFile(path, []byte(c.before), 0o600); err != nil {
				t.Fatal(err)
			}
			p, err := Load(path)
			if err != nil {
				t.Fatal(err)
			}
			err = c.edit(p)
			if message, fails := strings.CutPrefix(c.after, "!"); fails != (err != nil) || fails && !strings.Contains(err.Error(), message) {
				t.Errorf("got the error %v, want %q", err, c.after)
			} else if fails {
				c.after = c.before
			}
			if got, _ := os.ReadFile(path); string(got) != c.after {
				t.Errorf("got\n%s\nwant\n%s", got, c.after)
			}
		})
	}
}
