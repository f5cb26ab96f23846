package benchscript

import (
	"maps"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

// A Call is one run of a single-node script, which measures one point.
type Call struct {
	model.Identity
	ExpName     string
	MaxModelLen int
	EvalOnly    bool
	Port        string

	// The rest is for agentic scripts.
	DurationSeconds  int
	KVOffloading     string
	KVOffloadBackend ordered.Object // its name and version, or nil
	TotalCPUDRAMGB   int
}

// Env returns the variables that upstream's benchmark-tmpl.yml and its launchers
// give the script. The Hub's cache and token come with the container.
func (c Call) Env() map[string]string {
	n, eval, agentic := strconv.Itoa, strconv.FormatBool(c.EvalOnly), c.Kind == model.Replay
	env := map[string]string{
		"EXP_NAME": c.ExpName, "IMAGE": c.Image, "MODEL": c.ModelPath, "MODEL_PREFIX": c.ModelPrefix,
		"FRAMEWORK": c.Framework, "PRECISION": c.Precision, "SPEC_DECODING": c.SpecDecoding, "RECIPE_FINGERPRINT": c.RecipeFingerprint,
		"ISL": n(int(c.ISL)), "OSL": n(int(c.OSL)), "MAX_MODEL_LEN": n(c.MaxModelLen), "CONC": n(c.Conc), "RANDOM_RANGE_RATIO": "0.8",
		"TP": n(c.TP), "PP_SIZE": n(c.PP), "DCP_SIZE": n(c.DCPSize), "PCP_SIZE": n(c.PCPSize), "EP_SIZE": n(c.EP),
		"DP_ATTENTION": strconv.FormatBool(c.DPAttention), "DISAGG": strconv.FormatBool(c.Disagg), "GPU_COUNT": n(c.GPUs),
		"SCENARIO_TYPE": "fixed-seq-len", "SCENARIO_SUBDIR": scenarioFolder(agentic), "IS_AGENTIC": "0", "RUN_EVAL": eval, "EVAL_ONLY": eval,
		"KV_OFFLOADING": "", "KV_OFFLOAD_BACKEND": "", "KV_OFFLOAD_BACKEND_METADATA": "", "TOTAL_CPU_DRAM_GB": "0", "DURATION": "3600",
		"ROUTER_METADATA": componentJSON(c.Router), "KV_P2P_TRANSFER": c.KVTransfer, "REQUIRE_POWER": "0",
		"RUNNER_TYPE": c.Runner, "RUNNER_NAME": "infersweep", "PORT": c.Port,
		"GITHUB_WORKSPACE": "/workspace", "RESULT_DIR": "/workspace/results", "RESULT_FILENAME": strings.TrimSuffix(ResultFile, ".json"),
		"PYTHONDONTWRITEBYTECODE": "1", "PYTHONPYCACHEPREFIX": "/tmp/inferencex-pycache",
	}
	if !agentic {
		return env
	}
	name, _ := c.KVOffloadBackend.Get("name")
	backend, _ := name.(string)
	maps.Copy(env, map[string]string{
		"SCENARIO_TYPE": "agentic-coding", "IS_AGENTIC": "1", "DISAGG": "false", "DURATION": n(c.DurationSeconds),
		"AIPERF_FAILED_REQUEST_THRESHOLD": "0.10", "AIPERF_EXPERIMENTAL_FAST": "0",
		"KV_OFFLOADING": c.KVOffloading, "KV_OFFLOAD_BACKEND": backend, "KV_OFFLOAD_BACKEND_METADATA": componentJSON(c.KVOffloadBackend),
		"TOTAL_CPU_DRAM_GB": n(c.TotalCPUDRAMGB),
	})
	return env
}

func componentJSON(component ordered.Object) string {
	if component == nil {
		return ""
	}
	data, _ := ordered.Marshal(component) // two strings
	return string(data)
}
