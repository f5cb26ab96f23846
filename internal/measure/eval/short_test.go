package eval

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/eval/toolcall"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/sim"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

func optionsFor(t *testing.T, handler http.Handler) Options {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Options{Server: endpoint.Server{BaseURL: server.URL}, Model: "sim", Dir: t.TempDir(), Attempts: 1, MaxTokens: 64, Conc: 4}
}

func simWith(t *testing.T, fault string) Options {
	config := sim.Defaults()
	if fault != "" {
		if err := config.Faults.Set(fault); err != nil {
			t.Fatal(err)
		}
	}
	engine, err := sim.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return optionsFor(t, engine)
}

// askAndJudge holds a task against the default floor.
func askAndJudge(t *testing.T, task Task, o Options) (model.TaskResult, model.Gate) {
	t.Helper()
	files, err := task.Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	gate, _, err := Rules{Floor: func(string) (float64, string) { return 0.85, "" }}.JudgeFolder(o.Dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	return files[0].Tasks[0], gate
}

func TestToolsFindsEachPlantedFault(t *testing.T) {
	sound, gate := askAndJudge(t, toolsTask{}, simWith(t, ""))
	if !gate.Passed || *sound.MainScore().Value != 1 || !sound.ModelWritten || !sound.Simulated {
		t.Fatalf("a sound engine gives %+v and %+v", sound, gate)
	}
	for _, tc := range []struct {
		fault, check string
		byServer     bool
	}{
		{"tools-unparsed", "function", true},
		{"tools-finish-stop", "finish-reason", true},
		{"tools-all-strings", "arguments", false},
		{"tools-lose-piece", "streamed", true},
		{"tools-same-index", "streamed", true},
		{"tools-first-only", "streamed", true},
		{"ignore-schema", "arguments", true},
	} {
		got, gate := askAndJudge(t, toolsTask{}, simWith(t, tc.fault))
		if gate.Passed || *got.Score(metric + "," + tc.check).Value == 1 || (len(got.ServerFaults) > 0) != tc.byServer {
			t.Errorf("%s: passed %v, with %v and the faults %v", tc.fault, gate.Passed, got.Scores, got.ServerFaults)
		}
	}
}

func TestFidelityOfTheSimulatedEngine(t *testing.T) {
	testbed.Slow(t)
	var dirs []string
	for range 2 {
		o := simWith(t, "")
		got, gate := askAndJudge(t, fidelityTask{}, o)
		if gate.Passed || !got.OnlyRecorded() || !got.Fidelity.LacksOnlyReference() {
			t.Fatalf("a mere recording gives %+v and %+v", got, gate)
		}
		dirs = append(dirs, o.Dir)
	}
	recordings, err := FindRecordings(dirs, "")
	if err != nil {
		t.Fatal(err)
	}
	for fault, want := range map[string]string{"": "same", "drift=10": "differs", "no-logprobs": "undecided: the server gives no log-probabilities"} {
		o := simWith(t, fault)
		got, gate := askAndJudge(t, fidelityTask{recordings}, o)
		if !strings.HasPrefix(got.Finding(), want) || gate.Passed != (fault == "") {
			t.Errorf("%q: %s, passed %v", fault, got.Finding(), gate.Passed)
		}
		compared, err := Compare(dirs[0], o.Dir)
		if err != nil || (compared.Verdict == Noise) != (fault == "") {
			t.Errorf("%q: compare gives %s, %v", fault, compared.Verdict, err)
		}
		rows, _, _ := lmeval.Collect(o.Dir)
		if fault == "drift=10" && !strings.Contains(fmt.Sprint(rows), "{gate_passed false}") {
			t.Errorf("the row does not say that it failed: %v", rows)
		}
	}
	if _, err := (fidelityTask{slices.Concat(recordings, recordings[:1])}).Digest(); err == nil {
		t.Error("one recording counts as two boots")
	}
}

func TestShortTasksOnAServerThatRefuses(t *testing.T) {
	refusing := func(status int, message string) Options {
		return optionsFor(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, message, status) }))
	}
	got, _ := askAndJudge(t, fidelityTask{}, refusing(http.StatusBadRequest, "logprobs is not supported"))
	if got.Fidelity.Reason.Code != "no-logprobs" {
		t.Errorf("got %s", got.Finding())
	}
	for _, task := range []Task{fidelityTask{}, toolsTask{}} {
		for _, status := range []int{http.StatusBadRequest, http.StatusUnauthorized} {
			o := refusing(status, "no")
			_, err := task.Run(t.Context(), o)
			if err == nil || lmeval.CheckFinished(o.Dir) == nil {
				t.Errorf("%T has a result from a server that answers %d", task, status)
			}
		}
	}
}

func TestSeveralTasksReadOnlyTheirOwnFiles(t *testing.T) {
	spec := Spec{Data: "/private", Recordings: []string{"a"}}
	spec.SetNames(Tools, Fidelity)
	task, err := spec.Task()
	if err != nil || !slices.Equal(task.Files(), []string{"a"}) {
		t.Fatalf("got %v, %v", task, err)
	}
	if !spec.Includes(Spec{Name: Tools}) || spec.Includes(Spec{}) {
		t.Error("tools and fidelity include tools, and not GSM8K")
	}
	empty := t.TempDir()
	for _, path := range []string{empty, filepath.Join(empty, "none")} {
		if _, err := FindRecordings([]string{path}, ""); err == nil {
			t.Errorf("%s is taken for a reference", path)
		}
	}
	if entries, _ := os.ReadDir(empty); len(entries) > 0 {
		t.Error("the search wrote files")
	}
}

func TestMarkupInMostCallsIsTheServersFault(t *testing.T) {
	const unparsed = `<tool_call>{"name": "get_weather", "arguments": {"city": "Oslo"}}</tool_call>`
	beside := func(r *toolcall.Reply) { r.Content = "</tool_call>" }
	instead := func(r *toolcall.Reply) { *r = toolcall.Reply{Content: unparsed, FinishReason: "stop"} }
	cutOff := func(r *toolcall.Reply) { *r = toolcall.Reply{Content: unparsed[:20], FinishReason: "length"} }
	cases := toolcall.Cases()[:8] // each asks for one call
	for _, tc := range []struct {
		name            string
		spoil           func(*toolcall.Reply)
		spoiled, faults int
	}{
		{"beside every call", beside, 8, 8},
		{"in place of most calls", instead, 5, 5},
		{"half may be the model's", beside, 4, 0},
		{"a call that the limit has cut", cutOff, 8, 0},
	} {
		answers := make([]toolsAnswer, len(cases))
		for id, c := range cases {
			r := toolcall.Reply{Calls: []toolcall.Call{{ID: "1", Name: c.Calls[0].Name, Arguments: "{}"}}, FinishReason: "tool_calls"}
			if id < tc.spoiled {
				tc.spoil(&r)
			}
			answers[id] = toolsAnswer{r, r, c.Grade(r, r)}
		}
		blameLeaks(cases, answers)
		if got := toolsResult(cases, answers).notes.ServerFaults; len(got) != tc.faults {
			t.Errorf("%s: got the faults %v, want %d", tc.name, got, tc.faults)
		}
	}
}
