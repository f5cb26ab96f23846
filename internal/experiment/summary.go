package experiment

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/experiment/infer"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/answer"
)

// A Summary is what an experiment found. Its lists are never nil.
type Summary struct {
	Goal *Goal `json:"goal,omitempty"`
	// Metric is what figures and changes are of.
	Metric      trial.Metric    `json:"metric"`
	Simulated   bool            `json:"simulated"`
	Variants    []VariantResult `json:"variants"`
	Comparisons []Comparison    `json:"comparisons"`
	// Winner is absent without a goal, or if no variant meets it.
	Winner *Winner `json:"winner,omitempty"`
	// Conclusion says who won, in a sentence or two. It is empty without a goal.
	Conclusion string `json:"conclusion,omitempty"`

	Boots         int      `json:"boots"`
	GPUSeconds    float64  `json:"gpu_seconds"`
	BudgetSeconds float64  `json:"budget_gpu_seconds,omitempty"`
	Notes         []string `json:"notes"`
}

// The states of a variant.
const (
	Measured   = "measured"
	Infeasible = "infeasible"
	// Screened variants were dropped after a short measurement.
	Screened = "screened"
	Untried  = "untried"
)

// A VariantResult is how one variant fared.
type VariantResult struct {
	Name     string    `json:"name"`
	Settings []Setting `json:"settings"`
	State    string    `json:"state"`
	// Cause says why it is infeasible, or why it lacks points. Job is the one that failed.
	Cause   *model.Reason `json:"cause,omitempty"`
	Job     string        `json:"job,omitempty"`
	LogTail []string      `json:"log_tail,omitempty"`
	// Best is its best point within the goal's limits.
	Best *Figures `json:"best,omitempty"`
	// Evals is absent if it was not evaluated.
	Evals *EvalOutcome `json:"evals,omitempty"`
}

// Figures are the geometric means of a point's valid boots.
type Figures struct {
	Point         string  `json:"point"`
	Boots         int     `json:"boots"`
	Figure        float64 `json:"figure"`
	Interactivity float64 `json:"interactivity,omitempty"`
	TTFT          float64 `json:"ttft,omitempty"`
}

// A Comparison sets the variants side by side at one point. The first is the baseline.
type Comparison struct {
	Point   string  `json:"point"`
	Entries []Entry `json:"entries"`
}

// An Entry is one variant in a comparison.
type Entry struct {
	Variant string `json:"variant"`
	Figures
	// Effect is the change from the baseline. The intervals of one comparison
	// hold all together with a probability of 95%.
	Effect *trial.Effect `json:"effect,omitempty"`
	// Verdict is baseline, better, worse, same, unclear, or "one boot".
	Verdict string `json:"verdict"`
}

// A Winner is the variant that serves the goal best.
type Winner struct {
	Variant string `json:"variant"`
	Figures
	// Lead is over the best point of the variant Over. Verdict is as an entry's.
	Over    string        `json:"over,omitempty"`
	Lead    *trial.Effect `json:"lead,omitempty"`
	Verdict string        `json:"verdict,omitempty"`
}

func (c *progress) summary(finished bool) *Summary {
	s := &Summary{
		Goal: c.Goal, Metric: c.Goal.metric(), Comparisons: []Comparison{}, Notes: []string{},
		Boots: c.runner.Boots, GPUSeconds: c.runner.Spent.Seconds(), BudgetSeconds: c.Budget.Seconds(),
	}
	for v, variant := range c.Variants {
		s.Variants = append(s.Variants, c.result(v))
		for _, job := range variant.Jobs {
			s.Simulated = s.Simulated || job.Simulated
		}
	}
	for cell := range c.Cells {
		if comparison := c.compare(cell); comparison.Entries != nil && len(c.Axes) > 0 {
			s.Comparisons = append(s.Comparisons, comparison)
		}
	}
	if c.Goal != nil && finished {
		s.Winner = c.winner(s.Variants)
		s.Conclusion = s.conclude()
		s.refuseTie()
	}
	s.Notes = append(s.Notes, c.evalNotes()...)
	c.addNotes(s, finished)
	return s
}

func (c *progress) result(v int) VariantResult {
	r, variant := c.records[v], c.Variants[v]
	s := VariantResult{Name: variant.Name, Settings: variant.Settings, State: Measured, Cause: variant.Refusal, Evals: c.evals.outcomes[v]}
	passes := r.full
	switch {
	case r.failure != nil:
		s.State, s.Cause, s.Job, s.LogTail = Infeasible, r.failure.Cause, r.failure.Name, r.failure.LogTail
		return s
	case variant.Jobs == nil:
		s.State = Infeasible
	case len(r.full)+len(r.short) == 0:
		s.State = Untried
	case r.full == nil:
		s.State, passes = Screened, r.short
	}
	if cell := c.best(passes); cell >= 0 {
		s.Best = new(c.figures(passes, cell))
	}
	return s
}

// best returns the cell that serves the goal best, or -1.
func (c *progress) best(passes []pass) int {
	if c.Goal == nil {
		return -1
	}
	var boots []infer.Boot
	for _, p := range passes {
		boots = append(boots, infer.Boot{Scores: c.scores(p)})
	}
	_, cell := infer.Best(boots, 0)
	return cell
}

func (c *progress) figures(passes []pass, cell int) Figures {
	mean := func(of func(reading) float64) (float64, int) {
		logs, n := 0.0, 0
		for _, p := range passes {
			if v := of(p[cell]); v > 0 {
				logs, n = logs+math.Log(v), n+1
			}
		}
		if n == 0 {
			return 0, 0
		}
		return math.Exp(logs / float64(n)), n
	}
	f := Figures{Point: c.Cells[cell]}
	f.Figure, f.Boots = mean(func(r reading) float64 { return r.figure })
	f.Interactivity, _ = mean(func(r reading) float64 { return r.interactivity })
	f.TTFT, _ = mean(func(r reading) float64 { return r.ttft })
	return f
}

// enter adds a variant's boots of one cell to the samples.
func (c *progress) enter(samples *infer.Samples[int], v, cell int) {
	for round, p := range c.records[v].full {
		if p[cell].figure > 0 {
			samples.Add(v, round, p[cell].figure)
		}
	}
}

func (c *progress) compare(cell int) Comparison {
	comparison := Comparison{Point: c.Cells[cell]}
	var samples infer.Samples[int]
	var present []int
	for v, r := range c.records {
		if f := c.figures(r.full, cell); f.Boots > 0 {
			c.enter(&samples, v, cell)
			present, comparison.Entries = append(present, v), append(comparison.Entries, Entry{Variant: c.Variants[v].Name, Figures: f, Verdict: "baseline"})
		}
	}
	for i := 1; i < len(present); i++ {
		e := &comparison.Entries[i]
		far := c.oneBoot(present[0], cell).FarFrom(c.oneBoot(present[i], cell))
		e.Effect, e.Verdict = c.judge(samples.Compare(present[0], present[i]), len(present)-1, far)
	}
	return comparison
}

// oneBoot returns a variant's first figure in a cell.
func (c *progress) oneBoot(v, cell int) answer.OneBoot {
	for _, p := range c.records[v].full {
		if p[cell].figure > 0 {
			return answer.OneBoot{Figure: p[cell].figure, Within: p[cell].within}
		}
	}
	return answer.OneBoot{}
}

// judge weighs an estimate that is one of so many. Where nothing was booted twice, far
// decides. It cannot for the highest rate, which may lie anywhere below the next step.
func (c *progress) judge(e infer.Estimate, among int, far bool) (*trial.Effect, string) {
	alpha, verdict := infer.Alpha/float64(among), "unclear"
	effect := trial.NewEffect(e, alpha)
	beyond := far && !c.Goal.ranksRates()
	if e.DF > 0 {
		beyond = e.Beyond(trial.Least, alpha)
	}
	switch {
	case e.Rounds == 0:
	case e.DF == 0 && !beyond:
		verdict = "one boot"
	case beyond && e.Mean > 0:
		verdict = "better"
	case beyond:
		verdict = "worse"
	case e.Within(1.5*trial.Least) && !c.Goal.ranksRates(): // the same step of a list hides a difference
		verdict = "same"
	}
	return effect, verdict
}

func (c *progress) winner(results []VariantResult) *Winner {
	var field []int
	var samples infer.Samples[int]
	for v, s := range results {
		if s.State == Measured && s.Best != nil && !s.Evals.failed() {
			field = append(field, v)
			c.enter(&samples, v, c.best(c.records[v].full))
		}
	}
	if field == nil {
		return nil
	}
	// One that a search dropped early has fewer boots, and may only seem to be ahead.
	won := func(v int) int {
		if c.found != nil && c.found.Winner == v {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(field, func(a, b int) int {
		return cmp.Or(won(b)-won(a), cmp.Compare(results[b].Best.Figure, results[a].Best.Figure))
	})
	w := &Winner{Variant: results[field[0]].Name, Figures: *results[field[0]].Best}
	if len(field) > 1 {
		w.Over = results[field[1]].Name
		atBest := func(v int) answer.OneBoot { return c.oneBoot(v, c.best(c.records[v].full)) }
		w.Lead, w.Verdict = c.judge(samples.Compare(field[1], field[0]), 1, atBest(field[0]).FarFrom(atBest(field[1])))
	}
	return w
}

func (c *progress) addNotes(s *Summary, finished bool) {
	note := func(when bool, format string, args ...any) {
		if when {
			s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
		}
	}
	count := map[string]int{}
	for _, v := range s.Variants {
		count[v.State]++
	}
	note(!finished, "The experiment was cut short.")
	note(c.found != nil, "The search took %s and %s of its %s of GPU time. Of %s, %d were measured in full, %d only briefly, %d are infeasible and %d were not tried.",
		diag.Count(s.Boots, "boot"), numeral.Seconds(s.GPUSeconds), numeral.Seconds(s.BudgetSeconds), diag.Count(len(s.Variants), "variant"),
		count[Measured], count[Screened], count[Infeasible], count[Untried])
	note(c.found != nil && c.found.OutOfBudget, "The budget ran out before the evidence did, so a larger one may find a better variant.")
	note(c.found == nil && c.Repeat < 2 && len(c.Variants) > 1, "One boot hides the noise between boots, so no change has an interval; --repeat 3 gives them.")
	note(c.runner.Suspect > 0, "Left out as suspect: %s.", diag.Count(c.runner.Suspect, "measurement"))
	note(c.Goal.ranksRates(), rateNote)
	note(s.Simulated, trial.SimulatedNote)
}

// Ranked returns the variants that were tried: those measured in full first, and
// the best first among them.
func (s *Summary) Ranked() []VariantResult {
	order := []string{Measured, Screened}
	tried := slices.DeleteFunc(slices.Clone(s.Variants), func(v VariantResult) bool { return !slices.Contains(order, v.State) })
	figure := func(v VariantResult) float64 { return cmp.Or(v.Best, &Figures{}).Figure }
	slices.SortStableFunc(tried, func(a, b VariantResult) int {
		return cmp.Or(slices.Index(order, a.State)-slices.Index(order, b.State), cmp.Compare(figure(b), figure(a)))
	})
	return tried
}

func (s *Summary) conclude() string {
	w := s.Winner
	if w == nil && s.countFailedEvals() > 0 {
		return fmt.Sprintf("There is no winner for %s: each variant that has such a point fails the evals.", s.Goal)
	}
	if w == nil {
		return fmt.Sprintf("There is no winner for %s: no variant that was measured in full has such a point.", s.Goal)
	}
	text := fmt.Sprintf("Winner for %s: %s, with %s at %s.", s.Goal, cmp.Or(w.Variant, "the config as it is"), numeral.Figure(w.Figure), w.Point)
	if w.Lead != nil {
		better := "is beyond the noise"
		if w.Lead.Interval == (model.Interval{}) {
			better = "is far beyond the usual noise between boots"
		}
		text += fmt.Sprintf(" Its lead over %s is %s, which %s.", w.Over, w.Lead, cmp.Or(map[string]string{
			"better": better, "same": "is too small to count", "one boot": "one boot cannot tell from noise",
		}[w.Verdict], "may be noise"))
	}
	return text
}
