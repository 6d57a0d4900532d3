package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/internal/testkit/harness"
)

// csvFolder is a folder of files, and the rows that a table of them should have.
type csvFolder struct {
	*harness.Project
	random *rand.Rand
	files  map[string][]int // each file's ids
	values map[int]int      // by id, as last written
	first  map[int]int      // by id, as first written
}

func (f *csvFolder) add(name string) (line string) {
	id := len(f.values) + 100 // of one length, so that no id starts another
	f.files[name], f.values[id] = append(f.files[name], id), f.random.IntN(1000)
	f.first[id] = f.values[id]
	return fmt.Sprintf("%d,%d", id, f.values[id])
}

func (f *csvFolder) rewrite(name string) {
	text := "id,v"
	for _, id := range f.files[name] {
		text += fmt.Sprintf("\n%d,%d", id, f.values[id])
	}
	f.Write(name, text+strings.Repeat("\n", f.random.IntN(2)))
}

// change makes one change. Without edits, no row that has been written changes or leaves its file.
func (f *csvFolder) change(edits bool) {
	names := slices.Sorted(maps.Keys(f.files))
	name := names[f.random.IntN(len(names))]
	switch choice := f.random.IntN(6); {
	case choice == 0:
		name = fmt.Sprint(len(f.values), ".csv")
		f.add(name)
		f.rewrite(name)
	case choice == 1 && len(names) > 1:
		delete(f.files, name)
		f.Must(os.Remove(f.Path(name)))
	case choice == 2 && edits:
		f.values[f.files[name][0]]++
		f.files[name] = f.files[name][:1+f.random.IntN(len(f.files[name]))]
		f.rewrite(name)
	default:
		line := "\n" + f.add(name) + strings.Repeat("\n", f.random.IntN(2))
		cut := f.random.IntN(len(line))
		f.Append(name, line[:cut])
		f.Refresh()
		f.Append(name, line[cut:])
	}
}

func (f *csvFolder) expected(mode string) (rows []string) {
	values, present := f.values, slices.Concat(slices.Collect(maps.Values(f.files))...)
	if strings.HasSuffix(mode, "append") {
		values = f.first
	}
	for id, value := range values {
		if !strings.HasSuffix(mode, "mirror") || slices.Contains(present, id) {
			rows = append(rows, fmt.Sprint(id, "|", value))
		}
	}
	return rows
}

func TestCSVRandomChanges(t *testing.T) {
	t.Parallel()
	for mode, options := range csvModes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			f := &csvFolder{csvProject(t, "*.csv", options...), rand.New(rand.NewPCG(1, uint64(len(mode)))), map[string][]int{}, map[int]int{}, map[int]int{}}
			f.add("first.csv")
			f.add("first.csv")
			f.rewrite("first.csv")
			for range 16 {
				refreshCSV(f.Project, f.expected(mode)...)
				f.change(mode != "append")
			}
		})
	}
}

// A writer keeps replacing the file's rows in place, and then keeps adding to them.
func TestCSVChangingDuringTheRead(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.csv")
	const rows = 50_000
	version := func(n int) string { return "v\n" + strings.Repeat(fmt.Sprintln(1+n%9), rows) }
	p.Write("t.csv", version(0))
	file, err := os.OpenFile(p.Path("t.csv"), os.O_WRONLY, 0)
	p.Must(err)
	defer file.Close()
	during := func(write func(n int), run func()) {
		stop, stopped := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(stopped)
			for n := 0; ; n++ {
				select {
				case <-stop:
					return
				case <-time.After(time.Millisecond):
					write(n)
				}
			}
		}()
		defer func() { close(stop); <-stopped }()
		run()
	}
	during(func(n int) { _, _ = file.WriteAt([]byte(version(n)), 0) }, func() {
		if result := p.Run("refresh"); result.Code != 0 {
			result.Fails(t, 1, "rewritten during each")
		}
	})
	p.Refresh()
	p.Expect("SELECT count(*), count(DISTINCT v) FROM t", fmt.Sprint(rows, "|1"))
	added := 0
	during(func(n int) { _, _ = file.WriteAt([]byte("0\n"), int64(2+2*rows+2*n)); added++ }, func() { p.Refresh(); p.Refresh() })
	p.Refresh()
	p.Expect("SELECT count(*) FROM t", fmt.Sprint(rows+added))
}
