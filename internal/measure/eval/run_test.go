package eval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

func TestMissesAreToldApart(t *testing.T) {
	data := madeUp(t, 10)
	lastIsIn := make(chan struct{})
	m := serve(t, data, func(w http.ResponseWriter, _ *http.Request, id, _ int) {
		switch id {
		case 0:
			<-lastIsIn // replies return out of order
			say(w, "An example said #### 5.\n\nMine is\n#### 0")
		case 1:
			say(w, "#### 1.00")
		case 2:
			say(w, "#### $2")
		case 3:
			send(w, `{"content": null, "reasoning_content": "#### 3"}`, "stop")
		case 4:
			send(w, `{"content": null}`, "stop")
		case 5:
			send(w, `{"content": null, "reasoning": "#### 5"}`, "stop")
		case 6:
			send(w, `{"content": "Let me think"}`, "length")
		case 8:
			send(w, `{"content": [{"type": "text", "text": "#### 8"}, {"type": "thinking", "thinking": [{"type": "text", "text": "#### 1"}]}]}`, "stop")
		case 9:
			close(lastIsIn)
			fallthrough
		default:
			say(w, "#### 7")
		}
	})
	o := m.options(t)
	task := must(Run(t.Context(), data, o))(t).Tasks[0]
	want := &model.ReplyCounts{CutOff: 1, Empty: 1, EqualInValue: 2, Reasoning: 3, ReasoningOnly: 2, Unextractable: map[string]int{"strict-match": 2, "flexible-extract": 1}}
	if diff := cmp.Diff(want, task.Replies); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	right := map[string][]int{}
	err := lmeval.EachSample(task, o.Dir, func(s lmeval.Sample) error {
		if s.Score == 1 {
			right[s.Filter] = append(right[s.Filter], s.DocID)
		}
		return nil
	})
	if diff := cmp.Diff(map[string][]int{"strict-match": {0, 3, 5, 7, 8}, "flexible-extract": {0, 2, 3, 5, 7, 8}}, right); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	if got := task.MainScore().String(); got != "50.00% ±16.67%" || !task.OtherData || task.Limited || task.Simulated {
		t.Errorf("%s, %+v", got, task)
	}
}

func TestAQuestionWithoutAReplyLeavesTheEvalIncompleteUntilResumed(t *testing.T) {
	const key = "key-of-the-test"
	data := madeUp(t, 200)
	m := serve(t, data, func(w http.ResponseWriter, r *http.Request, id, call int) {
		if id == 3 && call == 1 || id == 50 && call <= 5 {
			http.Error(w, "no room for "+r.Header.Get("Authorization"), http.StatusServiceUnavailable)
			return
		}
		say(w, data.test[id].Answer)
	})
	o := m.options(t)
	o.Conc, o.Server.Header = 2, http.Header{"Authorization": {"Bearer " + key}}
	_, err := Run(t.Context(), data, o)
	wantError(t, err, `199 of 200 questions answered: question 50 failed 5 times: the server answered 503 Service Unavailable: "no room for Bearer [secret]"`)
	slices.Sort(m.waits)
	if got := fmt.Sprint(m.waits, must(lmeval.Files(o.Dir))(t)); got != "[1s 1s 1s 2s 4s] []" {
		t.Errorf("waits and results files: %s", got)
	}

	_, err = Run(t.Context(), data, o)
	wantError(t, err, "holds an unfinished eval with 199 questions")
	o.Resume = true
	other := o
	other.ExtraBody = ordered.Object{{Key: "temperature", Value: 1}}
	_, err = Run(t.Context(), data, other)
	wantError(t, err, "had other settings")

	journal := string(must(os.ReadFile(filepath.Join(o.Dir, lmeval.JournalFile)))(t))
	put(t, o.Dir, lmeval.JournalFile, journal+`{"doc_id":50,"te`) // as a kill leaves it
	task := must(Run(t.Context(), data, o))(t).Tasks[0]
	if task.Asked != 200 || *task.MainScore().Value != 1 || m.calls[0] != 1 || m.calls[3] != 2 || m.calls[50] != 6 {
		t.Errorf("%+v after the calls %v", task, m.calls)
	}
	for _, entry := range must(os.ReadDir(o.Dir))(t) {
		if entry.Name() == lmeval.JournalFile || strings.Contains(string(must(os.ReadFile(filepath.Join(o.Dir, entry.Name())))(t)), key) {
			t.Errorf("%s is left over or holds the key", entry.Name())
		}
	}
}

func TestWhatIsNotACompletionIsAnErrorAndNotAWrongAnswer(t *testing.T) {
	data := madeUp(t, 50)
	for want, answer := range map[string]script{
		"<html>": func(w http.ResponseWriter, _ *http.Request, _, _ int) { fmt.Fprint(w, "<html>") },
		"full": func(w http.ResponseWriter, _ *http.Request, _, _ int) {
			fmt.Fprint(w, `{"error": {"message": "full"}}`)
		},
		"shape": func(w http.ResponseWriter, _ *http.Request, _, _ int) { send(w, `{"content": 7}`, "stop") },
		"abort": func(w http.ResponseWriter, _ *http.Request, _, _ int) { send(w, `{"content": "First"}`, "abort") },
		"307": func(w http.ResponseWriter, r *http.Request, _, _ int) {
			http.Redirect(w, r, "/other", http.StatusTemporaryRedirect)
		},
		"20ms": func(_ http.ResponseWriter, r *http.Request, _, _ int) { <-r.Context().Done() },
	} {
		o := serve(t, data, answer).options(t)
		o.Conc, o.Attempts = 1, 1
		if strings.Contains(want, "20ms") {
			o.Timeout = 20 * time.Millisecond
		}
		_, err := Run(t.Context(), data, o)
		wantError(t, err, want)
		if e, ok := errors.AsType[*IncompleteError](err); !ok || e.Failed != failuresToStop {
			t.Errorf("%s: a dead server was asked on: %+v", want, e)
		}
	}
}

func TestAnAbortedReplyIsAskedForAgainWhenTheServerSays(t *testing.T) {
	data := madeUp(t, 2)
	m := serve(t, data, func(w http.ResponseWriter, _ *http.Request, id, call int) {
		switch {
		case id == 0 && call == 1:
			send(w, `{"content": "First count the"}`, "abort")
		case id == 1 && call == 1:
			w.Header().Set("Retry-After", "40")
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			say(w, data.test[id].Answer)
		}
	})
	o := m.options(t)
	o.Conc = 1
	if s := must(Run(t.Context(), data, o))(t).Tasks[0].MainScore(); *s.Value != 1 || fmt.Sprint(m.waits) != "[1s 40s]" {
		t.Errorf("got %s after waits of %v", s, m.waits)
	}
}

func TestTheLimitTakesItsOtherNameIfTheServerRefusesIt(t *testing.T) {
	data := madeUp(t, 3)
	m := serve(t, data, func(w http.ResponseWriter, r *http.Request, id, _ int) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"max_tokens"`) {
			http.Error(w, "Unsupported parameter: 'max_tokens'", http.StatusBadRequest)
			return
		}
		say(w, data.test[id].Answer)
	})
	o := m.options(t)
	o.Conc, o.Attempts = 1, 1
	if s := must(Run(t.Context(), data, o))(t).Tasks[0].MainScore(); *s.Value != 1 || m.calls[2] != 1 || !strings.Contains(string(m.bodies[2]), `"max_completion_tokens":5376`) {
		t.Errorf("got %s after %v, the last with %s", s, m.calls, m.bodies[2])
	}
}

func TestPromptsThatTheServerCutMakeTheScoreSuspect(t *testing.T) {
	data := madeUp(t, 4)
	for missing, want := range []int{0, 4} {
		o := serve(t, data, func(w http.ResponseWriter, r *http.Request, _, _ int) {
			var request struct{ Messages []struct{ Content string } }
			_ = json.NewDecoder(r.Body).Decode(&request)
			words := 0
			for _, m := range request.Messages {
				words += len(strings.Fields(m.Content))
			}
			fmt.Fprintf(w, `{"choices": [{"message": {"content": "#### 1"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": %d}}`, words-missing*words/2)
		}).options(t)
		task := must(Run(t.Context(), data, o))(t).Tasks[0]
		rows, _, err := lmeval.Collect(o.Dir)
		if err != nil || len(rows) != 1 {
			t.Fatal(rows, err)
		}
		if verdict, _ := rows[0].Get("verdict"); task.Replies.CutPrompts != want || (verdict == "suspect") != (want > 0) {
			t.Errorf("%d prompts were cut, want %d; the row's verdict is %v", task.Replies.CutPrompts, want, verdict)
		}
	}
}

func TestAnInterruptionKeepsTheRepliesSoFar(t *testing.T) {
	data := madeUp(t, 20)
	m := serve(t, data, alwaysRight(data))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := m.options(t)
	o.Conc, o.Progress = 1, func(p Progress) {
		if p.Answered == 5 {
			cancel()
		}
	}
	if _, err := Run(ctx, data, o); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	var seen []string
	o.Resume, o.Progress = true, func(p Progress) { seen = append(seen, p.String()) }
	must(Run(t.Context(), data, o))(t)
	if len(seen) != 16 || seen[0] != "5 of 20 answered, 100.0% right" {
		t.Errorf("progress: %q", seen)
	}
}

func TestBaseURLMayHoldTheRoute(t *testing.T) {
	data := madeUp(t, 1)
	const azure = "/deployments/d/chat/completions?api-version=1"
	for _, tail := range []string{"/", "/v1", "/v1/", "/v1/chat/completions", azure} {
		m := serve(t, data, alwaysRight(data))
		if tail == azure {
			m.route = azure
		}
		o := m.options(t)
		o.Server.BaseURL += tail
		if s := must(Run(t.Context(), data, o))(t).Tasks[0].MainScore(); s.String() != "100.00%" {
			t.Errorf("%s: %s", tail, s)
		}
	}
}

func TestMaxTokensLeavesRoomForThePrompt(t *testing.T) {
	for contextLength, want := range map[int]int{2304: 1152, 4096: 2048, 9472: 5376, 16384: DefaultMaxTokens, 262144: 16384} {
		if got := MaxTokens(contextLength); got != want {
			t.Errorf("MaxTokens(%d) = %d, want %d", contextLength, got, want)
		}
	}
}

func FuzzReplies(f *testing.F) {
	f.Add("#### 1,8.")
	f.Fuzz(func(t *testing.T, text string) {
		for _, g := range (document{Answer: "#### 18"}).grade(text) {
			if g.extracted != noAnswer && !strings.Contains(text, g.extracted) || g.right && !strings.Contains(g.extracted, "8") {
				t.Errorf("%q is graded %v", text, g)
			}
		}
	})
}

func TestTheTimeoutStartsAtSending(t *testing.T) {
	testbed.Slow(t)
	const timeout = 2 * time.Second
	data := madeUp(t, 25)
	o := serve(t, data, func(w http.ResponseWriter, _ *http.Request, id, _ int) {
		time.Sleep(timeout / 20) // so the last questions wait longer than the timeout for their turn
		say(w, data.test[id].Answer)
	}).options(t)
	o.Conc, o.Timeout = 1, timeout
	if task := must(Run(t.Context(), data, o))(t).Tasks[0]; *task.MainScore().Value != 1 {
		t.Errorf("got %+v", task)
	}
}
