//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/mysqltest"
	"tidemark/internal/testkit/pgtest"
	"tidemark/internal/testkit/sandbox"
)

// soakSources are three databases and a folder. In every committed state of each,
// the column v of accounts and of notes sums to zero, and events holds each of 0 to n twice.
type soakSources struct {
	pg               *pgtest.Database
	my               *mysqltest.Database
	pgRelay, myRelay *sandbox.Relay
	databases        []soakDatabase
	rows             int // of accounts, apart from those that come and go

	files    *harness.Project
	balances []int // of accounts.csv
	events   int   // the highest in the files

	tables, backfilled []string
	transactions       atomic.Int64
}

type soakDatabase struct {
	name, url string
	methods   []string
	rows      func(sql string) [][]string
	try       func(sql string) ([][]string, error)
	now       string
	linger    string // keeps a transaction open for a moment; empty where there is one writer at a time
}

const soakBranches = 6

func newSoakSources(t *testing.T, rows int) *soakSources {
	s := &soakSources{rows: rows, files: harness.New(t, ""), balances: make([]int, 100)}
	s.pg = pgtest.Start(t, "wal_level=logical", "autovacuum=on", "deadlock_timeout=100ms").NewDatabase(t)
	s.my = mysqltest.Start(t, append(rowLog, "innodb-flush-log-at-trx-commit=1")...).NewDatabase(t) // or a crash would undo commits
	s.pgRelay, s.myRelay = s.pg.Server.Relay(t), s.my.Server.Relay(t)
	lite := openSQLite(t, "wal")
	s.databases = []soakDatabase{
		{"pg", s.pgRelay.Through(s.pg.AdminURL()), []string{"plain", "log", "trigger"}, s.pg.Rows, s.pg.Try, "now()", "select pg_sleep(0.05)"},
		{"my", s.myRelay.Through(s.my.AdminURL()), []string{"plain", "log", "trigger"}, s.my.Rows, s.my.Try, "now()", "do sleep(0.05)"},
		{"lite", lite.URL(), []string{"plain", "trigger"}, lite.Rows, func(sql string) ([][]string, error) { _, err := lite.Exec(sql); return nil, err }, "current_timestamp", ""},
	}
	for _, db := range s.databases {
		stamp := map[string]string{"pg": "timestamptz"}[db.name]
		if stamp == "" {
			stamp = "timestamp null"
		}
		db.rows(fmt.Sprintf(`create table accounts (id integer primary key, k int, v int); create table notes (id integer primary key, v int, at %s);
			create table events (v int); insert into events values (0), (0);
			insert into accounts select n, n %% %d, 0 from %s where n < %d; insert into notes select id, 0, '2020-01-01' from accounts where id < 200`,
			stamp, soakBranches, numbers(len(fmt.Sprint(rows))), rows))
	}
	s.files.Write("events.csv", "v\n0\n0\n")
	s.files.Write("drops/0.jsonl", strings.Repeat(`{"v": 0}`+"\n", 2))
	s.saveBalances()
	return s
}

// write keeps the sources changing until the function that it returns is called.
func (s *soakSources) write(seed uint64) (stop func()) {
	var writers sync.WaitGroup
	var stopped atomic.Bool
	repeat := func(pause time.Duration, work func(*rand.Rand) error) {
		seed++
		random := rand.New(rand.NewPCG(seed, 0))
		writers.Go(func() {
			for ; !stopped.Load(); time.Sleep(pause) {
				if work(random) == nil { // restarts and deadlocks fail some
					s.transactions.Add(1)
				}
			}
		})
	}
	for _, db := range s.databases {
		for writer := range 1 + min(1, len(db.linger)) {
			repeat(100*time.Millisecond, func(random *rand.Rand) error {
				_, err := db.try(s.transaction(db, writer, random))
				return err
			})
		}
	}
	repeat(time.Second, s.changeFiles)
	return func() { stopped.Store(true); writers.Wait() }
}

func (s *soakSources) transaction(db soakDatabase, writer int, random *rand.Rand) string {
	often := func() int { return random.IntN([]int{100, s.rows}[random.IntN(2)]) }
	passing := func() int { return s.rows + 20*writer + random.IntN(20) }
	amount, gone := 1+random.IntN(99), passing()
	statements := []string{
		"begin",
		fmt.Sprintf("update accounts set v = v + %d, k = %d where id = %d", amount, random.IntN(soakBranches+1), often()),
		fmt.Sprintf("update accounts set v = v - %d + (select coalesce(sum(v), 0) from (select v from accounts where id = %d) s) where id = %d", amount, gone, often()),
		fmt.Sprintf("delete from accounts where id = %d", gone),
		fmt.Sprintf("update notes set v = v + %d, at = %s where id = %d", amount, db.now, random.IntN(200)),
		fmt.Sprintf("update notes set v = v - %d, at = %s where id = %d", amount, db.now, random.IntN(200)),
	}
	switch random.IntN(3) {
	case 0:
		statements = append(statements, fmt.Sprintf("insert into accounts values (%d, 0, %d); update accounts set v = v - %[2]d where id = %d", gone, amount, often()))
	case 1:
		statements = append(statements, fmt.Sprintf("update accounts set id = %d where id = %d", gone, passing()))
	}
	if writer == 0 {
		statements = append(statements, "insert into events select v + 1 from (select max(v) as v from events) m, (select 1 as n union select 2) twice")
	}
	if db.linger != "" && random.IntN(2) == 0 {
		statements = append(statements, db.linger)
	}
	return strings.Join(append(statements, []string{"commit", "rollback"}[random.IntN(10)/9]), "; ")
}

func (s *soakSources) changeFiles(random *rand.Rand) error {
	s.balances[random.IntN(len(s.balances))] += 7
	s.balances[random.IntN(len(s.balances))] -= 7
	s.saveBalances()
	s.events++
	s.files.Append("events.csv", strings.Repeat(fmt.Sprintln(s.events), 2))
	lines, drop := strings.Repeat(fmt.Sprintf(`{"v": %d}`+"\n", s.events), 2), fmt.Sprintf("drops/%d.jsonl", s.events/20)
	if s.events%20 == 0 {
		s.put(drop, lines)
	} else {
		s.files.Append(drop, lines)
	}
	return nil
}

func (s *soakSources) fileAccounts() (rows [][]string) {
	for id, v := range s.balances {
		rows = append(rows, []string{fmt.Sprint(id), fmt.Sprint(id % soakBranches), fmt.Sprint(v)})
	}
	return rows
}

func (s *soakSources) saveBalances() {
	s.put("accounts.csv", "id|k|v\n"+strings.Join(harness.Lines(s.fileAccounts()), "\n")+"\n")
}

// put makes a file appear whole.
func (s *soakSources) put(name, content string) {
	s.files.Write("new", content)
	s.files.Must(os.Rename(s.files.Path("new"), s.files.Path(name)))
}
