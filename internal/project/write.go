package project

import (
	"reflect"
	"strings"

	"github.com/goccy/go-yaml"

	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// DraftFile writes the text of a new project file. The source's URL is written as
// it is, so that it may hold ${NAME}; it is nil for a project of files.
func DraftFile(source *Source, tables []Table) ([]byte, error) {
	document := yaml.MapSlice{{Key: "mart", Value: DefaultMart}}
	if source != nil {
		document = append(document, yaml.MapItem{Key: "sources", Value: yaml.MapSlice{{Key: source.Name, Value: source.URL}}})
	}
	listed := yaml.MapSlice{}
	for _, t := range tables {
		if t.Relation != "" {
			t.From = fromText(source.Name, t.Schema, t.Relation)
		}
		listed = append(listed, yaml.MapItem{Key: t.Name, Value: options(reflect.ValueOf(t))})
	}
	text, err := yaml.MarshalWithOptions(append(document, yaml.MapItem{Key: "tables", Value: listed}), yaml.IndentSequence(true))
	return append([]byte("# Paths are relative to this file; ${NAME} comes from the environment.\n"), text...), err
}

func fromText(parts ...string) string {
	var written []string
	for _, part := range parts {
		if strings.ContainsAny(part, `."`) {
			part = sqltext.Name(part)
		}
		if part != "" {
			written = append(written, part)
		}
	}
	return strings.Join(written, ".")
}

// options lists the fields that are set.
func options(value reflect.Value) yaml.MapSlice {
	var set yaml.MapSlice
	for i := range value.NumField() {
		field := value.Field(i)
		key, option, _ := strings.Cut(value.Type().Field(i).Tag.Get("yaml"), ",")
		switch {
		case key == "-" || field.IsZero():
		case option == "inline":
			set = append(set, options(field)...)
		case field.Kind() == reflect.String:
			set = append(set, yaml.MapItem{Key: key, Value: quotable(strings.ReplaceAll(field.String(), "${", "$${"))})
		default:
			written := field.Interface()
			if types, ok := written.(map[string]schema.Type); ok {
				written = typeTexts(types)
			}
			set = append(set, yaml.MapItem{Key: key, Value: written})
		}
	}
	return set
}

func typeTexts(types map[string]schema.Type) map[string]string {
	texts := make(map[string]string, len(types))
	for column, t := range types {
		texts[column] = strings.ToLower(t.String())
	}
	return texts
}

// quotable is a text that is quoted where it holds a tab, which the encoder would leave bare.
type quotable string

func (q quotable) MarshalYAML() ([]byte, error) {
	if strings.Contains(string(q), "\t") {
		return yaml.MarshalWithOptions(string(q), yaml.JSON())
	}
	return yaml.Marshal(string(q))
}
