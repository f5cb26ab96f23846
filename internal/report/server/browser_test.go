package server

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/infersweep/infersweep/internal/base/testbed"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/result"
)

// The tests themselves are web/test/inference.ts, which relies on this data.
func TestThePageInChromium(t *testing.T) {
	web := filepath.Join(testbed.Root(t), "web")
	chromium, node := testbed.Program(t, "chromium"), testbed.Program(t, "node")
	esbuild := testbed.Program(t, filepath.Join(web, "node_modules", ".bin", "esbuild"))

	launched := func(r *result.Record) {
		r.Launch = &result.Launch{Command: []string{"serve", "--config", `{"a": "it's"}`}, Env: map[string]string{"FAST": "1"}}
		r.Intervals = map[string]result.Interval{"tput_per_gpu": {190, 210}}
	}
	marked := func(r *result.Record) {
		r.Hardware, r.Simulated, r.ConfigKey, r.Label = "h200", true, "<b>key", `<img src=x>,"&`
	}
	disaggregated := func(r *result.Record) {
		r.ISL, r.ConfigKey = 8192, "long"
		r.SetWorkers(result.Workers{TP: 4, Count: 1, GPUs: 4}, result.Workers{TP: 32, Count: 1, GPUs: 32})
		r.Metrics.Set("output_tput_per_gpu", 100.0)
		r.Metrics.Set("output_tput_per_total_gpu", 88.9)
	}
	site := serve(t,
		reporttest.Run(t, 1, "2026-08-03T10:00:00Z", record(4, 60, 800, disaggregated),
			record(4, 50, 50, func(r *result.Record) { r.ModelPrefix = "tiny" })),
		reporttest.Run(t, 2, "2026-08-04T10:00:00Z",
			record(4, 90, 200, launched), record(8, 95, 900, reporttest.Suspect), record(16, 60, 500), record(32, 20, 400),
			record(64, 10, 10, reporttest.Failed), record(128, 1, 777, func(r *result.Record) { r.Metrics = r.Metrics.Without("median_intvty") }),
			record(4, 70, 100, marked), record(16, 30, 700, marked)))

	script := filepath.Join(t.TempDir(), "inference.cjs")
	build := exec.CommandContext(t.Context(), esbuild, filepath.Join(web, "test", "inference.ts"), "--format=cjs", "--outfile="+script)
	run := exec.CommandContext(t.Context(), node, script)
	run.Env = append(os.Environ(), "NODE_PATH="+filepath.Join(web, "node_modules"),
		"CHROMIUM="+chromium, "SITE="+site.URL, "EMPTY_SITE="+serve(t).URL)
	for _, cmd := range []*exec.Cmd{build, run} {
		out, err := cmd.CombinedOutput()
		t.Logf("%s", out)
		check(t, err)
	}
}
