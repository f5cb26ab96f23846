package agentic

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

// getenvOf reads variables from words of the form NAME=value. The last one counts.
func getenvOf(settings string) func(string) string {
	values := map[string]string{}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

func TestIsJob(t *testing.T) {
	for settings, want := range map[string]bool{
		"SCENARIO_TYPE=agentic-coding":                   true,
		"SCENARIO_TYPE=fixed-seq-len KV_OFFLOADING=none": false,
		"KV_OFFLOADING=none ISL=0":                       true,
		"KV_OFFLOADING=none ISL=1024":                    false,
		"":                                               false,
	} {
		if got := IsJob(getenvOf(settings)); got != want {
			t.Errorf("%q: got %v", settings, got)
		}
	}
}

func TestProcessDividesByTheGPUsOfTheEnvironment(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, filepath.Join("results", ExportDir, LinesFile), []byte(goodLine)) // 120 tokens in 2 seconds
	write(t, filepath.Join("results", "server.log"), []byte("(EngineCore_DP0 pid=1) GPU KV cache size: 1,000 tokens\n(EngineCore_DP1 pid=2) GPU KV cache size: 24 tokens\n"))
	for _, tc := range []struct {
		settings string
		perGPU   float64
		has      string
	}{
		{"TP=2 PP_SIZE=3", 10, `"pp": 3,`},
		{"IS_MULTINODE=true PREFILL_NUM_WORKERS=2 PREFILL_TP=4 DECODE_NUM_WORKERS=1 DECODE_TP=4", 5, `"num_prefill_gpu": 8,`},
		{`TP=7 KV_OFFLOADING=dram KV_OFFLOAD_BACKEND=a KV_OFFLOAD_BACKEND_METADATA={"name":"a"}`, 60.0 / 7, ": 8.57143"},
	} {
		p, data, err := Process(getenvOf("RESULT_FILENAME=r FRAMEWORK=vllm KV_OFFLOADING=none " + tc.settings))
		if err != nil {
			t.Fatal(err)
		}
		if got := p.Requests.Throughput.PerGPU.Total; got != Known(tc.perGPU) || !strings.Contains(string(data), tc.has) {
			t.Errorf("%s: got %v for each GPU, want %v and %s in\n%s", tc.settings, got, tc.perGPU, tc.has, data)
		}
		if got := p.Server.KVCache.GPUTokens; got != Known(1024) {
			t.Errorf("the KV cache holds %v tokens, want the sum of both ranks", got)
		}
	}
}

func TestProcessNamesAWrongVariable(t *testing.T) {
	for settings, want := range map[string]string{
		"RESULT_FILENAME=":                   "RESULT_FILENAME is not set",
		"TP=two":                             `TP is "two"`,
		"KV_OFFLOAD_BACKEND=a":               "must be empty",
		"KV_OFFLOADING=dram":                 "needs KV_OFFLOAD_BACKEND",
		`ROUTER_METADATA={"name":"a"}`:       "ROUTER_METADATA must be",
		"IS_MULTINODE=1 DECODE_HARDWARE=h20": "must be given together",
		`KV_OFFLOADING=dram KV_OFFLOAD_BACKEND=a KV_OFFLOAD_BACKEND_METADATA={"name":"b"}`: "is not the name",
	} {
		_, _, err := Process(getenvOf("RESULT_FILENAME=r KV_OFFLOADING=none " + settings))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestValidateAllowsOneErrorInTen(t *testing.T) {
	for summary, want := range map[string]string{
		`{"request_count": {"avg": 90}, "error_request_count": {"avg": 10}}`: "<nil>",
		`{"request_count": {"avg": 89}, "error_request_count": {"avg": 11}}`: "11 of 100 requests failed",
		`{"request_count": {"avg": 0}}`:                                      "no request completed",
		`{"request_count": {"avg": -1}}`:                                     "not a number of 0 or more",
		`{}`:                                                                 "request_count.avg is missing",
		`{"request_count": {"avg": 9}, "metadata": {"submission_valid": false, "submission_invalid_reasons": ["short"]}}`: `invalid: ["short"]`,
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, SummaryFile), []byte(summary))
		if _, _, err := Validate(dir, MostErrors); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", summary, err, want)
		}
	}
}

func TestTheShareOfFailedRequestsSetsTheVerdict(t *testing.T) {
	for rate, want := range map[float64]model.Verdict{0.01: model.Valid, 0.02: model.Suspect, 0.10: model.Suspect, 0.11: model.Failed} {
		if got := judge(ordered.Object{}, Accounting{Kept: 1, ErrorRate: Known(rate)}); got.Verdict != want {
			t.Errorf("%v gives %+v, want %s", rate, got, want)
		}
	}
}
