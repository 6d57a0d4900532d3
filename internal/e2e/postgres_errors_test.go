package e2e

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

func TestPostgresBadConnections(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	p := pgOn(t, server.NewDatabase(t), "create table t as select 1 as id", "t: {from: pg.t}")
	p.Refresh()
	refused := func(url string, parts ...string) {
		t.Helper()
		p.define(url, "t: {from: pg.t}")
		for _, command := range []string{"refresh", "check"} {
			result := p.Run(command)
			output := result.Stdout + result.Stderr
			if harness.Contains(t, output, parts...); result.Code == 0 || strings.Contains(output, "s3cret") {
				t.Errorf("%s exited with %d:\n%s", command, result.Code, output)
			}
		}
		p.Expect("from t", "1")
	}
	url := p.db.URL()
	p.define(url+"&keepalives=1&keepalives_idle=30&gssencmode=disable&sslcompression=0&fallback_application_name=x", "t: {from: pg.t}")
	p.Refresh()
	refused(strings.Replace(url, pgtest.Password, "s3cret-but-wrong", 1), "password authentication failed", "check the user and password")
	refused(strings.Replace(url, "/"+p.db.Name, "/absent", 1), `"absent" does not exist`)
	refused(strings.Replace(url, pgtest.Password, "s3cret%zz", 1), "URL is not valid")
	refused(strings.Replace(url, "disable", "require", 1), "sslmode")
	server.Stop(t)
	refused(url, "cannot reach PostgreSQL at 127.0.0.1", "connection refused")
}

func TestPostgresFailingTablesSpareTheOthers(t *testing.T) {
	failing := map[string][2]string{
		"missing":   {"from: pg.custmers", `did you mean "customers"?`},
		"elsewhere": {"from: pg.far", "did you mean pg.other.far?"},
		"ambiguous": {"from: pg.twin", "exact letter case"},
		"denied":    {"from: pg.denied", `GRANT SELECT ON "public"."denied" TO "reader`},
		"closed":    {"from: pg.closed.t", `GRANT USAGE ON SCHEMA "closed" TO "reader`},
		"hidden":    {"source: pg, query: table denied", "permission denied for table denied"},
		"column":    {"from: pg.customers, cursor: idd", `did you mean "id"?`},
		"locked":    {"from: pg.locked", "another session holds"},
		"typo":      {"source: pg, query: selec 1", `syntax error at or near "selec"`},
		"two":       {`source: pg, query: "select 1; select 2"`, "multiple commands"},
		"writing":   {"source: pg, query: delete from customers returning id", "must be one SELECT"},
		"dividing":  {`source: pg, query: "select 1 / (50000 - g) from generate_series(1, 50000) g"`, "division by zero"},
		"unfit":     {`source: pg, query: "select 'NaN'::numeric(5) as n from generate_series(1, 1000) a, generate_series(1, 1000000) b"`, "no finite number"},
	}
	p := newPG(t, `create table customers as select 1 as id; create schema other; create table other.far (); create table "Twin" (); create table "TWIN" ();
		create table denied (id int); create schema closed; create table closed.t (id int); create table locked (id int)`)
	p.db.Exec(fmt.Sprintf("revoke all on denied from %[1]s; revoke all on schema closed from %[1]s", p.db.Reader))
	p.db.Session().Exec("begin; lock locked")
	var tables []string
	for name, c := range failing {
		tables = append(tables, name+": {"+c[0]+"}")
	}
	p.define(p.db.URL()+"&lock_timeout=100", append(tables, "z_good: {from: pg.customers}")...)
	result := p.Run("refresh")
	for _, c := range failing {
		result.Fails(t, 1, c[1])
	}
	p.Expect("from z_good", "1")
}

func TestPostgresDroppedConnection(t *testing.T) {
	p := newPG(t, pauseView+"create table t as select 1 as id", "a_pause: {from: pg.pause}", "t: {from: pg.t}")
	p.Refresh()
	other := p.db.Session()
	other.Exec("insert into t values (2); select pg_advisory_lock(1)")
	done := refreshUntilBlocked(p)
	other.Exec("select pg_terminate_backend(pid) from pg_stat_activity where usename = '" + p.db.Reader + "'")
	other.Close()
	result := <-done
	result.Fails(t, 0, "tried again after: the connection to PostgreSQL was lost")
	p.equals("t", "t")
}

func TestPostgresThatStaysDownGivesOneError(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	p := pgOn(t, server.NewDatabase(t), pauseView+"create table t as select 1 as id", "a_pause: {from: pg.pause}", "t: {from: pg.t}")
	p.Refresh()
	p.db.Session().Exec("insert into t values (2); select pg_advisory_lock(1)")
	done := refreshUntilBlocked(p)
	server.Stop(t)
	result := <-done
	if result.Fails(t, 1, "error: a_pause, t: "); strings.Count(result.Stderr, "error:") != 1 {
		t.Error(result.Stderr)
	}
	p.Expect("from t", "1")
}
