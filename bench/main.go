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
	"text/tabwriter"
	"time"
)

// benchmark is one named group of comparisons.
type benchmark struct {
	name string
	run  func(*bench)
}

var benchmarks = slices.Concat(tableBenchmarks, mysqlBenchmarks, sqliteBenchmarks, fileBenchmarks, entityBenchmarks, cubeBenchmarks, publishBenchmarks, captureBenchmarks, operationBenchmarks, serveBenchmarks)

// bench is what the benchmarks share.
type bench struct {
	tidemark, peer string
	dir            string // for generated data and marts
	scale          float64
	runs           int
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
	cases := flag.String("cases", "", "a regular expression that picks benchmarks by name")
	flag.Parse()
	log.SetFlags(0)

	defer func() { // also after a panic, which is how a benchmark fails
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
		check(b.table.Flush())
	}()
	if b.dir == "" {
		b.dir = must(os.MkdirTemp("", "tidemark-bench"))
		b.cleanups = append(b.cleanups, func() { check(os.RemoveAll(b.dir)) })
	}
	b.dir, b.tidemark = must(filepath.Abs(b.dir)), must(filepath.Abs(b.tidemark))
	check(os.MkdirAll(b.dir, 0o777))
	fmt.Fprintln(b.table, "CASE\tTIDEMARK\tAGAINST\tTAKES\tTIMES AS FAST\tTARGET")
	for _, each := range benchmarks {
		if regexp.MustCompile(*cases).MatchString(each.name) {
			log.Println("measuring", each.name)
			each.run(b)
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
	memory int64 // the peak, in bytes, of a whole process
	failed bool
}

func (s sample) String() string {
	text := fmt.Sprintf("%.3g s", s.wall.Seconds())
	if s.memory > 0 {
		text += fmt.Sprintf(", %d MB", s.memory>>20)
	}
	return text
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

// compare measures Tidemark and each other side in turn, after prepare, once in
// each run. A side with no measure is left out. It returns Tidemark's median.
func (b *bench) compare(name string, prepare func(), ours func() sample, others ...side) sample {
	sides := slices.DeleteFunc(append([]side{{measure: ours}}, others...), func(s side) bool { return s.measure == nil })
	samples := make([][]sample, len(sides))
	for range b.runs {
		if prepare != nil {
			prepare()
		}
		for i, s := range sides {
			samples[i] = append(samples[i], s.measure())
		}
	}
	median := func(i int) sample {
		slices.SortFunc(samples[i], func(a, b sample) int { return int(a.wall - b.wall) })
		return samples[i][len(samples[i])/2]
	}
	if len(sides) == 1 {
		fmt.Fprintf(b.table, "%s\t%v\t\t\t\t\n", name, median(0))
	}
	for i, s := range sides[1:] {
		if slices.ContainsFunc(samples[i+1], func(s sample) bool { return s.failed }) {
			fmt.Fprintf(b.table, "%s\t%v\t%s\tfailed\t\t\n", name, median(0), s.name)
			continue
		}
		target := ""
		if s.target > 0 {
			target = fmt.Sprintf("%.2f", s.target)
		}
		fmt.Fprintf(b.table, "%s\t%v\t%s\t%v\t%.2f\t%s\n", name, median(0), s.name, median(i+1), median(i+1).wall.Seconds()/median(0).wall.Seconds(), target)
	}
	return median(0)
}
