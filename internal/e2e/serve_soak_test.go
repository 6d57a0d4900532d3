package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

// usage is what must level off.
type usage struct{ goroutines, heap, resident, file int64 }

func measureUsage(p *harness.Project) usage {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	u := usage{goroutines: int64(runtime.NumGoroutine()), heap: int64(memory.HeapAlloc)}
	if pages, err := os.ReadFile("/proc/self/statm"); err == nil { // DuckDB's memory is not Go's
		_, _ = fmt.Sscan(string(pages), new(int64), &u.resident)
		u.resident *= int64(os.Getpagesize())
	}
	for _, name := range []string{"mart.duckdb", "mart.duckdb.wal"} {
		if info, err := os.Stat(p.Path(name)); err == nil {
			u.file += info.Size()
		}
	}
	return u
}

// The soak runs alone, so that the process's figures are its own. `make soak` runs it for longer, with the race detector.
func TestSoakOfWritersSchedulesAndReaders(t *testing.T) {
	length, err := time.ParseDuration(os.Getenv("TIDEMARK_SOAK"))
	if err != nil {
		length = 8 * time.Second
	}
	db := pgtest.Start(t, "autovacuum=on").NewDatabase(t)
	p := pgOn(t, db, `create table accounts (id int primary key, branch int, balance int); create table branches (id int primary key, name text);
		insert into accounts select i, i % 10, 0 from generate_series(1, 5000) i; insert into branches select i, 'b' || i from generate_series(0, 9) i`,
		"accounts: {from: pg.accounts}", `branches: {from: pg.branches}
entities:
  placed: {sql: "select a.id, name, balance from accounts a left join branches b on b.id = branch", key: [id]}
  richest: {sql: "from accounts qualify row_number() over (partition by branch order by balance desc, id) = 1", key: [branch]}
cubes: {balances: {from: placed, dimensions: {place: [name]}, measures: {balance: sum(balance), accounts: count(*)}}}
groups: {a: {refresh: [balances], every: 1s}, b: {refresh: [richest], every: 1s}, c: {refresh: [branches], follow: true}}
publish: {files: {to: out/, format: parquet, objects: [balances]}}`)
	p.Refresh()
	s := p.Serve()
	ctx, cancel := context.WithTimeout(t.Context(), length)
	defer cancel()
	var workers sync.WaitGroup
	repeat := func(pause time.Duration, work func()) {
		workers.Go(func() {
			for ; ctx.Err() == nil && !t.Failed(); time.Sleep(pause) {
				work()
			}
		})
	}
	for writer := range 2 {
		session, random := db.Session(), rand.New(rand.NewPCG(uint64(writer), 0))
		repeat(5*time.Millisecond, func() { // each moves money within its own half, so the sum stays zero
			from := 1 + writer*2500 + random.IntN(2499)
			session.Exec(fmt.Sprintf(`update accounts set balance = balance + case id when %d then -7 else 7 end, branch = %d where id in (%[1]d, %[1]d + 1);
				update branches set name = 'b' || %[2]d where id = %d and random() < 0.02`, from, random.IntN(11), writer))
		})
	}
	repeat(20*time.Millisecond, func() { s.Answers("GET /api/v1/cube?name=balances", "", 200, `"rows":[[0,5000]]`) })
	repeat(200*time.Millisecond, func() { s.Answers("GET /metrics", "", 200); s.Answers("GET /api/v1/status", "", 200) })
	repeat(time.Second, func() { p.OK("refresh", "placed"); p.OK("verify") })
	var samples []usage
	for ; ctx.Err() == nil; time.Sleep(length / 20) {
		samples = append(samples, measureUsage(p.Project))
	}
	workers.Wait()

	p.Refresh()
	p.equals("accounts", "accounts")
	expectVerdicts(p.Project, "", 0)
	if log := s.Printed(); strings.Contains(log, "ERROR") {
		t.Error(log)
	}
	t.Logf("%+v", samples)
	levels := func(name string, slack int64, of func(usage) int64) {
		highest := func(part []usage) int64 {
			return of(slices.MaxFunc(part, func(a, b usage) int { return int(of(a) - of(b)) }))
		}
		if early, late := highest(samples[:len(samples)/2]), highest(samples[len(samples)/2:]); late > early*5/4+slack {
			t.Errorf("%s grew from %d to %d", name, early, late)
		}
	}
	levels("goroutines", 30, func(u usage) int64 { return u.goroutines })
	levels("the heap", 16<<20, func(u usage) int64 { return u.heap })
	levels("resident memory", 64<<20, func(u usage) int64 { return u.resident })
	levels("the mart", 16<<20, func(u usage) int64 { return u.file }) // the write-ahead log grows that far between checkpoints
}
