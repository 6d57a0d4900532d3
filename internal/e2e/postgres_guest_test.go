//go:build unix

package e2e

import (
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

func TestPostgresLogCaptureLeavesTablesWritable(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t, "wal_level=logical").NewDatabase(t)
	c := capturing{pgProject{harness.New(t, ""), db}, t, "log"}
	c.start(`create table t (id int primary key, n int); insert into t values (1, 1);
		create table p (id int primary key, n int) partition by range (id); create table p1 partition of p default; insert into p values (1, 1)`,
		"t: {from: pg.t}", "p: {from: pg.p}")
	db.Exec("alter table t drop constraint t_pkey; alter table p drop constraint p_pkey")
	c.Run("check").Fails(t, 1, "refuse its updates")
	c.noted(c.step("select")["t"], "restored", "primary key")
	c.captured("update t set n = 2; update p set n = 2")

	if db.Value("select current_setting('server_version_num')::int >= 150000") == "t" { // which brought column lists
		db.Exec("create table u (id int primary key, n int); create publication other for table u (id)")
		c.capture(db.AdminURL(), "u: {from: pg.u, key: []}")
		c.Run("capture", "install").Fails(t, 1, "publication other", "capture: trigger")
		db.Exec("update u set n = 1")
	}
}

func TestPostgresTriggersAllowColumnsNamedLikeTheirVariables(t *testing.T) {
	t.Parallel()
	c := capturing{pgProject{harness.New(t, ""), pgtest.New(t)}, t, "trigger"}
	c.start("create table t (tg_op text, before int primary key, after int, r int)", "t: {from: pg.t}", "bag: {from: pg.t, key: []}")
	c.captured("insert into t values ('DELETE', 1), ('INSERT', 2); update t set before = 3 where before = 1; delete from t where before = 2")
	c.equals("t", "t", "bag")
}

func TestCheckTellsOfCaptureThatNoTableNeeds(t *testing.T) {
	t.Parallel()
	c := capturing{pgProject{harness.New(t, ""), pgtest.New(t)}, t, "trigger"}
	c.start("create table t (id int primary key); create table u (like t)", "t: {from: pg.t}", "u: {from: pg.u}")
	c.capture(c.db.AdminURL(), "t: {from: pg.t}")
	harness.Contains(t, c.OK("check"), "fill its disk")
	c.OK("capture", "install")
	if out := c.OK("check"); strings.Contains(out, "fill its disk") {
		t.Error(out)
	}
}
