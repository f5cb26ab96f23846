package project

import (
	"os"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

func TestLabelsComeFromNames(t *testing.T) {
	for model, want := range map[string][2]string{
		"models/SmolLM2-135M-Instruct-Q4_K_M.gguf": {"smollm2-135m-instruct", "q4_k_m"},
		"ggml-org/gemma-3-1b-it-GGUF:Q4_K_M":       {"gemma-3-1b-it", "q4_k_m"},
		"o/tiny-Q4_0-GGUF:F16":                     {"tiny", "fp16"},
		"o/tiny-GGUF:UD-Q4_K_XL":                   {"tiny", "q4_k_xl"},
		"models/Q4_0.gguf":                         {"q4_0", "q4_0"},
		"tiny.F16.gguf":                            {"tiny", "fp16"},
		"nvidia/Qwen3.5-397B-A17B-NVFP4":           {"qwen3.5-397b-a17b", "fp4"},
		"fp8-lab/Qwen3-8B":                         {"qwen3-8b", ""},
		"模型":                                       {"model", ""},
	} {
		if got := [2]string{modelPrefix(model), precisionOf(model)}; got != want {
			t.Errorf("%s gives %q, want %q", model, got, want)
		}
	}
	for name, want := range map[string]string{
		"NVIDIA H100 80GB HBM3": "h100", "NVIDIA H100 PCIe": "h100-pcie", "NVIDIA A100-SXM4-40GB": "a100-40gb", "AMD Instinct MI355 OAM": "mi355x",
		"NVIDIA RTX PRO 6000 Blackwell Server Edition": "rtx6000pro",
		"AMD Instinct MI355X":                          "mi355x", "NVIDIA GeForce RTX 4090": "rtx4090", "NVIDIA L4": "l4",
	} {
		if got := runnerLabel(name); got != want {
			t.Errorf("%s is labelled %q, want %q", name, got, want)
		}
	}
}

func TestAnyModelNameSurvivesInit(t *testing.T) {
	for _, model := range []string{"on", "1.5", "a: b # c", `it's "${conc}"`, "-x", "模型\t😀"} {
		t.Chdir(t.TempDir())
		if _, err := Init(t.Context(), InitOptions{Engines: []string{"sim"}, Model: model}); err != nil {
			t.Fatalf("%q: %v", model, err)
		}
		p, err := Open()
		if err != nil {
			t.Fatalf("%q: %v", model, err)
		}
		plan, err := p.Plan(t.Context(), Request{}, executor.Machine{})
		if err != nil || len(plan.Faults) > 0 || plan.Jobs[0].Points[0].Identity.ModelPath != model {
			t.Errorf("%q: %v\n%s", model, err, plan.Faults.Text())
		}
	}
}

func TestTheDemoReplacesNoFile(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile(SettingsFile, []byte("store: mine.db"), 0o644); err != nil {
		t.Fatal(err)
	}
	err := WriteDemo()
	if entries, _ := os.ReadDir("."); err == nil || len(entries) != 1 {
		t.Errorf("got %v, and the folder holds %v", err, entries)
	}
}

func TestANewProjectKeepsItsRunsOutOfGit(t *testing.T) {
	repo := gittest.New(t)
	t.Chdir(repo.Dir)
	if _, err := Init(t.Context(), InitOptions{Engines: []string{"sim"}, Model: "m"}); err != nil {
		t.Fatal(err)
	}
	repo.Commit("start", map[string]string{".infersweep/runs/1/run.json": "{}"})
	if tracked := repo.Git("ls-files"); strings.Contains(tracked, ".infersweep/") || !strings.Contains(tracked, SettingsFile) {
		t.Errorf("git has:\n%s", tracked)
	}
}
