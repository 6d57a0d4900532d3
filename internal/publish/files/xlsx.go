package files

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"tidemark/internal/mart"
	"tidemark/internal/publish"
	"tidemark/internal/schema"
)

// unfitForCell finds what XML cannot hold, and the overlap of Excel's own escapes, which excelize leaves unescaped.
const unfitForCell = `regexp_matches($, '[\x00-\x08\x0B\x0C\x0E-\x1F\x{FFFE}\x{FFFF}]|(?i:_x[0-9a-f]{4}){2}_')`

// cellKind is how a column is written: as a number where that is exact, else as the text beside it.
type cellKind struct {
	number string // the SQL of the double, with $ for the value; NULL where it would not be exact
	format string
}

// A day's number in Excel is right from 1900-03-01. A double holds its microseconds until 2079, and then its milliseconds.
const (
	excelRange = "$ >= DATE '1900-03-01' AND $ < DATE '10000-01-01'"
	serialTime = "CASE WHEN " + excelRange + " THEN CASE WHEN $ < DATE '2079-01-01' OR epoch_us($) % 1000 = 0 THEN " +
		"CAST($ AS DATE) - DATE '1899-12-30' + epoch_us(CAST($ AS TIME)) / 86400e6 END END"
)

func cellKindOf(t schema.Type) cellKind {
	switch t.Kind {
	case schema.Date:
		return cellKind{"CASE WHEN " + excelRange + " THEN $ - DATE '1899-12-30' END", "yyyy-mm-dd"}
	case schema.Timestamp:
		return cellKind{serialTime, "yyyy-mm-dd hh:mm:ss"}
	case schema.Time:
		return cellKind{"CASE WHEN $ < TIME '24:00:00' THEN epoch_us($) / 86400e6 END", "hh:mm:ss"}
	}
	return cellKind{}
}

// sheetColumn is a field as its text and, for a date or a time, a number that follows in the batch.
type sheetColumn struct {
	schema.Type
	text, number int // vectors; number is 0 for none
	style        int
}

func (f *folder) writeXLSX(ctx context.Context, from mart.Snapshot, object publish.Object, path string) error {
	if object.Rows >= excelize.TotalRows {
		return fmt.Errorf("it has %d rows, and a sheet holds %d below its header; publish it as csv or parquet, or publish an entity with fewer rows", object.Rows, excelize.TotalRows-1)
	}
	book := excelize.NewFile(excelize.Options{TmpDir: f.scratch})
	defer book.Close()
	fields, columns, err := sheetColumns(book, object)
	if err != nil {
		return err
	}
	sheet, err := startSheet(book, object)
	if err != nil {
		return err
	}
	cells, line := make([]any, len(columns)), 1
	err = from.Scan(ctx, publish.Select(fields, object.Table), func(b *schema.Batch) error {
		for row := range b.Rows {
			for i, c := range columns {
				cells[i] = c.cell(b, row)
			}
			line++
			if err := sheet.SetRow("A"+strconv.Itoa(line), cells); err != nil {
				return err
			}
		}
		return nil
	})
	if err = cmp.Or(err, sheet.Flush()); err != nil {
		return err
	}
	return create(path, func(file *os.File) error { return book.Write(file) })
}

func sheetColumns(book *excelize.File, object publish.Object) (fields []publish.Field, columns []sheetColumn, err error) {
	for _, field := range object.Fields() {
		if strings.ContainsFunc(field.Name, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\r", r) }) {
			return nil, nil, fmt.Errorf("the name of the column %q has a control character, which a sheet cannot hold; rename it", field.Name)
		}
		field = field.Flat().InUTC()
		c, kind := sheetColumn{Type: field.Type, text: len(fields)}, cellKindOf(field.Type)
		text := field.AsText()
		switch field.Type.Kind {
		case schema.Decimal:
			kind.format = strings.TrimSuffix("0."+strings.Repeat("0", min(c.Scale, 30)), ".")
		case schema.Int64, schema.Uint64, schema.Int128:
			kind.format = "0" // General shows 12 digits as an exponent
		case schema.Text, schema.JSON, schema.Blob:
			kind.format = "@" // so that it stays text when the cell is edited
			text = text.Refuse(unfitForCell, "a sheet cannot hold its control characters").Refuse(fmt.Sprintf(
				`strlen($) > %d AND length(regexp_replace($, '[\x{10000}-\x{10FFFF}]', '..', 'g')) > %[1]d`, excelize.TotalCellChars),
				fmt.Sprintf("a cell holds %d characters", excelize.TotalCellChars))
		case schema.TimestampNS:
			kind = cellKindOf(schema.Of(schema.Timestamp))
			kind.number = strings.ReplaceAll(kind.number, "$", "CAST(CASE WHEN CAST($ AS TIMESTAMP) = $ THEN $ END AS TIMESTAMP)")
		}
		if fields = append(fields, text); kind.number != "" {
			c.number, field.SQL = len(fields), strings.ReplaceAll(kind.number, "$", field.SQL)
			fields = append(fields, field.As(schema.Of(schema.Float64)))
		}
		if kind.format != "" {
			if c.style, err = book.NewStyle(&excelize.Style{CustomNumFmt: &kind.format}); err != nil {
				return nil, nil, err
			}
		}
		columns = append(columns, c)
	}
	return fields, columns, nil
}

// startSheet writes a header that stays in view, over columns wide enough for a timestamp.
func startSheet(book *excelize.File, object publish.Object) (*excelize.StreamWriter, error) {
	name := book.GetSheetName(0)
	if book.SetSheetName(name, object.Name) == nil { // not every name can be a sheet's
		name = object.Name
	}
	sheet, err := book.NewStreamWriter(name)
	if err != nil {
		return nil, err
	}
	bold, err := book.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	header := make([]any, len(object.Columns))
	for i, c := range object.Columns {
		header[i] = excelize.Cell{StyleID: bold, Value: c.Name}
	}
	return sheet, cmp.Or(err, sheet.SetColWidth(1, len(header), 20),
		sheet.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}), sheet.SetRow("A1", header))
}

// excelDigits is how many significant digits Excel keeps of a number.
const excelDigits = 15

func (c sheetColumn) cell(b *schema.Batch, row int) any {
	if b.Vectors[c.text].IsNull(row) {
		return nil
	}
	text := string(b.Vectors[c.text].Bytes(row))
	switch {
	case c.number > 0 && !b.Vectors[c.number].IsNull(row):
		return excelize.Cell{StyleID: c.style, Value: math.Float64frombits(uint64(b.Vectors[c.number].Int(row)))}
	case c.Kind == schema.Bool:
		return text == "true"
	case c.IsFloat(), c.IsExactNumber() && len(strings.Trim(strings.Replace(text, ".", "", 1), "-0")) <= excelDigits:
		if number, _ := strconv.ParseFloat(text, 64); !math.IsNaN(number) && !math.IsInf(number, 0) {
			return excelize.Cell{StyleID: c.style, Value: number}
		}
	}
	return excelize.Cell{StyleID: c.style, Value: text}
}
