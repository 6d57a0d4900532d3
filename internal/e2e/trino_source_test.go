//go:build trino

package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tidemark/internal/backends"
	"tidemark/internal/engine"
	"tidemark/internal/project"
	"tidemark/internal/source/sourcetest"
	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
	"tidemark/internal/testkit/sandbox"
	"tidemark/internal/testkit/trinotest"
)

// behindTrino is a PostgreSQL database that is written directly, and read through a catalog of its own.
type behindTrino struct {
	*pgtest.Database
	cluster *trinotest.Cluster
	catalog string
}

func (d behindTrino) URL() string { return d.cluster.URL(d.catalog + "/public") }

// newBehindTrino takes the catalog's further properties as names and values in turn.
func newBehindTrino(t *testing.T, more ...string) behindTrino {
	t.Helper()
	d := behindTrino{pgtest.New(t), trinotest.Shared(t), "pg" + strings.ToLower(rand.Text()[:8])}
	properties := map[string]string{
		"connection-url":  fmt.Sprintf("jdbc:postgresql://127.0.0.1:%d/%s", d.Server.Port, d.Name),
		"connection-user": d.Reader, "connection-password": pgtest.Password,
	}
	for i := 0; i < len(more); i += 2 {
		properties[more[i]] = more[i+1]
	}
	sandbox.Require(t, d.cluster.CreateCatalog(d.catalog, "postgresql", properties))
	t.Cleanup(func() { _, _ = d.cluster.Query("DROP CATALOG " + d.catalog) })
	return d
}

func throughTrino(t *testing.T, setup string, tables ...string) sqlProject[behindTrino] {
	t.Helper()
	t.Parallel()
	return sqlOn(t, newBehindTrino(t), setup, tables...)
}

func TestTrinoSourceConformance(t *testing.T) {
	t.Parallel()
	sourcetest.Run(t, func(t *testing.T) sourcetest.Source {
		db := newBehindTrino(t)
		return sourcetest.Source{Location: db.URL() + "?longest_transaction=0s", Put: sourcetest.BySQL(db.Exec)}
	})
}

func TestTrinoSourceFindsEveryChange(t *testing.T) {
	p := throughTrino(t, `create table t (id int, a text, b text, changed timestamp);
		insert into t select n, 'same', null, '2024-01-01' from generate_series(0, 9999) n;
		create table pairs (a int, b text); insert into pairs values (1, '23'), (12, '3'), (5, null);
		create table bag as select id % 5000 as v from t`,
		"t: {from: db.T, key: [id], cursor: changed}", "bag: {from: db.public.bag}", "pairs: {from: db.pairs, key: [a, b]}",
		"q: {source: db, query: 'select a, count(*) n from t group by a; -- all', key: [a]}")
	p.Refresh()
	// No stamp moves; a value moves to the next column; NULL becomes ''; a delete and a back-dated insert.
	loads := p.step(`update t set a = 'Same' where id = 1; update t set b = a, a = null where id = 2; update t set b = '' where id = 3;
		delete from t where id = 4; insert into t values (-1, 'new', null, '2001-01-01');
		delete from bag where ctid = '(0,8)'; insert into bag values (8)`)
	p.read(loads["t"], "fingerprint", 150)
	p.read(loads["pairs"], "fingerprint", 0)
	p.Counts(loads["t"], 1, 3, 1)
	p.Counts(loads["bag"], 1, 0, 1)
	p.equals("t", "t")
	p.equals("bag", "bag")
	p.equals("pairs", "pairs")
	p.equals("(select a, count(*) from t group by a) q", "q")
}

// The view has other rows at each reading, as if a write fell between any two statements.
func TestTrinoSourceMirrorsOneMoment(t *testing.T) {
	p := throughTrino(t, `create table moving (on_off int); insert into moving values (0);
		create view accounts as with luck as materialized (select (random() * 400)::int * on_off as lucky from moving)
			select n as id, case n when lucky then 100 else 0 end as money from generate_series(-1, 400) n, luck`,
		"accounts: {from: db.accounts, key: [id]}")
	p.Refresh()
	for _, on := range []string{"1", "1", "0"} {
		p.step("update moving set on_off = " + on)
		p.Expect("select count(*), sum(money) from accounts", "402|100")
	}
	p.equals("accounts", "accounts")
}

func TestTrinoSourceLateCommits(t *testing.T) {
	p := throughTrino(t, `create table t (id serial, stamp timestamptz default clock_timestamp(), v int);
		insert into t (v) select 0 from generate_series(1, 100)`)
	p.Define(fmt.Sprintf(`sources: {blind: %q, patient: "%[1]s?longest_transaction=1h"}
tables:
  blind: {from: blind.t, mode: upsert, key: [id], cursor: stamp}
  patient: {from: patient.t, mode: append, cursor: id}`, p.db.URL()))
	late := p.db.Session()
	late.Exec("begin; insert into t (v) values (1)")
	p.step("insert into t (v) values (2)")
	p.step("insert into t (v) values (3)")
	late.Exec("commit")
	for name, load := range p.Refresh() {
		p.read(load, "fingerprint", 5)
		p.Expect("select count(*), sum(v) from "+name, "103|6")
	}
	harness.Contains(p, p.OK("explain", "blind"), "longest_transaction")
}

func TestTrinoSourceCursors(t *testing.T) {
	p := throughTrino(t, `create table t (id serial, stamp timestamptz default clock_timestamp(), naive timestamp default localtimestamp, v int,
			day date generated always as (naive::date) stored);
		insert into t (stamp, naive, v) select s, s, 0 from generate_series(timestamp '2024-01-01', '2024-04-09', '1 day') s;
		insert into t (stamp, naive, v) values ('2099-01-01', '2099-01-01', 0)`)
	const longest = time.Second
	p.define(fmt.Sprint(p.db.URL(), "?longest_transaction=", longest), "by_stamp: {from: db.t, mode: upsert, key: [id], cursor: stamp}",
		"by_naive: {from: db.t, mode: upsert, key: [id], cursor: naive}", "by_day: {from: db.t, mode: upsert, key: [id], cursor: day}",
		"by_id: {from: db.t, mode: append, cursor: id}")
	p.Refresh()
	time.Sleep(longest)
	// Open over one refresh, after which a mark that has yet to wait its time is all that has passed it.
	late := p.db.Session()
	late.Exec("begin; insert into t (v) values (1)")
	p.step("insert into t (v) values (2)")
	late.Exec("commit")
	for name, load := range p.step("insert into t (stamp, naive, v) values ('2024-04-09', '2024-04-09', 4)") {
		p.read(load, "cursor", 5)
		p.Expect("select count(*), sum(v) from "+name, "104|7")
	}
	p.step("insert into t (stamp, naive, v) values (null, null, 8)")
	p.Expect("select sum(v) from by_stamp union all select sum(v) from by_naive", "15", "15")
	p.db.Exec("truncate t restart identity; insert into t (v) values (16)")
	p.method(p.Refresh("by_id")["by_id"], "fingerprint")
	p.Expect("select sum(v) from by_id", "31")
}

func TestTrinoSourceTypes(t *testing.T) {
	p := throughTrino(t, `create table t (id bigint, b bool, s smallint, r real, d float8, n numeric(38,6), free numeric, c char(3), x text, y bytea,
			u uuid, day date, at time, stamp timestamp, zoned timestamptz, span interval, list int[], doc jsonb, "Odd ""name" int);
		insert into t values
			(9223372036854775807, true, -32768, 0.1, 0.1, 0.01233, 0.000000000000000000000001, 'a', e'größe \U0001F600\n''', '\x00ff',
				'f47ac10b-58cc-4372-a567-0e02b2c3d479', '0001-01-01', '12:00:00.000001', '2024-03-31 02:30:00.123456', '2024-10-27 02:30:00.5+02', '1 day', '{1,NULL}', '{"a": [1]}', 1),
			(-1, false, 0, 'NaN', '-0', -99999999999999999999999999999999.999999, 1200, '', repeat('x', 2000000), '',
				null, '9999-12-31', '00:00', '1969-12-31 23:59:59.999999', '1500-03-01 00:00+00', '24 hours', '{}', 'null', 2),
			(0, null, null, '-Infinity', 5e-324, 0, -1.50, null, '', null, null, null, null, null, null, null, null, null, null);
		create table far as select date '0044-03-15 BC' as day, timestamp '12000-02-29 01:02:03.5' as stamp`,
		"t: {from: db.t, key: [id], types: {doc: json}}", "far: {from: db.far}",
		"declared: {from: db.t, key: [free], columns: [free, b, r, n, day, zoned], types: {free: 'decimal(38,24)', b: text, r: double, n: double, day: timestamp, zoned: timestamp}}",
		`own: {source: db, query: "select timestamp '2024-01-01 00:00:00.123456700000' fine, array[1.50] list, interval '2' day span, time '10:00:00+01:00' zoned, null nothing"}`)
	p.Refresh()
	p.Expect(`select id, b, s, r, d, n, free, c, left(x, 9), length(x), y, u, day, "at", stamp, zoned, span, list, doc, "odd ""name" from t`,
		"9223372036854775807|true|-32768|0.1|0.1|0.012330|0.000000000000000000000001|a  |größe 😀\n'|9|\\x00\\xFF|f47ac10b-58cc-4372-a567-0e02b2c3d479|"+
			`0001-01-01|12:00:00.000001|2024-03-31 02:30:00.123456|2024-10-27 00:30:00.5+00|1 day|{1,NULL}|{"a":[1]}|1`,
		"-1|false|0|nan|-0.0|-99999999999999999999999999999999.999999|1200|   |xxxxxxxxx|2000000||NULL|"+
			"9999-12-31|00:00:00|1969-12-31 23:59:59.999999|1500-03-01 00:00:00+00|24:00:00|{}|null|2",
		"0|NULL|NULL|-inf|5e-324|0.000000|-1.50|NULL||0"+strings.Repeat("|NULL", 10))
	p.Expect("from far", "0044-03-15 (BC)|12000-02-29 01:02:03.5")
	p.Expect("from declared where b = 'true'", "0.000000000000000000000001|true|0.10000000149011612|0.01233|0001-01-01 00:00:00|2024-10-27 00:30:00.5")
	p.Expect("from own", "2024-01-01 00:00:00.1234567|[1.50]|2 00:00:00.000|10:00:00+01:00|NULL")
	for _, load := range p.Refresh("t", "declared", "own") { // both sides hash every type alike
		p.read(load, "fingerprint", 0)
	}
}

// The catalog is set up to round numbers, and by default it hides the columns that it has no type for.
func TestTrinoSourceChangesNoValueInSilence(t *testing.T) {
	t.Parallel()
	db := newBehindTrino(t, "decimal-mapping", "allow_overflow", "decimal-default-scale", "2", "decimal-rounding-mode", "HALF_UP")
	p := sqlOn(t, db, `create table t as select 7 as id, 1.234 as free, timestamp 'infinity' as stamp, date 'infinity' as day, time '24:00' as at, json '1.10' as doc`,
		"free: {from: db.t, columns: [free]}", "stamp: {from: db.t, columns: [id, stamp], types: {stamp: text}}", "day: {from: db.t, columns: [day]}",
		"late: {from: db.t, columns: [at]}", "doc: {from: db.t, columns: [doc]}",
		`remedy: {source: db, query: "select * from table(system.query('select stamp::text, day::text, at::text, doc::text from t'))"}`)
	p.Run("refresh").Fails(t, 1, "default scale", "id = 7", "infinite timestamp", "infinite date", "24:00:00", "types: {doc: json}")
	p.Expect("from remedy", "infinity|infinity|24:00:00|1.10")
}

func TestTrinoSourceKeysThatMerge(t *testing.T) {
	p := throughTrino(t, "create table t as select n::text as id, 'v' as v from generate_series(0, 20) n", "t: {from: db.t, key: [id], types: {id: bigint}}")
	p.Refresh()
	p.read(p.step("update t set v = 'new' where id = '10'")["t"], "fingerprint", 1)
	p.db.Exec("insert into t values ('01', 'other')")
	p.Run("refresh").Fails(t, 1, "id = 1")
}

func TestTrinoSourceWideTable(t *testing.T) {
	columns := "n as id"
	for i := range 130 {
		columns += fmt.Sprintf(", n::text as c%d", i)
	}
	p := throughTrino(t, "create table t as select "+columns+" from generate_series(1, 3) n", "t: {from: db.t, key: [id]}")
	p.Refresh()
	load := p.step("update t set c129 = 'new' where id = 2")["t"]
	p.read(load, "fingerprint", 1)
	p.Counts(load, 0, 1, 0)
}

func TestTrinoSourceCriteriaBackfillVerifyAndPrune(t *testing.T) {
	p := throughTrino(t, "create table t as select n as id, n::numeric as amount, date '2024-01-01' + n as day from generate_series(1, 100) n")
	p.Define(fmt.Sprintf(`sources: {db: %q}
tables:
  kept: {from: db.t, key: [id], mode: upsert, types: {amount: int}, criteria: later}
  pieces: {from: db.t, key: [id], types: {amount: int}}
criteria:
  later:
    conditions:
      - {column: amount, operator: ">", value: [9]}
      - {column: id, operator: not in, value: [10, 11]}
      - day between '2024-01-01' and '2024-03-01' and date_format(day, '%%Y') = '2024' -- to the 60th
`, p.db.URL()))
	p.OK("backfill", "pieces", "--by", "day", "--step", "60")
	p.equals("t", "pieces")
	p.Counts(p.Refresh("kept")["kept"], 49, 0, 0)
	p.db.Exec("delete from t where id = 20; update t set amount = 1 where id = 21; update t set amount = 200 where id = 22")
	expectVerdicts(p.Project, "pieces:0/0/0/3", 0, "pieces")
	p.Counts(p.Refresh("pieces", "--where", "id < 22")["pieces"], 0, 1, 1)
	p.Counts(p.Refresh("kept")["kept"], 0, 1, 1)
	p.OK("prune", "kept")
	p.Expect("select count(*) from kept", "47")

	e, err := engine.New(p.Dir, backends.All())
	p.Must(err)
	counted, err := e.Count(t.Context(), engine.CountRequest{Object: "pieces", Conditions: []project.Condition{{Column: "id", Operator: "<", Value: []string{"10"}}}})
	if p.Must(err); counted.Rows != 9 || counted.Total != 99 {
		t.Errorf("a criteria's preview counted %+v", counted)
	}
}

func TestTrinoSourceErrors(t *testing.T) {
	p := throughTrino(t, "create table orders (id int); insert into orders values (1); create table hidden (id int)")
	p.db.Exec("revoke select on hidden from " + p.db.Reader)
	p.Define(fmt.Sprintf(`sources: {db: %q, bare: %q, none: %q}
tables:
  a: {from: db.order}
  b: {from: bare.orders}
  c: {from: none.orders}
  d: {from: db.hidden}
  e: {source: db, query: delete from orders}
  f: {from: db.orders, capture: log}
`, p.db.URL(), p.db.cluster.URL(p.db.catalog), p.db.cluster.URL("nowhere/public")))
	result := p.Run("check")
	harness.Contains(t, result.Stdout+result.Stderr, `did you mean "orders"`, "no schema is named", "SHOW CATALOGS", "permission denied", "one SELECT", "remove `capture`")
}

func TestTrinoSourceLostConnectionIsRetried(t *testing.T) {
	p := throughTrino(t, "create table t as select 1 as id")
	var posts atomic.Int32
	cluster := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", p.db.cluster.Address() }}
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && posts.Add(1) == 3 { // the one that reads the rows
			panic(http.ErrAbortHandler)
		}
		cluster.ServeHTTP(w, r)
	}))
	defer balancer.Close()
	p.define(strings.Replace(p.db.URL(), p.db.cluster.Address(), balancer.Listener.Addr().String(), 1), "t: {from: db.t}")
	p.noted(p.Refresh()["t"], "tried again")
	p.equals("t", "t")
}

func TestTrinoSourceWithToken(t *testing.T) {
	db, p := newBehindTrino(t), harness.New(t, "")
	db.Exec("create table orders as select 1 as id")
	token := db.cluster.Token("bob", time.Now().Add(time.Hour))
	said := p.OK("init", "--source", fmt.Sprintf("trino://%s/%s?token=%s&ca=%s", db.cluster.SecureAddress(), db.catalog, token, db.cluster.Certificate()))
	written := p.Read(project.FileName)
	if strings.Contains(said+written, token) {
		t.Errorf("the token is in:\n%s%s", said, written)
	}
	variable := strings.ToUpper(db.catalog) + "_TOKEN"
	t.Setenv(variable, token+"x")
	if result := p.Run("refresh"); result.Code != 1 || !strings.Contains(result.Stderr, "`token`") || strings.Contains(result.Stderr, token) {
		t.Errorf("with a wrong token: %+v", result)
	}
	t.Setenv(variable, token)
	p.Counts(p.Refresh()["orders"], 1, 0, 0)
}
