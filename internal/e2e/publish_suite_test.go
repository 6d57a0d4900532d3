//go:build unix

package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/internal/engine"
	"tidemark/internal/publish"
	"tidemark/internal/testkit/harness"
)

// The tests in this file are those that every back end of outputs passes.

const publishedTable = "tables: {t: {file: t.csv, key: [id], types: {id: int, k: int}}}"

func newPublished(t *testing.T, kinds ...string) published {
	t.Parallel()
	o := publishing(harness.New(t, ""), kinds...)
	o.Write("t.csv", "id,k,v\n1,1,a\n2,1,b\n3,2,c\n")
	o.define(publishedTable, "t")
	return o
}

// stamps returns the time of each file below the project's folder, apart from the mart.
func stamps(p *harness.Project) map[string]time.Time {
	all := map[string]time.Time{}
	p.Must(filepath.WalkDir(p.Dir, func(path string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), "mart.") {
			all[path[len(p.Dir)+1:]] = info.ModTime()
		}
		return err
	}))
	return all
}

func TestOutputsFollowChanges(t *testing.T) {
	o := newPublished(t)
	o.OK("check")
	o.sends("t", publish.Waiting, "publish")
	o.sends("t", publish.Full, "refresh")
	o.equal("t", "id", "k", "v")

	before := stamps(o.Project)
	o.sends("t", publish.Unchanged, "refresh")
	o.sends("t", publish.Unchanged, "publish")
	for name, status := range o.Status() {
		if status != engine.Fresh {
			t.Errorf("%s is %s", name, status)
		}
	}
	if after := stamps(o.Project); !maps.Equal(before, after) {
		t.Errorf("files were touched:\n%v\n%v", before, after)
	}

	o.Write("t.csv", "id,k,v\n1,1,changed\n3,2,c\n4,,d\n5,3,\n")
	for name, s := range sent(o.Project, "refresh") {
		if s.Method != publish.Full && (s.Inserted != 2 || s.Updated != 1 || s.Deleted != 1) {
			t.Errorf("%s: %+v", name, s)
		}
	}
	o.equal("t", "id", "k", "v")
	if left := slices.Concat(journals(o.Project), o.leftovers()); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}

	o.Write("t.csv", "id,k,v,added\n1,1,changed,7\n3,2,c,8\n")
	o.sends("t", publish.Full, "refresh")
	o.equal("t", "id", "k", "v", "added")
	o.Append("t.csv", "6,2,f,9\n")
	o.sends("t", publish.Incremental, "refresh")
	o.sends("t", publish.Full, "publish", "--full")
	o.equal("t", "id", "k", "v", "added")
}

func TestDamagedOutputsAreRefilled(t *testing.T) {
	o := newPublished(t)
	o.Refresh()
	o.equal("t", "id", "k", "v")
	for round := 0; ; round++ {
		damaged := published{o.Project, slices.DeleteFunc(slices.Clone(o.targets), func(t target) bool { return round >= len(t.damages) })}
		if len(damaged.targets) == 0 {
			return
		}
		for _, target := range damaged.targets {
			target.damages[round]("t")
		}
		statuses := o.Status()
		for _, target := range damaged.targets {
			if statuses[target.name] != engine.Stale {
				t.Errorf("%s is %s after damage %d", target.name, statuses[target.name], round)
			}
		}
		damaged.sends("t", publish.Full, "refresh")
		o.equal("t", "id", "k", "v")
	}
}

// Both marts come to the versions that the outputs hold, with other rows.
func TestOutputsNoticeAnotherMart(t *testing.T) {
	o := newPublished(t)
	o.Refresh()
	backup := o.Read("mart.duckdb")
	o.Append("t.csv", "4,1,lost with the mart\n")
	o.Refresh()

	o.Write("mart.duckdb", backup)
	o.Write("t.csv", "id,k,v\n1,1,a\n2,1,b\n3,2,c\n5,1,restored\n")
	o.sends("t", publish.Full, "refresh")
	o.equal("t", "id", "k", "v")

	o.Must(os.Remove(o.Path("mart.duckdb")))
	o.Define(publishedTable)
	o.Refresh()
	o.Append("t.csv", "6,1,rebuilt\n")
	o.define(publishedTable, "t")
	o.sends("t", publish.Full, "refresh")
	o.equal("t", "id", "k", "v")
}

func TestRandomChangesReachEveryOutput(t *testing.T) {
	const derived = `entities:
  grouped: {sql: "select k, g, count(*) as n from a group by all", key: [k, g]}
  joined: {sql: "select a.id, a.k, max(b.v) as v from a left join b using (g) group by all", key: [id]}
cubes:
  cells: {from: b, dimensions: {x: [k], y: [g]}, measures: {n: count(*), total: sum(v)}}
`
	columns := map[string][]string{"c": {"id", "k", "g", "v"}, "grouped": {"k", "g", "n"}, "joined": {"id", "k", "v"}, "cells": {"k", "g", "n", "total"}}
	objects := slices.Sorted(maps.Keys(columns))
	for _, seed := range harness.Seeds(1) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			o := publishing(harness.New(t, ""))
			w := newWorld(o.Project, seed)
			o.define(worldTables+derived, objects...)
			for range 8 {
				if w.IntN(3) == 0 { // outputs that cannot be reached fall behind by several changes
					broken := published{o.Project, slices.Clone(o.targets)}
					for i := range broken.targets {
						broken.targets[i].options = `to: "${TIDEMARK_TEST_UNSET}"`
					}
					broken.define(worldTables+derived, objects...)
					for range 2 {
						o.Run("refresh").Fails(t, 1, "TIDEMARK_TEST_UNSET")
						w.change()
					}
					o.define(worldTables+derived, objects...)
				}
				for name, s := range sent(o.Project, "refresh") {
					if s.Reason == string(publish.Tampered) || strings.Contains(s.Reason, "older") {
						t.Errorf("%s: %+v", name, s)
					}
				}
				for _, object := range objects {
					o.equal(object, columns[object]...)
				}
				w.change()
			}
		})
	}
}

func TestKilledOutputsLoseAndRepeatNothing(t *testing.T) {
	o := newPublished(t)
	o.Write("log.csv", "k,v\n0,x\n")
	o.define("tables: {t: {file: t.csv, key: [id], types: {id: int, k: int}}, log: {file: log.csv, mode: append}}", "t", "log")
	k := &killer{o.Project, rand.New(rand.NewPCG(1, 0)), 300 * time.Millisecond}
	for round, kills := 10, 0; kills < 14*len(harness.Seeds(1)); round++ {
		kills += k.refresh(func() {
			for _, target := range o.targets { // a file that is there is whole, and the feed's reader may take it
				if len(glob(o.Project, "out/t."+target.name)) > 0 || strings.HasSuffix(target.name, "feed") {
					target.rows("t", []string{"id", "k", "v"})
				}
			}
		})
		o.equal("t", "id", "k", "v")
		o.equal("log", "k", "v")
		if left := o.leftovers(); len(left) > 0 {
			t.Fatalf("left behind: %v", left)
		}
		o.Write("t.csv", fmt.Sprintf("id,k,v\n1,%d,a\n2,1,b\n%[1]d,2,c\n", round))
		o.Append("log.csv", "0,x\n")
	}
	o.Expect("select object, reason from _tidemark.loads where object similar to 'publish/(.*feed|postgres|mysql)' and method = 'full' and reason not like '%not there yet'")
}

// The two tables are loaded by one batch, and so have equal versions.
func TestOutputsNoticeAnotherObjectUnderTheName(t *testing.T) {
	o := newPublished(t)
	o.Write("u.csv", "id,k,v\n9,9,other\n")
	o.define("tables: {t: {file: t.csv, key: [id]}, u: {file: u.csv, key: [id]}}", "t")
	o.Refresh()
	o.define("tables: {t: {file: u.csv, key: [id]}}", "t")
	o.OK("drop", "t")
	o.OK("rename", "u", "t")
	o.sends("t", publish.Full, "publish")
	o.equal("t", "id", "k", "v")
}
