package recipe

import (
	"cmp"
	"fmt"
	"io/fs"
	"strings"

	"github.com/infersweep/infersweep/internal/base/hub"
	"github.com/infersweep/infersweep/internal/model"
)

// servedSlots are the flags by which a preset's engine gets its weights, its model's name and its context.
type servedSlots struct{ weights, name, context slot }

// checkWeights reports a launch that loads another model from the Hub than its
// points are filed under. A folder may be a copy of that model.
func (r *resolver) checkWeights(s scope, weights string) {
	if strings.EqualFold(weights, s.Model) || !hub.IsID(weights) || !strings.Contains(weights, "/") {
		return
	}
	if _, err := fs.Stat(r.project, weights); err != nil {
		r.faults.Add(s.place, "other-model", fmt.Sprintf("%s has the model %s, but the launch loads %s, so the point would be mislabelled", r.row.Key, s.Model, weights),
			"write that as the config's model, and remove it from the recipe; for a copy on disk, give its absolute path")
	}
}

// checkCount reports a load with too few requests for its concurrency, whose point could only be suspect.
func (s scope) checkCount(count int) {
	const leastShare = 0.95
	if !s.Eval && s.ISL > 0 && count > 0 && float64(count) < leastShare*float64(s.Conc) {
		s.faults.Add(s.place, "few-prompts", fmt.Sprintf("%s has num-prompts: %d, which cannot reach a concurrency of %d", s.Key, count, s.Conc),
			"write num-prompts: '${10 * conc}', or leave it out")
	}
}

// fitRequests makes the requests name the model as the launch does, and reports
// a context that cannot hold them. The engine would say either only after its boot.
// It also notes a launch that chooses its own weights.
func (r *resolver) fitRequests(s scope, out *Resolved) {
	r.checkConflicts(s, out)
	preset := r.base.preset
	for _, p := range out.Launch.Processes {
		weights := cmp.Or(preset.Weights(p.Command), s.Model)
		out.OwnWeights = out.OwnWeights || weights != s.Model || preset.Value(p.Command, "--revision") != ""
		r.checkWeights(s, weights)
		if !p.IsWorker() || p.Role == model.RolePrefill { // which writes one token
			continue
		}
		if name := preset.Value(p.Command, string(r.base.served.name)); name != "" && name != s.Model && out.Bench.ServedModel == "" {
			out.Bench.ServedModel = name
			if out.Replay != nil {
				out.Replay.Model = name
			}
		}
		out.context = preset.Context(p.Command)
		switch context := out.context; {
		case context < 1:
		case s.Eval && out.Eval.Command == nil && context <= out.Eval.MaxTokens && context != s.MaxModelLen:
			r.faults.Add(s.place, "short-context", fmt.Sprintf("the eval of %s asks for replies of %d tokens, and the launch has a context of %d", r.row.Key, out.Eval.MaxTokens, context),
				"set the context to ${max_model_len}, which is longer in an eval; or lower eval.max-tokens")
		case !s.Eval && out.Bench.Prompts.Named() && context < out.Bench.Prompts.Longest():
			r.faults.Add(s.place, "short-context", fmt.Sprintf("the longest request of %s has %d tokens with its reply, and the launch has a context of %d", r.row.Key, out.Bench.Prompts.Longest(), context),
				"leave the context to the preset, or set it to ${max_model_len}; or give the lengths a lower max, or fewer turns")
		case !s.Eval && !out.Bench.Prompts.Named() && context < s.ISL+s.OSL:
			r.faults.Add(s.place, "short-context", fmt.Sprintf("%s sends %d tokens and asks for %d, and the launch has a context of %d", r.row.Key, s.ISL, s.OSL, context),
				"leave the context to the preset, set it to ${max_model_len}, or lower isl and osl")
		}
	}
}
