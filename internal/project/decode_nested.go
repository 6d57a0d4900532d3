package project

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"tidemark/internal/suggest"
)

// entry is one key of a mapping.
type entry struct {
	key   string
	value ast.Node
	path  []string
}

// entries lists a mapping's keys in order, with those that << merges in.
func (d *decoder) entries(node ast.Node, path []string, merges int) []entry {
	mapping, ok := node.(*ast.MappingNode)
	if !ok || merges > maxNesting {
		d.reportf(path, "expected keys and values here, as in `name: value`")
		return nil
	}
	var own, merged []entry
	for _, pair := range mapping.Values {
		if pair.Key.IsMergeKey() {
			for _, item := range items(d.resolve(pair.Value, path)) {
				if item = d.resolve(item, path); item != nil {
					merged = append(merged, d.entries(item, path, merges+1)...)
				}
			}
			continue
		}
		key := pair.Key.GetToken()
		own = append(own, entry{key.Value, pair.Value, append(slices.Clone(path), key.Value)})
		d.places.lines[strings.Join(own[len(own)-1].path, pathSeparator)] = key.Position.Line
	}
	for _, e := range merged {
		if !slices.ContainsFunc(own, func(o entry) bool { return o.key == e.key }) {
			own = append(own, e)
		}
	}
	return own
}

// items takes a single value for a list of one.
func items(node ast.Node) []ast.Node {
	if sequence, ok := node.(*ast.SequenceNode); ok {
		return sequence.Values
	}
	return []ast.Node{node}
}

func (d *decoder) list(node ast.Node, target reflect.Value, path []string) {
	if pairs, ok := target.Addr().Interface().(*Pairs); ok && node.Type() == ast.MappingType {
		for _, e := range d.entries(node, path, 0) {
			var value string
			d.value(e.value, reflect.ValueOf(&value).Elem(), e.path)
			*pairs = append(*pairs, e.key+" = "+value)
		}
		return
	}
	nodes := items(node)
	target.Set(reflect.MakeSlice(target.Type(), len(nodes), len(nodes)))
	for i, item := range nodes {
		d.value(item, target.Index(i), path)
	}
}

// field is a struct field with a yaml tag. A named one is a list of pointers,
// written as a mapping whose keys become the items' Name.
type field struct {
	value reflect.Value
	named bool
	short bool // it may stand for the whole struct
}

func fieldsOf(target reflect.Value) map[string]field {
	fields := map[string]field{}
	for i := range target.NumField() {
		switch key, option, _ := strings.Cut(target.Type().Field(i).Tag.Get("yaml"), ","); {
		case option == "inline":
			maps.Copy(fields, fieldsOf(target.Field(i)))
		case key != "" && key != "-":
			fields[key] = field{target.Field(i), option == "named", option == "short"}
		}
	}
	return fields
}

func (d *decoder) fields(node ast.Node, target reflect.Value, path []string) {
	fields := fieldsOf(target)
	for _, f := range fields {
		if f.short && node.Type() != ast.MappingType {
			d.value(node, f.value, path)
			return
		}
	}
	for _, e := range d.entries(node, path, 0) {
		switch f, known := fields[e.key]; {
		case !known:
			d.reportf(e.path, "unknown key; %s", suggest.Hint(e.key, slices.Sorted(maps.Keys(fields))))
		case f.named:
			d.named(e.value, f.value, e.path)
		default:
			d.value(e.value, f.value, e.path)
		}
	}
}

func (d *decoder) named(node ast.Node, target reflect.Value, path []string) {
	if node = d.resolve(node, path); node == nil {
		return
	}
	for _, e := range d.entries(node, path, 0) {
		item := reflect.New(target.Type().Elem().Elem())
		item.Elem().FieldByName("Name").SetString(e.key)
		d.value(e.value, item, e.path)
		target.Set(reflect.Append(target, item))
	}
}
