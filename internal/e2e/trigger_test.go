//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"strings"

	"tidemark/internal/testkit/harness"
)

// triggerTests returns those of both databases, with one's own.
func triggerTests(own map[string]func(sqlCapture)) map[string]func(sqlCapture) {
	maps.Copy(own, map[string]func(sqlCapture){
		"keys": sqlCapture.keys, "consuming": sqlCapture.consuming, "schema changes": sqlCapture.schemaChanges,
		"gaps": sqlCapture.gaps, "installing": sqlCapture.installing, "busy": sqlCapture.busy,
	})
	return own
}

// made lists the names of the triggers, or the tables, that Tidemark has made.
func (c sqlCapture) made(kind string) []string {
	statement := fmt.Sprintf("select %s_name from information_schema.%[1]ss where %[1]s_schema = database() and %[1]s_name", kind)
	if _, lite := c.db.(liteDatabase); lite {
		statement = "select name from sqlite_schema where type = '" + kind + "' and name"
	}
	return harness.Lines(c.db.Rows(statement + " like 'tidemark%' order by 1"))
}

// kept counts the changes in all change tables.
func (c sqlCapture) kept() (n int) {
	for _, name := range c.made("table") {
		n += len(c.db.Rows("select 1 from " + name + " where tidemark_id >= 0"))
	}
	return n
}

func (c sqlCapture) keys() {
	folded := map[bool]string{true: "collate nocase"}[c.name == sqliteTriggers.name]
	c.begin(`create table t (id integer primary key, v int); create table named (name varchar(9) `+folded+` primary key, v int);
		create table codes (code varchar(9), n int); create table events (n int);
		insert into t values (1, 1), (2, 2); insert into named values ('a', 1), ('b', 2); insert into codes values ('1', 1), ('2', 2)`,
		"t: {from: db.t}", "named: {from: db.named}", "kept: {from: db.t, mode: upsert}", "events: {from: db.events, mode: append}",
		"retyped: {from: db.codes, key: [code], types: {code: int}}", "declared: {from: db.codes, key: [code], mode: upsert}")
	loads := c.captured("update t set id = 1001 where id = 1; update named set name = 'A' where name = 'a'; insert into events values (1), (1)")
	c.Counts(loads["t"], 1, 0, 1)
	c.Expect("from t", "1001|1", "2|2")
	c.Expect("from named", "A|1", "b|2")
	c.Expect("select id from kept", "1", "2", "1001")
	c.captured("update events set n = 5; delete from events; insert into events values (1); delete from t")
	c.Expect("from events", "1", "1", "1")
	c.Expect("from t")
	c.step("update codes set code = '01' where code = '1'; delete from codes where code = '2'")
	c.Expect("from retyped", "1|1")
	c.noted(c.step("insert into codes values (null, 7)")["declared"], "NULL")
	c.Expect("from declared", "1|1", "2|2", "01|1", "NULL|7")
}

func (c sqlCapture) consuming() {
	c.db.Rows("create table a (id integer primary key); create table b (id integer primary key, v text)")
	other := c
	other.Project = harness.New(c.t, "")
	other.capture(c.db.URL(), "a: {from: db.a}")
	other.OK("capture", "install")
	c.begin("insert into a values (0)", "a: {from: db.a}", "events: {from: db.a, key: [], mode: append}", "b: {from: db.b, types: {v: int}}")
	other.Refresh()

	c.db.Rows("insert into a values (1), (2); insert into b values (1, 'no number')")
	c.OK("refresh", "a", "--dry-run")
	c.OK("explain", "a")
	harness.Contains(c, c.OK("status"), "trigger, lag 2 changes")
	c.Run("refresh").Fails(c, 1, "no number")
	c.Counts(c.captured("update b set v = '5'")["b"], 1, 0, 0)
	other.Counts(other.Refresh()["a"], 2, 0, 0)
	if kept, state := c.kept(), c.state("a"); kept > 0 || state.LagChanges > 0 {
		c.Errorf("the source keeps %d changes: %+v", kept, state)
	}

	// As if each refresh had died just after the mart's commit.
	for id := 3; id < 6; id++ {
		c.db.Rows(fmt.Sprint("insert into a values (", id, ")"))
		var undo []string
		for _, name := range c.made("table") {
			c.db.Rows(fmt.Sprintf("create table if not exists was_%s as select * from %[1]s; delete from was_%[1]s; insert into was_%[1]s select * from %[1]s", name))
			undo = append(undo, fmt.Sprintf("delete from %s; insert into %[1]s select * from was_%[1]s", name))
		}
		if loads := c.Refresh(); id > 3 { // making those tables was a change of definitions
			c.read(loads["events"], c.by, 1)
		}
		c.db.Rows(strings.Join(undo, ";"))
		c.equals("a", "a", "events")
	}
	c.captured("insert into a values (6)")
	other.Refresh()
	if c.kept() > 0 {
		c.Error("changes are left")
	}
	other.OK("capture", "remove")
	c.step("insert into a values (7)")
	c.captured("insert into a values (8)")
	c.equals("a", "a", "events")
}

func (c sqlCapture) schemaChanges() {
	c.begin("create table t (id integer primary key, r text, gone int); insert into t values (1, 'a', 0); create table loose (k int, v int); insert into loose values (1, 1)",
		"t: {from: db.t}", "bag: {from: db.t, key: []}", "loose: {from: db.loose, key: [k], mode: upsert}")
	next := 1
	write := func(key string) string {
		next++
		return fmt.Sprintf("insert into t (%s) values (%d), (-1); update t set r = '%[2]d'; delete from t where %[1]s = -1", key, next)
	}
	same := func(sql string, args ...string) {
		c.Helper()
		c.db.Rows(write("id") + ";" + sql + ";" + write("id"))
		c.Refresh(args...)
		c.equals("t", "t", "bag")
		c.captured(write("id"))
		c.equals("t", "t", "bag")
	}
	same("alter table t add added int default 7")
	same("alter table t rename column id to other;" + write("other") + "; alter table t rename column other to id")
	same("alter table t drop column gone", "--full")
	if c.name == mysqlTriggers.name {
		same("alter table t modify id bigint, modify added text; insert into t values (5000000000, 'wide', 'no number')", "--full")
	}
	c.db.Rows("alter table loose drop column k; insert into loose values (2); update loose set v = 3; delete from loose")
}

// healed requires that t is made right with this note, and is captured again.
func (c sqlCapture) healed(parts ...string) {
	c.Helper()
	c.noted(c.Refresh()["t"], parts...)
	c.equals("t", "t", "bag")
	c.captured("update t set n = n + 1")
	c.equals("t", "t", "bag")
}

func (c sqlCapture) beginSmall() {
	c.begin("create table t (id integer primary key, n int); insert into t select n, 0 from "+numbers(1), "t: {from: db.t}", "bag: {from: db.t, key: []}")
}

func (c sqlCapture) gaps() {
	c.beginSmall()
	drop := func(kind string) {
		for _, name := range c.made(kind) {
			c.db.Rows("drop " + kind + " " + name)
		}
	}
	drop("trigger")
	c.db.Rows("delete from t where id = 1")
	c.Run("check").Fails(c, 1, "trigger is missing")
	c.healed("restored", "trigger is missing")

	drop("trigger")
	c.db.Rows("delete from t where id = 2")
	c.OK("capture", "install")
	c.healed("may have missed")

	c.db.Rows("delete from t where id = 3")
	for _, name := range c.made("table") {
		c.db.Rows("delete from " + name)
	}
	c.healed("restored", "emptied")

	c.db.Rows("drop table t; create table t (id integer primary key, n int); insert into t values (1, 1), (2, 2)")
	c.healed("restored")
	c.db.Rows("create table u (id integer primary key, n int); insert into u values (1, 5), (3, 3); alter table t rename to old; alter table u rename to t")
	c.healed("restored", "replaced")

	goBack := c.olderMart()
	c.captured("delete from t where id = 3")
	goBack()
	c.healed("older copy")
}

func (c sqlCapture) installing() {
	c.db.Rows("create table t (id integer primary key, v text); create view w as select * from t; insert into t values (1, 'a'); create table tidemark_notes (n int)")
	c.capture(c.db.URL(), "w: {from: db.w}")
	c.Run("capture", "install").Fails(c, 1, "view", "entity")
	c.capture(c.db.URL(), "t: {from: db.t}")
	c.Run("check").Fails(c, 1, "tidemark capture install")
	harness.Contains(c, c.OK("capture", "install", "--dry-run"), "CREATE TABLE", "CREATE TRIGGER")
	c.Refresh()
	c.noted(c.step("update t set v = 'b'")["t"], "not installed")
	c.OK("capture", "install")
	harness.Contains(c, c.OK("capture", "install"), "nothing to do")
	c.OK("check")
	c.noted(c.step("update t set v = 'c'")["t"], "starting")
	c.Counts(c.captured("update t set v = 'd'")["t"], 0, 1, 0)

	proposed := harness.New(c.t, "")
	proposed.OK("init", "--source", c.db.URL())
	if loads := proposed.Refresh(); len(loads) != 3 {
		c.Errorf("init proposed %v", loads)
	}
	c.define(c.db.URL(), "t: {from: db.t}")
	c.noted(c.step("update t set v = 'e'")["t"], "switched off")
	c.equals("t", "t")
	c.OK("capture", "remove")
	harness.Contains(c, c.OK("capture", "remove"), "nothing to do")
	if left := append(c.made("table"), c.made("trigger")...); len(left) != 1 {
		c.Errorf("removing left %v", left)
	}
}

// busy refreshes while another moves money: every state of the mart has it all.
func (c sqlCapture) busy() {
	c.begin(`create table a (id integer primary key, money int); insert into a select n, 0 from `+numbers(3)+`;
		create table b (money int); insert into b values (0)`, "a: {from: db.a}", "b: {from: db.b}")
	var exec func(string) error
	switch db := c.db.(type) {
	case liteDatabase:
		exec = func(sql string) error {
			_, err := db.Exec(sql + "; select count(*) from a x, a y where x.money < y.money and x.id < 20") // leaves the lock to others
			return err
		}
	case asAdmin:
		pool := db.Session().Pool
		exec = func(sql string) error { _, err := pool.Exec(sql); return err }
	}
	stop := transfers(c.t, exec, 1000)
	for range 6 {
		c.read(c.Refresh()["a"], c.by, 1000)
		c.Expect(totalMoney, "0|1000")
	}
	stop()
	c.Refresh()
	c.equals("a", "a")
	c.equals("b", "b")
}
