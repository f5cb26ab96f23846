package review

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// evidence is what the runs have of the head's plan. A point counts by what was
// launched, and not by the colour or the ancestry of its run.
type evidence struct {
	Results
	runs   []*run
	proofs []proof // one for each point and eval of the plan
	// kept holds the official points that an append-only change adds to.
	kept map[curve.Key][]curve.Member
}

// A grade says how well a run has a point.
type grade int

// The grades, from the worst.
const (
	missing grade = iota
	stale
	failed
	doubtful
	sound
)

// A proof is the best that any run has of a planned point.
type proof struct {
	sweep.Wanted
	grade grade
	why   string // unless it is sound
	run   *run
	// These are absent where only a workflow's jobs are known.
	point *curve.Member
	evals []ingest.Eval
	gate  *model.Gate // of an eval in a run folder
}

func (p proof) name() string { return p.Row.Key + " " + pointName(p.Row, p.Conc) }

// A run is a [Run] that has been read.
type run struct {
	Run
	points []ingest.Measurement
	evals  []ingest.Eval
	folder *runFolder // nil for upstream's artifacts
	// at is the project as it was run, or nil if the repository lacks that commit.
	at    *side
	drift drift
	close func() error
}

func (r *run) String() string {
	if r.ID == 0 {
		return "the run"
	}
	return fmt.Sprintf("run %d", r.ID)
}

func (c *change) readRuns(ctx context.Context) error {
	if len(c.Runs) == 0 {
		return nil
	}
	e := &evidence{}
	for _, given := range c.Runs {
		r := &run{Run: given, close: func() error { return nil }}
		read := c.readArtifacts
		if _, err := os.Stat(filepath.Join(given.Dir, runfolder.RunFile)); err == nil && given.Dir != "" {
			read = c.readFolder
		}
		err := read(ctx, r)
		defer func() { _ = r.close() }() // it removes only temporary files
		if err == nil {
			err = c.readDrift(ctx, r)
		}
		if err != nil {
			return err
		}
		e.runs = append(e.runs, r)
	}
	seen := map[pointKey]bool{}
	for _, row := range c.plan.Rows() {
		for _, w := range sweep.WantedBy(row) {
			if key := keyOf(w); !seen[key] {
				seen[key], e.proofs = true, append(e.proofs, c.prove(e.runs, w))
			}
		}
	}
	c.evidence = e
	return c.summarize(ctx)
}

func keyOf(w sweep.Wanted) pointKey { return pointKey{w.RecipeFingerprint, w.Conc, w.Row.EvalOnly} }

func (c *change) prove(runs []*run, w sweep.Wanted) proof {
	best := proof{Wanted: w, run: runs[0], why: "no run has a result"}
	for _, r := range runs {
		p := proof{Wanted: w, run: r}
		if r.folder != nil {
			c.proveByFolder(&p)
		} else {
			c.proveByArtifacts(&p)
		}
		if p.grade > best.grade || p.grade == sound && best.run.Dir == "" {
			best = p
		}
	}
	return best
}

// judged grades a result by its verdict.
func (p *proof) judged(verdict model.Verdict, reasons []model.Reason) {
	switch p.grade = sound; verdict {
	case model.Failed:
		p.grade, p.why = failed, "it failed"
	case model.Suspect:
		p.grade, p.why = doubtful, "it is suspect"
	default:
		return
	}
	if len(reasons) > 0 {
		p.why += " (" + q(reasons[0].Code) + ")"
	}
}

// takeEvals removes from a run the scores of a planned eval, one for each task.
func (r *run) takeEvals(w sweep.Wanted) (taken []ingest.Eval) {
	want := curve.NewMember(model.Point{Identity: w.Identity})
	r.evals = slices.DeleteFunc(r.evals, func(e ingest.Eval) bool {
		fits := sameEval(e.Scores, want) && (e.ConfigKey == "" || e.ConfigKey == w.ConfigKey) &&
			!slices.ContainsFunc(taken, func(t ingest.Eval) bool { return t.Task == e.Task })
		if fits {
			taken = append(taken, e)
		}
		return fits
	})
	return taken
}

// sameEval compares what upstream's eval rows always state.
func sameEval(e ingest.Scores, p curve.Member) bool {
	prefill, _ := p.Roles(p.Disagg)
	return sameSeries(e.Key, p.Key) && e.Conc == p.Conc && e.PrefillKeys.TP == prefill.TP && max(1, e.PrefillKeys.EP) == max(1, prefill.EP) &&
		e.PrefillKeys.DPAttention == prefill.DPAttention && (e.ISL == 0 || p.ISL == 0 || e.ISL == p.ISL && e.OSL == p.OSL)
}

func sameSeries(a, b curve.Key) bool {
	return a.Model == b.Model && a.Hardware == b.Hardware && a.Framework == b.Framework && a.Precision == b.Precision && a.SpecMethod == b.SpecMethod
}
