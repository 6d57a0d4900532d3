package qvd_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"tidemark/internal/qvd"
	q "tidemark/internal/testkit/qvdtest"
)

// decode returns a file's columns, each as a line.
func decode(data []byte) (lines []string, err error) {
	file := bytes.NewReader(data)
	h, err := qvd.ReadHeader(file, file.Size())
	if err != nil {
		return nil, err
	}
	var records qvd.Records
	if err := h.ReadRecords(file, 0, int(h.NoOfRecords), &records); err != nil {
		return nil, err
	}
	for _, f := range h.Fields {
		symbols := []string{"NULL"}
		err := h.Symbols(file, &f, func(s *qvd.Symbol) error {
			symbols = append(symbols, fmt.Sprintf("%s/%v", s.Text, s.Number))
			return nil
		})
		if err != nil {
			return nil, err
		}
		numbers, err := records.Column(&f, nil)
		if err != nil {
			return nil, err
		}
		cells := []string{f.Name}
		for _, number := range numbers {
			cells = append(cells, symbols[number+1])
		}
		lines = append(lines, strings.Join(cells, " "))
	}
	return lines, nil
}

func sample() []byte {
	return q.File(q.NewColumn("City", "", q.Text("Oslo"), qvd.Symbol{}, q.Text("Bern")),
		q.NewColumn("R&D", "", q.Number(7), q.Number(2.5), q.Number(7)),
		q.NewColumn("Year", "", q.Dual("2024", 2024), q.Dual("2024", 2024), q.Dual("2024", 2024)))
}

func TestHeadersAsTheyOccur(t *testing.T) {
	for _, edit := range [][2]string{
		{"", ""}, {"<?xml", "\ufeff<?xml"}, {"\r\n\x00", "\n\x00"}, {"R&amp;D", "R&D"}, {"<TableName>", "<TableName>\x01\xff"},
		{"<Compression>", "<Lineage><Statement>a < b & c</Statement></Lineage><New><Offset>9</Offset></New><Compression>"},
	} {
		lines, err := decode(bytes.Replace(sample(), []byte(edit[0]), []byte(edit[1]), 1))
		if got := strings.Join(lines, "; "); got != "City Oslo/0 NULL Bern/0; R&D /7 /2.5 /7; Year 2024/2024 2024/2024 2024/2024" {
			t.Errorf("with %q: got %s, %v", edit[1], got, err)
		}
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	whole := sample()
	for length := range whole {
		if _, err := decode(whole[:length]); err == nil {
			t.Fatalf("%d of %d bytes were taken for a file", length, len(whole))
		}
	}
}

// No file may crash the parser, and one that it takes still reads the same with bytes after it.
func FuzzDecode(f *testing.F) {
	f.Add(sample())
	f.Add(q.File(q.NewColumn("empty", "DATE")))
	f.Fuzz(func(t *testing.T, data []byte) {
		lines, err := decode(data)
		if err != nil {
			return
		}
		if again, err := decode(append(bytes.Clone(data), 0xff, 0xff)); fmt.Sprint(again) != fmt.Sprint(lines) {
			t.Fatalf("got %q, and then %q, %v", lines, again, err)
		}
	})
}
