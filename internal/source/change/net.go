package change

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// Image is a key or a row: a run of values, each as the source spells it.
type Image []byte

// With appends a value, which is nil for NULL.
func (m Image) With(value []byte) Image {
	if value == nil {
		return append(m, 0)
	}
	return append(binary.AppendUvarint(m, uint64(len(value))+1), value...)
}

// Next splits off the first value.
func (m Image) Next() (value []byte, rest Image) {
	size, n := binary.Uvarint(m)
	if size == 0 {
		return nil, m[n:]
	}
	return m[n : n+int(size)-1], m[n+int(size)-1:]
}

const (
	netMemory     = 32 << 20
	entryOverhead = 64
)

// Net adds up a weight for each distinct image. For rows, an insert weighs 1 and
// a delete -1; for keys, a weight can count how often one was removed. Its zero value is empty.
type Net struct {
	places  map[string]int
	entries []entry
	size    int
	runs    []*Spool // each sorted by image
}

type entry struct {
	image  string
	weight int64
}

// Add takes a copy of an image.
func (n *Net) Add(image Image, weight int64) error {
	if at, ok := n.places[string(image)]; ok {
		n.entries[at].weight += weight
		return nil
	}
	if n.places == nil {
		n.places = map[string]int{}
	}
	e := entry{string(image), weight}
	n.places[e.image], n.entries = len(n.entries), append(n.entries, e)
	if n.size += len(image) + entryOverhead; n.size > netMemory {
		return n.spill()
	}
	return nil
}

func (n *Net) spill() error {
	slices.SortFunc(n.entries, func(a, b entry) int { return cmp.Compare(a.image, b.image) })
	run := &Spool{}
	n.runs = append(n.runs, run)
	var record []byte
	for _, e := range n.entries {
		record = append(binary.LittleEndian.AppendUint64(record[:0], uint64(e.weight)), e.image...)
		if err := run.Write(record); err != nil {
			return err
		}
	}
	clear(n.places)
	n.entries, n.size = n.entries[:0], 0
	return nil
}

// Each visits every distinct image once, also where its weights cancel out: in
// the order first added, unless there were too many. One is valid during its visit only.
func (n *Net) Each(visit func(image Image, weight int64) error) error {
	if n.runs != nil {
		return n.merge(visit)
	}
	var image Image
	for _, e := range n.entries {
		image = append(image[:0], e.image...)
		if err := visit(image, e.weight); err != nil {
			return err
		}
	}
	return nil
}

func (n *Net) merge(visit func(Image, int64) error) error {
	if err := n.spill(); err != nil {
		return err
	}
	var heads []*spoolReader // in the order of their images
	advance := func(r *spoolReader) error {
		more, err := r.next()
		if more {
			at, _ := slices.BinarySearchFunc(heads, r, func(a, b *spoolReader) int { return bytes.Compare(a.record[8:], b.record[8:]) })
			heads = slices.Insert(heads, at, r)
		}
		return err
	}
	for _, run := range n.runs {
		if err := advance(run.reader()); err != nil {
			return err
		}
	}
	var image Image
	for len(heads) > 0 {
		image = append(image[:0], heads[0].record[8:]...)
		var weight int64
		for len(heads) > 0 && bytes.Equal(heads[0].record[8:], image) {
			head := heads[0]
			weight, heads = weight+int64(binary.LittleEndian.Uint64(head.record)), slices.Delete(heads, 0, 1)
			if err := advance(head); err != nil {
				return err
			}
		}
		if err := visit(image, weight); err != nil {
			return err
		}
	}
	return nil
}

// Close frees the net's files.
func (n *Net) Close() {
	for _, run := range n.runs {
		run.Close()
	}
	*n = Net{}
}
