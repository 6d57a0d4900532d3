//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
	"tidemark/internal/testkit/harness"
)

const backfilled = `create table t (id bigint primary key, day date, v int);
	insert into t select i, case when i % 50 > 0 then date '2020-01-01' + i end, 0 from generate_series(1, 400) i;
	insert into t values (9000000000000, 'infinity', 0)`

func TestBackfillEndsFreshAndIncremental(t *testing.T) {
	p := newPG(t, backfilled, "by_id: {from: pg.t}", "by_day: {from: pg.t}", "source: {from: pg.t}\nentities: {e: {sql: from source, key: [id]}}")
	p.Run("backfill", "by_id", "--by", "idd", "--step", "1").Fails(t, 2, `did you mean "id"?`)
	p.Run("backfill", "by_id", "--by", "id", "--step", "0").Fails(t, 2, "above zero")
	p.Run("backfill", "by_day", "--by", "day", "--step", "often").Fails(t, 2, "give a span")
	p.Run("backfill", "by_day", "--by", "day", "--step", "12h").Fails(t, 2, "no finer than day")
	for name, args := range map[string][]string{"by_id": {"id", "100"}, "by_day": {"day", "3mo"}, "e": {"day", "26w"}} {
		p.OK("backfill", name, "--by", args[0], "--step", args[1])
		p.equals("t", name)
		if batches := len(harness.JSON[[]mart.Record](p.Project, "log", name)); batches < 5 || batches > 12 || p.Status()[name] != engine.Fresh {
			t.Errorf("%s took %d batches, and is %s", name, batches, p.Status()[name])
		}
	}
	loads := p.step("update t set v = 1 where id = 7")
	p.read(loads["by_id"], "xmin", 1)
	p.method(loads["e"], "incremental")
}

func TestSubsetUnderOtherCriteriaDoesNotHideThemFromABackfill(t *testing.T) {
	const table = "u: {from: pg.t, mode: upsert, cursor: at, criteria: c}\ncriteria: {c: ['%s']}"
	p := newPG(t, "create table t (id int primary key, v int, at int); insert into t values (1, 1, 1), (2, 2, 2), (3, 1, 3), (4, 0, 4)", fmt.Sprintf(table, "v = 1"))
	p.db.Exec("alter table t add n numeric; update t set n = case id when 3 then 'NaN'::numeric else 1 end") // stops the second piece
	p.Run("backfill", "u", "--by", "id", "--step", "2").Fails(t, 1)
	p.Expect("select id from u", "1")
	p.db.Exec("update t set n = 1 where id = 3")
	p.define(p.db.URL(), fmt.Sprintf(table, "v > 0"))
	p.Refresh("u", "--where", "id = 3")
	p.OK("backfill", "u", "--by", "id", "--step", "2")
	p.Expect("select id from u", "1", "2", "3")
}

// Between kills, rows move from pieces still to come into finished ones and back, and come and go.
func TestRandomOperationsKeepTablesExact(t *testing.T) {
	for _, seed := range harness.Seeds(1) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p, random, nextID := newPG(t, backfilled), rand.New(rand.NewPCG(seed, 0)), 1000
			define := func(most int) {
				p.define(p.db.URL(), "keyed: {from: pg.t, criteria: c}", "bag: {from: pg.t, key: [], criteria: c}", fmt.Sprintf(`kept: {from: pg.t, mode: upsert}
entities: {e: {sql: "select v, count(*) as n, max(day) as day from keyed group by v", key: [v]}}
criteria: {c: ["v <= %d"]}`, most))
			}
			change := func() {
				nextID++
				p.db.Exec(fmt.Sprintf(`update t set day = date '2020-01-01' + (id * %d %% 400)::int, v = (v + 1) %% 4 where id %% 37 = %d and id < 9999;
					delete from t where id = %d; insert into t values (%d, date '2020-01-01' + %d, 0)`, random.IntN(99), random.IntN(37), random.IntN(400), nextID, random.IntN(500)))
			}
			most := 2
			define(most)
			for _, name := range []string{"keyed", "bag", "kept"} {
				k := &killer{p.Project, random, 150 * time.Millisecond}
				k.run(func() {
					if status := harness.JSON[[]engine.Status](p.Project, "status", name)[0]; status.InProgress && status.Status != engine.Unusable {
						t.Errorf("an unfinished backfill is %s", status.Status)
					}
					change()
				}, "backfill", name, "--by", "day", "--step", "40d")
			}
			for round := range 8 {
				change()
				switch round % 4 {
				case 0:
					most = random.IntN(4)
					define(most)
				case 1:
					p.Refresh("keyed", "bag", "kept", "--where", fmt.Sprint("id % 3 = ", random.IntN(3)))
				case 2:
					p.db.Exec(fmt.Sprintf("alter table t add column c%d int default 7", round))
				case 3:
					p.Refresh("e", "--where", "v = 1")
				}
				change()
				p.Refresh()
				p.equals(fmt.Sprint("t where v <= ", most), "keyed", "bag")
				p.Expect("from e", harness.Lines(p.db.Rows(fmt.Sprintf("select v, count(*), max(day) from t where v <= %d group by v", most)))...)
				expectVerdicts(p.Project, "", 0, "kept")
			}
		})
	}
}
