//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tidemark/internal/backends"
	"tidemark/internal/mart"
	"tidemark/internal/testkit/harness"
)

// soakView is the mart, open for reading, which leaves its files as a kill left them.
type soakView struct {
	*soak
	mart   mart.Mart
	states map[string]mart.State
}

func (s *soak) look(at func(soakView)) {
	m, err := backends.All().Mart(s.Context(), mart.Options{Location: s.Path("mart.duckdb"), ReadOnly: true})
	s.Must(err)
	defer m.Close()
	states, err := m.States(s.Context())
	s.Must(err)
	at(soakView{s, m, states})
}

func (v soakView) texts(sql string) [][]string {
	rows, err := mart.Texts(v.Context(), v.mart, "select coalesce(columns(*)::varchar, 'NULL') from ("+sql+")")
	v.Must(err)
	return rows
}

// checkInvariants requires that, as a command has left it, each object shows a committed state of its source.
func (v soakView) checkInvariants() {
	checks := []string{"select '' where false"}
	broken := func(name, test string) {
		if v.states[name].Complete() {
			checks = append(checks, fmt.Sprintf("select '%s' from %[1]s having %s", name, test))
		}
	}
	for _, name := range append([]string{"fact", "cells"}, v.tables...) {
		if strings.HasSuffix(name, "events") {
			broken(name, "count(*) <> 2 * (max(v) + 1) or sum(v) <> max(v) * (max(v) + 1)")
		} else {
			broken(name, "sum(v) is distinct from 0")
		}
	}
	broken("places", "count(*) filter (is_current) <> 100 or count(distinct surrogate_key) <> count(*) or "+
		"exists (from places qualify valid_to is distinct from lead(valid_from) over (partition by id order by valid_from))")
	if names := v.texts(strings.Join(checks, " union all ")); len(names) > 0 {
		v.Fatalf("%v show a state that their sources never had, after %s", names, v.last)
	}
	if v.states["places"].Complete() { // a closed version never changes
		const digest = "select coalesce(max(valid_to), '1900-01-01'), sum(hash(places)) from places where valid_to <= "
		if v.closed != nil {
			v.same("the closed versions' digest", v.texts(digest+"'"+v.closed[0][0]+"'"), v.closed)
		}
		v.closed = v.texts(digest + "'infinity'")
	}
}

// audit refreshes once, and then requires that nothing differs and nothing is left over.
func (s *soak) audit() {
	s.Refresh()
	expectVerdicts(s.Project, "", 0)
	want := s.expected()
	s.look(func(v soakView) {
		for name, rows := range want {
			s.same("the mart's "+name, v.texts("select "+strings.Join(soakColumns(name), ", ")+" from "+name+map[string]string{"places": " where is_current"}[name]), rows)
		}
		s.same("the list of stages", v.texts("select table_name from duckdb_tables() where starts_with(table_name, '_tidemark')"), nil)
		v.checkInvariants()
	})
	for _, t := range s.targets {
		for _, name := range []string{"joined", "richest", "cells"} {
			s.same(name+" at "+t.options, t.rows(name, soakColumns(name)), want[name])
		}
	}
	for _, dir := range []string{s.Dir, s.temp} {
		s.Must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !lastingFile.MatchString(path) {
				s.Errorf("%s was left behind", path)
			}
			return err
		}))
	}
	s.counts["audits: verify found nothing, and the mart and every output equalled the sources"]++
}

var lastingFile = regexp.MustCompile(`\.(yaml|duckdb|server|token|read-token|parquet|csv|xlsx|qvd|position)$`)

func soakColumns(object string) []string {
	return strings.Fields(map[string]string{
		"accounts": "id k v", "bag": "k v", "notes": "id v", "events": "v",
		"fact": "g id k v", "places": "id k v", "joined": "id k v place", "richest": "k v", "cells": "g k v n amounts",
	}[object[strings.LastIndex(object, "_")+1:]])
}

// expected computes each object's rows from the sources, with neither Tidemark nor DuckDB.
func (s *soak) expected() map[string][][]string {
	want := map[string][][]string{"file_accounts": s.fileAccounts()}
	add := func(name string, values ...int) {
		want[name] = append(want[name], strings.Fields(strings.Trim(fmt.Sprint(values), "[]")))
	}
	for i := range 2 * (s.events + 1) {
		add("file_events", i/2)
		add("drop_events", i/2)
	}
	for _, db := range s.databases {
		for kind, settings := range soakKinds {
			table, _, _ := strings.Cut(settings, ",")
			rows := db.rows("select " + strings.Join(soakColumns(kind), ", ") + " from " + table)
			for _, method := range db.methods {
				want[db.name+"_"+method+"_"+kind] = rows
			}
		}
	}
	places, cells := map[int]int{}, map[[2]int][]int{}
	for g, name := range soakOrigins {
		for _, row := range want[name] {
			id, _ := strconv.Atoi(row[0])
			k, _ := strconv.Atoi(row[1])
			v, _ := strconv.Atoi(row[2])
			if g == 0 && id < 100 {
				places[id] = k
				add("places", id, k, v)
			}
			if add("fact", g, id*4+g, k, v); id < 50 {
				add("joined", id*4+g, k, v, places[id])
			}
			cells[[2]int{g, k}] = append(cells[[2]int{g, k}], v)
		}
	}
	for cell, values := range cells {
		sum := 0
		for _, v := range values {
			sum += v
		}
		add("richest", cell[1], slices.Max(values))
		add("cells", cell[0], cell[1], sum, len(values), len(slices.Compact(slices.Sorted(slices.Values(values)))))
	}
	return want
}

// same compares two bags of rows, and shows just their difference.
func (s *soak) same(what string, got, want [][]string) {
	surplus := make(map[string]int, len(got))
	for weight, rows := range map[int][][]string{1: got, -1: want} {
		for _, line := range harness.Lines(rows) {
			surplus[line] += weight
		}
	}
	if maps.DeleteFunc(surplus, func(_ string, count int) bool { return count == 0 }); len(surplus) > 0 {
		s.Errorf("%s has these rows too often (+) or too seldom (-): %.500s", what, fmt.Sprint(surplus))
	}
}
