package project

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/run/executor"
)

func TestCheckpointsAreToldFromOtherModels(t *testing.T) {
	for pair, want := range map[string]bool{
		"acme/tiny-FP8 acme/huge-FP8":                    true,
		"Qwen/Qwen3-0.6B Qwen/Qwen3-1.7B":                true,
		"o/qwen3-fp8-8b o/qwen3-fp8-32b":                 true,
		"o/GLM-5-FP8 o/GLM-5.1-FP8":                      true,
		"o/DeepSeek-V2 o/DeepSeek-V3":                    true,
		"o/GLM-4.5 o/GLM-4.5-Air":                        true,
		"o/DeepSeek-R1 o/DeepSeek-R1-0528-Qwen3-8B":      true,
		"/models/tiny /models/huge":                      true,
		"amd/R1-0528-MXFP4-Preview amd/R1-0528-MXFP4-v2": false,
		"deepseek-r1-fp4 nvidia/DeepSeek-R1-0528-FP4-V2": false,
		"a/Meta-Llama-3.1-8B-AWQ b/llama3.1-8b-GPTQ":     false,
		"o/tiny-GGUF:Q4_K_M tiny.Q4_K_M.gguf":            false,
		"/weights acme/tiny":                             false,
	} {
		a, b, _ := strings.Cut(pair, " ")
		if differentModels(a, b) != want || differentModels(b, a) != want {
			t.Errorf("%s: different is not %v", pair, want)
		}
	}
}

func TestDifferentModelsMayNotShareACurve(t *testing.T) {
	const config = "%s: {image: none, model: acme/%[1]s, model-prefix: %s, precision: fp8, framework: sim, runner: sim, multinode: false," +
		" scenarios: {fixed-seq-len: [{isl: 128, osl: 16, search-space: [{tp: 1, conc-list: [1]}]}]}}\n"
	for prefix, want := range map[string]bool{"tiny": true, "tiny-fp8": true, "huge": false} {
		t.Chdir(t.TempDir())
		if _, err := Init(t.Context(), InitOptions{Engines: []string{"sim"}, Model: "m"}); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile("configs/more-master.yaml", []byte(fmt.Sprintf(config, "tiny", "tiny")+fmt.Sprintf(config, "huge", prefix)), 0o644); err != nil {
			t.Fatal(err)
		}
		faults, _, _ := Validate(catalog.Files{})
		p, err := Open()
		if err != nil {
			t.Fatal(err)
		}
		_, err = p.Plans(t.Context(), Request{Keys: []string{"tiny"}}, executor.Machine{}, nil)
		if strings.Contains(faults.Text(), "mixed-models") != want || (err != nil) != want {
			t.Errorf("%s: validate gives %s, and a plan %v", prefix, faults.Text(), err)
		}
	}
}
