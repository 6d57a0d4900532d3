//go:build unix

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tidemark/internal/engine"
	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

func filesIn(p *harness.Project, dir string) []string {
	names, err := fs.Glob(os.DirFS(p.Path(dir)), "*")
	p.Must(err)
	return names
}

func TestBackupReplacesNothing(t *testing.T) {
	p := newOneTable(t, "")
	p.Run("backup", p.Path("copy.duckdb")).Fails(t, 1, "no mart to back up")
	p.Refresh()
	p.Must(os.Chmod(p.Path("mart.duckdb"), 0o640))
	p.Must(os.Symlink("nowhere", p.Path("link")))
	for _, name := range []string{"mart.duckdb", "t.csv", "link"} {
		p.Run("backup", p.Path(name)).Fails(t, 1, "replaces nothing")
	}
	p.Run("backup", p.Path("mart.duckdb.wal")).Fails(t, 1, "files of its own")
	p.Run("backup", p.Path("t.csv/copy.duckdb")).Fails(t, 1, "cannot write in")
	p.Run("backup", "").Fails(t, 2, "empty")

	written := harness.JSON[engine.BackedUp](p, "backup", p.Path("it's new")+"/")
	info, err := os.Stat(written.Path)
	p.Must(err)
	if dated, _ := filepath.Match("mart-2*T*Z.duckdb", info.Name()); !dated || info.Size() != written.Bytes || info.Mode().Perm() != 0o640 {
		t.Errorf("%+v has %d bytes and the mode %v", written, info.Size(), info.Mode())
	}
	if names := filesIn(p, "it's new"); len(names) != 1 {
		t.Errorf("the folder holds %q", names)
	}
}

func TestBackupOfAServerAtWorkIsOneCommit(t *testing.T) {
	t.Parallel()
	p := harness.New(t, `tables: {t: {file: t.csv, mode: append}}
entities: {total: {sql: "select 1 as id, count(*) as n from t", key: [id], history: true}}`)
	p.Write("t.csv", "id,v\n"+bigCSV(20_000))
	p.Refresh()
	s := p.Serve()
	for _, token := range []string{s.Token, s.ReadToken} {
		body := fmt.Sprintf(`{"path": %q}`, p.Path("copies/by-token.duckdb"))
		if status, answer := s.Request("POST /api/v1/backup?wait=true", body, "Authorization", "Bearer "+token); status != 403 {
			t.Errorf("a token got %d: %s", status, answer)
		}
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			default:
				p.Append("t.csv", "1,x\n")
				if result := p.Run("refresh"); result.Code != 0 {
					t.Error(result.Stderr)
				}
			}
		}
	}()
	for i := range 6 { // a relative path starts at the command's folder, not at the server's
		if output, err := p.Shell(fmt.Sprintf("tidemark backup copies/%d.duckdb", i)).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
	}
	close(stop)
	<-stopped
	s.Stop()
	want := p.Rows("select count(*) from t")
	if len(filesIn(p, "copies")) != 6 {
		t.Fatalf("the folder holds %q", filesIn(p, "copies"))
	}
	for _, name := range filesIn(p, "copies") {
		restore(p, "copies/"+name)
		p.Expect("select n = (select count(*) from t) from total where is_current", "true")
		p.Refresh() // the position agrees with the rows
		p.Expect("select count(*) from t", want...)
		p.Expect("select n from total where is_current", want...)
	}
}

func TestBackupThatFailsLeavesNoFile(t *testing.T) {
	t.Parallel()
	p := harness.New(t, "entities: {big: {sql: 'select range as id, md5(range::text) as v from range(500000)'}}")
	p.Refresh()
	output, err := p.Shell("ulimit -f 4096; tidemark backup copies/full.duckdb").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "File too large") || len(filesIn(p, "copies")) > 0 {
		t.Errorf("on a full disk: %v, %q\n%s", err, filesIn(p, "copies"), output)
	}

	command := p.Command("backup", p.Path("copies/killed.duckdb"))
	p.Must(command.Start())
	p.Eventually("the copy is begun", func() bool {
		begun, _ := fs.Glob(os.DirFS(p.Dir), "copies/*/copy")
		return begun != nil || slices.Contains(filesIn(p, "copies"), "killed.duckdb")
	})
	_ = command.Process.Kill()
	_ = command.Wait()
	p.OK("backup", p.Path("copies/next.duckdb"))
	for _, name := range filesIn(p, "copies") { // the kill may have come too late
		restore(p, "copies/"+name)
		p.Expect("select count(*) from big", "500000")
	}
}

func TestRestoreBesideAnOldLogIsRefused(t *testing.T) {
	p := newOneTable(t, "")
	p.Refresh()
	p.OK("backup", p.Path("backup.duckdb"))
	p.Tamper("PRAGMA disable_checkpoint_on_shutdown; DELETE FROM t") // as a kill leaves it
	p.Write("mart.duckdb", p.Read("backup.duckdb"))
	p.Run("refresh").Fails(t, 1, "mart.duckdb.wal belongs to another mart")
	restore(p, "backup.duckdb")
	p.Expect("from t", "1|a", "2|b")
}

// The source has let go of the changes that the lost mart loaded, and the output is ahead of the backup.
func TestRestoreCatchesUpWithCapturedTables(t *testing.T) {
	t.Parallel()
	onPostgres := func(t *testing.T) func(*testing.T) sqlDatabase {
		server := pgtest.Start(t, "wal_level=logical")
		return func(t *testing.T) sqlDatabase { return postgresAdmin{server.NewDatabase(t)} }
	}
	for _, c := range append([]captureCase{{name: "postgres log", by: "log", start: onPostgres}, {name: "postgres trigger", by: "trigger", start: onPostgres}}, captureCases...) {
		t.Run(c.name, func(t *testing.T) { c.run(t, map[string]func(sqlCapture){"restored": sqlCapture.restoredMart}) })
	}
}

type postgresAdmin struct{ *pgtest.Database }

func (d postgresAdmin) URL() string { return d.AdminURL() }

func (c sqlCapture) restoredMart() {
	from := "from: " + c.source() + "."
	c.begin("create table t (id integer primary key, v int); insert into t values (1, 0), (2, 0), (3, 0); create table events (n int); insert into events values (1)",
		"t: {"+from+"t}", "kept: {"+from+"t, mode: upsert}", "events: {"+from+"events, mode: append}")
	c.Append("tidemark.yaml", "publish: {copy: {to: bi.duckdb, objects: [t]}}\n")
	c.captured("delete from t where id = 1")
	c.OK("backup", c.Path("backup.duckdb"))
	c.captured("update t set v = 1 where id = 2; delete from t where id = 3; insert into t values (4, 0); insert into events values (1), (2)")

	restore(c.Project, "backup.duckdb")
	c.Expect("from t", "2|0", "3|0")
	if load := c.step("insert into t values (5, 0); insert into events values (2)")["t"]; (load.Method == c.by) != (c.name == mysqlLog.name) {
		c.Errorf("read by %s: %q", load.Method, load.Notes) // only the binary log still has the changes
	}
	c.equals("events", "events")
	c.equals("t", "t")
	c.captured("insert into t values (6, 0)")
	c.equals("t", "t")
	c.Expect("select id from kept", "1", "2", "3", "4", "5", "6")
	c.OK("verify")

	c.Write("mart.duckdb", c.Read("bi.duckdb"))
	c.Tamper("SELECT CASE WHEN string_agg(id || ':' || v, ' ' ORDER BY id) <> '2:1 4:0 5:0 6:0' THEN error('the output differs') END FROM t")
}
