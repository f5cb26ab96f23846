package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/experiment/infer"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/model"
)

// A Report is an explanation. Its lists are never nil.
type Report struct {
	Verdict infer.Verdict `json:"verdict"`
	// Causes are those of Changes that made the difference, the largest first.
	Causes []Change `json:"causes"`
	// Summary gives the verdict in a few sentences.
	Summary string `json:"summary"`

	Good int64 `json:"good_run_id,string"`
	Bad  int64 `json:"bad_run_id,string"`
	// Run holds the boots, if there were any.
	Run       int64        `json:"run_id,string,omitzero"`
	Simulated bool         `json:"simulated"`
	Point     string       `json:"point"`
	Metric    trial.Metric `json:"metric"`
	// Seen is what the two runs measured, and Measured what the reruns did.
	Seen     *Seen         `json:"seen,omitempty"`
	Measured *trial.Effect `json:"measured,omitempty"`

	Changes []Change `json:"changes"`
	// Facts differ too, and cannot be reverted. Elsewhere holds what differs only at other points.
	Facts     []Difference `json:"facts"`
	Elsewhere []Difference `json:"elsewhere"`

	Boots       int      `json:"boots"`
	GPUSeconds  float64  `json:"gpu_seconds"`
	OutOfBudget bool     `json:"out_of_budget"`
	Notes       []string `json:"notes"`
}

// Seen is the figure of both runs, and its change as a share.
type Seen struct {
	Good   float64 `json:"good"`
	Bad    float64 `json:"bad"`
	Change float64 `json:"change"`
}

// A Change is a difference that can be reverted, and what it does from its good
// side to its bad one.
type Change struct {
	Difference
	// Effect is measured among the other changes, and Alone with none of them.
	Effect *trial.Effect `json:"effect,omitempty"`
	Alone  *trial.Effect `json:"alone,omitempty"`
	// Finding says in a few words what to make of them.
	Finding string `json:"finding,omitempty"`
	// Together is set on causes that do little alone, and Redundant on causes of
	// which each is enough.
	Together  bool       `json:"together,omitempty"`
	Redundant bool       `json:"redundant,omitempty"`
	Bisection *Bisection `json:"bisection,omitempty"`
}

// A Bisection narrows the change of image down.
type Bisection struct {
	LastGood string `json:"last_good"`
	FirstBad string `json:"first_bad"`
	// Between holds the images that are left between those two.
	Between []string `json:"between"`
	// Booted holds those that were tried, besides the runs' own.
	Booted []string `json:"booted"`
	// Confirmed is set if boots of their own showed Step between the two.
	Step      *trial.Effect `json:"step,omitempty"`
	Confirmed bool          `json:"confirmed"`
}

// size is the effect by which a cause was found.
func (c Change) size() *trial.Effect {
	if c.Effect == nil || c.Alone != nil && math.Abs(c.Effect.Change) < math.Abs(c.Alone.Change)/2 {
		return c.Alone
	}
	return c.Effect
}

// List reports what differs, and what can be said of it with no boot.
func (c *Case) List() *Report {
	r := c.head()
	obstacle := c.Obstacle()
	switch {
	case r.Seen != nil && len(c.changes) == 0 && c.bad.job.Launch.Endpoint != "" && math.Abs(r.Seen.Change) >= 1.5*c.Least:
		r.Summary = obstacle + " Both runs sent the same load to the same endpoint, and what serves it is not recorded. `run --repeat` measures its noise."
	case r.Seen != nil && len(c.changes) == 0 && (c.hidden == nil || math.Abs(r.Seen.Change) < 1.5*c.Least):
		r.Verdict, r.Summary = infer.Noise, fmt.Sprintf("The difference of %s is noise: both runs launched the same thing.", numeral.Change(r.Seen.Change))
		if math.Abs(r.Seen.Change) > 5*c.Least {
			r.note("That is a lot. Look for what a run does not record, such as the driver, other work on the machine, or an edited program; `run --repeat` measures the noise.")
		}
	case r.Seen != nil && len(c.changes) == 0:
		r.Summary = obstacle + " " + c.suspicion()
	default:
		r.Summary = cmp.Or(obstacle, "Nothing was booted, so no change has been measured.")
	}
	return r
}

func (c *Case) suspicion() string {
	var titles []string
	for _, d := range c.hidden {
		titles = append(titles, d.Title)
	}
	return fmt.Sprintf("The cause may be what cannot be reverted: %s.", strings.Join(titles, ", "))
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (c *Case) head() *Report {
	r := &Report{
		Verdict: infer.Undecided, Good: c.Good, Bad: c.Bad, Point: c.bad.title(), Metric: c.metric(), Simulated: c.good.job.Simulated || c.bad.job.Simulated,
		Causes: []Change{}, Changes: []Change{}, Facts: append([]Difference{}, c.facts...), Elsewhere: append([]Difference{}, c.elsewhere...), Notes: []string{},
	}
	if shift := c.shift(r.Metric.Key); !math.IsNaN(shift) {
		r.Seen = &Seen{c.good.figure(r.Metric.Key), c.bad.figure(r.Metric.Key), math.Expm1(shift)}
	}
	for _, change := range c.changes {
		r.Changes = append(r.Changes, Change{Difference: change.Difference})
	}
	if r.Simulated = r.Simulated || c.good.record.Simulated || c.bad.record.Simulated; r.Simulated {
		r.note(trial.SimulatedNote)
	}
	if slices.ContainsFunc(c.facts, func(d Difference) bool { return d.Name == nameMethod }) {
		r.note("infersweep measured the two runs by different methods, so their figures may differ though the engine did not. New boots measure both setups by today's.")
	}
	if c.good.record.Verdict == model.Suspect || c.bad.record.Verdict == model.Suspect {
		r.note("The point is suspect in one of the two runs.")
	}
	return r
}

// findings are what the boots gave.
type findings struct {
	infer.Answer
	failures map[infer.Setup]string
	doubted  int
	cutShort bool
}

func (c *Case) conclude(f findings) *Report {
	r := c.head()
	r.Verdict, r.Measured = f.Verdict, trial.NewEffect(f.Whole, infer.Alpha)
	r.Boots, r.GPUSeconds, r.OutOfBudget = f.Spent.Boots, f.Spent.Time.Seconds(), f.OutOfBudget
	for i, e := range f.Effects {
		change := &r.Changes[i]
		change.Effect, change.Alone = trial.NewEffect(e.Among, infer.Alpha), trial.NewEffect(e.Alone, infer.Alpha)
		change.Together, change.Redundant, change.Finding = e.Together, e.Redundant, c.finding(e, f.Whole.Mean)
		if change.Name == nameImage {
			change.Bisection = c.bisection(f.Bisection)
		}
		if e.Cause {
			r.Causes = append(r.Causes, *change)
		}
	}
	slices.SortStableFunc(r.Causes, func(a, b Change) int { return cmp.Compare(math.Abs(b.size().Change), math.Abs(a.size().Change)) })
	// The runs' own figures have the noise of one boot each.
	gap := f.Whole
	gap.Mean, gap.Error = c.shift(r.Metric.Key)-gap.Mean, math.Hypot(gap.Error, math.Sqrt2*f.Deviation)
	unmatched := gap.Beyond(1.5*c.Least, 0.01)
	if r.Verdict == infer.Noise && unmatched && c.hidden != nil {
		r.Verdict = infer.Undecided
	}
	r.Summary = c.summarize(r, f)
	if unmatched {
		r.note("The runs differ by %s and the reruns by %s, which is more than the reruns' noise accounts for. Something that was not rerun played a part.", numeral.Change(r.Seen.Change), numeral.Change(r.Measured.Change))
	}
	if f.Rest != nil {
		r.note("With the causes reverted, a difference of %s is left.", trial.NewEffect(*f.Rest, infer.Alpha))
	}
	if f.doubted > 0 {
		r.note("Left out as suspect: %s.", diag.Count(f.doubted, "boot"))
	}
	if f.Whole.DF > 0 {
		r.note("Boots of one setup vary by %.1f%% (standard deviation). Intervals are 95%%, from alternated boots.", 100*f.Deviation)
	}
	return r
}

func (c *Case) finding(e infer.Effect, whole float64) string {
	known := cmp.Or(e.Among, e.Alone)
	switch {
	case e.Together:
		return "cause, only together"
	case e.Redundant:
		return "cause, enough by itself"
	case e.Cause:
		return "cause"
	case e.Stuck && e.Alone.Rounds == 0:
		return "fails when reverted"
	case known.Rounds == 0:
		return "not measured"
	case known.Mean*whole < 0 && known.Beyond(c.Least, infer.Alpha/float64(len(c.changes))):
		return "works the other way"
	case known.Within(1.5 * c.Least):
		return "no effect"
	case known.Beyond(c.Least, infer.Alpha):
		return "unclear"
	}
	return "none seen"
}

func (c *Case) bisection(b *infer.Bisection) *Bisection {
	if b == nil {
		return nil
	}
	images := slices.Concat([]string{c.good.job.ImageName}, c.between, []string{c.bad.job.ImageName})
	out := &Bisection{
		LastGood: images[b.LastGood], FirstBad: images[b.FirstBad], Between: images[b.LastGood+1 : b.FirstBad], Booted: []string{},
		Step: trial.NewEffect(b.Step, infer.Alpha), Confirmed: b.Confirmed,
	}
	for _, place := range b.Booted {
		out.Booted = append(out.Booted, images[place])
	}
	return out
}
