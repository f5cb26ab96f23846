package recipe

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

// evalContext is the context of upstream's eval jobs, whose rows are all 8k/1k.
// A shorter one would leave no room to answer after the examples.
const evalContext = 8192 + 1024 + 256

// An evalSection is the eval field of a recipe.
type evalSection struct {
	eval.Spec
	command   []template
	extraBody *tree
	context   int
}

func parseEval(node *yamlnode.Node) (e evalSection) {
	f := node.Fields()
	e.parseTasks(f.Get("task"), f.Get("tasks"))
	reference := f.Get("reference")
	e.Reference = reference.Strings()
	if e.Reference != nil && !e.Compares() {
		reference.Fail("bad-value", "no task of this eval compares with a reference", "add fidelity to eval.tasks")
	}
	data, extraBody := f.Get("data"), f.Get("extra-body")
	e.Data, e.extraBody, e.MetricPrefix = data.Text(), parseMapping(extraBody), f.Get("metric-prefix").Text()
	e.Limit, e.MaxTokens, e.context = f.Get("limit").IntFrom(1), f.Get("max-tokens").IntFrom(1), f.Get("context").IntFrom(2)
	if unused := cmp.Or(data, extraBody); unused != nil && e.command != nil {
		unused.Fail("bad-value", unused.Name()+" is for the built-in tasks, and a command would not get it", "pass it as an argument of the command")
	}
	if e.extraBody != nil {
		fields, _ := extraBody.Value().(ordered.Object)
		if err := eval.CheckExtraBody(fields); err != nil {
			extraBody.Fail("bad-value", err.Error(), diag.Fix(err))
		}
	}
	f.Done()
	return e
}

// parseTasks reads one task or a command from task, or several built-in ones from tasks.
func (e *evalSection) parseTasks(task, tasks *yamlnode.Node) {
	names := tasks.Strings()
	switch {
	case task != nil && tasks != nil:
		tasks.Fail("bad-value", "an eval has task or tasks, and not both", "remove one")
	case task.Kind() == yamlnode.List:
		e.command = parseWords(task)
	case len(names) > 0:
		e.SetNames(names...)
	default:
		e.SetNames(task.Text())
	}
	if _, err := e.Task(); err != nil {
		cmp.Or(tasks, task).Fail("bad-value", err.Error(), "write "+strings.Join(eval.BuiltIn(), ", ")+", or as task a command in a list: [./evals/my-task.sh]")
	}
}

// contextFor returns the max_model_len of an eval's boot. An agentic row has
// none, and so gets the model's own.
func (e evalSection) contextFor(row matrix.Row) int {
	if e.context > 0 || row.Agentic() {
		return e.context
	}
	return max(row.MaxModelLen, evalContext)
}

// forcedAcceptance matches the settings with which engines accept draft tokens
// at a set rate, whatever the model would have said.
var forcedAcceptance = regexp.MustCompile(`(?i)synthetic.acceptance|SIMULATE_ACC_|FORCE_NUM_ACCEPTED|spec-decode-acceptance-|rejection.sample.method\W+synthetic`)

// eval resolves an eval. forced is what its launch has of [forcedAcceptance].
func (r *resolver) eval(s scope, forced string) eval.Spec {
	const modelsOwnContext = 1 << 20
	section := r.recipe.eval
	e := section.Spec
	e.MaxTokens = cmp.Or(e.MaxTokens, eval.MaxTokens(cmp.Or(s.MaxModelLen, modelsOwnContext)))
	if section.extraBody != nil {
		e.ExtraBody = s.merge(ordered.Object{}, section.extraBody)
	}
	switch row := r.row; {
	case section.command != nil:
		e.Command = s.texts(section.command)
	case row.EvalSuite != "" || cmp.Or(row.EvalFramework, "lm-eval") != "lm-eval":
		r.faults.Add(s.place, "no-eval-task", fmt.Sprintf("%s asks for the eval %s, which is not built in", row.Key, cmp.Or(row.EvalSuite, row.EvalFramework)),
			"give its command as eval.task in "+r.recipeFile())
	case s.MaxModelLen > 0 && e.MaxTokens >= s.MaxModelLen:
		r.faults.Add(s.place, "bad-value", fmt.Sprintf("an eval's max-tokens of %d leaves no room for a prompt in a context of %d", e.MaxTokens, s.MaxModelLen),
			"raise eval.context, or lower eval.max-tokens")
	}
	if forced != "" {
		r.faults.Add(s.place, "forced-acceptance", fmt.Sprintf("the eval of %s would run with forced speculative acceptance (%s), which corrupts the output", r.row.Key, forced),
			"put that setting under {if: not eval, ...}")
	}
	return e
}
