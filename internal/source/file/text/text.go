// Package text reads a file as UTF-8, for the formats that are text.
package text

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"tidemark/internal/source/file/format"
)

// headBytes is how much of a file's start shows its encoding.
const headBytes = 1 << 20

// File is a file as UTF-8. Its places are offsets in that text.
type File struct {
	format.File
	zipped   bool
	encoding encoding.Encoding // nil for UTF-8, which is checked row by row
	charset  string
	guessed  bool
}

// New finds out how a file is packed and encoded. The label, if any, names its encoding.
func New(file format.File, label string) (*File, error) {
	if known, _ := charset.Lookup(label); label != "" && known == nil {
		return nil, fmt.Errorf("`encoding` is %q; write a name such as utf-8, utf-16le, windows-1252 or shift_jis", label)
	}
	t := &File{File: file, zipped: strings.HasSuffix(strings.ToLower(file.Path), ".gz")}
	head, err := t.Head(headBytes)
	if err != nil {
		return nil, err
	}
	// The library judges by 1,024 bytes and takes plain ASCII for Windows-1252,
	// so it is shown the first characters that are not ASCII, or else one in UTF-8.
	isASCII := func(r rune) bool { return r < utf8.RuneSelf }
	head = bytes.TrimLeftFunc(head, isASCII)
	if end := bytes.IndexFunc(head, isASCII); end >= 0 {
		head = head[:end]
	}
	found, name, certain := charset.DetermineEncoding([]byte(cmp.Or(string(head), "é")+"\n"), "text/csv; charset="+label)
	if t.charset = name; name != "utf-8" {
		t.encoding, t.guessed = found, !certain
	}
	return t, nil
}

// Check refuses a record whose bytes did not decode, and UTF-8 in a file that
// started out in another encoding.
func (t *File) Check(record []byte) error {
	switch {
	case t.encoding == nil && !utf8.Valid(record), t.encoding != nil && bytes.Contains(record, []byte("\ufffd")):
		return fmt.Errorf("the text is not valid %s; name the file's encoding with `encoding`, such as windows-1252", t.charset)
	case t.guessed && utf8.RuneCount(record) < len(record):
		if original, _ := t.encoding.NewEncoder().Bytes(record); utf8.Valid(original) {
			return errors.New("the line is UTF-8 and an earlier one is not; save the file in one encoding, or name it with `encoding`")
		}
	}
	return nil
}

// EndsInsideCharacter reports whether a record's last character is cut short.
func (t *File) EndsInsideCharacter(record []byte) bool {
	if t.encoding != nil {
		return bytes.HasSuffix(record, []byte("\ufffd"))
	}
	last := len(record) - 1
	for last > 0 && !utf8.RuneStart(record[last]) {
		last--
	}
	return !utf8.FullRune(record[last:])
}

// Seekable reports whether a read can start anywhere at no cost.
func (t *File) Seekable() bool { return !t.zipped && t.encoding == nil }

// Open reads the text from a place on.
func (t *File) Open(from int64) (io.Reader, io.Closer, error) {
	file, err := os.Open(t.Path)
	if err != nil {
		return nil, nil, err
	}
	if t.Seekable() {
		return io.NewSectionReader(file, from, t.Size-from), file, nil
	}
	var input io.Reader = io.NewSectionReader(file, 0, t.Size)
	if t.zipped && t.Size > 0 {
		input = &unzipper{input: input}
	}
	if t.encoding != nil {
		input = t.encoding.NewDecoder().Reader(input)
	}
	if _, err := io.CopyN(io.Discard, input, from); err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return input, file, nil
}

// Head returns the start of the text.
func (t *File) Head(size int64) ([]byte, error) { return t.read(0, size) }

func (t *File) read(from, size int64) ([]byte, error) {
	input, file, err := t.Open(from)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	head := bytes.NewBuffer(make([]byte, 0, min(size, t.Size)+bytes.MinRead))
	_, err = head.ReadFrom(io.LimitReader(input, size))
	return head.Bytes(), err
}

// Notes tells the user of an encoding that was guessed.
func (t *File) Notes() []string {
	if !t.guessed {
		return nil
	}
	return []string{fmt.Sprintf("the file is not UTF-8 and is read as %s; `encoding` names another", t.charset)}
}

// Locate names the line at a place.
func (t *File) Locate(place int64) string { return fmt.Sprintf("line %d", t.line(place)) }

// ErrorAt adds the line at a place to an error.
func (t *File) ErrorAt(place int64, err error) error { return &placedError{t, place, err} }

// placedError counts lines only if it is shown, since that reads the file up to there.
type placedError struct {
	file  *File
	place int64
	err   error
}

func (e *placedError) Error() string { return fmt.Sprintf("%s: %v", e.file.Locate(e.place), e.err) }
func (e *placedError) Unwrap() error { return e.err }

// Split cuts the text from a place on at the starts of rows that guess finds
// in a window of it. Guess returns 0 for none.
func (t *File) Split(from int64, n int, guess func(window []byte) int) (places []int64, err error) {
	const windowBytes = 1 << 20
	for i, last := int64(1), from; i < int64(n) && t.Seekable(); i++ {
		near := from + (t.Size-from)*i/int64(n)
		window, err := t.read(near, windowBytes)
		if err != nil {
			return nil, err
		}
		if start := int64(guess(window)); start > 0 && near+start > last {
			places, last = append(places, near+start), near+start
		}
	}
	return places, nil
}

// line returns the number of the line at a place, or 0 if the file is gone.
func (t *File) line(place int64) int {
	input, file, err := t.Open(0)
	if err != nil {
		return 0
	}
	defer file.Close()
	var lines LineCounter
	if _, err := io.CopyN(&lines, input, place); err != nil {
		return 0
	}
	return lines.Ends + 1
}

// LineCounter counts the line ends written to it: CR, LF and CRLF.
type LineCounter struct {
	Ends    int
	afterCR bool
}

func (c *LineCounter) Write(p []byte) (int, error) {
	if len(p) > 0 {
		c.Ends += bytes.Count(p, []byte("\n")) + bytes.Count(p, []byte("\r")) - bytes.Count(p, []byte("\r\n"))
		if c.afterCR && p[0] == '\n' {
			c.Ends--
		}
		c.afterCR = p[len(p)-1] == '\r'
	}
	return len(p), nil
}

// unzipper reads gzip, and says what its errors mean.
type unzipper struct {
	input  io.Reader
	reader *gzip.Reader
}

func (u *unzipper) Read(p []byte) (n int, err error) {
	if u.reader == nil {
		u.reader, err = gzip.NewReader(u.input)
	}
	if err == nil {
		n, err = u.reader.Read(p)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the gzip data is damaged or cut short (%w); refresh again once the file is complete", err)
	}
	return n, err
}
