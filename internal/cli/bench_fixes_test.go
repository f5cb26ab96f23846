package cli_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/testbed"
)

// A quirkyServer answers chats at once, and departs from the usual as its fields say.
type quirkyServer struct {
	refuses, ignores string // a field of the body
	stopsAt          int    // the tokens after which the model ends a reply, unless told not to
	context          int    // the words of a prompt that it reads
	perLetter        bool   // it counts a prompt by its letters
	noUsage          bool   // and sends two tokens in a chunk
	block            int    // of its prefix cache, if it has one

	mu     sync.Mutex
	cached map[string]bool
}

func (s *quirkyServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/metrics" {
		fmt.Fprintf(w, "vllm:cache_config_info{block_size=\"%d\",enable_prefix_caching=\"True\"} 1.0\n", s.block)
		return
	}
	var body map[string]any
	if json.NewDecoder(r.Body).Decode(&body) != nil {
		http.NotFound(w, r)
		return
	}
	if _, sent := body[s.refuses]; sent {
		http.Error(w, "Unrecognized request argument supplied: "+s.refuses, http.StatusBadRequest)
		return
	}
	delete(body, s.ignores)
	limit, _ := cmp.Or(body["max_completion_tokens"], body["max_tokens"]).(float64)
	tokens := cmp.Or(int(limit), 90)
	if s.stopsAt > 0 && body["ignore_eos"] == nil {
		tokens = min(tokens, s.stopsAt)
	}
	prompt := body["messages"].([]any)[0].(map[string]any)["content"].(string)
	words := strings.Fields(prompt)
	read := min(len(words), cmp.Or(s.context, len(words)))
	if s.perLetter {
		read = len(prompt)
	}
	const chunk = `data: {"choices":[{"delta":{"content":"%s"}}]}` + "\n\n"
	if s.noUsage {
		fmt.Fprint(w, strings.Repeat(fmt.Sprintf(chunk, " sim sim"), tokens/2), "data: [DONE]\n\n")
		return
	}
	fmt.Fprint(w, strings.Repeat(fmt.Sprintf(chunk, " sim"), tokens))
	fmt.Fprintf(w, `data: {"usage":{"prompt_tokens":%d,"completion_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}}`, read, tokens, s.hits(words))
	fmt.Fprint(w, "\n\ndata: [DONE]\n\n")
}

func (s *quirkyServer) hits(words []string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cached == nil {
		s.cached = map[string]bool{}
	}
	for end := s.block; s.block > 0 && end <= len(words); end += s.block {
		prefix := strings.Join(words[:end], " ")
		if s.cached[prefix] {
			n = end
		}
		s.cached[prefix] = true
	}
	return n
}

// benchFaults runs bench, and returns its reasons less those that the machine's speed decides.
func benchFaults(t *testing.T, url string, args ...string) []model.Reason {
	t.Helper()
	usual := strings.Fields("bench --model m --tokenizer none --random-input-len 400 --random-output-len 20 --format json --quiet")
	cmd := exec.Command("infersweep", slices.Concat(usual, []string{"--base-url", url + "/chat/completions"}, args)...)
	cmd.Env = append(os.Environ(), "HF_HUB_OFFLINE=1")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, _ := cmd.Output() // a failed point exits 1
	var check model.Check
	if err := json.Unmarshal(out, &check); err != nil {
		t.Fatalf("bench %q gave no result: %s", args, &stderr)
	}
	return slices.DeleteFunc(check.Reasons, func(r model.Reason) bool { return r.Code == "client-lag" || r.Code == "held-stream" })
}

var printedFlag = regexp.MustCompile(`(--[a-z-]+)(?: '([^']*)'| (\d+|TEXT)\b)?`)

func TestBenchsFixesWorkWhenFollowed(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	const letters = "../measure/load/testdata/letters"
	for _, tc := range []struct {
		name   string
		server *quirkyServer
		args   string
		code   string
		// value is what a user gives to the fix's first flag, where the fix has none.
		value string
	}{
		{name: "the limit is ignored", server: &quirkyServer{ignores: "max_completion_tokens"}, code: "long-replies"},
		{name: "the limit is refused", server: &quirkyServer{refuses: "max_completion_tokens"}, code: "warm-up-failed"},
		{name: "a field is refused, and the call removes another", server: &quirkyServer{refuses: "temperature", ignores: "max_completion_tokens"},
			args: `--num-warmups 0 --extra-body {"max_completion_tokens":null}`, code: "requests-failed"},
		{name: "the model ends its replies", server: &quirkyServer{stopsAt: 3}, args: "--dataset-name random --num-prompts 4", code: "short-replies"},
		{name: "ignore_eos is ignored", server: &quirkyServer{stopsAt: 3, ignores: "ignore_eos"}, code: "short-replies"},
		{name: "ignore_eos is refused", server: &quirkyServer{stopsAt: 3, refuses: "ignore_eos"}, code: "short-replies"},
		{name: "prompts are cut", server: &quirkyServer{context: 300}, code: "short-prompts"},
		{name: "a word is many tokens", server: &quirkyServer{perLetter: true}, code: "prompt-length", value: letters},
		{name: "nothing counts the output", server: &quirkyServer{noUsage: true}, code: "tokens-uncounted", value: letters},
		{name: "too few prompts", server: &quirkyServer{}, args: "--num-prompts 2 --max-concurrency 8", code: "few-prompts"},
		{name: "a seed repeats its prompts", server: &quirkyServer{block: 16}, args: "--seed 1", code: "cache-hits"},
		{name: "the prefix is shorter than a block", server: &quirkyServer{block: 128}, args: "--shared-prefix 0.2", code: "cache-misses", value: "0.33"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(tc.server)
			defer server.Close()
			args := strings.Fields(tc.args)
			if tc.code == "cache-hits" {
				benchFaults(t, server.URL, args...)
			}
			faults := benchFaults(t, server.URL, args...)
			if len(faults) != 1 || faults[0].Code != tc.code || !printedFlag.MatchString(faults[0].Fix) {
				t.Fatalf("want %s with a flag in its fix, got %v", tc.code, faults)
			}
			flag := printedFlag.FindStringSubmatch(faults[0].Fix)
			args = append(args, flag[1])
			if value := cmp.Or(flag[2], flag[3], tc.value); value != "" {
				args = append(args, value)
			}
			if left := benchFaults(t, server.URL, args...); len(left) > 0 {
				t.Errorf("following %q leaves %v", faults[0].Fix, left)
			}
		})
	}
}

func TestBenchsPromptsAreFreshAndRepliesFullByDefault(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	server := httptest.NewServer(&quirkyServer{block: 16, stopsAt: 3})
	defer server.Close()
	for range 2 {
		if faults := benchFaults(t, server.URL); len(faults) > 0 {
			t.Errorf("got %v", faults)
		}
	}
}
