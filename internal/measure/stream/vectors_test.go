package stream

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/testbed"
)

type vector struct {
	File, Endpoint string
	Expect         struct {
		Status, Events   int
		Streamed, Done   bool
		BodyComplete     bool `json:"body_complete"`
		TextEvents       int  `json:"text_events"`
		Text, Reasoning  string
		FinishReason     string `json:"finish_reason"`
		PromptTokens     *int   `json:"prompt_tokens"`
		CompletionTokens *int   `json:"completion_tokens"`
		CachedTokens     *int   `json:"cached_tokens"`
		Error            string
		Outcome          Outcome
	}
	response string
}

// chunksWithoutTextEvent lists the vectors with a token that has no text, or no
// event. In the rest, every chunk is an event with text.
var chunksWithoutTextEvent = map[string]int{
	"recorded/llamacpp-completions-multibyte.http":    1, // the end-of-text token
	"recorded/llamacpp-completions-not-streamed.http": 1,
	"written/vllm-completions.http":                   1, // half a character
}

func (v vector) chat() bool { return strings.Contains(v.Endpoint, "chat") }

func (v vector) want() answer {
	count := func(n *int) Count {
		if n == nil {
			return Count{}
		}
		return Count{*n, true}
	}
	e := v.Expect
	return answer{
		Outcome: e.Outcome, Status: e.Status, Events: e.Events, Chunks: e.TextEvents + chunksWithoutTextEvent[v.File],
		Text: e.Text, Reasoning: e.Reasoning, FinishReason: e.FinishReason, Streamed: e.Streamed, Message: e.Error,
		Usage: Usage{Prompt: count(e.PromptTokens), Completion: count(e.CompletionTokens), Cached: count(e.CachedTokens)},
	}
}

// got is a reply as the vector describes it. A test's pauses may set the opening
// or the closing event apart, which then marks a token that had no event.
func (v vector) got(r Reply) answer {
	if !r.Usage.Prompt.Known {
		r.Usage.Cached = Count{} // from llama.cpp's timings, which the vectors leave out
	}
	a, want := answerOf(r), v.want().Chunks
	if a.Chunks > want && a.Chunks <= min(want+2, a.Usage.Completion.N) {
		a.Chunks = want
	}
	if audit := r.Audit; audit.Hidden+audit.Unseen+audit.Uncounted > 0 {
		a.Message = fmt.Sprintf("an honest reply has the audit %+v", audit)
	}
	return a
}

func vectors(t *testing.T) []vector {
	dir := testbed.Shared(t, "vectors", "streams")
	read := func(name string) []byte {
		b, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return b
	}
	var index struct{ Cases []vector }
	if err := json.Unmarshal(read("index.json"), &index); err != nil || len(index.Cases) == 0 {
		t.Fatalf("read %d cases: %v", len(index.Cases), err)
	}
	for i, v := range index.Cases {
		index.Cases[i].response = string(read(v.File))
	}
	return index.Cases
}

// everySplit returns s whole, cut in two at every byte, and byte by byte.
func everySplit(s string) [][]string {
	var splits [][]string
	bytewise := make([]string, len(s))
	for i := range len(s) {
		splits, bytewise[i] = append(splits, []string{s[:i], s[i:]}), s[i:i+1]
	}
	return append(splits, bytewise)
}

func TestEnginesRepliesAtEverySplit(t *testing.T) {
	testbed.Slow(t)
	for _, v := range vectors(t) {
		t.Run(v.File, func(t *testing.T) {
			for i, reads := range everySplit(v.response) {
				reply, r := scan(v.chat(), reads...)
				if got := v.got(reply); got != v.want() {
					t.Fatalf("split %d (-want +got):\n%s", i, cmp.Diff(v.want(), got))
				}
				if done, whole := r.done && reply.Streamed, r.next == complete; done != v.Expect.Done || whole != v.Expect.BodyComplete {
					t.Fatalf("split %d: [DONE] is %v and a whole body is %v", i, done, whole)
				}
			}
		})
	}
}

// everyCut returns s byte by byte, and then in parts of 32 bytes from each
// offset. That cuts at every byte in far fewer requests than [everySplit].
func everyCut(s string) [][]string {
	const size = 32
	splits := everySplit(s)
	cuts := splits[len(splits)-1:]
	for offset := range size {
		parts := []string{s[:offset]}
		for i := offset; i < len(s); i += size {
			parts = append(parts, s[i:min(i+size, len(s))])
		}
		cuts = append(cuts, parts)
	}
	return cuts
}

// The server cannot make the client's reads end where its writes do, so this
// adds the sockets to the test above and does not replace it.
func TestEnginesRepliesOverASocket(t *testing.T) {
	onEveryPath(t, func(t *testing.T, newClient maker) {
		for _, v := range vectors(t) {
			next := make(chan []string, 1)
			s := serve(t, func(c net.Conn, _ *http.Request) bool {
				for _, w := range <-next {
					write(c, w)
					runtime.Gosched()
				}
				return v.Expect.BodyComplete
			})
			// Without these, the replies also have to share one connection.
			response := strings.NewReplacer("Connection: close\r\n", "", "Server: llama.cpp\r\n", "").Replace(v.response)
			c := newClient(t, Config{URL: s.url, API: chatIf(v.chat()), KeepText: true})
			for i, writes := range append(everyCut(response), []string{v.response}) {
				next <- writes
				if r := c.Do(t.Context(), request); v.got(r) != v.want() {
					t.Fatalf("%s, split %d: %v (-want +got):\n%s", v.File, i, r.Err(), cmp.Diff(v.want(), v.got(r)))
				}
			}
		}
	})
}
