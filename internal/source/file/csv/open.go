// Package csv reads delimited text. It parses by itself, rather than through
// DuckDB, so that nothing is skipped or typed from a sample, a read can resume,
// and every error has its line.
package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
	"tidemark/internal/source/file/text"
)

// topBytes ends the search for the header early in a file of long rows.
const topBytes = 256 << 10

// preamble matches a byte order mark, and the line with which Excel is told the separator.
var preamble = regexp.MustCompile(`^\x{feff}?(?:"?(?i:sep)=([\t -~])"?[,;\t]*(?:\r\n|\r|\n))?`)

// Open finds a file's encoding, delimiter and header.
func Open(file format.File, options project.FileOptions) (format.Contents, error) {
	input, err := text.New(file, options.Encoding)
	if err != nil {
		return nil, err
	}
	head, err := input.Head(256)
	if err != nil {
		return nil, err
	}
	match := preamble.FindSubmatch(head)
	delimiters, err := candidates(file.Path, options.Delimiter, match[1])
	if err != nil {
		return nil, err
	}
	var best *top
	for _, delimiter := range delimiters {
		t := &top{contents: contents{File: input, dialect: dialect{delimiter, options.Comment}}}
		t.read(match[0], options.Header)
		if best == nil || t.beats(best) {
			best = t
		}
	}
	return best.finish(options.Header)
}

// candidates lists the delimiters to try, the one for a file of one column first.
func candidates(path, option string, stated []byte) ([]byte, error) {
	switch {
	case option == `\t` || strings.EqualFold(option, "tab"):
		return []byte{'\t'}, nil
	case len(option) > 1 || strings.ContainsAny(option, "\"\r\n"):
		return nil, fmt.Errorf("`delimiter` is %q; write one ASCII character other than a quote, or tab", option)
	case option != "":
		return []byte(option), nil
	case len(stated) > 0 && stated[0] != '"':
		return stated, nil
	case strings.HasSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".tsv"):
		return []byte("\t,;|"), nil
	}
	return []byte(",;\t|"), nil
}

// top is the start of a file, as read with one delimiter.
type top struct {
	contents
	rows    []format.TopRow
	ends    []int64 // the place after each row
	header  format.Header
	regular float64 // the share of the table's rows that are as wide as its header
	err     error   // what leaves the file with no header
}

func (t *top) read(preamble []byte, headerOption string) {
	t.layout.Start = int64(len(preamble))
	stopped := t.readRows(1 + bytes.Count(preamble, []byte("=")))
	if len(t.rows) == 0 {
		t.err = stopped
		return
	}
	if t.header, t.err = format.FindHeader(t.rows, headerOption); t.err != nil {
		return
	}
	table, width := t.rows[max(t.header.Row, 0):], len(t.header.Names)
	regular, count := 0, len(table)
	for _, row := range table {
		if len(row.Cells) >= width && row.Width() <= width {
			regular++
		}
	}
	if stopped != nil {
		count++
	}
	t.regular = float64(regular) / float64(count)
}

// readRows returns what stopped it early. Reading the rows will meet that again.
func (t *top) readRows(line int) error {
	s, file, err := t.scanner(t.layout.Start, math.MaxInt64, 16<<10)
	if err != nil {
		return err
	}
	defer file.Close()
	for lastLine := line - 1; len(t.rows) < format.TopRows && (s.place() < topBytes || len(t.rows) < 3); {
		err := s.scan()
		if err == nil {
			err = t.Check(s.raw)
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return t.ErrorAt(s.row.Place, err)
		}
		row := format.TopRow{Cells: make([]string, len(s.row.Cells)), Line: line + s.lines}
		for i, c := range s.row.Cells {
			row.Cells[i] = strings.TrimSpace(string(c.Text))
		}
		var inside text.LineCounter
		_, _ = inside.Write(s.raw)
		line += inside.Ends
		if row.Width() > 0 {
			row.AfterGap, lastLine = row.Line > lastLine+1, row.Line+inside.Ends
			t.rows, t.ends = append(t.rows, row), append(t.ends, s.row.Place+int64(len(s.raw)))
		}
	}
	return nil
}

// beats prefers a delimiter that splits the header, then the more regular table, then the wider.
func (t *top) beats(other *top) bool {
	width, otherWidth := len(t.header.Names), len(other.header.Names)
	switch {
	case width == 0 || otherWidth == 0:
		return width > 1
	case !t.splits() || !other.splits():
		return t.splits()
	case t.regular != other.regular:
		return t.regular > other.regular
	case t.header.Row != other.header.Row:
		return t.header.Row < other.header.Row
	}
	// Of a,b;c and 1,5;2, it is the comma that stands inside cells.
	return width > otherWidth || width == otherWidth && t.delimiter == ';'
}

func (t *top) splits() bool { return len(t.rows[max(t.header.Row, 0)].Cells) > 1 }

func (t *top) finish(headerOption string) (format.Contents, error) {
	c := t.contents
	if len(t.rows) == 0 || t.err != nil {
		return &c, t.err
	}
	if slices.ContainsFunc(t.rows[0].Cells, func(name string) bool { return strings.Contains(name, "\x00") }) {
		return nil, errors.New("the file is not text, or is UTF-16 with no byte order mark; if so, set `encoding: utf-16le`")
	}
	notes, err := t.header.Check(t.rows, headerOption)
	if t.header.Row >= 0 {
		c.layout.Start = t.ends[t.header.Row]
		if header := t.rows[t.header.Row]; header.Width() > 1 {
			c.named = header.Cells[:header.Width()]
		}
	}
	c.layout.Names, c.layout.Notes = t.header.Names, append(notes, t.Notes()...)
	c.layout.Resumes = fmt.Sprintf("%c %d %q", t.delimiter, c.layout.Start, c.layout.Names)
	c.layout.Habit = map[byte]cell.Habit{',': cell.Points, ';': cell.NoHabit}[t.delimiter]
	return &c, err
}
