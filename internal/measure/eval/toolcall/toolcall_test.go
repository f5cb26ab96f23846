package toolcall

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

func named(t *testing.T, name string) Case {
	i := slices.IndexFunc(Cases(), func(c Case) bool { return c.Name == name })
	if i < 0 {
		t.Fatalf("there is no case %q", name)
	}
	return Cases()[i]
}

func TestEachCaseAsksForWhatItExpects(t *testing.T) {
	for _, c := range Cases() {
		body, err := ordered.Marshal(c.Request(true))
		if err != nil || strings.Contains(string(body), `"tools"`) == (c.Format != "") || c.Expected() == "" {
			t.Errorf("%s: %s, %v", c.Name, body, err)
		}
		for _, call := range append(slices.Clone(c.Calls), ExpectedCall{Holds: c.Says}) {
			if !strings.Contains(c.Prompt, call.Holds) || !strings.Contains(string(body), call.Name) {
				t.Errorf("%s expects %+v", c.Name, call)
			}
		}
	}
}

func TestGrade(t *testing.T) {
	call := func(name, arguments, finish string) Reply {
		return Reply{Calls: []Call{{ID: "1", Name: name, Arguments: arguments}}, FinishReason: finish}
	}
	const oslo = `{"city": "Oslo"}`
	for _, tc := range []struct {
		name  string
		reply Reply
		want  string // the checks missed, with a mark if by the server
	}{
		{"one string", call("get_weather", oslo, "tool_calls"), ""},
		{"one string", call("get_weather", oslo, "stop"), "finish-reason!"},
		{"one string", call("get_weather", `{"city": "Rome"}`, "tool_calls"), "arguments"},
		{"one string", call("get_weather", `{"city": "Os`, "tool_calls"), "arguments!"},
		{"one string", call("get_weather", `{"city": "Os`, "length"), "arguments finish-reason"},
		{"one string", call("save_note", `{"text": "Oslo"}`, "tool_calls"), "function arguments"},
		{"one string", Reply{Calls: []Call{{Name: "get_weather", Arguments: oslo}}, FinishReason: "tool_calls"}, "function!"},
		{"one string", Reply{Failure: "500"}, "function! arguments finish-reason streamed"},
		{"digits that are a string", call("save_note", `{"text": 4711}`, "tool_calls"), "arguments"},
		{"tool_choice by name", call("get_weather", `{"city": "Hanoi"}`, "stop"), ""},
		{"tool_choice required", Reply{Content: "Sunny", FinishReason: "stop"}, "function! arguments"},
		{"no function is needed", Reply{Content: "Ready.", FinishReason: "stop"}, ""},
		{"a flat object", Reply{Content: `{"name": "Mara", "age": "41"}`, FinishReason: "stop"}, "arguments!"},
		{"a list of objects", Reply{Content: `{"items": [{"product": "pencils", "count": 3}]}`, FinishReason: "stop"}, ""},
	} {
		var got []string
		for _, miss := range named(t, tc.name).Grade(tc.reply, tc.reply) {
			got = append(got, string(miss.Check))
			if miss.ByServer {
				got[len(got)-1] += "!"
			}
		}
		if strings.Join(got, " ") != tc.want {
			t.Errorf("%s, %s: got %v, want %s", tc.name, tc.reply, got, tc.want)
		}
	}
}

func TestMarkupThatLeaksIntoTheTextIsAMiss(t *testing.T) {
	clean := Reply{Calls: []Call{{ID: "1", Name: "get_weather", Arguments: `{"city": "Oslo"}`}}, FinishReason: "tool_calls"}
	leak := []Check{Function, Streamed}
	for text, want := range map[string][]Check{
		"I will call get_weather for you.":          nil,
		"<think>It goes in <tool_call>.</think>\n":  nil,
		"<think></think><tool_call>":                leak,
		"\n</tool_call>":                            leak,
		"<｜tool▁calls▁begin｜>":                      leak,
		"<|tool_calls_section_begin|>":              leak,
		"</minimax:tool_call>":                      leak,
		"[TOOL_CALLS]":                              leak,
		"<function=get_weather>":                    leak,
		`{"name": "get_weather", "arguments": {"ci`: leak,
	} {
		streamed := clean
		streamed.Content = text
		var got []Check
		for _, miss := range named(t, "one string").Grade(clean, streamed) {
			got = append(got, miss.Check)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestAStreamThatHidesItsCutIsNoFault(t *testing.T) {
	hidden := Reply{Calls: []Call{{ID: "1", Name: "get_weather", Arguments: `{"ci`}}, FinishReason: "tool_calls"}
	misses := named(t, "tool_choice required").Grade(Reply{FinishReason: "length"}, hidden)
	if misses == nil || slices.ContainsFunc(misses, func(m Miss) bool { return m.ByServer }) {
		t.Errorf("got %v", misses)
	}
}

const (
	whole  = `{"choices":[{"message":{"content":null,"tool_calls":[{"id":"a","function":{"name":"f","arguments":"{\"x\": 1}"}}]},"finish_reason":"tool_calls"}]}`
	pieces = ": ping\r\n\r\n" + `data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"b","function":{"name":"f","arguments":"{\"x\""}}]}}]}` + "\r\n\r\n" +
		`data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":":1}"}}]},"finish_reason":"tool_calls"}]}` + "\n\n" +
		`data: {"choices":[],"usage":{}}` + "\n\ndata: [DONE]"
)

func TestParse(t *testing.T) {
	const want = `f({"x":1}) [tool_calls]`
	for _, got := range []Reply{Parse([]byte(whole), false), Parse([]byte(pieces), true)} {
		if got.String() != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := Parse([]byte(strings.ReplaceAll(pieces, `"index":0,`, "")), true); got.Failure == "" {
		t.Errorf("pieces with no index give %s", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(whole, false)
	f.Add(pieces, true)
	f.Fuzz(func(t *testing.T, body string, streamed bool) {
		r := Parse([]byte(body), streamed)
		misses := Cases()[0].Grade(r, r)
		if misses == nil && !strings.Contains(fmt.Sprint(r.Calls), "get_weather") {
			t.Errorf("%s passes", r)
		}
	})
}
