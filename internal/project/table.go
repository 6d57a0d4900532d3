package project

import "tidemark/internal/schema"

// Mode says which of a source's changes a table follows.
type Mode string

// The modes.
const (
	Mirror Mode = "mirror" // inserts, updates and deletes
	Upsert Mode = "upsert" // inserts and updates
	Append Mode = "append" // inserts
	Static Mode = "static" // loaded once
)

func (Mode) choices() []string {
	return []string{string(Mirror), string(Upsert), string(Append), string(Static)}
}

// KeepsRows reports whether rows stay after the source has lost them.
func (m Mode) KeepsRows() bool { return m == Upsert || m == Append }

// Table is a copy of a source table, a query or files.
type Table struct {
	Name string `yaml:"-"`

	// One of From, Query and File is set.
	From   string `yaml:"from"`
	Query  string `yaml:"query"`
	File   string `yaml:"file"`   // a path or glob, absolute once loaded
	Source string `yaml:"source"` // taken from From where that is set
	// Schema and Relation are the rest of From, unquoted. Schema may be empty.
	Schema   string `yaml:"-"`
	Relation string `yaml:"-"`

	// Where limits the rows read: the table's criteria, or a subset asked for, as
	// SQL over the source's columns. A database applies it; for files the loader does.
	Where string `yaml:"-"`

	// Capture is no part of what decides its rows, so it can be switched at no cost.
	Capture     Capture `yaml:"capture" json:"-"`
	CaptureName string  `yaml:"-" json:"-"` // Project.CaptureAt its source, where Capture is set

	Mode Mode `yaml:"mode"`
	// Key is nil where the source's primary key applies, and empty for no key.
	Key        []string               `yaml:"key"`
	Cursor     string                 `yaml:"cursor"`
	Columns    []string               `yaml:"columns"`
	Types      map[string]schema.Type `yaml:"types"`
	Gates      []string               `yaml:"gates"`
	Batches    bool                   `yaml:"batches"`
	AllowEmpty bool                   `yaml:"allow_empty"`
	StartFrom  *StartingFile          `yaml:"start_from"`

	Storage     `yaml:",inline"`
	FileOptions `yaml:",inline"`
}

// StartingFile holds a table's first rows, which its source may have purged. It is read once.
type StartingFile struct {
	File        string `yaml:"file,short"` // absolute once loaded
	FileOptions `yaml:",inline"`
}

// FileOptions settle what a file leaves open.
type FileOptions struct {
	Delimiter  string   `yaml:"delimiter"`
	Encoding   string   `yaml:"encoding"`
	DateFormat string   `yaml:"date_format"`
	Decimal    string   `yaml:"decimal"` // "." or ","
	Comment    string   `yaml:"comment"`
	Header     string   `yaml:"header"` // the number of the line with the names, or NoHeader
	Totals     Totals   `yaml:"totals"`
	NullText   string   `yaml:"null_text"` // what stands for no value, besides an empty cell
	Sheet      string   `yaml:"sheet"`
	Merged     Merged   `yaml:"merged"`
	Duals      []string `yaml:"duals"`       // the fields of a QVD whose numbers get a column beside their text
	FileColumn string   `yaml:"file_column"` // a column to add, with each row's file
}

// NoHeader is the `header` of a file whose columns have no names.
const NoHeader = "none"

// Totals says what becomes of a file's rows that are labelled as totals.
type Totals string

// The choices. With neither, a file that ends in such a row is refused.
const (
	SkipTotals Totals = "skip"
	KeepTotals Totals = "keep"
)

func (Totals) choices() []string { return []string{string(SkipTotals), string(KeepTotals)} }

// Merged says what the cells of a sheet's merged range hold, besides the first.
type Merged string

// The choices. With neither, a sheet that merges cells across rows of data is refused.
const (
	FillMerged  Merged = "fill"
	BlankMerged Merged = "blank"
)

func (Merged) choices() []string { return []string{string(FillMerged), string(BlankMerged)} }

// Refresh says whether an object is refreshed from its changes or read whole.
type Refresh string

// The ways to refresh.
const (
	Incremental Refresh = "incremental"
	Full        Refresh = "full"
)

func (Refresh) choices() []string { return []string{string(Incremental), string(Full)} }

// Storage is the options that tables and entities share.
type Storage struct {
	Refresh  Refresh `yaml:"refresh"`
	LoadedAt string  `yaml:"loaded_at"`
	// Indexes are lists of columns.
	Indexes [][]string `yaml:"indexes"`
	// PartitionBy and SortBy arrange its files, in a mart that has files.
	PartitionBy  []string  `yaml:"partition_by"`
	SortBy       []string  `yaml:"sort_by"`
	CriteriaName string    `yaml:"criteria"`
	Criteria     *Criteria `yaml:"-"`
	Notes        string    `yaml:"notes"`
}

// Layout returns what PartitionBy and SortBy ask for.
func (s Storage) Layout() schema.Layout {
	layout := schema.Layout{Sort: s.SortBy}
	for _, text := range s.PartitionBy {
		layout.Partitions = append(layout.Partitions, schema.ParsePartition(text))
	}
	return layout
}
