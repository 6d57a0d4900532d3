//go:build unix

package e2e

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/mysqltest"
)

func TestMySQLTriggers(t *testing.T) {
	mysqlTriggers.run(t, triggerTests(map[string]func(sqlCapture){
		"late commits": sqlCapture.lateCommits, "unseen": sqlCapture.unseenInMySQL, "rights": sqlCapture.rights, "types": sqlCapture.typesInMySQL,
		"writers": sqlCapture.writers, "no scan": sqlCapture.noScan,
	}))
}

func (c sqlCapture) mysql() *mysqltest.Database { return c.db.(asAdmin).Database }

func (c sqlCapture) lateCommits() {
	c.begin("create table t (id int primary key); insert into t values (0)", "t: {from: db.t}", "bag: {from: db.t, key: []}", "events: {from: db.t, key: [], mode: append}")
	c.db.Rows("insert into t values (1)")
	late := c.mysql().Session()
	late.Exec("begin; insert into t values (2)")
	c.captured("insert into t values (3)")
	c.captured("insert into t values (4)")
	late.Exec("commit; xa start 'late'; insert into t values (5); xa end 'late'; xa prepare 'late'")
	c.captured("insert into t values (6)")
	c.equals("t", "t", "bag", "events")
	late.Exec("xa commit 'late'")
	c.captured("do 0")
	c.equals("t", "t", "bag", "events")
}

// writers finds that the change table makes no deadlock, and hides no generated id.
func (c sqlCapture) writers() {
	c.begin("create table t (id int primary key auto_increment, n int); insert into t values (1, 0), (2, 0), (3, 0)", "t: {from: db.t}")
	first, second, ended := c.mysql().Session(), c.mysql().Session(), make(chan error)
	first.Exec("begin; update t set n = 1 where id = 2")
	go func() {
		_, err := second.Pool.Exec("update t set n = 2 where id in (1, 2)")
		ended <- err
	}()
	c.Eventually("the second writer waits", func() bool {
		return first.Rows("show global status like 'Innodb_row_lock_current_waits'")[0][1] == "1"
	})
	first.Exec("insert into t values (10, 1); commit")
	c.Must(<-ended)
	if id := first.Rows("lock tables t write; insert into t (n) values (3); unlock tables; select last_insert_id()")[0][0]; id != "11" {
		c.Errorf("the last id is %s", id)
	}
	c.captured("do 0")
	c.equals("t", "t")
}

func (c sqlCapture) noScan() {
	c.begin("create table t (a int, b varchar(9), n int, primary key (a, b)); insert into t select n, 'x', 0 from "+numbers(5), "t: {from: db.t}")
	c.db.Rows(`update t set n = 1 where a % 100 = 0; delete from t where a % 100 = 1;
		set global log_output = 'TABLE', global long_query_time = 0, global slow_query_log = 1`)
	c.Counts(c.captured("do 0")["t"], 0, 1000, 1000)
	costliest := c.db.Rows("set global slow_query_log = 0; select rows_examined, left(sql_text, 200) from mysql.slow_log order by 1 desc limit 5")
	if rows, _ := strconv.Atoi(costliest[0][0]); rows < 1000 || rows > 20_000 {
		c.Errorf("the costliest statements: %q", costliest)
	}
}

// unseenInMySQL is what fires no trigger.
func (c sqlCapture) unseenInMySQL() {
	c.begin(`create table t (id int primary key, n int) partition by range (id) (partition low values less than (10), partition high values less than maxvalue);
		insert into t values (1, 1), (11, 1); create table spare (id int primary key, n int); insert into spare values (12, 9)`, "t: {from: db.t}", "bag: {from: db.t, key: []}")
	c.db.Rows("alter table t exchange partition high with table spare")
	c.healed("without capture")
	c.db.Rows("alter table t truncate partition low")
	c.healed("truncated")
	c.db.Rows("insert into t values (2, 2); truncate t; insert into t values (3, 3)")
	c.healed("truncated")
	c.step("truncate t")
	c.Expect("from t")
	c.db.Rows("drop table " + strings.Join(c.made("table"), ", ") + "; insert into t values (4, 4)")
	c.healed("restored")

	c.begin(`create table parent (id int primary key); insert into parent values (1), (2), (3);
		create table child (id int primary key, p int, foreign key (p) references parent (id) on delete cascade); insert into child select id, id from parent;
		create table orphan (id int primary key, p int, foreign key (p) references parent (id) on delete set null); insert into orphan select * from child`,
		"child: {from: db.child}", "orphan: {from: db.orphan}")
	c.read(c.step("insert into child values (4, 3)")["child"], c.by, 1)
	loads := c.step("delete from parent where id = 1; insert into child values (5, 3)")
	c.noted(loads["child"], "ON DELETE CASCADE")
	c.noted(loads["orphan"], "ON DELETE SET NULL")
	c.equals("child", "child")
	c.equals("orphan", "orphan")
}

func (c sqlCapture) rights() {
	db := c.mysql()
	db.Exec("create table t (id int primary key, v text); insert into t values (1, 'a'); create table old (n int) engine = MyISAM")
	c.capture(db.URL(), "old: {from: db.old}")
	c.Run("capture", "install").Fails(c, 1, "InnoDB")
	c.capture(db.URL(), "t: {from: db.t}")
	c.Run("check").Fails(c, 1, "GRANT CREATE, DROP, INSERT, UPDATE, DELETE, TRIGGER", "log_bin_trust_function_creators", "GRANT PROCESS")
	c.Run("capture", "install").Fails(c, 1, "--dry-run")
	administer := func(command string) {
		client, err := exec.LookPath("mariadb")
		if err != nil {
			c.t.Skip("MariaDB's client is not installed; on Debian: apt-get install mariadb-client-core")
		}
		run := exec.Command(client, "--no-defaults", "--user=root", "--host=127.0.0.1", fmt.Sprint("--port=", db.Server.Port))
		run.Stdin = strings.NewReader(c.OK("capture", command, "--dry-run"))
		if output, err := run.CombinedOutput(); err != nil {
			c.Fatalf("%v\n%s", err, output)
		}
	}
	administer("install")
	harness.Contains(c, c.OK("capture", "install"), "nothing to do")
	c.Refresh()
	c.noted(c.step("truncate t; insert into t values (2, 'b')")["t"], "GRANT PROCESS")
	db.ShowTransactions()
	c.OK("check")
	c.Refresh()

	// The application may write the table, and nothing else.
	db.Exec(fmt.Sprintf("create user %s_app; grant insert on t to %[1]s_app", db.Name))
	app := exec.Command("mariadb", "--no-defaults", "--user="+db.Name+"_app", "--host=127.0.0.1", fmt.Sprint("--port=", db.Server.Port), "-e", "insert into "+db.Name+".t values (3, 'c')")
	if output, err := app.CombinedOutput(); err != nil {
		c.Fatalf("%v\n%s", err, output)
	}
	c.Counts(c.captured("do 0")["t"], 1, 0, 0)
	if c.kept() > 0 {
		c.Error("changes are left")
	}
	c.noted(c.step("drop trigger " + c.made("trigger")[0] + "; delete from t where id = 2")["t"], "could not be restored")
	c.equals("t", "t")
	administer("remove")
	if left := append(c.made("table"), c.made("trigger")...); len(left) > 0 {
		c.Errorf("removing left %v", left)
	}
}

func (c sqlCapture) typesInMySQL() {
	columns, values := "id int, at timestamp(3), zero date, tiny double, doc json, mood enum('😀', 'b')", `1, '2024-03-31 02:30:00.5', '2025-00-15', -1.2345678901234567e-300, '{"a": 1}', 1`
	for i, t := range myTypes {
		columns, values = fmt.Sprintf("%s, c%d %s", columns, i, t[0]), values+", "+t[1]
	}
	c.begin("create table t ("+columns+", twice int as (id * 2), primary key (id, at))", "t: {from: db.t}", "bag: {from: db.t, key: []}")
	for _, sql := range []string{
		"insert into t values (" + values + ", default); insert into t (id, at) values (2, now()), (3, now())",
		"update t set at = at + interval 1 hour; delete from t where id = 3",
	} {
		for _, load := range c.step("set time_zone = '-03:00', sql_mode = '';" + sql) {
			c.read(load, c.by, 5)
		}
		c.OK("verify")
	}
	captured := c.Rows("from t")
	c.Refresh("--full")
	c.Expect("from t", captured...)
	c.Expect("from bag", captured...)
}
