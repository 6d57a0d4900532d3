package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"tidemark/internal/duckdb"
	"tidemark/internal/sqltext"
)

// dataset is a generated table.
type dataset struct {
	name    string
	columns string // as PostgreSQL declares them
	key     string
	query   string // DuckDB's, over the TPC-H tables
}

const stamp = "TIMESTAMP '2024-01-01' + to_seconds(rowid) AS updated_at"

var (
	lineitem = dataset{"lineitem", `l_orderkey bigint, l_partkey bigint, l_suppkey bigint, l_linenumber bigint, l_quantity numeric(15,2),
		l_extendedprice numeric(15,2), l_discount numeric(15,2), l_tax numeric(15,2), l_returnflag text, l_linestatus text, l_shipdate date,
		l_commitdate date, l_receiptdate date, l_shipinstruct text, l_shipmode text, l_comment text, updated_at timestamp`,
		"l_orderkey, l_linenumber", "SELECT *, " + stamp + " FROM lineitem"}
	narrow = dataset{"narrow", "id bigint, sensor int, reading numeric(9,2), updated_at timestamp", "id",
		"SELECT rowid AS id, l_suppkey AS sensor, l_extendedprice AS reading, " + stamp + " FROM lineitem"}
	wide = dataset{"wide", "id uuid, body text, " + wideColumns("n%d int, t%[1]d text") + ", updated_at timestamp", "id",
		"SELECT md5(rowid::varchar)::uuid AS id, (SELECT string_agg(o_comment || md5(o_comment || i), ' ') FROM range(24) AS r(i)) AS body, " +
			wideColumns("hash(rowid, %d) %% 100000 AS n%[1]d, o_comment[%[1]d:] AS t%[1]d") + ", " + stamp + " FROM orders WHERE rowid % 6 = 0"}
	uuidKeyed = dataset{"uuid_key", "id uuid, owner uuid, n1 int, total numeric(15,2), note text, updated_at timestamp", "id",
		"SELECT md5(rowid::varchar)::uuid AS id, md5(o_custkey::varchar)::uuid AS owner, o_custkey AS n1, o_totalprice AS total, o_comment AS note, " + stamp + " FROM orders"}
	keyless = dataset{"no_key", "n1 int, part bigint, price numeric(15,2), shipped date, note text, updated_at timestamp", "",
		"SELECT l_orderkey AS n1, l_partkey AS part, l_extendedprice AS price, l_shipdate AS shipped, l_comment AS note, " + stamp + " FROM lineitem WHERE rowid % 4 = 0"}
	longText = dataset{"long_text", "id bigint, n1 int, body text, updated_at timestamp", "id",
		"SELECT l_partkey // 25 AS id, id AS n1, string_agg(l_comment, ' ') AS body, TIMESTAMP '2024-01-01' + to_seconds(id) AS updated_at FROM lineitem GROUP BY 1"}
	orders = dataset{"orders", "o_orderkey bigint, o_custkey bigint, o_orderdate date, o_orderpriority text, updated_at timestamp", "o_orderkey",
		"SELECT o_orderkey, o_custkey, o_orderdate, o_orderpriority, " + stamp + " FROM orders"}
	customer = dataset{"customer", "c_custkey bigint, c_name text, c_nationkey int, c_mktsegment text, updated_at timestamp", "c_custkey",
		"SELECT c_custkey, c_name, c_nationkey, c_mktsegment, " + stamp + " FROM customer"}
	nation = dataset{"nation", "n_nationkey int, n_name text, updated_at timestamp", "n_nationkey", "SELECT n_nationkey, n_name, " + stamp + " FROM nation"}
)

func wideColumns(format string) string {
	numbers := make([]int, 20)
	for i := range numbers {
		numbers[i] = i + 1
	}
	return sqltext.List(numbers, func(n int) string { return fmt.Sprintf(format, n) })
}

// duck runs statements on a DuckDB of its own, as its command line would.
func duck(format string, args ...any) {
	db := must(duckdb.Open(nil))
	defer db.Close()
	conn := must(db.Connect())
	defer conn.Close()
	must(conn.Exec(context.Background(), fmt.Sprintf(format, args...)))
}

// export returns the path of a dataset as a file of this extension, which it writes if need be.
func (b *bench) export(d dataset, extension string) string {
	tpch := filepath.Join(b.dir, fmt.Sprintf("tpch-%g.duckdb", b.scale))
	if _, err := os.Stat(tpch); err != nil {
		duck("ATTACH %s AS tpch; USE tpch; CALL dbgen(sf = %g)", sqltext.String(tpch), b.scale)
	}
	path := filepath.Join(b.dir, fmt.Sprintf("%s-%g.%s", d.name, b.scale, extension))
	if _, err := os.Stat(path); err != nil {
		duck("ATTACH %s AS tpch (READ_ONLY); USE tpch; COPY (%s ORDER BY updated_at) TO %s", sqltext.String(tpch), d.query, sqltext.String(path))
	}
	return path
}
