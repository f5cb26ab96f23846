package recipe

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// This file has the fields of the bench section that describe a user's own traffic.

// dataFields maps them to where they go.
func dataFields(s *load.Spec) map[string]any {
	p := &s.Prompts
	return map[string]any{
		"dataset-name":        &p.DatasetName,
		"sharegpt-output-len": &p.ShareGPTOutputLen,
		"drop-fields":         &p.DropFields,
		"input-len-dist":      (*lawText)(&p.InputDist),
		"output-len-dist":     (*lawText)(&p.OutputDist),
		"length-mix":          (*lawText)(&p.Mix),
		"turns":               &p.Turns,
		"think-time":          (*lawText)(&p.ThinkTime),
		"log-speed":           &p.LogSpeed,
		"log-columns":         &p.LogColumns,
		"workload-name":       &p.WorkloadName,
		"ignore-eos":          &s.IgnoreEOS,
	}
}

// A lawText is a distribution as its flag takes it, which may be a bare number.
type lawText string

func (l *lawText) assign(value any) (want string) {
	_, isNumber := ordered.Number(value)
	if _, isText := value.(string); !isText && !isNumber {
		return "a number, or text as for the flag of that name"
	}
	*l = lawText(engineargs.Word(value))
	return ""
}

// applyData gives a file the defaults that it has in bench.
func applyData(spec *load.Spec, open *openLoop, given func(name string) bool) error {
	if spec.Prompts.OwnText() && !given("ignore-eos") {
		spec.IgnoreEOS = false
	}
	switch {
	case given("turns") && spec.Prompts.Turns < 1:
		return errors.New("turns must be at least 1")
	case given("log-speed") && !(spec.Prompts.LogSpeed > 0):
		return errors.New("log-speed must be a positive number")
	case !spec.HasLog():
		return nil
	}
	if !given("num-prompts") {
		spec.Count = 0
	}
	if len(open.rates) == 0 {
		open.rates, open.ownRate = rateList{0}, true
		spec.Prompts.LogSpeed = cmp.Or(spec.Prompts.LogSpeed, 1)
	}
	return nil
}

// Pinned reads the file that the point sends, and holds the point to its content.
// A log gets its own rate if it has none, and a deadline that it fits in.
func (r Resolved) Pinned() (Resolved, error) {
	spec, _, err := r.Bench.Pinned()
	if err != nil || spec.Prompts.Dataset == "" {
		return r, err
	}
	r.Bench = spec
	if longest := spec.Prompts.Pin.LongestRow; r.context > 0 && longest > r.context {
		return r, diag.WithFix(fmt.Errorf("%s has a request of %d tokens with its reply, and the launch has a context of %d", spec.Prompts.Dataset, longest, r.context),
			"raise the config's isl, by which the context is sized, or remove the longest rows")
	}
	if spec.HasLog() && r.Rates[0] == 0 {
		r.Rates = []float64{spec.Rate}
	}
	if r.usualTimeout > 0 {
		r.Timeouts.Point = pointTimeout(spec, r.usualTimeout)
	}
	return r, nil
}
