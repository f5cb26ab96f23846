// Package summary sums up what is not a curve: the newest eval score of each
// config, and the share of jobs that succeeded on each accelerator.
//
// A doubtful score is never averaged with another, and simulated results are
// never counted with real ones.
package summary

import (
	"cmp"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Score is the newest result of one task, for one config at one concurrency.
type Score struct {
	// ID is that of the last eval that went into it.
	ID          int64  `json:"id,string"`
	Name        string `json:"name"`
	Series      string `json:"series"`
	Hardware    string `json:"hardware"`
	Simulated   bool   `json:"simulated"`
	Parallelism string `json:"parallelism"`
	Conc        int    `json:"conc"`
	// Score is the mean of Repeats evals of one day. They ask the same
	// questions, so StdErr is their mean too, and does not shrink.
	Score  float64 `json:"score"`
	StdErr float64 `json:"stderr,omitzero"`
	// Interval is Score, less and more StdErr.
	Interval    model.Interval     `json:"interval,omitzero"`
	Repeats     int                `json:"repeats"`
	Verdict     model.Verdict      `json:"verdict"`
	Reasons     []model.Reason     `json:"reasons,omitempty"`
	Floor       float64            `json:"floor,omitzero"`
	GatePassed  *bool              `json:"gate_passed,omitempty"`
	Date        string             `json:"date"`
	DateAssumed bool               `json:"date_assumed,omitempty"`
	RunID       int64              `json:"run_id,string"`
	Standing    runfolder.Standing `json:"standing"`
	// Finding is that of the last repeat that failed its gate, or else of the last.
	Finding      string `json:"finding,omitempty"`
	ModelWritten bool   `json:"model_written,omitempty"`
	// Overlay is set on a score of a run that was asked for by its id.
	Overlay bool `json:"overlay"`
}

// Scores takes the evals of one task, oldest first. Of each config and
// concurrency it gives the mean of the last day's valid evals or, if that day
// has none, its last eval as it is. The highest come first.
func Scores(evals []store.Eval) []Score {
	type config struct {
		curve.Key
		parallelism, configKey string
		conc                   int
	}
	var order []config
	lastDay := map[config][]store.Eval{}
	for _, e := range evals {
		c := config{e.Key, e.DescribeTopology(), e.ConfigKey, e.Conc}
		c.Workload = model.Workload{} // an eval brings its own prompts
		day, seen := lastDay[c]
		if !seen {
			order = append(order, c)
		} else if day[0].Run.Date != e.Run.Date {
			day = nil
		}
		lastDay[c] = append(day, e)
	}
	severalModels := slices.ContainsFunc(evals, func(e store.Eval) bool { return e.Model != evals[0].Model })
	scores := make([]Score, len(order))
	for i, c := range order {
		scores[i] = mean(lastDay[c], severalModels)
	}
	slices.SortStableFunc(scores, HighestFirst)
	return scores
}

// HighestFirst is the order of [Scores].
func HighestFirst(a, b Score) int { return cmp.Compare(b.Score, a.Score) }

func mean(day []store.Eval, withModel bool) Score {
	repeats := slices.DeleteFunc(slices.Clone(day), func(e store.Eval) bool { return e.Verdict != model.Valid })
	if len(repeats) == 0 {
		repeats = day[len(day)-1:]
	}
	last, n := repeats[len(repeats)-1], float64(len(repeats))
	s := Score{
		ID: last.ID, Name: last.Title(withModel).Name, Series: last.Series(), Hardware: last.Hardware, Simulated: last.Simulated,
		Parallelism: last.DescribeTopology(), Conc: last.Conc, Repeats: len(repeats), Verdict: last.Verdict, Reasons: last.Reasons,
		Floor: last.Floor, GatePassed: last.GatePassed, Date: last.Run.Date, DateAssumed: last.Run.DateAssumed, RunID: last.Run.ID, Standing: last.Run.Standing,
		Finding: last.Finding, ModelWritten: last.ModelWritten,
	}
	errs := 0.0
	for _, e := range repeats {
		s.Score += e.Score() / n
		if e.GatePassed != nil && !*e.GatePassed {
			s.GatePassed, s.Finding = e.GatePassed, e.Finding // a mean must not hide it
		}
		if se, _ := e.StdErr(); se > 0 {
			s.StdErr += se
			errs++
		}
	}
	s.StdErr /= max(errs, 1)
	if s.StdErr > 0 {
		s.Interval = model.Interval{s.Score - s.StdErr, s.Score + s.StdErr}
	}
	return s
}
