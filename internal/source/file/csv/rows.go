package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"tidemark/internal/source/file/format"
	"tidemark/internal/source/file/text"
)

// bufferBytes is how much is read at a time. It fits a processor's cache.
const bufferBytes = 256 << 10

type contents struct {
	*text.File
	dialect
	layout format.Layout
	named  []string // the header's cells, where it has enough to be told from data
}

func (c *contents) Layout() format.Layout { return c.layout }

func (c *contents) scanner(from, to, buffer int64) (*scanner, io.Closer, error) {
	input, file, err := c.Open(from)
	if c.Seekable() {
		buffer = min(buffer, max(c.Size-from, 0)+1)
	}
	return &scanner{dialect: c.dialect, input: input, buffer: make([]byte, 0, buffer), base: from, limit: to}, file, err
}

func (c *contents) Rows(from, to int64) (format.Rows, error) {
	s, file, err := c.scanner(from, to, bufferBytes)
	if err != nil {
		return nil, err
	}
	return &rows{c, s, file}, nil
}

type rows struct {
	contents *contents
	scanner  *scanner
	io.Closer
}

func (r *rows) Place() int64 { return r.scanner.place() }

func (r *rows) Next() (*format.Row, error) {
	s, width := r.scanner, len(r.contents.layout.Names)
	for {
		err := s.scan()
		if err == nil {
			if isBlank(s.row.Cells) || r.contents.repeatsHeader(s.row.Cells) {
				continue
			}
			if err = r.contents.Check(s.raw); err == nil && len(s.row.Cells) != width {
				err = checkWidth(s.row.Cells, width)
			}
		}
		switch {
		case err == nil:
			s.row.Cells = s.row.Cells[:width]
			return &s.row, nil
		case errors.Is(err, io.EOF):
			return nil, io.EOF
		case r.isUnfinished(err):
			return nil, format.ErrUnfinished
		}
		return nil, r.contents.ErrorAt(s.row.Place, err)
	}
}

// isUnfinished reports whether a faulty record is the start of a sound one. An
// open quote that has swallowed what look like rows is not.
func (r *rows) isUnfinished(err error) bool {
	s := r.scanner
	if errors.Is(err, errOpenQuote) {
		later := s.raw[findEnd(s.raw, 0, '\n'):]
		return len(later) == 0 || len(r.contents.layout.Names) > 1 && bytes.IndexByte(later, s.delimiter) < 0
	}
	if !s.row.Open {
		return false
	}
	return len(s.row.Cells) < len(r.contents.layout.Names) || r.contents.EndsInsideCharacter(s.raw)
}

func isBlank(cells []format.Cell) bool {
	for i := range cells {
		if len(cells[i].Text) > 0 || cells[i].Quoted {
			return false
		}
	}
	return true
}

// repeatsHeader finds the seams of files that were joined end to end.
func (c *contents) repeatsHeader(cells []format.Cell) bool {
	if len(c.named) == 0 || len(cells) < len(c.named) {
		return false
	}
	for i, name := range c.named {
		if string(bytes.TrimPrefix(cells[i].Text, []byte("\ufeff"))) != name {
			return false
		}
	}
	return true
}

// checkWidth allows trailing separators.
func checkWidth(cells []format.Cell, width int) error {
	if len(cells) < width {
		return fmt.Errorf("the row has only %d of the header's %d cells; complete it, or check `delimiter`, `header` and `comment`", len(cells), width)
	}
	if slices.ContainsFunc(cells[width:], func(c format.Cell) bool { return len(c.Text) > 0 }) {
		return fmt.Errorf("the row has %d cells and the header names %d; quote cells that hold the separator, or check `delimiter` and `header`", len(cells), width)
	}
	return nil
}

func (c *contents) Split(from int64, n int) ([]int64, error) {
	return c.File.Split(from, n, c.guessRowStart)
}

// guessRowStart returns the start of an early line that is followed by sound
// rows, or 0. It may yet be inside a quoted cell.
func (c *contents) guessRowStart(window []byte) int {
	const tries, rowsWanted = 200, 20
	for try, start := 0, findEnd(window, 0, '\n')+1; try < tries && start < len(window); try++ {
		s := scanner{dialect: c.dialect, buffer: window[start:], limit: math.MaxInt64, atEnd: true}
		sound, failure := 0, s.scan()
		for ; sound < rowsWanted && failure == nil && !s.row.Open; failure = s.scan() {
			if isBlank(s.row.Cells) {
				continue
			}
			if failure = checkWidth(s.row.Cells, len(c.layout.Names)); failure != nil {
				break
			}
			sound++
		}
		if sound == rowsWanted || sound > 0 && (s.row.Open || errors.Is(failure, errOpenQuote)) {
			return start
		}
		start = findEnd(window, start, '\n') + 1
	}
	return 0
}
