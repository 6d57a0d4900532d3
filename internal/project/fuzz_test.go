package project

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"tidemark/internal/schema"
)

var projectSeeds = []string{
	"sources: {s: x}\ntables:\n  a: &a {from: s.a, key: [x], types: {y: 'decimal(9,2)[]'}}\n  b:\n    <<: *a\n    from: s.\"c.d\".e\n    capture: log\n",
	"tables:\n  t: {file: \"t.csv\", gates: [u]} # why\n  u:\n    file: u/*.csv\ncriteria:\n  c:\n    state: draft\n    conditions:\n      - a > 1\n      - {column: b, operator: in, value: [1, '$${X}']}\n",
	"tables: {t: {file: t.csv}}\nentities:\n  e:\n    sql: |\n      from t;\n    key: id\n    history: {track: [v]}\n" +
		"cubes: {c: {from: e, dimensions: {d: {date: at, levels: [year]}, p: {from: t, join: {a: b}, levels: x as y}}, measures: {n: count(*)}}}\n",
	"tables: {t: {file: t.csv}}\ngroups: {g: {refresh: t, cron: '0 2 * * 1-7', time_zone: Europe/Oslo}, h: {refresh: t, every: 2d}}\npublish: {o: {to: out/, format: qvd, objects: t}}\n",
	"tables: {t: {file: t.csv}}\ngroups: {g: {refresh: t, cron: TZ=UTC}}\n",
}

// Any text is a project or has problems, and an edit leaves a project or the file as it was.
func FuzzFile(f *testing.F) {
	for _, seed := range projectSeeds {
		f.Add(seed, "x = ': #'")
	}
	path := filepath.Join(f.TempDir(), FileName)
	f.Fuzz(func(t *testing.T, text, condition string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		p, err := Load(path)
		if _, mendable := errors.AsType[Problems](err); mendable {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		for _, edit := range []func() error{
			func() error {
				return p.SaveCriteria(Criteria{"c", []Condition{{SQL: condition}}, Ready}, p.NamedCriteria("c").Version())
			},
			func() error { return p.AttachCriteria("t", "c") },
			func() error { return p.AttachCriteria("t", "") },
			func() error { return p.RemoveCriteria("c", p.NamedCriteria("c").Version()) },
		} {
			before, _ := os.ReadFile(path)
			refusal := edit()
			after, _ := os.ReadFile(path)
			if p, err = Load(path); err != nil || refusal != nil && string(after) != string(before) {
				t.Fatalf("%s\nbecame\n%s\n%v, %v", before, after, refusal, err)
			}
		}
	})
}

// A type's spelling reads back as that type.
func FuzzType(f *testing.F) {
	f.Add("numeric( 38 , 2 )[][]")
	f.Add("timestamp  with time zone")
	f.Fuzz(func(t *testing.T, text string) {
		typ := schema.ParseType(text)
		if again := schema.ParseType(typ.String()); again != typ || typ.Precision > schema.MaxPrecision || typ.Scale > typ.Precision {
			t.Errorf("%q is %#v, and then %#v", text, typ, again)
		}
	})
}
