package dump

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
)

// An Eval is the row of one task's scores.
type Eval struct {
	model.Identity
	// The verdict is suspect if anything but the whole published task was asked. It is never failed.
	model.Check
	Task string
	// Scores has em_strict or score, and whichever of [scoreKeys] the row has besides.
	Scores map[string]float64
	// GatePassed is nil for upstream's rows.
	GatePassed *bool
	Timestamp  string
	// Finding and ModelWritten are ours too.
	Finding      string
	ModelWritten bool
}

var scoreKeys = []string{"em_strict", "em_strict_se", "em_flexible", "em_flexible_se", "n_eff", "score", "score_se"}

// Eval reads a row of agg_eval_all.json or of the API from the file with this name.
func (f Row) Eval(name string) (Eval, error) {
	p, err := f.identity(name + "/" + f.text("source"))
	if err == nil {
		err = f.setTopology(&p, true)
	}
	if err != nil {
		return Eval{}, err
	}
	e := Eval{Identity: p.Identity, Check: p.Check, Task: strings.ToLower(f.text("task")), Scores: f.figures(), Timestamp: f.text("timestamp")}
	e.Finding, e.ModelWritten = f.text("finding"), f.flag("model_written")
	maps.DeleteFunc(e.Scores, func(key string, _ float64) bool { return !slices.Contains(scoreKeys, key) })
	_, strict := e.Scores["em_strict"]
	_, plain := e.Scores["score"]
	switch {
	case e.Verdict == model.Failed:
		return Eval{}, errors.New("the eval failed, so it has no score")
	case !strict && !plain:
		return Eval{}, errors.New("the eval has no score")
	}
	e.Verdict = cmp.Or(e.Verdict, model.Valid)
	if e.Verdict == model.Valid && (f.flag("limited") || f.flag("other_data")) {
		e.Mark(model.Suspect, model.Reason{Code: "partial-task", Message: "the eval did not ask the whole published task"})
	}
	if f.has("gate_passed") {
		e.GatePassed = new(f.flag("gate_passed"))
	}
	return e, nil
}
