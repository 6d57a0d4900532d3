package qvd

import (
	"bytes"
	"encoding/xml"
	"io"
	"math/bits"
	"strings"
	"time"

	"tidemark/internal/schema"
)

// writtenHeader has every element that Qlik writes, in its order, since Qlik refuses a file that lacks some.
type writtenHeader struct {
	XMLName             xml.Name `xml:"QvdTableHeader"`
	QvBuildNo           int
	CreatorDoc          string
	CreateUtcTime       string
	SourceCreateUtcTime string
	SourceFileUtcTime   string
	SourceFileSize      int
	StaleUtcTime        string
	TableName           string
	Fields              []writtenField `xml:"Fields>QvdFieldHeader"`
	Compression         string
	RecordByteSize      int
	NoOfRecords         int64
	Offset, Length      int64
	Lineage             string
	Comment             string
	EncryptionInfo      string
}

type writtenField struct {
	FieldName           string
	BitOffset, BitWidth int
	Bias                int
	NumberFormat        numberFormat
	NoOfSymbols         uint32
	Offset, Length      int64
	Comment             string
	Tags                struct{ String []string }
}

type numberFormat struct {
	Type           string
	Decimals       int `xml:"nDec"`
	UseThou        int
	Fmt, Dec, Thou string
}

// qlikBuild is a build of Qlik Sense whose files have this layout.
const qlikBuild = 50689

func (w *Writer) header() *writtenHeader {
	h := &writtenHeader{
		QvBuildNo: qlikBuild, CreatorDoc: "Tidemark", CreateUtcTime: time.Now().UTC().Format(time.DateTime), SourceFileSize: -1,
		TableName: w.table, NoOfRecords: w.rows,
	}
	used, topmost := 0, len(w.columns)-1
	for i, c := range w.columns {
		f := writtenField{FieldName: c.Name, NumberFormat: formatOf(c.Type), NoOfSymbols: c.count, Offset: h.Offset, Length: int64(len(c.symbols))}
		f.Tags.String = c.tags()
		if c.hasNull {
			f.Bias, f.BitWidth = -2, bits.Len32(c.count+1)
		} else if c.count > 0 {
			f.BitWidth = bits.Len32(c.count - 1)
		}
		if f.BitWidth > 0 {
			f.BitOffset, topmost = used, i
		}
		h.Fields, h.Offset, used = append(h.Fields, f), h.Offset+f.Length, used+f.BitWidth
	}
	h.RecordByteSize = max(1, (used+7)/8)
	h.Fields[topmost].BitWidth += 8*h.RecordByteSize - used // Qlik leaves no bit unowned
	h.Length = w.rows * int64(h.RecordByteSize)
	return h
}

func (h *writtenHeader) write(out io.Writer) error {
	text, err := xml.MarshalIndent(h, " ", "  ")
	if err != nil {
		return err
	}
	text = append([]byte(`<?xml version="1.0" encoding="UTF-8" standalone="yes"?>`+"\n"), append(text, "\n\x00"...)...)
	_, err = out.Write(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))
	return err
}

func formatOf(t schema.Type) numberFormat {
	switch {
	case t.Kind == schema.Decimal && t.Scale == 2: // of no currency in particular
		return numberFormat{Type: "MONEY", Decimals: 2, Fmt: "###0.00;-###0.00", Dec: "."}
	case t.Kind == schema.Decimal && t.Scale > 0:
		return numberFormat{Type: "FIX", Decimals: t.Scale, Fmt: "###0." + strings.Repeat("0", t.Scale), Dec: "."}
	case t.IsExactNumber():
		return numberFormat{Type: "INTEGER", Fmt: "###0", Dec: "."}
	case t.IsFloat():
		return numberFormat{Type: "REAL", Decimals: 14, Fmt: "##############", Dec: "."}
	case t.Kind == schema.Date:
		return numberFormat{Type: "DATE", Fmt: "YYYY-MM-DD"}
	case t.IsMoment():
		return numberFormat{Type: "TIMESTAMP", Fmt: "YYYY-MM-DD hh:mm:ss[.fff]", Dec: "."}
	case t.Kind == schema.Time:
		return numberFormat{Type: "TIME", Fmt: "hh:mm:ss[.fff]", Dec: "."}
	case t.Kind == schema.Bool:
		return numberFormat{Type: "UNKNOWN"}
	}
	return numberFormat{Type: "ASCII"}
}

// tags are only those that are true of every symbol.
func (c *column) tags() (tags []string) {
	switch {
	case c.count == 0 || c.hasText && c.hasNumber:
		return nil
	case c.hasText && c.beyondASCII:
		return []string{"$text"}
	case c.hasText:
		return []string{"$ascii", "$text"}
	}
	if tags = append(tags, "$numeric"); !c.hasFraction {
		tags = append(tags, "$integer")
	}
	if c.Type.IsMoment() {
		tags = append(tags, "$timestamp")
	}
	if c.Type.Kind == schema.Date {
		tags = append(tags, "$date")
	}
	return tags
}
