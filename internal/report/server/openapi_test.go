package server

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/explain"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/store"
)

var findings = DescribeFindings[experiment.Summary, explain.Report]()

type description struct {
	Paths map[string]map[string]struct {
		Summary    string
		Parameters []struct {
			Name, Description string
			Schema            object
		}
	}
}

// A validator holds answers against the description. With no other keys allowed,
// one that is served and not described is a fault too.
type validator struct {
	mu       sync.Mutex
	compiler *jsonschema.Compiler
}

var described = sync.OnceValues(func() (*validator, error) {
	text, err := Describe(findings)
	if err != nil {
		return nil, err
	}
	var doc object
	if err := json.Unmarshal(text, &doc); err != nil {
		return nil, err
	}
	for _, schema := range doc["components"].(object)["schemas"].(object) {
		schema.(object)["additionalProperties"] = false
	}
	v := &validator{compiler: jsonschema.NewCompiler()}
	return v, v.compiler.AddResource("file:///openapi.json", doc)
})

// validate takes the pattern of a route, such as "GET /healthz".
func (v *validator) validate(pattern string, status int, body io.Reader) error {
	method, path, _ := strings.Cut(pattern, " ")
	response := "default"
	if status == http.StatusOK {
		response = "200"
	}
	v.mu.Lock()
	schema, err := v.compiler.Compile(fmt.Sprintf("file:///openapi.json#/paths/%s/%s/responses/%s/content/application~1json/schema",
		url.PathEscape(strings.ReplaceAll(path, "/", "~1")), strings.ToLower(method), response))
	v.mu.Unlock()
	if err != nil {
		return err
	}
	answer, err := jsonschema.UnmarshalJSON(body)
	if err != nil {
		return err
	}
	return schema.Validate(answer)
}

// listen serves a store, and fails the test for each JSON answer that does not
// fit the description. So every test of this package tests that too.
func listen(t *testing.T, s *store.Store, options ...Option) *httptest.Server {
	t.Helper()
	v, err := described()
	check(t, err)
	handler := Handler(s, slog.New(slog.NewTextHandler(t.Output(), nil)), options...)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, r)
		isRoute := r.Pattern != "" && r.Pattern != "GET /api/"
		if isRoute && answer.Header().Get("Content-Type") == jsonType && answer.Body.Len() > 0 {
			body, err := uncompressed(answer)
			if err == nil {
				err = v.validate(r.Pattern, answer.Code, body)
			}
			if err != nil {
				t.Errorf("%s does not fit its description: %.1000v", r.URL, err)
			}
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}))
	t.Cleanup(site.Close)
	return site
}

func uncompressed(answer *httptest.ResponseRecorder) (io.Reader, error) {
	body := bytes.NewReader(answer.Body.Bytes())
	switch answer.Header().Get("Content-Encoding") {
	case "gzip":
		return gzip.NewReader(body)
	case "zstd":
		return zstd.NewReader(body, zstd.WithDecoderConcurrency(1))
	}
	return body, nil
}

func TestTheValidatorRefusesWhatIsNotDescribed(t *testing.T) {
	v, err := described()
	check(t, err)
	check(t, v.validate("GET /api/v1/pulls", 200, strings.NewReader(`{"bot": false, "pulls": []}`)))
	for _, body := range []string{`{"bot": false}`, `{"bot": false, "pulls": null}`, `{"bot": 0, "pulls": []}`, `{"bot": false, "pulls": [], "more": 1}`} {
		if v.validate("GET /api/v1/pulls", 200, strings.NewReader(body)) == nil {
			t.Errorf("%s passed", body)
		}
	}
}

// huma describes a type by its fields, which is wrong for one that writes its own JSON.
func TestTypesWithTheirOwnJSONHaveTheirOwnSchema(t *testing.T) {
	aliased := []reflect.Type{
		reflect.TypeFor[model.Length](), reflect.TypeFor[ordered.Object](), reflect.TypeFor[feedRows](),
		reflect.TypeFor[time.Time](), reflect.TypeFor[json.RawMessage](),
	}
	seen := map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(of reflect.Type) {
		if seen[of] || slices.Contains(aliased, of) {
			return
		}
		seen[of] = true
		if reflect.PointerTo(of).Implements(reflect.TypeFor[json.Marshaler]()) {
			t.Errorf("%s writes its own JSON: give it an alias in newAPI, and list it here", of)
		}
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			walk(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				if field.IsExported() && field.Tag.Get("json") != "-" {
					walk(field.Type)
				}
			}
		}
	}
	schemas := newSite(nil, nil, []Option{findings}).schemas()
	for name := range schemas.Map() {
		walk(schemas.TypeFromRef(schemaPrefix + name))
	}
}

func TestParametersHaveTheirTypes(t *testing.T) {
	types := map[string]object{}
	for path, methods := range get[description](t, serve(t), "../openapi.json", 200).Paths {
		for _, op := range methods {
			for _, p := range op.Parameters {
				if p.Description == "" || p.Schema["type"] == nil {
					t.Errorf("%s: %s lacks a description or a type", path, p.Name)
				}
				types[strings.TrimPrefix(path, "/api/v1/")+" "+p.Name] = p.Schema
			}
		}
	}
	for name, want := range map[string]string{
		"best interactivity":  `{"type": "number"}`,
		"best measured":       `{"type": "boolean"}`,
		"best tokens":         `{"type": "string", "enum": ["total", "output", "input"]}`,
		"best hardware":       `{"type": "array", "items": {"type": "string"}}`,
		"benchmarks date":     `{"type": "string", "format": "date"}`,
		"runs limit":          `{"type": "integer"}`,
		"runs/{id} id":        `{"type": "integer"}`,
		"tco-feed tiers":      `{"type": "array", "items": {"type": "number"}}`,
		"eval-samples filter": `{"enum": ["all", "passed", "failed"]}`,
	} {
		t.Run(name, func(t *testing.T) { wantKeys(t, types[name], want) })
	}
}

// listen judges the answers. An empty store is where a list is most likely to be null.
func TestEveryRouteFitsItsDescription(t *testing.T) {
	site, _ := serveFiles(t, twoUpstreamRuns())
	empty := serve(t)
	point, eval := get[[]object](t, site, "benchmarks?model=dsr1", 200)[0], get[[]object](t, site, "evaluations", 200)[0]
	query := fmt.Sprint("?model=dsr1&sequence=1k/1k&isl=1024&osl=1024&runId=2&interactivity=100&eval_result_id=", eval["id"])
	for _, path := range slices.Sorted(maps.Keys(get[description](t, site, "../openapi.json", 200).Paths)) {
		path = strings.NewReplacer("{id}", "2", "{point}", point["id"].(string)).Replace(path)
		response, body := fetch(t, site, http.MethodGet, path+query)
		if response.StatusCode != http.StatusOK && !strings.HasSuffix(path, "/log") && !strings.HasSuffix(path, "/profile") {
			t.Errorf("%s: status %d, %.100s", path, response.StatusCode, body)
		}
		for _, query := range []string{"", "?model=dsr1&isl=1&osl=1&view=scores"} {
			fetch(t, empty, http.MethodGet, path+query)
		}
	}
}
