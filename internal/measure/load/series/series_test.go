package series

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/sim"
)

type silent struct{}

func (silent) Assumed(string)         {}
func (silent) Loading(string)         {}
func (silent) Preparing(string)       {}
func (silent) Progress(load.Progress) {}
func (silent) Measured(Result)        {}

// strict fails the test at any assumption.
type strict struct {
	silent
	t *testing.T
}

func (s strict) Assumed(what string) { s.t.Errorf("assumed %s", what) }

func call(t *testing.T, given ...string) *Call {
	config := sim.Defaults()
	config.TTFT, config.TPOT = 1, 1
	engine, err := sim.New(config)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(engine)
	t.Cleanup(server.Close)
	return &Call{
		Spec:   load.Spec{Count: 1000, Prompts: prompts.Spec{InputLen: 32, OutputLen: 4, RangeRatio: 1}},
		Server: endpoint.Server{BaseURL: server.URL}, RunsDir: t.TempDir(),
		Given: func(flag string) bool { return slices.Contains(given, flag) },
	}
}

func TestAListLeavesACostedCurveThatSharesNoPrompt(t *testing.T) {
	c := call(t, "random-input-len", "random-output-len")
	c.Concurrencies, c.Deployment = []int{1, 2, 4}, Deployment{GPUs: 2, Hardware: "H100", Label: "prod"}
	outcome, err := c.Run(t.Context(), silent{})
	if err != nil || outcome.Failed() {
		t.Fatalf("got %+v, %v", outcome, err)
	}
	points, err := outcome.Folder.Points()
	if err != nil || len(points) != 3 {
		t.Fatalf("got %d points, %v", len(points), err)
	}
	for i, p := range points {
		r := p
		completed, _ := r.Metric("completed")
		perGPU, _ := r.Metric("tput_per_gpu")
		cost, _ := r.Metric(model.TokenCost)
		if r.Conc != c.Concurrencies[i] || completed != float64(10*r.Conc) || r.Label != "prod" || !r.Simulated || r.ISL != 32 ||
			!(math.Abs(cost*perGPU*3600/1e6-1.78) < 1e-9) || *outcome.Points[i].Tokens.Cached > 0 {
			t.Errorf("%s is %+v", p.Folder, r)
		}
	}
	events, _ := outcome.Folder.Events()
	if _, state := runfolder.Status(events); state != runfolder.StateDone {
		t.Errorf("the run is %s", state)
	}
}

func TestUpstreamsDefaultsHoldForACallThatItAccepts(t *testing.T) {
	c := call(t, "model", "dataset-name")
	c.Spec.Model, c.Spec.Prompts.Tokenizer = "m", prompts.NoTokenizer
	if err := c.assume(t.Context(), strict{t: t}); err != nil {
		t.Fatal(err)
	}
	if s := c.listed()[0]; s.Count != 1000 || s.Warmups != 0 || s.Concurrency != 0 || s.Prompts.Salt != "" {
		t.Errorf("got %+v", s)
	}
}

func TestOwnPromptsAreNewToTheCacheUnlessAskedOtherwise(t *testing.T) {
	path := filepath.Join(t.TempDir(), "own.jsonl")
	if err := os.WriteFile(path, []byte(`{"prompt": "`+strings.Repeat("one two three ", 100)+`"}`), 0o644); err != nil {
		t.Fatal(err)
	}
	for given, wantHits := range map[string]bool{"dataset-path": false, "salt": true, "seed": true} {
		first, second := call(t, given), call(t, given)
		second.Server = first.Server
		var cached int
		for _, c := range []*Call{first, second} {
			c.Spec.Prompts.Dataset, c.Concurrencies = path, []int{1}
			outcome, err := c.Run(t.Context(), silent{})
			if err != nil {
				t.Fatal(err)
			}
			cached = *outcome.Points[0].Tokens.Cached
		}
		if (cached > 0) != wantHits {
			t.Errorf("with --%s, the second call found %d tokens in the cache", given, cached)
		}
	}
}

func TestResultFilesHaveUpstreamsNames(t *testing.T) {
	spec := load.Spec{Backend: "vllm", Model: "org/model", Concurrency: 8}
	open := load.Spec{Backend: "vllm", Model: "m", Rate: 4}
	for want, got := range map[string]string{
		"out/vllm-infqps-concurrency8-model-DATE.json": (&Call{ResultDir: "out"}).resultPath(spec, "DATE"),
		"vllm-4.0qps-m-DATE.json":                      new(Call).resultPath(open, "DATE"),
		"a-conc-8.json":                                (&Call{ResultFile: "a.json", Concurrencies: []int{4, 8}}).resultPath(spec, "DATE"),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// behind puts a handler before the call's server. It passes on what it does not answer.
func behind(t *testing.T, c *Call, answered func(w http.ResponseWriter, body string) bool) {
	engine, err := url.Parse(c.Server.BaseURL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(engine)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if r.Method != http.MethodPost || !answered(w, string(body)) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	c.Server.BaseURL = server.URL
}

func names(o *Outcome) string {
	var all []string
	for _, p := range o.Points {
		all = append(all, p.Name)
	}
	return strings.Join(all, " ")
}

func TestASearchStopsAtItsCeilingOrWhenNothingWillDo(t *testing.T) {
	for _, tc := range []struct {
		limitMS, highest float64
		tried            string
	}{{1e9, 3, "conc-1 conc-2 conc-3"}, {0, 0, "conc-1"}} {
		c := call(t, "random-input-len", "random-output-len")
		c.Spec.Search, c.Concurrencies, c.SaveResult, c.ResultDir = true, []int{3}, true, t.TempDir()
		c.Spec.Report.GoodputMS = map[string]float64{"e2el": tc.limitMS}
		o, err := c.Run(t.Context(), silent{})
		if err != nil || names(o) != tc.tried || o.Search.Highest != tc.highest || !o.Search.Finished || o.Failed() != (tc.highest == 0) {
			t.Errorf("%s gave %+v, %v", names(o), o.Search, err)
		}
		if files, _ := os.ReadDir(c.ResultDir); len(files) != 2*len(o.Points) {
			t.Errorf("each point has a raw file and its requests, and there are %v", files)
		}
	}
}

func TestAPointIsMeasuredAgainWithoutAFieldThatWeChoseAndTheServerRefuses(t *testing.T) {
	c := call(t, "random-input-len", "random-output-len")
	c.Concurrencies = []int{1, 2}
	behind(t, c, func(w http.ResponseWriter, body string) bool {
		refused := strings.Contains(body, "ignore_eos")
		if refused {
			http.Error(w, "unknown field ignore_eos", http.StatusBadRequest)
		}
		return refused
	})
	o, err := c.Run(t.Context(), silent{})
	if err != nil || o.Failed() || names(o) != "conc-1 conc-2" {
		t.Errorf("got %s, %v", names(o), err)
	}
}

func TestAListEndsAtAPointWithNoReply(t *testing.T) {
	c := call(t)
	c.Concurrencies = []int{1, 2, 4}
	behind(t, c, func(w http.ResponseWriter, _ string) bool {
		w.WriteHeader(http.StatusInternalServerError)
		return true
	})
	o, err := c.Run(t.Context(), silent{})
	if names(o) != "conc-1" || fmt.Sprint(err) != "no request of conc-1 succeeded, so 2 points went unmeasured" {
		t.Errorf("got %s, %v", names(o), err)
	}
}

func TestAResultThatCouldNotBeSavedIsNotMeasured(t *testing.T) {
	c := call(t)
	c.SaveResult, c.ResultFile = true, t.TempDir()
	o, err := c.Run(t.Context(), silent{})
	if len(o.Points) > 0 || !strings.Contains(fmt.Sprint(err), "not a plain file") {
		t.Errorf("got %s, %v", names(o), err)
	}
}

func TestAWrongCallIsRefused(t *testing.T) {
	for want, edit := range map[string]func(*Call){
		"<nil>":              func(*Call) {},
		"must be at least 1": func(c *Call) { c.Concurrencies = []int{0} },
		"a value twice":      func(c *Call) { c.Concurrencies = []int{2, 4, 2} },
		"needs limits":       func(c *Call) { c.Spec.Search = true },
		"must be a share":    func(c *Call) { c.Spec.Attainment = 1.5 },
		"cannot reach":       func(c *Call) { c.Concurrencies = []int{1, 2000} },
	} {
		c := call(t, "num-prompts")
		edit(c)
		if err := c.Validate(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
