package sourcetest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"tidemark/internal/testkit/harness"
)

// world is three tables that change at random: one with a key, one with equal rows, and one that only grows.
type world struct {
	*rand.Rand
	keyed, bag, log Table
	lastID          int
	clock           time.Time
}

func (w *world) row(id string) []string {
	pick := func(cells ...string) string { return cells[w.IntN(len(cells))] }
	w.clock = w.clock.Add(time.Duration(w.IntN(2)) * time.Second) // so that stamps tie
	return []string{id, pick("a", "b", "02", "x;y,z", "größe", Null), pick("1.00", "-2.50", "1234567.89", Null),
		pick("2024-03-04", "1999-12-31", Null), w.clock.Format(time.DateTime)}
}

func (w *world) newRow() []string {
	w.lastID++
	return w.row(fmt.Sprint(w.lastID))
}

// change leaves each table's first row alone, so that none is ever empty.
func (w *world) change() {
	for _, t := range []*Table{&w.keyed, &w.bag, &w.log} {
		switch at, dice := w.IntN(len(t.Rows)), w.IntN(5); {
		case dice == 0 && !t.Keyed:
			t.Rows = append(t.Rows, t.Rows[len(t.Rows)-1])
		case dice < 3 || at == 0 || t == &w.log:
			t.Rows = append(t.Rows, w.newRow())
		case dice == 3:
			t.Rows[at] = w.row(t.Rows[at][0])
		default:
			t.Rows = slices.Delete(t.Rows, at, at+1)
		}
	}
}

func (s subject) randomChanges(seed uint64) {
	start := func(name string) Table { return Table{Name: name, Columns: columns, Rows: orders().Rows} }
	w := &world{rand.New(rand.NewPCG(seed, 0)), start("keyed"), start("bag"), start("log"), 10, time.Date(2024, 5, 1, 0, 0, 1, 0, time.UTC)}
	w.keyed.Keyed = true
	s.define("mirrored: keyed, key: [id]", "mirrored_cursor: keyed, key: [id], cursor: changed", "mirrored_bag: bag",
		"upserted: keyed, mode: upsert, key: [id]", "upserted_cursor: keyed, mode: upsert, key: [id], cursor: changed",
		"appended: keyed, mode: append, key: [id]", "appended_bag: log, mode: append", "appended_cursor: log, mode: append, cursor: changed",
		"unmoved: keyed, mode: static")
	first, latest := map[string][]string{}, map[string][]string{}
	for round := range 5 {
		for range 6 * min(round, 1) {
			w.change()
		}
		for _, t := range []Table{w.keyed, w.bag, w.log} {
			s.Put(t.clone())
		}
		for _, row := range w.keyed.Rows {
			if latest[row[0]] = row; first[row[0]] == nil {
				first[row[0]] = row
			}
		}
		for name, load := range s.Refresh() {
			if s.Capture != "" && round > 0 && name != "unmoved" && load.Method != string(s.Capture) {
				s.Errorf("%s was read by %s: %s", name, load.Method, load.Notes)
			}
		}
		var selects, want []string
		expect := func(rows [][]string, names ...string) {
			for _, name := range names {
				selects = append(selects, fmt.Sprintf("SELECT '%s', %s FROM %[1]s", name, plainly))
				for _, line := range harness.Lines(rows) {
					want = append(want, name+"|"+line)
				}
			}
		}
		expect(w.keyed.Rows, "mirrored", "mirrored_cursor")
		expect(w.bag.Rows, "mirrored_bag")
		expect(slices.Collect(maps.Values(latest)), "upserted", "upserted_cursor")
		expect(slices.Collect(maps.Values(first)), "appended")
		expect(w.log.Rows, "appended_bag", "appended_cursor")
		expect(orders().Rows, "unmoved")
		s.Expect(strings.Join(selects, " UNION ALL "), want...)
	}
	for _, idle := range s.Refresh() {
		s.Counts(idle, 0, 0, 0)
	}
}
