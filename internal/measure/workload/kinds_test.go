package workload

import (
	"encoding/json"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/replay"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/floors"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/sim"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

func smallFixed() *Fixed {
	return &Fixed{load.Spec{
		Model: "m", Count: 20, Warmups: 3, Concurrency: 1, IgnoreEOS: true,
		Prompts: prompts.Spec{Tokenizer: prompts.NoTokenizer, InputLen: 32, OutputLen: 4, RangeRatio: 1},
	}}
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// smallReplay plays one session of two turns.
func smallReplay(t *testing.T) *Replay {
	r := &Replay{Spec: replay.Defaults()}
	r.Trace, r.Model, r.Tokenizer = filepath.Join(t.TempDir(), "traces.jsonl"), "m", prompts.NoTokenizer
	r.Once, r.TimeScale, r.IdleTimeout = true, 0, 0
	writeFile(t, r.Trace, `{"id":"a","block_size":16,"requests":[{"t":0,"in":32,"out":3,"hash_ids":[0,1]},{"t":1,"in":48,"out":3,"hash_ids":[0,1,2]}]}`)
	return r
}

func smallEval(t *testing.T) *Eval {
	const sum = `{"question": "What is 1 + 1?", "answer": "Add.\n#### 2"}` + "\n"
	e := &Eval{Spec: eval.Spec{Data: t.TempDir(), MaxTokens: 4}, Model: "m", ServedModel: "served", Floors: floors.Floors{MinScore: 0.5}}
	writeFile(t, filepath.Join(e.Data, "test.jsonl"), strings.Repeat(sum, 2))
	writeFile(t, filepath.Join(e.Data, "train.jsonl"), strings.Repeat(sum, 8))
	return e
}

func eachKind(t *testing.T) []Workload {
	all := []Workload{smallEval(t), smallReplay(t), smallFixed()}
	if len(all) != len(kinds) {
		t.Fatalf("there are %d kinds, and examples of %d", len(kinds), len(all))
	}
	return all
}

func checker() Checker {
	return Checker{Preparer: new(load.Preparer), Once: func(_ string, check func() (string, error)) (string, error) { return check() }}
}

var testIdentity = model.Identity{Conc: 1, Topology: model.Topology{GPUs: 1}}

// measure runs w against a simulated engine, with dir as the point's folder.
func measure(t *testing.T, w Workload, dir string) Measurement {
	t.Helper()
	config := sim.Defaults()
	config.TTFT, config.TPOT = 1, 1
	engine, err := sim.New(config)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(engine)
	defer server.Close()
	d := &listDriver{left: []Workload{w}, target: Target{Server: endpoint.Server{BaseURL: server.URL}, Dir: dir, Identity: testIdentity}}
	loop := Loop{Options: Options{Preparer: new(load.Preparer), Launched: true, IdleTimeout: time.Minute}}
	if err := loop.Run(t.Context(), d); err != nil {
		t.Fatal(err)
	}
	return d.results[0].Measurement
}

func save(t *testing.T, m Measurement, dir string, fault *model.Reason) {
	t.Helper()
	record, err := m.Record(testIdentity, fault)
	if err != nil {
		t.Fatal(err)
	}
	if err := m.Save(dir, &record); err != nil {
		t.Fatal(err)
	}
}

func TestEachKindComesBackFromAJobsFile(t *testing.T) {
	for _, w := range eachKind(t) {
		data, err := json.Marshal(Encode(w))
		if err != nil {
			t.Fatal(err)
		}
		got, err := Decode(data)
		if diff := cmp.Diff(w, got); diff != "" || err != nil {
			t.Errorf("%s (-written +read): %v\n%s", data, err, diff)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{`{}`, `{"load": 1}`, `{"load": {}, "eval": {"command": []}}`, `{"load": {}, "replay": null}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		w, err := Decode(data)
		if err != nil {
			return
		}
		written, err := json.Marshal(Encode(w))
		if err != nil {
			t.Fatal(err)
		}
		again, err := Decode(written)
		if err != nil || again.Traits().Key != w.Traits().Key {
			t.Errorf("%s is written as %s, which gives %v", data, written, err)
		}
	})
}

func TestAWorkloadIsTheSameOnlyForWhatARunAdds(t *testing.T) {
	all := eachKind(t)
	for i, w := range all {
		common := w.Traits().Common
		common.Salt = "a point's name"
		planned := w.With(common)
		if err := planned.Check(t.Context(), checker()); err != nil {
			t.Fatal(err)
		}
		if !planned.SameAs(w) || planned.SameAs(all[(i+1)%len(all)]) {
			t.Errorf("%T must be the same as itself once planned, and as no other kind", w)
		}
		if shortened := w.Shortened(); shortened.SameAs(w) != w.Traits().Eval {
			t.Errorf("%+v shortened is %+v", w, shortened)
		}
	}
}

func TestFixedLengthsNameTheirCurve(t *testing.T) {
	for _, tc := range []struct {
		name    string
		prompts prompts.Spec
		want    model.Workload
	}{
		{"upstream's range goes by the longest", prompts.Spec{InputLen: 1024, OutputLen: 128, RangeRatio: 0.8}, model.Lengths(1024, 128)},
		{"a wider range goes by the means", prompts.Spec{InputLen: 1000, OutputLen: 100, PrefixLen: 7, RangeRatio: 0.2}, model.Lengths(607, 60)},
	} {
		traits := (&Fixed{load.Spec{Prompts: tc.prompts}}).Traits()
		if traits.Curve != tc.want || traits.OwnBoot || traits.Axis != Concurrency {
			t.Errorf("%s: got %+v", tc.name, traits)
		}
	}
}

func TestTheCommandSendsTheSameLoad(t *testing.T) {
	r := smallReplay(t)
	r.Trace, r.TraceBlockSize, r.MaxContext = "t.jsonl", 64, 1_000_000
	for want, w := range map[string]Workload{
		"infersweep bench --base-url URL --model m --tokenizer none --random-input-len 32 --random-output-len 4 --random-range-ratio 1 " +
			"--max-concurrency 1 --num-prompts 4 --num-warmups 2 --ignore-eos": smallFixed().Shortened(),
		"infersweep replay --base-url URL --trace t.jsonl --model m --trace-block-size 64 --tokenizer none --conc 1 --duration 12m0s --warmup-requests 5 " +
			"--warmup-timeout 30m0s --grace-period 30s --time-scale 0 --max-context-length 1000000 --failed-request-threshold 0.1": r.Shortened(),
	} {
		if got := strings.Join(w.Command("URL"), " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAFaultFailsAPointAndLeavesItNoSpeeds(t *testing.T) {
	for requests, w := range map[float64]Workload{20: smallFixed(), 2: smallReplay(t)} {
		for _, fault := range []*model.Reason{nil, {Code: "engine-died"}} {
			dir := t.TempDir()
			m := measure(t, w, dir)
			if window := m.Window(); m.Incomplete() || window.End <= window.Start {
				t.Errorf("%T is incomplete, or has the window %v", w, window)
			}
			save(t, m, dir, fault)
			r, err := runfolder.ReadPoint(dir)
			if err != nil {
				t.Fatal(err)
			}
			_, timed := r.Metric(model.TotalThroughput)
			if fault == nil && (!timed || r.Metrics[model.Completed] != requests || r.Kind != w.Traits().Curve.Kind) {
				t.Errorf("%T gave %+v", w, r)
			}
			if fault != nil && (timed || r.Verdict != model.Failed || r.Reasons[0] != *fault) {
				t.Errorf("%T with a fault gave %+v", w, r)
			}
		}
	}
}

func TestAReplayRefusesATraceThatChangedAfterItsCheck(t *testing.T) {
	r := smallReplay(t)
	before := r.Traits().Hashed
	if err := r.Check(t.Context(), checker()); err != nil || len(r.Traits().Pin) != 64 || !cmp.Equal(before, r.Traits().Hashed) {
		t.Fatalf("the check gave %+v, %v", r.Traits(), err)
	}
	writeFile(t, r.Trace, `{"id":"b","block_size":16,"requests":[{"t":0,"in":16,"out":3,"hash_ids":[0]}]}`)
	if _, err := r.Prepare(t.Context(), Options{}); !errors.Is(err, ErrInputChanged) {
		t.Errorf("got %v", err)
	}
}

func TestAnAcceptanceLengthThatWasNotForcedIsDoubted(t *testing.T) {
	r, dir := smallReplay(t), t.TempDir()
	r.Acceptance = &agentic.Acceptance{Length: 3}
	m := measure(t, r, dir)
	for reported, want := range map[float64]model.Verdict{2.9: model.Valid, 2: model.Suspect} {
		record := model.Point{Check: model.Check{Verdict: model.Valid}, EngineMetrics: map[string]float64{"acceptance_length": reported}}
		if err := m.Save(dir, &record); err != nil || record.Verdict != want {
			t.Errorf("%v gave %+v, %v", reported, record.Check, err)
		}
	}
}

func TestAnEvalFailsOnlyIfItDidNotFinish(t *testing.T) {
	died := &model.Reason{Code: "engine-died"}
	broken := &Eval{Spec: eval.Spec{Command: []string{"false"}}}
	for _, tc := range []struct {
		name  string
		eval  *Eval
		fault *model.Reason
		code  string // of the failure
	}{
		{"a fault after the last answer", smallEval(t), died, ""},
		{"a task that fails", broken, nil, "incomplete"},
		{"a fault that explains it", broken, died, "engine-died"},
	} {
		dir := t.TempDir()
		save(t, measure(t, tc.eval, dir), dir, tc.fault)
		e, err := runfolder.ReadEval(dir)
		if err != nil {
			t.Fatal(err)
		}
		failed := tc.code != ""
		if e.Gate.Passed || (e.Verdict == model.Failed) != failed || failed && e.Reasons[0].Code != tc.code || !failed && e.Gate.Checks[0].Floor != 0.5 {
			t.Errorf("%s: got %+v", tc.name, e)
		}
	}
}
