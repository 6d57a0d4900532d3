package project

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tidemark/internal/schema"
	"tidemark/internal/suggest"
)

// decoder fills the model from the YAML tree. The library's own decoder stops
// at the first mistake, and cannot expand variables after parsing.
type decoder struct {
	places   places
	anchors  map[string]ast.Node
	problems Problems
	values   int
	verbatim bool // variables stay as they are written
	inSQL    variables
}

// choice is a text that takes one of a few values.
type choice interface{ choices() []string }

// shorthand is a struct that may be written as a single value.
type shorthand interface{ setShort(value string) error }

func decode(text []byte, p *Project) (problems Problems, parsed bool) {
	fail := func(line int, message string) (Problems, bool) {
		return Problems{{File: p.places.file, Line: line, Message: message}}, false
	}
	source, err := decodeText(text)
	if err != nil {
		return fail(0, err.Error())
	}
	tokens := lexer.Tokenize(source)
	if past, limit := pastLimit(tokens); past != nil {
		return fail(past.Position.Line, limit)
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok { // its own text quotes the file, passwords included
		return fail(syntax.GetToken().Position.Line, syntax.GetMessage()+"; mind the indentation, and quote a value that holds ': ' or stands within { }")
	} else if err != nil {
		return fail(0, err.Error())
	}
	d := &decoder{places: p.places, anchors: map[string]ast.Node{}, inSQL: variables{}}
	for _, doc := range file.Docs {
		if doc.Body == nil {
			continue
		}
		for _, node := range ast.Filter(ast.AnchorType, doc.Body) {
			anchor := node.(*ast.AnchorNode)
			d.anchors[anchor.Name.GetToken().Value] = anchor.Value
		}
		d.value(doc.Body, reflect.ValueOf(p).Elem(), nil)
	}
	if d.values > maxValues {
		return fail(0, "its aliases unfold to too many values, or refer to themselves")
	}
	p.inSQL = d.inSQL
	return d.problems, true
}

// decodeText reads a file as an editor may have saved it.
func decodeText(text []byte) (string, error) {
	decoded, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(text))
	return strings.ReplaceAll(decoded, "\r\n", "\n"), err
}

func (d *decoder) reportf(path []string, format string, args ...any) {
	d.problems = append(d.problems, d.places.problem(path, fmt.Sprintf(format, args...)))
}

// resolve follows anchors, aliases and tags. It returns nil for an empty value.
func (d *decoder) resolve(node ast.Node, path []string) ast.Node {
	for d.values++; d.values <= maxValues; d.values++ {
		switch n := node.(type) {
		case *ast.AnchorNode:
			node = n.Value
		case *ast.TagNode:
			node = n.Value
		case *ast.AliasNode:
			if node = d.anchors[n.Value.GetToken().Value]; node == nil {
				d.reportf(path, "there is no anchor for this alias; quote a value that starts with *")
			}
		case *ast.NullNode:
			return nil
		default:
			return node
		}
	}
	return nil
}

func (d *decoder) value(node ast.Node, target reflect.Value, path []string) {
	if node = d.resolve(node, path); node == nil {
		return
	}
	if target.Kind() == reflect.Pointer {
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		target = target.Elem()
	}
	_, isScalar := node.(ast.ScalarNode)
	_, isShort := target.Addr().Interface().(shorthand)
	switch kind := target.Kind(); {
	case kind == reflect.Slice:
		d.list(node, target, path)
	case kind == reflect.Map:
		target.Set(reflect.MakeMap(target.Type()))
		for _, entry := range d.entries(node, path, 0) {
			item := reflect.New(target.Type().Elem()).Elem()
			d.value(entry.value, item, entry.path)
			target.SetMapIndex(reflect.ValueOf(entry.key), item)
		}
	case kind == reflect.Struct && (!isShort || !isScalar) && len(fieldsOf(target)) > 0:
		d.fields(node, target, path)
		if condition, ok := target.Addr().Interface().(*Condition); ok && !d.verbatim {
			d.keepWritten(node, condition)
		}
	case !isScalar:
		d.reportf(path, "expected a single value here; quote it if it starts with { or [")
	default:
		d.scalar(scalarText(node), target, path)
	}
}

func scalarText(node ast.Node) string {
	if literal, ok := node.(*ast.LiteralNode); ok {
		return literal.Value.Value
	}
	return node.GetToken().Value
}

func (d *decoder) scalar(raw string, target reflect.Value, path []string) {
	if d.verbatim {
		target.SetString(raw)
		return
	}
	text, unset := expand(raw)
	if holdsSQL(path) {
		d.inSQL.note(raw)
	}
	if source, ok := target.Addr().Interface().(*Source); ok {
		source.URL, source.Unset = text, unset
		return
	}
	if to, ok := target.Addr().Interface().(*Destination); ok {
		*to = Destination{text, unset}
		return
	}
	if len(unset) > 0 {
		d.reportf(path, "%s", UnsetMessage(unset))
		return
	}
	switch v := target.Addr().Interface().(type) {
	case *schema.Type:
		if *v = schema.ParseType(text); v.Kind == schema.Other {
			d.reportf(path, "%q is not a type; %s", raw, suggest.Hint(text, typeNames))
		}
	case shorthand:
		if err := v.setShort(text); err != nil {
			d.reportf(path, "%v", err)
		}
	case choice:
		if target.SetString(strings.ToLower(text)); !slices.Contains(v.choices(), target.String()) {
			d.reportf(path, "%q is not allowed; %s", raw, suggest.Hint(text, v.choices()))
		}
	case *bool:
		var err error
		if *v, err = parseBool(text); err != nil {
			d.reportf(path, "%v", err)
		}
	case *int:
		var err error
		if *v, err = strconv.Atoi(text); err != nil {
			d.reportf(path, "%q is not a whole number", raw)
		}
	default:
		target.SetString(text)
	}
}

// UnsetMessage tells the user to set these environment variables.
func UnsetMessage(unset []string) string {
	return fmt.Sprintf("the environment variable %s is not set; export it and run this again", strings.Join(unset, " and "))
}

var typeNames = []string{
	"text", "boolean", "smallint", "integer", "bigint", "double", "decimal(18,2)", "date", "time",
	"timestamp", "timestamptz", "interval", "uuid", "json", "blob",
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}
