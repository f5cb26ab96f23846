package cli_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mvdan.cc/sh/v3/shell"

	"github.com/infersweep/infersweep/internal/cli"
	"github.com/infersweep/infersweep/internal/testbed"
)

// A pickyServer always answers "#### 1", but for the habits that are set.
type pickyServer struct {
	refuses string // a field
	context int
	// needs is the tokens of an unstreamed reply, and failsAt the request that gets a 500.
	needs, failsAt int
	// olderLimit makes it read only max_tokens, and splitsWords count a token for each letter.
	olderLimit, splitsWords bool
	key                     string
	// slow is how long a reply takes, and every busyAt-th request gets a 429.
	slow   time.Duration
	busyAt int
	calls  atomic.Int32
}

func (s *pickyServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body json.RawMessage
	var fields map[string]any
	var request struct {
		Messages []struct{ Content string }
		Stream   bool
		Older    int `json:"max_tokens"`
		Newer    int `json:"max_completion_tokens"`
	}
	if cmp.Or(json.NewDecoder(r.Body).Decode(&body), json.Unmarshal(body, &fields), json.Unmarshal(body, &request)) != nil {
		http.NotFound(w, r)
		return
	}
	prompt, limit := 0, cmp.Or(request.Newer, request.Older)
	for _, m := range request.Messages {
		words := strings.Fields(m.Content)
		if s.splitsWords {
			words = strings.Split(strings.Join(words, ""), "")
		}
		prompt += len(words)
	}
	if s.olderLimit {
		limit = cmp.Or(request.Older, 50)
	}
	time.Sleep(s.slow)
	call := int(s.calls.Add(1))
	switch _, refused := fields[s.refuses]; {
	case s.key != "" && r.Header.Get("Authorization") != "Bearer "+s.key:
		http.Error(w, "who is it?", http.StatusUnauthorized)
	case refused:
		http.Error(w, "Unsupported parameter: "+s.refuses, http.StatusBadRequest)
	case s.context > 0 && prompt+limit > s.context:
		http.Error(w, "max_tokens is too large for the maximum context length", http.StatusBadRequest)
	case s.busyAt > 0 && call%s.busyAt == 0:
		http.Error(w, "too many requests", http.StatusTooManyRequests)
	case call == s.failsAt:
		http.Error(w, "try later", http.StatusInternalServerError)
	case request.Stream:
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, strings.Repeat(`data: {"choices":[{"delta":{"content":" a"}}]}`+"\n\n", limit))
		fmt.Fprintf(w, `data: {"choices":[{"delta":{},"finish_reason":"length"}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n", prompt, limit)
	case limit < s.needs:
		fmt.Fprint(w, `{"choices":[{"message":{"content":"Let me"},"finish_reason":"length"}]}`)
	default:
		fmt.Fprint(w, `{"choices":[{"message":{"content":"#### 1"},"finish_reason":"stop"}]}`)
	}
}

func TestTheFixesOfEvalAndReplayWorkWhenFollowed(t *testing.T) {
	testbed.Slow(t)
	const (
		eval   = "eval gsm8k --data . --conc 1 --attempts 1 --out 'my eval'"
		replay = "replay --trace sessions.jsonl --tokenizer none --once --quiet"
	)
	for _, tc := range []struct {
		name   string
		server *pickyServer
		call   string
		// symptom goes away once the flags that fix finds in the printed fix are
		// added, with value where the fix leaves one to the user.
		symptom, fix, value string
	}{
		{"a refused field", &pickyServer{refuses: "temperature"}, eval, "incomplete", `--extra-body '.*'`, ""},
		{"a small context", &pickyServer{context: 4096}, eval, "incomplete", `--max-tokens`, "2048"},
		{"a passing failure", &pickyServer{failsAt: 2}, eval, "incomplete", `--resume .*`, ""},
		{"replies that are cut off", &pickyServer{needs: 500}, eval + " --max-tokens 100", "[cut-off]", `--max-tokens`, "500"},
		{"a slow server", &pickyServer{slow: 200 * time.Millisecond}, eval + " --timeout 10ms", "incomplete", `--timeout`, "1m"},
		{"a busy server", &pickyServer{busyAt: 4}, eval + " --resume", "429", `--attempts`, "2"},
		{"no key", &pickyServer{key: "key-of-this-test"}, eval, "incomplete", `OPENAI_API_KEY`, "key-of-this-test"},
		{"an older limit", &pickyServer{olderLimit: true}, replay, "[long-replies]", `--extra-body '.*'`, ""},
		{"words that split", &pickyServer{splitsWords: true}, replay, "[input-mismatch]", `--tokenizer none --letters`, ""},
		{"too few traces", &pickyServer{}, replay + " --conc 8", "[few-traces]", `--conc \d+`, ""},
		{"a long trace left out", &pickyServer{context: 1000}, replay, "[context-overflow]", `--max-context-length`, "900"},
		{"a long trace scaled", &pickyServer{context: 1000}, replay, "[context-overflow]", `--block-size`, "16"},
		{"an unknown block size", &pickyServer{}, replay + " --trace arrivals.jsonl", "bad-trace", `--trace-block-size`, "4096"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			writeEvalAndReplayFiles(t)
			t.Setenv("OPENAI_API_KEY", "")
			server := httptest.NewServer(tc.server)
			defer server.Close()
			run := func(line string) (int, string) {
				args, err := shell.Fields(line, nil)
				if err != nil {
					t.Fatal(err)
				}
				var out, errs bytes.Buffer
				status := cli.Main(slices.Concat(args, []string{"--base-url", server.URL, "--model", "m"}), nil, &out, &errs)
				return status, out.String() + errs.String()
			}
			_, said := run(tc.call)
			fix := regexp.MustCompile(`fix: .*?(` + tc.fix + `)`).FindStringSubmatch(said)
			if !strings.Contains(said, tc.symptom) || fix == nil {
				t.Fatalf("want %s and a fix with %s:\n%s", tc.symptom, tc.fix, said)
			}
			mended := tc.call + " " + fix[1] + " " + tc.value
			if !strings.HasPrefix(fix[1], "--") {
				t.Setenv(fix[1], tc.value)
				mended = tc.call
			}
			if status, said := run(mended); status != 0 || strings.Contains(said, tc.symptom) {
				t.Errorf("%s exits %d:\n%s", mended, status, said)
			}
		})
	}
}

func TestTheFixForResumingOnAnotherServerWorks(t *testing.T) {
	testbed.Slow(t)
	writeEvalAndReplayFiles(t)
	first, second := httptest.NewServer(&pickyServer{failsAt: 2}), httptest.NewServer(&pickyServer{})
	defer first.Close()
	defer second.Close()
	run := func(address string, want int) string {
		var out bytes.Buffer
		call := "eval gsm8k --data . --model m --conc 1 --attempts 1 --out out --resume --base-url " + address
		if status := cli.Main(strings.Fields(call), nil, &out, &out); status != want {
			t.Fatalf("%s exits %d:\n%s", call, status, &out)
		}
		return out.String()
	}
	run(first.URL, 1)
	_, fix, _ := strings.Cut(run(second.URL, 1), "fix: resume with --base-url ")
	address, _, _ := strings.Cut(fix, " ")
	run(address, 0)
}

func writeEvalAndReplayFiles(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	const question = `{"question": "One?", "answer": "#### 1"}` + "\n"
	const session = `{"id":%q,"block_size":64,"requests":[{"t":0,"in":%d,"out":5}]}` + "\n"
	for name, content := range map[string]string{
		"test.jsonl": strings.Repeat(question, 4), "train.jsonl": strings.Repeat(question, 5),
		"sessions.jsonl": fmt.Sprintf(session+session, "short", 500, "long", 2000),
		"arrivals.jsonl": `{"timestamp":0,"input_length":5000,"output_length":5,"hash_ids":[1]}`,
	} {
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
