package mysql

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"time"

	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
)

// server is what decides whether a server's cursors can be relied on.
type server struct {
	distrust string // why none can
	life     life
	engines  []string
	tableIDs [][]string // InnoDB's name and id of each table and partition
}

// life tells one run of a server from the next, which may have lost or regained rows.
type life struct {
	Server     string `json:"server"`
	Started    int64  `json:"started"` // give or take a second
	Connection int64  `json:"connection"`
}

func (l life) continues(earlier life) bool {
	return l.Server == earlier.Server && max(l.Started-earlier.Started, earlier.Started-l.Started) <= 2 && l.Connection >= earlier.Connection
}

func (s *session) life(ctx context.Context) (life, error) {
	uptime, err := sqlread.First(ctx, s, "SHOW GLOBAL STATUS LIKE 'Uptime'")
	if err != nil {
		return life{}, err
	}
	facts, err := sqlread.First(ctx, s, "SELECT UNIX_TIMESTAMP(), @@hostname, @@port, @@server_id")
	if err != nil {
		return life{}, err
	}
	return life{source.Digest(fmt.Sprint(facts[1:])), sqlread.Integer(facts[0]) - sqlread.Integer(uptime[1]), s.id}, nil
}

func (s *session) describeServer(ctx context.Context) (d server, err error) {
	ids, replicas, rights := "innodb_tables", "SHOW REPLICA STATUS", "PROCESS, REPLICATION CLIENT"
	if s.mariaDB {
		ids, replicas, rights = "innodb_sys_tables", "SHOW ALL SLAVES STATUS", "PROCESS, SLAVE MONITOR"
	}
	var lists [3][][]string
	for i, statement := range []string{
		replicas,
		"SELECT name, table_id FROM information_schema." + ids + " ORDER BY 1",
		"SELECT engine FROM information_schema.engines WHERE support IN ('YES', 'DEFAULT')",
	} {
		if lists[i], err = sqlread.All(ctx, s, statement); fatal(ctx, err) {
			return d, err
		} else if err != nil {
			d.distrust = fmt.Sprintf("open transactions cannot be seen without GRANT %s ON *.* TO %s", rights, s.account)
			return d, nil //nolint:nilerr // a refusal only costs the cursor
		}
	}
	cluster, err := s.show(ctx, "VARIABLES", "wsrep_on", "group_replication_group_name", "innodb_read_only")
	switch {
	case lists[0] != nil, cluster["innodb_read_only"] == "ON":
		d.distrust = "a replica cannot see its primary's open transactions"
	case cluster["wsrep_on"] == "ON", cluster["group_replication_group_name"] != "":
		d.distrust = "a member of a cluster cannot see the others' open transactions"
	}
	for _, row := range lists[2] {
		d.engines = append(d.engines, row[0])
	}
	if d.tableIDs = lists[1]; err == nil {
		d.life, err = s.life(ctx)
	}
	return d, err
}

// storage digests the ids that TRUNCATE and rebuilds renew: a table's own or,
// where it is not known which tables are read, those of all.
func (d server) storage(r *relation) string {
	name := strings.ToLower(r.schema + "/" + r.name)
	ids := slices.DeleteFunc(slices.Clone(d.tableIDs), func(row []string) bool {
		table, _, _ := strings.Cut(strings.ToLower(row[0]), "#p#")
		return table != name
	})
	if len(ids) == 0 {
		ids = d.tableIDs
	}
	return source.Digest(fmt.Sprint(ids))
}

const (
	// InnoDB renews its list of transactions only when nobody has read it for this long.
	listCacheTime = 100 * time.Millisecond
	listAttempts  = 5
	// detached is the connection of a prepared XA transaction whose own has gone.
	detached = "0"
)

var idleCommands = []string{"Sleep", "Daemon", "Binlog Dump", "Binlog Dump GTID"}

// openWriters lists who may yet commit a value taken before now: "CONNECTION@START"
// for a transaction, and "CONNECTION" for a statement that has none so far. A
// statement takes its time before InnoDB knows of it, so statements are listed first.
func (s *session) openWriters(ctx context.Context) (open []string, listed bool, err error) {
	statements, err := sqlread.All(ctx, s, "SHOW PROCESSLIST")
	if err != nil {
		return nil, false, err
	}
	transactions, listed, err := s.transactions(ctx)
	accounted := map[string]bool{fmt.Sprint(s.id): true}
	for _, row := range transactions {
		if row[2] == "0" {
			open, accounted[row[0]] = append(open, row[0]+"@"+row[1]), true
		}
	}
	for _, row := range statements {
		if !accounted[row[0]] && !slices.Contains(idleCommands, row[4]) {
			open = append(open, row[0])
		}
	}
	return open, listed, err
}

// transactions lists the connection, start and read-only flag of each of InnoDB's.
// The list is fresh if it shows the very statement that reads it.
func (s *session) transactions(ctx context.Context) (rows [][]string, fresh bool, err error) {
	if err := s.begin(ctx); err != nil {
		return nil, false, err
	}
	for range listAttempts {
		rows, err = sqlread.All(ctx, s, "SELECT trx_mysql_thread_id, trx_started, trx_is_read_only, trx_query LIKE '%"+rand.Text()+"%' FROM information_schema.innodb_trx")
		if err != nil || slices.ContainsFunc(rows, func(row []string) bool { return row[3] == "1" }) {
			return rows, err == nil, err
		}
		time.Sleep(listCacheTime + mathrand.N(listCacheTime))
	}
	return nil, false, nil
}

// successors follows earlier writers to the names under which they may still be open.
func successors(earlier, open []string) (now []string) {
	for _, writer := range open {
		connection, start, _ := strings.Cut(writer, "@")
		if slices.ContainsFunc(earlier, func(was string) bool {
			wasConnection, wasStart, _ := strings.Cut(was, "@")
			return (connection == wasConnection || connection == detached) && (wasStart == "" || wasStart == start)
		}) {
			now = append(now, writer)
		}
	}
	return now
}
