package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/publish"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Both expressions mean the same to Go and to DuckDB. What they match sorts before "A", which is quicker to test.
var (
	// formulaStart is text that a spreadsheet would try to compute.
	formulaStart = regexp.MustCompile(`^(\s*[-+=@]|[\t\r])`)
	// formula leaves out telephone numbers, dashes and handles, which call no function and name no other file.
	formula = regexp.MustCompile(`(?s)^\s*(=|[-+@].*([A-Za-z][\w.]*\s*\(|![\w$']))`)
)

const formulaRemedy = "a spreadsheet would run that as a formula; set `for: programs` to write it as it is, or `for: spreadsheets` to mark it as text"

func matching(value string, pattern *regexp.Regexp) string {
	return fmt.Sprintf("%s < 'A' AND regexp_matches(%[1]s, %s)", value, strings.ReplaceAll(sqltext.String(pattern.String()), "$", `\x24`))
}

func (f *folder) writeCSV(ctx context.Context, from mart.Snapshot, fields []publish.Field, relation, path string) error {
	audience := f.For
	if audience == "" && f.Changes {
		audience = project.Programs
	}
	for i, field := range fields {
		if field = field.Flat(); field.Type.Kind == schema.Blob {
			field = field.AsText()
		}
		isText := field.Type.Kind == schema.Text
		switch audience {
		case project.Programs:
		case project.Spreadsheets:
			if isText {
				field.SQL = fmt.Sprintf("CASE WHEN %s THEN '''' || %s ELSE %[2]s END", matching(field.SQL, formulaStart), field.SQL)
			}
			if formulaStart.MatchString(field.Name) {
				field.Name = "'" + field.Name
			}
		default:
			if isText {
				field = field.RefuseWith(matching("$", formula), formulaRemedy)
			}
			if formula.MatchString(field.Name) {
				return fmt.Errorf("a column is named %q: %s", field.Name, formulaRemedy)
			}
		}
		fields[i] = field
	}
	if audience != project.Spreadsheets {
		return from.Export(ctx, publish.Select(fields, relation), mart.File{Path: path, CSV: true})
	}
	plain := f.temporary()
	if err := from.Export(ctx, publish.Select(fields, relation), mart.File{Path: plain, CSV: true}); err != nil {
		return err
	}
	return copyFile(plain, path, "\ufeff") // without this mark, Excel does not take the file for UTF-8
}

func copyFile(from, to, prefix string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return create(to, func(file *os.File) error {
		if _, err := file.WriteString(prefix); err != nil {
			return err
		}
		_, err := io.Copy(file, source)
		return err
	})
}

func create(path string, write func(*os.File) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
