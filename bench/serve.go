package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"tidemark/internal/backends"
	"tidemark/internal/engine"
)

var serveBenchmarks = []benchmark{{"serve/cube", (*bench).servedCube}, {"serve/overview", (*bench).overview}}

const benchToken = "bench"

// served is `tidemark serve`, as a process of its own.
type served struct {
	URL     string `json:"url"`
	process *exec.Cmd
}

func (p benchProject) serve() *served {
	s := &served{process: exec.Command(p.tidemark, "--project", p.dir, "--json", "serve", "--listen", "127.0.0.1:0")}
	s.process.Env, s.process.Stderr = append(os.Environ(), "TIDEMARK_TOKEN="+benchToken), os.Stderr
	output := must(s.process.StdoutPipe())
	check(s.process.Start())
	check(json.NewDecoder(output).Decode(s))
	return s
}

func (s *served) stop() {
	check(s.process.Process.Signal(syscall.SIGTERM))
	check(s.process.Wait())
}

func (s *served) get(operation string) []byte {
	request := must(http.NewRequestWithContext(context.Background(), http.MethodGet, s.URL+"/api/v1/"+operation, nil))
	request.Header.Set("Authorization", "Bearer "+benchToken)
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))
	if response.StatusCode != http.StatusOK {
		log.Panicf("%s: %s", operation, body)
	}
	return body
}

func (b *bench) servedCube() {
	pg := b.pg(lineitem, orders, customer, nation)
	star := pg.yaml(capturedStarYAML("log"))
	p := b.project(star)
	p.command("capture", "install")
	defer p.command("capture", "remove")
	p.refresh()
	b.compare("cube query over HTTP", nil, func() sample {
		s := p.serve()
		defer s.stop()
		return meanOf(100, func() { s.get("cube?name=sums&by=year&by=n_name") })
	}, side{"the same call in process", 1 / 1.5, func() sample {
		ctx, m := context.Background(), p.open()
		defer m.Mart.Close()
		e := must(must(engine.New(p.dir, backends.All())).Over(ctx, engine.NewShared(m.Mart)))
		request := engine.CubeRequest{Name: "sums", Question: engine.Question{By: []string{"year", "n_name"}}}
		return meanOf(100, func() { check(e.Cube(ctx, request, discard{})) })
	}})

	p.define(star + "groups: {live: {refresh: [sums], follow: true}}\n")
	s := p.serve()
	defer s.stop()
	highest := int(b.scale * 6_000_000)
	for name, span := range map[string]int{"recent": highest / 100, "scattered": highest} {
		b.compare("commit to cube at 1,000 changes a second, "+name+", 95th percentile", nil, func() sample {
			return s.latency(pg, func() int { return highest - 100 - rand.IntN(span-100) })
		}, budget(time.Second))
	}
}

// budget is a target that is a time.
func budget(limit time.Duration) side {
	return measured("the target", 1, sample{wall: limit})
}

// latency raises the quantity of ten lines a hundred times a second, and watches the cube's total follow.
func (s *served) latency(pg *postgres, firstKey func() int) sample {
	units := func() float64 {
		var table struct{ Rows [][]float64 }
		check(json.Unmarshal(s.get("cube?name=sums&measures=units"), &table))
		return table.Rows[0][0]
	}
	type commit struct {
		at    time.Time
		units float64
	}
	const transactions = 1000
	commits, total := make(chan commit, transactions), units()
	go func() {
		defer close(commits)
		for i, start := 0, time.Now(); i < transactions; i++ {
			time.Sleep(time.Until(start.Add(time.Duration(i) * 10 * time.Millisecond)))
			pg.exec(`UPDATE lineitem SET %s WHERE (l_orderkey, l_linenumber) IN
				(SELECT l_orderkey, l_linenumber FROM lineitem WHERE l_orderkey >= %d ORDER BY 1, 2 LIMIT 10)`, raiseQuantity, firstKey())
			commits <- commit{time.Now(), total + float64(10*(i+1))}
		}
	}()
	var waits []time.Duration
	seen, seenAt := total, time.Now()
	for c := range commits {
		for seen < c.units {
			if time.Sleep(20 * time.Millisecond); time.Since(c.at) > time.Minute {
				log.Panic("the cube does not follow")
			}
			seen, seenAt = units(), time.Now()
		}
		waits = append(waits, seenAt.Sub(c.at))
	}
	slices.Sort(waits)
	return sample{wall: waits[len(waits)*95/100]}
}

func (b *bench) overview() {
	yaml := fmt.Sprintf("tables: {e0: {file: %q}}\nentities:\n", b.export(nation, "csv"))
	for i := 1; i < 500; i++ {
		yaml += fmt.Sprintf("  e%d: {sql: from e%d}\n", i, i/2)
	}
	p := b.project(yaml)
	p.refresh()
	s := p.serve()
	defer s.stop()
	b.compare("overview of 500 objects", nil, func() sample { return timed(func() { s.get("overview") }) }, budget(200*time.Millisecond))
}
