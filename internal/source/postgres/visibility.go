package postgres

import (
	"fmt"
	"slices"
	"strconv"

	"tidemark/internal/sqltext"
)

// visibility is which top-level transactions a snapshot sees: those before High, less the open ones.
type visibility struct {
	High uint64   `json:"high"`
	Open []uint64 `json:"open,omitempty"` // rising
}

func (v visibility) sees(id uint64) bool {
	_, open := slices.BinarySearch(v.Open, id)
	return id < v.High && !open
}

// within reports whether the other sees all that this one does.
func (v visibility) within(other visibility) bool {
	return v.High <= other.High && !slices.ContainsFunc(other.Open, v.sees)
}

// widened returns the 64-bit id of a recent transaction, of which the log has 32 bits.
func (v visibility) widened(id uint32) uint64 { return v.High + uint64(int32(id-uint32(v.High))) }

func (v visibility) low() uint64 { return slices.Min(append([]uint64{v.High}, v.Open...)) }

// sql is the literal of a pg_snapshot.
func (v visibility) sql() string {
	return fmt.Sprintf("'%d:%d:%s'::pg_snapshot", v.low(), v.High, sqltext.Join(v.Open, ",", func(id uint64) string { return strconv.FormatUint(id, 10) }))
}

// horizon takes every transaction for delivered but the open ones. That wrongly
// includes their subtransactions, which a snapshot does not list.
func (v visibility) horizon() horizon {
	h := horizon{Low: v.low()}
	for i, id := range v.Open {
		next := v.High
		if i+1 < len(v.Open) {
			next = v.Open[i+1]
		}
		h.Seen = append(h.Seen, 1, uint32(next-id-1))
	}
	return h
}
