//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/internal/engine"
	"tidemark/internal/publish"
	"tidemark/internal/testkit/harness"
)

func TestFailingOutputHoldsBackNothing(t *testing.T) {
	o := newPublished(t, "partitions", "csv")
	o.Refresh()
	o.Must(os.Rename(o.Path("lake"), o.Path("away")))
	o.Write("lake", "a file in the way")
	o.Append("t.csv", "4,2,d\n")
	o.Run("refresh").Fails(t, 1, "publish partitions", "not a directory")
	published{o.Project, slices.DeleteFunc(slices.Clone(o.targets), func(t target) bool { return t.name != "csv" })}.equal("t", "id", "k", "v")
	o.Expect("select count(*) from t", "4")
	if s := harness.JSON[[]engine.Status](o.Project, "status", "partitions"); len(s) != 1 || s[0].Status != engine.Unreachable || s[0].LastError == "" {
		t.Errorf("status: %+v", s)
	}
	o.Run("check").Fails(t, 1, "partitions", "correct `to`")
	harness.Contains(t, o.OK("log"), "publish partitions", "failed")

	o.Must(os.Remove(o.Path("lake")))
	o.Must(os.Rename(o.Path("away"), o.Path("lake")))
	if status := o.Status()["partitions"]; status != engine.Stale {
		t.Errorf("it is %s", status)
	}
	if s := sent(o.Project, "publish", "partitions"); len(s) != 1 || s["partitions/t"].Method != publish.Incremental {
		t.Errorf("sent %+v", s)
	}
	o.equal("t", "id", "k", "v")
	if s := harness.JSON[[]engine.Status](o.Project, "status", "partitions"); s[0].Status != engine.Fresh || s[0].LastError != "" || !s[0].Active {
		t.Errorf("status: %+v", s)
	}
	o.Run("publish", "partition").Fails(t, 2, `no output "partition"`, "partitions")
}

func TestOnlyOutputsThatLagHoldJournals(t *testing.T) {
	o := newPublished(t, "feed")
	o.Refresh()
	o.Define(publishedTable + "\npublish: {feed: {to: '${TIDEMARK_TEST_UNSET}', objects: [t]}}")
	o.Append("t.csv", "4,2,d\n")
	o.Run("refresh").Fails(t, 1)
	o.Run("check").Fails(t, 2, "tidemark.yaml:2", "TIDEMARK_TEST_UNSET")
	if held := journals(o.Project); len(held) != 1 {
		t.Errorf("journals: %v", held)
	}
	o.Define(publishedTable)
	if o.Refresh(); len(journals(o.Project)) > 0 {
		t.Error("a removed output holds a journal")
	}
	o.define(publishedTable, "t")
	o.sends("t", publish.Full, "publish")
	o.equal("t", "id", "k", "v")
}

func TestRefreshPublishesOnlyItsObjects(t *testing.T) {
	o := newPublished(t, "csv", "duckdb")
	o.Write("u.csv", "k\n1\n")
	o.define("tables: {t: {file: t.csv, key: [id]}, u: {file: u.csv}}", "t", "u")
	if s := sent(o.Project, "refresh", "u"); s["csv/u"].Method != publish.Full || s["csv/t"].Method != "" {
		t.Errorf("sent %+v", s)
	}
	o.OK("refresh", "--dry-run")
	o.sends("t", publish.Full, "refresh", "t")
	o.equal("t", "id", "k", "v")
	o.equal("u", "k")
}

func TestOutputNeverOverwritesWhatTheProjectReads(t *testing.T) {
	t.Parallel()
	p := harness.New(t, "")
	p.Write("in/t.csv", "id\n1\n")
	p.Must(os.Symlink("in", p.Path("link")))
	for output, want := range map[string]string{
		"to: mart.duckdb":                                  "the mart",
		"to: link/, format: csv":                           "read by the table t",
		"to: IN/../in/T.csv":                               "read by the table t",
		"to: more/, format: csv":                           "read by the table g",
		"to: deep/, format: parquet, changes: true":        "read by the table d",
		"to: deep/, format: parquet, partition_by: [a, b]": "read by the table d",
		"to: a.csv, objects: [t]}, p: {to: a.csv":          "also puts",
		"to: out/": "say what to write",
		"to: out/, format: csv, partition_by: [id]":          "`format: parquet`",
		"to: out/, format: qvd, changes: true":               "parquet or csv",
		"to: a.csv, format: parquet":                         "names a csv file",
		"to: 's3://bucket/x', format: csv":                   "give a path",
		"to: out/, format: csv, objects: ['..']}, p: {to: x": "cannot name a file",
		"to: a.csv, objects: [t, g]}, p: {to: b.csv":         "needs several",
	} {
		p.Define("tables: {t: {file: in/t.csv}, g: {file: more/*.csv}, d: {file: deep/**/*.parquet}, '..': {file: in/t.csv}}\npublish: {o: {" + output + ", objects: [t]}}")
		p.Run("refresh").Fails(t, 2, "tidemark.yaml:2", want)
	}
	p.Must(os.Symlink("in/t.csv", p.Path("linked.csv")))
	p.Define("tables: {t: {file: 'link*.csv'}}\npublish: {o: {to: in/t.csv, objects: [t]}}")
	p.Run("refresh").Fails(t, 1, "the table t reads as")
}

func TestPartitionsStayInTheirFolderAndOnlyTouchedOnesChange(t *testing.T) {
	t.Parallel()
	o := publishing(harness.New(t, ""), "partitions")
	rows := "id,k\n1,../../x\n2,..\n3,/etc\n4,NULL\n5,__HIVE_DEFAULT_PARTITION__\n6,\n7,\"\"\n8,a b%20=é\\\n9,gone\n10,stays\n"
	o.Write("t.csv", rows)
	o.Write("lake/t/notes.txt", "not Tidemark's")
	o.define("tables: {t: {file: t.csv, key: [id]}}", "t")
	o.Refresh()
	o.equal("t", "id", "k")
	before := stamps(o.Project)
	if files := glob(o.Project, "lake/t/k=*/data.parquet"); len(files) != len(before)-3 || len(files) < 9 {
		t.Errorf("files: %v", slices.Collect(maps.Keys(before)))
	}
	o.Write("t.csv", strings.Replace(rows, "9,gone", "9,stays", 1))
	o.Refresh()
	o.equal("t", "id", "k")
	after := stamps(o.Project)
	maps.DeleteFunc(before, func(name string, stamp time.Time) bool { return after[name].Equal(stamp) })
	if touched := slices.Sorted(maps.Keys(before)); !slices.Equal(touched, []string{"lake/t/k=gone/data.parquet", "lake/t/k=stays/data.parquet", "t.csv"}) {
		t.Errorf("touched: %v", touched)
	}
	if len(glob(o.Project, "lake/t/k=gone")) > 0 {
		t.Error("an empty partition is left")
	}
}

func TestManyPartitionsHaveOneFileEach(t *testing.T) {
	t.Parallel()
	o := publishing(harness.New(t, ""), "partitions")
	o.define("entities: {v: {sql: 'select range as id, range % 130 as k from range(700000)'}}", "v")
	o.Refresh()
	got := readDuck(o.Project, []string{"n", "files"}, "(select count(distinct id) as n, count(distinct filename) as files from read_parquet('"+o.Path("lake/v/**")+"'))")
	if !slices.Equal(got[0], []string{"700000", "130"}) {
		t.Errorf("rows and files: %v", got)
	}
}

func TestDuckDBCopyCanBeHeldOpen(t *testing.T) {
	o := newPublished(t, "duckdb")
	o.Refresh()
	holder := harness.New(t, fmt.Sprintf("mart: %q", o.Path("bi.duckdb"))).Command("query", "from range(1000000000000)", "--format", "csv")
	output, err := holder.StdoutPipe()
	o.Must(err)
	o.Must(holder.Start())
	_, err = output.Read(make([]byte, 1)) // it is open, and blocks on the pipe
	o.Must(err)
	o.Append("t.csv", "4,2,d\n")
	o.sends("t", publish.Incremental, "refresh")
	o.equal("t", "id", "k", "v")
	o.Must(holder.Process.Kill())
	_ = holder.Wait()
	version := readDuck(o.Project, []string{"version"}, "(select tags.storage_version as version from duckdb_databases() where database_name = 'attached')", o.Path("bi.duckdb"))
	harness.Contains(t, version[0][0], "v1.4.0")
}

func TestDuckDBFileWithOtherTablesIsLeftAlone(t *testing.T) {
	o := newPublished(t, "duckdb")
	other := harness.New(t, fmt.Sprintf("mart: %q\nentities: {mine: {sql: select 42 as n}}", o.Path("bi.duckdb")))
	other.Refresh()
	o.Run("refresh").Fails(t, 1, "bi.duckdb", "that Tidemark did not create")
	other.Expect("from mine", "42")
}

// A kill leaves a batch under its hidden name either before or after the position counts it.
func TestFeedFinishesOrDiscardsAHalfPlacedBatch(t *testing.T) {
	o := newPublished(t, "feed")
	o.Refresh()
	first, hidden := o.Path("parquet-feed/t/0000000001.parquet"), o.Path("parquet-feed/t/.0000000001.parquet.pending")
	o.Must(os.Rename(first, hidden))
	o.Write("parquet-feed/t/.0000000002.parquet.pending", "not counted")
	if status := o.Status()["feed"]; status != engine.Stale {
		t.Errorf("it is %s", status)
	}
	o.sends("t", publish.Unchanged, "refresh")
	o.equal("t", "id", "k", "v")
	if left := o.leftovers(); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
