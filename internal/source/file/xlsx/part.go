package xlsx

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/klauspost/compress/flate"

	"tidemark/internal/source/file/format"
)

// Limits, set above real use, past which a workbook is refused.
const (
	maxSheetBytes   = 8 << 30
	maxStringsBytes = 1 << 30
	maxOtherBytes   = 128 << 20
	// Sheets pack to a tenth or so. A part may pack maxRatio times, once it is past ratioFreeBytes.
	maxRatio       = 200
	ratioFreeBytes = 16 << 20
	// Excel's cells end at 32,767 characters.
	maxCellBytes = 1 << 20
)

var errLongCell = fmt.Errorf("a cell or tag is longer than the limit of %d MiB", maxCellBytes>>20)

func damaged(cause error) error {
	return fmt.Errorf("the workbook is cut short or damaged (%w); refresh again once it is complete, or save it again as .xlsx", cause)
}

// archive is an open workbook.
type archive struct {
	*os.File
	parts map[string]*zip.File // by name in lower case
}

func openArchive(file format.File) (*archive, error) {
	input, err := os.Open(file.Path)
	if err != nil {
		return nil, err
	}
	start := make([]byte, 4)
	if _, err := input.ReadAt(start, 0); err == nil && string(start[:2]) != "PK" {
		what := "the file is not an Excel workbook, but perhaps text or HTML under that name"
		if string(start) == "\xd0\xcf\x11\xe0" {
			what = "the file is an old .xls workbook, or one with a password"
		}
		return nil, errors.Join(fmt.Errorf("%s; open it in Excel and save it as .xlsx, with no password", what), input.Close())
	}
	reader, err := zip.NewReader(input, file.Size)
	if err != nil {
		return nil, errors.Join(damaged(err), input.Close())
	}
	reader.RegisterDecompressor(zip.Deflate, flate.NewReader)
	a := &archive{input, map[string]*zip.File{}}
	for _, f := range reader.File {
		a.parts[strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))] = f
	}
	return a, nil
}

// part is a stream of XML. Nothing is kept of the elements around a token, so depth costs nothing.
type part struct {
	decoder *xml.Decoder
	input   io.Reader
	unread  int // what the current token may still take
}

// open checks the size that a part declares, which package zip then holds it to.
func (a *archive) open(name string, limit uint64) (*part, error) {
	f := a.parts[strings.ToLower(name)]
	switch {
	case f == nil:
		return nil, damaged(fmt.Errorf("it has no %s", name))
	case f.UncompressedSize64 > limit:
		return nil, fmt.Errorf("%s unpacks to more than the limit of %d MiB; export the data as CSV", name, limit>>20)
	case f.UncompressedSize64 > ratioFreeBytes && f.UncompressedSize64/maxRatio > min(f.CompressedSize64, a.size()):
		return nil, fmt.Errorf("%s unpacks to more than the limit of %d times its size; export the data as CSV", name, maxRatio)
	}
	input, err := f.Open()
	if err != nil {
		return nil, damaged(err)
	}
	p := &part{input: input}
	p.decoder = xml.NewDecoder(bufio.NewReaderSize(p, 32<<10))
	return p, nil
}

func (a *archive) size() uint64 {
	info, err := a.Stat()
	if err != nil {
		return 0
	}
	return uint64(info.Size())
}

func (p *part) Read(to []byte) (int, error) {
	if p.unread < 0 {
		return 0, errLongCell
	}
	n, err := p.input.Read(to)
	p.unread -= n
	return n, err
}

// next returns a token that is valid until the next call, or io.EOF.
func (p *part) next() (xml.Token, error) {
	p.unread = maxCellBytes
	token, err := p.decoder.RawToken()
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, errLongCell) {
		err = damaged(err)
	}
	return token, err
}

// inside is next, within an element.
func (p *part) inside() (xml.Token, error) {
	token, err := p.next()
	if errors.Is(err, io.EOF) {
		err = damaged(io.ErrUnexpectedEOF)
	}
	return token, err
}

// each visits the start of every element that is left.
func (p *part) each(visit func(xml.StartElement) error) error {
	for {
		token, err := p.next()
		if start, ok := token.(xml.StartElement); ok {
			err = visit(start)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// appendValue reads to the end of a cell or shared string, and appends its value.
// Phonetic guides are no part of that. Unsaved reports a formula with no result.
func (p *part) appendValue(to []byte, element string) (_ []byte, unsaved bool, err error) {
	start, taking, phonetic, formula, inline := len(to), false, false, false, false
	for {
		token, err := p.inside()
		switch t := token.(type) {
		case nil:
			return to, false, err
		case xml.StartElement:
			switch name := t.Name.Local; name {
			case "v":
				taking = !inline
			case "t":
				taking = !phonetic
			case "is": // some programs write the same in v
				to, inline = to[:start], true
			default:
				formula, phonetic = formula || name == "f", phonetic || name == "rPh"
			}
		case xml.CharData:
			if taking {
				if to = append(to, t...); len(to)-start > maxCellBytes {
					return to, false, errLongCell
				}
			}
		case xml.EndElement:
			if taking, phonetic = false, phonetic && t.Name.Local != "rPh"; t.Name.Local == element {
				return append(to[:start], unescape(to[start:])...), formula && len(to) == start, nil
			}
		}
	}
}

var escape = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// unescape restores what XML cannot hold, such as the carriage return _x000D_.
func unescape(text []byte) []byte {
	if !bytes.Contains(text, []byte("_x")) {
		return text
	}
	return escape.ReplaceAllFunc(text, func(match []byte) []byte {
		code, _ := strconv.ParseUint(string(match[2:6]), 16, 16)
		return []byte(string(rune(code)))
	})
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name && a.Name.Space != "xmlns" {
			return a.Value
		}
	}
	return ""
}

// sharedStrings reads as far as it is asked to. Strings come in the order of
// their first use, so a look at a sheet's top is quick.
type sharedStrings struct {
	part *part // nil once it is all read
	data []byte
	ends []uint32
}

func (s *sharedStrings) get(index int) ([]byte, error) {
	for index >= len(s.ends) && s.part != nil {
		token, err := s.part.next()
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "si" {
			s.data, _, err = s.part.appendValue(s.data, "si")
			s.ends = append(s.ends, uint32(len(s.data)))
		}
		if errors.Is(err, io.EOF) {
			s.part = nil
		} else if err != nil {
			return nil, err
		}
	}
	switch {
	case index < 0 || index >= len(s.ends):
		return nil, damaged(fmt.Errorf("it has no text number %d", index))
	case index == 0:
		return s.data[:s.ends[0]], nil
	}
	return s.data[s.ends[index-1]:s.ends[index]], nil
}

// finish reads on to the checksum.
func (s *sharedStrings) finish() error {
	if s.part == nil {
		return nil
	}
	if _, err := io.Copy(io.Discard, s.part.input); err != nil {
		return damaged(err)
	}
	return nil
}
