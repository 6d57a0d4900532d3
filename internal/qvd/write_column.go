package qvd

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"tidemark/internal/schema"
)

// maxSymbols leaves a symbol's number, with its bias, within 31 bits.
const maxSymbols = math.MaxInt32 - 2*schema.BatchRows

// Carrier returns the type in which a Writer takes a column: its own, or else its text.
func Carrier(t schema.Type) schema.Type {
	if width := t.Width(); width == 0 || width > 8 || t.Kind == schema.Uint64 || t.Kind == schema.TimeTZ {
		return schema.Of(schema.Text)
	}
	return t
}

// column gives each distinct value a number, from 1, in order of first appearance.
type column struct {
	schema.Column
	symbols []byte
	count   uint32

	hasNull, hasNumber, hasFraction, hasText, beyondASCII bool

	// slots is a hash table that is probed in line. Each has a value's number below the top half of its
	// hash. A map would keep a second copy of each text, and a pointer for the collector to follow.
	slots []uint64
	// keys has, for each number, a value of fixed width itself, or where its text starts in symbols.
	keys    []int64
	scratch []byte
}

func newColumn(c schema.Column) *column {
	return &column{Column: c, slots: make([]uint64, 64), keys: []int64{0}}
}

// number fills in each row's number, which is 0 for NULL.
func (c *column) number(v *schema.Vector, numbers []uint32) {
	isText := v.Type.Kind == schema.Text
	for row := range numbers {
		switch {
		case v.IsNull(row):
			numbers[row], c.hasNull = 0, true
		case isText:
			numbers[row] = c.numberOfText(v.Bytes(row))
		default:
			numbers[row] = c.numberOf(v.Int(row))
		}
	}
}

func (c *column) numberOf(value int64) uint32 {
	high, low := bits.Mul64(uint64(value)^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	hash := uint32(((high ^ low) * 0x9e3779b97f4a7c15) >> 32)
	for at := c.slotOf(hash); ; at = (at + 1) & (len(c.slots) - 1) {
		if slot := c.slots[at]; slot == 0 {
			c.addValue(value)
			return c.occupy(at, hash, value)
		} else if uint32(slot>>32) == hash && c.keys[uint32(slot)] == value {
			return uint32(slot)
		}
	}
}

func (c *column) numberOfText(text []byte) uint32 {
	hash := uint32(xxh3.Hash(text))
	for at := c.slotOf(hash); ; at = (at + 1) & (len(c.slots) - 1) {
		if slot := c.slots[at]; slot == 0 {
			c.addSpelled(text)
			return c.occupy(at, hash, int64(len(c.symbols)-len(text)-1))
		} else if uint32(slot>>32) == hash {
			if held := c.symbols[c.keys[uint32(slot)]:]; bytes.HasPrefix(held, text) && held[len(text)] == 0 {
				return uint32(slot)
			}
		}
	}
}

// slotOf uses the top bits, so that growing the table goes through it in order.
func (c *column) slotOf(hash uint32) int { return int(uint64(hash) * uint64(len(c.slots)) >> 32) }

func (c *column) occupy(at int, hash uint32, key int64) uint32 {
	c.count++
	c.keys, c.slots[at] = append(room(c.keys, 1), key), uint64(hash)<<32|uint64(c.count)
	if old := c.slots; int(c.count) > len(old)/8*5 {
		c.slots = make([]uint64, 2*len(old))
		for _, slot := range old {
			if slot == 0 {
				continue
			}
			for at = c.slotOf(uint32(slot >> 32)); c.slots[at] != 0; {
				at = (at + 1) & (len(c.slots) - 1)
			}
			c.slots[at] = slot
		}
	}
	return c.count
}

// room doubles a full slice. By itself, append copies a large one five times over.
func room[T any](s []T, more int) []T {
	if cap(s)-len(s) >= more {
		return s
	}
	return append(make([]T, 0, 2*len(s)+more), s...)
}
