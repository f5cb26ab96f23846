package agentic

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

func readVectors(t *testing.T, name string, into any) {
	t.Helper()
	if err := runfolder.ReadJSON(testbed.Shared(t, "vectors", "agentic", name), into); err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
}

// differences lists where got departs from want: in a value, or in the order of
// want's keys. Keys that only got has are ours, and are no difference.
func differences(path string, want, got any) (found []string) {
	switch want := want.(type) {
	case ordered.Object:
		object, ok := got.(ordered.Object)
		if !ok || (len(want) == 0) != (len(object) == 0) {
			return []string{path}
		}
		last := -1
		for _, m := range want {
			at := slices.IndexFunc(object, func(o ordered.Member) bool { return o.Key == m.Key })
			// The order of raw is that of the server's page.
			if at < 0 || at <= last && !strings.HasSuffix(path, ".raw") {
				found = append(found, path+"."+m.Key+" is missing or out of order")
				continue
			}
			found, last = append(found, differences(path+"."+m.Key, m.Value, object[at].Value)...), at
		}
		return found
	case []any:
		list, ok := got.([]any)
		if !ok || len(list) != len(want) {
			return []string{path}
		}
		for i := range want {
			found = append(found, differences(fmt.Sprintf("%s.%d", path, i), want[i], list[i])...)
		}
		return found
	}
	a, isNumber := ordered.Number(want)
	b, gotNumber := ordered.Number(got)
	if isNumber != gotNumber || math.Abs(a-b) > 1.1e-5 || want != got && (!isNumber || a == math.Trunc(a) && a != 0) {
		return []string{fmt.Sprintf("%s is %v", path, got)}
	}
	return nil
}

// mended holds, for the cases that record a fault of upstream's, all that we give otherwise.
var mended = map[string][]string{
	"multinode-aggregated": {".server_metrics.cache.overall_cache_hit_rate is 0.84058"},
	"fault-dynamo-sglang": {
		".server_metrics.adapter is dynamo-sglang",
		".server_metrics.cache.gpu_cache_hit_rate is 0.72464",
		".server_metrics.cache.cpu_cache_hit_rate is 0.15942",
		".server_metrics.cache.external_cache_hit_rate is 0.15942",
		".server_metrics.cache.overall_cache_hit_rate is 0.8913",
		".server_metrics.cache.cached_tokens_by_source",
		".server_metrics.kv_cache.gpu_usage_pct is 0.91",
		".server_metrics.kv_cache.gpu_total_tokens is 2000000",
		".server_metrics.kv_cache.cpu_usage_pct is 0.075",
		".server_metrics.kv_cache.cpu_used_tokens is 300000",
		".server_metrics.kv_cache.cpu_total_tokens is 4000000",
		".server_metrics.tokens.prompt_by_source.gpu_cache_hit is 500000",
		".server_metrics.tokens.prompt_by_source.cpu_or_external_cache_hit is 110000",
		".server_metrics.tokens.prompt_by_source.computed is 75000",
		".server_metrics.tokens.prompt_by_source.raw",
		".kv_cache_pool_tokens is 2000000",
	},
	// These lines do not say what they asked for, and we do not guess it from a cache.
	"fault-expected-output-of-subagent": {".request_metrics.tokens.output_expected"},
}

func TestAggregateEqualsUpstream(t *testing.T) {
	testbed.Slow(t)
	var cases []struct {
		Name, Records string
		Env           map[string]string
		Files         map[string]json.RawMessage
		Exit          int
		Output        ordered.Object
	}
	readVectors(t, "aggregate-cases.json", &cases)
	if len(cases) != 20 {
		t.Fatalf("%d cases", len(cases))
	}
	for _, tc := range cases {
		t.Run(tc.Name, func(t *testing.T) {
			// Logs are looked for up to three levels above.
			dir := filepath.Join(t.TempDir(), "a", "b", "results")
			lines, err := os.ReadFile(testbed.Shared(t, "vectors", "agentic", tc.Records))
			if err != nil {
				t.Fatal(err)
			}
			write(t, filepath.Join(dir, ExportDir, LinesFile), lines)
			for name, content := range tc.Files {
				var text string
				if json.Unmarshal(content, &text) == nil {
					content = []byte(text)
				}
				write(t, filepath.Join(dir, name), content)
			}
			tc.Env["RESULT_DIR"], tc.Env["AGENTIC_OUTPUT_DIR"], tc.Env["RESULT_FILENAME"] = dir, dir, "point"
			p, _, err := Process(func(name string) string { return tc.Env[name] })
			if tc.Name == "fault-unknown-metrics" {
				if err != nil || p.Accounting.Kept != 24 || len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0], "trtllm_") {
					t.Fatalf("want the client's figures and a warning, got %+v, %v", p, err)
				}
				return
			}
			if (err != nil) != (tc.Exit != 0) {
				t.Fatalf("got error %v, where upstream exits %d", err, tc.Exit)
			}
			if err != nil {
				return
			}
			var got ordered.Object
			if err := runfolder.ReadJSON(filepath.Join(dir, "point.json"), &got); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(mended[tc.Name], differences("", tc.Output, got)); diff != "" {
				t.Errorf("differences from upstream (-expected +found):\n%s", diff)
			}
			want := model.Valid
			if tc.Name == "fault-invalid-stamp-dropped" {
				want = model.Suspect
			} else if tc.Name == "all-failed" || tc.Records == "records/main.jsonl" { // 3 of its 27 measured lines failed
				want = model.Failed
			}
			if p.Verdict != want {
				t.Errorf("the verdict is %+v", p.Check)
			}
		})
	}
}

func TestValidateEqualsUpstream(t *testing.T) {
	var cases []struct {
		Name      string
		Summary   json.RawMessage
		Threshold float64
		Exit      int
	}
	readVectors(t, "validity-cases.json", &cases)
	if len(cases) != 11 {
		t.Fatalf("%d cases", len(cases))
	}
	for _, tc := range cases {
		dir := t.TempDir()
		if string(tc.Summary) != "null" {
			write(t, filepath.Join(dir, SummaryFile), tc.Summary)
		}
		fails := tc.Exit != 0 || tc.Name == "fault-invalid-stamp-passes"
		if _, _, err := Validate(dir, tc.Threshold); (err != nil) != fails {
			t.Errorf("%s: got error %v, want one: %v", tc.Name, err, fails)
		}
	}
}
