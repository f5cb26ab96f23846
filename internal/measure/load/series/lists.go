package series

import (
	"errors"
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
)

// mostPoints is the most combinations that the lists of a call may have.
const mostPoints = 1000

func orOnly[T any](list []T, only T) []T {
	if len(list) == 0 {
		return []T{only}
	}
	return list
}

// listedPoints counts the combinations of the lists.
func (c *Call) listedPoints() int {
	return max(1, len(c.InputLens)) * max(1, len(c.OutputLens)) * max(1, len(c.Rates)) * max(1, len(c.Concurrencies))
}

func (c *Call) severalLengths() bool { return len(c.InputLens) > 1 || len(c.OutputLens) > 1 }

// byLengths returns the call's spec for each curve.
func (c *Call) byLengths() (specs []load.Spec) {
	s := c.Spec
	for _, s.Prompts.InputLen = range orOnly(c.InputLens, c.Spec.Prompts.InputLen) {
		for _, s.Prompts.OutputLen = range orOnly(c.OutputLens, c.Spec.Prompts.OutputLen) {
			specs = append(specs, s)
		}
	}
	return specs
}

// listed returns the points of a call that is no search, curve by curve.
func (c *Call) listed() (specs []load.Spec) {
	for _, s := range c.byLengths() {
		for _, concurrency := range orOnly(c.Concurrencies, 0) {
			for _, rate := range orOnly(c.Rates, s.Rate) {
				specs = append(specs, c.pointSpec(s, concurrency, rate))
			}
		}
	}
	return specs
}

// validateLists refuses lists that would not give distinct points, each of which can be measured.
func (c *Call) validateLists() error {
	switch {
	case c.listedPoints() > mostPoints:
		return fmt.Errorf("the lists make %d points, and a call takes at most %d", c.listedPoints(), mostPoints)
	case c.Spec.Search && len(c.Rates) > 1:
		return errors.New("--search takes one --request-rate, the first to try")
	case c.Spec.Search && c.severalLengths():
		return diag.WithFix(errors.New("--search takes one pair of lengths"), "make a call for each")
	case c.Spec.Prompts.Dataset != "" && c.severalLengths():
		return errors.New("the prompts of --dataset-path have their own lengths, and take no list of them")
	}
	if err := load.CheckRates(c.Rates); err != nil {
		return err
	}
	var curves []model.Workload
	for _, spec := range c.byLengths() {
		spec.Rate, spec.Concurrency = orOnly(c.Rates, spec.Rate)[0], c.highest()
		if spec.Concurrency == 0 && (spec.Search || !c.upstreamCall()) {
			spec.Concurrency = defaultConcurrency
		}
		if err := spec.Validate(); err != nil {
			return err
		}
		curve := (&workload.Fixed{Spec: spec}).Traits().Curve
		if slices.Contains(curves, curve) {
			return diag.WithFix(fmt.Errorf("the lists of lengths give the workload %s twice", curve.Title()), "name each length once, and only if it sets the requests")
		}
		curves = append(curves, curve)
	}
	return nil
}
