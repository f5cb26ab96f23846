package recipe

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/replay"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

const (
	engineScript  = "script"
	scriptLibrary = "benchmarks/benchmark_lib.sh"
	scriptClient  = "utils/bench_serving"
	// AIPerfDir is the submodule with the client of the agentic scripts.
	AIPerfDir = "utils/aiperf"
	// ScriptResult is the file that a script leaves in its workspace. Upstream's
	// own name spells out the row, and can be too long for a file.
	ScriptResult = "infersweep-result.json"
)

// scriptPaths returns where the script of a single-node row may be, best first.
func scriptPaths(row matrix.Row) []string {
	model, _, _ := strings.Cut(row.ExpName, "_")
	hardware, _, _ := strings.Cut(strings.TrimPrefix(row.Config.Runner, "cluster:"), "-")
	base := "benchmarks/single_node/" + scenarioFolder(row) + model + "_" + row.Precision + "_" + hardware
	end := ".sh"
	if row.SpecDecoding == "mtp" {
		end = "_mtp.sh"
	}
	return []string{base + "_" + row.Framework + end, base + end}
}

func scenarioFolder(row matrix.Row) string {
	if row.Agentic() {
		return "agentic/"
	}
	return "fixed_seq_len/"
}

func (c *checkout) resolveScript(t Target, faults *diag.List) Resolved {
	paths := scriptPaths(t.Row)
	i := slices.IndexFunc(paths, c.has)
	if i < 0 {
		return refuse(t, faults, RuleNoScript, "has no script: neither "+paths[0]+" nor "+path.Base(paths[1])+" exists", "add one of them")
	}
	if refuseWorkload(t, faults, "upstream's script") {
		return Resolved{}
	}
	digest, err := digestScript(c.files, paths[i])
	if err != nil {
		return refuse(t, faults, "unreadable", "has a script that cannot be read: "+err.Error(), "make it readable")
	}
	r := foreign(model.Launch{
		Engine: engineScript, Workspace: true, Script: &model.Script{Path: paths[i], Digest: digest}, Routes: model.Routes{Health: "/health"},
		Processes: []model.Process{{Role: model.RoleWorker, GPUs: t.Row.GPUs(), Command: []string{"bash", paths[i]}, Env: ScriptEnv(t)}},
	}, path.Join(c.root, paths[i]))
	if t.Row.Agentic() {
		r.Launch.Script.NeedsAIPerf, r.Launch.Script.LacksAIPerf = true, !c.has(AIPerfDir+"/pyproject.toml")
	}
	if t.Row.Agentic() && !t.Row.EvalOnly {
		r.Replay = &Replay{Spec: replay.Defaults(), Offload: offloadOf(t.Row)}
		r.Replay.Duration = time.Duration(t.Row.DurationSeconds) * time.Second
		r.Timeouts.Point += r.Replay.Duration // the script also installs its client and prepares the corpus
	}
	if t.Row.EvalOnly {
		r.Eval.Command = r.Launch.Processes[0].Command // the script brings its own task and data
	}
	return r
}

func digestScript(files fs.FS, script string) (string, error) {
	client, _ := fs.Glob(files, scriptClient+"/*.py")
	hash := sha256.New()
	for _, name := range append([]string{script, scriptLibrary}, client...) {
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(hash, "%s %x\n", name, sha256.Sum256(data))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// ScriptEnv returns the variables that upstream's benchmark-tmpl.yml and its
// launchers give a single-node script. The Hub's cache and token
// come with the container.
func ScriptEnv(t Target) map[string]string {
	// An eval is a job of its own, whatever else the row's mark says.
	row, n, eval := t.Row, strconv.Itoa, strconv.FormatBool(t.Row.EvalOnly)
	row.Eval = matrix.Eval{}
	env := map[string]string{
		"EXP_NAME": row.ExpName, "IMAGE": row.Image, "MODEL": row.Model, "MODEL_PREFIX": row.ModelPrefix,
		"FRAMEWORK": row.Framework, "PRECISION": row.Precision, "SPEC_DECODING": row.SpecDecoding, "RECIPE_FINGERPRINT": row.Fingerprint(),
		"ISL": n(row.ISL), "OSL": n(row.OSL), "MAX_MODEL_LEN": n(row.MaxModelLen), "CONC": n(t.Conc), "RANDOM_RANGE_RATIO": "0.8",
		"TP": n(row.TP), "PP_SIZE": n(row.PP), "DCP_SIZE": n(row.DCPSize), "PCP_SIZE": n(row.PCPSize), "EP_SIZE": n(row.EP),
		"DP_ATTENTION": strconv.FormatBool(row.DPAttention), "DISAGG": strconv.FormatBool(row.Disagg), "GPU_COUNT": n(row.GPUs()),
		"SCENARIO_TYPE": string(row.Scenario), "SCENARIO_SUBDIR": scenarioFolder(row), "IS_AGENTIC": "0", "RUN_EVAL": eval, "EVAL_ONLY": eval,
		"KV_OFFLOADING": "", "KV_OFFLOAD_BACKEND": "", "KV_OFFLOAD_BACKEND_METADATA": "", "TOTAL_CPU_DRAM_GB": "0", "DURATION": "3600",
		"ROUTER_METADATA": componentJSON(row.Router), "KV_P2P_TRANSFER": row.KVP2PTransfer, "REQUIRE_POWER": "0",
		"RUNNER_TYPE": row.Runner, "RUNNER_NAME": "infersweep", "PORT": placeholder("", LatePort),
		"GITHUB_WORKSPACE": "/workspace", "RESULT_DIR": "/workspace/results", "RESULT_FILENAME": strings.TrimSuffix(ScriptResult, ".json"),
		"PYTHONDONTWRITEBYTECODE": "1", "PYTHONPYCACHEPREFIX": "/tmp/inferencex-pycache",
	}
	if row.Agentic() {
		maps.Copy(env, map[string]string{
			"IS_AGENTIC": "1", "DISAGG": "false", "DURATION": n(row.DurationSeconds), "AIPERF_FAILED_REQUEST_THRESHOLD": "0.10", "AIPERF_EXPERIMENTAL_FAST": "0",
			"KV_OFFLOADING": row.KVOffloading, "KV_OFFLOAD_BACKEND_METADATA": componentJSON(row.KVOffloadBackend), "TOTAL_CPU_DRAM_GB": n(row.TotalCPUDRAMGB),
		})
		if row.KVOffloadBackend != nil {
			env["KV_OFFLOAD_BACKEND"] = row.KVOffloadBackend.Name
		}
	}
	return env
}

func componentJSON(c *catalog.Component) string {
	if c == nil {
		return ""
	}
	data, _ := c.JSON().MarshalJSON() // two strings
	return string(data)
}

// Snapshot copies what scripts read of the project to the new folder dir, and
// checks that it is what they were resolved from.
func Snapshot(project fs.FS, dir string, scripts []model.Script) error {
	c := openCheckout(project)
	// No single-node script reads the first, and each job gets a copy.
	unread := []string{"benchmarks/multi_node"}
	if !slices.ContainsFunc(scripts, func(s model.Script) bool { return s.NeedsAIPerf }) {
		unread = append(unread, AIPerfDir)
	}
	for _, top := range []string{"benchmarks", "utils", "golden_al_distribution"} {
		if _, err := fs.Stat(c.files, top); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := fs.WalkDir(c.files, top, c.copyTo(dir, unread)); err != nil {
			return fmt.Errorf("copy the checkout into the run: %w", err)
		}
	}
	checked := map[model.Script]bool{}
	for _, script := range scripts {
		if checked[script] {
			continue
		}
		checked[script] = true
		if digest, err := digestScript(os.DirFS(dir), script.Path); err != nil || digest != script.Digest {
			return diag.WithFix(cmp.Or(err, fmt.Errorf("%s or its library changed while the run was being planned", script.Path)), "start the run again")
		}
	}
	return nil
}

// copyTo returns a walk that copies files, and the files that links lead to.
func (c *checkout) copyTo(dir string, unread []string) fs.WalkDirFunc {
	return func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (slices.Contains(unread, name) || strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__pycache__"):
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(dir, name), 0o755)
		case !c.has(name):
			return nil
		}
		data, err := fs.ReadFile(c.files, name)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name), data, 0o755)
	}
}
