package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mattn/go-runewidth"
)

// report writes a result: as JSON if asked, else as the text that describe builds.
func report[T any](a *app, result T, describe func(*page)) error {
	if a.json {
		encoder := json.NewEncoder(a.stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	var p page
	describe(&p)
	_, err := io.WriteString(a.stdout, p.String())
	return err
}

// page is text for a terminal, in which data cannot move the cursor or change colours.
type page struct{ strings.Builder }

func (p *page) linef(format string, args ...any) {
	p.WriteString(printableLines(fmt.Sprintf(format, args...)) + "\n")
}

// table aligns rows in columns. In layout, 'r' sets that column to the right.
func (p *page) table(layout string, rows [][]string) {
	var widths []int
	for _, row := range rows {
		for i := range row {
			if row[i] = printable(row[i]); i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(runewidth.StringWidth(row[i]), maxPadding))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			if i < len(layout) && layout[i] == 'r' {
				line.WriteString(runewidth.FillLeft(cell, widths[i]) + "  ")
			} else {
				line.WriteString(runewidth.FillRight(cell, widths[i]) + "  ")
			}
		}
		p.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}

// maxPadding keeps one long cell from widening every row.
const maxPadding = 100

// fields lists the names and values that have a value.
func (p *page) fields(pairs ...string) {
	var rows [][]string
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			rows = append(rows, []string{pairs[i], pairs[i+1]})
		}
	}
	p.table("", rows)
}

// printable spells control characters as escapes.
func printable(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func printableLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", "  "), "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	return strings.Join(lines, "\n")
}

func number(n int64) string { return strconv.FormatInt(n, 10) }

func seconds(s float64) string { return strconv.FormatFloat(s, 'f', 3, 64) }

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}
