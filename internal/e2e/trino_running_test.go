//go:build trino

package e2e

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/minio/minio-go/v7"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
	"tidemark/internal/testkit/sandbox"
	"tidemark/internal/testkit/trinotest"
)

const doubled = `tables: {t: {file: t.csv, key: [id]}}
entities: {e: {sql: "select id, v || v as w from t", key: [id]}}`

func TestTrinoLosesNothingWithItsWorker(t *testing.T) {
	c := newClustered(t, doubled)
	rows := bigCSV(300_000)
	c.Write("t.csv", "id,v\n"+rows)
	c.Refresh()
	if nodes := c.direct("SELECT DISTINCT node_id FROM system.runtime.tasks WHERE processed_input_rows >= 100000"); len(nodes) == 0 || !strings.HasPrefix(nodes[0], "worker") {
		t.Fatalf("the rows were processed by %q", nodes)
	}
	c.Write("t.csv", "id,v\n"+strings.ReplaceAll(rows, "1,x", "1,y"))
	var output strings.Builder
	refresh := c.Command("refresh")
	refresh.Stderr = &output
	c.Must(refresh.Start())
	sandbox.Await(t, "a write", func() bool {
		return len(c.direct("SELECT query_id FROM system.runtime.queries WHERE state = 'RUNNING' AND query LIKE 'MERGE%"+c.place.Schema+"%'")) > 0
	})
	c.Must(c.cluster.KillWorker())
	c.Must(c.cluster.StartWorker())
	if err := refresh.Wait(); err != nil { // it gives up if the worker is long in coming
		t.Log(err, &output)
	}
	c.Refresh()
	c.Expect("select count(*), count(distinct id), count(*) filter (where w like 'y%') from e", "300000|300000|30000")
	c.expectDirect("SELECT count(*), count_if(v LIKE 'y%') FROM $.t", "300000|30000")
	c.OK("verify")
	c.expectTidy()
}

func TestTrinoHasOneWriter(t *testing.T) {
	c := newClustered(t, doubled)
	c.Write("t.csv", "id,v\n1,a\n")
	c.Refresh()
	c.Append("t.csv", "2,b\n")
	first := c.Command("refresh")
	var output strings.Builder
	first.Stderr = &output
	c.Must(first.Start())
	sandbox.Await(t, "a write", func() bool { return len(c.direct("SELECT * FROM $.t")) == 2 })
	c.Must(first.Process.Signal(syscall.SIGSTOP))

	// A silent writer is overtaken, and can then commit nothing.
	c.Append("t.csv", "3,c\n")
	c.Refresh()
	c.Must(first.Process.Signal(syscall.SIGCONT))
	if first.Wait() == nil {
		t.Errorf("the overtaken writer succeeded\n%s", &output)
	}
	c.Expect("from e", "1|aa", "2|bb", "3|cc")
	c.Refresh()
	c.expectDirect("SELECT * FROM $.e", "1|aa", "2|bb", "3|cc")
	c.expectTidy()

	c.Serve()
	elsewhere := harness.New(t, "")
	elsewhere.Mart = c.Mart
	elsewhere.Define(doubled)
	elsewhere.Run("refresh").Fails(t, 1, "is being written by Tidemark", "PID")
	c.Append("t.csv", "4,d\n")
	c.Counts(c.Refresh()["e"], 1, 0, 0) // by the server
	elsewhere.Expect("select count(*) from e", "4")
}

func TestTrinoUndoesAnotherProgramsWrite(t *testing.T) {
	c := newClustered(t, doubled)
	c.Write("t.csv", "id,v\n1,a\n")
	c.direct(fmt.Sprintf("CREATE SCHEMA %s.%s", trinotest.Catalog, c.place.Schema))
	c.direct("CREATE TABLE $.e AS SELECT 1 AS own")
	c.Run("refresh").Fails(t, 1, "Tidemark did not make")
	c.expectDirect("SELECT * FROM $.e", "1")
	c.direct("DROP TABLE $.e")
	c.Refresh()
	c.direct("INSERT INTO $.t VALUES (7, 'x')")
	c.Expect("from t", "1|a")
	c.Append("t.csv", "2,b\n")
	c.Refresh()
	c.expectDirect("SELECT * FROM $.t", "1|a", "2|b")
	c.OK("verify")
}

func TestTrinoBlamesTheObjectWhoseWriteFailed(t *testing.T) {
	c := newClustered(t, "tables: {t: {file: t.csv, partition_by: [id]}, u: {file: t.csv}}")
	c.Write("t.csv", "id,v\n1,a\n")
	c.Refresh()
	c.Append("t.csv", bigCSV(1000)) // more partitions than Trino writes at once
	result := c.Run("refresh")
	if result.Fails(t, 1, "error: t: ", "partitions"); strings.Contains(result.Stderr, "error: u") {
		t.Error(result.Stderr)
	}
	c.Expect("select (select count(*) from t), (select count(*) from u)", "1|1001")
	c.expectDirect("SELECT count(*) FROM $.u", "1001")
}

func TestTrinoRefusesAValueThatItCannotHold(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("create table t (id int primary key, day date); insert into t values (1, '2024-01-01'), (7, 'infinity')")
	c := newClustered(t, fmt.Sprintf("sources: {pg: %q}\ntables: {t: {from: pg.t}}", db.URL()))
	c.Run("refresh").Fails(t, 1, `"day"`, "id = 7", "infinity", "`types`")
	c.Define(fmt.Sprintf("sources: {pg: %q}\ntables: {t: {from: pg.t, types: {day: text}}}", db.URL()))
	c.Refresh()
	c.Expect("from t", "1|2024-01-01", "7|infinity")
	c.expectTidy()
}

func TestTrinoArrangesCompactsAndExpires(t *testing.T) {
	c := newClustered(t, "")
	c.Mart += "&compact_after=3&keep_snapshots=0s"
	c.Define(`tables: {t: {file: t.csv, key: [id], partition_by: ["month(Day)"], sort_by: [id]}}`)
	const files = `SELECT content, count(*) FROM $."t$files" GROUP BY content`
	for round := range 4 {
		c.Write("t.csv", fmt.Sprintf("id,Day,v\n1,2024-01-01,0\n2,2024-01-02,%d\n3,2024-02-01,0\n", round))
		c.Refresh()
	}
	harness.Contains(t, c.direct("SHOW CREATE TABLE $.t")[0], "month(day)", "sorted_by = ARRAY['id")
	c.expectDirect(`SELECT count(*) FROM $."t$snapshots"`, "1")
	c.expectDirect("SELECT count(*) FROM system.runtime.queries WHERE query LIKE 'ALTER%"+c.place.Schema+"%optimize%'", "1")
	if left, _ := filepath.Glob(filepath.Join(c.place.Folder, "tables", "*", "data", "*", "*.parquet")); len(left) != 2 {
		t.Errorf("two partitions have the files %q, of which the table lists %q", left, c.direct(files))
	}
	c.Define("tables: {t: {file: t.csv, key: [id]}}")
	c.Counts(c.Refresh()["t"], 0, 0, 0)
	if created := c.direct("SHOW CREATE TABLE $.t")[0]; strings.Contains(created, "month(") {
		t.Error(created)
	}
	c.Expect("select id, v from t", "1|0", "2|3", "3|0")
	c.expectTidy()
}

func TestTrinoTakesOverAnEmbeddedMart(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("create table t (id int primary key, v text, n smallint); insert into t select i, 'a', i from generate_series(1, 20) i")
	yaml := fmt.Sprintf(`sources: {pg: %q}
tables: {t: {from: pg.t, capture: trigger}}
entities:
  dim: {sql: "select id, v from t", key: [id], history: true}
  total: {sql: "select v, sum(n) as n from t group by v"}
cubes: {pairs: {from: t, dimensions: {own: [v]}, measures: {kinds: "count(distinct (id, n))"}}}
publish: {out: {to: out/, format: csv, changes: true, objects: [dim]}}`, db.AdminURL())
	c := newClustered(t, "")
	c.Mart = ""
	c.Define(yaml)
	c.OK("capture", "install")
	c.Refresh()
	db.Exec("update t set v = 'b' where id = 1; delete from t where id = 2")
	c.Refresh("dim") // the others lag
	history, archive := c.Rows("from dim"), c.OK("archive", "list")
	c.Run("move").Fails(t, 2, "trino://")

	c.Mart = c.place.URL
	c.Define(yaml)
	harness.Contains(t, c.OK("move"), "capture_name")
	c.Must(os.Remove(c.Path("mart.duckdb")))
	c.Expect("from dim", history...)
	if got := c.OK("archive", "list"); got != archive {
		t.Errorf("the archive is\n%s\nwant\n%s", got, archive)
	}
	db.Exec("update t set v = 'c' where id = 3")
	for name, s := range sent(c.Project, "refresh") {
		if s.Method != "incremental" {
			t.Errorf("%s: %+v", name, s)
		}
	}
	c.Expect("select object, method, rows_read from _tidemark.loads where batch = (select max(batch) from _tidemark.loads where object = 't') and kind <> 'cube'",
		"t|trigger|1", "dim|incremental|2", "total|incremental|5")
	c.Expect("from total", "a|204", "b|1", "c|3")
	c.Expect("from pairs", "a|17", "b|1", "c|1")
	c.OK("verify")
	c.expectTidy()
}

func TestTrinoStagesInS3(t *testing.T) {
	c := newClustered(t, "")
	place, s3 := c.cluster.StartS3(t)
	c.place, c.Mart = place, place.URL
	c.Define(doubled)
	c.Write("t.csv", "id,v\n"+bigCSV(250_000))
	c.Counts(c.Refresh()["e"], 250_000, 0, 0)
	c.Write("t.csv", "id,v\n1,a\n10,b\n")
	c.Counts(c.Refresh()["e"], 1, 1, 249_999)
	c.expectDirect("SELECT * FROM $.e", "1|aa", "10|bb")
	c.OK("verify")
	c.Refresh()
	tables := map[string]bool{}
	for object := range s3.ListObjectsIter(t.Context(), trinotest.Bucket, minio.ListObjectsOptions{Prefix: "all/" + place.Schema + "/tables/", Recursive: true}) {
		c.Must(object.Err)
		tables[strings.Split(object.Key, "/")[3]] = true
	}
	if len(tables) != 4 { // the two, and their archives
		t.Errorf("the bucket has the tables %v", tables)
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	c.Run("refresh").Fails(t, 1, "AWS_SECRET_ACCESS_KEY")
}

func TestTrinoMartTakesAPasswordAndShowsItNowhere(t *testing.T) {
	c := newClustered(t, "")
	secured := func(address, password string) {
		c.Mart = strings.Replace(c.place.URL, "test@"+c.cluster.Address(), url.UserPassword(trinotest.User, password).String()+"@"+address, 1) + "&ca=" + c.cluster.Certificate()
		c.Define(doubled)
	}
	c.Write("t.csv", "id,v\n1,a\n")
	var shown string
	closed, err := sandbox.FreePort()
	c.Must(err)
	for address, remedy := range map[string]string{c.cluster.SecureAddress(): "password", fmt.Sprint("127.0.0.1:", closed): "that the cluster is running"} {
		secured(address, "not-"+trinotest.Password)
		result := c.Run("refresh")
		result.Fails(t, 1, remedy)
		shown += result.Stderr
	}
	secured(c.cluster.SecureAddress(), trinotest.Password)
	shown += c.OK("check") + c.OK("refresh") + c.OK("log") + c.OK("status", "e") + c.OK("explain", "e")
	c.Expect("from e", "1|aa")
	kept, _ := filepath.Glob(filepath.Join(c.place.Folder, "*", "*.json"))
	for _, path := range kept {
		text, err := os.ReadFile(path)
		c.Must(err)
		shown += string(text)
	}
	if len(kept) == 0 || strings.Contains(shown, trinotest.Password) || strings.Contains(shown, url.QueryEscape(trinotest.Password)) {
		t.Errorf("the password is shown in:\n%s", shown)
	}
}
