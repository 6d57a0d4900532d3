//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"tidemark/internal/publish"
	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

var databases = []string{"postgres", "mysql"}

func (o published) exec(sql string) {
	for _, t := range o.targets {
		t.exec(sql)
	}
}

func TestForeignTableIsNeverOverwritten(t *testing.T) {
	o := newPublished(t, databases...)
	for range 2 { // before Tidemark has a table of that name, and in place of one
		o.exec("drop table if exists t")
		o.exec("create table t (id int)")
		o.exec("insert into t values (42)")
		for _, command := range [][]string{{"refresh"}, {"check"}, {"publish", "--full"}} {
			if result := o.Run(command...); result.Code != 1 || strings.Count(result.Stderr, "that Tidemark did not create") != len(o.targets) {
				t.Errorf("%v: %+v", command, result)
			}
		}
		for _, target := range o.targets {
			if rows := harness.Lines(target.rows("t", []string{"id"})); !slices.Equal(rows, []string{"42"}) {
				t.Errorf("%s holds %v", target.name, rows)
			}
		}
		o.exec("drop table t")
		o.Refresh()
		o.equal("t", "id", "k", "v")
	}
}

func TestDatabaseTakesAllObjectsOrNone(t *testing.T) {
	o := newPublished(t, databases...)
	const entity = "\nentities: {v: {key: [id], sql: \"select id, case when id = 4 then date '5000-01-01 (BC)' end as k from t\"}}"
	o.define(publishedTable+entity, "t", "v")
	o.Refresh()
	o.Write("t.csv", "id,k,v\n1,1,a\n4,1,refused\n")
	for _, command := range [][]string{{"refresh"}, {"publish", "--full"}} {
		o.Run(command...).Fails(t, 1, "publish postgres: v:", "publish mysql: v:")
		for _, target := range o.targets {
			if rows := sortedLines(target.rows("t", []string{"id"})); !slices.Equal(rows, []string{"1", "2", "3"}) {
				t.Errorf("%s holds %v", target.name, rows)
			}
		}
	}
	o.Write("t.csv", "id,k,v\n1,1,a\n5,1,e\n")
	o.sends("t", publish.Incremental, "refresh")
	o.equal("t", "id", "k", "v")
}

// The server stops reading long before the last row has been sent.
func TestPostgresNamesARefusedRowAmongMany(t *testing.T) {
	t.Parallel()
	o := publishing(harness.New(t, ""), "postgres")
	o.define("entities: {v: {key: [id], sql: \"select range as id, if(range = 130000, chr(0), md5(range::text)) as k from range(600000)\"}}", "v")
	o.Run("refresh").Fails(t, 1, `the column "k" of the row (id = 130000)`)
}

func TestKeysStayApart(t *testing.T) {
	t.Parallel()
	o := publishing(harness.New(t, ""), databases...)
	o.define(`tables: {t: {file: t.csv, key: [id]}}
entities: {v: {key: [k, n], indexes: [[v], [v, k]], sql: "select replace(k, '_', ' ') as k, 1 as n, v from t"}}`, "v")
	rows := "id,k,v\n1,a,x\n2,A,x\n3,a_,x\n4,á,x\n5,😀,x\n6,😁,x\n"
	for _, step := range []struct {
		added  string
		method publish.Method
	}{{"", publish.Full}, {"7,,x\n", publish.Full}, {"8," + strings.Repeat("long", 300) + ",x\n", ""}} {
		rows += step.added
		o.Write("t.csv", rows)
		if step.method == "" { // too long for MySQL's index alone
			o.Refresh()
		} else {
			o.sends("v", step.method, "refresh")
		}
		o.equal("v", "k", "n", "v")
		o.Write("t.csv", strings.NewReplacer("2,A,x\n", "", "1,a,x", "1,a,y", ",,x", ",,y", "long,x", "long,y").Replace(rows))
		o.sends("v", publish.Incremental, "refresh")
		o.equal("v", "k", "n", "v")
	}
}

// Beyond the rows that a refresh looks at, a change that does not fit tells, and so does the count of `publish`.
func TestLargeTargetThatLostRowsIsRefilled(t *testing.T) {
	t.Parallel()
	o := publishing(harness.New(t, ""), databases...)
	o.Write("t.csv", "k\n1\n")
	o.define("tables: {t: {file: t.csv}}\nentities: {v: {key: [id], sql: 'select range as id, if(range = 20500, k, 0) as k from t, range(21000)'}}", "v")
	o.Refresh()
	o.exec("delete from v where id = 20900")
	o.sends("v", publish.Full, "publish")
	o.exec("delete from v where id = 20500")
	o.Write("t.csv", "k\n2\n")
	o.sends("v", publish.Full, "refresh")
	o.equal("v", "id", "k")
}

func TestNamesThatADatabaseWouldCutAreRefused(t *testing.T) {
	o := newPublished(t, databases...)
	o.Write("t.csv", "id,k,"+strings.Repeat("n", 65)+"\n1,1,1\n")
	o.Run("check").Fails(t, 1, "limit of 63 bytes", "allows 64 characters")
	const odd = "a`b\"c'd%s\\"
	o.Write("t.csv", "id,k,\""+strings.ReplaceAll(odd, `"`, `""`)+"\"\n1,1,1\n2,2,2\n")
	o.Refresh()
	o.Write("t.csv", "id,k,\""+strings.ReplaceAll(odd, `"`, `""`)+"\"\n1,1,7\n")
	o.sends("t", publish.Incremental, "refresh")
	o.equal("t", "id", odd)
}

func TestPostgresTableKeepsItsViewsAndGetsKeysAndIndexes(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	const yaml = "tables: {t: {file: t.csv, key: [id], indexes: [[v]]}}\npublish: {dw: {to: %q, schema: Marts, objects: [t]}}"
	p := harness.New(t, fmt.Sprintf(yaml, db.URL()))
	p.Write("t.csv", "id,v,amount\n1,a,1.50\n")
	result := p.Run("refresh")
	if result.Fails(t, 1, `GRANT USAGE, CREATE ON SCHEMA "Marts"`); strings.Contains(result.Stderr+p.OK("status", "--json")+p.OK("log", "--json"), pgtest.Password) {
		t.Error("the password is shown")
	}
	p.Define(fmt.Sprintf(yaml, db.AdminURL()))
	p.Refresh()
	db.Exec(`create view report as select id, v from "Marts".t; comment on table "Marts".t is 'ours'`)
	p.Write("t.csv", "id,v,amount,day\n1,a,1.50,2024-01-01\n2,b,2.25,\n")
	p.Refresh()
	got := db.Value(`select concat_ws('|', (select count(*) from report), (select string_agg(data_type, ',' order by ordinal_position) from information_schema.columns where table_name = 't'),
		(select string_agg(regexp_replace(indexdef, ' INDEX.*btree', ''), ',' order by indexname) from pg_indexes where tablename = 't'))`)
	if want := "2|bigint,text,numeric,date|CREATE (v),CREATE UNIQUE (id)"; got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}
