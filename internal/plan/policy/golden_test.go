package policy

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/testbed"
)

func TestGoldenLengthsAreUpstreams(t *testing.T) {
	data, err := os.ReadFile(testbed.Shared(t, "vectors/agentic/golden-al-lookups.json"))
	var cases []struct {
		File, Mode string
		Drafts     int `json:"draft_tokens"`
		AL         float64
	}
	if err != nil || json.Unmarshal(data, &cases) != nil || len(cases) == 0 {
		t.Fatal("no cases:", err)
	}
	var faults diag.List
	read, builtIn := LoadGolden(os.DirFS(testbed.Shared(t, "data/inferencex")), &faults), LoadGolden(fstest.MapFS{}, &faults)
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	for _, c := range cases {
		curve := strings.TrimSuffix(c.File, ".yaml")
		for _, g := range []Golden{read, builtIn} {
			if got, ok := g.Length(curve, c.Mode, c.Drafts); got != c.AL || ok != (c.AL > 0) {
				t.Errorf("%+v from %q: got %v", c, g.File(curve), got)
			}
		}
	}
}

func TestGoldenCurveFollowsTheLaunch(t *testing.T) {
	g := LoadGolden(fstest.MapFS{}, nil)
	for _, tc := range []struct{ prefix, launch, want string }{
		{"qwen3.5", "", "qwen3.5_mtp"},
		{"qwen3", "", ""},
		{"dsv4", `{"method":"mtp"}`, "dsv4_mtp"},
		{"dsv4", "--speculative-algorithm DSPARK", "dsv4-pro-0813-dspark"},
		{"minimaxm3", `{"model":"org/EAGLE3-GQA"}`, "minimaxm3_eagle3_gqa"},
		{"kimik3", `{"draft_sample_method": "greedy"}`, "kimik3_dspark"},
	} {
		if got := g.Curve(tc.prefix, tc.launch); got != tc.want {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
	if got := GoldenMode(`{"enable_thinking": false}`); got != ThinkingOff {
		t.Errorf("thinking off: got %s", got)
	}
}

func TestAGoldenLengthThatCannotBeIsAFault(t *testing.T) {
	var faults diag.List
	g := LoadGolden(fstest.MapFS{GoldenDir + "/mine_mtp.yaml": {Data: []byte("\uFEFFm:\r\n  thinking_on:\r\n    1: 1.5\r\n    2: 3.5\r\n")}}, &faults)
	if _, ok := g.Length("mine_mtp", ThinkingOn, 2); ok || len(faults) != 1 || faults[0].Line != 4 {
		t.Errorf("3.5 tokens from 2 drafts: %v", faults)
	}
	if got, _ := g.Length(g.Curve("mine", ""), ThinkingOn, 1); got != 1.5 {
		t.Errorf("got %v, want 1.5", got)
	}
}
