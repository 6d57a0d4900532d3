package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"tidemark/internal/testkit/harness"
)

// world is three small CSV tables that change at random. Their few values make
// for many matches, ties, NULLs and, in c, which has no key, equal rows.
type world struct {
	*harness.Project
	*rand.Rand
	rows   map[string][][]string
	nextID int
}

const worldTables = `tables:
  a: {file: a.csv, key: [id], allow_empty: true, types: &types {id: int, k: int, g: int, v: int}}
  b: {file: b.csv, key: [id], allow_empty: true, types: *types}
  c: {file: c.csv, allow_empty: true, types: *types}
`

var worldNames = []string{"a", "b", "c"}

func newWorld(p *harness.Project, seed uint64) *world {
	w := &world{Project: p, Rand: rand.New(rand.NewPCG(seed, 0)), rows: map[string][][]string{}}
	for _, table := range worldNames {
		for range 7 {
			w.rows[table] = append(w.rows[table], w.newRow(table))
		}
		w.save(table)
	}
	return w
}

func (w *world) value() string {
	if w.IntN(6) == 0 {
		return ""
	}
	return strconv.Itoa(w.IntN(4))
}

func (w *world) newRow(table string) []string {
	if w.nextID++; table == "c" {
		return []string{"0", w.value(), w.value(), "1"}
	}
	return []string{strconv.Itoa(w.nextID), w.value(), w.value(), w.value()}
}

func (w *world) save(table string) {
	text := "id,k,g,v\n"
	for _, row := range w.rows[table] {
		text += strings.Join(row, ",") + "\n"
	}
	w.Write(table+".csv", text)
}

// change inserts, updates and deletes rows of some tables, and now and then empties one.
func (w *world) change() {
	for _, table := range worldNames {
		rows := w.rows[table]
		for range w.IntN(4) {
			switch choice := w.IntN(40); {
			case choice == 0:
				rows = nil
			case choice < 14 || len(rows) < 3:
				rows = append(rows, w.newRow(table))
			case choice < 29:
				rows[w.IntN(len(rows))][1+w.IntN(3)] = w.value()
			default:
				at := w.IntN(len(rows))
				rows = slices.Delete(rows, at, at+1)
			}
		}
		w.rows[table] = rows
		w.save(table)
	}
}

func (w *world) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

// entitiesYAML defines an entity for each SQL text.
func entitiesYAML(names []string, sqlByName map[string]string) string {
	text := "entities:\n"
	for _, name := range names {
		text += fmt.Sprintf("  %s: {sql: %q}\n", name, sqlByName[name])
	}
	return text
}
