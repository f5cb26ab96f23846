package policy

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/testbed"
)

func settings(text string) fstest.MapFS {
	return fstest.MapFS{"infersweep.yaml": {Data: []byte(text)}, "benchmarks/benchmark_lib.sh": {}}
}

func TestAFieldReplacesOnlyItsOwnOfUpstreamsPolicy(t *testing.T) {
	r, faults := LoadReview(settings("\ufeffreview:\r\n\r\n  first-engines: [trt]\r\n"))
	if len(faults) > 0 || !slices.Equal(r.FirstEngines, []string{"trt"}) || !slices.Equal(r.Images["vllm"], []string{"vllm/"}) {
		t.Errorf("got %v and %v: %v", r.FirstEngines, r.Images, faults)
	}
}

func TestFaultsOfAPolicyHaveTheirLine(t *testing.T) {
	for _, field := range []string{"imgaes: {}", "blocking: [8]", "max-loss: 10", "models: {m: {active: [{workload: 8k1k, until: soon}]}}", "chat-template: 3"} {
		if _, faults := LoadReview(settings("review:\n  " + field + "\n")); len(faults) != 1 || faults[0].Line != 2 {
			t.Errorf("%s: %v", field, faults)
		}
	}
}

func TestUpstreamsSupportMatrix(t *testing.T) {
	page, err := os.ReadFile(testbed.Shared(t, "data", "inferencex", "MODELS.md"))
	if err != nil {
		t.Fatal(err)
	}
	s := ParseSupport("MODELS.md", string(page))
	_, short := s.Deprecated["1k1k"]
	_, long := s.Deprecated["8k1k"]
	k3, v4 := s.Models["kimik3"], s.Models["dsv4"]
	if !short || long || !s.Models["glm5.1"].Retired || len(v4.Active) != 2 || len(k3.Deprecated) != 1 || !k3.Deprecated[0].NonSpeculative {
		t.Errorf("got %+v", s)
	}
}

func FuzzParseSupport(f *testing.F) {
	f.Add("## Model support matrix\n| Prefix | Active | Deprecated |\n|-|\n| `m` | Agentic coding (a, b), Single-turn 8k1k until 2026-01-01 | all FP4 recipes |")
	f.Fuzz(func(t *testing.T, page string) {
		for prefix, m := range ParseSupport("MODELS.md", page).Models {
			if m.Place.Line < 1 || m.Place.Line > strings.Count(page, "\n")+1 {
				t.Errorf("%q is at line %d", prefix, m.Place.Line)
			}
		}
	})
}
