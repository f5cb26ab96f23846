package resultjson

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/model"
)

func TestRawFilesAreNamedAndWrittenAsUpstreamsClientDoes(t *testing.T) {
	for want, got := range map[string]string{
		"openai-infqps-concurrency8-m-today.json": RawFileName("openai", 0, 8, "org/m", "today"),
		"openai-2.0qps-m-today.json":              RawFileName("openai", 2, 0, "m", "today"),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	got, err := Raw{Duration: 2 * time.Second, StartUnix: 5, Figures: Figures{Completed: 2}, Findings: struct{}{}}.Encode()
	want := `"max_concurrency": null, "duration": 2.0, "benchmark_start_time_unix": 5.0, "benchmark_end_time_unix": 7.0, "completed": 2,`
	if !strings.Contains(string(got), want) {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestATopologySurvivesTheKeysOfTheAPI(t *testing.T) {
	roles := multinode(4, 32).Topology
	for _, tc := range []struct {
		topology      model.Topology
		disaggregated bool
		decodeTP      int
	}{
		{model.OneServer(model.Parallelism{TP: 2, EP: 1}.Explicit()), false, 2},
		{roles, true, 8},
		{model.Topology{Multinode: true, Prefill: roles.Prefill, GPUs: 4}, false, 4},
	} {
		keys := NewAPITopology(tc.topology, tc.disaggregated)
		if back := keys.Topology(tc.disaggregated); back != tc.topology || keys.DecodeKeys.TP != tc.decodeTP {
			t.Errorf("%+v became %+v, and came back as %+v", tc.topology, keys, back)
		}
	}
}

func TestEvalsRoundTrip(t *testing.T) {
	e := model.Eval{
		Identity: multinode(4, 32), Check: model.Check{Verdict: model.Suspect}, Gate: model.Gate{Passed: true}, Boot: model.Boot{Node: "n1"}, Seconds: 12.5,
		Tasks: []model.TaskResult{{Task: "sums", Scores: []model.Score{{Name: "acc", Value: new(0.5)}}}},
	}
	e.Workload = model.Lengths(8192, 1024)
	data, err := json.Marshal(Evals{e})
	if err != nil {
		t.Fatal(err)
	}
	var back Evals
	if err := json.Unmarshal(data, &back); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(Evals{e}, back); diff != "" {
		t.Errorf("round trip (-want +got):\n%s", diff)
	}
}
