//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

// killer runs refreshes as processes, and kills them at random moments.
type killer struct {
	*harness.Project
	*rand.Rand
	span time.Duration // about as long as a refresh takes
}

func (k *killer) refresh(afterKill func()) (kills int) { return k.run(afterKill, "refresh") }

// run keeps starting a command until one ends before it is killed.
func (k *killer) run(afterKill func(), args ...string) (kills int) {
	for ; ; kills++ {
		var output strings.Builder
		command := k.Command(args...)
		command.Stderr = &output
		start := time.Now()
		k.Must(command.Start())
		timer := time.AfterFunc(time.Duration((0.15+k.Float64())*float64(k.span)), func() { _ = command.Process.Kill() })
		err := command.Wait()
		if timer.Stop() || err == nil {
			if k.span = time.Since(start); err != nil {
				k.Fatalf("%v\n%s", err, &output)
			}
			return kills
		}
		k.span += k.span / 8
		afterKill()
	}
}

func TestKillLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	killedRefreshes(t, pgtest.New(t), "", 12)
}

func killedRefreshes(t *testing.T, db *pgtest.Database, capture string, atLeast int) {
	url, setting := db.URL(), ""
	if capture != "" {
		url, setting = db.AdminURL(), ", capture: "+capture
	}
	db.Exec(`create table t (id serial primary key, v int, at timestamptz default now()); create table events (v int);
		insert into t (v) select 0 from generate_series(1, 130000); insert into events values (0)`)
	killedOn(t, url, setting, db.Rows, atLeast)
}

// killedOn needs the tables t, of 130,000 rows, and events, of one.
func killedOn(t *testing.T, url, setting string, rows func(sql string) [][]string, atLeast int) {
	p := harness.New(t, fmt.Sprintf(`sources: {pg: %q}
tables:
  mirrored: {from: pg.t%s}
  upserted: {from: pg.t, mode: upsert, cursor: at%[2]s}
  events: {from: pg.events, mode: append%[2]s}
  lines: {file: lines.csv, mode: append}
entities:
  totals: {sql: "select v, count(*) as n from mirrored group by v", key: [v], history: true}
`, url, setting))
	p.OK("capture", "install")
	p.Write("lines.csv", "v\n0\n")
	k := &killer{p, rand.New(rand.NewPCG(1, 0)), 200 * time.Millisecond}
	kills := 0
	for round := 1; kills < atLeast*len(harness.Seeds(1)); round++ {
		kills += k.refresh(func() {
			if len(p.Rows("show tables")) == 5 && len(p.Rows("from _tidemark.objects")) > 0 { // all of a batch, or none
				p.Expect("select (select count(*) from events) = (select count(*) from lines), (select sum(n) from totals where is_current) = (select count(*) from mirrored)", "true|true")
			}
		})
		const summary = "select count(*), sum(id), sum(v * (id % 100)) from "
		p.Expect(summary+"mirrored", harness.Lines(rows(summary+"t"))...)
		p.Expect("select count(*), count(distinct id) from upserted", fmt.Sprintf("%d|%[1]d", 130000+(round-1)*10))
		p.Expect("select (select count(*) from events), (select count(*) from lines), (select count(*) from totals where v = 0)", fmt.Sprintf("%d|%[1]d|%[1]d", round))
		p.Expect("select table_name from duckdb_tables() where starts_with(table_name, '_tidemark')")
		rows(fmt.Sprintf(`update t set v = %d, at = current_timestamp where id %% 997 = %[1]d; delete from t where id = 500 + %[1]d;
			insert into t (v) values (1)%s; insert into events values (0)`, round, strings.Repeat(", (1)", 9)))
		p.Append("lines.csv", "0\n")
	}
}

func bigCSV(rows int) string {
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, "%d,x%x\n", i+10, rand.Uint64())
	}
	return text.String()
}

func TestFullDiskLeavesTheMartAsItWas(t *testing.T) {
	p := newOneTable(t, "}\n  big: {file: big.csv")
	p.Refresh("t")
	p.Write("big.csv", "id,v\n"+bigCSV(400_000))
	p.Append("t.csv", bigCSV(400_000))
	for _, name := range []string{"big", "t"} { // a first load, and a later one
		info, err := os.Stat(p.Path("mart.duckdb"))
		p.Must(err)
		output, err := p.Shell(fmt.Sprintf("ulimit -f %d; tidemark refresh %s >/dev/null", info.Size()/512+1024, name)).CombinedOutput()
		if err == nil || strings.Count(string(output), "error:") != 1 || !strings.Contains(string(output), "disk that holds the mart is full") {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
		p.Expect("from t", "1|a", "2|b")
	}
	p.Counts(p.Refresh()["big"], 400_000, 0, 0)
}

func TestHeldMartNamesItsHolder(t *testing.T) {
	p := newOneTable(t, "")
	p.Refresh()
	holder := p.Command("query", "from range(1000000000000)", "--format", "csv")
	output, err := holder.StdoutPipe()
	p.Must(err)
	p.Must(holder.Start())
	_, err = bufio.NewReader(output).ReadString('\n') // it is open, and blocks on the pipe
	p.Must(err)
	p.Run("refresh").Fails(t, 1, fmt.Sprintf("PID %d", holder.Process.Pid), "close the file there")
	time.AfterFunc(200*time.Millisecond, func() { _ = holder.Process.Kill() })
	p.Refresh() // waits for it
	_ = holder.Wait()
}

func TestCtrlCStopsCleanly(t *testing.T) {
	p := newOneTable(t, "")
	p.Refresh()
	p.Append("t.csv", "3,c\n")
	p.Define("tables: {t: {file: t.csv}}\nentities: {slow: {sql: 'select max(hash(id, range)) as n from t, range(1000000000000)'}}")
	var stderr strings.Builder
	command := p.Command("refresh")
	command.Stderr = &stderr
	p.Must(command.Start())
	for { // the batch has begun once it is in the write-ahead log
		if info, err := os.Stat(p.Path("mart.duckdb.wal")); err == nil && info.Size() > 0 {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	time.Sleep(200 * time.Millisecond)
	p.Must(command.Process.Signal(syscall.SIGINT))
	_ = command.Wait()
	harness.Result{Code: command.ProcessState.ExitCode(), Stderr: stderr.String()}.Fails(t, 1, "interrupted")
	p.Expect("from t", "1|a", "2|b")
	p.Expect("select status from _tidemark.batches", "success", "interrupted")
}
