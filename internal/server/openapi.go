package server

import (
	"encoding/json"
	"net/http"
	"path"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"

	"tidemark/internal/engine"
	"tidemark/internal/schema"
)

type object = map[string]any

// describe returns the OpenAPI description of the routes, with schemas taken from the types that they carry.
func (s *server) describe() object {
	paths := map[string]object{healthPath: {"get": object{
		"summary": "Whether the server runs", "security": []object{}, "responses": object{"200": object{"description": "It does"}},
	}}}
	for _, e := range s.endpoints {
		if e.needs == commandLine { // no part of the API
			continue
		}
		if paths[e.path] == nil {
			paths[e.path] = object{}
		}
		paths[e.path][strings.ToLower(e.method)] = e.describe()
	}
	return object{
		"openapi":    "3.1.0",
		"info":       object{"title": "Tidemark", "version": s.Version},
		"security":   []object{{"token": []string{}}},
		"components": object{"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}},
		"paths":      paths,
	}
}

func schemaOf(t reflect.Type) *jsonschema.Schema {
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true, Mapper: func(t reflect.Type) *jsonschema.Schema {
		switch t {
		case reflect.TypeFor[schema.Type]():
			return &jsonschema.Schema{Type: "string"}
		case reflect.TypeFor[json.RawMessage]():
			return &jsonschema.Schema{}
		}
		return nil
	}}
	reflected := reflector.ReflectFromType(t)
	reflected.Version = ""
	return reflected
}

func jsonContent(t reflect.Type) object {
	return object{"application/json": object{"schema": schemaOf(t)}}
}

func (e endpoint) describe() object {
	responses := object{"default": object{"description": "A refusal or a failure", "content": jsonContent(reflect.TypeFor[Failure]())}}
	parameters := []object{}
	described := object{"summary": e.summary, "responses": responses, "operationId": strings.ToLower(e.method) + strings.NewReplacer("/", "_", "{", "", "}", "", ".", "_").Replace(strings.TrimPrefix(e.path, path.Clean(apiPath)))}
	if e.needs == operator {
		described["description"] = "The read-only token is refused."
	}
	wait := object{"name": "wait", "in": "query", "schema": object{"type": "boolean"}}
	switch job := jsonContent(reflect.TypeFor[Job]()); {
	case e.class == engine.Works:
		job["application/json"].(object)["schema"].(*jsonschema.Schema).Properties.Set("result", schemaOf(e.result))
		responses["200"], responses["202"] = object{"description": "With wait: the job, which has ended", "content": job}, object{"description": "The job", "content": job}
		parameters = append(parameters, wait)
	case e.class == engine.Lists:
		responses["200"] = object{"description": "The rows", "content": jsonContent(reflect.TypeFor[Table]())}
	case e.result != nil:
		responses["200"] = object{"description": "The result", "content": jsonContent(e.result)}
	default:
		responses["200"] = object{"description": "Text"}
	}
	if strings.HasSuffix(e.path, "{id}") {
		parameters = append(parameters, object{"name": "id", "in": "path", "required": true, "schema": object{"type": "string"}}, wait)
	}
	if e.request != nil && e.method == http.MethodPost {
		described["requestBody"] = object{"content": jsonContent(e.request)}
	} else if e.request != nil {
		for field := schemaOf(e.request).Properties.Oldest(); field != nil; field = field.Next() {
			parameters = append(parameters, object{"name": field.Key, "in": "query", "schema": field.Value})
		}
	}
	described["parameters"] = parameters
	return described
}
