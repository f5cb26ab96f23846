package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor/local"
)

// fourGPUs is a stand-in nvidia-smi with four H100s. GPU n draws 100(n+1) W, and
// has a stranger on it while the project has the file "busy-n".
const fourGPUs = `#!/bin/sh
for n in 0 1 2 3; do case "$*" in
  *driver_version*) echo "$n, GPU-$n, 81559, 570.1, NVIDIA H100 80GB HBM3";;
  *power.draw*GPU-$n*) echo "GPU-$n, $((100 * n + 100)), 1980, 2619, 60, 1000, 0x0";;
  *compute-apps*) [ ! -e "$INFERSWEEP_TEST/busy-$n" ] || echo "GPU-$n, 4000001, train";;
esac; done`

func (p *project) withGPUs() {
	p.write("bin/nvidia-smi", fourGPUs)
	p.env = append(p.env, "PATH="+filepath.Join(p.dir, "bin")+":"+os.Getenv("PATH"), local.LockDirVariable+"="+p.TempDir())
}

func TestPackedJobsGetTheirOwnGPUsAndPower(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.withGPUs()
	p.write("busy-2", "")
	p.write("infersweep.yaml", "pools: {box: {executor: local, pack: true}}")
	// Each engine waits for the other, so this ends only if they run side by side.
	p.write("engine", `#!/bin/sh
touch "has-$CUDA_VISIBLE_DEVICES"
until [ -e has-0,1 ] && [ -e has-2 ]; do sleep 0.05; done
exec infersweep sim --ttft=5ms --tpot=2ms --listen=127.0.0.1:$1`)
	const recipe = "engine: [./engine, '${port}', '${tp}']\nbench: {tokenizer: none}"
	p.add("a", "tp: 2, conc-list: [2]", recipe)
	p.add("b", "tp: 1, conc-list: [2]", recipe)
	p.add("c", "tp: 8, conc-list: [2]", recipe)
	r := p.report(1, "run")
	p.states(r, "done 1, done 1")
	p.contains(fmt.Sprint(r.Refusals), "takes up to 8 GPUs, and this machine has 4")
	for i, wantWatts := range []float64{100 + 200, 300} {
		point := r.Points[i]
		joules, _ := point.Metric("total_gpu_energy_j")
		seconds, _ := point.Metric("duration")
		foreign := slices.ContainsFunc(point.Reasons, func(r model.Reason) bool { return strings.Contains(r.Message, "4000001") })
		// A machine too busy to sample in time leaves the energy out, and says so.
		gap := slices.ContainsFunc(point.PowerReasons, func(r model.Reason) bool { return r.Code == "sampling_gap_exceeded" })
		if math.Abs(joules-wantWatts*seconds) > 0.01 && !gap || !point.Packed || foreign != (i == 1) {
			t.Errorf("point %d: %v J in %v s, want %v W: %+v", i, joules, seconds, wantWatts, point)
		}
	}
}

func TestPointsAreNotFiledUnderOtherHardware(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.withGPUs()
	p.add("key", twoPoints, "engine: ['true', '${port}']")
	p.write("configs/test-master.yaml", strings.Replace(p.configs, "runner: box", "runner: mi355x", 1))
	p.contains(p.run(1, "run").stderr.String(), "this machine's GPUs are NVIDIA H100", "nothing was started")
	p.write("bin/nvidia-smi", "#!/bin/sh\necho 'Driver/library version mismatch'; exit 18")
	p.contains(p.run(1, "run").stderr.String(), "Driver/library version mismatch", "nothing was started")
}

func TestInitComparesEnginesOnTheMachinesGPUs(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.withGPUs()
	p.write("bin/docker", "#!/bin/sh\nexit 0")
	p.run(0, "init", "--engine", "vllm", "--engine", "sglang", "--model", "org/Model-8B-FP8")
	p.contains(p.read(filepath.Join(p.dir, "infersweep.yaml")), "h100: {executor: local, container: docker}")
	var rows []struct {
		Framework, Runner, Precision string
		TP, ISL                      int
	}
	p.check(json.Unmarshal([]byte(p.run(0, "matrix", "test-config", "--config-keys", "*", "--conc", "64").stdout.String()), &rows))
	if got := fmt.Sprint(rows); got != "[{vllm h100 fp8 1 1024} {vllm h100 fp8 2 1024} {vllm h100 fp8 4 1024} {sglang h100 fp8 1 1024} {sglang h100 fp8 2 1024} {sglang h100 fp8 4 1024}]" {
		t.Errorf("rows: %s", got)
	}
	if c := p.run(0, "validate"); c.stderr.String() != "" {
		t.Errorf("init's project has warnings:\n%s", &c.stderr)
	}
	p.contains(p.run(1, "init", "--engine", "vllm", "--model", "other").stderr.String(), "exists already, and nothing was written")
}

func TestWeightsAreCheckedAndFetchedOnceBeforeAnyJob(t *testing.T) {
	parallel(t)
	revision := strings.Repeat("a", 40)
	var size, downloads atomic.Int64
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Repo-Commit", revision)
		w.Header().Set("ETag", fmt.Sprintf("%x", path.Base(r.URL.Path)))
		switch {
		case strings.HasPrefix(r.URL.Path, "/api/"):
			fmt.Fprintf(w, `{"sha": %q, "siblings": [{"rfilename": "config.json"}, {"rfilename": "a.safetensors", "size": %d}, {"rfilename": "a.bin"}, {"rfilename": "original/b.safetensors"}]}`, revision, size.Load())
		case r.Header.Get("Authorization") != "Bearer hf_0123456789":
			w.Header().Set("X-Error-Code", "GatedRepo")
			w.WriteHeader(http.StatusForbidden)
		case r.Method == http.MethodGet && path.Base(r.URL.Path) != "config.json":
			downloads.Add(1)
		}
	}))
	defer hub.Close()
	p := newProject(t, "HF_ENDPOINT="+hub.URL, "HF_HUB_OFFLINE=0", "HF_TOKEN=wrong-token")
	p.withGPUs()
	p.write("bin/vllm", `#!/bin/sh
ls "$HF_HUB_CACHE"/*/snapshots/*/a.safetensors || exit 1
exec infersweep sim --ttft=5ms --tpot=2ms --listen=127.0.0.1:$(echo "$*" | sed 's/.*--port[= ]\([0-9]*\).*/\1/')`)
	p.add("key", "tp: 1, conc-list: [1]}, {tp: 2, conc-list: [1]", "engine: vllm\nbench: {tokenizer: none}")

	p.contains(p.run(1, "run", "--dry-run").stderr.String(), "the model is gated", "accept its terms")
	p.contains(p.run(1, "run").stderr.String(), "the model is gated", "nothing was started")
	p.env = append(p.env, "HF_TOKEN=hf_0123456789")
	size.Store(1e18)
	p.contains(p.run(1, "run").stderr.String(), "the weights of key need 1e+09 GB", "nothing was started")
	size.Store(0)
	p.write("recipes/key.yaml", "engine: vllm\nargs: [--revision=v1]\nbench: {tokenizer: none}")
	p.run(1, "run")
	if downloads.Load() != 0 { // the stand-in fails without them
		t.Error("the latest weights were downloaded for a launch that names others")
	}
	p.write("recipes/key.yaml", "engine: vllm\nbench: {tokenizer: none}")
	p.run(0, "run", "--dry-run")
	if downloads.Load() != 0 {
		t.Error("weights were downloaded before they could be used")
	}
	r := p.report(0, "run")
	p.states(r, "done 1, done 1")
	if downloads.Load() != 1 || r.Points[0].ModelRevision != revision {
		t.Errorf("%d downloads; revision %q", downloads.Load(), r.Points[0].ModelRevision)
	}
}
