package project

import (
	"cmp"
	"reflect"
	"regexp"
	"strings"

	"tidemark/internal/suggest"
)

func (c *checker) table(t *Table) {
	key := func(name string) []string { return at("tables", t.Name, name) }
	t.Mode = cmp.Or(t.Mode, Mirror)
	c.storage("tables", t.Name, &t.Storage)
	if t.StartFrom != nil && t.StartFrom.File == "" {
		c.reportf(key("start_from"), "name the `file`")
	} else if t.StartFrom != nil {
		t.StartFrom.File = c.localFile(key("start_from"), t.StartFrom.File)
	}
	c.origin(t)
	c.distinct(key("key"), t.Key)
	c.distinct(key("columns"), t.Columns)
	if t.Columns != nil && len(t.Columns) == 0 {
		c.reportf(key("columns"), "list at least one column, or leave `columns` out to load all")
	}
	if t.Mode == Upsert && len(t.Key) == 0 && (t.Key != nil || t.From == "") {
		c.reportf(key("mode"), "upsert needs a `key`, to tell an update from an insert")
	}
	if t.Batches && (t.Mode != Append || len(t.Key) > 0 || t.Cursor != "") {
		c.reportf(key("batches"), "this is for `mode: append` with no key and no cursor")
	}
	for i, name := range t.Gates {
		switch gate := c.Table(name); gate {
		case nil:
			c.reportf(key("gates"), "there is no table %q; %s", name, suggest.Hint(name, names(c.Tables, func(t *Table) string { return t.Name })))
		case t:
			c.reportf(key("gates"), "a table cannot be its own gate")
		default:
			t.Gates[i] = gate.Name
		}
	}
}

// localFile refuses a URL, whose password every message about the missing file would show.
func (c *checker) localFile(path []string, file string) string {
	if _, rest, _ := strings.Cut(file, ":"); IsURL(file) && strings.HasPrefix(rest, "//") {
		c.reportf(path, "this is a URL, and files are read from this machine; give a path, or name a database under `sources`")
	}
	return c.Path(file)
}

func (c *checker) origin(t *Table) {
	here := at("tables", t.Name)
	switch {
	case t.File != "" && t.From == "" && t.Query == "" && t.Source == "":
		t.File = c.localFile(append(here, "file"), t.File)
		return
	case t.From != "" && t.File == "" && t.Query == "" && t.Source == "":
		here = append(here, "from")
		if !t.splitFrom() {
			c.reportf(here, "write this as source.table or source.schema.table, with double quotes around a name that holds a dot")
			return
		}
	case t.Query != "" && t.Source != "" && t.From == "" && t.File == "":
		here = append(here, "source")
	default:
		c.reportf(here, "say where its rows come from, in one way: `from`, or `file`, or `query` with `source`")
		return
	}
	if source := c.Source(t.Source); source != nil {
		t.Source = source.Name
	} else {
		c.reportf(here, "there is no source %q under `sources`; %s", t.Source, suggest.Hint(t.Source, names(c.Sources, func(s *Source) string { return s.Name })))
	}
	if !reflect.ValueOf(t.FileOptions).IsZero() {
		c.reportf(here, "options such as `delimiter` and `comment` are for files; remove them")
	}
}

const namePart = `("(?:[^"]|"")+"|[^."]+)`

var fromPattern = regexp.MustCompile(`^` + namePart + `(?:\.` + namePart + `)?\.` + namePart + `$`)

func (t *Table) splitFrom() bool {
	parts := fromPattern.FindStringSubmatch(t.From)
	if parts == nil {
		return false
	}
	for i, part := range parts {
		if strings.HasPrefix(part, `"`) && i > 0 {
			parts[i] = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
		}
	}
	t.Source, t.Schema, t.Relation = parts[1], parts[2], parts[3]
	return true
}
