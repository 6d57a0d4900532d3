package project

import (
	"reflect"

	"tidemark/internal/schema"
)

type jsonObject = map[string]any

// Describer says what a key means within the value of another, which is "" at the top of the file.
type Describer func(within, key string) string

// JSONSchema describes to editors the shapes that the decoder takes. What takes
// more than one value to see, such as an unknown source, is left to Load.
func JSONSchema(describe Describer) map[string]any {
	root := describe.shape(reflect.TypeFor[Project](), "")
	root["$schema"], root["title"] = "http://json-schema.org/draft-07/schema#", FileName
	root["definitions"] = jsonObject{
		"text":     jsonObject{"type": []string{"string", "number", "boolean", "null"}},
		"variable": jsonObject{"type": []string{"string", "null"}, "pattern": `\$\{`},
	}
	return root
}

func reference(name string) jsonObject { return jsonObject{"$ref": "#/definitions/" + name} }

func anyOf(shapes ...jsonObject) jsonObject { return jsonObject{"anyOf": shapes} }

func mappingOf(item jsonObject) jsonObject {
	return jsonObject{"type": []string{"object", "null"}, "additionalProperties": item}
}

// shape follows decoder.value and decoder.scalar.
func (describe Describer) shape(t reflect.Type, key string) jsonObject {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	value := reflect.New(t)
	flag := anyOf(jsonObject{"enum": []any{true, false, "yes", "no", "on", "off"}}, reference("variable"))
	switch v := value.Interface().(type) {
	case choice:
		return anyOf(jsonObject{"enum": v.choices()}, reference("variable"))
	case *bool:
		return flag
	case *int:
		return anyOf(jsonObject{"type": "integer"}, reference("variable"))
	case *schema.Type:
		return jsonObject{"type": "string", "examples": typeNames}
	case *Pairs:
		return anyOf(describe.shape(reflect.TypeFor[[]string](), key), mappingOf(reference("text")))
	case *History:
		return anyOf(describe.fields(value.Elem(), key), flag)
	}
	switch kind := t.Kind(); {
	case kind == reflect.Slice:
		item := describe.shape(t.Elem(), key)
		return anyOf(jsonObject{"type": "array", "items": item}, item)
	case kind == reflect.Map:
		return mappingOf(describe.shape(t.Elem(), key))
	case kind == reflect.Struct && len(fieldsOf(value.Elem())) > 0:
		return describe.fields(value.Elem(), key)
	}
	return reference("text")
}

// fields follows decoder.fields.
func (describe Describer) fields(value reflect.Value, within string) jsonObject {
	properties := jsonObject{}
	whole := jsonObject{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
	for key, f := range fieldsOf(value) {
		var shape jsonObject
		if f.named {
			shape = mappingOf(describe.shape(f.value.Type().Elem(), key))
		} else {
			shape = describe.shape(f.value.Type(), key)
		}
		if f.short {
			whole = anyOf(whole, jsonObject{"allOf": []jsonObject{shape, {"not": jsonObject{"type": "object"}}}})
		}
		// Beside a $ref, draft 7 ignores a description.
		properties[key] = jsonObject{"description": describe(within, key), "allOf": []jsonObject{shape}}
	}
	return whole
}
