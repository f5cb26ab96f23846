package worker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/replay"
	"github.com/infersweep/infersweep/internal/measure/replay/trace"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/floors"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

func wantNames(t *testing.T, what string, got []string, want string) {
	t.Helper()
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("the points %s are %v, want %s", what, got, want)
	}
}

func wantFailure(t *testing.T, s Status, code, words string) {
	t.Helper()
	if s.State != runfolder.StateFailed || s.Cause.Code != code || !strings.Contains(s.Cause.Message, words) {
		t.Fatalf("the job is %s for %+v, want the failure %s with %q", s.State, s.Cause, code, words)
	}
}

func waitForTheEnd(ctx context.Context, _ workload.Target) { <-ctx.Done() }

func TestPointsAreMeasuredInOrderOnOneBoot(t *testing.T) {
	j := newJob(t)
	j.Simulated, j.ModelRevision, j.Launch.Routes.Version = true, "abc", versionRoute
	engines := map[string]bool{}
	for _, name := range []string{"c", "a", "b"} {
		j.addFake(name).during = func(_ context.Context, target workload.Target) {
			engines[target.Server.BaseURL] = true
			if s := j.status(); s.State != runfolder.StateMeasuring || s.Point != name {
				t.Errorf("during %s the status is %+v", name, s)
			}
		}
	}
	status := j.run(t.Context())
	wantNames(t, "run", j.ran, "c a b")
	wantNames(t, "finished", status.Finished, "c a b")
	if status.State != runfolder.StateDone || len(engines) != 1 {
		t.Errorf("the job is %s after using the engines %v", status.State, engines)
	}
	r := j.record("a")
	if status.WorkedSeconds < r.Phases["boot"] {
		t.Errorf("it worked for %v s, and booted for %v s", status.WorkedSeconds, r.Phases["boot"])
	}
	if r.Fingerprint != "a" || !r.Simulated || r.ModelRevision != "abc" || r.EngineVersion != "1.2" || r.Node == "" || r.Phases["boot"] <= 0 || r.Phases["measure"] != 7 {
		t.Errorf("the record is %+v", r)
	}
}

func TestAFailedPointStopsNoOtherAndOnlyItIsMeasuredAgain(t *testing.T) {
	j := newJob(t)
	j.addFake("a").verdict = model.Suspect
	b := j.addFake("b")
	b.verdict = model.Failed
	j.addFake("c")
	wantFailure(t, j.run(t.Context()), "point-failed", "point b failed: it was told to")
	wantNames(t, "run", j.ran, "a b c")

	b.verdict = model.Valid
	if status := j.run(t.Context()); status.State != runfolder.StateDone || j.record("b").Verdict != model.Valid {
		t.Errorf("the resumed job is %+v", status)
	}
	wantNames(t, "run again", j.ran, "b")
	if kept, _ := filepath.Glob(filepath.Join(j.dir, "*", "1-b", runfolder.RecordFile)); len(kept) != 1 {
		t.Errorf("the failed try is kept as %v", kept)
	}

	j.Launch.Processes[0].Command = []string{"false"}
	if status := j.run(t.Context()); status.State != runfolder.StateDone || j.ran != nil {
		t.Errorf("a job that lacks nothing must start no engine, and is %+v after %v", status, j.ran)
	}
}

func TestACancelLosesOnlyThePointInFlight(t *testing.T) {
	j := newJob(t)
	ctx, cancel := context.WithCancel(t.Context())
	var engine workload.Target
	j.addFake("a")
	j.addFake("b").during = func(_ context.Context, target workload.Target) {
		engine = target
		cancel()
	}
	j.addFake("c")
	status := j.run(ctx)
	wantNames(t, "run", j.ran, "a b")
	if status.State != runfolder.StateInterrupted || j.record("a") == nil || j.record("b") != nil {
		t.Errorf("the job is %+v, and the record in flight %+v", status, j.record("b"))
	}
	if _, err := engine.Server.Models(t.Context(), ""); err == nil {
		t.Error("the engine still answers")
	}
}

func TestAnEngineThatDiesFailsItsPointAndEndsTheJob(t *testing.T) {
	j := newJob(t)
	j.addFake("a")
	j.addFake("b").during = func(ctx context.Context, target workload.Target) {
		_, _ = target.Server.Call(ctx, http.MethodPost, crashRoute, nil)
		<-ctx.Done()
	}
	j.addFake("c")
	status := j.run(t.Context())
	wantFailure(t, status, "engine-died", "during point b")
	wantNames(t, "run", j.ran, "a b")
	if b := j.record("b"); b.Verdict != model.Failed || b.Reasons[0].Code != "engine-died" || !slices.Equal(Errors(status.LogTail), []string{"fatal: out of memory"}) {
		t.Errorf("the point is %+v, and the log ends with %q", b.Check, status.LogTail)
	}
}

func TestAPointThatTakesTooLongFailsAndEndsTheJob(t *testing.T) {
	j := newJob(t)
	j.Timeouts.Point = time.Millisecond
	j.addFake("a").during = waitForTheEnd
	j.addFake("b")
	wantFailure(t, j.run(t.Context()), "point-timeout", "point a did not end within 1ms")
	if j.record("a").Verdict != model.Failed || j.record("b") != nil {
		t.Errorf("the records are %+v and %+v", j.record("a"), j.record("b"))
	}
}

func TestAJobThatCannotBootSaysWhy(t *testing.T) {
	neverReady := []string{"sleep", "60"}
	for _, tc := range []struct {
		code, words string
		command     []string
		boot        time.Duration
		prepareErr  error
	}{
		{"engine-died", "while booting", []string{"false"}, time.Minute, nil},
		{"engine-missing", "no-such-engine", []string{"no-such-engine"}, time.Minute, nil},
		// A plan that cannot be built does not wait for the boot.
		{"worker-error", "build the prompts of point a: no tokenizer", neverReady, time.Hour, errors.New("no tokenizer")},
		{"input-changed", "the trace has changed", neverReady, time.Hour, fmt.Errorf("the trace %w", workload.ErrInputChanged)},
	} {
		t.Run(tc.code, func(t *testing.T) {
			j := newJob(t)
			j.Launch.Processes[0].Command, j.Timeouts.Boot = tc.command, tc.boot
			j.addFake("a").prepareErr = tc.prepareErr
			wantFailure(t, j.run(t.Context()), tc.code, tc.words)
			wantNames(t, "run", j.ran, "")
		})
	}
}

func TestNoPointIsMeasuredOnAnotherGPUThanItsPoolNames(t *testing.T) {
	bin := t.TempDir()
	const tool = "#!/bin/sh\ncase $* in *driver_version*) echo '0, GPU-0, 81920, 570.1, NVIDIA A100-SXM4-80GB';; esac"
	if err := os.WriteFile(bin+"/nvidia-smi", []byte(tool), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("CUDA_VISIBLE_DEVICES", "0")
	for pool, measured := range map[string]string{"h100": "", "a100": "a", "lab": "a"} {
		j := newJob(t)
		j.Pool.Name, j.GPUs, j.Launch.Processes[0].GPUs, j.Simulated = pool, 1, 1, true
		j.addFake("a")
		if status := j.run(t.Context()); measured == "" {
			wantFailure(t, status, "other-hardware", "are NVIDIA A100")
		}
		wantNames(t, "run in pool "+pool, j.ran, measured)
	}
}

func TestNoEngineStartsWithoutItsSecret(t *testing.T) {
	j := newJob(t)
	j.Launch.Secrets = []string{"NEVER_EXPORTED"}
	j.addFake("a")
	wantFailure(t, j.run(t.Context()), "worker-error", "NEVER_EXPORTED")
	wantNames(t, "run", j.ran, "")
}

// runFromFile gives the job to the worker as an executor does.
func (j *testJob) runFromFile() Status {
	j.t.Helper()
	if err := runfolder.WriteExactJSON(runfolder.JobPath(j.dir), j.Job); err != nil {
		j.t.Fatal(err)
	}
	if err := Run(j.t.Context(), j.dir); err != nil {
		j.t.Fatal(err)
	}
	return j.status()
}

func TestAFixedPointComesThroughTheJobsFile(t *testing.T) {
	j := newJob(t)
	j.Launch.Routes.Metrics = "/metrics"
	j.add("a", &workload.Fixed{Spec: load.Spec{
		Model: "m", Count: 6, Concurrency: 2, IgnoreEOS: true,
		Prompts: prompts.Spec{Tokenizer: prompts.NoTokenizer, InputLen: 32, OutputLen: 4, RangeRatio: 1},
	}})
	if status := j.runFromFile(); status.State != runfolder.StateDone {
		t.Fatalf("the job is %+v for %+v", status, status.Cause)
	}
	if r := j.record("a"); r.Metrics[model.Completed] != 6 || r.Metrics[model.TotalOutputTokens] != 24 || !r.Simulated {
		t.Errorf("the record is %+v", r)
	}
}

const halfRight = `{"results": {"sums": {"exact_match,strict-match": 0.5}}, "n-samples": {"sums": {"original": 10, "effective": 10}}}`

func TestAnEvalThatScoresTooLowIsNotTriedAgain(t *testing.T) {
	j := newJob(t)
	j.write("scores.json", halfRight)
	task := eval.Spec{Command: []string{"sh", "-c", `cp scores.json "$EVAL_RESULT_DIR/results.json"`}}
	j.add("eval-a", &workload.Eval{Spec: task, Model: "m", Floors: floors.Floors{MinScore: 0.9}})
	if status := j.runFromFile(); status.State != runfolder.StateDone {
		t.Fatalf("the job is %+v for %+v", status, status.Cause)
	}
	e, err := ReadEval(j.dir, "eval-a")
	if err != nil || e.Gate.Passed || len(e.Gate.Checks) != 1 || e.Gate.Checks[0].Floor != 0.9 || e.Phases["boot"] <= 0 {
		t.Errorf("the eval is %+v, %v", e, err)
	}
	if missing, err := j.Missing(j.dir); len(missing) > 0 || err != nil {
		t.Errorf("the job lacks %v, %v", missing, err)
	}
}

// upstreamRaw is the raw file of upstream's client for 100 requests of 32 and 4 tokens.
func upstreamRaw(conc, completed int) string {
	return fmt.Sprintf(`{"max_concurrency": %d, "num_prompts": 100, "completed": %d, "duration": 2.0, "total_output_tokens": %d,
		"total_token_throughput": 1800.0, "output_throughput": 200.0, "median_tpot_ms": 10.0}`, conc, completed, 4*completed)
}

// useScript makes the job one of upstream's scripts, which runs in its workspace.
func (j *testJob) useScript(script string) {
	j.t.Helper()
	j.write(filepath.Join(j.scriptsDir(j.dir), "run.sh"), script)
	j.Launch.Script = &model.Script{Path: "run.sh"}
	j.Launch.Processes[0].Command = []string{"sh", "-c", `cd "$0" && sh run.sh`, runfolder.WorkspaceDir(j.dir)}
}

func TestAScriptsResultIsJudgedByItsCounts(t *testing.T) {
	for _, tc := range []struct {
		name, raw, then string
		verdict         model.Verdict
		code            string
	}{
		{"all completed", upstreamRaw(2, 100), "", model.Valid, ""},
		{"the script then fails", upstreamRaw(2, 100), "exit 1", model.Suspect, "script-failed"},
		{"half are lost", upstreamRaw(2, 50), "", model.Failed, "requests-failed"},
		{"another concurrency", upstreamRaw(8, 100), "", model.Failed, "bad-raw-file"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			j := newJob(t)
			j.add("a", &workload.Fixed{})
			j.useScript("echo '" + tc.raw + "' > " + benchscript.ResultFile + "\n" + tc.then)
			j.run(t.Context())
			r := j.record("a")
			if r.Verdict != tc.verdict || tc.code != "" && r.Reasons[0].Code != tc.code {
				t.Errorf("the point is %+v", r.Check)
			}
			if speed, has := r.Metric(model.TotalThroughput); has == (tc.verdict == model.Failed) || has && speed != 1800 {
				t.Errorf("the figures are %v", r.Metrics)
			}
			if _, err := os.Stat(runfolder.WorkspaceDir(j.dir)); err == nil {
				t.Error("the workspace is left")
			}
		})
	}
}

func TestAScriptThatLeavesNothingFailsItsJob(t *testing.T) {
	for _, w := range []workload.Workload{&workload.Fixed{}, &workload.Replay{}, &workload.Eval{}} {
		j := newJob(t)
		j.add("a", w)
		j.useScript("true")
		wantFailure(t, j.run(t.Context()), "no-result", "run.sh")
	}
}

func TestAScriptsEvalIsHeldAgainstItsFloor(t *testing.T) {
	j := newJob(t)
	j.add("eval-a", &workload.Eval{Floors: floors.Floors{MinScore: 0.5}})
	j.useScript("echo '" + halfRight + "' > results.json")
	j.run(t.Context())
	if e, err := ReadEval(j.dir, "eval-a"); err != nil || e == nil || !e.Gate.Passed {
		t.Errorf("the eval is %+v, %v", e, err)
	}
}

func TestSrtSlurmsResultsAreDividedByTheGPUsThatRan(t *testing.T) {
	j := newJob(t)
	j.Launch = model.Launch{SRT: &model.SRTJob{}}
	j.add("measured", &workload.Fixed{})
	j.add("lost", &workload.Fixed{})
	j.Points[0].Identity.Topology = model.WithRoles(model.Workers{GPUs: 1}, model.Workers{GPUs: 1})
	j.Points[1].Identity.Conc = 4
	j.write(filepath.Join(runfolder.SRTOutputsDir(j.dir), "7", "logs", "isl_32_osl_4", "results_concurrency_2_gpus_6_ctx_2_gen_4.json"), upstreamRaw(2, 100))
	if err := j.Collect(j.dir, "7", "", false); err != nil {
		t.Fatal(err)
	}
	if r := j.record("measured"); r.Metrics[model.TotalThroughput] != 300 || r.Verdict != model.Suspect || r.Reasons[0].Code != "wrong-topology" {
		t.Errorf("the record is %+v", r)
	}
	wantFailure(t, j.status(), "point-failed", "left no result for concurrency 4")
}

func TestHoldKeepsTheEngineUpAfterTheFirstFailedPoint(t *testing.T) {
	j := newJob(t)
	j.Hold = true
	j.addFake("a").verdict = model.Failed
	j.addFake("b")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- carryOut(ctx, j.dir, j.Job) }()
	for j.status().HeldAt == "" {
		select {
		case err := <-ended:
			t.Fatalf("the job ended with %v: %+v", err, j.status())
		case <-time.After(10 * time.Millisecond):
		}
	}
	if _, err := (endpoint.Server{BaseURL: j.status().HeldAt}).Models(ctx, ""); err != nil {
		t.Errorf("the held engine does not answer: %v", err)
	}
	cancel()
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
	wantNames(t, "run", j.ran, "a")
	wantFailure(t, j.status(), "point-failed", "point a")
}

func TestOnlyRepliesOfTheSameLaunchAreContinued(t *testing.T) {
	j := newJob(t)
	w := &worker{dir: j.dir}
	for name, wantKept := range map[string]bool{"same": true, "other": false} {
		dir := runfolder.PointDir(j.dir, name)
		replies := filepath.Join(dir, lmeval.JournalFile)
		j.write(replies, "")
		j.write(runfolder.EvalMetaPath(dir), `{"fingerprint": "same"}`)
		if err := w.clearPoint(PointSpec{Name: name, Identity: model.Identity{Fingerprint: model.Fingerprint(name)}}); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(replies); (err == nil) != wantKept {
			t.Errorf("the replies of the %s launch: %v", name, err)
		}
	}
}

func TestAJobNamesTheFilesThatItsWorkloadsRead(t *testing.T) {
	j := newJob(t)
	for _, path := range []string{"traces.jsonl", "evals/task.sh", "chat.jinja"} {
		j.write(path, "")
	}
	j.Launch.Processes[0].Command = []string{"engine", "--chat-template=chat.jinja"}
	j.add("a", &workload.Replay{Spec: replay.Spec{Trace: "traces.jsonl"}})
	j.add("b", &workload.Replay{Spec: replay.Spec{Trace: trace.HubPrefix + "org/name/traces.jsonl"}})
	j.add("c", &workload.Eval{Spec: eval.Spec{Command: []string{"./evals/task.sh"}}})
	j.add("d", &workload.Eval{Spec: eval.Spec{Command: []string{"sh"}}})
	inputs := slices.DeleteFunc(j.Inputs(j.dir), func(path string) bool { return strings.HasPrefix(path, runfolder.RunsDir) })
	if want := []string{"chat.jinja", "evals/task.sh", "traces.jsonl"}; !slices.Equal(inputs, want) {
		t.Errorf("got %v, want %v", inputs, want)
	}
}

func TestEnergyIsDividedByCountedTokensOrElseByTheRates(t *testing.T) {
	r := model.Point{Metrics: model.Metrics{model.Duration: 10, model.InputThroughput: 50, model.OutputThroughput: 5, model.TotalOutputTokens: 99}}
	r.GPUs = 2
	countTokens(&r)
	if r.Metrics[model.TotalInputTokens] != 1000 || r.Metrics[model.TotalOutputTokens] != 99 {
		t.Errorf("got %v", r.Metrics)
	}
}

func TestProgressReachesTheStatusWithinItsLimit(t *testing.T) {
	j := newJob(t)
	w := &worker{status: &reporter{path: runfolder.StatusPath(j.dir)}}
	w.tellProgress(load.Progress{Done: 3, Total: 8, Elapsed: 70 * time.Second, Limit: time.Minute})
	if s := j.status(); s.Done != 3 || s.Total != 8 || s.Seconds != 60 || s.LimitSeconds != 60 {
		t.Errorf("the status is %+v", s)
	}
}
