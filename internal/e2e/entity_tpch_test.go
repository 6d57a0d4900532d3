package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"tidemark/internal/duckdb"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
	"tidemark/internal/testkit/harness"
)

var tpchTables = []struct{ name, key, update string }{
	{"region", "r_regionkey", "r_name = 'ASIA'"},
	{"nation", "n_nationkey", "n_regionkey = (n_regionkey + 1) % 5"},
	{"supplier", "s_suppkey", "s_nationkey = 7, s_comment = 'Customer Complaints'"},
	{"customer", "c_custkey", "c_acctbal = c_acctbal + 3000, c_mktsegment = 'BUILDING', c_nationkey = 6"},
	{"part", "p_partkey", "p_brand = 'Brand#23', p_container = 'MED BOX', p_size = 15, p_name = 'forest green'"},
	{"partsupp", "ps_partkey, ps_suppkey", "ps_supplycost = ps_supplycost / 2, ps_availqty = 9999"},
	{"orders", "o_orderkey", "o_orderdate = date '1995-02-01', o_custkey = o_custkey + 1"},
	{"lineitem", "l_orderkey, l_linenumber", "l_quantity = l_quantity + 150, l_shipdate = l_shipdate - 200, l_receiptdate = l_commitdate + 1"},
}

var finalOrdering = regexp.MustCompile(`(?s)\nORDER BY.*|;\s*$`)

func TestTPCHQueriesAreMaintained(t *testing.T) {
	t.Parallel()
	p := harness.New(t, "")
	db, err := duckdb.Open(nil)
	p.Must(err)
	defer db.Close()
	conn, err := db.Connect()
	p.Must(err)
	defer conn.Close()
	exec := func(format string, args ...any) {
		_, err := conn.Exec(t.Context(), fmt.Sprintf(format, args...))
		p.Must(err)
	}
	exec("CALL dbgen(sf = 0.01)")
	var names []string
	sqlByName := map[string]string{}
	p.Must(conn.Scan(t.Context(), "SELECT query FROM tpch_queries() ORDER BY query_nr", func(b *schema.Batch) error {
		for row := range b.Rows {
			names = append(names, fmt.Sprint("q", len(names)+1))
			sqlByName[names[row]] = finalOrdering.ReplaceAllString(string(b.Vectors[0].Bytes(row)), "")
		}
		return nil
	}))
	yaml := "tables:\n"
	for _, table := range tpchTables {
		yaml += fmt.Sprintf("  %s: {file: %[1]s.csv, key: [%s]}\n", table.name, table.key)
		exec("CREATE TABLE gone_%s AS FROM %[1]s LIMIT 0; COPY %[1]s TO %s", table.name, sqltext.String(p.Path(table.name+".csv")))
	}
	p.Define(yaml + entitiesYAML(names, sqlByName))
	p.Refresh()

	followed := map[string]bool{}
	for round := range 4 {
		for i, table := range tpchTables {
			if i < 2 && round != i+1 { // one row of these is a large share of all
				continue
			}
			some := func(salt int) string {
				return fmt.Sprintf("rowid IN (SELECT rowid FROM %s ORDER BY hash(%s, %d) LIMIT (SELECT 1 + count(*) // 100 FROM %[1]s))", table.name, table.key, 2*round+salt)
			}
			// The rows deleted in one round are the inserts of the next.
			exec("INSERT INTO %s FROM gone_%[1]s; DELETE FROM gone_%[1]s; INSERT INTO gone_%[1]s FROM %[1]s WHERE %s; DELETE FROM %[1]s WHERE %[2]s", table.name, some(0))
			exec("UPDATE %s SET %s WHERE %s; COPY %[1]s TO %[4]s", table.name, table.update, some(1), sqltext.String(p.Path(table.name+".csv")))
		}
		for name, load := range p.Refresh() {
			if load.Kind == "entity" && load.Method == "incremental" {
				followed[name] = true
			} else if load.Kind == "entity" && !strings.Contains(load.Reason, "too many") {
				t.Errorf("%s: %s", name, load.Reason)
			}
		}
		if differing := p.Differing(sqlByName); len(differing) > 0 {
			t.Fatalf("round %d: %v differ from their SQL", round, differing)
		}
	}
	if len(followed) != 22 {
		t.Errorf("only these were maintained incrementally: %v", followed)
	}
}
