//go:build linux

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"tidemark/internal/testkit/harness"
)

// killsPerAudit is how often the writers rest while everything is compared, lest a later comparison mend a fault unseen.
const killsPerAudit = 20

// soak kills Tidemark's commands at random moments, while its sources are written and its surroundings fail.
type soak struct {
	*harness.Project
	*rand.Rand
	*soakSources
	targets []target
	temp    string // the commands' folder for temporary files

	spans  map[string]time.Duration // about how long each kind of command takes
	counts map[string]int
	kills  int
	last   string     // what the last round did
	closed [][]string // the latest end and the digest of history's closed versions, as last seen
}

func setting(name string, usual int) int {
	n, _ := strconv.Atoi(os.Getenv(name))
	return cmp.Or(n, usual)
}

// `make soak` sets TIDEMARK_KILLS, TIDEMARK_SEED, TIDEMARK_BINARY and TIDEMARK_DISK.
func TestKillsAcrossEverything(t *testing.T) {
	t.Parallel()
	wanted, seed := setting("TIDEMARK_KILLS", 6), setting("TIDEMARK_SEED", 1)
	s := &soak{Project: harness.New(t, ""), Rand: rand.New(rand.NewPCG(uint64(seed), 0)), temp: t.TempDir(), spans: map[string]time.Duration{}, counts: map[string]int{}}
	if disk := os.Getenv("TIDEMARK_DISK"); disk != "" {
		var err error
		s.Dir, err = os.MkdirTemp(disk, "soak-")
		s.Must(err)
		t.Cleanup(func() { _ = os.RemoveAll(s.Dir) })
	}
	s.soakSources = newSoakSources(t, min(20_000, 100*wanted))
	s.define()
	defer s.report(seed, time.Now())
	s.OK("capture", "install")
	commands, faults := deck(s.Rand, s.commands()), deck(s.Rand, s.faults())
	for s.kills < wanted {
		func() {
			defer s.write(s.Uint64())()
			for due := min(wanted, s.kills+killsPerAudit); s.kills < due && !t.Failed(); s.look(soakView.checkInvariants) {
				command := commands()
				if s.IntN(4) > 0 {
					s.round(command(), nil)
				} else {
					s.round(command(), faults())
				}
			}
		}()
		if s.audit(); t.Failed() {
			t.FailNow()
		}
		t.Logf("all is equal after %d kills", s.kills)
	}
	t.Log("committed loads by method:", s.Rows("select kind || ' ' || method || ' ' || count(*) from _tidemark.loads where status = 'success' group by kind, method order by 1"))
}

// deck deals items in random order, and each once before any twice.
func deck[T any](random *rand.Rand, items []T) func() T {
	var order []int
	return func() T {
		if len(order) == 0 {
			order = random.Perm(len(items))
		}
		dealt := items[order[0]]
		order = order[1:]
		return dealt
	}
}

// commands each choose their arguments, and prepare the mart for them.
func (s *soak) commands() []func() []string {
	fixed := func(args ...string) func() []string { return func() []string { return args } }
	one := func(names ...string) string { return names[s.IntN(len(names))] }
	return append(slices.Repeat([]func() []string{fixed("refresh")}, 6),
		func() []string {
			return []string{"refresh", one(s.tables...), one(s.tables...), one("places", "richest")}
		},
		func() []string {
			return []string{"refresh", "--full", one(s.tables...), one("places", "fact", "cells")}
		},
		s.backfill, s.backfill, s.backfill,
		fixed("publish"), fixed("publish", "--full"), fixed("serve", "--listen", "127.0.0.1:0"), fixed("serve", "--listen", "127.0.0.1:0"))
}

// backfill resumes a table's backfill, or starts it anew.
func (s *soak) backfill() []string {
	name := s.backfilled[s.IntN(len(s.backfilled))]
	var complete bool
	if s.look(func(v soakView) { complete = v.states[name].Complete() }); complete {
		s.OK("drop", name)
	}
	return []string{"backfill", name, "--by", "id", "--step", strconv.Itoa(s.rows / 8)}
}

// process is a command under way.
type process struct {
	*exec.Cmd
	stderr strings.Builder
	ended  chan struct{}
}

func (s *soak) start(args []string) *process {
	p := &process{Cmd: s.Command(args...), ended: make(chan struct{})}
	p.Path, p.Stderr, p.Env = cmp.Or(os.Getenv("TIDEMARK_BINARY"), p.Path), &p.stderr, append(p.Env, "TMPDIR="+s.temp)
	s.Must(p.Start())
	go func() { _ = p.Wait(); close(p.ended) }()
	return p
}

// lasts reports whether the process is still running after some time.
func (p *process) lasts(d time.Duration) bool {
	select {
	case <-p.ended:
		return false
	case <-time.After(d):
		return true
	}
}

// kill reports whether it was this signal that ended the process.
func (p *process) kill() bool {
	_ = p.Process.Kill() // it may have ended
	<-p.ended
	return p.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}

// round runs one command until it ends or is killed. Only a fault excuses its failing.
func (s *soak) round(args []string, strike fault) {
	kind, began := args[0], time.Now()
	if slices.Contains(args, "--full") {
		kind += " --full"
	} else if kind == "refresh" && len(args) > 1 {
		kind += " NAME"
	}
	span := cmp.Or(s.spans[kind], 2*s.spans["refresh"], 500*time.Millisecond)
	moment := func() time.Duration { return time.Duration(s.Float64() * 1.15 * float64(span)) }
	p := s.start(args)
	defer p.kill()
	struck := ""
	if strike != nil && p.lasts(moment()) {
		var lift func()
		struck, lift = strike(p)
		s.counts["faults: "+struck]++
		if s.IntN(2) == 0 && p.lasts(2*span) && kind == "serve" { // it has felt the fault, and must get over it
			lift()
			s.recovers(p, struck)
		} else {
			defer lift()
		}
	}
	s.last = fmt.Sprintf("%q and the fault %q", args, struck)
	if p.lasts(moment()) && p.kill() {
		s.kills++
		s.counts["kills during "+kind]++
		if kind != "serve" {
			s.spans[kind] = span + span/30
		}
	} else if code := p.ProcessState.ExitCode(); code == 0 && kind != "serve" {
		if s.counts["commands that succeeded"]++; struck == "" {
			s.spans[kind] = time.Since(began)
		}
	} else if s.counts["commands that a fault failed"]++; code != 1 || struck == "" {
		s.Fatalf("%v after %s\n%s", p.ProcessState, s.last, &p.stderr)
	}
	if said := p.stderr.String(); strings.Contains(said, "internal") || strings.Contains(said, "INTERNAL") || struck == "" && strings.Contains(said, "ERROR") {
		s.Fatalf("after %s\n%s", s.last, said)
	}
}

// recovers requires that a server, unless the fault kept it from starting, soon refreshes again.
func (s *soak) recovers(server *process, fault string) {
	var result harness.Result
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if _, err := os.Stat(s.Path("mart.duckdb.server")); !server.lasts(0) {
			return
		} else if err != nil {
			continue
		}
		if result = s.Run("refresh"); result.Code == 0 {
			s.counts["faults that a running server got over"]++
			return
		}
	}
	server.kill()
	s.Fatalf("the server did not get over the fault %q\n%s\n%s", fault, result.Stderr, &server.stderr)
}

func (s *soak) report(seed int, began time.Time) {
	text := fmt.Sprintf("seed %d: %d kills of a live process in %s, under %d transactions at the sources", seed, s.kills, time.Since(began).Round(time.Second), s.transactions.Load())
	for _, what := range slices.Sorted(maps.Keys(s.counts)) {
		text += fmt.Sprintf("\n%6d %s", s.counts[what], what)
	}
	s.Log(text)
}
