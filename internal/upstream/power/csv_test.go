package power

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

const (
	rawFile = `{"max_concurrency": 4, "benchmark_start_time_unix": 1000.5, "benchmark_end_time_unix": 1003.5, "duration": 3.0,
		"completed": 3, "total_input_tokens": 100, "total_output_tokens": 50}`
	// A ramp of 100 W a second, whose mean over the window is 300 W.
	ramp = "timestamp, index, power.draw [W], temperature\n1000, 0, 100 W, 50\n1002, 0, 300 W, 50\n1004, 0, 500 W, 50\n"
)

func writeFiles(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
			t.Fatalf("cannot write %s", path)
		}
	}
	return dir
}

func fromCSV(t *testing.T, text string) model.Point {
	dir := writeFiles(t, map[string]string{"raw.json": rawFile, "log.csv": text})
	r := model.Point{Identity: model.Identity{Topology: model.Topology{GPUs: 1}}}
	r.Metrics.Set("avg_power_w", 1.0) // from an earlier pass
	audit, err := AddCSV(&r, filepath.Join(dir, "raw.json"), filepath.Join(dir, "log.csv"))
	if err == nil {
		_, err = json.Marshal([]any{resultjson.Record{Point: r}, audit})
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestALogIsReadRightOrRefusedByLine(t *testing.T) {
	edit := func(old, with string) string { return strings.ReplaceAll(ramp, old, with) }
	for name, tc := range map[string]struct{ text, fault string }{
		"clean":                     {ramp, ""},
		"as Windows saves it":       {"\uFEFF" + edit("\n", "\r\n\r\n"), ""},
		"lines that end in CR":      {edit("\n", "\r"), ""},
		"a last line cut short":     {ramp + "1004, 0, 5", "log.csv:5: no whole reading"},
		"a last time cut short":     {ramp + "2026/0", "log.csv:5"},
		"an exponent":               {edit("300 W", "3.0E+02"), ""},
		"two readings at one time":  {edit("300 W", "200 W, 50\n1002, 0, 400 W"), ""},
		"a time with its offset":    {edit("1002", "1970-01-01T01:16:42+01:00"), ""},
		"no reading, far away":      {ramp + "1010, 0, [N/A], 50\n", ""},
		"no reading":                {edit("300 W", "[N/A]"), "log.csv:3: no whole reading"},
		"an error with a digit":     {edit("300 W", "#DIV/0!"), "log.csv:3: no whole reading"},
		"another unit":              {edit("300 W", "0.3 kW"), "log.csv:3: no whole reading"},
		"a reading below zero":      {edit("300 W", "-1"), "log.csv:3: no whole reading"},
		"a decimal comma":           {edit("300 W", `"299,9 W"`), "log.csv:3: no whole reading"},
		"a row cut in the reading":  {edit("300 W, 50", "3"), "log.csv:3: no whole reading"},
		"two rows run together":     {edit("0 W, 50\n1004", "1004"), "log.csv:3: no whole reading"},
		"no GPU":                    {edit("1002, 0", "1002, "), "log.csv:3: the row names no GPU"},
		"no time":                   {edit("1002", "noon"), `log.csv:3: "noon" is not a time`},
		"times of another zone":     {edit("\n1", "\n8"), "set TZ"},
		"a gap":                     {edit("1002, 0, 300 W, 50\n", ""), "no sample for 4.0 s"},
		"more than a number can be": {edit("00 W", "e307") + "1003, 0, 1.7e308, 50\n", "more than a number"},
	} {
		r := fromCSV(t, tc.text)
		joules, _ := r.Metric("total_gpu_energy_j")
		_, hasPower := r.Metric("avg_power_w")
		if tc.fault == "" && joules != 900 || tc.fault != "" && (hasPower || !strings.Contains(r.PowerReasons[0].Message, tc.fault)) {
			t.Errorf("%s: got %v, %v", name, r.Metrics, r.PowerReasons)
		}
	}
}

func FuzzLog(f *testing.F) {
	f.Add(ramp)
	f.Fuzz(func(t *testing.T, text string) {
		r := fromCSV(t, text)
		if watts, ok := r.Metric("avg_power_w"); ok != (len(r.PowerReasons) == 0) || watts < 0 || math.IsNaN(watts) {
			t.Errorf("got %v with %v", r.Metrics, r.PowerReasons)
		}
	})
}
