package artifact

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/runfolder"
)

// workIn makes the working folder a new one with these files.
func workIn(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// lookupIn reads variables from words of the form NAME=value. The last one counts.
func lookupIn(settings string) func(string) (string, bool) {
	values := map[string]string{}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	return func(name string) (string, bool) {
		value, ok := values[name]
		return value, ok
	}
}

const (
	job = "RESULT_FILENAME=r RUNNER_TYPE=h FRAMEWORK=f PRECISION=p SPEC_DECODING=none MODEL_PREFIX=m IMAGE=i ISL=8 OSL=2 DISAGG=false TP=4 EP_SIZE=1 DP_ATTENTION=False "
	raw = `{"model_id": "org/m", "max_concurrency": 16, "total_token_throughput": 1000, "output_throughput": 200, "median_tpot_ms": 20}`
)

func TestProcessWritesARecordPerGPU(t *testing.T) {
	workIn(t, map[string]string{"r.json": raw})
	p, err := Process(lookupIn(job))
	if err != nil || p.Failure != nil {
		t.Fatal(err, p.Failure)
	}
	var record map[string]any
	if err := runfolder.ReadJSON("agg_r.json", &record); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]any{
		"model": "org/m", "conc": 16.0, "tput_per_gpu": 250.0, "output_tput_per_gpu": 50.0, "input_tput_per_gpu": 200.0,
		"median_tpot": 0.02, "median_intvty": 50.0, "dp_attention": "False", "verdict": "valid",
	} {
		if record[key] != want {
			t.Errorf("%s is %v, want %v", key, record[key], want)
		}
	}
}

func TestAFailureStillWritesBothFiles(t *testing.T) {
	for _, tc := range []struct{ raw, env, want string }{
		{raw, "REQUIRE_POWER=1", "power is not valid"},
		{strings.Replace(raw, "1000", "0", 1), "", "the point failed"},
	} {
		workIn(t, map[string]string{"r.json": tc.raw})
		p, err := Process(lookupIn(job + tc.env))
		written, _ := filepath.Glob("*_r.json")
		if err != nil || !strings.Contains(fmt.Sprint(p.Failure), tc.want) || len(written) != 2 {
			t.Errorf("got %v, %v and the files %q; want %q", err, p.Failure, written, tc.want)
		}
	}
}

func TestABadRawFileWritesNothing(t *testing.T) {
	workIn(t, map[string]string{"r.json": `{"total_token_throughput": -1, "output_throughput": 1}`})
	_, err := Process(lookupIn(job))
	if written, _ := filepath.Glob("*_r.json"); err == nil || len(written) > 0 {
		t.Errorf("got %v and the files %q", err, written)
	}
}

func TestCollectSortsRecordsAndSaysWhatItLeftOut(t *testing.T) {
	workIn(t, map[string]string{
		"in/a.json":      `{"hw": "h", "conc": 16, "n": 1}`,
		"in/b/4.json":    `{"hw": "h", "conc": 4, "n": 2}`,
		"in/copy.json":   `{"n": 1, "conc": 16, "hw": "h"}`,
		"in/d.json":      `{"hw": "h", "conc": 16, "n": 3}`,
		"in/failed.json": `{"hw": "h", "conc": 8, "verdict": "failed"}`,
		"in/other.json":  `{"conc": 8}`,
		"in/notes.txt":   "no JSON",
	})
	c, err := CollectAll("in", "bmk")
	if err != nil {
		t.Fatal(err)
	}
	var records []struct{ N int }
	if err := runfolder.ReadJSON("agg_bmk.json", &records); err != nil || fmt.Sprint(records) != "[{2} {1} {3}]" || c.Records != 3 {
		t.Errorf("got %v, %v; want the concurrencies in order of size", records, err)
	}
	var got []string
	for _, w := range c.Warnings {
		got = append(got, filepath.Base(w.File)+" "+w.Rule)
	}
	if want := []string{"copy.json duplicate-record", "d.json repeated-point", "failed.json failed-point", "other.json not-a-record"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABrokenFileStopsACollection(t *testing.T) {
	workIn(t, map[string]string{"in/a.json": "{\n,}"})
	_, err := Collect("in", "out.json")
	if _, statErr := os.Stat("out.json"); statErr == nil || !strings.Contains(fmt.Sprint(err), "a.json:2") {
		t.Errorf("got %v, and %v for the output", err, statErr)
	}
}

func TestNoFolderIsAnEmptyCollection(t *testing.T) {
	workIn(t, nil)
	c, err := Collect("in", "out.json")
	if data, _ := os.ReadFile("out.json"); err != nil || string(data) != "[]" || len(c.Warnings) != 1 {
		t.Errorf("got %q, %v, %v", data, c.Warnings, err)
	}
}
