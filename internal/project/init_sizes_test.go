package project

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// onMachine starts a test in an empty folder, with no Hub, and with only these shell scripts as programs.
func onMachine(t *testing.T, programs map[string]string) {
	t.Helper()
	bin := t.TempDir()
	for name, script := range programs {
		putFile(t, filepath.Join(bin, name), "#!/bin/sh\n"+script)
	}
	t.Setenv("PATH", bin)
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Chdir(t.TempDir())
}

func putFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func readText(name string) string {
	data, _ := os.ReadFile(name)
	return string(data)
}

// putModel makes the folder "m", whose weights are a file with no content on the disk.
func putModel(t *testing.T, gigabytes int64, fields string) {
	t.Helper()
	putFile(t, "m/config.json", `{"torch_dtype": "bfloat16", `+fields+`}`)
	putFile(t, "m/model.safetensors", "")
	if err := os.Truncate("m/model.safetensors", gigabytes*1e9); err != nil {
		t.Skip("this file system has no sparse files:", err)
	}
}

func machineOf(count int, name string, memoryGiB int) executor.Machine {
	m := executor.Machine{Name: name, MemoryMiB: memoryGiB << 10}
	for i := range count {
		m.Devices = append(m.Devices, fmt.Sprint(i))
	}
	return m
}

// dryRun returns the plan of the project in the working folder, with its models checked.
func dryRun(t *testing.T, machine executor.Machine, evals bool) *sweep.Plan {
	t.Helper()
	p, err := Open()
	if err != nil {
		t.Fatal(err)
	}
	plan, err := p.Plan(t.Context(), Request{Evals: EvalRequest{Add: evals}}, machine)
	if err == nil {
		err = plan.CheckModels(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func mustInit(t *testing.T, o InitOptions) (notes string) {
	t.Helper()
	started, err := Init(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(started.Notes, "\n")
}

func wantAll(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

const deadDocker = "echo 'Cannot connect to the Docker daemon' >&2; exit 1"

func TestWithNoGPUAnInstalledEngineRunsOnTheCPU(t *testing.T) {
	onMachine(t, map[string]string{"vllm": "", "python3": "echo 0.5.16.post1", "docker": deadDocker})
	putModel(t, 0, `"max_position_embeddings": 8192`)
	wantAll(t, mustInit(t, InitOptions{Engines: []string{"vllm", "sglang"}, Model: "m"}), "CPU build")
	wantAll(t, readText("recipes/m-fp32-cpu-sglang.yaml"), `engine-version: "0.5.16"`)
	plan := dryRun(t, executor.Machine{}, true)
	if runnable, refused := plan.Points(); runnable == 0 || refused > 0 || len(plan.Faults) > 0 {
		t.Fatalf("%d points can run:\n%s", runnable, plan.Faults.Text())
	}
	var got string
	for _, job := range plan.Jobs {
		got += fmt.Sprintln(job.InContainer(), job.Points[0].Identity.Precision, job.Launch.Processes)
	}
	wantAll(t, got, "false fp32", "VLLM_CPU_KVCACHE_SPACE:1", "OMP_NUM_THREADS:", "--device=cpu", "--max-model-len 8192", "--context-length 8192")
}

func TestInitSaysWhatTheMachineLacks(t *testing.T) {
	h100 := machineOf(1, "NVIDIA H100 80GB HBM3", 80)
	for name, tc := range map[string]struct {
		programs        map[string]string
		machine         executor.Machine
		note, pool, img string
	}{
		"nothing":                   {nil, executor.Machine{}, "install its CPU build", "{executor: local}", "none"},
		"a Docker client alone":     {map[string]string{"docker": deadDocker}, h100, "make `docker info` work", "container: docker", "vllm-openai:"},
		"a client, and the engine":  {map[string]string{"docker": deadDocker, "vllm": ""}, h100, "Cannot connect", "{executor: local}", "image: none"},
		"a client, and podman":      {map[string]string{"docker": deadDocker, "podman": ""}, h100, "", "container: podman", "vllm-openai:"},
		"a driver that is broken":   {map[string]string{"vllm": ""}, executor.Machine{Err: os.ErrPermission}, "No GPU can be used", "gpu: {", "none"},
		"an AMD machine and Docker": {map[string]string{"docker": ""}, machineOf(1, "AMD Instinct MI355 OAM", 288), "", "mi355x: {", "vllm-openai-rocm:"},
	} {
		t.Run(name, func(t *testing.T) {
			onMachine(t, tc.programs)
			wantAll(t, mustInit(t, InitOptions{Engines: []string{"vllm"}, Model: "org/m", Machine: tc.machine}), tc.note)
			wantAll(t, readText(SettingsFile), tc.pool)
			wantAll(t, readText("configs/local-master.yaml"), tc.img)
		})
	}
}

func TestAPodThatGetsAGPUIsNotLabelledCPU(t *testing.T) {
	onMachine(t, map[string]string{"kubectl": `case "$*" in
*selfsubject*) echo '{"status": {"incomplete": true}}';;
*) echo 'Error from server (Forbidden)' >&2; exit 1;;
esac`})
	wantAll(t, mustInit(t, InitOptions{Engines: []string{"llama.cpp"}, Model: "org/m", Namespace: "bench"}), "may not list the nodes", "has no image")
	wantAll(t, readText("configs/local-master.yaml"), "runner: gpu")
}

func TestAnImageMustSuitTheGPUs(t *testing.T) {
	onMachine(t, map[string]string{"docker": ""})
	mi300, mi355 := machineOf(1, "AMD Instinct MI300X", 192), machineOf(1, "AMD Instinct MI355X", 288)
	if _, err := Init(t.Context(), InitOptions{Engines: []string{"trtllm"}, Model: "org/m", Machine: mi300}); err == nil || !strings.Contains(err.Error(), "no image") {
		t.Errorf("TensorRT-LLM on AMD gave %v", err)
	}
	mustInit(t, InitOptions{Engines: []string{"sglang"}, Model: "org/m", Machine: mi355})
	master := readText("configs/local-master.yaml")
	wantAll(t, master, "-mi35x")
	for _, other := range []string{"rocm720-mi30x", "cu130"} {
		putFile(t, "configs/local-master.yaml", strings.Replace(master, "rocm720-mi35x", other, 1))
		plan := dryRun(t, mi355, false)
		wantAll(t, plan.Faults.Text(), "[wrong-image]", "image to lmsysorg/sglang:", "-mi35x")
		if runnable, _ := plan.Points(); runnable > 0 {
			t.Errorf("%d points would run in a %s image", runnable, other)
		}
	}
}

func TestInitWritesOnlySizesThatHoldTheModel(t *testing.T) {
	for _, tc := range []struct {
		gigabytes   int64
		heads, gpus int
		want        string
	}{
		{16, 32, 4, "[1 2 4]"},
		{141, 64, 8, "[2 4 8]"},
		{15, 28, 8, "[1 2 4]"}, // 8 does not divide the heads
		{688, 128, 8, "they need 10 GPUs"},
	} {
		onMachine(t, map[string]string{"vllm": ""})
		putModel(t, tc.gigabytes, fmt.Sprintf(`"num_attention_heads": %d`, tc.heads))
		machine := machineOf(tc.gpus, "NVIDIA H100 80GB HBM3", 80)
		_, err := Init(t.Context(), InitOptions{Engines: []string{"vllm"}, Model: "m", Machine: machine})
		got := fmt.Sprint(err)
		if err == nil {
			var sizes []int
			for _, job := range dryRun(t, machine, false).Jobs {
				sizes = append(sizes, job.GPUs)
			}
			got = fmt.Sprint(sizes)
		}
		wantAll(t, got, tc.want)
	}
}

func TestJobsThatCannotFitAreRefusedAndTheFixesWork(t *testing.T) {
	onMachine(t, map[string]string{"vllm": ""})
	machine := machineOf(2, "NVIDIA H100 80GB HBM3", 80)
	putModel(t, 1, `"max_position_embeddings": 32768`)
	mustInit(t, InitOptions{Engines: []string{"vllm"}, Model: "m", Precision: "bf16", Machine: machine})
	const recipeFile = "recipes/m-bf16-h100-vllm.yaml"
	for _, tc := range []struct {
		gigabytes  int64
		context    int
		evals      bool
		fault, fix string
		mended     string
	}{
		{100, 32768, false, "more than the 85.9 GB of 1 GPU", "at least 2 GPUs", "args: [--quantization=fp8]"},
		{1, 8192, true, "context of 9472 tokens, and m has 8192", "`eval: {context: 8192}` in " + recipeFile, "eval: {context: 8192}"},
		{1, 2048, false, "context of 2304 tokens", "`[--max-model-len, 2048]` under args", "args: [[--max-model-len, 2048]]"},
		{1, 1024, false, "a request takes 2048 tokens", "lower isl and osl", "env: {VLLM_ALLOW_LONG_MAX_MODEL_LEN: 1}"},
	} {
		putModel(t, tc.gigabytes, fmt.Sprintf(`"max_position_embeddings": %d`, tc.context))
		putFile(t, recipeFile, "engine: vllm")
		plan := dryRun(t, machine, tc.evals)
		wantAll(t, plan.Faults.Text(), tc.fault, tc.fix)
		if _, refused := plan.Points(); refused == 0 {
			t.Errorf("%s: no point is refused", tc.fault)
		}
		putFile(t, recipeFile, "engine: vllm\n"+tc.mended)
		if faults := dryRun(t, machine, tc.evals).Faults; len(faults) > 0 {
			t.Errorf("with %s:\n%s", tc.mended, faults.Text())
		}
	}
}

func TestInitFitsTheWorkloadToTheModel(t *testing.T) {
	onMachine(t, map[string]string{"vllm": ""})
	putModel(t, 1, `"n_positions": 1024`)
	o := InitOptions{Engines: []string{"vllm"}, Model: "m", ISL: 8192, Machine: machineOf(1, "NVIDIA L4", 24)}
	if _, err := Init(t.Context(), o); !strings.Contains(diag.Fix(err), "768 or less") {
		t.Errorf("got %v", err)
	}
	o.ISL = 0
	wantAll(t, mustInit(t, o), "256 in and 256 out")
	if faults := dryRun(t, o.Machine, true).Faults; len(faults) > 0 {
		t.Error(faults.Text())
	}
}

func TestInitWritesNoTwinOfAFile(t *testing.T) {
	for _, name := range []string{"infersweep.yml", "Infersweep.yaml", "configs/runners.yml", "configs/local-master.yml", "recipes/m-fp8-sim-sim.yml"} {
		onMachine(t, nil)
		putFile(t, name, "{}")
		_, err := Init(t.Context(), InitOptions{Engines: []string{"sim"}, Model: "m-fp8"})
		if entries, _ := os.ReadDir("."); err == nil || !strings.Contains(err.Error(), name) || len(entries) != 1 {
			t.Errorf("beside %s: %v, and the folder holds %v", name, err, entries)
		}
	}
}
