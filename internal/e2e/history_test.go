package e2e

import (
	"fmt"
	"testing"

	"tidemark/internal/testkit/harness"
)

type customers struct{ *harness.Project }

func newCustomers(t *testing.T, dimension string) customers {
	t.Parallel()
	c := customers{harness.New(t, "")}
	c.define(dimension)
	return c
}

func (c customers) define(dimension string) {
	c.Define(`tables:
  customers: {file: customers.csv, allow_empty: true, types: {id: int, city: text, phone: text, changed: timestamp}}
entities:
  dim: {` + dimension + "}\n")
}

func (c customers) load(rows string, args ...string) {
	c.Helper()
	c.Write("customers.csv", "id,city,phone,changed\n"+rows)
	c.Refresh(args...)
}

const everyColumn = "sql: from customers, key: [id], "

func TestHistoryOfOneKey(t *testing.T) {
	c := newCustomers(t, everyColumn+"history: true")
	c.load("1,,,\n")
	c.load("1,x,,\n")
	c.load("1,x,,\n")
	c.Expect("select surrogate_key, city, is_current, valid_from = '1900-01-01', valid_to is null from dim", "1|NULL|false|true|false", "2|x|true|false|true")
	c.Expect("select min(valid_to) = max(valid_from) from dim", "true")
	c.load("")
	c.Expect("select count(*) from dim where is_current or valid_to is null", "0")
	c.load("1,x,,\n")
	c.Expect("select surrogate_key, is_current, valid_from > lag(valid_to) over (order by surrogate_key) from dim", "1|false|NULL", "2|false|false", "3|true|true")
}

func TestHistoryByTrackAndTime(t *testing.T) {
	c := newCustomers(t, everyColumn+`history: {track: [city], time: changed}}
  facts: {sql: "select day, city from (values (date '2024-01-15'), (date '2024-03-15')) f(day)
    join dim on id = 1 and day >= valid_from and (day < valid_to or valid_to is null)"`)
	c.load("1,Oslo,11,2024-01-01\n")
	c.load("1,Oslo,22,2024-02-01\n")
	c.Expect("select surrogate_key, phone from dim", "1|22")
	c.load("1,Bern,33,2024-03-01\n")
	c.Expect("select city, phone, valid_from, valid_to from dim", "Oslo|22|1900-01-01 00:00:00|2024-03-01 00:00:00", "Bern|33|2024-03-01 00:00:00|NULL")
	c.Expect("from facts", "2024-01-15|Oslo", "2024-03-15|Bern")
	c.load("1,Rome,33,2023-01-01\n") // a stamp that goes back cannot date the change
	c.Expect("select valid_from > '2026-01-01' from dim where is_current", "true")
}

func TestHistorySurvivesRebuildsAndNewColumns(t *testing.T) {
	c := newCustomers(t, "sql: 'select id, city from customers', key: [id], history: true, loaded_at: loaded")
	c.load("1,Oslo,11,\n")
	c.load("1,Bern,22,\n")
	c.load("1,Bern,22,\n", "--full")
	c.define("sql: 'select id::bigint as id, city, phone from customers', key: [id], history: true, loaded_at: loaded")
	c.Refresh()
	c.Expect("select surrogate_key, city, phone, loaded is not null from dim", "1|Oslo|NULL|true", "2|Bern|22|true")
	c.define("sql: 'select id, phone from customers', key: [id], history: true")
	c.load("1,Bern,33,\n")
	c.Expect("select surrogate_key, city, phone from dim", "1|Oslo|NULL", "2|Bern|22", "3|NULL|33")

	for definition, message := range map[string]string{
		"sql: 'select id, phone from customers', key: [id]":                           "set `history` again",
		"sql: 'select id, phone from customers', key: [phone], history: true":         "set `key` back",
		"sql: 'select id, phone, 1 as city from customers', key: [id], history: true": "which INTEGER cannot hold",
	} {
		c.define(definition)
		c.Run("refresh", "--full").Fails(t, 1, message)
	}
	c.Expect("select count(*) from dim", "3")
}

func TestAnotherTypeAloneOpensNoVersion(t *testing.T) {
	t.Parallel()
	p := harness.New(t, "tables: {t: {file: t.csv}}\nentities: {dim: {sql: from t, key: [id], history: true}}")
	for _, rows := range []string{"1,3\n2,1\n", "1,3\n2,1.4\n", "1,3\n2,x\n"} {
		p.Write("t.csv", "id,v\n"+rows)
		p.Refresh()
	}
	p.Expect("select id, v from dim", "1|3", "2|1.0", "2|1.4", "2|x")
}

func TestRandomHistoryRecordsEveryStateSeen(t *testing.T) {
	t.Parallel()
	for _, seed := range harness.Seeds(1) {
		w := newWorld(harness.New(t, worldTables+"entities:\n  dim: {sql: 'select a.id, a.k, a.v, (select count(*) from b where b.k = a.k) as n from a', key: [id], history: {track: [k, n]}}\n"), seed)
		seen := map[string][]string{} // the tracked columns, by the time of the refresh
		for range 10 {
			w.Refresh("a", "b")
			w.change()
			w.Refresh()
			seen[w.Rows("select max(started_at)::timestamp from _tidemark.batches")[0]] = w.Rows("select id, k, (select count(*) from b where b.k = a.k) from a")
			w.Expect("select id, k, v from dim where is_current", w.Rows("select id, k, v from a")...)
		}
		w.Expect("select count(*) - count(distinct surrogate_key) from dim", "0")
		w.Expect("from dim qualify valid_to <= valid_from or valid_from < lag(coalesce(valid_to, 'infinity')) over (partition by id order by surrogate_key)")
		for moment, rows := range seen {
			// A first version is valid from 1900, before its key was ever seen.
			w.Expect(fmt.Sprintf("select id, k, n from dim where valid_from <= '%s' and coalesce(valid_to > '%[1]s', true) and id <= %d", moment, highestID(rows)), rows...)
		}
	}
}

func highestID(rows []string) (highest int) {
	for _, row := range rows {
		var id int
		_, _ = fmt.Sscanf(row, "%d|", &id)
		highest = max(highest, id)
	}
	return highest
}
