package stream

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/testbed"
)

type scanCase struct {
	name     string
	response string
	outcome  Outcome
	chunks   int
	words    string // the text if the outcome is OK, and else part of the error
}

const end = `data: {"choices":[{"text":"!","finish_reason":"length"}]}`

var scanCases = []scanCase{
	{"CRLF", streamOf("data: {\"choices\":[{\"text\":\" 中\"}]}\r\n\r\n", end+"\r\n\r\n"), OK, 2, " 中!"},
	{"CR alone", streamOf("data: {\"choices\":[{\"text\":\"a\"}]}\r\r", end+"\r\r"), OK, 2, "a!"},
	{"no space after the colon", streamOf(`data:{"choices":[{"text":"a"}]}`+"\n\n", "data:[DONE]\n\n"), OK, 1, "a"},
	{"comments and other fields", streamOf(":\n\n: ping\n\nid: 1\nretry: 5\nevent: message\n", token("a"), "data:\n\n", done), OK, 1, "a"},
	{"a byte order mark", streamOf("\uFEFF"+token("a"), done), OK, 1, "a"},
	{"data over several lines", streamOf("data: {\"choices\":\r\ndata: [{\"text\":\"a\"}]}\r\n\r\n", done), OK, 1, "a"},
	{"no blank lines", streamOf(end+"\n", "data: [DONE]\n"), OK, 1, "!"},
	{"no last line end", streamOf(token("a"), "data: [DONE]"), OK, 1, "a"},
	{"escapes", streamOf(token(`\n\"\u00e9\ud83d\ude00\ud83d`), done), OK, 1, "\n\"é😀\uFFFD"},
	{"field names inside text", streamOf(token(`\"error\":{} data: [DONE]`), done), OK, 1, `"error":{} data: [DONE]`},
	{"a null error", streamOf(data(`{"error":null,"choices":[{"text":"a"}]}`), done), OK, 1, "a"},
	{"a finish reason with no [DONE]", streamOf(finishing("a", "stop")), OK, 1, "a"},
	{"events under another type", sized("200 OK", "text/plain", token("a")+done), OK, 1, "a"},
	{"a body that ends with the connection", "HTTP/1.0 200 OK\nContent-Type: Text/Event-Stream\n\n" + token("a") + done, OK, 1, "a"},
	{"an interim response", "HTTP/1.1 100 Continue\r\n\r\n" + goodReply, OK, 2, "ab"},
	{"extensions and trailers", streamHead + strings.Replace(piece(token("a")+done), "\r", ";x=y\r", 1) + "0\r\nA: b\r\n\r\n", OK, 1, "a"},
	{"a chat that is not streamed", sized("200 OK", "application/json", `{"choices":[{"message":{"content":"hi"}}]}`), OK, 1, "hi"},

	{"only [DONE]", streamOf(done), CutOff, 0, "no finish reason"},
	{"a clean end with no reason", streamOf(token("a")), CutOff, 1, "after 1 chunks with no finish reason"},
	{"a clean end inside an event", streamOf(finishing("a", "stop"), `data: {"usa`), CutOff, 1, "inside an event"},
	{"no last piece", strings.TrimSuffix(goodReply, lastPiece), CutOff, 2, "closed after 2 chunks"},
	{"a short body", strings.TrimSuffix(sized("200 OK", "text/event-stream", token("a")+done+"x"), "x"), CutOff, 1, "closed"},
	{"no response", "", CutOff, 0, "before any response"},
	{"a finish with no output", streamOf(finishing("", "stop"), usage(0), done), Empty, 0, `"stop"`},
	{"an abort", streamOf(token("a"), finishing("", "abort"), done), Aborted, 1, "aborted"},
	{"an error object", streamOf(token("a"), data(`{"error":{"message":"no memory"}}`), done), StreamError, 1, `"no memory"`},
	{"an error string", streamOf(data(`{"error":"no memory"}`), done), StreamError, 0, `"no memory"`},
	{"an object of type error", streamOf(token("a"), data(`{"object":"error","message":"no memory"}`), done), StreamError, 1, `"no memory"`},
	{"an event of type error", streamOf(token("a"), "event: error\ndata: no memory\n\n", done), StreamError, 1, `"no memory"`},
	{"a field named error", streamOf(token("a"), "error: {\"message\":\"no memory\"}\n\n", done), StreamError, 1, `"no memory"`},
	{"the finish reason error", streamOf(finishing("a", "error"), done), StreamError, 1, "no reason"},
	{"an error, then a dropped connection", streamHead + piece(data(`{"error":"no memory"}`)), StreamError, 0, "no memory"},
	{"an error under status 200", sized("200 OK", "application/json", `{"error":{"message":"no memory"}}`), StreamError, 0, "no memory"},
	{"a refusal in JSON", sized("429 Too Many", "application/json", `{"detail":"slow down"}`), HTTPError, 0, `429 Too Many Requests: "slow down"`},
	{"a refusal in text", sized("502 Bad", "text/html", "\x1b[2Jno upstream\n"), HTTPError, 0, `"\x1b[2Jno upstream"`},
	{"no content", "HTTP/1.1 204 No Content\r\n\r\n", HTTPError, 0, "204"},
	{"a redirect", "HTTP/1.1 307 X\r\nLocation: /v2\r\nContent-Length: 0\r\n\r\n", HTTPError, 0, "moved to /v2"},
	{"an event that is not JSON", streamOf(token("a"), data("{\"choices\":\x1b"), done), Malformed, 1, `{"choices":\x1b`},
	{"a page under status 200", sized("200 OK", "text/html", "<h1>Sign in</h1>"), Malformed, 0, "Sign in"},
	{"another protocol", "SSH-2.0-OpenSSH\r\n\r\n", Malformed, 0, "SSH-2.0"},
	{"a bad size", streamHead + "zz\r\n", Malformed, 0, "not HTTP"},
	{"a piece longer than its size", streamHead + "1\r\n:::\r\n", Malformed, 0, "not HTTP"},
	{"two lengths", "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", Malformed, 0, "not HTTP"},
	{"deep JSON", streamOf(data(`{"a":` + strings.Repeat("[", 64))), TooLarge, 0, "64 levels"},
}

func (tc scanCase) check(t *testing.T, r Reply) {
	t.Helper()
	wantOutcome(t, r, tc.outcome)
	if r.Chunks != tc.chunks || len(r.Gaps) != max(0, tc.chunks-1) {
		t.Fatalf("%d chunks and %d gaps, want %d chunks", r.Chunks, len(r.Gaps), tc.chunks)
	}
	if err := r.Err(); err == nil && r.Text != tc.words || err != nil && !strings.Contains(err.Error(), tc.words) {
		t.Fatalf("text %q and error %v, want %q", r.Text, err, tc.words)
	}
}

func TestOutcomesAtEverySplit(t *testing.T) {
	for _, tc := range scanCases {
		t.Run(tc.name, func(t *testing.T) {
			for _, reads := range everySplit(tc.response) {
				r, _ := scan(false, reads...)
				tc.check(t, r)
			}
		})
	}
}

func TestOutcomesOverASocket(t *testing.T) {
	testbed.Slow(t)
	large := []scanCase{
		{"a large head", "HTTP/1.1 200 OK\r\n" + strings.Repeat("A: b\r\n", maxHead/5), TooLarge, 0, "64 KiB"},
		{"a large event", streamOf(token(strings.Repeat("a", maxEvent))), TooLarge, 0, "16 MiB"},
		{"a large document", sized("200 OK", "application/json", strings.Repeat(" ", maxEvent+1)), TooLarge, 0, "16 MiB"},
		{"a large refusal", sized("500 X", "text/plain", strings.Repeat("a", 1<<20)), HTTPError, 0, "a…"},
	}
	onEveryPath(t, func(t *testing.T, newClient maker) {
		for _, tc := range slices.Concat(scanCases, large) {
			t.Run(tc.name, func(t *testing.T) {
				s := serve(t, onceThenClose(tc.response))
				tc.check(t, newClient(t, Config{URL: s.url, KeepText: true}).Do(t.Context(), request))
				if n := s.requests.Load(); n != 1 {
					t.Errorf("the server got %d requests", n)
				}
			})
		}
	})
}

func TestAnEndlessResponseIsRefused(t *testing.T) {
	r := newResponse(false)
	r.feed([]byte(streamHead))
	r.size = maxBody - 1 // as if that much had come
	r.feed([]byte(piece(token("a"))))
	wantOutcome(t, r.finish(epoch), TooLarge)
}

func TestWhichEventsAreTimed(t *testing.T) {
	role, chatEnd := delta(`"role":"assistant","content":""`), data(`{"choices":[{"delta":{},"finish_reason":"stop"}]}`)
	a, empty, odd := delta(`"content":"a"`), delta(`"content":""`), delta(`"thought":{"words":"a"}`)
	emptyEnd := data(`{"choices":[{"delta":{"content":""},"finish_reason":"length"}]}`)
	vllmRole := data(`{"choices":[{"delta":{"role":"assistant","content":""}}],"prompt_token_ids":null,"prompt_text":null}`)
	sglangRole := data(`{"choices":[{"delta":{"reasoning_content":null,"role":"assistant","content":""},"matched_stop":null}]}`)
	const wait = ":\n"
	for _, tc := range []struct {
		name  string
		chat  bool
		reads []string
		want  []int // the reads that give a chunk
	}{
		{"a role is no token", true, []string{role, a, a, chatEnd, usage(2)}, []int{1, 2}},
		{"nor is it when chat was not asked for", false, []string{role, a, chatEnd}, []int{1}},
		{"reasoning and tool calls are output", true, []string{
			delta(`"reasoning":"a"`), delta(`"reasoning_content":"a"`), delta(`"tool_calls":[]`), delta(`"tool_calls":[{}]`), a,
		}, []int{0, 1, 3, 4}},
		{"a comment is no token", false, []string{":\n\n", token("a"), ":\n\n", token("a")}, []int{1, 3}},
		{"late usage is not billed to decoding", false, []string{token("a"), finishing("a", "length"), ":\n", usage(2)}, []int{0, 1}},
		{"an empty text is a token", false, []string{token(""), token("a")}, []int{0, 1}},
		{"unless it only carries usage", false, []string{token("a"), data(`{"choices":[{"text":""}],"usage":{"completion_tokens":1}}`)}, []int{0}},
		{"or follows the finish", false, []string{finishing("a", "stop"), token("")}, []int{0}},
		{"a finish of its own adds no gap", false, []string{token("a"), token("a"), finishing("", "length"), usage(2)}, []int{0, 1}},
		{"nor does it without usage", false, []string{token("a"), finishing("", "length")}, []int{0}},
		{"a last token with no text counts", false, []string{token("a"), token("a"), finishing("", "length"), usage(3)}, []int{0, 1, 2}},
		{"so does an only token with no text", false, []string{finishing("", "length"), usage(1)}, []int{0}},
		{"vLLM ends a chat in special tokens", true, []string{vllmRole, a, empty, empty, emptyEnd, usage(4)}, []int{1, 2, 3, 4}},
		{"or begins with them", true, []string{vllmRole, empty, a, empty, a, chatEnd, usage(4)}, []int{1, 2, 3, 4}},
		{"or has nothing else", true, []string{vllmRole, empty, empty, emptyEnd, usage(3)}, []int{1, 2, 3}},
		{"SGLang marks the last of them by its finish", true, []string{sglangRole + a, a, wait, wait, chatEnd, usage(5)}, []int{0, 1, 4}},
		{"and the first by its role", true, []string{sglangRole, wait, a, a + chatEnd, usage(4)}, []int{0, 2, 3}},
		{"speculation adds no chunk at either end", true, []string{sglangRole + a, a, a + chatEnd, usage(9)}, []int{0, 1, 2}},
		{"another server's role says nothing of the first token", true, []string{role, wait, a, a + chatEnd, usage(9)}, []int{2, 3}},
		{"keep-alives are no tokens", true, []string{role, empty, empty, a, empty, a, chatEnd, usage(2)}, []int{3, 5}},
		{"nor are they before chunks of many tokens", true, []string{role, empty, empty, a, a + chatEnd, usage(9)}, []int{3, 4}},
		{"nor without usage", true, []string{role, empty, a, empty, chatEnd}, []int{2}},
		{"nor on completions, if the count has no room", false, []string{token(""), token("a"), finishing("a", "length"), usage(2)}, []int{1, 2}},
		{"an unknown shape is output", true, []string{role, odd, odd, a, chatEnd, usage(3)}, []int{1, 2, 3}},
		{"also without usage", true, []string{role, odd, a, chatEnd}, []int{1, 2}},
		{"unless the count has no room for it", true, []string{odd, a, a, chatEnd, usage(2)}, []int{1, 2}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			reads := []string{streamHead}
			for _, read := range tc.reads {
				reads = append(reads, piece(read))
			}
			r, _ := scan(tc.chat, append(reads, piece(done)+lastPiece)...)
			wantOutcome(t, r, OK)
			at := r.First
			var got []int
			for _, gap := range append([]Gap{0}, r.Gaps...) {
				at = at.Add(gap.Duration())
				got = append(got, int(at.Sub(r.Start)/(10*time.Millisecond))-2)
			}
			if !slices.Equal(got, tc.want) || !at.Equal(r.Last) || r.Merged != 0 {
				t.Errorf("chunks at reads %v, want %v; last at %v; %d merged", got, tc.want, r.Last.Sub(r.Start), r.Merged)
			}
		})
	}
}

func TestEveryShapeOfOutputGivesItsAnswer(t *testing.T) {
	for _, tc := range []struct{ choice, want, reasoning, failure string }{
		{choice: `"message":{"content":"4","reasoning":"so"}`, want: "4", reasoning: "so"},
		{choice: `"message":{"content":null,"reasoning":"4"}`, want: "4", reasoning: "4"},
		{choice: `"message":{"content":"\n","reasoning":"4","reasoning_content":"4"}`, want: "4", reasoning: "4"},
		{choice: `"message":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"so"}]},{"type":"text","text":"4"},"2"]}`, want: "42", reasoning: "so"},
		{choice: `"message":{"content":[{"text":"so","type":"reasoning"},{"text":"4","type":"output_text"}]}`, want: "4", reasoning: "so"},
		{choice: `"message":{"content":{"text":"4"},"reasoning_details":[{"type":"reasoning.text","text":"so"}]}`, want: "4", reasoning: "so"},
		{choice: `"message":{"content":"","annotations":[],"audio":null},"finish_reason":"length"`},
		{choice: `"message":{"content":[{"type":"speech","words":"4"}]},"finish_reason":"stop"`, failure: "shape"},
		{choice: `"message":{"content":4},"finish_reason":"stop"`, failure: "shape"},
		{choice: `"message":{"content":"4"},"finish_reason":"ABORTED"`, failure: "aborted"},
		{choice: `"message":{"content":"4"},"finish_reason":{"type":"abort"}`, failure: "aborted"},
		{choice: `"message":{"content":"4"},"error":{"message":"the worker left"}`, failure: `"the worker left"`},
	} {
		r, _ := scan(true, sized("200 OK", "application/json", `{"choices":[{`+tc.choice+`}]}`))
		got, err := r.Answer()
		if got != tc.want || r.Reasoning != tc.reasoning || (err != nil) != (tc.failure != "") || err != nil && !strings.Contains(err.Error(), tc.failure) {
			t.Errorf("%s gives %q, the reasoning %q and %v", tc.choice, got, r.Reasoning, err)
		}
	}
}

func TestTheServersCountIsComparedWithTheStream(t *testing.T) {
	times := func(n int, field, text string) []string {
		return slices.Repeat([]string{delta(`"` + field + `":"` + text + `"`)}, n)
	}
	const reasoned = `"completion_tokens":100,"completion_tokens_details":{"reasoning_tokens":80}`
	for _, tc := range []struct {
		name   string
		events []string
		usage  string
		want   Audit
	}{
		{"a token a chunk", times(20, "content", " a"), `"completion_tokens":20`, Audit{InFirst: 1}},
		{"speculation", slices.Concat(times(1, "content", " so"), times(33, "content", " a b c")), `"completion_tokens":100`, Audit{InFirst: 1}},
		{"four tokens in every chunk", times(5, "content", " a b c d"), `"completion_tokens":20`, Audit{InFirst: 4}},
		{"the same without spaces", times(5, "content", "中文中文"), `"completion_tokens":20`, Audit{InFirst: 4}},
		{"streamed reasoning", slices.Concat(times(80, "reasoning", " a"), times(20, "content", " a")), reasoned, Audit{InFirst: 1}},
		{"reasoning sent as content", slices.Concat(times(1, "content", "a"), times(33, "content", " a b c")), reasoned, Audit{InFirst: 1}},
		{"hidden reasoning", times(20, "content", " a"), reasoned, Audit{Hidden: 80, InFirst: 1}},
		{"hidden reasoning that is counted apart", times(20, "content", " a"),
			`"prompt_tokens":5,"completion_tokens":20,"total_tokens":105,"completion_tokens_details":{"reasoning_tokens":80}`, Audit{Hidden: 80, InFirst: 1}},
		{"hidden reasoning that only the total shows", times(20, "content", " a"), `"prompt_tokens":5,"completion_tokens":20,"total_tokens":105`, Audit{Uncounted: 80, InFirst: 1}},
		{"more tokens than the text holds", times(20, "content", " hello"), `"completion_tokens":100`, Audit{Unseen: 80, InFirst: 1}},
		{"fewer tokens than chunks", times(20, "content", "a"), `"completion_tokens":10`, Audit{Uncounted: 10, InFirst: 1}},
		{"fewer tokens than words", times(20, "content", " a b c"), `"completion_tokens":20`, Audit{Uncounted: 40, InFirst: 1}},
	} {
		reads := []string{streamHead}
		for _, e := range tc.events {
			reads = append(reads, piece(e))
		}
		r, _ := scan(true, append(reads, piece(data(`{"usage":{`+tc.usage+`}}`)+done)+lastPiece)...)
		if r.Outcome != OK || r.Audit != tc.want {
			t.Errorf("%s: %s with %+v, want %+v", tc.name, r.Outcome, r.Audit, tc.want)
		}
	}
}

func TestARefusalSaysWhenToTryAgain(t *testing.T) {
	onEveryPath(t, func(t *testing.T, newClient maker) {
		for header, want := range map[string]RetryAdvice{
			"Retry-After: 7":                             {After: 7 * time.Second},
			"retry-after-ms: 1500":                       {After: 1500 * time.Millisecond},
			"Retry-After: Mon, 02 Jan 2006 15:04:05 GMT": {},
			"Retry-After: NaN":                           {},
			"X-Should-Retry: false":                      {Forbidden: true},
		} {
			s := serve(t, always(sized("429 Slow\r\n"+header, "text/plain", "")))
			if r := newClient(t, Config{URL: s.url}).Do(t.Context(), request); r.Retry != want {
				t.Errorf("%s gives %+v", header, r.Retry)
			}
		}
	})
}

func TestChunksOfOneReadShareItsTimeAndAreCounted(t *testing.T) {
	r, _ := scan(false, streamHead, piece(token("a")), piece(token("b")+token("c"))+piece(token("d")+done)+lastPiece)
	if want := []Gap{10e6, 0, 0}; r.Merged != 2 || !slices.Equal(r.Gaps, want) {
		t.Errorf("%d merged with gaps %v, want 2 with %v", r.Merged, r.Gaps, want)
	}
}

func TestAChunkAllocatesNothing(t *testing.T) {
	r := newResponse(false)
	r.feed([]byte(streamHead))
	r.gaps = make([]Gap, 0, 1000)
	chunk := []byte(piece(vllmEvent(`\u00e9`)))
	parts := []byte(piece(delta(`"content":[{"type":"thinking","thinking":[{"text":"a"}]},{"type":"text","text":"b"}]`)))
	allocs := testing.AllocsPerRun(100, func() {
		r.feed(parts)
		r.feed(chunk[:50])
		r.feed(chunk[50:])
	})
	if allocs != 0 || r.reply.Chunks != 202 {
		t.Errorf("%v allocations a run, in %d chunks", allocs, r.reply.Chunks)
	}
}

func TestAStampIsNotTrustedAcrossAClockStep(t *testing.T) {
	const ms = int64(time.Millisecond)
	earlier := reading{epoch, 5000 * ms}
	for _, tc := range []struct {
		name        string
		wall, stamp int64 // at a read 100 ms later
		want        time.Duration
		ok          bool
	}{
		{"steady clocks", 5100 * ms, 5080 * ms, 20 * time.Millisecond, true},
		{"a step forward", 6100 * ms, 5080 * ms, 0, false},
		{"a step back", 5090 * ms, 5080 * ms, 0, false},
		{"a stamp from the future", 5100 * ms, 5101 * ms, 0, false},
		{"no stamp", 5100 * ms, 0, 0, false},
	} {
		if got, ok := (reading{epoch.Add(100 * time.Millisecond), tc.wall}).age(tc.stamp, earlier); got != tc.want || ok != tc.ok {
			t.Errorf("%s: age %v, %v; want %v, %v", tc.name, got, ok, tc.want, tc.ok)
		}
	}
}
