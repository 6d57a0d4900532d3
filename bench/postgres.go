package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/testkit/pgtest"
)

// postgres is a server on loopback, which shares the machine with what is measured.
type postgres struct {
	*bench
	server *pgtest.Server
	conn   *pgx.Conn
	url    string
	loaded map[string]bool
	rounds int
}

// pg returns the server, holding these datasets.
func (b *bench) pg(datasets ...dataset) *postgres {
	if b.postgres == nil {
		server := must(pgtest.Launch("shared_buffers=2GB", "max_wal_size=8GB", "wal_level=logical"))
		b.cleanups = append(b.cleanups, server.Close)
		url := fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", server.Port)
		b.postgres = &postgres{bench: b, server: server, conn: must(pgx.Connect(context.Background(), url)), url: url, loaded: map[string]bool{}}
	}
	for _, d := range datasets {
		b.postgres.load(d)
	}
	return b.postgres
}

func (pg *postgres) exec(format string, args ...any) {
	must(pg.conn.Exec(context.Background(), fmt.Sprintf(format, args...)))
}

func (pg *postgres) value(sql string) (text string) {
	check(pg.conn.QueryRow(context.Background(), sql).Scan(&text))
	return text
}

func (pg *postgres) load(d dataset) {
	if pg.loaded[d.name] {
		return
	}
	pg.loaded[d.name] = true
	pg.exec("BEGIN; CREATE TABLE %s (%s)", d.name, d.columns)
	pg.fill(d.name, pg.export(d, "csv"))
	if d.key != "" {
		pg.exec("ALTER TABLE %s ADD PRIMARY KEY (%s); CREATE INDEX ON %[1]s (updated_at)", d.name, d.key)
	}
	pg.exec("COMMIT")
	pg.exec("VACUUM ANALYZE %s", d.name)
	pg.exec("CHECKPOINT")
}

// fill copies a CSV file into a table that the open transaction made.
func (pg *postgres) fill(table, path string) {
	file := must(os.Open(path))
	defer file.Close()
	must(pg.conn.PgConn().CopyFrom(context.Background(), file, "COPY "+table+" FROM STDIN (FORMAT csv, HEADER, FREEZE)"))
}

// drain times psql reading a table as a first load does.
func (pg *postgres) drain(table string) sample {
	return pg.psql("COPY " + table + " TO STDOUT (FORMAT binary)")
}

func (pg *postgres) psql(sql string) sample {
	return sample{wall: run(nil, pg.server.Program("psql"), "-X", "-c", sql, pg.url).wall}
}

// yaml starts a project with the server as the source pg.
func (pg *postgres) yaml(rest string) string {
	return fmt.Sprintf("sources: {pg: %q}\n", pg.url) + rest
}

// touch updates the rows that meet a condition, and returns a time just before their new stamp.
func (pg *postgres) touch(table, set, where string) string {
	since := time.Now().UTC().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(since))
	pg.exec("UPDATE %s SET %s, updated_at = localtimestamp WHERE %s", table, set, where)
	return since.Format("2006-01-02T15:04:05")
}

const raiseQuantity = "l_quantity = l_quantity + 1"

// scattered is 0.1% of lineitem, spread over all of it, and other rows each time.
func (pg *postgres) scattered() string {
	pg.rounds++
	return fmt.Sprintf("abs(hashint8(l_orderkey * 8 + l_linenumber)) %% 1000 = %d", pg.rounds)
}

// recent is the 0.1% of lineitem with the highest keys.
func (pg *postgres) recent() string { return fmt.Sprintf("l_orderkey > %d", int(pg.scale*5_994_000)) }

// keyChoice is a way to choose the 0.1% of lineitem that changes.
type keyChoice struct {
	name  string
	where func() string
}

func (pg *postgres) changedKeys() []keyChoice {
	return []keyChoice{{"scattered", pg.scattered}, {"recent", pg.recent}}
}
