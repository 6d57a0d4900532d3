// Command bench measures Tidemark side by side with baselines and a peer, and
// prints one table of ratios. docs/performance.md describes the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// benchmark is one named group of comparisons.
type benchmark struct {
	name string
	run  func(*bench)
}

var benchmarks = slices.Concat(tableBenchmarks, shapeBenchmarks, mysqlBenchmarks, sqliteBenchmarks, fileBenchmarks, entityBenchmarks, cubeBenchmarks, publishBenchmarks, captureBenchmarks, operationBenchmarks, serveBenchmarks, tenfoldBenchmarks, trinoBenchmarks)

// slow matches the benchmarks that run only when -cases picks them, so that the rest take about ten minutes.
var slow = regexp.MustCompile(`^(csv/first/wide|mysql/(small|wide)|sqlite/lineitem|(parquet|jsonl)/small|(qvd|xlsx)/large|publish/(files|pyqvd)|capture/(star/trigger|backlog|pgbench))$`)

// picked reports whether a benchmark runs. The tenfold one fills a disk, and has to be named.
func picked(name, cases string) bool {
	if name == tenfold {
		return strings.Contains(cases, tenfold)
	}
	return regexp.MustCompile(cases).MatchString(name) && (cases != "" || !slow.MatchString(name))
}

// bench is what the benchmarks share.
type bench struct {
	tidemark, peer string
	dir            string // for generated data and marts
	scale          float64
	runs           int
	patience       time.Duration
	table          *tabwriter.Writer
	cleanups       []func()
	postgres       *postgres
}

func main() {
	b := &bench{table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	flag.StringVar(&b.tidemark, "tidemark", "bin/tidemark", "the binary to measure")
	flag.StringVar(&b.peer, "peer", "", "an ingestr binary to compare with")
	flag.StringVar(&b.dir, "keep", "", "a folder in which to keep the generated data between runs")
	flag.Float64Var(&b.scale, "scale", 1, "the TPC-H scale; 1 is 6 M rows")
	flag.IntVar(&b.runs, "runs", 3, "how often to measure each side; the median counts")
	flag.DurationVar(&b.patience, "patience", 5*time.Second, "a comparison that takes longer than this is not repeated")
	cases := flag.String("cases", "", "a regular expression that picks benchmarks by name; . picks all but "+tenfold)
	flag.Parse()
	log.SetFlags(0)

	defer func() { // also after a panic, which is how a benchmark fails
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
		check(b.table.Flush())
		fmt.Println("¹ one run")
	}()
	if b.dir == "" {
		b.dir = must(os.MkdirTemp("", "tidemark-bench"))
		b.cleanups = append(b.cleanups, func() { check(os.RemoveAll(b.dir)) })
	}
	b.dir, b.tidemark = must(filepath.Abs(b.dir)), must(filepath.Abs(b.tidemark))
	check(os.MkdirAll(b.dir, 0o777))
	fmt.Fprintln(b.table, "CASE\tTIDEMARK\tAGAINST\tTAKES\tTIMES AS FAST\tTARGET")
	for _, each := range benchmarks {
		if picked(each.name, *cases) {
			log.Println("measuring", each.name)
			log.Printf("  took %.0f s", timed(func() { each.run(b) }).wall.Seconds())
		}
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// sample is one measurement.
type sample struct {
	wall   time.Duration
	cpu    float64 // the seconds, of a whole process
	memory int64   // the peak, in bytes, of a whole process
	failed bool
}

func (s sample) String() string {
	text := fmt.Sprintf("%.3g s", s.wall.Seconds())
	if s.memory > 0 {
		text += fmt.Sprintf(" (CPU %.3g), %d MB", s.cpu, s.memory>>20)
	}
	return text
}

func median(samples []sample) sample {
	slices.SortFunc(samples, func(a, b sample) int { return int(a.wall - b.wall) })
	return samples[len(samples)/2]
}

func timed(work func()) sample {
	start := time.Now()
	work()
	return sample{wall: time.Since(start)}
}

// meanOf times work that is too quick to time once.
func meanOf(times int, work func()) sample {
	total := timed(func() {
		for range times {
			work()
		}
	})
	return sample{wall: total.wall / time.Duration(times)}
}

// side is something to compare with.
type side struct {
	name    string
	target  float64 // how many times as fast Tidemark should be; 0 for no target
	measure func() sample
}

// measured is a side that has been measured already.
func measured(name string, target float64, s sample) side {
	return side{name, target, func() sample { return s }}
}

// compare measures Tidemark and each other side in turn, after prepare, once in
// each run. A side with no measure is left out. It returns Tidemark's median.
func (b *bench) compare(name string, prepare func(), ours func() sample, others ...side) sample {
	sides := slices.DeleteFunc(append([]side{{measure: ours}}, others...), func(s side) bool { return s.measure == nil })
	samples := make([][]sample, len(sides))
	for start := time.Now(); len(samples[0]) < b.runs; {
		if len(samples[0]) == 1 && time.Since(start) > b.patience {
			name += " ¹"
			break
		}
		if prepare != nil {
			prepare()
		}
		for i, s := range sides {
			samples[i] = append(samples[i], s.measure())
		}
	}
	if len(sides) == 1 {
		fmt.Fprintf(b.table, "%s\t%v\t\t\t\t\n", name, median(samples[0]))
	}
	for i, s := range sides[1:] {
		if slices.ContainsFunc(samples[i+1], func(s sample) bool { return s.failed }) {
			fmt.Fprintf(b.table, "%s\t%v\t%s\tfailed\t\t\n", name, median(samples[0]), s.name)
			continue
		}
		target := ""
		if s.target > 0 {
			target = fmt.Sprintf("%.2f", s.target)
		}
		fmt.Fprintf(b.table, "%s\t%v\t%s\t%v\t%.2f\t%s\n", name, median(samples[0]), s.name, median(samples[i+1]), median(samples[i+1]).wall.Seconds()/median(samples[0]).wall.Seconds(), target)
	}
	return median(samples[0])
}
