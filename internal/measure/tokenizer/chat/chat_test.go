package chat

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/testbed"
)

func user(content any) []ordered.Object {
	return []ordered.Object{{{Key: "role", Value: "user"}, {Key: "content", Value: content}}}
}

func mustCompile(t *testing.T, source string) *Template {
	t.Helper()
	template, err := Compile("t.jinja", source, map[string]string{"bos_token": "<s>"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(template.stopChild)
	return template
}

// renderings are what Jinja gives, set up as in transformers.
var renderings = []struct{ name, source, want string }{
	{"a trim mark stops at a neighbouring tag", "a: {{ 1 }}{%- if true %}b{% endif -%}{{ 2 }} c", "a: 1b2 c"},
	{"trim marks", "a \n{{- 1 -}}\n b {#- x -#} c", "a1bc"},
	{"a block takes its indent and line end", "  {% if true %}\n  a\n\t{# x #}\n  {% endif %}\nb {% if true %} \nc{% endif %}", "  a\nb  \nc"},
	{"a plus keeps them", "  {%+ if true +%}\na{% endif %}", "  \na"},
	{"a value keeps them", "  {{ 1 }}\n{{ 2 }}", "  1\n2"},
	{"CRLF, and one line end at the end", "{% if true %}\r\na\r\n{% endif %}\r\nb\r\n\r\n", "a\nb\n"},
	{"text stays text", `"a" \n 'b' |tojson }} %}`, `"a" \n 'b' |tojson }} %}`},
	{"a string stays a string", `{{ "}} |trim x.strip() {% is sequence" }}`, "}} |trim x.strip() {% is sequence"},
	{"raw", "{% raw %}{{ a }}{% endraw %}", "{{ a }}"},
	{"generation marks", "{% generation %}\na{%- endgeneration %}", "a"},
	{"dictionaries that end together", `{{ {'b': {'a': 1}}|tojson }}`, `{"b": {"a": 1}}`},
	{"escapes", `{{ '\r\u00e9\x41\101\d\\n"\'' }}`, "\réAA\\d\\n\"'"},
	{"values are written as in Python", `{{ none }} {{ 1.0 }} {{ missing }}{{ ["it's", 'a\n\x7f', true, {'k': none}] }}`, `None 1.0 ["it's", 'a\n\x7f', True, {'k': None}]`},
	{"tojson keeps order and text", `{{ {'z': '<é>', 'a': [1.0]}|tojson(indent=1) }}`, "{\n \"z\": \"<é>\",\n \"a\": [\n  1.0\n ]\n}"},
	{"tojson's options", `{{ {'z': 'é', 'a': 1}|tojson(ensure_ascii=true, sort_keys=true, separators=(',', ':')) }}`, `{"a":1,"z":"\u00e9"}`},
	{"Python's spaces", `{{ '\x1c a\u3000'|trim }}{{ '\x1fb '.lstrip() }}{{ ' c\xa0'.rstrip() }}{{ 'xdx'.strip('x') }}`, "ab  cd"},
	{"split", `{{ 'a,b,c'.split(',', 1)[-1].split(',') }}{{ ' a\x1cb'.split() }}`, "['b', 'c']['a', 'b']"},
	{"a choice of prefixes", `{{ 'ab'.startswith(('x', 'a')) }} {{ not 'ab'.endswith('a') }}`, "True True"},
	{"tests", `{{ 'a' is sequence }} {{ 0 is not sameas false }}`, "True True"},
	{"dict with unpacking", `{% set d = {'z': 1} %}{{ dict(d, **{'a': 2}) }}`, "{'z': 1, 'a': 2}"},
	{"recursion that ends", "{% macro f(n) %}{{ n }}{% if n %}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(3) }}", "3210"},
	{"the variables of transformers", "{{ bos_token }}{{ messages[0].content }} {{ add_generation_prompt }} {{ tools is none }}", "<s>hi True True"},
}

func TestRender(t *testing.T) {
	for _, tc := range renderings {
		t.Run(tc.name, func(t *testing.T) {
			// These templates are our own, so they need no child process.
			var e engine
			messages, err := newValue(user("hi"))
			if err := errors.Join(err, e.compile(program{Source: tc.source, Variables: map[string]string{"bos_token": "<s>"}})); err != nil {
				t.Fatal(err)
			}
			if got, err := e.render(messages); got != tc.want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, tc.want)
			}
		})
	}
}

func TestMessagesKeepTheirOrderAndTypes(t *testing.T) {
	content := ordered.Object{{Key: "z", Value: []any{nil, true, false, 0, 2.0, "{{ x }}"}}, {Key: "a", Value: []string{}}}
	got, err := mustCompile(t, "{{ bos_token }}{{ messages[0].content|tojson }}").Render(user(content))
	if want := `<s>{"z": [null, true, false, 0, 2.0, "{{ x }}"], "a": []}`; got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestRendersDoNotMixAndOutliveTheChild(t *testing.T) {
	template := mustCompile(t, "<{{ messages[0].content }}>")
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() {
			for j := range 25 {
				text := fmt.Sprint(i, j)
				if got, err := template.Render(user(text)); got != "<"+text+">" {
					t.Errorf("got %q, %v for %q", got, err, text)
				}
			}
			template.stopChild()
		})
	}
	group.Wait()
}

func TestARefusedChatSpoilsNoOther(t *testing.T) {
	template := mustCompile(t, `{% if messages[0].content == 'no' %}{{ raise_exception('Not\x1b that') }}{% endif %}{{ 'a' * messages[0].content }}`)
	if _, err := template.Render(user("no")); err == nil || !strings.Contains(err.Error(), `t.jinja: "Not\x1b that"`) {
		t.Errorf("got %v, want the template's words, escaped", err)
	}
	if _, err := template.Render(user(-1)); err == nil {
		t.Error("a panic of the library gave no error")
	}
	if got, err := template.Render(user(2)); got != "aa" {
		t.Errorf("then got %q, %v", got, err)
	}
}

func TestBadTemplatesGiveErrors(t *testing.T) {
	testbed.Slow(t)
	const loop = "{% for i in range(9999) %}"
	for _, tc := range []struct {
		name, source, want string
		limit              time.Duration
	}{
		{"an open tag", "a\n{{ 'b }}", "line 2: {{ is not closed", longestRender},
		{"a fault after trimmed lines", "{# a\n#}\n\n{%- set a = 1\n%}\n{% nonsense %}", "line 6", longestRender},
		{"too large", strings.Repeat("a", largestSource+1), "larger than the limit", longestRender},
		{"a macro that calls itself", "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recurses without end", time.Minute},
		{"a list that holds itself", "{% set a = [] %}{{ a.append(a) }}{{ a ~ '' }}", "recurses without end", time.Minute},
		{"deep nesting", "{{ " + strings.Repeat("(", 100_000) + strings.Repeat(")", 100_000) + " }}", "recurses without end", time.Minute},
		{"loops", strings.Repeat(loop, 3) + strings.Repeat("{% endfor %}", 3), "did not finish", 300 * time.Millisecond},
		{"a huge string", "{{ 'a' * 700000000 }}" + loop + loop + "{% endfor %}{% endfor %}", "memory", time.Minute},
	} {
		t.Run(tc.name, func(t *testing.T) {
			template, err := compile("t.jinja", program{Source: tc.source, TimeLimit: tc.limit})
			if err == nil {
				_, err = template.Render(user("hi"))
			}
			if err == nil || !strings.Contains(err.Error(), tc.want) || diag.Fix(err) == "" {
				t.Errorf("got %v, want %q and a fix", err, tc.want)
			}
		})
	}
}

// Any text can be written as a template's text and as a string in it.
func FuzzRewrite(f *testing.F) {
	for _, tc := range renderings {
		f.Add(tc.source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		_, _ = rewrite(source) // it must not panic
		want := strings.NewReplacer("{", "", "\r", "").Replace(strings.ToValidUTF8(source, ""))
		var e engine
		if err := e.compile(program{Source: fmt.Sprintf("%s{{ %+q }}", want, want)}); err != nil {
			t.Fatal(err)
		}
		if got, err := e.render(value{}); got != want+want {
			t.Errorf("got %q, %v; want %q twice", got, err, want)
		}
	})
}
