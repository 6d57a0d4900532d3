package project

import (
	"path/filepath"
	"slices"
	"strings"

	"tidemark/internal/suggest"
)

// Format is the kind of file that an output writes.
type Format string

// The formats.
const (
	Parquet Format = "parquet"
	CSV     Format = "csv"
	XLSX    Format = "xlsx"
	QVD     Format = "qvd"
	DuckDB  Format = "duckdb"
)

func (Format) choices() []string {
	return []string{string(Parquet), string(CSV), string(XLSX), string(QVD), string(DuckDB)}
}

// Audience says who opens a CSV file, which decides what becomes of text that looks like a formula.
type Audience string

// The audiences. With neither, such text is refused.
const (
	Programs     Audience = "programs"
	Spreadsheets Audience = "spreadsheets"
)

func (Audience) choices() []string { return []string{string(Programs), string(Spreadsheets)} }

// Destination is where an output goes: a database's URL, or a path.
type Destination struct {
	Text  string   // a path is absolute once loaded
	Unset []string // as in Source
}

// Output keeps copies of objects outside the mart.
type Output struct {
	Name string `yaml:"-"`

	To      Destination `yaml:"to"`
	Objects []string    `yaml:"objects"`
	Schema  string      `yaml:"schema"`

	Format      Format   `yaml:"format"` // empty for a database
	PartitionBy []string `yaml:"partition_by"`
	Changes     bool     `yaml:"changes"`
	For         Audience `yaml:"for"`

	oneFile bool // To names a file rather than a folder
}

// Folder returns the folder that a file output writes in.
func (o *Output) Folder() string {
	if o.oneFile {
		return filepath.Dir(o.To.Text)
	}
	return o.To.Text
}

// Path returns the file in which a file output keeps an object, or the folder of its partitions or changes.
func (o *Output) Path(object string) string {
	switch {
	case o.oneFile:
		return o.To.Text
	case o.Format == DuckDB:
		object = o.Name
	case o.manyFiles():
		return filepath.Join(o.To.Text, object)
	}
	return filepath.Join(o.To.Text, object+"."+string(o.Format))
}

func (o *Output) manyFiles() bool { return o.Changes || len(o.PartitionBy) > 0 }

// Output returns the named output, or nil.
func (p *Project) Output(name string) *Output {
	return find(p.Outputs, name, func(o *Output) string { return o.Name })
}

func (c *checker) outputs() {
	names := &checker{Project: c.Project, taken: map[string]string{}} // an output may be named after an object
	before := len(c.problems)
	for _, o := range c.Outputs {
		names.name("publish", o.Name)
		c.output(o)
	}
	if c.problems = append(c.problems, names.problems...); len(c.problems) == before {
		c.outputClashes()
	}
}

func (c *checker) output(o *Output) {
	key := func(name string) []string { return at("publish", o.Name, name) }
	c.distinct(key("objects"), o.Objects)
	c.distinct(key("partition_by"), o.PartitionBy)
	if len(o.Objects) == 0 {
		c.reportf(key("objects"), "list the tables, entities and cubes to publish")
	}
	for i, name := range o.Objects {
		if known, err := c.Resolve(name); err != nil {
			c.reportf(key("objects"), "%v", err)
		} else {
			o.Objects[i] = known
		}
	}
	switch {
	case len(o.To.Unset) > 0:
	case o.To.Text == "":
		c.reportf(key("to"), "say where it goes: a database's URL, a folder or a file")
	case !IsURL(o.To.Text):
		c.fileOutput(o)
	case o.Format != "" || o.manyFiles() || o.For != "":
		c.reportf(key("to"), "`format`, `partition_by`, `changes` and `for` are for a folder or a file on this machine; remove them, or give a path")
	}
}

func (c *checker) fileOutput(o *Output) {
	key := func(name string) []string { return at("publish", o.Name, name) }
	extension := Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(o.To.Text), ".")))
	o.oneFile = slices.Contains(extension.choices(), string(extension)) || o.Format == DuckDB && extension == "db"
	if o.To.Text = filepath.Clean(c.Path(o.To.Text)); o.oneFile && o.Format == "" {
		o.Format = extension
	}
	switch {
	case o.Format == "":
		c.reportf(key("format"), "say what to write in the folder; %s", suggest.Hint("", o.Format.choices()))
	case o.oneFile && o.Format != extension && extension != "db":
		c.reportf(key("format"), "`to` names a %s file; remove `format`, or end `to` with / for a folder", extension)
	case o.oneFile && o.Format != DuckDB && (len(o.Objects) > 1 || o.manyFiles()):
		c.reportf(key("to"), "this names one file, and the output needs several; name a folder, with `format: %s`", o.Format)
	case o.Schema != "":
		c.reportf(key("schema"), "this is for a database; remove it")
	case len(o.PartitionBy) > 0 && (o.Format != Parquet || o.Changes):
		c.reportf(key("partition_by"), "this is for `format: parquet` without `changes`")
	case o.Changes && o.Format != Parquet && o.Format != CSV:
		c.reportf(key("changes"), "a change feed is written as parquet or csv")
	case o.For != "" && o.Format != CSV:
		c.reportf(key("for"), "this is for `format: csv`; remove it")
	}
	for _, name := range o.Objects {
		if !o.oneFile && o.Format != DuckDB && (strings.HasPrefix(name, ".") || !filepath.IsLocal(name)) {
			c.reportf(key("objects"), "%q cannot name a file in the folder; rename the object", name)
		}
	}
}
