package recipe

import (
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/replay"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

const engineScript = "script"

func scriptName(row matrix.Row) benchscript.Name {
	return benchscript.Name{
		ExpName: row.ExpName, Precision: row.Precision, Framework: row.Framework, SpecDecoding: row.SpecDecoding,
		Runner: row.Config.Runner, Agentic: row.Agentic(),
	}
}

func (c *checkout) resolveScript(t Target, faults *diag.List) Resolved {
	paths := scriptName(t.Row).SingleNodePaths()
	i := slices.IndexFunc(paths, c.has)
	if i < 0 {
		return refuse(t, faults, RuleNoScript, "has no script: neither "+paths[0]+" nor "+path.Base(paths[1])+" exists", "add one of them")
	}
	if t.Row.EvalOnly && t.Row.EvalSuite != "" {
		return refuse(t, faults, "not-runnable", "has evals, which cannot run through upstream's script", "leave them out")
	}
	digest, err := benchscript.Digest(c.files, paths[i])
	if err != nil {
		return refuse(t, faults, "unreadable", "has a script that cannot be read: "+err.Error(), "make it readable")
	}
	r := foreign(model.Launch{
		Engine: engineScript, Workspace: true, Script: &model.Script{Path: paths[i], Digest: digest}, Routes: model.Routes{Health: "/health"},
		Processes: []model.Process{{Role: model.RoleWorker, GPUs: t.Row.GPUs(), Command: []string{"bash", paths[i]}, Env: ScriptEnv(t)}},
	}, path.Join(c.root, paths[i]))
	if t.Row.Agentic() {
		r.Launch.Script.NeedsAIPerf, r.Launch.Script.LacksAIPerf = true, !c.has(benchscript.AIPerfDir+"/pyproject.toml")
	}
	if t.Row.Agentic() && !t.Row.EvalOnly {
		r.Replay = &workload.Replay{Spec: replay.Defaults(), Offload: offloadOf(t.Row)}
		r.Replay.Duration = time.Duration(t.Row.DurationSeconds) * time.Second
		r.Timeouts.Point += r.Replay.Duration // the script also installs its client and prepares the corpus
	}
	if t.Row.EvalOnly {
		r.Eval.Command = r.Launch.Processes[0].Command // the script brings its own task and data
	}
	return r
}

// ScriptEnv returns the variables that upstream's script gets for a single-node target.
func ScriptEnv(t Target) map[string]string {
	row := t.Row
	row.Eval = matrix.Eval{} // upstream takes the fingerprint before it marks evals
	id := model.Identity{
		Image: row.Image, ModelPath: row.Model, ModelPrefix: row.ModelPrefix, Framework: row.Framework, Precision: row.Precision,
		SpecDecoding: row.SpecDecoding, Runner: row.Runner, Disagg: row.Disagg, KVTransfer: row.KVP2PTransfer, Router: row.Router.JSON(),
		Workload: model.Lengths(row.ISL, row.OSL), Conc: t.Conc, RecipeFingerprint: row.Fingerprint(),
		Topology: model.Topology{Parallelism: row.Parallelism, GPUs: row.GPUs()},
	}
	if row.Agentic() {
		id.Kind = model.Replay
	}
	return benchscript.Call{
		Identity: id, ExpName: row.ExpName, MaxModelLen: row.MaxModelLen, EvalOnly: t.Row.EvalOnly, Port: placeholder("", LatePort),
		DurationSeconds: row.DurationSeconds, KVOffloading: row.KVOffloading, KVOffloadBackend: row.KVOffloadBackend.JSON(), TotalCPUDRAMGB: row.TotalCPUDRAMGB,
	}.Env()
}

// Snapshot is [benchscript.Snapshot] for the checkout of upstream that a project holds.
func Snapshot(project fs.FS, dir string, scripts []model.Script) error {
	return benchscript.Snapshot(openCheckout(project).files, dir, scripts)
}
