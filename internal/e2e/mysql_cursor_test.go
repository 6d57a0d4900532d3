package e2e

import (
	"fmt"
	"sync"
	"testing"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/mysqltest"
	"tidemark/internal/testkit/sandbox"
)

const myEvents = `create table t (id bigint primary key auto_increment, v int, stamp timestamp(6) null default now(6) on update now(6), key (stamp));
	insert into t (v, stamp) select 0, now(6) - interval 1000 - n second from `

var myEventTables = []string{
	"by_stamp: {from: db.t, mode: upsert, cursor: stamp}",
	"by_id: {from: db.t, mode: append, cursor: id}",
	"bag: {from: db.t, mode: append, cursor: id, key: []}",
}

func allEvents(p myProject) {
	p.Helper()
	want := harness.Lines(p.db.Rows("select id, v from t"))
	p.Expect("select id, v from by_stamp", want...)
	want = harness.Lines(p.db.Rows("select id from t"))
	p.Expect("select id from by_id", want...)
	p.Expect("select id from bag where v <> 9", want...) // with no key, the one update adds a row
}

// lateCommits leaves a write open over some refreshes, the first load among them, while later ones commit.
func lateCommits(p myProject) {
	for range 2 {
		late := p.db.Session()
		late.Exec("begin; insert into t (v) values (1)")
		p.step("insert into t (v) values (2)")
		p.step("insert into t (v) values (3)")
		late.Exec("commit")
		p.Refresh()
		allEvents(p)
	}
}

func TestMySQLLateCommitsWithOnlySelect(t *testing.T) {
	p := newMySQL(t, myEvents+numbers(3), myEventTables...)
	lateCommits(p)
	p.read(p.step("insert into t (v) values (4)")["by_stamp"], "fingerprint", 20)
	harness.Contains(p, p.OK("explain", "by_stamp"), "open transactions cannot be seen without GRANT PROCESS")
}

// Other tests' transactions would hold the floors back, so these have a server to themselves, and take turns.
func TestMySQLCursors(t *testing.T) {
	t.Parallel()
	server := mysqltest.Start(t)
	run := func(name, setup string, tables []string, test func(myProject)) {
		t.Run(name, func(t *testing.T) {
			p := sqlOn(t, server.NewDatabase(t), setup, tables...)
			p.db.ShowTransactions()
			test(p)
		})
	}
	events := func(name string, test func(myProject)) { run(name, myEvents+numbers(3), myEventTables, test) }

	events("late commits", func(p myProject) {
		lateCommits(p)
		for _, load := range p.step("insert into t (v) values (4)") {
			p.read(load, "cursor", 2)
		}
		harness.Contains(p, p.OK("explain", "by_stamp"), "promise")
	})
	events("a statement that InnoDB does not know yet", func(p myProject) {
		p.Refresh()
		gate, late := p.db.Session(), p.db.Session()
		gate.Exec("do get_lock('gate', 0)")
		var running sync.WaitGroup
		running.Go(func() { late.Exec("begin; insert into t (v) values (get_lock('gate', 60))") })
		sandbox.Await(p, "the statement", func() bool {
			return p.db.Value("select count(*) from information_schema.processlist where state = 'User lock'") == "1"
		})
		p.step("insert into t (v) values (2)")
		gate.Close()
		running.Wait()
		p.Refresh() // it is a transaction now
		p.Refresh()
		late.Exec("commit")
		p.read(p.Refresh()["by_stamp"], "cursor", 3)
		allEvents(p)
	})
	events("a prepared transaction", func(p myProject) {
		p.Refresh()
		late := p.db.Session()
		late.Exec("xa start 'x'; insert into t (v) values (1)")
		p.step("insert into t (v) values (2)")
		late.Exec("xa end 'x'; xa prepare 'x'")
		late.Close()
		p.Refresh()
		p.Refresh()
		p.step("xa commit 'x'")
		allEvents(p)
	})
	events("ties, NULLs, zero and future stamps", func(p myProject) {
		p.Refresh()
		for _, change := range []string{
			"insert into t (v, stamp) select 1, max(stamp) from t",
			"update t set v = 9, stamp = stamp order by id desc limit 1",
			"set sql_mode = ''; insert into t (v, stamp) values (3, null), (4, '2037-01-01'), (5, 0)",
			"insert into t (v) values (6)",
		} {
			p.read(p.step(change)["by_stamp"], "cursor", 6)
			allEvents(p)
		}
		p.Counts(p.Refresh()["by_stamp"], 0, 0, 0)
	})
	run("stamps with no zone", `create table t (id int primary key, stamp datetime, day date);
		insert into t values (0, '2001-01-01', '2001-01-01'), (1, now(), curdate())`,
		[]string{"a: {from: db.t, mode: upsert, cursor: stamp}", "b: {source: db, query: select * from t, key: [id], mode: upsert, cursor: day}"},
		func(p myProject) {
			p.Refresh()
			for _, load := range p.step("set time_zone = '-11:00'; insert into t values (2, now() - interval 1 hour, curdate())") {
				p.read(load, "cursor", 2)
			}
			p.equals("t", "a", "b")
		})
	run("ids that start over", "create table t (id int primary key auto_increment, v int); insert into t (v) values (1), (1), (1)",
		[]string{"t: {from: db.t, mode: upsert, cursor: id}"}, func(p myProject) {
			p.Refresh()
			p.read(p.step("truncate t; insert into t (v) values (2), (2), (2), (2)")["t"], "fingerprint", 4)
			p.equals("t", "t")
			p.read(p.Refresh()["t"], "cursor", 1)
			server.Stop(p)
			p.Run("refresh").Fails(p, 1, "cannot reach MySQL")
			server.Resume(p)
			p.read(p.Refresh()["t"], "fingerprint", 0)
		})
	events("a replica", func(p myProject) {
		change := "change replication source to source_host = '127.0.0.1', source_port = %d"
		if server.MariaDB {
			change = "change master to master_host = '127.0.0.1', master_port = %d"
		}
		p.step(fmt.Sprintf(change, server.Port))
		p.read(p.Refresh()["by_stamp"], "fingerprint", 0)
		harness.Contains(p, p.OK("explain", "by_stamp"), "a replica cannot see")
	})
}
