package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"tidemark/internal/project"
)

// run times a whole process, and discards what it prints. GNU time reads its
// peak memory, since a child's own figure starts at that of its parent.
func run(env []string, program string, args ...string) sample {
	const gnuTime = "/usr/bin/time"
	_, missing := os.Stat(gnuTime)
	if missing == nil {
		program, args = gnuTime, append([]string{"--format=%U %S %M", program}, args...)
	}
	command := exec.Command(program, args...)
	var stderr bytes.Buffer
	command.Env, command.Stderr = append(os.Environ(), env...), &stderr
	s := timed(func() {
		if err := command.Run(); err != nil {
			log.Panicf("%s %s: %v\n%.2000s", program, strings.Join(args, " "), err, &stderr)
		}
	})
	if words := strings.Fields(stderr.String()); missing == nil {
		var user, system float64
		must(fmt.Sscan(strings.Join(words[len(words)-3:], " "), &user, &system, &s.memory))
		s.cpu, s.memory = user+system, s.memory<<10
	}
	return s
}

// benchProject is a Tidemark project, beside which the peer keeps its own mart.
type benchProject struct {
	*bench
	dir string
}

func (b *bench) project(yaml string) benchProject {
	p := benchProject{b, filepath.Join(b.dir, "project")}
	check(os.RemoveAll(p.dir))
	check(os.Mkdir(p.dir, 0o777))
	p.define(yaml)
	return p
}

func (p benchProject) define(yaml string) {
	check(os.WriteFile(filepath.Join(p.dir, project.FileName), []byte(yaml), 0o666))
}

func (p benchProject) command(args ...string) sample {
	return run(nil, p.tidemark, append([]string{"--project", p.dir}, args...)...)
}

func (p benchProject) refresh() sample { return p.command("refresh") }

func (p benchProject) remove(pattern string) {
	for _, path := range must(filepath.Glob(filepath.Join(p.dir, pattern))) {
		check(os.RemoveAll(path))
	}
}

func (p benchProject) firstLoad() sample {
	p.remove("mart.duckdb*")
	return p.refresh()
}

// ingest runs the peer, with its telemetry off and without the column that it would add.
func (p benchProject) ingest(uri, table string, args ...string) sample {
	return run([]string{"DISABLE_TELEMETRY=true"}, p.peer, append([]string{
		"ingest", "--yes", "--progress", "log", "--no-load-timestamp", "--source-uri", uri, "--source-table", table,
		"--dest-uri", "duckdb://" + filepath.Join(p.dir, "peer.duckdb"), "--dest-table", "main.copy",
	}, args...)...)
}

// peerSide is a side that is left out when there is no peer.
func (b *bench) peerSide(name string, target float64, measure func() sample) side {
	if b.peer == "" {
		return side{}
	}
	return side{"ingestr " + name, target, func() (s sample) {
		defer func() { s.failed = recover() != nil }() // its crash is logged, and ends no benchmark
		return measure()
	}}
}

// peerFirstLoad is the peer's fastest strategy, which checks no key.
func (p benchProject) peerFirstLoad(uri, table string, target float64) side {
	return p.peerSide("replace", target, func() sample {
		p.remove("peer.duckdb*")
		return p.ingest(uri, table)
	})
}
