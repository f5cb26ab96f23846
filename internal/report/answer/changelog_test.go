package answer

import (
	"testing"

	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
)

func TestUpstreamsKeysNameTheirCurves(t *testing.T) {
	c := store.Curve{Key: curve.Key{Model: "gptoss120b", Precision: "fp4", Hardware: "h200", Framework: "vllm", SpecMethod: "none"}}
	for pattern, want := range map[string]bool{
		"gptoss-fp4-h200-vllm": true, "gptoss-fp4-h200-vllm-v2": true, "gptoss-*": true, "*-h200-*": true,
		"gptoss-fp4-h200-vllm-mtp": false, "gptoss-fp4-h100-vllm": false, "dsr1-fp4-h200-vllm": false, "[": false, "": false,
	} {
		if got := names(pattern, c); got != want {
			t.Errorf("%q: got %v", pattern, got)
		}
	}
}
