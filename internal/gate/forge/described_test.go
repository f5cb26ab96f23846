//go:build upstream

package forge_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/gate/forge"
)

type object = map[string]any

func readNamed(t *testing.T, variable string, into any) {
	data, err := os.ReadFile(os.Getenv(variable))
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
}

func dig(v any, path ...string) any {
	for _, key := range path {
		o, _ := v.(object)
		v = o[key]
	}
	return v
}

// A description is GitHub's OpenAPI description of its REST API.
type description object

func (d description) resolve(v any) any {
	if ref, ok := dig(v, "$ref").(string); ok {
		return d.resolve(dig(object(d), strings.Split(ref, "/")[1:]...))
	}
	return v
}

// operation prefers the route with the fewest parameters.
func (d description) operation(r *http.Request) (found any) {
	fewest := 9
	for path, item := range d["paths"].(object) {
		pattern := "^" + regexp.MustCompile(`\{[^}]+\}`).ReplaceAllString(path, `[^/]+`) + "$"
		if op, n := dig(item, strings.ToLower(r.Method)), strings.Count(path, "{"); op != nil && n < fewest && regexp.MustCompile(pattern).MatchString(r.URL.Path) {
			found, fewest = op, n
		}
	}
	return found
}

// misfit returns the first place where v has a key or a type that the schema lacks.
func (d description) misfit(at string, v, schema any) string {
	schema = d.resolve(schema)
	for _, key := range []string{"oneOf", "anyOf"} {
		if choices, ok := dig(schema, key).([]any); ok {
			if slices.ContainsFunc(choices, func(c any) bool { return d.misfit(at, v, c) == "" }) {
				return ""
			}
			return at
		}
	}
	var found []string
	kind, _ := dig(schema, "type").(string)
	fits := false
	switch v := v.(type) {
	case object:
		for key, value := range v {
			found = append(found, d.misfit(at+"."+key, value, dig(schema, "properties", key)))
		}
		fits = kind == "object"
	case []any:
		for _, item := range v {
			found = append(found, d.misfit(at+"[]", item, dig(schema, "items")))
		}
		fits = kind == "array"
	case string:
		allowed, closed := dig(schema, "enum").([]any)
		fits = kind == "string" && (!closed || slices.Contains(allowed, any(v)))
	case float64:
		fits = kind == "integer"
	case bool:
		fits = kind == "boolean"
	case nil:
		fits = dig(schema, "nullable") == true
	}
	if !fits {
		return at
	}
	return strings.Join(found, "")
}

// requestFault says how a request's body departs from the operation's, and leaves it to be read again.
func (d description) requestFault(r *http.Request, op any) string {
	data := must(io.ReadAll(r.Body))
	r.Body = io.NopCloser(bytes.NewReader(data))
	var body any
	_ = json.Unmarshal(data, &body) // most requests have none
	schema := d.resolve(dig(op, "requestBody", "content", "application/json", "schema"))
	required, _ := dig(schema, "required").([]any)
	for _, key := range required {
		if dig(body, key.(string)) == nil {
			return fmt.Sprintf("the request lacks %s", key)
		}
	}
	if at := d.misfit("request", body, schema); body != nil && at != "" {
		return at + " is not described"
	}
	return ""
}

func TestClientAndStandInKeepToGitHubsDescription(t *testing.T) {
	var d description
	readNamed(t, "INFERSWEEP_GITHUB_OPENAPI", &d)
	g, c := start(t)
	routes := map[any]bool{}
	g.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		got, op := httptest.NewRecorder(), d.operation(r)
		if fault := d.requestFault(r, op); fault != "" {
			t.Errorf("%s %s: %s", r.Method, r.URL, fault)
		}
		serve.ServeHTTP(got, r)
		response := d.resolve(dig(op, "responses", fmt.Sprint(got.Code)))
		var body any
		_ = json.Unmarshal(got.Body.Bytes(), &body)
		if schema := dig(response, "content", "application/json", "schema"); response == nil {
			t.Errorf("%s %s: no answer %d is described", r.Method, r.URL, got.Code)
		} else if at := d.misfit("body", body, schema); at != "" && schema != nil {
			t.Errorf("%s %s: %s is not described", r.Method, r.URL, at)
		}
		parameters, _ := dig(op, "parameters").([]any)
		for name := range r.URL.Query() {
			if !slices.ContainsFunc(parameters, func(p any) bool { return dig(d.resolve(p), "name") == name }) {
				t.Errorf("%s %s: no parameter %s is described", r.Method, r.URL, name)
			}
		}
		g.Do(func() { routes[dig(op, "operationId")] = true })
		w.WriteHeader(got.Code)
		_, _ = w.Write(got.Body.Bytes())
	}
	g.Teams, g.Elsewhere = map[string][]string{"acme/core": {"ann"}}, map[string]string{"a/b#1": "+x"}
	for _, kind := range []string{forge.Comment, forge.Review, forge.Inline} {
		g.Write("ann", 1, kind, "hi")
	}
	g.Label("ann", 1, "x")
	ctx, app := t.Context(), config(g)
	must(c.Self(ctx))
	app.Token, app.App = "", newApp(g)
	c = must(forge.New(app))
	must(c.Self(ctx))
	must(c.Describe(ctx))
	must(c.Pull(ctx, 1))
	must(c.OpenPulls(ctx))
	must(c.Notes(ctx, 1))
	must(c.LastLabelling(ctx, 1, "x"))
	must(c.Permission(ctx, "ann"))
	must(c.InTeam(ctx, "acme/core", "ann"))
	must(c.InTeam(ctx, "acme/core", "bo"))
	must(0, c.DeleteComment(ctx, must(c.PutComment(ctx, 1, must(c.PutComment(ctx, 1, 0, "a")).ID, "b")).ID))
	for range 2 {
		must(0, c.EnsureStatus(ctx, git.Commit(g.Head(1)), forge.Status{Context: "gate", State: forge.Pending}))
	}
	_, _, err := c.Linked(ctx, "a/b", 1)
	must(0, err)
	g.Merge("ann", 1, "merge")
	must(c.ClosedPulls(ctx, time.Time{}))
	t.Logf("%d routes agree", len(routes))
}

// keyPaths adds the path of every key in v to a set.
func keyPaths(at string, v any, set map[string]bool) {
	set[at] = true
	switch v := v.(type) {
	case object:
		for key, value := range v {
			keyPaths(at+"."+key, value, set)
		}
	case []any:
		for _, item := range v {
			keyPaths(at, item, set)
		}
	}
}

func TestGitHubsExampleEventsAreReadAndHoldTheStandInsKeys(t *testing.T) {
	var events []struct {
		Name     string
		Examples []json.RawMessage
	}
	readNamed(t, "INFERSWEEP_GITHUB_EVENTS", &events)
	kinds := map[string]string{"pull_request": "", "issue_comment": forge.Comment, "pull_request_review": forge.Review, "pull_request_review_comment": forge.Inline}
	seen, read := map[string]bool{}, 0
	for _, event := range events {
		kind, wanted := kinds[event.Name]
		for _, body := range event.Examples {
			if !wanted && event.Name != "push" {
				continue
			}
			var v any
			must(0, json.Unmarshal(body, &v))
			keyPaths("", v, seen)
			d, action := must(forge.ParseDelivery(body)), dig(v, "action")
			onPull := wanted && (kind != forge.Comment || dig(v, "issue", "pull_request") != nil)
			read++
			if (d.Number > 0) != onPull || d.Repository == "" || action == "labeled" && (d.Label == "" || d.Pull.Head == "") ||
				onPull && (action == "created" || action == "submitted") && (d.Note.Kind != kind || (d.Note.Commit == "") != (kind == forge.Comment)) {
				t.Errorf("%s %v was read as %+v", event.Name, action, d)
			}
		}
	}
	g, _ := start(t)
	g.Label("ann", 1, "x")
	for _, kind := range []string{forge.Comment, forge.Review, forge.Inline} {
		g.Edit("ann", g.Write("ann", 1, kind, "a"), "b")
	}
	ours := map[string]bool{}
	for _, body := range g.Deliveries() {
		var v any
		must(0, json.Unmarshal(body, &v))
		keyPaths("", v, ours)
	}
	for _, path := range slices.Sorted(maps.Keys(ours)) {
		// No example is of a pull request's comment. The description's issue has this key.
		if !seen[path] && !strings.HasPrefix(path, ".issue.pull_request") {
			t.Errorf("no example has %s", path)
		}
	}
	t.Logf("%d examples read; %d keys agree", read, len(ours))
}
