package server

import (
	"encoding"
	"encoding/json"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/model"
)

type node = map[string]any

func (s *site) openAPI(http.ResponseWriter, *http.Request) (any, error) { return s.description, nil }

// describe makes the OpenAPI 3.1 document of some routes.
func describe(routes []route) node {
	paths, types := map[string]node{}, schemas{}
	for _, r := range routes {
		if paths[r.path] == nil {
			paths[r.path] = node{}
		}
		paths[r.path][strings.ToLower(r.verb())] = types.operation(r)
	}
	return node{
		"openapi": "3.1.0",
		"info":    node{"title": "infersweep", "version": "1", "description": "Benchmark results. Ids are strings, times are seconds, and a missing figure is absent."},
		"paths":   paths,
		"components": node{
			"schemas":         types,
			"securitySchemes": node{"token": node{"type": "http", "scheme": "bearer"}},
		},
	}
}

// schemas holds the JSON Schema of each named struct.
type schemas map[string]node

func (s schemas) content(gives any) node {
	if media, ok := gives.(mediaType); ok {
		return node{string(media): node{"schema": node{"type": "string"}}}
	}
	return node{"application/json": node{"schema": s.of(reflect.TypeOf(gives))}}
}

func (s schemas) operation(r route) node {
	params := []node{}
	add := func(name, in string, required bool) {
		if !slices.ContainsFunc(params, func(p node) bool { return p["name"] == name }) {
			params = append(params, node{"name": name, "in": in, "required": required, "description": parameters[name], "schema": node{"type": "string"}})
		}
	}
	for _, name := range r.wildcards() {
		add(name, "path", true)
	}
	for word := range strings.FieldsSeq(r.takes) {
		name, required := strings.CutSuffix(word, "!")
		add(name, "query", required)
	}
	responses := node{
		"200":     node{"description": r.summary, "content": s.content(r.gives)},
		"default": node{"description": "A fault", "content": s.content(apiError{})},
	}
	op := node{"summary": r.summary, "parameters": params, "responses": responses}
	if r.verb() == http.MethodGet {
		responses["304"] = node{"description": "The answer still has the ETag in If-None-Match"}
	} else {
		op["security"] = []node{{"token": []string{}}}
		op["requestBody"] = node{"required": true, "content": node{"application/gzip": node{}}}
	}
	return op
}

// of describes what encoding/json writes for a type.
func (s schemas) of(t reflect.Type) node {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return node{"anyOf": []node{s.of(t.Elem()), {"type": "null"}}}
	case t == reflect.TypeFor[time.Time]():
		return node{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[model.Length]():
		return node{"type": []string{"integer", "null"}}
	case t.Kind() == reflect.Interface, t.Implements(reflect.TypeFor[json.Marshaler]()):
		return node{}
	case t.Kind() == reflect.String, t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return node{"type": "string"}
	case t.Kind() == reflect.Bool:
		return node{"type": "boolean"}
	case zero.CanInt(), zero.CanUint():
		return node{"type": "integer"}
	case zero.CanFloat():
		return node{"type": "number"}
	case t.Kind() == reflect.Map:
		return node{"type": []string{"object", "null"}, "additionalProperties": s.of(t.Elem())}
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return node{"type": []string{"array", "null"}, "items": s.of(t.Elem())}
	case t.Name() == "" || strings.Contains(t.Name(), "["):
		return s.object(t)
	}
	name := path.Base(t.PkgPath()) + "." + t.Name()
	if _, known := s[name]; !known {
		s[name] = nil // a type may hold itself
		s[name] = s.object(t)
	}
	return node{"$ref": "#/components/schemas/" + name}
}

// object goes through embedded structs a level at a time, so that outer keys win.
func (s schemas) object(t reflect.Type) node {
	type part struct {
		reflect.Type
		optional bool
	}
	properties, required := node{}, []string{}
	for queue := []part{{t, false}}; len(queue) > 0; queue = queue[1:] {
		for field := range queue[0].Fields() {
			tag := strings.Split(field.Tag.Get("json"), ",")
			inner, pointer := field.Type, field.Type.Kind() == reflect.Pointer
			if pointer {
				inner = inner.Elem()
			}
			if field.Anonymous && tag[0] == "" && inner.Kind() == reflect.Struct {
				queue = append(queue, part{inner, queue[0].optional || pointer})
			} else if name, schema := s.property(field, tag); name != "" && properties[name] == nil {
				properties[name] = schema
				if !queue[0].optional && !slices.Contains(tag, "omitempty") && !slices.Contains(tag, "omitzero") {
					required = append(required, name)
				}
			}
		}
	}
	return node{"type": "object", "properties": properties, "required": required}
}

func (s schemas) property(field reflect.StructField, tag []string) (name string, schema node) {
	switch name = tag[0]; {
	case name == "-", !field.IsExported():
		return "", nil
	case name == "":
		name = field.Name
	}
	if slices.Contains(tag[1:], "string") {
		return name, node{"type": "string"}
	}
	return name, s.of(field.Type)
}
