// Package qvd is Qlik's QVD file format. A file holds one table: an XML header,
// each field's distinct values as symbols, and an index with a record of symbol
// numbers for each row. No length in a file is trusted before it is checked.
package qvd

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"
)

// Limits, set above real use, past which a file is refused.
const (
	MaxFields      = 16_384
	MaxHeaderBytes = 32 << 20
	MaxTextBytes   = 64 << 20
	maxHeaderTags  = 64 * MaxFields
	maxBitWidth    = 56 // so that a cell lies within 8 bytes
)

// Header describes a file. Offsets count from the start of its body.
type Header struct {
	XMLName        xml.Name `xml:"QvdTableHeader"`
	TableName      string
	Fields         []Field `xml:"Fields>QvdFieldHeader"`
	Compression    string
	RecordByteSize int
	NoOfRecords    int64
	Offset, Length int64 // of the index
	EncryptionInfo struct {
		Text string `xml:",innerxml"`
	}

	body int64
}

// Field is a column. Its format and tags are hints, and can be wrong.
type Field struct {
	Name                string `xml:"FieldName"`
	BitOffset, BitWidth int
	Bias                int
	Type                string `xml:"NumberFormat>Type"` // such as UNKNOWN, MONEY or DATE
	NoOfSymbols         int
	Offset, Length      int64    // of its symbols
	Tags                []string `xml:"Tags>String"`
}

// ErrDamaged is the cause of every error about a file's own bytes.
var ErrDamaged = errors.New("the QVD is cut short or damaged")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s; refresh again once it is complete, or have it written again", ErrDamaged, fmt.Sprintf(format, args...))
}

var (
	// Free text can hold bare markup, and secrets that no error may quote.
	freeText = regexp.MustCompile(`(?s)<Lineage>.*</Lineage>|<Comment>.*?</Comment>|<CreatorDoc>.*?</CreatorDoc>|<\?xml.*?\?>`)
	controls = regexp.MustCompile(`[\x01-\x08\x0b\x0c\x0e-\x1f]`)
)

// ReadHeader reads the header of a file of this size, and checks it against that.
func ReadHeader(file io.ReaderAt, size int64) (*Header, error) {
	text, err := bufio.NewReader(io.NewSectionReader(file, 0, min(size, MaxHeaderBytes))).ReadBytes(0)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(text) > 256 && !bytes.Contains(text[:256], []byte("<QvdTableHeader")), err == nil && !bytes.Contains(text, []byte("<QvdTableHeader")):
		return nil, errors.New("the file is not a QVD, as it has no QvdTableHeader; give it the extension of its format")
	case len(text) == MaxHeaderBytes:
		return nil, fmt.Errorf("the header is longer than the limit of %d MiB", MaxHeaderBytes>>20)
	case err != nil:
		return nil, damaged("its header has no end")
	case bytes.Count(text, []byte("<QvdFieldHeader")) > MaxFields, bytes.Count(text, []byte("<"))+bytes.Count(text, []byte("=")) > maxHeaderTags:
		return nil, fmt.Errorf("the header describes more than the limit of %d fields", MaxFields)
	}
	h := &Header{body: int64(len(text))}
	text = controls.ReplaceAll(freeText.ReplaceAll(text[:len(text)-1], nil), []byte(" "))
	decoder := xml.NewDecoder(bytes.NewReader(bytes.ToValidUTF8(text, []byte("\ufffd"))))
	decoder.Strict = false // a bare & occurs
	if err := decoder.Decode(h); err != nil {
		return nil, damaged("its header cannot be read (%v)", err)
	}
	return h, h.check(size - h.body)
}

func (h *Header) check(body int64) error {
	switch record := int64(h.RecordByteSize); {
	case strings.TrimSpace(h.EncryptionInfo.Text+h.Compression) != "":
		return errors.New("the QVD is encrypted or compressed, in a way that only Qlik reads; have it stored without")
	case len(h.Fields) == 0 || len(h.Fields) > MaxFields:
		return damaged("it has %d fields", len(h.Fields))
	case h.Offset < 0 || h.Length < 0 || h.Offset > body || h.Length > body-h.Offset:
		return damaged("its header promises %d and %d bytes of values and rows, and only %d follow", h.Offset, h.Length, body)
	case h.Length == 0 && h.NoOfRecords == 0 && record == 0:
	case record < 1 || record > 8*MaxFields || h.Length%record != 0 || h.Length/record != h.NoOfRecords:
		return damaged("%d rows of %d bytes do not make its index of %d", h.NoOfRecords, record, h.Length)
	}
	room := h.Offset
	for _, f := range h.Fields {
		switch {
		case f.Offset < 0 || f.Length < 0 || f.Offset > h.Offset || f.Length > min(room, h.Offset-f.Offset):
			return damaged("the values of %q lie outside their part of it", f.Name)
		case f.NoOfSymbols < 0 || int64(f.NoOfSymbols) > min(f.Length/2, math.MaxInt32):
			return damaged("%d values of %q cannot fit their %d bytes", f.NoOfSymbols, f.Name, f.Length)
		case f.BitOffset < 0 || f.BitWidth < 0 || f.BitWidth > maxBitWidth || f.BitOffset > 8*h.RecordByteSize-f.BitWidth,
			f.Bias < math.MinInt32 || f.Bias > math.MaxInt32:
			return damaged("the bits of %q lie outside a row", f.Name)
		}
		room -= f.Length
	}
	return nil
}
