package csv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"tidemark/internal/source/file/format"
)

// dialect is how a file's rows are written.
type dialect struct {
	delimiter byte
	comment   string
}

var (
	errMore       = errors.New("the record goes on past the buffer")
	errOpenQuote  = errors.New("a quote is opened and never closed; close it, and write a quote inside a quoted cell twice")
	errAfterQuote = errors.New("a quoted cell goes on after its closing quote; write a quote inside a quoted cell twice")
	errLongRow    = fmt.Errorf("%w; look for a quote that is never closed", format.ErrLongRow)
	errWideRow    = fmt.Errorf("the row has more cells than the limit of %d; check `delimiter`", format.MaxColumns)
)

// scanner cuts text into records. It passes any run of CR and LF between them,
// so a scan can start or stop anywhere in such a run.
type scanner struct {
	dialect
	input  io.Reader
	buffer []byte // what has been read; its capacity is the room for more
	base   int64  // the place of the buffer's start
	next   int    // where in the buffer the next record starts
	limit  int64  // no record starts at or past this place
	atEnd  bool

	lines   int // the line ends passed between records
	lastEnd byte

	row       format.Row
	raw       []byte // the record as written
	unescaped []byte
}

// place returns where the next record starts. After one that is open, it is that one's start.
func (s *scanner) place() int64 {
	if s.row.Open {
		return s.row.Place
	}
	return s.base + int64(s.next)
}

// scan reads a record into s.row. A comment has no cells.
func (s *scanner) scan() error {
	for !s.row.Open {
		s.row.Place = s.base + int64(s.next)
		switch {
		case s.row.Place >= s.limit, s.next == len(s.buffer) && s.atEnd:
			return io.EOF
		case s.next < len(s.buffer) && isLineEnd(s.buffer[s.next]):
			s.passLineEnd()
			continue
		}
		s.raw = s.buffer[s.next:]
		length, err := s.split(s.raw)
		if err == nil {
			s.row.Open = length == len(s.raw)
			s.raw, s.next, s.lastEnd = s.raw[:length], s.next+length, 0
			return nil
		}
		if !errors.Is(err, errMore) {
			return err
		}
		if err := s.fill(); err != nil {
			return err
		}
	}
	return io.EOF
}

func (s *scanner) passLineEnd() {
	c := s.buffer[s.next]
	if c == '\r' || s.lastEnd != '\r' {
		s.lines++
	}
	s.next, s.lastEnd = s.next+1, c
}

// fill reads on. A record that needs more than half the buffer doubles it, so
// that starting the record over costs linear time in all.
func (s *scanner) fill() error {
	rest := s.buffer[s.next:]
	if len(rest) > format.MaxRowBytes {
		return errLongRow
	}
	room := s.buffer[:cap(s.buffer)]
	if 2*len(rest) > len(room) && len(room) <= format.MaxRowBytes {
		room = make([]byte, min(2*len(room), format.MaxRowBytes+1))
	}
	filled := copy(room, rest)
	s.base, s.next = s.base+int64(s.next), 0
	// Not io.ReadFull, which would hide that a compressed file is cut short.
	var err error
	for filled < len(room) && err == nil {
		var n int
		n, err = s.input.Read(room[filled:])
		filled += n
	}
	if s.buffer, s.atEnd = room[:filled], errors.Is(err, io.EOF); s.atEnd {
		return nil
	}
	return err
}

// split finds the cells of the record at the start of text, and its length without the line end.
func (s *scanner) split(text []byte) (length int, err error) {
	cells, delimiter := s.row.Cells[:0], s.delimiter
	s.unescaped = s.unescaped[:0]
	i := 0
	if s.comment != "" && bytes.HasPrefix(text[s.skipPadding(text, 0):], []byte(s.comment)) {
		i = findEnd(text, 0, '\n')
	} else {
		for ; ; i++ {
			var c format.Cell
			if i < len(text) && text[i] <= '"' {
				if i = s.skipPadding(text, i); i < len(text) && text[i] == '"' {
					if c, i, err = s.quoted(text, i); err != nil {
						return 0, err
					}
				}
			}
			if !c.Quoted {
				start := i
				i = findEnd(text, i, delimiter)
				end := i
				for end > start && s.isPadding(text[end-1]) {
					end--
				}
				c.Text = text[start:end]
			}
			if cells = append(cells, c); len(cells) > format.MaxColumns {
				return 0, errWideRow
			}
			if i == len(text) || text[i] != delimiter {
				break
			}
		}
	}
	if s.row.Cells = cells; i == len(text) && !s.atEnd {
		return 0, errMore
	}
	return i, nil
}

// quoted reads the cell whose quote opens at start, and returns where it ends.
// One such as "Weird Al" Yankovic proves not to be quoted, and is left unread.
func (s *scanner) quoted(text []byte, start int) (c format.Cell, end int, err error) {
	escapes := false
	for end = start + 1; ; end, escapes = end+1, true {
		n := bytes.IndexByte(text[end:], '"')
		if n < 0 && s.atEnd {
			return c, 0, errOpenQuote
		} else if n < 0 {
			return c, 0, errMore
		}
		if end += n + 1; end == len(text) || text[end] != '"' {
			break
		}
	}
	inner := text[start+1 : end-1]
	if end = s.skipPadding(text, end); end < len(text) && text[end] != s.delimiter && !isLineEnd(text[end]) {
		if findEnd(inner, 0, s.delimiter) < len(inner) || bytes.HasSuffix(inner, []byte(`\`)) {
			return c, 0, errAfterQuote
		}
		return c, start, nil
	}
	if escapes {
		from := len(s.unescaped)
		for n := bytes.IndexByte(inner, '"'); n >= 0; n = bytes.IndexByte(inner, '"') {
			s.unescaped, inner = append(s.unescaped, inner[:n+1]...), inner[n+2:]
		}
		s.unescaped = append(s.unescaped, inner...)
		inner = s.unescaped[from:]
	}
	return format.Cell{Text: inner, Quoted: true}, end, nil
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func (d *dialect) isPadding(c byte) bool { return (c == ' ' || c == '\t') && c != d.delimiter }

func (d *dialect) skipPadding(text []byte, i int) int {
	for i < len(text) && d.isPadding(text[i]) {
		i++
	}
	return i
}

// findEnd returns the index of the next delimiter or line end from i on, or the
// text's length. It tests eight bytes at a time: subtracting 1 from each sets
// the top bit of the first byte that was zero.
func findEnd(text []byte, i int, delimiter byte) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	delimiters := ones * uint64(delimiter)
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		if found := ((word ^ delimiters - ones) | (word ^ '\n'*ones - ones) | (word ^ '\r'*ones - ones)) &^ word & tops; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] != delimiter && !isLineEnd(text[i]) {
		i++
	}
	return i
}
