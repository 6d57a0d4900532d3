//go:build linux

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// soakKinds are the settings of the tables that each database gives by each method, as in pg_log_accounts.
var soakKinds = map[string]string{
	"accounts": "accounts",
	"bag":      "accounts, columns: [k, v], key: []",
	"notes":    "notes, mode: upsert, cursor: at",
	"events":   "events, mode: append",
}

// soakOrigins are the copies of accounts that the entities read, one of each source.
var soakOrigins = []string{"pg_log_accounts", "my_trigger_accounts", "lite_plain_accounts", "file_accounts"}

func (s *soak) define() {
	text := "sources:\n"
	for _, db := range s.databases {
		text += fmt.Sprintf("  %s: %q\n", db.name, db.url)
	}
	text += "tables:\n"
	table := func(name, settings string) {
		text, s.tables = text+fmt.Sprintf("  %s: {%s}\n", name, settings), append(s.tables, name)
	}
	for _, db := range s.databases {
		for _, method := range db.methods {
			from, prefix := strings.TrimPrefix("capture: "+method+", ", "capture: plain, ")+"from: "+db.name+".", db.name+"_"+method+"_"
			for _, kind := range slices.Sorted(maps.Keys(soakKinds)) {
				table(prefix+kind, from+soakKinds[kind])
			}
			if !slices.Contains(soakOrigins, prefix+"accounts") {
				s.backfilled = append(s.backfilled, prefix+"accounts")
			}
		}
	}
	table("file_accounts", "key: [id], file: "+s.files.Path("accounts.csv"))
	table("file_events", "mode: append, file: "+s.files.Path("events.csv"))
	table("drop_events", fmt.Sprintf("mode: append, file: %q", s.files.Path("drops/*.jsonl")))
	var origins []string
	for g, name := range soakOrigins {
		origins = append(origins, fmt.Sprintf("select %d as g, id * 4 + %[1]d as id, k, v from %s", g, name))
	}
	text += fmt.Sprintf(`entities:
  fact: {sql: %q, key: [id]}
  places: {sql: "select id, k, v from pg_log_accounts where id < 100", key: [id], history: {track: [k]}}
  joined: {sql: "select f.id, f.k, f.v, p.k as place from fact f left join places p on p.id = f.id // 4 and is_current where f.id < 200", key: [id]}
  richest: {sql: "select k, v from fact qualify row_number() over (partition by g, k order by v desc, id) = 1"}
cubes:
  cells: {from: fact, dimensions: {place: [g, k]}, measures: {v: sum(v), n: count(*), amounts: count(distinct v)}}
groups:
  all: {refresh: [%s, joined, richest, cells], follow: true}
publish:
`, strings.Join(origins, " union all "), strings.Join(s.tables, ", "))
	pg, my := s.pg.Server.NewDatabase(s), s.my.Server.NewDatabase(s)
	s.targets = []target{
		databaseTarget(s.pgRelay.Through(pg.AdminURL()), pg.Exec, pg.Rows),
		databaseTarget(s.myRelay.Through(my.AdminURL()), my.Exec, func(sql string) [][]string { return my.Rows("set sql_mode = 'ANSI_QUOTES'; " + sql) }),
	}
	for _, kind := range []string{"parquet", "csv", "xlsx", "qvd", "duckdb", "partitions", "feed"} {
		s.targets = append(s.targets, targetKinds[kind](s.Project))
	}
	for i, t := range s.targets {
		text += fmt.Sprintf("  out%d: {%s, objects: [joined, richest, cells]}\n", i, t.options)
	}
	s.Define(text)
}
