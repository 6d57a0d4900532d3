package project

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

var errLayout = errors.New("this part of the project file is written in a way that only a person should change, as with an alias or in UTF-16; edit it by hand")

// span is a range of bytes.
type span struct{ start, end int }

// document is a project file's text, and where its values stand in it. The
// library's printer would lay the whole file out anew, so edits splice the text.
type document struct {
	text     string
	root     ast.Node
	spans    map[*token.Token]span
	comments []span
}

// member is a key of a mapping or, named by its index, an item of a list.
type member struct {
	span
	name  string
	lead  int // where its colon or dash ends
	value ast.Node
}

var quoted = regexp.MustCompile(`(?s)"(\\.|[^"\\])*"|'(''|[^'])*'`)

func parseDocument(text string) (*document, error) {
	source, err := decodeText([]byte(text))
	if err != nil {
		return nil, err
	}
	d, tokens, done := &document{text: text, spans: map[*token.Token]span{}}, lexer.Tokenize(source), 0
	for _, t := range tokens { // their own offsets and columns drift after comments and escapes
		words := strings.Fields(t.Origin)
		if t.Type == token.DoubleQuoteType || t.Type == token.SingleQuoteType {
			words = []string{quoted.FindString(text[done:])}
		}
		for i, word := range words {
			at := strings.Index(text[done:], word)
			if at < 0 {
				return nil, errLayout
			}
			if i == 0 {
				d.spans[t] = span{start: done + at}
			}
			done += at + len(word)
			d.spans[t] = span{d.spans[t].start, done}
		}
		if t.Type == token.CommentType {
			d.comments = append(d.comments, d.spans[t])
		}
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, errLayout
	}
	for _, doc := range file.Docs {
		if doc.Body != nil {
			d.root = doc.Body
		}
	}
	return d, nil
}

// extent gathers the span of the nodes that it visits.
type extent struct {
	span
	of map[*token.Token]span
}

func (e *extent) Visit(node ast.Node) ast.Visitor {
	tokens := []*token.Token{node.GetToken()}
	switch n := node.(type) {
	case *ast.MappingNode:
		tokens = append(tokens, n.End)
	case *ast.SequenceNode:
		tokens = append(tokens, n.End)
	}
	for _, t := range tokens {
		if s, written := e.of[t]; written {
			e.span = span{min(e.start, s.start), max(e.end, s.end)}
		}
	}
	return e
}

// spanOf ends at 0 for a value that is left out.
func (d *document) spanOf(node ast.Node) span {
	e := &extent{span{start: len(d.text)}, d.spans}
	ast.Walk(e, node)
	return e.span
}

// members lists a mapping or a list, and tells whether it stands in brackets.
func (d *document) members(node ast.Node) (members []member, flow bool) {
	switch n := node.(type) {
	case *ast.MappingNode:
		for _, pair := range n.Values {
			members = append(members, member{d.spanOf(pair), pair.Key.GetToken().Value, d.spans[pair.Start].end, pair.Value})
		}
		flow = n.IsFlowStyle
	case *ast.SequenceNode:
		for i, item := range n.Values {
			m := member{span: d.spanOf(item), name: strconv.Itoa(i), value: item}
			if m.lead = m.start; !n.IsFlowStyle {
				dash := d.spans[n.Entries[i].Start]
				m.start, m.lead = dash.start, dash.end
			}
			members = append(members, m)
		}
		flow = n.IsFlowStyle
	}
	return members, flow
}

// place is as far as a path leads.
type place struct {
	member
	siblings []member // it is among them
	flow     bool
	rest     []string // of the path
}

func (d *document) find(path ...string) place {
	at := place{member: member{value: d.root}, rest: path}
	for len(at.rest) > 0 {
		members, flow := d.members(unanchored(at.value))
		i := slices.IndexFunc(members, func(m member) bool { return m.name == at.rest[0] })
		if i < 0 {
			break
		}
		at = place{members[i], members, flow, at.rest[1:]}
	}
	return at
}

func unanchored(node ast.Node) ast.Node {
	if anchor, ok := node.(*ast.AnchorNode); ok {
		return anchor.Value
	}
	return node
}

func (d *document) lineStart(at int) int { return strings.LastIndexByte(d.text[:at], '\n') + 1 }

func (d *document) lineEnd(at int) int { return at + strings.IndexAny(d.text[at:]+"\n", "\r\n") }

func (d *document) indent(at int) string {
	line := d.text[d.lineStart(at):]
	return line[:len(line)-len(strings.TrimLeft(line, " "))]
}
