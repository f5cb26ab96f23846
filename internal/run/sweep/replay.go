package sweep

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/replay"
	"github.com/infersweep/infersweep/internal/measure/replay/trace"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

// ReplayInputs change the agentic rows of a plan.
type ReplayInputs struct {
	// Trace, if set, replaces that of the recipes.
	Trace string
	// Fast is upstream's agentx-fast: one warm-up request a lane, and 20 minutes at most.
	Fast bool
}

// apply changes a resolved agentic point as the run asks.
func (in ReplayInputs) apply(r *recipe.Resolved) {
	if r.Launch.Script == nil {
		r.Replay.Trace = cmp.Or(in.Trace, r.Replay.Trace)
	}
	if in.Fast {
		r.Replay.Warmups, r.Replay.Duration = min(1, r.Replay.Warmups), min(20*time.Minute, r.Replay.Duration)
		if r.Launch.Script != nil {
			r.Launch.Processes[0].Env["AIPERF_EXPERIMENTAL_FAST"], r.Label = "1", "fast"
		}
	}
}

// makeReplay turns the point of an agentic row into its replay.
func makeReplay(point *worker.PointSpec, r *recipe.Replay) error {
	// The boot's first request takes the route that the replay will.
	point.Replay, point.Load = &worker.Replay{Replay: *r}, load.Spec{Model: r.Model, Backend: load.ChatBackend}
	fingerprint, err := model.NewFingerprint(point.Identity.Fingerprint, replay.MethodVersion, r)
	point.Identity.Fingerprint = fingerprint
	return err
}

// checkReplay refuses an agentic job that has nothing to play, or no client.
func (p *planner) checkReplay(job *Planned) {
	at, script := job.row.Config.Place, job.Launch.Script
	switch first := job.Points[0].Replay; {
	case script != nil && script.LacksAIPerf:
		p.plan.Faults.Add(at, "no-aiperf", job.row.Key+" runs upstream's agentic script, whose client in "+benchscript.AIPerfDir+" is not checked out",
			"git submodule update --init "+benchscript.AIPerfDir)
	case script == nil && first != nil && first.Trace == "":
		p.plan.Faults.Add(at, "no-trace", job.row.Key+" has agentic rows, and no trace is named",
			"pass --trace FILE, or give replay.trace in "+cmp.Or(job.Recipe, recipe.Dir+"/"+job.row.Key+".yaml"))
	default:
		return
	}
	job.Refused = true
}

// trace checks an agentic point's corpus and tokenizer, and notes the corpus's
// hash in the point. A dry run downloads no corpus.
func (f *fetcher) trace(ctx context.Context, r *worker.Replay) error {
	if r == nil || r.Trace == "" || f.checkOnly && strings.HasPrefix(r.Trace, trace.HubPrefix) {
		return nil
	}
	// Of the lanes, only one or several can decide whether a corpus fits.
	got := f.once(fmt.Sprint("trace ", r.Trace, r.Tokenizer, r.Lanes > 1, r.MaxContext, r.BlockSize, r.TraceBlockSize), func() fetched {
		plan, err := replay.Prepare(ctx, r.Spec)
		if err != nil {
			return fetched{err: diag.WithFix(err, "%s (a recipe sets these flags under replay)", diag.Fix(err))}
		}
		defer plan.Close()
		return fetched{revision: plan.Corpus.SHA256}
	})
	r.TraceSHA256 = got.revision
	return got.err
}
