package telemetry

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func point(gpus int) model.Point {
	r := model.Point{Identity: model.Identity{Topology: model.Topology{GPUs: gpus}}, Check: model.Check{Verdict: model.Valid}}
	for _, key := range []string{"completed", "total_input_tokens", "total_output_tokens"} {
		r.Metrics.Set(key, 100)
	}
	return r
}

func codes(reasons []model.Reason) string {
	var all []string
	for _, r := range reasons {
		all = append(all, r.Code)
	}
	return strings.Join(all, " ")
}

// samples is one GPU that draws 120 W for a minute of loading, then 720 W for
// another. edit may change each row.
func samples(node, role string, edit func(second int, row string) string) string {
	text := strings.Join(header, ",") + "\n"
	for second := range 120 {
		row := fmt.Sprintf("%d,%s,0,GPU-%[2]s,%s,%d,1,1,1,1,T,5,F\n", 1000+second, node, role, 120+second/60*600)
		text += strings.NewReplacer(",T,", ",power,", ",F\n", ",\n").Replace(edit(second, row))
	}
	return text + "1120," + node + ",0,GPU"
}

func TestAttachJudgesTheMeasuredWindowOnly(t *testing.T) {
	during := func(from, to int, old, with string) func(int, string) string {
		return func(second int, row string) string {
			if second >= from && second < to {
				return strings.Replace(row, old, with, 1)
			}
			return row
		}
	}
	same := during(0, 0, "", "")
	for _, tc := range []struct {
		name             string
		edit             func(int, string) string
		noPower, suspect string
	}{
		{"a clean run at the power cap", same, "", ""},
		{"one reading is lost", during(80, 81, ",720,", ",,"), "", ""},
		{"five readings are lost", during(80, 85, ",720,", ",,"), "sampling_gap_exceeded", ""},
		{"a GPU has no samples", during(0, 120, "1", "x"), "expected_gpu_count_mismatch topology_env_mismatch", ""},
		{"the sampler died", during(100, 120, "1", "x"), "benchmark_window_not_bracketed", ""},
		{"the roles are not the point's", during(0, 120, "decode", "prefill"), "topology_env_mismatch", ""},
		{"a stranger left before the window", during(0, 70, ",F", ",7"), "", ""},
		{"a stranger in the window", during(90, 91, ",F", ",7"), "", "foreign-process"},
		{"one hot sample in forty", during(90, 91, ",T,", ",thermal,"), "", ""},
		{"ten hot samples in forty", during(90, 100, ",T,", ",thermal power,"), "", "thermal-throttling"},
		{"ten samples under the hardware's brake", during(90, 100, ",T,", ",power hardware,"), "", "hardware-slowdown"},
		{"a node's clock is ahead", during(119, 120, "1119", "99999999999"), "insufficient_power_samples node_clock_ahead", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dir := t.TempDir()
			files := []string{filepath.Join(dir, "a.csv"), filepath.Join(dir, "b.csv")}
			writeFile(t, files[0], samples("a", "prefill", same))
			writeFile(t, files[1], samples("b", "decode", tc.edit))
			r := point(2)
			r.Topology = model.WithRoles(model.Workers{GPUs: 1}, model.Workers{GPUs: 1})
			if err := Attach(t.Context(), &r, files, Window{Start: 1070.5, End: 1110.5}, dir); err != nil {
				t.Fatal(err)
			}
			if codes(r.PowerReasons) != tc.noPower || codes(r.Reasons) != tc.suspect || (r.Verdict == model.Suspect) != (tc.suspect != "") {
				t.Errorf("got %s, %v, %v", r.Verdict, r.Reasons, r.PowerReasons)
			}
			for key, want := range map[string]float64{"avg_power_w": 720, "total_gpu_energy_j": 57600, "decode_joules_per_output_token": 288} {
				if got, ok := r.Metric(key); ok != (tc.noPower == "") || ok && got != want {
					t.Errorf("%s is %v, %v", key, got, ok)
				}
			}
			if saved, _ := os.ReadFile(runfolder.GPUSamplesPath(dir)); strings.Count(string(saved), "GPU-a") != 46 {
				t.Errorf("want 40 samples and 3 on each side, got:\n%s", saved)
			}
		})
	}
}

func TestAttachWaitsBrieflyForTheLastSample(t *testing.T) {
	for delay, want := range map[time.Duration]string{time.Second: "", time.Minute: "insufficient_power_samples"} {
		synctest.Test(t, func(t *testing.T) {
			began, file := time.Now(), filepath.Join(t.TempDir(), "a.csv")
			end := seconds(began)
			rows := fmt.Sprintf("%f,a,0,u,,100,,,,,,,\n%f,a,0,u,,100,,,,,,,\n", end-1, end+1)
			writeFile(t, file, rows[:len(rows)-10])
			defer time.AfterFunc(delay, func() { writeFile(t, file, rows) }).Stop()
			r := point(1)
			err := Attach(t.Context(), &r, []string{file}, Window{Start: end - 1, End: end}, t.TempDir())
			if took := time.Since(began); err != nil || codes(r.PowerReasons) != want || took > min(delay+100*time.Millisecond, 6*time.Second) {
				t.Errorf("after %v: %v, %v", took, r.PowerReasons, err)
			}
		})
	}
}

func TestAttachNamesAMissingFile(t *testing.T) {
	r := point(1)
	err := Attach(t.Context(), &r, []string{filepath.Join(t.TempDir(), "lost.csv")}, Window{Start: 1, End: 2}, t.TempDir())
	if err != nil || !strings.Contains(fmt.Sprint(r.PowerReasons), "lost.csv") || r.Verdict != model.Valid {
		t.Errorf("got %+v, %v", r, err)
	}
}
