package main

import (
	"fmt"
	"strings"

	"tidemark/internal/sqltext"
	"tidemark/internal/testkit/mysqltest"
)

var mysqlBenchmarks = []benchmark{
	{"mysql/small", func(b *bench) { b.fromMySQL(customer, "c_nationkey") }},
	{"mysql/lineitem", func(b *bench) { b.fromMySQL(lineitem, "l_quantity") }},
	{"mysql/wide", func(b *bench) { b.fromMySQL(wide, "n1") }},
}

var mysqlTypes = strings.NewReplacer("body text", "body text", " text", " varchar(100)", " uuid", " char(36)", " timestamp", " datetime(6)")

// oneInAThousand is the condition that picks 0.1% of the rows by a number, and other rows each time.
func oneInAThousand(number string) func() string {
	round := 0
	return func() string {
		round++
		return fmt.Sprintf("%s %% 1000 = %d", number, round)
	}
}

// fromMySQL measures a dataset on a server of its own. Changes raise a column.
func (b *bench) fromMySQL(d dataset, column string) {
	server := must(mysqltest.Launch("innodb-buffer-pool-size=2G", "loose-innodb-log-file-size=1G", "loose-innodb-redo-log-capacity=1G",
		"local-infile=ON", "default-time-zone=+00:00"))
	defer server.Close()
	client := func(format string, args ...any) sample {
		return sample{wall: run(nil, "mariadb", "--no-defaults", "--quick", "--local-infile", "--default-character-set=utf8mb4", "--user=root",
			"--host=127.0.0.1", fmt.Sprint("--port=", server.Port), "--execute="+fmt.Sprintf(format, args...)).wall}
	}
	client(`CREATE DATABASE b; CREATE TABLE b.t (%s, PRIMARY KEY (%s));
		LOAD DATA LOCAL INFILE %s INTO TABLE b.t FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' ESCAPED BY '' IGNORE 1 LINES;
		CREATE INDEX stamp ON b.t (updated_at); ANALYZE TABLE b.t`, mysqlTypes.Replace(d.columns), d.key, sqltext.String(b.export(d, "csv")))
	url := fmt.Sprintf("mysql://root@127.0.0.1:%d/b", server.Port)
	p := b.project(fmt.Sprintf("sources: {my: %q}\ntables:\n  mirrored: {from: my.t}\n  upserted: {from: my.t, mode: upsert, cursor: updated_at}", url))
	label := ", MySQL, " + d.name
	first := b.compare("first load"+label, nil, func() sample { return p.firstLoadOf("mirrored") }, p.peerFirstLoad(url, "b.t", 2),
		side{"mariadb --quick", 0, func() sample { return client("SELECT * FROM b.t") }})

	picked := oneInAThousand("CRC32(CONCAT_WS(',', " + d.key + "))")
	change := func() { client("UPDATE b.t SET %s = %[1]s + 1, updated_at = NOW(6) WHERE %s", column, picked()) }
	mirror := func() sample { return p.command("refresh", "mirrored") }
	b.compare("nothing to do, mirror"+label, nil, mirror, measured("a first load", 0, first))
	b.compare("0.1% updated, mirror"+label, change, mirror, measured("a first load", 0, first))
	p.command("refresh", "upserted")
	b.compare("0.1% updated, upsert"+label, change, func() sample { return p.command("refresh", "upserted") })
}
