package server

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/explain"
	"github.com/infersweep/infersweep/internal/experiment/infer"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/export"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/web"
)

func TestTheScriptIsWithinItsBudget(t *testing.T) {
	script, err := fs.Stat(web.Files(), "main.js")
	check(t, err)
	if script.Size() >= 200_000 {
		t.Errorf("main.js has %d bytes, and must have under 200,000", script.Size())
	}
}

// The tests themselves are in web/test, and rely on the data of this file.
func TestThePagesInChromium(t *testing.T) {
	testbed.Slow(t)
	dir := filepath.Join(testbed.Root(t), "web")
	chromium, node := testbed.Program(t, "chromium"), testbed.Program(t, "node")
	esbuild := testbed.Program(t, filepath.Join(dir, "node_modules", ".bin", "esbuild"))
	team, s := teamSite(t)
	followed, followedDir := followedSite(t)

	script := filepath.Join(t.TempDir(), "all.cjs")
	build := exec.CommandContext(t.Context(), esbuild, filepath.Join(dir, "test", "all.ts"), "--bundle", "--platform=node", "--packages=external", "--outfile="+script)
	run := exec.CommandContext(t.Context(), node, script)
	run.Env = append(os.Environ(), "NODE_PATH="+filepath.Join(dir, "node_modules"), "CHROMIUM="+chromium,
		"SITE="+doubtfulSite(t).URL, "TEAM_SITE="+team.URL, "LAB_SITE="+labSite(t).URL, "TRAFFIC_SITE="+trafficSite(t).URL,
		"EMPTY_SITE="+serve(t).URL, "EXPORTED=file://"+exportedFile(t, s), "LIVE_RUN="+liveRun(t, s),
		"FINDINGS_SITE="+findingsSite(t).URL, "TWO_MODELS_SITE="+twoModelsSite(t).URL, "FOLLOWED_SITE="+followed.URL, "FOLLOWED_DIR="+followedDir)
	for _, cmd := range []*exec.Cmd{build, run} {
		out, err := cmd.CombinedOutput()
		t.Logf("%s", out)
		check(t, err)
	}
}

// doubtfulSite has no official run, and every kind of point that needs a mark.
func doubtfulSite(t *testing.T) *httptest.Server {
	launched := func(r *model.Point) {
		r.Launch = &model.Launch{Processes: []model.Process{{Command: []string{"serve", "--config", `{"a": "it's"}`}, Env: map[string]string{"FAST": "1"}}}}
		r.Intervals = map[string]model.Interval{"tput_per_gpu": {190, 210}}
	}
	marked := func(r *model.Point) {
		r.Runner, r.Simulated, r.ConfigKey, r.Label = "h200", true, "=<b>key", `<img src=x>,"&`
	}
	disaggregated := func(r *model.Point) {
		r.ISL, r.ConfigKey = 8192, "long"
		r.Topology = model.WithRoles(model.Workers{Parallelism: model.Parallelism{TP: 4}, Count: 1, GPUs: 4}, model.Workers{Parallelism: model.Parallelism{TP: 32}, Count: 1, GPUs: 32})
		r.Metrics.Set("output_tput_per_gpu", 100.0)
		r.Metrics.Set("output_tput_per_total_gpu", 88.9)
	}
	agentic := func(r *model.Point) {
		r.ISL, r.OSL, r.ConfigKey, r.Simulated = 0, 0, "agents", true
		r.Kind = model.Replay
		r.Metrics.Set("p90_itl", 0.025)
		r.Metrics.Set("p90_intvty", 40.0)
	}
	return serve(t,
		reporttest.Run(t, 1, "2026-08-03T10:00:00Z", record(4, 60, 800, disaggregated),
			record(4, 20, 50, func(r *model.Point) { r.ModelPrefix, r.Runner = "tiny", "laptop" })),
		reporttest.Run(t, 2, "2026-08-04T10:00:00Z",
			record(4, 90, 200, launched), record(8, 95, 900, reporttest.Suspect), record(16, 60, 500), record(32, 20, 400),
			record(64, 10, 10, reporttest.Failed), record(128, 1, 777, func(r *model.Point) { delete(r.Metrics, "median_intvty") }),
			record(4, 70, 100, marked), record(16, 30, 700, marked), record(2, 50, 300, agentic)))
}

// teamSite has three official days, of which the second regressed, and the unofficial run 14.
func teamSite(t *testing.T) (*httptest.Server, *store.Store) {
	type row = reporttest.Row
	sweep := func(peak float64, changes ...row) []row {
		return []row{reporttest.Point(4, peak*0.2, changes...), reporttest.Point(8, peak*0.5, changes...), reporttest.Point(16, peak, changes...)}
	}
	first := sweep(500, row{"hw": "h200"})
	for i := range 10 {
		first = append(first, sweep(float64(100+i), row{"isl": 8192, "hw": []string{"b200", "h200"}[i%2], "framework": fmt.Sprint("e", i/2)})...)
	}
	proposal := reporttest.EvalFolder("eval_dsr1", 16)
	maps.Copy(proposal, row{"results_bmk/agg_bmk.json": sweep(1200)})

	db := filepath.Join(t.TempDir(), "results.db")
	for i, files := range []row{
		{"results_bmk/agg_bmk.json": append(first, sweep(1000)...), "run-stats/run_stats.json": row{"h200": row{"n_success": 8, "total": 10}}},
		{
			"results_bmk/agg_bmk.json":                   sweep(600, row{"image": "engine:2"}),
			"changelog-metadata/changelog_metadata.json": reporttest.Changelog(row{"description": []string{"Try <b>2"}}),
		},
		{
			"results_bmk/agg_bmk.json":           sweep(1000),
			"eval_results_all/agg_eval_all.json": []row{reporttest.Eval(16, 0.95), reporttest.Eval(4, 0.7, row{"limited": true})},
		},
		proposal,
	} {
		standing := runfolder.Official
		if i == 3 {
			standing = runfolder.Unofficial
		}
		given := ingest.Given{RunID: int64(11 + i), Date: time.Date(2026, 8, 1+i, 10, 0, 0, 0, time.UTC)}
		report, err := store.IngestPaths(t.Context(), db, []string{reporttest.Files(t, files)}, given, standing)
		check(t, err)
		if report.RowsRefused > 0 {
			t.Fatal(report.Refused)
		}
	}
	s, err := store.OpenOrCreate(t.Context(), db)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return listen(t, s, ListPulls(openPulls)), s
}

// findingsSite has run 51, whose evals say more than their scores do.
func findingsSite(t *testing.T) *httptest.Server {
	eval := func(task, precision string, score float64, passed bool, finding string) reporttest.Row {
		return reporttest.Eval(4, score, reporttest.Row{"task": task, "precision": precision, "gate_passed": passed, "finding": finding, "model_written": true})
	}
	files := reporttest.Files(t, reporttest.Row{"agg_eval_all.json": []reporttest.Row{
		eval("fidelity", "fp8", 0.99, true, "same: the divergence is 0.0005"),
		eval("fidelity", "fp4", 0.8, false, "differs: the divergence is 0.17"),
		eval("tools", "fp8", 0.92, false, `faults of the server in 2 of 24 cases; the arguments are not JSON: "<b>"`),
	}})
	db := filepath.Join(t.TempDir(), "results.db")
	_, err := store.IngestPaths(t.Context(), db, []string{files}, ingest.Given{RunID: 51}, runfolder.Unofficial)
	check(t, err)
	return serveStore(t, db)
}

func openPulls() OpenPulls {
	return OpenPulls{Notice: "The forge is down.", Pulls: []Pull{
		{
			Number: 7, Title: "Bump <b>engine", URL: "https://forge.example/pull/7", Author: "author-1", Status: "failure", Move: "owner", Who: []string{"owner-1"},
			Next: "Comment `/accept 3 <b>`.", Blockers: []Blocker{{Check: 3, Name: "Recipe", Status: "human", Reason: "Is <img src=x> published?"}},
			Rows: 3, Run: &PullRun{ID: 14, State: "done", Ended: true, Stored: true, Problems: []string{}, Measured: 3, Planned: 3},
			Losses: []string{"`H100`: regression, median -32.0% over 3 points"},
		},
		{
			Number: 8, Title: "Add a config", URL: "javascript:void(0)", Author: "author-2", Status: "pending", Move: "bot", Next: "Wait for the sweep.",
			Who: []string{}, Blockers: []Blocker{}, Losses: []string{},
			Rows: 9, Run: &PullRun{ID: 16, State: "measuring", Stored: true, Problems: []string{}, Measured: 2, Planned: 9, Simulated: true},
		},
	}}
}

// labSite has the experiment 21, and the run 23, whose fall from run 22 is explained.
func labSite(t *testing.T) *httptest.Server {
	variant := func(name string) reporttest.Edit {
		return func(r *model.Point) { r.Label, r.ConfigKey, r.Simulated = "env.K="+name, name, true }
	}
	varied := reporttest.Run(t, 21, "2026-08-01T09:00:00Z",
		record(4, 90, 200, variant("a")), record(8, 60, 300, variant("a")), record(4, 99, 220, variant("b")), record(8, 66, 330, variant("b")))
	slow, quick := experiment.Figures{Point: "conc 8", Boots: 3, Figure: 300, TTFT: 0.2}, experiment.Figures{Point: "conc 8", Boots: 3, Figure: 330, TTFT: 0.1}
	check(t, runfolder.WriteJSON(filepath.Join(varied.Dir, runfolder.ExperimentFile), experiment.Summary{
		Metric: trial.Throughput, Simulated: true, Boots: 7, GPUSeconds: 90, Notes: []string{},
		Variants: []experiment.VariantResult{
			{Name: "env.K=a", Settings: []experiment.Setting{}, State: experiment.Measured, Best: &slow}, {Name: "env.K=b", Settings: []experiment.Setting{}, State: experiment.Measured, Best: &quick},
			{Name: "env.K=<b>", Settings: []experiment.Setting{}, State: experiment.Infeasible, Cause: &model.Reason{Message: "out of memory"}},
		},
		Comparisons: []experiment.Comparison{{Point: "conc 8", Entries: []experiment.Entry{
			{Variant: "env.K=a", Figures: slow, Verdict: "baseline"},
			{Variant: "env.K=b", Figures: quick, Verdict: "better", Effect: &trial.Effect{Change: 0.1, Interval: model.Interval{0.08, 0.12}, Boots: 3}},
		}}},
		Winner: &experiment.Winner{Variant: "env.K=b", Figures: quick}, Conclusion: "The winner is env.K=b.",
	}))

	sweep := func(id int64, started string, peak float64) *runfolder.Folder {
		return reporttest.Run(t, id, started, record(4, 90, peak/4), record(8, 60, peak/2), record(16, 30, peak))
	}
	good, bad := sweep(22, "2026-08-01T10:00:00Z", 1000), sweep(23, "2026-08-01T11:00:00Z", 800)
	fall := &trial.Effect{Change: -0.2, Interval: model.Interval{-0.22, -0.18}, Boots: 4}
	cause := explain.Change{Difference: explain.Difference{Name: "arg.x", Title: "--x", Bad: "<b>1"}, Effect: fall, Finding: "cause"}
	check(t, runfolder.WriteJSON(filepath.Join(bad.Dir, runfolder.ExplanationFile), explain.Report{
		Verdict: infer.Explained, Summary: "--x did it.", Good: 22, Bad: 23, Run: 24, Point: "conc 16", Metric: trial.Throughput, Boots: 12,
		Seen: &explain.Seen{Good: 1000, Bad: 800, Change: -0.2}, Measured: fall, Causes: []explain.Change{cause},
		Changes: []explain.Change{cause, {Difference: explain.Difference{Name: "image", Title: "image", Good: "e:1", Bad: "e:2"}, Finding: "not measured"}},
		Facts:   []explain.Difference{{Title: "driver", Good: "570", Bad: "580"}}, Elsewhere: []explain.Difference{}, Notes: []string{},
	}))
	return serve(t, varied, good, bad, sweep(25, "2026-08-01T12:00:00Z", 400))
}

// liveRun adds run 15, which is still measuring, and follows its folder.
func liveRun(t *testing.T, s *store.Store) (dir string) {
	const point = "15/jobs/base/conc4/"
	requests := `{"outcome":"error","error":"<b>reset","start_s":2,"end_s":2.5}` + "\n"
	for turn := range 3 {
		requests += fmt.Sprintf(`{"outcome":"ok","start_s":%d,"end_s":%[1]d.9,"ttft_ms":%d,"tpot_ms":8,"e2el_ms":900,`+
			`"conversation":"<b>chat","turn":%[1]d,"input_tokens":100,"cached_tokens":%[3]d}`+"\n", turn, 100+10*turn, 50*turn)
	}
	run := runfolder.Run{FormatVersion: runfolder.FormatVersion, ID: 15, StartedAt: time.Date(2026, 8, 5, 10, 0, 0, 0, time.UTC), Points: 4}
	runs := reporttest.Files(t, map[string]any{
		"15/" + runfolder.RunFile: run, "15/jobs/base/engine.log": "<img src=x> ready\n", "15/jobs/large/job.json": "{}",
		point + runfolder.RequestsFile:                                 requests,
		point + runfolder.GPUSamplesFile:                               "time_unix,index,power_w\n10,0,300\n10,1,500\n11,0,500\n11,1,700\n",
		point + runfolder.EngineSamplesFile:                            "time_unix,worker,role,running,waiting,kv_usage\n11,<b>w0,,2,6,0.5\n12,<b>w0,,2,5,0.75\n11,w1,,1,0,0.1\n12,w1,,1,0,0.1\n",
		"15/" + runfolder.ProfileName("base", "conc4", "w0-0.json.gz"): "a trace",
	})
	f := &runfolder.Folder{Dir: filepath.Join(runs, "15"), Run: run}
	t.Cleanup(f.Hold())
	limit := &model.Bottleneck{Cause: "batch-limit", Message: "the <b>batch limit is reached", Command: "infersweep run base --vary arg.max-batch=2,8"}
	diagnosed := func(r *model.Point) {
		r.Diagnosis = &model.Diagnosis{StartUnix: 10, Figures: map[string]float64{"peak_kv_usage": 0.75}, Limit: limit}
	}
	reporttest.Add(t, f, record(4, 90, 200, noted, diagnosed))
	reporttest.Add(t, f, record(8, 60, 500, reporttest.Suspect))
	for _, e := range []runfolder.Event{
		{State: runfolder.StateMeasuring},
		{Job: "base", State: runfolder.StateMeasuring, Point: "conc16"},
		{Job: "large", State: runfolder.StateFailed, Cause: &model.Reason{Message: "out of <b>memory", Fix: "use more GPUs"}, LogTail: []string{"CUDA error"}},
	} {
		check(t, f.Append(e))
	}
	_, err := s.Ingest(t.Context(), f.Dir, "")
	check(t, err)
	watch(t, s, runs)
	return f.Dir
}

func exportedFile(t *testing.T, s *store.Store) string {
	var page bytes.Buffer
	check(t, s.Read(t.Context(), func(r *store.Reader) error {
		report, err := export.NewReport(t.Context(), r, answer.Scope{}, answer.Question{By: "throughput", Interactivity: 50}, hardware.Default())
		check(t, err)
		return export.WriteHTML(&page, report)
	}))
	return filepath.Join(reporttest.Files(t, map[string]any{"report.html": page.Bytes()}), "report.html")
}
