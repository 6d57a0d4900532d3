//go:build trino

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/trinotest"
)

func TestTrinoTakesOddNamesOrRefusesThem(t *testing.T) {
	c := newClustered(t, `tables: {"Größe a.b": {file: t.csv, key: [İL]}}
entities: {e: {sql: 'select * from "Größe a.b"', key: [İL], sort_by: [İL]}}`)
	const header = `İL,"q""x",ΟΔΟΣ,a.b,%s $row_id` + "\n"
	c.Write("t.csv", header+"1,a,b,c,d\n2,a,b,c,d\n")
	c.Refresh()
	c.Write("t.csv", header+"1,w,x,y,z\n")
	c.Counts(c.Refresh()["e"], 0, 1, 1)
	c.Expect("from e", "1|w|x|y|z")

	c.Write("path.csv", "id,$path\n1,a\n")
	c.Define("tables: {v$session: {file: t.csv}, path: {file: path.csv}}")
	for _, command := range []string{"check", "refresh"} {
		result := c.Run(command)
		harness.Contains(t, result.Stdout+result.Stderr, `"v$session" has a $`, `"$path" has a name that Trino keeps`)
	}
	c.Run("rename", "e", "e$history").Fails(t, 1, "has a $")
	c.expectTidy()
}

func TestTrinoGoesOnWhenTheCatalogRefusesAName(t *testing.T) {
	long := strings.Repeat("n", 150)
	c := newClustered(t, fmt.Sprintf("tables: {%s: {file: t.csv}, t: {file: t.csv}}", long))
	c.Write("t.csv", "id\n1\n")
	c.Run("refresh").Fails(t, 1, "is committed", "tidemark rename")
	c.Append("t.csv", "2\n")
	c.Run("refresh").Fails(t, 1, "is committed", "tidemark rename")
	c.expectDirect("SELECT * FROM $.t", "1", "2")
	c.OK("rename", long, "short")
	c.expectDirect("SELECT * FROM $.short", "1", "2")
	c.expectTidy()
}

func TestTrinoRecoversBesideATableThatAnotherProgramExpired(t *testing.T) {
	c := newClustered(t, "tables: {t: {file: t.csv}, u: {file: t.csv}}")
	c.Write("t.csv", "id\n1\n")
	c.Refresh()
	c.direct("INSERT INTO $.t VALUES 7")
	c.direct("INSERT INTO $.u VALUES 7")
	c.direct("ALTER TABLE $.t EXECUTE expire_snapshots(retention_threshold => '0s')")
	c.Must(os.WriteFile(filepath.Join(c.place.Folder, "sessions", "skilled.json"), []byte(`{"session": "skilled", "writer": true}`), 0o666))
	c.OK("drop", "t")
	c.expectDirect("SELECT * FROM $.u", "1")
	c.Refresh()
	c.expectDirect("SELECT * FROM $.t", "1")
	c.expectTidy()
}

func TestTrinoCommitsWhatItCannotCompact(t *testing.T) {
	c := newClustered(t, "")
	const catalog = "few_partitions"
	_, _ = c.cluster.Query("DROP CATALOG IF EXISTS " + catalog) // of an earlier run on this cluster
	c.Must(c.cluster.CreateCatalog(catalog, "iceberg", map[string]string{
		"iceberg.catalog.type": "TESTING_FILE_METASTORE", "hive.metastore.catalog.dir": "file://" + filepath.Join(c.cluster.Dir, catalog),
		"iceberg.register-table-procedure.enabled": "true", "iceberg.max-partitions-per-writer": "1",
	}))
	c.Mart = strings.Replace(c.Mart, "/"+trinotest.Catalog+"/", "/"+catalog+"/", 1) + "&compact_after=4"
	c.Define("tables: {t: {file: t.csv, key: [id], partition_by: [id]}}")
	c.Write("t.csv", "id\n")
	var notes []string
	for id := range 5 {
		c.Append("t.csv", fmt.Sprintln(id))
		notes = c.Refresh()["t"].Notes
	}
	harness.Contains(t, strings.Join(notes, "\n"), "could not be compacted", "open writers")
	c.Expect("select count(*) from t", "5")
}

func TestTrinoOutputsRefuseWhatTheyCannotHold(t *testing.T) {
	c := newClustered(t, `tables: {t: {file: t.csv}}
publish: {sheet: {to: csv/, format: csv, objects: [t]}, qlik: {to: qvd/, format: qvd, objects: [v]}}
entities: {v: {sql: "select id, x || chr(0) as x from t"}}`)
	c.Write("t.csv", "id,x\n1,a\n2,=cmd|x!A0\n")
	c.Run("refresh").Fails(t, 1, "id = 2", "`for: programs`", "zero byte")
}

func TestTrinoVerifySeesWhatDirectReadersSee(t *testing.T) {
	c := newClustered(t, doubled+"\ncubes: {n: {from: t, dimensions: {own: [v]}, measures: {ids: sum(id)}}}")
	c.Write("t.csv", "id,v\n1,a\n2,b\n")
	c.Refresh()
	c.direct("DELETE FROM $.e WHERE id = 1")
	c.Run("verify", "e").Fails(t, 1, "another program has written", "--repair")
	harness.Contains(t, c.OK("verify", "--repair"), "repaired")
	c.expectDirect("SELECT * FROM $.e", "1|aa", "2|bb")
}
