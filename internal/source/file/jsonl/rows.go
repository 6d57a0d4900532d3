package jsonl

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
)

const bufferBytes = 256 << 10

var (
	errNoObject = errors.New("the line is not a JSON object; write one object on each line, with no array around them")
	// Repeats are found by column, which is quicker and also sees those in another letter case.
	allowRepeats = jsontext.AllowDuplicateNames(true)
)

type rows struct {
	*contents
	io.Closer
	lines     *bufio.Scanner
	rest      []byte // of the current line
	place, to int64  // place is that of rest
	addsNames bool

	input    bytes.Buffer
	decoder  jsontext.Decoder
	row      format.Row
	keys     []key   // of the last record, which the next will most likely repeat
	seenAt   []int64 // by column, 1 + the place of the last record that had it
	unquoted []byte
}

type key struct {
	raw    string
	column int
}

func (c *contents) rows(from, to int64) (*rows, error) {
	input, file, err := c.Open(from)
	if err != nil {
		return nil, err
	}
	r := &rows{contents: c, Closer: file, lines: bufio.NewScanner(input), place: from, to: to}
	r.row.Cells, r.seenAt = make([]format.Cell, len(c.layout.Names)), make([]int64, len(c.layout.Names))
	r.lines.Buffer(make([]byte, min(bufferBytes, c.Size+1)), format.MaxRowBytes)
	r.lines.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\n') + 1; end > 0 || atEnd && len(data) > 0 {
			end = cmp.Or(end, len(data))
			return end, data[:end], nil
		}
		return 0, nil, nil
	})
	return r, nil
}

func (r *rows) Place() int64 { return r.place }

func (r *rows) advance(n int) { r.rest, r.place = r.rest[n:], r.place+int64(n) }

func (r *rows) Next() (*format.Row, error) {
	for {
		if len(r.rest) > 0 && r.rest[0] != '{' {
			r.advance(len(r.rest) - len(bytes.TrimLeft(r.rest, "\n\r \t\ufeff")))
		}
		switch {
		case r.place >= r.to:
			return nil, io.EOF
		case len(r.comment) > 0 && bytes.HasPrefix(r.rest, r.comment):
			if !bytes.HasSuffix(r.rest, []byte("\n")) {
				return nil, io.EOF // more of it may come
			}
			r.advance(len(r.rest))
		case len(r.rest) > 0:
			return r.record()
		case r.lines.Scan() && r.lines.Err() == nil:
			r.rest = r.lines.Bytes()
		case errors.Is(r.lines.Err(), bufio.ErrTooLong):
			return nil, r.ErrorAt(r.place, fmt.Errorf("%w; write one object on each line", format.ErrLongRow))
		default:
			return nil, cmp.Or(r.lines.Err(), io.EOF)
		}
	}
}

// record reads the object that the rest of the line starts with. Once closed it
// cannot change, so it needs no line end.
func (r *rows) record() (*format.Row, error) {
	err := r.decode()
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	if errors.Is(err, io.ErrUnexpectedEOF) && !bytes.HasSuffix(r.rest, []byte("\n")) {
		return nil, format.ErrUnfinished
	}
	length := int(r.decoder.InputOffset())
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the JSON object does not end on its line; complete it, and write each object on one line")
	case malformed:
		err = cmp.Or(r.Check(r.rest), fmt.Errorf("the line is not valid JSON (%w, at byte %d); correct it", syntax.Err, syntax.ByteOffset+1))
	case err == nil:
		err = r.Check(r.rest[:length])
	}
	if err != nil {
		return nil, r.ErrorAt(r.place, err)
	}
	r.row.Place = r.place
	r.advance(length)
	return &r.row, nil
}

func (r *rows) decode() error {
	if r.rest[0] != '{' {
		return errNoObject
	}
	d := &r.decoder
	r.input, r.unquoted = *bytes.NewBuffer(r.rest), r.unquoted[:0]
	d.Reset(&r.input, allowRepeats)
	clear(r.row.Cells)
	_, err := d.ReadToken()
	for n := 0; err == nil && d.PeekKind() != '}'; n++ {
		err = r.member(n)
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

// member reads a record's nth key and its value.
func (r *rows) member(n int) error {
	raw, err := r.decoder.ReadValue()
	if err != nil {
		return err
	}
	if n == len(r.keys) || r.keys[n].raw != string(raw) {
		column, err := r.column(raw)
		if err != nil {
			return err
		}
		r.keys = slices.Replace(r.keys, n, min(n+1, len(r.keys)), key{string(raw), column})
	}
	column := r.keys[n].column
	if r.seenAt[column] == r.place+1 {
		return fmt.Errorf("the object has the key %s twice, letter case aside; rename one", r.keys[n].raw)
	}
	r.seenAt[column] = r.place + 1
	if raw, err = r.decoder.ReadValue(); err != nil {
		return err
	}
	// The decoder spoils what it has returned, so the cell points into the line.
	end := r.decoder.InputOffset()
	r.row.Cells[column], err = r.cell(r.rest[end-int64(len(raw)) : end])
	return err
}

func (r *rows) column(raw jsontext.Value) (int, error) {
	unquoted, err := jsontext.AppendUnquote(nil, raw)
	name := cmp.Or(strings.ReplaceAll(strings.TrimSpace(string(unquoted)), "\x00", ""), "column")
	switch column, known := r.index[strings.ToLower(name)]; {
	case known || err != nil:
		return column, err
	case !r.addsNames:
		return 0, format.ErrMoreNames
	case len(r.index) >= format.MaxColumns:
		return 0, format.ErrWide
	}
	r.row.Cells, r.seenAt = append(r.row.Cells, format.Cell{}), append(r.seenAt, 0)
	return r.addName(name), nil
}

func (r *rows) cell(value jsontext.Value) (c format.Cell, err error) {
	switch value[0] {
	case 'n':
		return c, nil
	case '"':
		text := value[1 : len(value)-1]
		if bytes.IndexByte(text, '\\') >= 0 {
			start := len(r.unquoted)
			r.unquoted, err = jsontext.AppendUnquote(r.unquoted, value)
			text = r.unquoted[start:]
		}
		return format.Cell{Text: text, Kind: cell.String, Quoted: len(text) == 0}, err
	case '{', '[':
		// Without its spaces, a value is the same whichever program wrote it.
		start := len(r.unquoted)
		r.unquoted, err = jsontext.AppendFormat(r.unquoted, value, allowRepeats)
		return format.Cell{Text: r.unquoted[start:], Kind: cell.Nested}, err
	}
	return format.Cell{Text: value, Kind: cell.Exact}, nil
}
