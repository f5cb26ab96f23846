package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

type description struct {
	Paths map[string]map[string]struct {
		Summary    string
		Parameters []struct{ Name, Description string }
		Responses  map[string]struct {
			Content map[string]struct{ Schema object }
		}
	}
	Components struct{ Schemas object }
}

func TestEveryRouteAndParameterIsDescribed(t *testing.T) {
	doc := get[description](t, serve(t), "../openapi.json", 200)
	var described []string
	for _, r := range routes {
		op := doc.Paths[r.path][strings.ToLower(r.verb())]
		if op.Summary == "" || len(op.Responses["200"].Content) == 0 {
			t.Errorf("%s lacks a summary or an answer", r.pattern())
		}
		for _, p := range op.Parameters {
			if described = append(described, p.Name); p.Description == "" {
				t.Errorf("%s: say in the map of parameters what %s means", r.pattern(), p.Name)
			}
		}
	}

	// The sources show what bypasses the table.
	paths, err := filepath.Glob("*.go")
	check(t, err)
	reads := regexp.MustCompile(`(?:params\.(?:Get|Has)\(|\(params, |number\{)"(\w+)"`)
	serves := regexp.MustCompile(`\.Handle(?:Func)?\(([^,]+),`)
	known := []string{`r.pattern()`, `"GET /api/"`, `"GET "+path`, `"GET /assets/{name}"`, `"GET /{$}"`}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		text, err := os.ReadFile(path)
		check(t, err)
		for _, match := range reads.FindAllStringSubmatch(string(text), -1) {
			if !slices.Contains(described, match[1]) {
				t.Errorf("%s reads the parameter %s, which no route takes", path, match[1])
			}
		}
		for _, match := range serves.FindAllStringSubmatch(string(text), -1) {
			if !slices.Contains(known, match[1]) {
				t.Errorf("%s serves %s, which is not in the table of routes and so not described", path, match[1])
			}
		}
	}
}

func TestAnswersFitTheirDescription(t *testing.T) {
	site, _ := serveFiles(t, twoUpstreamRuns())
	_, text := fetch(t, site, http.MethodGet, "/api/openapi.json")
	// With no other keys allowed, one that is served and not described is a fault.
	text = strings.NewReplacer("#/components/schemas/", "#/$defs/", `{"properties":{"`, `{"additionalProperties":false,"properties":{"`).Replace(text)
	var doc description
	check(t, json.Unmarshal([]byte(text), &doc))
	point, eval := get[[]object](t, site, "benchmarks?model=dsr1", 200)[0], get[[]object](t, site, "evaluations", 200)[0]
	query := fmt.Sprint("?model=dsr1&sequence=1k/1k&isl=1024&osl=1024&runId=2&interactivity=100&eval_result_id=", eval["id"])
	for path, verbs := range doc.Paths {
		described := verbs["get"].Responses["200"].Content["application/json"].Schema
		if described == nil {
			continue
		}
		described["$defs"] = doc.Components.Schemas
		var schema jsonschema.Schema
		var answer any
		data, err := json.Marshal(described)
		check(t, err)
		check(t, json.Unmarshal(data, &schema))
		resolved, err := schema.Resolve(nil)
		check(t, err)
		response, body := fetch(t, site, http.MethodGet, strings.NewReplacer("{id}", "2", "{point}", point["id"].(string)).Replace(path)+query)
		check(t, json.Unmarshal([]byte(body), &answer))
		if err := resolved.Validate(answer); err != nil || response.StatusCode != http.StatusOK {
			t.Errorf("%s: status %d, %.100s: %.600v", path, response.StatusCode, body, err)
		}
	}
}
