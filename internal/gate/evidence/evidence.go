// Package evidence says what some runs have measured of a change's plan, and how that
// compares with the official results.
//
// A run is a run folder, or a sweep of upstream's workflow. A result counts if it was
// launched as the head would launch it, whatever the outcome or the commit of its run.
package evidence

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// Evidence is what the runs have of the head's plan.
type Evidence struct {
	Results review.Results
	Runs    []*Run
	// Matches has one for each point and eval of the plan.
	Matches []Match
	// Kept holds the official points that an append-only change adds to.
	Kept map[curve.Key][]curve.Member

	change *change.Change
	// digests holds those of the head's files that points have read. It is "" for a file that tells nothing.
	digests map[string]string
}

// A Grade says how good a run's result for a planned point is.
type Grade int

// The grades, from the worst.
const (
	Missing  Grade = iota
	Stale          // it was measured in another way than the head would
	Failed         // it was measured as the head would, and failed
	Doubtful       // it is suspect, or how it was measured cannot be told
	Valid
)

// A Match is a planned point or eval, with the best result that any run has for it.
type Match struct {
	sweep.Wanted
	Grade Grade
	Why   string // the reason for any grade but Valid
	Run   *Run
	// Skipped is set if it is valid since the run showed that it lies behind the frontier.
	Skipped bool

	// overloaded says that the only doubt is that the point's rate is not sustained.
	overloaded bool
	// These are absent where only a workflow's jobs are known.
	point *curve.Member
	evals []ingest.Eval
	// Gate and Tasks are those of an eval in a run folder.
	Gate  *model.Gate
	Tasks []model.TaskResult
}

// Name names the point for people.
func (m Match) Name() string {
	if m.OwnLoad {
		return fmt.Sprint(m.Row.Key, " ", m.Row.Workload(), " ", m.Row.Layout(), " ", m.Load())
	}
	return m.Row.Key + " " + change.PointName(m.Row, m.Conc)
}

// A Run is a [review.Run] that has been read.
type Run struct {
	review.Run
	// ChangedByBase are the shared files that the base has changed since the run.
	ChangedByBase []string

	points []ingest.Measurement
	evals  []ingest.Eval
	folder *runFolder // nil for upstream's artifacts
	// head is a folder's run.json. hasStale is set if it chose its points, and any is stale.
	head     runfolder.Run
	hasStale bool
	// side is the project as it was run, or nil if the repository lacks that commit.
	side *change.Side
	// changed holds the files that differ between that commit and the head.
	changed map[string]bool
	// editedSince holds the shared files that the change has edited since the run,
	// each with the keys of the planned configs that may use it.
	editedSince map[string][]string
	// removeTemporary, unless it is nil, removes the files that artifacts were unpacked to.
	removeTemporary func() error
}

func (r *Run) String() string {
	if r.ID == 0 {
		return "the run"
	}
	return fmt.Sprintf("run %d", r.ID)
}

// Load reads runs, of which there must be at least one, and matches them with the
// change's plan. It compares them with the results in store, unless that is "".
// Artifacts that state no date get this one.
func Load(ctx context.Context, c *change.Change, runs []review.Run, store string, date time.Time) (*Evidence, error) {
	if len(runs) == 0 {
		return nil, errors.New("there is no run to read")
	}
	e := &Evidence{change: c, digests: map[string]string{}}
	defer e.removeTemporary()
	for _, given := range runs {
		r := &Run{Run: given}
		e.Runs = append(e.Runs, r)
		if err := r.read(ctx, date); err != nil {
			return nil, err
		}
		if err := e.readSharedChanges(ctx, r); err != nil {
			return nil, err
		}
	}
	seen := map[pointKey]bool{}
	for _, row := range c.Plan.Rows() {
		for _, w := range e.wantedBy(row) {
			if !seen[keyOf(w)] {
				seen[keyOf(w)] = true
				e.Matches = append(e.Matches, e.bestMatch(w))
			}
		}
	}
	e.acceptOverloads()
	e.acceptSkips()
	return e, e.summarize(ctx, store)
}

// wantedBy returns the points of a row, with the loads that the head's recipe gives them.
func (e *Evidence) wantedBy(row matrix.Row) (points []sweep.Wanted) {
	for _, w := range sweep.WantedBy(row) {
		resolved, _ := e.change.Head.Resolve(row, w.LaunchConc) // another check tells of an error
		points = append(points, w.Under(resolved)...)
	}
	return points
}

// acceptOverloads raises no doubt about a rate whose only fault is that it is not
// sustained, if a lower one is valid. A list of rates is meant to find where that begins.
func (e *Evidence) acceptOverloads() {
	for i := range e.Matches {
		m := &e.Matches[i]
		if m.Grade != Doubtful || !m.overloaded {
			continue
		}
		if slices.ContainsFunc(e.Matches, func(lower Match) bool {
			return lower.Grade == Valid && lower.RecipeFingerprint == m.RecipeFingerprint && lower.OwnLoad && lower.Rate < m.Rate
		}) {
			m.Grade, m.Why = Valid, ""
		}
	}
}

func (e *Evidence) removeTemporary() {
	for _, r := range e.Runs {
		if r.removeTemporary != nil {
			_ = r.removeTemporary() // the results do not depend on it
		}
	}
}

func (r *Run) read(ctx context.Context, date time.Time) error {
	if _, err := os.Stat(runfolder.RunPath(r.Dir)); err == nil && r.Dir != "" {
		return errors.Join(runfolder.ReadJSON(runfolder.RunPath(r.Dir), &r.head), r.readFolder())
	}
	return r.readArtifacts(ctx, date)
}

// A pointKey identifies a planned point or eval.
type pointKey struct {
	setup string
	load  model.Load
	eval  bool
}

func keyOf(w sweep.Wanted) pointKey { return pointKey{w.RecipeFingerprint, w.Load(), w.Row.EvalOnly} }

// bestMatch takes the first run with the best grade. But a valid result with figures
// goes before a job that is only known to have succeeded.
func (e *Evidence) bestMatch(w sweep.Wanted) Match {
	best := Match{Wanted: w, Run: e.Runs[0], Why: "no run has a result"}
	for _, r := range e.Runs {
		m := Match{Wanted: w, Run: r}
		if r.folder != nil {
			e.matchInFolder(&m)
			e.holdToPolicy(&m)
		} else if !w.OwnLoad {
			e.matchInArtifacts(&m)
		}
		if m.Grade > best.Grade || m.Grade == Valid && best.Run.Dir == "" {
			best = m
		}
	}
	return best
}

// gradeBy grades a result by its verdict.
func (m *Match) gradeBy(verdict model.Verdict, reasons []model.Reason) {
	switch verdict {
	case model.Failed:
		m.Grade, m.Why = Failed, "it failed"
	case model.Suspect:
		m.Grade, m.Why = Doubtful, "it is suspect"
		m.overloaded = len(reasons) == 1 && reasons[0].Code == model.NotSustained
	default:
		m.Grade = Valid
		return
	}
	if len(reasons) > 0 {
		m.Why += " (" + review.Quote(reasons[0].Code) + ")"
	}
}

// takeEvals removes from a run the scores of a planned eval, one for each task.
func (r *Run) takeEvals(w sweep.Wanted) (taken []ingest.Eval) {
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
