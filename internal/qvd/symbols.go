package qvd

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// A symbol starts with a byte of these flags, which say what follows.
const (
	integerFlag = 1
	doubleFlag  = 2
	textFlag    = 4
)

// Symbol is a number, a text, or a dual, which is both.
type Symbol struct {
	Number             float64
	Text               []byte // meant to be UTF-8, which is not checked
	HasNumber, HasText bool
}

// Symbols visits a field's symbols in order. Each is valid during its visit only.
func (h *Header) Symbols(file io.ReaderAt, f *Field, visit func(*Symbol) error) error {
	var s Symbol
	count, used := 0, int64(0)
	scanner := bufio.NewScanner(io.NewSectionReader(file, h.body+f.Offset, f.Length))
	scanner.Buffer(make([]byte, min(f.Length+1, 256<<10)), MaxTextBytes)
	scanner.Split(func(data []byte, _ bool) (taken int, _ []byte, err error) {
		for taken < len(data) && err == nil {
			size := s.decode(data[taken:])
			switch {
			case size == 0:
				return taken, nil, nil
			case size < 0:
				return 0, nil, damaged("a value of %q is of the unknown kind %d", f.Name, data[taken])
			case count == f.NoOfSymbols:
				return 0, nil, damaged("%q has more than its %d values", f.Name, count)
			}
			taken, used, count, err = taken+size, used+int64(size), count+1, visit(&s)
		}
		return taken, nil, err
	})
	scanner.Scan() // the split takes all, and yields no token
	switch err := scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("a value of %q is longer than the limit of %d MiB", f.Name, MaxTextBytes>>20)
	case err != nil:
		return err
	case count != f.NoOfSymbols || used != f.Length:
		return damaged("%q has %d of its %d values, in %d of their %d bytes", f.Name, count, f.NoOfSymbols, used, f.Length)
	}
	return nil
}

// decode returns the size of the symbol that data starts with: 0 if that is incomplete, -1 if it is none.
func (s *Symbol) decode(data []byte) (size int) {
	switch kind := data[0]; {
	case kind == textFlag:
		size, s.Number = 1, 0
	case kind&^textFlag == integerFlag:
		if size = 5; len(data) < size {
			return 0
		}
		s.Number = float64(int32(binary.LittleEndian.Uint32(data[1:])))
	case kind&^textFlag == doubleFlag:
		if size = 9; len(data) < size {
			return 0
		}
		s.Number = math.Float64frombits(binary.LittleEndian.Uint64(data[1:]))
	default:
		return -1
	}
	if s.Text, s.HasNumber, s.HasText = nil, size > 1, data[0]&textFlag != 0; !s.HasText {
		return size
	}
	length := bytes.IndexByte(data[size:], 0)
	if length < 0 {
		return 0
	}
	s.Text = data[size : size+length]
	return size + length + 1
}
