package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

// randomWriter changes only rows of its own, so that writers never wait for each other.
type randomWriter struct {
	*pgtest.Session
	id   int
	open bool
}

func (w *randomWriter) act(random *rand.Rand) {
	key := func() int { return random.IntN(15)*10 + w.id }
	value := []string{"'a'", "'b'", "''", "null"}[random.IntN(4)]
	stamp := []string{"now()", "now()", "clock_timestamp()", "null", "'2099-01-01'"}[random.IntN(5)]
	a, b := key(), key()
	change := []string{
		fmt.Sprintf("insert into TABLE values (%d, %s, %s) on conflict (id) do update set v = excluded.v, at = excluded.at", a, value, stamp),
		fmt.Sprintf("update TABLE set v = %s, at = %s where id in (%d, %d)", value, stamp, a, b),
		fmt.Sprintf("delete from TABLE where id = %d", a),
		fmt.Sprintf("update TABLE set id = %d, at = %s where id = %d and not exists (select from TABLE where id = %[1]d)", a, stamp, b),
	}[random.IntN(6)%4]
	sql := fmt.Sprintf("%s; %s; insert into log (v, at) values (%s, %s)",
		strings.ReplaceAll(change, "TABLE", "t"), strings.ReplaceAll(change, "TABLE", "parted"), value, stamp)
	switch dice := random.IntN(20); {
	case !w.open && dice < 8:
		sql, w.open = "begin", true
	case !w.open:
	case dice < 3:
		sql = "savepoint s;" + sql + "; rollback to s"
	case dice < 9:
		sql = "savepoint s;" + sql + "; release s"
	case dice >= 20-2*w.id-1: // the first writer's transactions span several refreshes
		sql, w.open = []string{"commit", "commit", "rollback"}[random.IntN(3)], false
	}
	w.Exec(sql)
}

func TestPostgresRandomTransactions(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			randomTransactions(t, pgtest.New(t), seed, "")
		})
	}
}

// randomTransactions gives the tables this capture, if any, and now and then makes it fall back.
func randomTransactions(t *testing.T, db *pgtest.Database, seed uint64, capture string) {
	tables := []string{
		"mirror: {from: pg.t, cursor: at}", "parted: {from: pg.parted}", "viewed: {from: pg.w, key: [id]}",
		"bag: {from: pg.t, columns: [v]}", "parted_bag: {from: pg.parted, columns: [v]}", "query_bag: {source: pg, query: select v from t}",
		"up: {from: pg.t, mode: upsert}", "up_cursor: {from: pg.t, mode: upsert, cursor: at}", "up_view: {from: pg.w, mode: upsert, key: [id], cursor: at}",
		"up_parted: {from: pg.parted, mode: upsert, cursor: at, columns: [id, v]}",
		"log: {from: pg.log, mode: append, cursor: id}", "log_view: {from: pg.entries, mode: append, cursor: at}",
		"log_bag: {from: pg.log, mode: append, columns: [v]}", "log_cursor: {from: pg.log, mode: append, columns: [v], cursor: at}",
	}
	p := pgOn(t, db, `create table t (id int primary key, v text, at timestamptz); create index on t (at); create view w as table t;
				create table parted (like t including all) partition by range (id);
				create table low partition of parted for values from (minvalue) to (70); create table high partition of parted default;
				insert into t values (-1); insert into parted values (-1);
				create table log (id serial primary key, v text, at timestamptz); create view entries as table log`, tables...)
	captured := slices.Clone(tables)
	for i, table := range tables {
		if !strings.Contains(table, "view") && !strings.Contains(table, "query") {
			captured[i] = strings.Replace(table, "}", ", capture: "+capture+"}", 1)
		}
	}
	if capture != "" {
		p.define(db.AdminURL(), captured...)
		p.OK("capture", "install")
	}
	random := rand.New(rand.NewPCG(seed, 0))
	var writers []*randomWriter
	for id := range 4 {
		writers = append(writers, &randomWriter{Session: p.db.Session(), id: id})
	}
	kept, methods := map[string]string{}, map[string]bool{}
	for round := range 12 {
		for range 25 {
			writers[random.IntN(len(writers))].act(random)
		}
		if round%4 == 3 {
			p.db.Exec("vacuum (freeze, skip_locked) t, parted, log")
		}
		if capture != "" {
			p.define(db.AdminURL(), map[bool][]string{true: captured, false: tables}[round != 7]...)
			p.Run("refresh", "bag", "log_bag") // these are then ahead of the others
		}
		for _, load := range p.Refresh() {
			methods[load.Method] = true
		}
		var want, selects []string
		expect := func(rows []string, columns string, names ...string) {
			for _, name := range names {
				selects = append(selects, fmt.Sprintf("select concat_ws('|', '%s', %s) from %[1]s", name, columns))
				for _, row := range rows {
					want = append(want, name+"|"+row)
				}
			}
		}
		const v, all = "coalesce(v, 'NULL')", "id, coalesce(v, 'NULL'), coalesce(\"at\"::varchar, 'NULL')"
		source := func(sql string) []string { return harness.Lines(p.db.Rows(sql)) }
		for _, row := range source("table t") {
			id, _, _ := strings.Cut(row, "|")
			kept[id] = row
		}
		var keptValues []string
		for _, row := range kept {
			keptValues = append(keptValues, row[:strings.LastIndex(row, "|")])
		}
		expect(source("table t"), all, "mirror", "viewed")
		expect(source("table parted"), all, "parted")
		expect(source("select v from t"), v, "bag", "parted_bag", "query_bag")
		expect(slices.Collect(maps.Values(kept)), all, "up", "up_cursor", "up_view")
		expect(keptValues, "id, "+v, "up_parted")
		expect(source("table log"), all, "log", "log_view")
		expect(source("select v from log"), v, "log_bag", "log_cursor")
		p.Expect(strings.Join(selects, " union all "), want...)
	}
	if !methods[cmp.Or(capture, "cursor")] || !methods["xmin"] || !methods["fingerprint"] {
		t.Errorf("only these methods were used: %v", methods)
	}
}
