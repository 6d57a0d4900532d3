package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
)

// followed is SQL that must be maintained incrementally. Besides each shape
// that the docs promise, it has the corners of DuckDB's name resolution.
var followed = []string{
	"select id, v * 2 as twice, twice + 1 as more from a where twice > 0 order by 1; -- done",
	"select v + 1 as v, v as w from a where v > 1",
	"from a select * exclude (g) replace (v + 1 as v) rename (k as kk)",
	`select "A".ID, 'it''s ?' || k as "odd ""name""", -5 as n, null as nothing, 1e3 as f from main.a`,
	"select id, date '2020-01-31' + interval (v) month as d, extract(year from d) as y, v::decimal(9,2) / 3 as q, try_cast('x' as int) as t from a",
	"select id, [k, g][1] as one, [k, g, v][2:] as rest, {'k': k}.k as field, list_transform([k, g], lambda x: x + v) as l, ('{\"a\":1}'::json)->>'a' as j from a",
	"select id, v::varchar like '1%' as l, v::varchar not ilike 'x' as i, v is true as t, nullif(k, g) as n, if(k > g, 1, 2) as f, 'x' in ('x', null) as e from a",
	"select k + g as s from a",
	"select * from a join (select k, g, v as w from b) using (g, k) full join (select k as j, g as k from c) using (k)",
	"select * from (select k, v from a) natural right join (select k, g from b)",
	"select a.*, b.v as bv from a full join b using (k)",
	"select x.id, y.id as other from a x join a y on x.k = y.g and x.id < y.id",
	"select p, q, label from a x(p, q) join (values (1, 'one'), (2, 'two')) t(q, label) using (q) cross join range(2)",
	"select k, sum(v) as v from a group by k having sum(v) > 1 and k > 0",
	"select k, sum(v) as v from a group by k having v > 1",
	"select k + 1 as n, (k + 1) * 2 as m, count(*) as c from a group by n",
	"select k, g + 1 as h, 'x' as tag, avg(v) as m, string_agg(v::varchar, ',' order by v) as s, arg_max(id, id) as last from a group by all",
	"select percentile_cont(0.5) within group (order by v) as m, bool_or(v > 1) as big from a group by k",
	"select k, sum(v * 0.5::double) as f, min(v::varchar) as lo, max(v) filter (where g = 1) as hi from a group by k",
	"select count(*) as n from a",
	"select count(*) as n from (select distinct k from c)",
	"select c as n, count(*) as groups from (select a.id, count(b.id) as c from a left join b on a.k = b.k group by a.id) group by c",
	"select id, lag(v, 1, 0 ignore nulls) over w as before, sum(v) over (w rows between 1 preceding and 1 following exclude current row) as around from a window w as (partition by k order by id)",
	"select id, row_number() over (partition by k order by id) as n, count(*) over (partition by g) as m from a qualify n < 3",
	"select k, rank() over (order by sum(v)) as place from a group by k",
	"select k from a union select v::double from b union all select 7",
	"with a as (select k, g from a where v > 0), w(x) as (select k from a) select x from w, a where x = g",
	"select id from a where (k, g) in (select k, g from b)",
	"select id from a where k not in (select k from c) or k > any (select v from b)",
	"select k, (select max(v) from b where b.k = a.k) as top, count(*) as n from a group by k having count(*) >= (select count(*) from c where c.k = a.k)",
	"select k, sum((select count(*) from b where b.g = a.g)) as n from a group by k",
	"select id, unnest([k, g]) as x, unnest(range(v)) + 1 as y from a",
	"select count(*) as n, k from (select k, unnest(range(v)) from a) group by k",
	"select a.id, x, b.id as bid from a cross join unnest([k, g]) u(x) left join b on b.k = x where a.v = any([x, 1])",
	"with spine as (select unnest(generate_series(0, 5)) as k) select k, avg(v) as m from spine left join a using (k) join unnest([1, 2, 4]) u(k) using (k) group by k",
	"select a.id, b.id as bid from a left join b on a.k = b.k and b.g in (select g from c)",
	"select s, avg(v) as m from (select k as s, v from a union all select coalesce('0' || k, 'none'), v from b) group by s",
	"select id, {'zero': -(v * 0::double), 'all': list_sort(list_distinct([k, g]))} as s from a",
	"select k, interval (v) day as i from c union all select k, interval (24 * v) hour from c",
}

// recomputed is SQL that is not, by the reason that is given.
var recomputed = map[string]string{
	"select id from a order by v, id limit 3":                                                     "a final LIMIT",
	"select k, g, sum(v) as v from a group by rollup (k, g)":                                      "ROLLUP",
	"select k from a except all select k from b":                                                  "EXCEPT ALL",
	"select id, unnest([[k], [g]], recursive := true) as x from a":                                "the function unnest",
	"select id, n from a, lateral (select count(*) as n from b where b.k = a.k)":                  "a lateral join",
	"select a.id, b.id as bid from a asof join b on a.id + 7 >= b.id":                             "ASOF",
	"from (select k, g, v from a) pivot (sum(v) for g in (1, 2))":                                 "a pivot",
	"select id, (case when v > 1 then 'A' else 'a' end) collate nocase as s from a":               "collate",
	"select id, current_date > date '2000-01-01' as late from a":                                  "current_date",
	"select id from a where current_localtimestamp() > timestamp '2000-01-01'":                    "current_localtimestamp()",
	"select avg(v) as m from a":                                                                   "spans all its rows",
	"with recursive r(n) as (select k from a union select n + 1 from r where n < 5) from r":       "a recursive CTE",
	"select k, string_agg(id::varchar) as ids from (select * from a order by id desc) group by k": "a sorted subquery",
}

func TestEachSQLShapeHasItsMethod(t *testing.T) {
	t.Parallel()
	w := newWorld(harness.New(t, ""), 7)
	var names []string
	sqlByName := map[string]string{}
	for i, sql := range slices.Concat(followed, slices.Sorted(maps.Keys(recomputed))) {
		names = append(names, fmt.Sprint("e", i))
		sqlByName[names[i]] = sql
	}
	w.Define(worldTables + entitiesYAML(names, sqlByName))
	w.OK("check")
	w.Refresh()
	for round := range 3 {
		w.change()
		for _, table := range worldNames { // so that every entity has something to do
			row := w.newRow(table)
			row[3] = fmt.Sprint(round + 4)
			w.rows[table] = append(w.rows[table], row)
			w.save(table)
		}
		loads := w.Refresh()
		for name, sql := range sqlByName {
			load, reason := loads[name], recomputed[sql]
			if (load.Method == "incremental") != (reason == "") || !strings.Contains(load.Reason, reason) {
				t.Errorf("%s\n%s: %s", sql, load.Method, load.Reason)
			}
		}
		for _, name := range w.Differing(sqlByName) {
			t.Errorf("%s\n got %q\nwant %q", sqlByName[name], w.Rows("from "+name+" order by all"), w.Rows(sqlByName[name]))
		}
		if t.Failed() {
			return
		}
	}
}
