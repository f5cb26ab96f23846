package review

import (
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/report/compare"
)

// Results are what some runs measured of the head, beside the official results.
// A point that is out of date has no part in them.
type Results struct {
	// Runs are the ids of those that the results come from. Artifacts may have none.
	Runs []int64 `json:"runs"`
	// Points are planned, and Measured of them are valid for the head.
	Points    int  `json:"points"`
	Measured  int  `json:"measured"`
	Simulated bool `json:"simulated"`
	// Speed is nil with no store, and with no point.
	Speed *compare.Report `json:"speed,omitempty"`
	Evals []EvalResult    `json:"evals"`
	// Launches are read from the launch files, so they hold for scripts too.
	Launches []LaunchDifference `json:"launch_differences"`
}

// Name names the runs for people.
func (r *Results) Name() string {
	var ids []string
	for _, id := range r.Runs {
		ids = append(ids, strconv.FormatInt(id, 10))
	}
	if ids == nil {
		return "the run"
	}
	return "run " + strings.Join(ids, " with ")
}

// A LaunchDifference is a flag or variable of the engine that differs between
// the merge base and the head. An empty side means that it is not set.
type LaunchDifference struct {
	Setting string   `json:"setting"`
	From    string   `json:"from"`
	To      string   `json:"to"`
	Configs []string `json:"configs"`
}

// An EvalVerdict says whether a score has moved beyond chance.
type EvalVerdict string

// The verdicts.
const (
	Drop       EvalVerdict = "drop"
	Gain       EvalVerdict = "gain"
	Noise      EvalVerdict = "noise"
	NoBaseline EvalVerdict = "no_baseline"
	// Unjudged is that of scores which state neither an error nor how many questions they count.
	Unjudged EvalVerdict = "unjudged"
	// OwnReference is that of fidelity, whose finding has the verdict.
	OwnReference EvalVerdict = "own_reference"
)

// An EvalResult is one task of a planned eval, beside the newest official one of
// the same curve, topology and concurrency.
type EvalResult struct {
	Name  string  `json:"name"`
	Task  string  `json:"task"`
	Score float64 `json:"score"`
	// Suspect is set if it asked anything but the whole published task.
	Suspect     bool        `json:"suspect,omitempty"`
	Verdict     EvalVerdict `json:"verdict"`
	Before      *float64    `json:"before,omitempty"`
	BaselineRun int64       `json:"baseline_run_id,string,omitzero"`
	// Paired is there if both sides kept their questions. Without it, a change is
	// beyond chance if it exceeds twice its standard error.
	Paired *Paired `json:"paired,omitempty"`
	// Finding is what the task says besides its score.
	Finding string `json:"finding,omitempty"`
}

// Paired counts the questions that both sides asked, and those that flipped.
type Paired struct {
	Questions int `json:"questions"`
	Lost      int `json:"lost"`
	Gained    int `json:"gained"`
	// P is the two-sided p-value of McNemar's exact test.
	P float64 `json:"p"`
}
