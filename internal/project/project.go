// Package project reads and checks the project file.
package project

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/suggest"
)

// FileName is the project file's name within its folder.
const FileName = "tidemark.yaml"

// maxFileSize is room for some 20,000 tables.
const maxFileSize = 4 << 20

// Project is a checked project file. Its lists keep the file's order.
type Project struct {
	Dir string `yaml:"-"` // absolute

	// Mart is absolute once loaded. Where the file gives a URL, that is in MartURL, and this only starts the names of a server's files.
	Mart        string `yaml:"mart"`
	MartURL     string `yaml:"-"`
	TimeZone    string `yaml:"time_zone"`
	MemoryLimit string `yaml:"memory_limit"`
	CaptureName string `yaml:"capture_name"`
	// KeepLog is how long batches stay in the log, and KeepJournal how long a journal waits for a reader.
	KeepLog     Span `yaml:"keep_log"`
	KeepJournal Span `yaml:"keep_journal"`
	// Webhook is told when a scheduled group fails or recovers.
	Webhook Destination `yaml:"webhook"`

	Sources  []*Source   `yaml:"sources,named"`
	Tables   []*Table    `yaml:"tables,named"`
	Entities []*Entity   `yaml:"entities,named"`
	Cubes    []*Cube     `yaml:"cubes,named"`
	Criteria []*Criteria `yaml:"criteria,named"`
	Groups   []*Group    `yaml:"groups,named"`

	Outputs []*Output `yaml:"publish,named"`

	places places
	inSQL  variables
}

// Source is a database.
type Source struct {
	Name string
	URL  string
	// Unset names the environment variables that URL lacks. Only the commands
	// that need the source mind them.
	Unset []string
}

// Load reads the project in a folder. Mistakes in it are returned together, as Problems.
func Load(dir string) (*Project, error) {
	path := filepath.Join(dir, FileName)
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		path = dir
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, Problems{{File: path, Message: "there is no such file; run `tidemark init`, or name the project's folder with --project"}}
	case err == nil && info.Size() > maxFileSize:
		return nil, Problems{{File: path, Message: "the file is larger than the limit of 4 MiB; move long statements to `sql_file`"}}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, Problems{{File: path, Message: err.Error()}}
	}
	p := &Project{places: places{file: path, lines: map[string]int{}}}
	if p.Dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return p.read(text)
}

// read fills a project from its file's text, and checks it.
func (p *Project) read(text []byte) (*Project, error) {
	problems, parsed := decode(text, p)
	if parsed {
		problems = problems.merge(p.check())
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return p, nil
}

// Files returns the files from which the project was read.
func (p *Project) Files() []string {
	files := []string{p.places.file}
	for _, e := range p.Entities {
		if e.SQLFile != "" {
			files = append(files, p.Path(e.SQLFile))
		}
	}
	return files
}

// Path makes a path of the project file absolute.
func (p *Project) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.Dir, path)
}

// Table returns the named table, or nil.
func (p *Project) Table(name string) *Table {
	return find(p.Tables, name, func(t *Table) string { return t.Name })
}

// Source returns the named source, or nil.
func (p *Project) Source(name string) *Source {
	return find(p.Sources, name, func(s *Source) string { return s.Name })
}

// ObjectNames returns the name of every object.
func (p *Project) ObjectNames() []string {
	return slices.Concat(
		names(p.Tables, func(t *Table) string { return t.Name }),
		names(p.Entities, func(e *Entity) string { return e.Name }),
		names(p.Cubes, func(c *Cube) string { return c.Name }))
}

// Resolve returns the project's spelling of an object's name.
func (p *Project) Resolve(name string) (string, error) {
	all := p.ObjectNames()
	if known := find(all, name, func(n string) string { return n }); known != "" {
		return known, nil
	}
	return "", Problemf("the project has no object %q; %s", name, suggest.Hint(name, all))
}

// find ignores letter case, as the mart does.
func find[T any](items []T, name string, nameOf func(T) string) (found T) {
	for _, item := range items {
		if strings.EqualFold(nameOf(item), name) {
			return item
		}
	}
	return found
}

func names[T any](items []T, nameOf func(T) string) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = nameOf(item)
	}
	return all
}

// urlStart wants two letters, since one and a colon start a path on Windows.
var urlStart = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+]+:`)

// IsURL tells a URL from a path.
func IsURL(text string) bool { return urlStart.MatchString(text) }
