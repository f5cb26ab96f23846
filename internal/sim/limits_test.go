package sim

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTheNewestSequenceIsPreemptedAndComputedAgain(t *testing.T) {
	c := Defaults()
	c.KVTokens = 4 * blockTokens
	b := newBatcher(c)
	old, newest := prompt(0, 20, 30), prompt(100, 20, 30)
	drain(b, old, newest)
	if b.preemptions != 1 || old.resumes != 0 || newest.resumes == 0 || newest.cached != 0 || b.generated != 60 {
		t.Errorf("%d preemptions and %d tokens: %+v and %+v", b.preemptions, b.generated, old, newest)
	}
}

// ask returns the body of the answer to a GET or, with a body, a POST.
func ask(t *testing.T, url, body string) string {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, _ := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text)
}

func TestRolesShareARequestAndAreProfiled(t *testing.T) {
	c := Defaults()
	c.WeightTime, c.ProfileDir = time.Microsecond, t.TempDir()
	var urls []string
	for range 3 {
		engine, err := New(c)
		if err != nil {
			t.Fatal(err)
		}
		server := httptest.NewServer(engine)
		defer server.Close()
		urls = append(urls, server.URL)
	}
	router, err := NewRouter(urls[1:], urls[:1], Skewed, nil)
	if err != nil {
		t.Fatal(err)
	}
	front := httptest.NewServer(router)
	defer front.Close()

	ask(t, urls[2]+"/start_profile", "{}")
	for range 5 {
		ask(t, front.URL+"/v1/completions", `{"prompt":"a b c d","max_tokens":3}`)
	}
	ask(t, urls[2]+"/stop_profile", "{}")
	for i, want := range []string{"5", "12", "3"} {
		if page := ask(t, urls[i]+"/metrics", ""); !strings.Contains(page, "vllm:generation_tokens_total "+want+"\n") {
			t.Errorf("engine %d did not make %s tokens:\n%s", i, want, page)
		}
	}

	paths, _ := filepath.Glob(filepath.Join(c.ProfileDir, "*.json.gz"))
	file, err := os.Open(strings.Join(paths, ""))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	var got profile
	// After its title come three steps, of which the first computes only the prompt's last token.
	if err := json.NewDecoder(unpacked).Decode(&got); err != nil || len(got.Events) != 4 || got.Events[1].Args["prompt_tokens"] != 1.0 {
		t.Errorf("got %+v, %v", got, err)
	}
}
