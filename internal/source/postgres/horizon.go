package postgres

import (
	"fmt"
	"slices"
)

// maxWindow is the most transactions that xmin is trusted across. It holds 32
// bits, and PostgreSQL orders two of them only within half that range.
const maxWindow = 1 << 30

// window is the 64-bit transaction ids from low up to, not including, high.
type window struct{ low, high uint64 }

func (w window) usable() bool { return w.low <= w.high && w.high-w.low < maxWindow }

// writers is transactions whose rows have been delivered, in any order and with repeats.
type writers []uint64

// note adds a row's xmin, if it lies in the window.
func (ws *writers) note(xmin uint32, w window) {
	id := w.low + uint64(xmin-uint32(w.low))
	if n := len(*ws); id < w.high && (n == 0 || (*ws)[n-1] != id) {
		*ws = append(*ws, id)
	}
}

// horizon tells delivered rows from new ones. All transactions before Low had
// ended at the last read. Of later ones some had, and the others' subtransactions
// cannot be listed, so Seen names those whose rows were delivered.
type horizon struct {
	Low  uint64   `json:"low"`
	Seen []uint32 `json:"seen,omitempty"` // from Low on, the lengths of runs of ids: unseen, seen, unseen and so on
}

func newHorizon(w window, seen writers) horizon {
	slices.Sort(seen)
	h, next := horizon{Low: w.low}, w.low
	for _, id := range seen {
		switch {
		case id < next || id >= w.high:
			continue
		case id == next && h.Seen != nil:
			h.Seen[len(h.Seen)-1]++
		default:
			h.Seen = append(h.Seen, uint32(id-next), 1)
		}
		next = id + 1
	}
	return h
}

// bounds returns where the runs end, counted from Low.
func (h horizon) bounds() []int64 {
	bounds, at := make([]int64, len(h.Seen)), int64(0)
	for i, run := range h.Seen {
		at += int64(run)
		bounds[i] = at
	}
	return bounds
}

func (h horizon) writers() (seen writers) {
	for run := range slices.Chunk(h.bounds(), 2) {
		for offset := run[0]; offset < run[1]; offset++ {
			seen = append(seen, h.Low+uint64(offset))
		}
	}
	return seen
}

// newRows is the condition that a row, in a snapshot that ends at high, was not delivered.
// Ages compare rightly across a wraparound, where the ids themselves do not.
func (h horizon) newRows(high uint64) string {
	age := func(id uint64) string { return fmt.Sprintf("(SELECT age('%d'::xid))", uint32(id)) }
	condition := fmt.Sprintf("age(t.xmin) <= %s AND age(t.xmin) > %s", age(h.Low), age(high))
	if h.Seen != nil {
		condition += fmt.Sprintf(" AND mod(width_bucket(%s::int8 - age(t.xmin), %s), 2) = 0", age(h.Low), array(h.bounds(), "int8"))
	}
	return condition
}
