package binlog

import (
	"regexp"
	"strings"
)

// Kind is what a statement in the log can do to rows.
type Kind int

// The kinds of statement.
const (
	Harmless Kind = iota
	Write         // may change any table, through views, triggers and functions
	Define        // may change the tables that it names
	Truncate
	Rollback // undoes rows that are in the log all the same
	Prepare  // ends the rows of an XA transaction, which are not yet committed
	Commit   // of an XA transaction
)

// Statement is an event that holds SQL. Its text may hold secrets, so it is never shown.
type Statement struct {
	Kind          Kind
	Schema, Table string // of a Truncate
	XID           string // of a Prepare or Commit

	text string // in lower case
}

const (
	name = "(?:`(?:[^`]|``)*`|" + `"(?:[^"]|"")*"|[\w$\x{80}-\x{ffff}]+)`
	// names stands for a table, with or without its database, in two groups of a regular expression.
	names = `(?:(` + name + `)\s*\.\s*)?(` + name + `)`
)

var (
	// A comment that the server runs is not skipped, so such a statement counts as a Write.
	preamble  = regexp.MustCompile(`^(?s:\s+|/\*\*/|/\*[^!M].*?\*/|(?:#|--\s)[^\n]*)*`)
	firstWord = regexp.MustCompile(`^[a-z]*`)
	// Folding the case of names too would take milliseconds at every start.
	truncate  = regexp.MustCompile(`^(?i:truncate\s+(?:table\b\s*)?)` + names + `\s*(?:$|;|/\*|(?i:(?:no)?wait\b))`)
	filled    = regexp.MustCompile(`(?s)^create\s+(?:or\s+replace\s+)?(?:temporary\s+)?table\b.*\b(?:select|values\s*(?:row\s*)?\()`)
	wrapped   = regexp.MustCompile(`^/\*m?!\d*\s*(?:create|alter|drop)\b`)
	plainName = regexp.MustCompile(`^[\w$ -]+$`)
)

// Classify tells what a statement, run in a database, can do. In doubt it is a Write.
func Classify(schema, text string) Statement {
	if text == "BEGIN" || text == "COMMIT" {
		return Statement{}
	}
	text = text[len(preamble.FindString(text)):]
	s := Statement{Kind: Write, text: strings.ToLower(text)}
	switch firstWord.FindString(s.text) {
	case "savepoint", "release", "grant", "revoke", "flush", "analyze", "optimize":
		s.Kind = Harmless
	case "set":
		if strings.HasPrefix(s.text, "set password") || strings.HasPrefix(s.text, "set default role") {
			s.Kind = Harmless
		}
	case "rollback":
		s.Kind = Rollback
	case "xa":
		verb, xid, _ := strings.Cut(strings.TrimPrefix(s.text, "xa "), " ")
		s.Kind, s.XID = map[string]Kind{"end": Prepare, "commit": Commit}[verb], xid
	case "truncate":
		if s.Kind = Define; truncate.MatchString(text) {
			parts := truncate.FindStringSubmatch(text)
			if s.Kind, s.Schema, s.Table = Truncate, schema, unquote(parts[2]); parts[1] != "" {
				s.Schema = unquote(parts[1])
			}
		}
	case "create", "alter", "drop", "rename", "repair":
		if !filled.MatchString(s.text) {
			s.Kind = Define
		}
	case "":
		if wrapped.MatchString(s.text) && !strings.Contains(s.text, "select") {
			s.Kind = Define
		}
	}
	return s
}

// Names reports whether the statement may name a table. A name that quoting or a
// character set could spell in another way is always taken to be there.
func (s Statement) Names(table string) bool {
	if !plainName.MatchString(table) {
		return true
	}
	table = strings.ToLower(table)
	return strings.Contains(s.text, table) && regexp.MustCompile(`(?:^|[^a-z_$])`+regexp.QuoteMeta(table)+`(?:$|[^\w$])`).MatchString(s.text)
}

func unquote(name string) string {
	if quote := name[:1]; quote == "`" || quote == `"` {
		return strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
	}
	return name
}
