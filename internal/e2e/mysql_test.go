package e2e

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"tidemark/internal/source/sourcetest"
	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/mysqltest"
	"tidemark/internal/testkit/sandbox"
)

type myProject = sqlProject[*mysqltest.Database]

func newMySQL(t *testing.T, setup string, tables ...string) myProject {
	t.Helper()
	t.Parallel()
	return sqlOn(t, mysqltest.New(t), setup, tables...)
}

// numbers is a FROM item with the column n, from 0 to 10^digits-1.
func numbers(digits int) string {
	sum, from := "0", ""
	for i := range digits {
		sum = fmt.Sprintf("(%s) * 10 + d%d.n", sum, i)
		from += fmt.Sprintf(", (select 0 n union select 1 union select 2 union select 3 union select 4 "+
			"union select 5 union select 6 union select 7 union select 8 union select 9) d%d", i)
	}
	return "(select " + sum + " n from " + from[1:] + ") numbers"
}

func TestMySQLConformance(t *testing.T) {
	t.Parallel()
	sourcetest.Run(t, func(t *testing.T) sourcetest.Source {
		db := mysqltest.New(t)
		return sourcetest.Source{Location: db.URL(), Put: sourcetest.BySQL(db.Exec, "VARCHAR", "VARCHAR(40)", "TIMESTAMP", "DATETIME")}
	})
}

func TestMySQLMirrorFindsEveryChange(t *testing.T) {
	p := newMySQL(t, `create table t (id int primary key, a varchar(20), b varchar(20), changed datetime);
		insert into t select n, 'plumless', null, '2024-01-01' from `+numbers(4)+`;
		create table bag as select id % 5000 as v, a from t; create table plain engine = MyISAM as select * from t;
		create view v as select id, a, b from t`,
		"t: {from: db.t, cursor: changed}", "bag: {from: db.bag}", "plain: {from: db.plain, key: [id]}", "v: {from: db.V, key: [id]}",
		"q: {source: db, query: 'select a, count(*) n, sum(id) total from t group by a; -- all', key: [a]}")
	p.Refresh()
	for _, load := range p.Refresh() {
		p.read(load, "fingerprint", 0)
	}
	// The same CRC32; a value that moves to the next column; NULL and ''; a delete and a back-dated insert.
	loads := p.step(`update t set a = 'buckeroo' where id = 1; update t set b = a, a = null where id = 2; update t set b = '' where id = 3;
		delete from t where id = 4; insert into t values (-1, 'new', null, '2001-01-01');
		delete from bag where v = 7 limit 1; insert into bag values (8, 'plumless');
		update plain set a = 'Plumless' where id = 9`)
	p.Counts(loads["t"], 1, 3, 1)
	p.Counts(loads["bag"], 1, 0, 1)
	p.Counts(loads["plain"], 0, 1, 0)
	for _, name := range []string{"t", "bag", "plain", "v"} {
		p.read(loads[name], "fingerprint", 200)
		p.equals(name, name)
	}
	p.equals("(select a, count(*), sum(id) from t group by a) q", "q")
	harness.Contains(p, p.OK("explain", "t"), "a mirror does not rely on its cursor", "SHA2(")
}

func TestMySQLKeysUnderCollations(t *testing.T) {
	p := newMySQL(t, `create table folded (k varchar(9) primary key, v int); insert into folded values ('a', 1), ('é', 2), ('c', 3);
		create table loose (k varchar(9), v int); insert into loose values ('a', 1), ('A', 1), ('a ', 1), (null, 1);
		create table pairs (a int, b int, primary key (a, b)); insert into pairs values (1, 23), (12, 3)`,
		"folded: {from: db.folded}", "loose: {from: db.loose, key: [k]}", "bag: {from: db.loose}", "pairs: {from: db.pairs}")
	for _, change := range []string{
		"do 0",
		"update folded set k = 'A' where v = 1; update folded set k = 'e' where v = 2; update folded set k = 'c ' where v = 3",
		"delete from loose where cast(k as binary) = 'A'; update loose set v = 2 where length(k) = 2; delete from pairs where a = 1",
	} {
		p.step(change)
		p.equals("folded", "folded")
		p.equals("loose", "loose", "bag")
		p.equals("pairs", "pairs")
	}
	p.db.Exec("insert into loose values ('a', 5)")
	p.Run("refresh").Fails(t, 1, "loose", "k = 'a'")
}

func TestMySQLCriteriaBackfillAndVerify(t *testing.T) {
	p := newMySQL(t, "create table `odd ``name` (id int primary key, `the note` text, day date);"+
		"insert into `odd ``name` select n, concat('a\\\\', n % 2), date '2024-01-01' + interval n day from "+numbers(2))
	p.Define(fmt.Sprintf(`sources: {db: %q}
tables:
  some: {from: "db.odd `+"`"+`name", criteria: odd}
  pieces: {from: "db.odd `+"`"+`name"}
criteria:
  odd: {conditions: ["id %% 2 = 1 # odd", "day < curdate()"]}
`, p.db.URL()))
	p.OK("backfill", "pieces", "--by", "day", "--step", "30")
	p.equals("`odd ``name`", "pieces")
	p.Counts(p.Refresh()["some"], 50, 0, 0)
	p.db.Exec("update `odd ``name` set `the note` = 'b' where id < 4")
	expectVerdicts(p.Project, "pieces:0/0/0/4 some:0/0/0/2", 0)
	p.Counts(p.Refresh("pieces", "--where", "id = 0")["pieces"], 0, 1, 0)
	p.Run("refresh", "pieces", "--where", "idd = 1").Fails(t, 1, "in the condition", "idd")
	p.Refresh()
	p.equals("`odd ``name`", "pieces")
	p.equals("`odd ``name` where id % 2", "\"some\"")
}

// transfers moves money between the rows of two tables until the function returned is called.
func transfers(t *testing.T, exec func(string) error, accounts int) (stop func()) {
	done, running := make(chan struct{}), new(sync.WaitGroup)
	running.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-done:
				return
			default:
			}
			err := exec(fmt.Sprintf("begin; update a set money = money - 2 where id = %d; update a set money = money + 1 where id = %d; "+
				"update b set money = money + 1; commit", i*7919%accounts, accounts-1-i%100))
			if err != nil {
				t.Error(err)
				return
			}
		}
	})
	return func() { close(done); running.Wait() }
}

const totalMoney = "select (select sum(money) from a) + (select sum(money) from b), (select count(*) from a)"

func TestMySQLReadsOneStateInParallel(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string][]string{"quiet": nil, "logged": {"log-bin=binlog", "loose-gtid-mode=ON", "loose-enforce-gtid-consistency=ON"}} {
		t.Run(name, func(t *testing.T) {
			key := map[string]string{"quiet": "id", "logged": "code"}[name]
			p := sqlOn(t, mysqltest.Start(t, settings...).NewDatabase(t), `create table b (money int); insert into b values (0);
				create table a (id int unique, code varchar(9), money int, pad text, primary key (`+key+`));
				insert into a select n, concat(elt(1 + n % 3, 'a', 'B', 'é'), n), 0, repeat('x', 2500) from `+numbers(4)+`; analyze table a`,
				"a: {from: db.a, columns: [id, code, money]}", "b: {from: db.b}")
			p.db.Exec("set global log_output = 'table', general_log = on")
			p.Refresh()
			p.db.Exec("set global general_log = off")
			p.equals("(select id, code, money from a) a", "a")
			readers := p.db.Value("select count(distinct thread_id) from mysql.general_log where argument like 'SELECT 1 FROM %`a` t LIMIT 0'")
			if provable := p.db.Server.MariaDB || settings != nil; provable == (readers == "1") && runtime.GOMAXPROCS(0) > 1 {
				t.Errorf("%s connections read the table", readers)
			}

			writer := p.db.Session()
			defer transfers(t, func(sql string) error { _, err := writer.Pool.Exec(sql); return err }, 10000)()
			for _, args := range [][]string{{"--full"}, nil, {"--full"}, nil} {
				p.Refresh(args...)
				p.Expect(totalMoney, "0|10000")
			}
		})
	}
}

func TestMySQLErrors(t *testing.T) {
	p := newMySQL(t, "create table orders (id int primary key); create table held (id int); insert into orders values (1)")
	url, orders := p.db.URL(), "orders: {from: db.orders}"
	fails := func(url, table string, code int, parts ...string) {
		t.Helper()
		p.define(url, table)
		result := p.Run("refresh")
		if result.Fails(t, code, parts...); strings.Contains(result.Stdout+result.Stderr, "s3cret") {
			t.Errorf("the password shows in %s", result.Stderr)
		}
	}
	fails(strings.Replace(url, "s3cret", "s3cret2", 1), orders, 1, "refused", "user and password")
	fails(strings.Replace(url, "s3cret", "1/s3cret", 1), orders, 2, "not valid", "%2F")
	fails(strings.Replace(url, "s3cret", "1?s3cret", 1), orders, 2, "not valid")
	fails(url+"x", orders, 1, "database's name")
	fails(url+"?multiStatements=true", orders, 2, "multiStatements", "not known")
	fails(url+"?ssl-mode=verify_identity", orders, 1, "ssl_mode")
	fails(url, "orders: {from: db.order}", 1, `did you mean "orders"`)
	fails(url, "orders: {source: db, query: 'select 1; delete from orders'}", 1, "in `query`")
	fails(url, "orders: {source: db, query: 'delete from orders'}", 1, "`query`")
	fails(url, "orders: {source: db, query: 'select user from mysql.user'}", 1, "GRANT SELECT", p.db.Reader)

	// A table that is locked or absent holds back no other.
	p.db.Session().Exec("lock table held write")
	fails(url+"?lock_timeout=1", "held: {from: db.held}\n  absent: {from: db.absent}\n  "+orders, 1, "exclusive lock", "absent")
	p.Expect("from orders", "1")

	login, _, _ := strings.Cut(strings.Replace(url, "mysql:", "mariadb:", 1), "@")
	p.define(login+"@/?socket="+p.db.Server.Socket(), "orders: {from: db."+p.db.Name+".orders}")
	p.OK("check")
}

func TestMySQLLostConnectionIsRetried(t *testing.T) {
	p := newMySQL(t, "create table t (id int primary key); insert into t values (1)", "t: {from: db.t}")
	holder := p.db.Session()
	holder.Exec("lock table t write")
	result := make(chan harness.Result)
	go func() { result <- p.Run("refresh") }()
	var waiting [][]string
	sandbox.Await(t, "the reader", func() bool {
		waiting = p.db.Rows("select id from information_schema.processlist where state like '%metadata lock' and user = '" + p.db.Reader + "'")
		return waiting != nil
	})
	holder.Exec("kill " + waiting[0][0] + "; unlock tables")
	(<-result).Fails(t, 0)
	p.Expect("from t", "1")
}

func TestMySQLTableSwappedUnderTheSnapshot(t *testing.T) {
	t.Parallel()
	p := sqlOn(t, mysqltest.Start(t).NewDatabase(t), "create table t (id int primary key); create table next like t; insert into next values (1)", "t: {from: db.t}")
	holder, filler := p.db.Session(), p.db.Session()
	holder.Exec("begin; select * from t")
	filler.Exec("begin; insert into next values (2)")
	waiting := func(n string) {
		sandbox.Await(t, "a lock", func() bool {
			return p.db.Value("select count(*) from information_schema.processlist where state like '%metadata lock'") == n
		})
	}
	var running sync.WaitGroup
	running.Go(func() { p.db.Exec("alter table t comment 'holds readers back'") })
	waiting("1")
	running.Go(func() { p.Run("refresh") })
	waiting("2")
	filler.Exec("commit")
	running.Go(func() { p.db.Exec("rename table t to old, next to t") })
	waiting("3")
	holder.Exec("commit")
	running.Wait()
	if rows := p.Rows("from t"); len(rows) == 1 {
		t.Errorf("the mart holds %v, which t never did", rows)
	}
}
