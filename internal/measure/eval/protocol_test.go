package eval

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// failsOnce fails the first request for question 1.
func failsOnce(data *Data) script {
	return func(w http.ResponseWriter, _ *http.Request, id, call int) {
		if id == 1 && call == 1 {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		say(w, data.test[id].Answer)
	}
}

func wantNoneIn(t *testing.T, dir, word string) {
	t.Helper()
	for _, entry := range must(os.ReadDir(dir))(t) {
		if strings.Contains(string(must(os.ReadFile(filepath.Join(dir, entry.Name())))(t)), word) {
			t.Errorf("%s holds %s", entry.Name(), word)
		}
	}
}

func TestACredentialInTheBodyIsSentButIsNoPartOfTheProtocol(t *testing.T) {
	data := madeUp(t, 3)
	body := func(key string) (o ordered.Object) {
		const fields = `{"api_key": "KEY", "aws_secret_access_key": "KEYA", "vertex_credentials": "KEYB", "connection_string": "KEYC",
			"authentication": {"key": "KEYD"}, "extra_headers": {"Authorization": "Bearer KEYE"}}`
		if err := o.UnmarshalJSON([]byte(strings.ReplaceAll(fields, "KEY", key))); err != nil {
			t.Fatal(err)
		}
		return o
	}
	m := serve(t, data, failsOnce(data))
	o := m.options(t)
	o.ExtraBody = body("HUSHONE")
	_, err := Run(t.Context(), data, o)
	wantError(t, err, "2 of 3 questions")
	wantNoneIn(t, o.Dir, "HUSH")

	o.ExtraBody, o.Resume = body("HUSHTWO"), true
	task := must(Run(t.Context(), data, o))(t).Tasks[0]
	wantNoneIn(t, o.Dir, "HUSH")
	if strings.Contains(fmt.Sprint(task), "HUSH") || strings.Count(string(m.bodies[1]), "HUSHTWO") != 6 || m.calls[0] != 1 {
		t.Errorf("got %+v after sending %s", task, m.bodies[1])
	}
	keyless := must(Run(t.Context(), data, m.options(t)))(t).Tasks[0]
	older := keyless
	older.Protocol = append(body("HUSHOLD"), keyless.Protocol...)
	if found := append(unlike(task, keyless), unlike(task, older)...); len(found) > 0 {
		t.Errorf("differences of protocol: %q", found)
	}
}

func TestResumeKeepsToOneServer(t *testing.T) {
	data := madeUp(t, 3)
	first, second := serve(t, data, failsOnce(data)), serve(t, data, alwaysRight(data))
	o := first.options(t)
	first.route += "?key=HUSH"
	o.Server.BaseURL = strings.Replace(first.url, "://", "://me:HUSH@", 1) + "?key=HUSH"
	_, err := Run(t.Context(), data, o)
	wantError(t, err, "2 of 3 questions")
	wantNoneIn(t, o.Dir, "HUSH")

	o.Server.BaseURL, o.Resume = second.url, true
	_, err = Run(t.Context(), data, o)
	wantError(t, err, "the replies of another server")

	o.SameLaunch = true
	if task := must(Run(t.Context(), data, o))(t).Tasks[0]; task.Asked != 3 || len(second.calls) != 1 {
		t.Errorf("got %+v after the calls %v", task, second.calls)
	}
}

func TestAnOlderJournalIsResumed(t *testing.T) {
	data := madeUp(t, 2)
	m := serve(t, data, alwaysRight(data))
	o := m.options(t)
	o.Resume = true
	put(t, o.Dir, lmeval.JournalFile, `{"request":{"max_tokens":5376,"model":"example/model-a","seed":1234,"stop":["</s>","<|im_end|>"],"temperature":0,"top_p":1},`+
		`"data":"`+data.digest+`"}`+"\n"+`{"doc_id":0,"text":"#### 0"}`+"\n")
	if task := must(Run(t.Context(), data, o))(t).Tasks[0]; *task.MainScore().Value != 1 || m.calls[0] != 0 {
		t.Errorf("got %+v after the calls %v", task, m.calls)
	}
}

func TestRepliesThatWereCutOrBlockedMakeTheScoreSuspect(t *testing.T) {
	data := madeUp(t, 2)
	for _, tc := range []struct {
		finish string
		tokens int
		want   string
	}{
		{`"stop"`, 5376, "cut-off"},
		{`"MAX_TOKENS"`, 9, "cut-off"},
		{`"stop", "native_finish_reason": "MAX_TOKENS"`, 9, "cut-off"},
		{`"content_filter"`, 9, "filtered"},
		{`"stop"`, 5375, ""},
	} {
		o := serve(t, data, func(w http.ResponseWriter, _ *http.Request, _, _ int) {
			fmt.Fprintf(w, `{"choices": [{"message": {"content": "So the"}, "finish_reason": %s}], "usage": {"completion_tokens": %d}}`, tc.finish, tc.tokens)
		}).options(t)
		task := must(Run(t.Context(), data, o))(t).Tasks[0]
		task.OtherData = false
		got := ""
		for _, doubt := range task.Doubts() {
			got += doubt.Code
		}
		if got != tc.want {
			t.Errorf("%s after %d tokens: got %q, want %q", tc.finish, tc.tokens, got, tc.want)
		}
	}
}
