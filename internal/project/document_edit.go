package project

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

var bareWord = regexp.MustCompile(`^([A-Za-z_][A-Za-z0-9_]*|0|[1-9][0-9]*)$`)

// scalar spells a value so that it adds no YAML and reads no environment variable.
func scalar(text string) string {
	return literal(variable.ReplaceAllStringFunc(text, func(reference string) string { return "$" + reference }))
}

func literal(text string) string {
	if bareWord.MatchString(text) && !slices.Contains([]string{"null", "true", "false"}, strings.ToLower(text)) {
		return text
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out) // JSON is YAML
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSpace(out.String())
}

// editor changes a document step by step, and keeps the first error.
type editor struct {
	*document
	err error
}

// splice replaces a span. The comments in it move to lines of their own above it.
func (e *editor) splice(s span, with string) {
	line, kept := e.lineStart(s.start), ""
	for _, comment := range e.comments {
		if comment.start >= s.start && comment.end <= s.end {
			kept += e.indent(s.start) + e.text[comment.start:comment.end] + "\n"
		}
	}
	if strings.Contains(e.text, "\r\n") {
		kept, with = strings.ReplaceAll(kept, "\n", "\r\n"), strings.ReplaceAll(with, "\n", "\r\n")
	}
	next, err := parseDocument(e.text[:line] + kept + e.text[line:s.start] + with + e.text[s.end:])
	e.document, e.err = cmp.Or(next, e.document), cmp.Or(e.err, err)
}

// set gives a path a value, which is YAML on one line. It adds the keys that are missing, or a list's next item.
func (e *editor) set(value string, path ...string) {
	at := e.find(path...)
	node := unanchored(at.value)
	members, flow := e.members(node)
	switch old := e.spanOf(node); {
	case len(at.rest) == 0 && old.end > 0 && e.lineStart(old.start) <= at.lead:
		e.splice(old, value)
	case len(at.rest) == 0:
		e.splice(span{at.lead, at.end}, " "+value)
	case flow:
		added, after := flowed(at.rest, value), old.start+1
		if node.Type() == ast.SequenceType {
			added = value
		}
		if len(members) > 0 {
			added, after = ", "+added, members[len(members)-1].end
		}
		e.splice(span{after, after}, added)
	case len(members) > 0:
		indent, after := e.indent(members[0].start), e.lineEnd(old.end)
		added := blocked(indent, at.rest, value)
		if node.Type() == ast.SequenceType {
			added = "\n" + indent + "- " + value
		} else if at.siblings == nil { // a new section
			added = "\n" + added
		}
		e.splice(span{after, after}, added)
	case old.end == 0 && !at.flow:
		after := e.lineEnd(at.end)
		e.splice(span{after, after}, blocked(e.indent(at.start)+"  ", at.rest, value))
	default:
		e.splice(span{at.lead, at.end}, " {"+flowed(at.rest, value)+"}")
	}
}

func flowed(path []string, value string) string {
	if len(path) > 1 {
		value = "{" + flowed(path[1:], value) + "}"
	}
	return literal(path[0]) + ": " + value
}

func blocked(indent string, path []string, value string) string {
	if value = " " + value; len(path) > 1 {
		value = blocked(indent+"  ", path[1:], value[1:])
	}
	return "\n" + indent + literal(path[0]) + ":" + value
}

// remove takes out a key or an item, if it is there.
func (e *editor) remove(path ...string) {
	at := e.find(path...)
	switch i := slices.Index(at.siblings, at.member); {
	case len(at.rest) > 0:
	case !at.flow:
		end := e.lineEnd(at.end)
		end += strings.IndexByte(e.text[end:], '\n') + 1
		e.splice(span{e.lineStart(at.start), end}, "")
	case i > 0:
		e.splice(span{at.siblings[i-1].end, at.end}, "")
	case len(at.siblings) > 1:
		e.splice(span{at.start, at.siblings[1].start}, "")
	default:
		e.splice(at.span, "")
	}
}

// holds reports whether the value at a path is written out as this kind of node.
func (e *editor) holds(kind ast.NodeType, path ...string) bool {
	at := e.find(path...)
	return len(at.rest) == 0 && unanchored(at.value).Type() == kind
}
