package recipe

import (
	"cmp"
	"fmt"
	"time"

	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/replay"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

func offloadOf(row matrix.Row) agentic.Offload {
	o := agentic.Offload{Mode: row.KVOffloading, DRAMGB: row.TotalCPUDRAMGB}
	if row.KVOffloadBackend != nil {
		o.Backend = row.KVOffloadBackend.JSON()
	}
	return o
}

// replayFields maps the fields of the replay section, which are named after the
// flags of the replay command, to where they go.
func replayFields(r *workload.Replay) map[string]any {
	return map[string]any{
		"trace":                    &r.Trace,
		"trace-block-size":         &r.TraceBlockSize,
		"tokenizer":                &r.Tokenizer,
		"duration":                 &r.Duration,
		"grace-period":             &r.Grace,
		"warmup-requests":          &r.Warmups,
		"warmup-timeout":           &r.WarmupLimit,
		"time-scale":               &r.TimeScale,
		"block-size":               &r.BlockSize,
		"max-context-length":       &r.MaxContext,
		"session-header":           &r.SessionHeaders,
		"extra-body":               &r.ExtraBody,
		"failed-request-threshold": &r.MostErrors,
		"share-boot":               &r.ShareBoot,
	}
}

func (r *recipe) readReplay(node *yamlnode.Node) {
	f := node.Fields()
	r.replay, r.acceptance = parseLoadSettings(f, replayFields(&workload.Replay{})), parseAcceptance(f.Get("acceptance"))
	f.Done()
}

// replay returns upstream's replay, changed by the recipe. The model's name and
// the tokenizer are by default those of its fixed-length load.
func (r *resolver) replay(s scope, bench load.Spec) *workload.Replay {
	row := r.row
	out := &workload.Replay{Spec: replay.Defaults(), Offload: offloadOf(r.row), RealAcceptance: row.SpecDecoding != "none" && r.recipe.acceptance.real}
	out.Model, out.Tokenizer = cmp.Or(bench.ServedModel, row.Model), cmp.Or(bench.Prompts.Tokenizer, row.Model)
	out.Sessions, out.Duration = s.Conc, time.Duration(row.DurationSeconds)*time.Second
	if !s.assignAll(replayFields(out), r.recipe.replay) {
		return out
	}
	check := out.Spec
	check.Trace = "any"
	if err := check.Validate(); err != nil {
		s.faults.Add(s.place, "bad-replay", fmt.Sprintf("%s cannot be replayed: %v", s.Key, err), "the fields under replay are the flags of `infersweep replay`")
	}
	return out
}
