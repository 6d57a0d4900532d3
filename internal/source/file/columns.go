package file

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
	"tidemark/internal/suggest"
)

var errNoColumns = errors.New("there is no header and no row to make a table of; refresh once the file has been written")

var textType = schema.Of(schema.Text)

// column is a column of the table.
type column struct {
	schema.Column
	key      string      // its name in lower case
	held     schema.Type // zero for a column that is new, or has had no value
	rules    cell.Rules
	fileName bool // it is the table's `file_column`
	untyped  bool // it has had no value yet
}

// fixed reports whether the column is text whatever its cells are.
func (c *column) fixed() bool {
	if c.rules.Declared {
		return c.Type == textType
	}
	return c.fileName || c.held == textType
}

func (r *read) newColumn(base schema.Column) column {
	c := column{Column: base, key: strings.ToLower(base.Name), rules: r.rules, fileName: strings.EqualFold(base.Name, r.table.FileColumn)}
	for name := range r.table.Types {
		c.rules.Declared = c.rules.Declared || strings.EqualFold(name, base.Name)
	}
	if r.held != nil && !slices.Contains(r.last.Untyped, c.key) {
		if i := r.held.Columns.Index(base.Name); i >= 0 {
			c.held = r.held.Columns[i].Type
		}
	}
	return c
}

// matchColumns finds the table's columns among those of its files, by name.
func (r *read) matchColumns() error {
	available, err := r.available()
	if err != nil {
		return err
	}
	table := *r.table
	if name := table.FileColumn; name != "" {
		available = append(available.Without(name), schema.Column{Name: name, Type: textType})
		if table.Columns != nil && !slices.ContainsFunc(table.Columns, func(listed string) bool { return strings.EqualFold(listed, name) }) {
			table.Columns = append(slices.Clone(table.Columns), name)
		}
	}
	selection, err := source.Select(&table, available, nil)
	if err != nil {
		return err
	}
	r.shape, r.columns = selection.Shape, nil
	for _, selected := range selection.Columns {
		switch c := r.newColumn(selected); {
		case c.fileName && c.Type != textType:
			return fmt.Errorf("`types` names %q, which holds the file's name and is always text", c.Name)
		case c.Type.Kind == schema.Other, !cell.Parses(c.Type) && slices.ContainsFunc(r.reading, func(p *piece) bool { return p.byRow != nil }):
			return fmt.Errorf("`types` gives %q the type %s, which cannot be read from a file; load it as text, and cast it in SQL", c.Name, c.Type)
		default:
			r.columns = append(r.columns, c)
		}
	}
	return nil
}

// available returns the files' columns, as text. Those held keep their order and spelling.
func (r *read) available() (schema.Columns, error) {
	filled := slices.DeleteFunc(slices.Clone(r.reading), func(p *piece) bool { return p.isEmpty() })
	var columns schema.Columns
	seen := map[string]bool{}
	add := func(name string) {
		if key := strings.ToLower(name); !seen[key] {
			seen[key], columns = true, append(columns, schema.Column{Name: name, Type: textType})
		}
	}
	if r.held != nil {
		for _, name := range r.held.Columns.Names() {
			key := strings.ToLower(name)
			if !r.whole || len(filled) == 0 || slices.ContainsFunc(r.reading, func(p *piece) bool { return p.has(key) }) {
				add(name)
			}
		}
	}
	// A header with no row below it may be half written, so it counts only for want of better.
	if len(filled) == 0 && (r.held == nil || r.table.Columns != nil) {
		filled = r.reading
	}
	for _, p := range filled {
		if err := r.checkNames(p, seen); err != nil {
			return nil, err
		}
		for _, name := range p.layout.Names {
			add(name)
		}
	}
	if len(columns) == 0 {
		return nil, fmt.Errorf("%s: %w", r.table.File, errNoColumns)
	}
	return columns, nil
}

func (p *piece) has(key string) bool {
	_, found := p.cells[key]
	return found
}

// isEmpty reports whether a file has no row, not even a faulty one.
func (p *piece) isEmpty() bool { return len(p.layout.Names) == 0 || !p.hasRowsFrom(p.layout.Start) }

func (p *piece) hasRowsFrom(place int64) bool {
	if p.byColumn != nil {
		return place < p.layout.End
	}
	rows, err := p.byRow.Rows(place, toTheEnd)
	if err == nil {
		defer rows.Close()
		_, err = rows.Next()
	}
	return !errors.Is(err, io.EOF) && !errors.Is(err, format.ErrUnfinished)
}

// checkNames refuses a file that cannot belong with the others.
func (r *read) checkNames(p *piece, others map[string]bool) error {
	names := p.layout.Names
	if len(names) == 0 {
		return nil
	}
	if p.has(strings.ToLower(r.table.FileColumn)) {
		return fmt.Errorf("%s has a column %q already; give `file_column` a new name", p.path, r.table.FileColumn)
	}
	for _, name := range r.table.Key {
		if !p.has(strings.ToLower(name)) && !strings.EqualFold(name, r.table.FileColumn) {
			return fmt.Errorf("%s has no column %q, which `key` names; %s", p.path, name, suggest.Hint(name, names))
		}
	}
	isKnown := func(name string) bool { return others[strings.ToLower(name)] }
	if len(others) > 0 && (len(r.pieces) > 1 || !r.whole) && !slices.ContainsFunc(names, isKnown) {
		return fmt.Errorf("%s shares no column name with the table's other files; give it their header, or make `file` leave it out", p.path)
	}
	return nil
}
