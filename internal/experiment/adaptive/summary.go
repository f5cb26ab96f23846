package adaptive

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/search"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// A Summary is what an adaptive run found. Every figure of a point in it was measured.
type Summary struct {
	// Goal, Unit and Answers are those of a run with a goal.
	Goal    string   `json:"goal,omitempty"`
	Unit    string   `json:"unit,omitempty"`
	Answers []Answer `json:"answers,omitempty"`
	// Open says what the search left undecided. An answer holds only among the rest.
	Open        []string `json:"open,omitempty"`
	OutOfBudget bool     `json:"out_of_budget,omitempty"`
	Costs       Costs    `json:"costs"`
}

// An Answer is the outcome of one contest.
type Answer struct {
	Title string `json:"title"`
	// Winner is absent if no point met the limits.
	Winner *Winner  `json:"winner,omitempty"`
	Notes  []string `json:"notes,omitempty"`
	// Doubt, unless empty, names a suspect point whose figures would have won.
	Doubt string `json:"doubt,omitempty"`
}

// A Winner is the measured point with the most throughput within the limits.
type Winner struct {
	Name   string `json:"name"`
	Config string `json:"config"`
	Label  string `json:"label,omitempty"`
	Conc   int    `json:"conc"`
	// TTFT is in seconds.
	Throughput    Figure `json:"throughput"`
	Interactivity Figure `json:"interactivity"`
	TTFT          Figure `json:"ttft"`
	// Launch has the command of each role. It is empty for an endpoint.
	Launch    []string `json:"launch,omitempty"`
	Simulated bool     `json:"simulated"`
	// Job and Point are the folders of its record.
	Job   string `json:"job"`
	Point string `json:"point"`
}

// A Figure is from one boot.
type Figure struct {
	Value float64 `json:"value"`
	// WithinBoot is its 95% interval, if it has one. It does not cover another boot.
	WithinBoot model.Interval `json:"interval_within_boot,omitzero"`
}

// Shortfall says why a run that ended well, with this many points, has no answer to
// rely on. It returns nil if it has one.
func (s *Summary) Shortfall(points int) error {
	switch {
	case s.OutOfBudget && points == 0:
		return diag.WithFix(errors.New("the budget does not pay for one boot and one point"), "raise --budget; --dry-run estimates the cost")
	case slices.ContainsFunc(s.Answers, func(a Answer) bool { return a.Doubt != "" }):
		return diag.WithFix(errors.New("a suspect point may be the best one"), "remove what made it suspect, and search again")
	case s.Goal != "" && !slices.ContainsFunc(s.Answers, func(a Answer) bool { return a.Winner != nil }):
		return errors.New("no measured point meets the limits")
	}
	return nil
}

// ReadSummary returns what the run at dir found, or nil if it has no summary.
func ReadSummary(dir string) (*Summary, error) {
	return runfolder.ReadOptional[Summary](runfolder.AnswerPath(dir))
}

func (p *progress) summary() *Summary {
	s := &Summary{Open: slices.Clone(p.Refused), OutOfBudget: p.outOfBudget, Costs: p.besideGrid(p.spent, p.timings.Over(p.earlier), p.prices)}
	if p.Goal != nil {
		s.Goal, s.Unit = p.goalText(), trial.MetricNamed(p.Goal.Maximize).Unit
	}
	for i, c := range p.Contests {
		if p.Goal != nil {
			s.Answers = append(s.Answers, p.answer(i))
		}
		for ladder, e := range c.Entrants {
			if doubt := c.Doubt(ladder); doubt != "" {
				s.Open = append(s.Open, fmt.Sprintf("%s %s: %s", e.Name, p.point(e.Places[c.Ladders[ladder].Steps[0]]).Identity.Title(), doubt))
			}
		}
	}
	for _, i := range p.Whole {
		points := p.Jobs[i].Points
		left := slices.DeleteFunc(slices.Clone(points), func(point worker.PointSpec) bool { return p.finished[point.Identity.Fingerprint] })
		if len(left) > 0 && !p.Jobs[i].Evaluates() { // the report counts those
			s.Open = append(s.Open, fmt.Sprintf("%s %s: %s not measured", setupName(points[0].Identity), points[0].Identity.Title(), diag.Count(len(left), "point")))
		}
	}
	return s
}

// bootNoise is the share by which two boots of one launch are assumed to differ.
const bootNoise = 0.02

func (p *progress) answer(contest int) Answer {
	c := p.Contests[contest]
	a := Answer{Title: c.Title}
	var best, second search.Reading
	var winner, runnerUp int
	for i, l := range c.Ladders {
		switch r := c.Goal.Best(l.Readings); {
		case r.Throughput > best.Throughput:
			second, runnerUp = best, winner
			best, winner = r, i
		case r.Throughput > second.Throughput:
			second, runnerUp = r, i
		}
	}
	a.Doubt = p.doubt(contest, best)
	if best.Throughput == 0 {
		return a
	}
	a.Winner = newWinner(c, c.Entrants[winner].Name, p.records[step{contest, winner, best.Conc}])
	if steps := c.Ladders[winner].Steps; best.Conc == steps[len(steps)-1] {
		a.Notes = append(a.Notes, "That is the highest concurrency that was asked for. A higher one may give more.")
	}
	if c.Goal.Margin(a.Winner.atWorst()) < 2*bootNoise {
		a.Notes = append(a.Notes, fmt.Sprintf("It met the limits by only %.1f%%, so another boot could miss them.", 100*math.Expm1(c.Goal.Margin(best))))
	}
	if behind := 1 - second.Throughput/best.Throughput; behind < 3*bootNoise {
		a.Notes = append(a.Notes, fmt.Sprintf("%s at conc %d is only %.1f%% behind, which another boot could reverse.", c.Entrants[runnerUp].Name, second.Conc, 100*behind))
	}
	return a
}

// doubt names the best suspect point that meets the limits, if it beats the winner by more than noise.
func (p *progress) doubt(contest int, winner search.Reading) (doubt string) {
	c := p.Contests[contest]
	most := (1 + bootNoise) * winner.Throughput
	for i, l := range c.Ladders {
		for _, r := range l.Readings {
			record := p.records[step{contest, i, r.Conc}]
			record.Verdict = model.Valid
			if trusted := c.Metrics.Read(record); r.Suspect && c.Goal.Meets(trusted) && trusted.Throughput > most {
				most = trusted.Throughput
				doubt = fmt.Sprintf("%s at conc %d met the limits with more throughput, but is suspect.", c.Entrants[i].Name, r.Conc)
			}
		}
	}
	return doubt
}

// atWorst returns the ends of the winner's intervals that are nearest to the limits.
func (w *Winner) atWorst() search.Reading {
	return search.Reading{Interactivity: cmp.Or(w.Interactivity.WithinBoot[0], w.Interactivity.Value), TTFT: max(w.TTFT.WithinBoot[1], w.TTFT.Value)}
}

func newWinner(c *Contest, name string, record model.Point) *Winner {
	figure := func(metric string) Figure { return Figure{record.Metrics[metric], record.Intervals[metric]} }
	w := &Winner{
		Name: name, Config: record.ConfigKey, Label: record.Label, Conc: record.Conc, Simulated: record.Simulated, Job: record.Job, Point: record.Folder,
		Throughput: figure(c.Metrics.Throughput), Interactivity: figure(c.Metrics.Interactivity), TTFT: figure(c.Metrics.TTFT),
	}
	if record.Launch == nil {
		return w
	}
	for _, process := range record.Launch.Processes {
		line := shell.Line(process.Env, process.Command)
		if len(process.Options) > 0 {
			line += fmt.Sprintf("  # with the options %s", engineargs.JSON(process.Options))
		}
		w.Launch = append(w.Launch, line)
	}
	return w
}
