package cli

import (
	"bufio"
	"io"
	"strings"

	"tidemark/internal/engine"
	"tidemark/internal/schema"
)

// printer is engine.Rows with an end. It writes to a bufio.Writer, which keeps
// its first error for the last write and for Flush.
type printer interface {
	engine.Rows
	end()
}

// plainColumns prints a level as any other column.
type plainColumns struct{}

func (plainColumns) Levels(int) {}

// printRows prints the rows that fill produces.
func (a *app) printRows(f format, fill func(rows engine.Rows, asJSON bool) error) error {
	out := bufio.NewWriterSize(a.stdout, 64<<10)
	var p printer = &tablePrinter{out: out}
	if a.json || f == formatJSON {
		f, p = formatJSON, &jsonPrinter{out: out}
	} else if f == formatCSV {
		p = &csvPrinter{out: out}
	}
	if err := fill(p, f == formatJSON); err != nil {
		return err
	}
	p.end()
	return out.Flush()
}

func isNumber(t schema.Type) bool { return t.IsExactNumber() || t.IsFloat() }

// tablePage is how many rows are aligned together, which bounds memory.
const tablePage = 10_000

type tablePrinter struct {
	plainColumns
	out    *bufio.Writer
	layout string
	rows   [][]string
}

func (t *tablePrinter) Columns(columns schema.Columns) error {
	for _, c := range columns {
		if isNumber(c.Type) {
			t.layout += "r"
		} else {
			t.layout += "l"
		}
	}
	t.rows = [][]string{columns.Names()}
	return nil
}

func (t *tablePrinter) Row(cells []engine.Cell) error {
	row := make([]string, len(cells))
	for i, cell := range cells {
		if row[i] = cell.Text; cell.Null {
			row[i] = "NULL"
		}
	}
	if t.rows = append(t.rows, row); len(t.rows) < tablePage {
		return nil
	}
	t.end()
	return t.out.Flush()
}

func (t *tablePrinter) end() {
	var p page
	p.table(t.layout, t.rows)
	t.rows = t.rows[:0]
	_, _ = t.out.WriteString(p.String())
}

// csvPrinter keeps NULL, an empty cell, apart from "", which encoding/csv cannot.
type csvPrinter struct {
	plainColumns
	out  *bufio.Writer
	line []byte
}

func (c *csvPrinter) Columns(columns schema.Columns) error {
	header := make([]engine.Cell, len(columns))
	for i, column := range columns {
		header[i].Text = column.Name
	}
	return c.Row(header)
}

func (c *csvPrinter) Row(cells []engine.Cell) error {
	c.line = c.line[:0]
	for _, cell := range cells {
		text := cell.Text
		if !cell.Null && (text == "" || strings.ContainsAny(text, ",\"\r\n") || strings.TrimSpace(text) != text) {
			text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
		c.line = append(append(c.line, text...), ',')
	}
	c.line[len(c.line)-1] = '\n'
	_, err := c.out.Write(c.line)
	return err
}

func (*csvPrinter) end() {}

// jsonPrinter writes numbers with the digits that the mart has.
type jsonPrinter struct {
	plainColumns
	out     *bufio.Writer
	keys    []string
	columns schema.Columns
	begun   bool
}

func (j *jsonPrinter) Columns(columns schema.Columns) error {
	for i, c := range columns {
		key := engine.Cell{Text: c.Name}.JSON(schema.Of(schema.Text)) + ":"
		if i > 0 {
			key = "," + key
		}
		j.keys = append(j.keys, key)
	}
	j.columns = columns
	return nil
}

func (j *jsonPrinter) Row(cells []engine.Cell) error {
	start := ",\n{"
	if !j.begun {
		start, j.begun = "[\n{", true
	}
	_, _ = j.out.WriteString(start)
	for i, cell := range cells {
		_, _ = j.out.WriteString(j.keys[i])
		_, _ = j.out.WriteString(cell.JSON(j.columns[i].Type))
	}
	return j.out.WriteByte('}')
}

func (j *jsonPrinter) end() {
	if !j.begun {
		_, _ = io.WriteString(j.out, "[]\n")
		return
	}
	_, _ = io.WriteString(j.out, "\n]\n")
}
