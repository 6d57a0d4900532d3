package csv

import (
	stdcsv "encoding/csv"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"tidemark/internal/project"
	"tidemark/internal/source/file/format"
)

func scanAll(text string, buffer int) (records [][]string, err error) {
	s := scanner{dialect: dialect{delimiter: ','}, input: strings.NewReader(text), buffer: make([]byte, 0, buffer), limit: math.MaxInt64}
	for err = s.scan(); err == nil; err = s.scan() {
		var record []string
		for _, c := range s.row.Cells {
			record = append(record, string(c.Text))
		}
		records = append(records, record)
	}
	return records, err
}

var seeds = []string{
	"a,b\n1,2\n", "a,\"b\"\"c\",\r\n\"x\ny\",é€ünïcödé,3", " \"a\" , b \n\"a\"b,\"c", "sep=;\nTitle\n\na;b\n1,5;\"\"",
	"\xff\xfea\x00,\x00\n", "\ufeff,,\n1,2,3\n#\xe9",
}

// The records must not depend on the buffer's size, and must be those of
// encoding/csv wherever the two have the same rules.
func FuzzScanner(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		records, err := scanAll(text, len(text)+1)
		if small, smallErr := scanAll(text, 1); !reflect.DeepEqual(small, records) || !errors.Is(smallErr, err) {
			t.Fatalf("got %q, %v with a small buffer, and %q, %v with a large one", small, smallErr, records, err)
		}
		reference := stdcsv.NewReader(strings.NewReader(text))
		reference.FieldsPerRecord = -1
		want, refused := reference.ReadAll()
		if refused == nil && !strings.ContainsAny(text, " \t\r") && !errors.Is(err, errWideRow) && !reflect.DeepEqual(records, want) {
			t.Fatalf("got %q, %v; want %q", records, err, want)
		}
	})
}

func FuzzOpen(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	path := filepath.Join(f.TempDir(), "t.csv")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		contents, err := Open(format.File{Path: path, Size: int64(len(content))}, project.FileOptions{Comment: "#"})
		if err != nil || len(contents.Layout().Names) == 0 {
			return
		}
		layout, seen := contents.Layout(), map[string]bool{"": true}
		for _, name := range layout.Names {
			if seen[strings.ToLower(name)] {
				t.Fatalf("the names %q are not distinct", layout.Names)
			}
			seen[strings.ToLower(name)] = true
		}
		rows, err := contents.(format.ByRow).Rows(layout.Start, math.MaxInt64)
		if err != nil {
			t.Fatal(err)
		}
		defer rows.Close()
		for row, err := rows.Next(); err == nil; row, err = rows.Next() {
			for _, c := range row.Cells {
				if len(row.Cells) != len(layout.Names) || !utf8.Valid(c.Text) {
					t.Fatalf("the row %+v breaks the contract", row)
				}
			}
		}
	})
}
