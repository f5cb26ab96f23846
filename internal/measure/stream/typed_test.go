package stream

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// named is an event of a type, with further members.
func named(kind, members string) string {
	if members != "" {
		members += ","
	}
	return "event: " + kind + "\n" + data(`{`+members+`"type":"`+kind+`"}`)
}

func textDelta(text string) string {
	return named("content_block_delta", `"index":0,"delta":{"type":"text_delta","text":"`+text+`"}`)
}

func outputDelta(text string) string {
	return named("response.output_text.delta", `"delta":"`+text+`","item_id":"msg_1","logprobs":[],"sequence_number":4`)
}

var (
	messageStart = named("message_start", `"message":{"model":"m","content":[],"usage":{"input_tokens":100,"output_tokens":1}}`)
	blockStart   = named("content_block_start", `"content_block":{"type":"text","text":""}`)
	blockStop    = named("content_block_stop", `"index":0`)
	messageStop  = named("message_stop", "")
	created      = named("response.created", `"response":{"model":"m","status":"in_progress","error":null,"usage":null}`)
)

func messageEnd(reason, usage string) string {
	return named("message_delta", `"delta":{"stop_reason":`+reason+`},"usage":{`+usage+`}`)
}

func completed(members string) string { return named("response.completed", `"response":{`+members+`}`) }

func known(n int) Count { return Count{n, true} }

// playTyped sends each event in a read of its own, 10 ms after the one before.
func playTyped(api API, events ...string) Reply {
	reads := []string{streamHead}
	for _, e := range events {
		reads = append(reads, piece(e))
	}
	r, _ := scanAs(api, append(reads, lastPiece)...)
	return r
}

func TestTypedStreamsGiveTheirTextAndUsage(t *testing.T) {
	type result struct {
		Text, Reasoning, Finish string
		Chunks                  int
		First                   time.Duration
		Usage                   Usage
	}
	for name, tc := range map[string]struct {
		api    API
		events []string
		want   result
	}{
		"a message's input leaves out the cache": {
			Messages,
			[]string{messageStart, blockStart, named("ping", ""), textDelta("a"), textDelta(" b"), blockStop,
				messageEnd(`"max_tokens"`, `"input_tokens":4,"cache_read_input_tokens":64,"cache_creation_input_tokens":32,"output_tokens":2`), messageStop},
			result{"a b", "", "max_tokens", 2, 50 * time.Millisecond, Usage{Prompt: known(100), Cached: known(64), Completion: known(2)}},
		},
		"the end need not count the prompt again": {
			Messages,
			[]string{messageStart, textDelta("a"), messageEnd(`"end_turn"`, `"input_tokens":0,"output_tokens":1`)},
			result{"a", "", "end_turn", 1, 30 * time.Millisecond, Usage{Prompt: known(100), Completion: known(1)}},
		},
		"the count at the start is not the reply's": {
			Messages,
			[]string{messageStart, textDelta("a"), textDelta(" b"), messageEnd(`"end_turn"`, "")},
			result{"a b", "", "end_turn", 2, 30 * time.Millisecond, Usage{Prompt: known(100)}},
		},
		"thinking and a tool call are output, and a signature is none": {
			Messages,
			[]string{messageStart,
				named("content_block_delta", `"delta":{"type":"thinking_delta","thinking":"hm"}`),
				named("content_block_delta", `"delta":{"type":"signature_delta","signature":"abc"}`), blockStop,
				named("content_block_start", `"content_block":{"type":"tool_use","name":"f","input":{}}`),
				named("content_block_delta", `"delta":{"type":"input_json_delta","partial_json":"{}"}`), blockStop,
				messageEnd(`"tool_use"`, `"output_tokens":3`)},
			result{"", "hm", "tool_use", 3, 30 * time.Millisecond, Usage{Prompt: known(100), Completion: known(3)}},
		},
		"a response's input includes the cache, and its last events repeat the text": {
			Responses,
			[]string{created, named("response.output_item.added", `"item":{"type":"message","content":[]}`),
				named("response.reasoning_text.delta", `"delta":"hm"`), outputDelta("a"), named("response.output_text.done", `"text":"a"`),
				completed(`"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[{"content":[{"text":"a"}]}],` +
					`"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":64},"output_tokens":2,"output_tokens_details":{"reasoning_tokens":1},"total_tokens":102}`), done},
			result{"a", "hm", "max_output_tokens", 2, 40 * time.Millisecond, Usage{known(100), known(2), known(64), known(1), known(102)}},
		},
	} {
		r := playTyped(tc.api, tc.events...)
		got := result{r.Text, r.Reasoning, r.FinishReason, r.Chunks, r.First.Sub(r.Start), r.Usage}
		if diff := cmp.Diff(tc.want, got); diff != "" || r.Outcome != OK || r.Model != "m" {
			t.Errorf("%s: %v from %q (-want +got):\n%s", name, r.Err(), r.Model, diff)
		}
	}
}

func TestSilentLastTokensEndWithTheirBlock(t *testing.T) {
	r := playTyped(Messages, messageStart, textDelta("a"), textDelta(" b"), blockStop, messageEnd(`"max_tokens"`, `"output_tokens":3`))
	if last := r.Last.Sub(r.Start); r.Chunks != 3 || last != 50*time.Millisecond {
		t.Errorf("the last of %d chunks came after %v", r.Chunks, last)
	}
}

func TestATypedStreamThatIsNotWholeFails(t *testing.T) {
	for name, tc := range map[string]struct {
		api     API
		events  []string
		want    Outcome
		message string
	}{
		"an error in a message":     {Messages, []string{textDelta("a"), named("error", `"error":{"type":"overloaded_error","message":"busy"}`)}, StreamError, "busy"},
		"an error with no name":     {Responses, []string{outputDelta("a"), data(`{"type":"error","message":"busy"}`)}, StreamError, "busy"},
		"a response that failed":    {Responses, []string{outputDelta("a"), named("response.failed", `"response":{"error":{"message":"busy"}}`)}, StreamError, "busy"},
		"vLLM's aborted response":   {Responses, []string{outputDelta("a"), completed(`"status":"cancelled"`)}, Aborted, "aborted"},
		"vLLM's aborted message":    {Messages, []string{textDelta("a"), messageEnd("null", `"output_tokens":1`), messageStop}, CutOff, "no finish reason"},
		"no last event":             {Responses, []string{created, outputDelta("a"), done}, CutOff, "no finish reason"},
		"no output":                 {Responses, []string{created, completed(`"status":"completed"`)}, Empty, "no output"},
		"the events of another API": {Messages, []string{finishing("a", "stop"), done}, CutOff, "no finish reason"},
	} {
		if r := playTyped(tc.api, tc.events...); r.Outcome != tc.want || !strings.Contains(r.Message, tc.message) || strings.Contains(r.Message, "{") {
			t.Errorf("%s: got %s, %q", name, r.Outcome, r.Message)
		}
	}
	if r, _ := scanAs(Messages, sized("200 OK", "application/json", `{"content":[{"text":"a"}]}`)); r.Outcome != Malformed {
		t.Errorf("a message that is not streamed is %s", r.Outcome)
	}
}

func TestAPingIsNoProgress(t *testing.T) {
	if r := playTyped(Messages, named("ping", ""), named("ping", "")); r.Events != 0 {
		t.Errorf("%d events would keep a hung request from its timeout", r.Events)
	}
}

func TestATypedChunkAllocatesNothing(t *testing.T) {
	for api, event := range map[API]string{Messages: textDelta(` a\n`), Responses: outputDelta(` a\n`)} {
		r := newResponse(false)
		r.api, r.gaps = api, make([]Gap, 0, 1000)
		r.feed([]byte(streamHead))
		read := []byte(piece(event))
		if n := testing.AllocsPerRun(500, func() { r.feed(read) }); n != 0 || r.reply.Chunks != 501 {
			t.Errorf("%s: %v allocations for each of %d chunks", api, n, r.reply.Chunks)
		}
	}
}

func TestPooledRepliesCountTheirResults(t *testing.T) {
	for name, tc := range map[string]struct {
		api           API
		body          string
		want          Outcome
		items, tokens int
	}{
		"numbers and base64":     {Embeddings, `{"data":[{"embedding":[1,-2e-3]},{"embedding":"AAAA"}],"usage":{"prompt_tokens":7,"total_tokens":9}}`, OK, 2, 7},
		"a vector with a null":   {Embeddings, `{"data":[{"embedding":[1,null]},{"embedding":[]},{"embedding":[1]}]}`, OK, 1, 0},
		"scores":                 {Rerank, `{"results":[{"relevance_score":0},{"relevance_score":-1}],"usage":{"total_tokens":9}}`, OK, 2, 9},
		"SGLang's scores":        {Rerank, `[{"score":1,"meta_info":{"prompt_tokens":4}},{"score":2,"meta_info":{"prompt_tokens":5}}]`, OK, 2, 9},
		"scores for embeddings":  {Embeddings, `{"data":[{"score":1}]}`, Malformed, 0, 0},
		"a stream of tokens":     {Embeddings, finishing("a", "stop"), Malformed, 0, 0},
		"an error with a 200":    {Rerank, `{"error":{"message":"busy"}}`, StreamError, 0, 0},
		"a document that is cut": {Embeddings, `{"data":[{"embedding":[1]}`, Malformed, 0, 0},
	} {
		whole := sized("200 OK", "application/json", tc.body)
		r, _ := scanAs(tc.api, whole[:len(whole)-1], whole[len(whole)-1:])
		if r.Outcome != tc.want || r.Items != tc.items || r.Usage.Prompt.N != tc.tokens {
			t.Errorf("%s: %d results and %d tokens, %v", name, r.Items, r.Usage.Prompt.N, r.Err())
		}
		if r.Outcome == OK && r.Last.Sub(r.Start) != 20*time.Millisecond {
			t.Errorf("%s: it took %v, and not until its last byte", name, r.Last.Sub(r.Start))
		}
		r.Expect(tc.items + 1)
		if r.Outcome == OK {
			t.Errorf("%s: a result is missing, and the reply passes", name)
		}
	}
}

// A tree is a value that encoding/json has decoded.
type tree struct{ v any }

// decodeTree reports false if doc is not valid, or may have a name twice.
func decodeTree(doc []byte) (tree, bool) {
	var v any
	decoder := json.NewDecoder(bytes.NewReader(doc))
	decoder.UseNumber()
	ok := json.Valid(doc) && decoder.Decode(&v) == nil && members(v) == bytes.Count(doc, []byte(":"))
	return tree{v}, ok
}

func (t tree) at(key string) tree { m, _ := t.v.(map[string]any); return tree{m[key]} }
func (t tree) str() string        { s, _ := t.v.(string); return s }
func (t tree) list() []any        { l, _ := t.v.([]any); return l }
func (t tree) isNumber() bool     { _, ok := t.v.(json.Number); return ok }

func (t tree) isError() bool {
	_, isObject := t.v.(map[string]any)
	return isObject || t.str() != ""
}

func (t tree) count() Count {
	n, _ := t.v.(json.Number)
	if f, err := n.Float64(); err == nil && n[0] != '-' && f < 1<<31 && f == float64(int(f)) {
		return known(int(f))
	}
	return Count{}
}

// agreesOnSyntax fails the test unless outcome is OK just where doc is JSON that opens with one of these.
func agreesOnSyntax(t *testing.T, doc []byte, outcome Outcome, openings string) {
	if outcome == TooLarge && bytes.Count(doc, []byte("["))+bytes.Count(doc, []byte("{")) > maxDepth {
		return
	}
	if valid := json.Valid(doc) && strings.Contains(openings, string(bytes.TrimSpace(doc)[:1])); valid != (outcome == OK) {
		t.Fatalf("outcome %s, but valid is %v", outcome, valid)
	}
}

func FuzzTypedEventAgreesWithEncodingJSON(f *testing.F) {
	for _, event := range []string{
		messageStart, blockStart, textDelta(`a\n\ud83d\ude00`), outputDelta("\xff"), created,
		messageEnd(`"end_turn"`, `"input_tokens":4,"cache_read_input_tokens":6.0,"cache_creation_input_tokens":-1,"output_tokens":2`),
		completed(`"status":"incomplete","incomplete_details":{"reason":"x"},"usage":{"output_tokens":2,"input_tokens_details":{"cached_tokens":1}}`),
		named("content_block_d\\u0065lta", `"delta":{"thinking":"a"}`), named("response.failed", `"response":{"error":{}}`),
	} {
		_, doc, _ := strings.Cut(event, "data:")
		f.Add([]byte(doc))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		var e event
		var typed typedEvent
		outcome := e.parseTyped(doc, &typed)
		agreesOnSyntax(t, doc, outcome, "{")
		root, sure := decodeTree(doc)
		delta, whole, usage := root.at("delta"), root.at("response"), root.at("usage")
		if whole.v == nil {
			whole = root.at("message")
		} else if root.at("message").v != nil {
			sure = false
		}
		if usage.v == nil {
			usage = whole.at("usage")
		} else if whole.v != nil {
			sure = false
		}
		if outcome != OK || !sure || root.at("item").v != nil || root.at("content_block").v != nil {
			return // where two fields say the same, either may count
		}
		type fields struct {
			Text, Reasoning, Finish, Model string
			Failed                         bool
			Input, Read, Written, Output   Count
		}
		want := fields{
			Model:  whole.at("model").str(),
			Failed: root.at("error").isError() || whole.at("error").isError() || root.at("object").str() == "error",
			Input:  usage.at("input_tokens").count(), Written: usage.at("cache_creation_input_tokens").count(), Output: usage.at("output_tokens").count(),
			Read: larger(usage.at("cache_read_input_tokens").count(), usage.at("input_tokens_details").at("cached_tokens").count()),
		}
		unquote := func(s []byte) string { return string(appendUnquoted(nil, s)) }
		got := fields{
			unquote(e.text), unquote(e.reasoning), unquote(e.finish), unquote(e.model), e.failed,
			typed.counts.input, typed.counts.cacheRead, typed.counts.cacheWritten, typed.counts.output,
		}
		switch kind := root.at("type").str(); kind {
		case "content_block_delta":
			if part := delta.at("type").str(); part != "input_json_delta" && part != "signature_delta" && part != "citations_delta" {
				want.Text, want.Reasoning = delta.at("text").str(), delta.at("thinking").str()
			}
		case "content_block_start", "response.output_item.added":
			want.Text, want.Reasoning = delta.at("text").str(), delta.at("thinking").str()
		case "response.output_text.delta", "response.refusal.delta":
			want.Text = delta.str()
		case "response.reasoning_text.delta", "response.reasoning.delta", "response.reasoning_summary_text.delta":
			want.Reasoning = delta.str()
		case "message_start", "response.created":
			want.Output = Count{}
		case "message_delta":
			want.Finish = delta.at("stop_reason").str()
		case "response.completed", "response.incomplete", "response.cancelled":
			for _, reason := range []string{kind[len("response."):], whole.at("status").str(), whole.at("incomplete_details").at("reason").str()} {
				if reason != "" {
					want.Finish = reason
				}
			}
		case "response.failed", "response.error", "error":
			want.Failed = true
		}
		if got != want {
			t.Fatalf("(-encoding/json +ours):\n%s", cmp.Diff(want, got))
		}
	})
}

func FuzzPooledReplyAgreesWithEncodingJSON(f *testing.F) {
	f.Add([]byte(`{"data":[{"embedding":[1,-2e-3]},{"embedding":"AA"},{"embedding":[null]}],"usage":{"prompt_tokens":7,"total_tokens":9}}`))
	f.Add([]byte(`[{"score":1,"meta_info":{"prompt_tokens":4}},{"relevance_score":"1"}]`))
	f.Add([]byte(`{"results":[{"relevance_score":0.5}],"error":{}}`))
	f.Fuzz(func(t *testing.T, doc []byte) {
		var vectors, scores pooled
		outcome := vectors.parse(doc, Embeddings)
		scores.parse(doc, Rerank)
		agreesOnSyntax(t, doc, outcome, "{[")
		root, sure := decodeTree(doc)
		if outcome != OK || !sure {
			return
		}
		var wantVectors, wantScores, inItems int
		for _, v := range append(append(root.list(), root.at("data").list()...), root.at("results").list()...) {
			item := tree{v}
			vector := item.at("embedding")
			whole := len(vector.list()) > 0 || vector.str() != ""
			for _, n := range vector.list() {
				whole = whole && tree{n}.isNumber()
			}
			if whole {
				wantVectors++
			}
			if item.at("score").isNumber() || item.at("relevance_score").isNumber() {
				wantScores++
			}
			inItems += item.at("meta_info").at("prompt_tokens").count().N
		}
		usage := root.at("usage")
		want := []any{wantVectors, wantScores, inItems, usage.at("prompt_tokens").count(), usage.at("total_tokens").count(), root.at("error").isError() || root.at("object").str() == "error"}
		if diff := cmp.Diff(want, []any{vectors.items, scores.items, scores.inItems.N, vectors.prompt, vectors.total, vectors.failed}); diff != "" {
			t.Fatalf("(-encoding/json +ours):\n%s", diff)
		}
	})
}
