package stream

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// decoded is an event in a form that can be compared.
type decoded struct {
	Text, Reasoning, Finish            string
	Choice, ToolCall, HasUsage, Failed bool
	Usage                              Usage
}

// decodeWithJSON is [event.parse] by way of encoding/json. It reports false for
// a choice that has its text in several places, where any of them may be taken,
// or in parts.
func decodeWithJSON(doc map[string]any) (d decoded, sure bool) {
	object := func(v any) map[string]any { m, _ := v.(map[string]any); return m }
	list := func(v any) []any { l, _ := v.([]any); return l }
	sure = true
	str := func(values ...any) (found string) {
		for _, v := range values {
			if list(v) != nil || object(v) != nil {
				sure = false
			}
			if s, _ := v.(string); s != "" {
				sure, found = sure && found == "", s
			}
		}
		return found
	}
	count := func(v any) Count {
		n, _ := v.(json.Number)
		if f, err := n.Float64(); err == nil && n[0] != '-' && f < 1<<31 && f == float64(int(f)) {
			return Count{int(f), true}
		}
		return Count{}
	}
	if choices := list(doc["choices"]); len(choices) > 0 {
		choice := object(choices[0])
		a, b := object(choice["delta"]), object(choice["message"])
		d.Choice, d.Finish = true, str(choice["finish_reason"])
		d.Text = str(choice["text"], a["content"], a["refusal"], b["content"], b["refusal"])
		d.Reasoning = str(a["reasoning"], a["reasoning_content"], b["reasoning"], b["reasoning_content"])
		d.Failed = object(choice["error"]) != nil || str(choice["error"]) != ""
		for _, rare := range []string{"reasoning_text", "reasoning_details", "thinking", "thinking_blocks", "function_call"} {
			sure = sure && a[rare] == nil && b[rare] == nil
		}
		d.ToolCall = len(list(a["tool_calls"]))+len(list(b["tool_calls"])) > 0
	}
	u := object(doc["usage"])
	d.HasUsage = len(u) > 0
	d.Usage = Usage{
		Prompt: count(u["prompt_tokens"]), Completion: count(u["completion_tokens"]), Total: count(u["total_tokens"]),
		Cached:    count(object(u["prompt_tokens_details"])["cached_tokens"]),
		Reasoning: larger(count(u["reasoning_tokens"]), count(object(u["completion_tokens_details"])["reasoning_tokens"])),
	}
	d.Failed = d.Failed || object(doc["error"]) != nil || str(doc["error"]) != "" || doc["object"] == "error"
	return d, sure
}

// members counts the members of every object in v.
func members(v any) (n int) {
	switch v := v.(type) {
	case map[string]any:
		for _, member := range v {
			n += 1 + members(member)
		}
	case []any:
		for _, item := range v {
			n += members(item)
		}
	}
	return n
}

func FuzzEventAgreesWithEncodingJSON(f *testing.F) {
	f.Add([]byte(strings.TrimPrefix(vllmEvent(`a\n\u00e9\ud83d\ude00\udc00中`+"\xff"), "data:")))
	f.Add([]byte(`{"choices":[{"delta":{"reasoning":"a","cont\u0065nt":"b","tool_calls":[{}]},"finish_reason":"stop"},{}]}`))
	f.Add([]byte(`{"usage":{"prompt_tokens":1.0e1,"completion_tokens":0,"prompt_tokens_details":{"cached_tokens":-0.5E+3}}}`))
	f.Add([]byte(`{"error":{"a":[true,false,null]},"object":"error"}`))
	f.Add([]byte(`{"choices":[{"delta":{"content":[{"thinking":[{"text":"a"}]},{"type":"x","x":["b"]}]},"finish_reason":{"type":"abort"}}]}`))
	f.Add([]byte(`{"a":01}`))
	f.Fuzz(func(t *testing.T, doc []byte) {
		var e event
		outcome := e.parse(doc)
		valid := json.Valid(doc) && bytes.TrimSpace(doc)[0] == '{'
		if outcome == TooLarge && bytes.Count(doc, []byte("["))+bytes.Count(doc, []byte("{")) > maxDepth {
			return
		}
		if (outcome == OK) != valid {
			t.Fatalf("outcome %s, but valid is %v", outcome, valid)
		}
		var object map[string]any
		decoder := json.NewDecoder(bytes.NewReader(doc))
		decoder.UseNumber()
		if !valid || decoder.Decode(&object) != nil || members(object) != bytes.Count(doc, []byte(":")) {
			return // a name may be there twice, and JSON does not say which counts
		}
		unquote := func(s []byte) string { return string(appendUnquoted(nil, s)) }
		got := decoded{unquote(e.text), unquote(e.reasoning), unquote(e.finish), e.choice, e.toolCall, e.hasUsage, e.failed, e.usage}
		if want, sure := decodeWithJSON(object); sure && got != want {
			t.Fatalf("(-encoding/json +ours):\n%s", cmp.Diff(want, got))
		}
	})
}

// Whatever net/http reads whole, we read alike; and no split changes an answer.
func FuzzResponseAgreesWithNetHTTP(f *testing.F) {
	for _, tc := range scanCases {
		f.Add(tc.response, uint(len(tc.response)/2))
	}
	f.Fuzz(func(t *testing.T, raw string, cut uint) {
		cut %= uint(len(raw) + 1)
		whole, _ := scan(false, raw)
		split, _ := scan(false, raw[:cut], raw[cut:])
		if split.Chunks > whole.Chunks && split.Chunks <= split.Usage.Completion.N {
			split.Chunks = whole.Chunks // the pause set an opening or closing event apart
		}
		if answerOf(split) != answerOf(whole) {
			t.Fatalf("(-whole +split):\n%s", cmp.Diff(answerOf(whole), answerOf(split)))
		}
		// We refuse unknown versions, and pass over folded lines.
		head, _, _ := strings.Cut(strings.ReplaceAll(raw, "\r\n", "\n"), "\n\n")
		resp, err := http.ReadResponse(bufio.NewReader(strings.NewReader(raw)), nil)
		if err != nil {
			return
		}
		defer resp.Body.Close()
		if resp.StatusCode < 200 || resp.ProtoMajor != 1 || resp.ProtoMinor > 1 || strings.Contains(head, "\n ") || strings.Contains(head, "\n\t") ||
			len(resp.Header["Content-Type"]) > 1 || len(resp.Header["Location"]) > 1 || len(raw) > 4096 {
			return
		}
		r := newResponse(true)
		c := portableConn{scanner: r.scanner}
		switch err := c.read(resp, func() {}); {
		case err == nil:
			if want := answerOf(c.scanner.finish(epoch)); answerOf(whole) != want {
				t.Fatalf("%v (-net/http +ours):\n%s", whole.Err(), cmp.Diff(want, answerOf(whole)))
			}
		case errors.Is(err, io.ErrUnexpectedEOF) && whole.Outcome == OK && strings.Count(raw, "\n") == strings.Count(raw, "\r\n"):
			t.Fatal("we accept a body that net/http finds cut off")
		}
	})
}

func BenchmarkScan(b *testing.B) {
	const chunks = 1024
	var events []string
	for i := range chunks {
		events = append(events, vllmEvent(" token"[:2+i%5]))
	}
	raw := []byte(streamOf(append(events, done)...))
	run := func(count func() int) func(*testing.B) {
		return func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if got := count(); got != chunks {
					b.Fatalf("got %d chunks, want %d", got, chunks)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*chunks), "ns/chunk")
		}
	}
	b.Run("parser=standard", run(func() (n int) {
		resp, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(raw)), nil)
		if err != nil {
			b.Fatal(err)
		}
		defer resp.Body.Close()
		for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
			var e struct{ Choices []struct{ Text string } }
			if doc, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok && json.Unmarshal(doc, &e) == nil {
				n += len(e.Choices)
			}
		}
		return n
	}))
	r := newResponse(false)
	b.Run("parser=scanner", run(func() int {
		r.reset()
		r.begin()
		r.feed(raw)
		return r.finish(epoch).Chunks
	}))
}
