package power

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
)

const manifestPath, samplesPath, windowPath = "power/manifest.json", "power/samples.csv", "power/windows/c4.json"

var soundPackage = map[string]string{
	"raw.json": rawFile,
	"c4.json":  rawFile,
	windowPath: `{"schema_version": 1, "clock_source": "head_node_unix_clock", "benchmark_type": "b", "concurrency": 4, "status": "completed",
		"benchmark_start_time_unix": 1000.5, "benchmark_end_time_unix": 1003.5, "duration": 3.0, "reason": null, "result_path": "c4.json"}`,
	samplesPath: strings.Join(samplesHeader, ",") + `
1,1000,0,d,0,ud,100
1,1000,0,p,0,up,200
1,1002,1,d,0,ud,100
1,1002,1,p,0,up,200
1,1004,2,d,0,ud,100
1,1004,2,p,0,up,200
`,
	manifestPath: `{"schema_version": 1, "producer": "srt-slurm.dcgm-power", "producer_git_commit": "abc", "source_metric": "DCGM_FI_DEV_POWER_USAGE",
		"unit": "W", "power_scope": "gpu_device_board_as_reported_by_dcgm", "timestamp_source": "head_node_unix_clock", "status": "complete",
		"sample_interval_seconds": 2, "request_timeout_seconds": 2, "started_at_unix": 999, "stopped_at_unix": 1005, "required": true,
		"publication_valid": true, "dcgm_exporter": {"container_image_resolved": "e"}, "scrape_count": 3, "sample_row_count": 6,
		"expected_devices": [
			{"hostname": "d", "gpu_index": 0, "assignments": [{"worker_role": "decode", "worker_index": 0, "worker_process": 0, "het_group": 1}]},
			{"hostname": "p", "gpu_index": 0, "assignments": [{"worker_role": "prefill", "worker_index": 0, "worker_process": 0, "het_group": 0}]}],
		"observed_devices": [
			{"hostname": "d", "gpu_index": 0, "gpu_uuids": ["ud"], "first_sample_time_unix": 1000, "last_sample_time_unix": 1004},
			{"hostname": "p", "gpu_index": 0, "gpu_uuids": ["up"], "first_sample_time_unix": 1000, "last_sample_time_unix": 1004}],
		"expected_windows": [{"benchmark_type": "b", "concurrency": 4}],
		"window_validations": [{"benchmark_type": "b", "concurrency": 4, "window_file": "windows/c4.json", "power_coverage_valid": true,
			"reason_codes": [], "per_device_max_sample_gap_seconds": {"d/ud": 2, "p/up": 2}}],
		"artifact_errors": [], "reason_codes": ["slow_scrape"]}`,
}

func fromPackage(t *testing.T, file, text string) model.Point {
	files := maps.Clone(soundPackage)
	files[file] = text
	dir := writeFiles(t, files)
	var r model.Point
	r.Topology = model.WithRoles(model.Workers{GPUs: 1}, model.Workers{GPUs: 1})
	audit, err := AddPackage(&r, filepath.Join(dir, "raw.json"), Package{Dir: filepath.Join(dir, "power"), ResultRoot: dir, Commit: "abc"})
	if err == nil {
		_, err = json.Marshal(audit)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestASoundPackageGivesEnergyByRole(t *testing.T) {
	r := fromPackage(t, "c4.json", rawFile)
	for key, want := range map[string]float64{"avg_power_w": 150, "prefill_joules_per_input_token": 6, "decode_gpu_energy_j": 300} {
		if got, _ := r.Metric(key); got != want {
			t.Errorf("%s is %v, want %v; %v", key, got, want, r.PowerReasons)
		}
	}
}

func TestEachFaultOfAPackageVoidsItsPower(t *testing.T) {
	for _, tc := range []struct{ file, old, with, words string }{
		{manifestPath, `"abc"`, `"def"`, "is pinned"},
		{manifestPath, `"W"`, `"mW"`, "unit is not W"},
		{manifestPath, `"slow_scrape"`, `"exporter_launch_failed"`, "exporter_launch_failed"},
		{manifestPath, `"gpu_index": 0, "assignments"`, `"assignments"`, "expected_devices[0]"},
		{manifestPath, `"scrape_count": 3`, `"scrape_count": 2`, "scrape_count"},
		{manifestPath, `"d/ud": 2`, `"d/ud": 1`, "window_validations"},
		{manifestPath, `"publication_valid": true`, `"publication_valid": false`, "publication_valid"},
		{manifestPath, `"het_group": 1`, `"het_group": 0`, "het group"},
		{manifestPath, `"decode"`, `"prefill"`, "2 prefill"},
		{samplesPath, "1002,1,d,0,ud,100", "1002,1,d,0,ud,-1", "samples.csv:4"},
		{samplesPath, "1002,1,d", "1002,0,d", "twice"},
		{samplesPath, "1002,1,d", "1000,1,d", "does not rise"},
		{samplesPath, "1002,1,d,0,ud", "1002,1,d,0,ux", "UUID"},
		{samplesPath, "1002,1,d", "1000.5,1,d", "no sample for 3.5 s"},
		{windowPath, `"completed"`, `"running"`, "running"},
		{windowPath, `"c4.json"`, `"../c4.json"`, "inside"},
		{windowPath, "1003.5", "1003.6", "times differ"},
		{"power/windows/stray.json", "", "{}", "stray.json"},
		{"c4.json", `"completed": 3`, `"completed": 4`, "differs from its original"},
	} {
		r := fromPackage(t, tc.file, strings.Replace(soundPackage[tc.file], tc.old, tc.with, 1))
		if _, hasPower := r.Metric("avg_power_w"); hasPower || !strings.Contains(r.PowerReasons[0].Message, tc.words) {
			t.Errorf("%s with %s: got %v, want %q", tc.file, tc.with, r.PowerReasons, tc.words)
		}
	}
}

func FuzzPackage(f *testing.F) {
	names := []string{manifestPath, samplesPath, windowPath}
	for i, name := range names {
		f.Add(uint8(i), soundPackage[name])
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		r := fromPackage(t, names[int(which)%len(names)], text)
		if _, ok := r.Metric("avg_power_w"); ok != (len(r.PowerReasons) == 0) {
			t.Errorf("got %v with %v", r.Metrics, r.PowerReasons)
		}
	})
}
