package sqltext

// Dialect is how a database quotes names and text.
type Dialect struct {
	Name   func(name string) string
	String func(text string) string
}

// Standard is the quoting of standard SQL, which DuckDB and PostgreSQL follow.
var Standard = Dialect{Name: func(name string) string { return Name(name) }, String: String}
