package server

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// huma keeps these two settings in globals.
func init() {
	huma.NewError = humaFault
	// A list that can be null says so with the tag nullable:"true".
	huma.DefaultArrayNullable = false
}

const (
	jsonType     = "application/json"
	schemaPrefix = "#/components/schemas/"
)

// Describe returns the OpenAPI description that a [Handler] with these options serves.
func Describe(options ...Option) ([]byte, error) {
	return json.Marshal(newSite(nil, nil, options).api.OpenAPI())
}

// DescribeFindings names the types of a run's experiment and explanation, for
// the description. The server passes those files on as they are, and may not
// import the packages that write them.
func DescribeFindings[Experiment, Explanation any]() Option {
	return func(s *site) {
		page := s.schemas().Schema(reflect.TypeFor[runPage](), false, "")
		page.Properties["experiment"] = s.schemas().Schema(reflect.TypeFor[Experiment](), true, "")
		page.Properties["explanation"] = s.schemas().Schema(reflect.TypeFor[Explanation](), true, "")
	}
}

// newAPI leaves out huma's defaults: a docs page that loads from another site,
// and a $schema key in each answer.
func newAPI(mux *http.ServeMux) huma.API {
	schemas := huma.NewMapRegistry(schemaPrefix, schemaName)
	// These write their own JSON, which is that of the other type.
	schemas.RegisterTypeAlias(reflect.TypeFor[model.Length](), reflect.TypeFor[*int]())
	schemas.RegisterTypeAlias(reflect.TypeFor[ordered.Object](), reflect.TypeFor[map[string]any]())
	return humago.New(mux, huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info: &huma.Info{
				Title: "infersweep", Version: "1",
				Description: "Benchmark results. Ids in answers are strings, times are seconds, and a missing figure is absent. " +
					"A number in a query may be written as in a flag: 2,000, or 500ms.",
			},
			Components: &huma.Components{
				Schemas:         schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
			},
		},
		Formats: map[string]huma.Format{jsonType: {Marshal: marshalFault}},
	})
}

// marshalFault writes the answers that huma itself writes, which are all faults.
func marshalFault(w io.Writer, fault any) error {
	data, err := json.Marshal(fault)
	_, _ = w.Write(append(secret.HideKnownInJSON(data), '\n')) // fails only when the client has gone
	return err
}

// schemaName puts the package first, as in AnswerChart, since several packages
// have types of one name.
func schemaName(t reflect.Type, hint string) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := huma.DefaultSchemaNamer(t, hint)
	if t.PkgPath() == "" {
		return name
	}
	pkg := path.Base(t.PkgPath())
	return strings.ToUpper(pkg[:1]) + pkg[1:] + name
}

func (s *site) schemas() huma.Registry { return s.api.OpenAPI().Components.Schemas }

func (s *site) description(context.Context, *noParams) (any, error) { return s.api.OpenAPI(), nil }

// content describes an answer of type t, by media type.
func (s *site) content(t reflect.Type) map[string]*huma.MediaType {
	text := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	switch t {
	case reflect.TypeFor[plainText](), reflect.TypeFor[metricsPage]():
		return map[string]*huma.MediaType{"text/plain": text}
	case reflect.TypeFor[gzipFile]():
		return map[string]*huma.MediaType{gzipType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
	case reflect.TypeFor[csvRows]():
		return map[string]*huma.MediaType{"text/csv": text}
	}
	content := map[string]*huma.MediaType{jsonType: {Schema: s.schemas().Schema(t, true, "")}}
	if t == reflect.TypeFor[feed]() {
		content["text/csv"] = text
	}
	return content
}

// enums holds the values of the types that are one word of a list.
var enums = map[reflect.Type][]any{
	reflect.TypeFor[model.Verdict]():      {model.Valid, model.Suspect, model.Failed},
	reflect.TypeFor[runfolder.Standing](): {runfolder.Unofficial, runfolder.Staged, runfolder.Official, runfolder.Withdrawn},
}

// completeSchemas adds what huma does not see in the types of our answers.
func completeSchemas(schemas huma.Registry) {
	// Completing one schema may add another.
	done := map[string]bool{}
	for len(done) < len(schemas.Map()) {
		for name, schema := range schemas.Map() {
			if done[name] {
				continue
			}
			done[name] = true
			schema.AdditionalProperties = nil // a later version may add keys
			completeFields(schemas, schema, schemas.TypeFromRef(schemaPrefix+name))
		}
	}
}

func completeFields(schemas huma.Registry, schema *huma.Schema, t reflect.Type) {
	for field := range t.Fields() {
		tag := strings.Split(field.Tag.Get("json"), ",")
		embedded := field.Anonymous && tag[0] == ""
		switch {
		case embedded && field.Type.Kind() == reflect.Struct:
			completeFields(schemas, schema, field.Type)
		case embedded && field.Type.Kind() == reflect.Pointer:
			completeFields(schemas, schema, field.Type.Elem())
			// A nil pointer writes none of its keys.
			keys := huma.SchemaFromType(schemas, field.Type.Elem()).Properties
			schema.Required = slices.DeleteFunc(schema.Required, func(key string) bool { return keys[key] != nil })
		case tag[0] != "" && tag[0] != "-":
			completeProperty(schemas, schema, field, tag[0], tag[1:])
		}
	}
}

func completeProperty(schemas huma.Registry, schema *huma.Schema, field reflect.StructField, key string, options []string) {
	optional := slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero")
	property := schema.Properties[key]
	if property == nil {
		// Of embedded fields with one name in Go, huma keeps only the first,
		// though their keys differ: prefill_tp and decode_tp, say.
		property = huma.SchemaFromField(schemas, field, "")
		if !optional {
			schema.Required = append(schema.Required, key)
		}
	}
	switch {
	case slices.Contains(options, "string"):
		property = &huma.Schema{Type: huma.TypeString}
	case property.Ref != "" && field.Type.Kind() == reflect.Pointer && !optional:
		property = &huma.Schema{AnyOf: []*huma.Schema{property, {Type: "null"}}}
	case enums[field.Type] != nil:
		property.Enum = enums[field.Type]
	}
	schema.Properties[key] = property
}
