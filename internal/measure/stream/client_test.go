package stream

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestOneRequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		io.WriteString(w, `data: {"choices":[{"text":"a"}]}`+"\n\n"+`data: {"choices":[{"text":"\u00e9","finish_reason":"length"}],"usage":{"completion_tokens":2}}`+"\n\ndata: [DONE]\n\n")
	}))
	defer server.Close()
	c, err := New(Config{URL: server.URL, KeepText: true})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if err := c.Open(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	for range 200 {
		if r := c.Do(t.Context(), []byte("{}")); r.Err() != nil || r.Text != "aé" || r.Usage.Completion.N != 2 || r.Connect != 0 {
			t.Fatalf("got %+v", r)
		}
	}
}
