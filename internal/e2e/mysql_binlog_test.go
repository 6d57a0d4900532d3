//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/mysqltest"
)

var rowLog = []string{"log-bin=binlog", "binlog-format=ROW"}

// binlogged is one test of capture by the binary log. A statement in that log
// can concern any table, so the tests take turns on a server of their own.
type binlogged struct{ myProject }

func TestMySQLBinlog(t *testing.T) {
	t.Parallel()
	server := mysqltest.Start(t, append(rowLog, "loose-gtid-mode=ON", "loose-enforce-gtid-consistency=ON")...)
	run := func(name string, test func(binlogged)) {
		t.Run(name, func(t *testing.T) { test(binlogged{myProject{harness.New(t, ""), server.NewDatabase(t)}}) })
	}
	run("types", binlogged.types)
	run("keys", binlogged.keys)
	run("cascades", binlogged.cascades)
	run("statements", binlogged.statements)
	run("row formats", binlogged.rowFormats)
	run("late commits", binlogged.lateCommits)
	run("large transaction", binlogged.largeTransaction)
	run("transfers", binlogged.transfers)
	run("checking", binlogged.checking)
	run("gaps", func(b binlogged) { b.gaps(t) })
}

func (b binlogged) anyCapture() sqlCapture {
	return sqlCapture{sqlProject: sqlProject[sqlDatabase]{b.Project, b.db}, captureCase: mysqlLog}
}

func (b binlogged) capture(tables ...string) { b.anyCapture().capture(b.db.URL(), tables...) }

func (b binlogged) start(setup string, tables ...string) {
	b.Helper()
	b.db.Exec(setup + "; grant replication slave, replication client on *.* to " + b.db.Reader)
	b.capture(tables...)
	b.OK("capture", "install")
	b.Refresh()
}

// logged is step, in which every table must be read from the log.
func (b binlogged) logged(sql string) map[string]mart.Load {
	b.Helper()
	loads := b.step(sql)
	for _, load := range loads {
		if load.Method != "log" {
			b.Errorf("after %.300s\n%s was read by %s: %q", sql, load.Name, load.Method, load.Notes)
		}
	}
	return loads
}

// healed is step, after which t must be right, and say why it was read without the log.
func (b binlogged) healed(sql, why string) {
	b.Helper()
	harness.Contains(b, strings.Join(b.step(sql)["t"].Notes, "\n"), why)
	b.equals("t", "t")
}

func (b binlogged) either(mariaDB, mySQL string) string {
	if b.db.Server.MariaDB {
		return mariaDB
	}
	return mySQL
}

// types logs each value in a table with no key and, where it can be one, as a key.
func (b binlogged) types() {
	cases := append([][4]string{
		{"mediumint unsigned", "16777215"}, {"decimal(20,10)", "-0.000000001"}, {"year", "0"}, {"time(2)", "'-00:00:00.5'"}, {"time(3)", "0"},
		{"datetime(6)", "'1969-12-31 23:59:59.5'"}, {"enum('it''s', '1', 'é') character set latin1", "'é'"}, {"set('x', 'y')", "''"},
		{"char(3) character set ucs2", "'é'"}, {"char(100)", "'a'"}, {"varbinary(4)", "x'002000'"}, {"bit(9)", "257"},
	}, myTypes...)
	if b.db.Server.MariaDB {
		cases = append(cases, [4]string{"uuid", "'f23e4567-e89b-12d3-a456-426614174000'"}, [4]string{"uuid", "'f23e4567-e89b-72d3-0456-426614174000'"},
			[4]string{"inet6", "'1::'"}, [4]string{"inet4", "'10.1.0.0'"})
	}
	columns, values, texts := "id int, zero date, odd datetime(2)", "'0000-00-00', '2025-00-15 01:02:03'", "zero: varchar, odd: varchar"
	tables, keyed := []string{"bag: {from: db.t}"}, map[string]string{}
	for i, c := range cases {
		name := fmt.Sprint("c", i)
		columns, values = columns+", "+name+" "+c[0], values+", "+c[1]
		if !strings.Contains(c[2], "BLOB") && !strings.Contains(c[0], "binary") {
			texts += ", " + name + ": varchar"
		}
		if c[2] != "FLOAT" && c[2] != "DOUBLE" && c[0] != "decimal(65,30)" {
			keyed[name] = name
			tables = append(tables, fmt.Sprintf("%s: {from: db.keyed, key: [%[1]s], columns: [%[1]s]}", name))
		}
	}
	tables = append(tables, "texts: {from: db.t, types: {"+texts+"}}")
	b.start("create table t ("+columns+"); create table keyed like t", tables...)
	b.logged("set sql_mode = ''; insert into t values (1, " + values + "), (2, " + values + "); insert into t (id) values (3); insert into keyed select * from t where id = 1")
	b.OK("verify")
	b.Expect("select count(*) from bag", "3")
	for name, load := range b.logged("delete from t where id <> 2; delete from keyed") {
		if keyed[name] != "" {
			b.Counts(load, 0, 0, 1)
		}
	}
	b.OK("verify")
}

func (b binlogged) keys() {
	b.start(`create table t (a varchar(9) primary key, n int, body longtext, doc json); create table pairs (a varchar(9) collate utf8mb4_bin, b int, n int, primary key (a, b));
		insert into t values ('a', 0, repeat('x', 2000000), '[1]'), ('b', 0, '', null); insert into pairs values ('1', 23, 0), ('12', 3, 0); create table events (n int)`,
		"t: {from: db.t}", "pairs: {from: db.pairs}", "kept: {from: db.pairs, mode: upsert}", "events: {from: db.events, mode: append}")
	for _, sql := range []string{
		"update t set n = 1; insert into t values ('c', 0, repeat('y', 100000), '{}'); update t set n = 2 where a = 'c'; insert into events values (1), (1)",
		"update t set a = 'A' where a = 'a'; update t set a = 'b ' where a = 'b'; update pairs set b = 1001 where b = 3",
		`insert into t (a) values ('''\\"'); begin; insert into t (a) values ('d'); savepoint s; delete from t; rollback to s; commit`,
		"update events set n = 5; insert into events values (1); truncate events; insert into events values (2); delete from t; delete from pairs where b = 23",
	} {
		b.logged(sql)
		b.equals("t", "t")
		b.equals("pairs", "pairs")
	}
	b.Expect("select count(*) from kept", "3")
	b.Expect("from events", "1", "1", "1", "2")
	b.logged("insert into t (a) values ('e')")
	b.healed("insert into t (a) values ('f'); truncate t; insert into t (a) values ('g')", "truncated")
	b.healed("truncate table `"+b.db.Name+"`.`t`", "truncated")
}

func (b binlogged) cascades() {
	b.start(`create table top (id int primary key, n int); create table middle (id int primary key, top int, foreign key (top) references top (id) on delete cascade);
		create table t (id int primary key, middle int, foreign key (middle) references middle (id) on delete set null on update cascade);
		insert into top values (1, 0), (2, 0), (3, 0); insert into middle values (1, 1), (2, 2), (3, 3); insert into t values (1, 1), (2, 2), (3, 3)`, "t: {from: db.t}")
	b.logged("update top set n = 1; insert into top values (4, 0); update middle set top = 4 where id = 2")
	b.healed("delete from top where id = 1", "cascaded")
	b.healed("update middle set id = 20 where id = 2", "cascaded")
	b.healed("replace into top values (3, 9)", "cascaded")
	b.logged("insert into t values (4, 20)")
	b.db.Exec(fmt.Sprintf("revoke select on %s.* from %s; grant select on t to %[2]s; grant select on middle to %[2]s", b.db.Name, b.db.Reader))
	b.healed("delete from top where id = 4", "GRANT SELECT ON `"+b.db.Name+"`.`top`")
}

func (b binlogged) statements() {
	b.start("create table t (id int primary key, n int); insert into t values (1, 0); create view v as select * from t", "t: {from: db.t}")
	b.logged("create table other (id int); truncate other; drop table other; create user bystander identified by 'hush'; analyze table t; flush logs; insert into t values (2, 0)")
	b.healed("set binlog_format = statement; update v set n = 1", "binlog_format")
	b.healed("create table u like t; insert into u values (7, 7); rename table t to old, u to t", "replaced")
	b.healed("alter table t add c int default 7", "")
	b.healed("alter table t drop c, add c int default 8", "altered")
	b.logged("update t set c = 9")
	b.equals("t", "t")
	b.define(b.db.URL(), "t: {from: db.t}")
	b.read(b.step("update t set c = 10")["t"], "fingerprint", 1)
	b.capture("t: {from: db.t}")
	b.healed("update t set c = 11", "only starting")
	b.logged("update t set c = 12")
}

func (b binlogged) rowFormats() {
	b.start("create table t (id int primary key, n int, body text); insert into t select n, 0, repeat('x', 500) from "+numbers(2), "t: {from: db.t}", "bag: {from: db.t, key: []}")
	b.logged(b.either("set global log_bin_compress = 1", "set binlog_transaction_compression = 1") + "; update t set n = 1; delete from t where id = 1")
	b.db.Exec(b.either("set global log_bin_compress = 0", "do 0"))
	b.equals("t", "t", "bag")
	b.logged("set global binlog_checksum = none; update t set n = 2 where id = 2; set global binlog_checksum = crc32; update t set n = 3 where id = 3")
	loads := b.step("set binlog_row_image = minimal; update t set n = 4 where id = 4; update t set id = 500 where id = 5; delete from t where id = 6")
	b.read(loads["t"], "log", 2)
	harness.Contains(b, strings.Join(loads["bag"].Notes, ""), "binlog_row_image")
	b.equals("t", "t", "bag")
	if !b.db.Server.MariaDB { // which with GTIDs refuses to mix engines
		return
	}
	b.step("create table plain (n int) engine = MyISAM")
	b.step("begin; insert into t (id) values (600); savepoint s; insert into t (id) values (601); insert into plain values (1); rollback to s; commit")
	b.equals("t", "t", "bag")
}

func (b binlogged) lateCommits() {
	b.db.Exec("create table t (id int primary key); insert into t values (0)")
	late := b.db.Session()
	late.Exec("begin; insert into t values (1)")
	b.start("insert into t values (2)", "t: {from: db.t}", "bag: {from: db.t, key: []}")
	late.Exec("commit")
	b.logged("do 0")
	b.equals("t", "t", "bag")
	for i, end := range []string{"commit", "rollback"} {
		late.Exec(fmt.Sprintf("xa start 'x'; insert into t values (1%d); xa end 'x'; xa prepare 'x'", i))
		for _, sql := range []string{"do 0", "xa " + end + " 'x'", fmt.Sprintf("xa start 'y'; insert into t values (2%d); xa end 'y'; xa prepare 'y'; xa %s 'y'", i, end)} {
			late.Exec(sql)
			b.Refresh()
			b.equals("t", "t", "bag")
		}
	}
	b.logged("insert into t values (3)")
	if b.db.Server.MariaDB {
		return
	}
	// MySQL shows a position past a commit that is still waiting, with GTIDs and without.
	for _, modes := range [][]string{nil, {"on_permissive", "off_permissive", "off"}} {
		for _, mode := range modes {
			b.db.Exec("set global gtid_mode = " + mode)
		}
		b.db.Exec("set global sync_binlog = 1, global binlog_group_commit_sync_delay = 700000")
		var committing sync.WaitGroup
		committing.Go(func() { late.Exec("insert into t select max(id) + 1 from t") })
		time.Sleep(100 * time.Millisecond)
		b.Refresh()
		committing.Wait()
		b.step("set global sync_binlog = 0, global binlog_group_commit_sync_delay = 0")
		b.equals("t", "t", "bag")
	}
}

func (b binlogged) largeTransaction() {
	b.start("create table t (id varchar(200) primary key, n int)", "t: {from: db.t}", "bag: {from: db.t, key: []}")
	const summary = "select count(*), sum(n) from "
	b.logged("begin; insert into t select concat(n, repeat('k', 180)), n from " + numbers(5) + " where n < 80000; delete from t where n % 10 = 0; commit")
	b.Expect(summary+"t", harness.Lines(b.db.Rows(summary+"t"))...)
	b.Expect(summary+"bag", harness.Lines(b.db.Rows(summary+"t"))...)
	b.capture("t: {from: db.t}")
	b.read(b.step("update t set n = -n; delete from t")["t"], "full", 0)
	b.Expect("from t")
}

// transfers refreshes while sessions commit at full speed.
func (b binlogged) transfers() {
	b.start("create table t (id int primary key, balance int); insert into t select n, 0 from "+numbers(2)+"; create table moves (amount int); insert into moves values (0)",
		"t: {from: db.t}", "moves: {from: db.moves}")
	var stop atomic.Bool
	var writing sync.WaitGroup
	for range 2 {
		session := b.db.Session()
		writing.Go(func() {
			for i := 0; !stop.Load() && i < 20000; i++ {
				session.Exec(fmt.Sprintf("begin; update t set balance = balance + %d where id = %d; insert into moves values (%[1]d); commit", i%7+1, i*31%100))
			}
		})
	}
	followed := 0
	for range 10 {
		if b.Refresh()["t"].Method == "log" {
			followed++
		}
		b.Expect("select (select sum(balance) from t) - (select sum(amount) from moves)", "0")
	}
	stop.Store(true)
	writing.Wait()
	if b.Refresh(); followed < 8 {
		b.Errorf("only %d refreshes used the log", followed)
	}
	b.equals("t", "t")
	b.equals("moves", "moves")
}

func (b binlogged) checking() {
	b.db.Exec("create table t (id int primary key); insert into t values (1); create view v as select * from t; create table plain (id int) engine = MyISAM")
	b.capture("v: {from: db.v}", "plain: {from: db.plain}")
	b.Run("capture", "install").Fails(b, 1, "a view cannot be captured", "InnoDB")
	b.capture("t: {from: db.t}")
	b.Refresh()
	for _, right := range []string{"replication client", "replication slave"} {
		b.Run("check").Fails(b, 1, "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO")
		harness.Contains(b, b.OK("capture", "install", "--dry-run"), "GRANT REPLICATION SLAVE")
		b.Refresh()
		b.healed("update t set id = id + 1", "GRANT REPLICATION SLAVE")
		b.db.Exec("grant " + right + " on *.* to " + b.db.Reader)
	}
	b.OK("check")
	b.db.Exec("insert into t values (9); flush logs")
	if s := b.state("t"); s.LagBytes == 0 || s.RetainedBytes < s.LagBytes || s.Problems != nil {
		b.Errorf("before the refresh: %+v", s)
	}
	b.logged("do 0")
	if s := b.state("t"); s.LagBytes > 100 { // MariaDB logs a checkpoint some time after it starts a file
		b.Errorf("after the refresh: %+v", s)
	}
}

func (b binlogged) gaps(t *testing.T) {
	b.start("create table t (id int primary key); insert into t values (1)", "t: {from: db.t}")
	putBack := b.anyCapture().olderMart()
	b.logged("insert into t values (2)")
	putBack()
	b.logged("insert into t values (3)")
	b.equals("t", "t")

	b.db.Exec("insert into t values (4); flush logs")
	b.Eventually("the log is purged", func() bool {
		files := b.db.Rows("show binary logs")
		b.db.Exec("purge binary logs to '" + files[len(files)-1][0] + "'")
		return len(files) == 1
	})
	b.healed("do 0", "no longer has the changes")
	// The second time, the log grows back to the very same position.
	for _, id := range []string{"5", "6"} {
		b.healed(b.either("reset master", "reset binary logs and gtids")+"; insert into t values ("+id+")", "reset")
	}
	b.logged("insert into t values (7)")

	server := b.db.Server
	data, backup := filepath.Join(server.Dir, "data"), filepath.Join(server.Dir, "backup")
	server.Stop(t)
	b.Must(server.Run("cp", "-a", data, backup))
	server.Resume(t)
	b.healed("insert into t values (8)", "restarted")
	b.Eventually("this run's start can be told from the next's", func() bool {
		return len(b.db.Rows("show global status where variable_name = 'Uptime' and value + 0 > 3")) > 0
	})
	server.Stop(t)
	b.Must(os.RemoveAll(data))
	b.Must(os.Rename(backup, data))
	server.Resume(t)
	b.healed("insert into t values (9)", "restored")
	b.logged("insert into t values (10)")
	b.equals("t", "t")
}

func TestMySQLBinlogNamesWhatTheServerLacks(t *testing.T) {
	t.Parallel()
	for lack, server := range map[string]*mysqltest.Server{
		"log_bin":                    mysqltest.Shared(t),
		"binlog_format binlog_do_db": mysqltest.Start(t, "log-bin=binlog", "binlog-format=MIXED", "binlog-ignore-db=other"),
	} {
		b := binlogged{myProject{harness.New(t, ""), server.NewDatabase(t)}}
		b.db.Exec("create table t (id int primary key); insert into t values (1); grant replication slave, replication client on *.* to " + b.db.Reader)
		b.capture("t: {from: db.t}")
		b.Run("check").Fails(t, 1, strings.Fields(lack)...)
		b.Run("capture", "install").Fails(t, 1, strings.Fields(lack)...)
		b.Refresh()
		b.healed("insert into t values (2)", "read without capture")
	}
}
