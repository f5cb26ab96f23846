package bot

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/forge/forgetest"
	"github.com/infersweep/infersweep/internal/measure/eval/fidelity"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// evaluated returns a world in which pull request 2 lowers a precision. Its eval finds
// that the answers differ from the base's, and these faults of the tool parser.
func evaluated(t *testing.T, settings string, faults ...model.Reason) *world {
	testbed.Slow(t)
	w := worldOf(t, firstRepo(t))
	t.Chdir(w.Git.Dir) // the reference is read from the working folder
	reply := fidelity.Reply{{Token: "a", Top: map[string]float64{"a": -0.1, "b": -3}}}
	recording := fidelity.Recording{Head: fidelity.Head{ID: "1", Digest: fidelity.Digest(), Asked: 1}, Replies: [fidelity.Passes][]fidelity.Reply{{reply}, {reply}}}
	var file strings.Builder
	must(0, recording.Write(&file))
	const recipe = "eval: {tasks: [fidelity, tools], reference: [base.jsonl]}\n"
	w.commit("main", map[string]string{
		"configs/test-master.yaml": strings.NewReplacer("isl: 32, osl: 8", "isl: 8192, osl: 1024", "1, 2, 4", "16").Replace(config("a", "none")) + config("b", "none"),
		"recipes/a.yaml":           recipe, "base.jsonl": file.String(), "infersweep.yaml": settings,
	})
	w.runner.eval = func(dir string, e *model.Eval) {
		const results = "results.json"
		must(0, os.MkdirAll(dir, 0o755))
		must(0, runfolder.WriteJSON(runfolder.EvalMetaPath(dir), must(lmeval.Meta(e.Identity))))
		must(0, os.WriteFile(filepath.Join(dir, results), []byte(`{"lm_eval_version": "own", "results": {"tools": {"exact_match,strict": 0.96}}}`), 0o644))
		differs := &model.Fidelity{Verdict: model.FidelityDiffers, Reason: &model.Reason{Code: "differs", Message: "the divergence is 0.17"}}
		e.Tasks, e.Gate = nil, model.Gate{}
		add := func(task string, value float64, notes model.EvalNotes) {
			score := model.Score{Name: "exact_match,strict", Value: &value}
			result := model.TaskResult{Task: task, Metric: "exact_match", Filters: []string{"strict"}, Scores: []model.Score{score}, Asked: 24, File: results, EvalNotes: notes}
			e.Tasks = append(e.Tasks, result)
			e.Gate.Checks = append(e.Gate.Checks, model.GateCheck{Task: task, Score: score, Passed: true})
			e.Gate.Reasons = append(e.Gate.Reasons, result.Failures()...)
		}
		add(model.FidelityTask, 0.9, model.EvalNotes{Fidelity: differs})
		add("tools", 0.96, model.EvalNotes{ServerFaults: faults})
	}
	w.propose(forgetest.Proposal{Number: 2, Author: "ann"}, "a")
	w.push(2, map[string]string{"recipes/a.yaml": recipe + "env: {KV_CACHE_DTYPE: fp8}\n"})
	w.settle()
	w.contains(w.comment(2), "no run has its fidelity against the base")
	w.Label("ann", 2, full)
	w.settle()
	w.Write("wim", 2, "comment", "/reuse-sweep-run")
	w.Write("olga", 2, "review", signOff)
	return w
}

func TestFidelityIsAdviceInTheComment(t *testing.T) {
	w := evaluated(t, "{}\n")
	w.want(2, forge.Success, "but some results are worse than before", "against the base: `differs: the divergence is 0.17`", "90.00%", "96.00%")
	w.Merge("wim", 2, "merge")
	w.settle()
	w.contains(w.comment(2), "its points are published")
}

func TestThePolicyMakesFidelityARule(t *testing.T) {
	evaluated(t, "review: {blocking: [23]}\n").want(2, forge.Failure, "Check 23 (Fidelity): FAIL", "differs: the divergence is 0.17")
}

func TestAFaultOfTheToolParserBlocks(t *testing.T) {
	w := evaluated(t, "{}\n", model.Reason{Code: "server-fault", Message: "tools: the arguments are not JSON"})
	w.want(2, forge.Failure, "Check 2 (Evals): FAIL", "faults of the server in 1 of 24 cases", "the arguments are not JSON")
}
