// Package series runs one call of bench: a single point, lists of
// concurrencies, rates and lengths, or a search for the highest load that meets goodput limits.
//
// Points of one call share a server, so each has a salt of its own. A call
// with several points, or one that describes its deployment, leaves a run
// folder. All that could lose a result or limit the load is checked before the
// first request.
package series

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
)

// A Call is what a user asked for.
type Call struct {
	// Spec is the point, but for what the lists and a search vary.
	Spec   load.Spec
	Server endpoint.Server
	// Metrics are the routes that are sampled during each point.
	Metrics []telemetry.Route
	// The lists have a point for each combination. One that is empty leaves the spec's
	// value. A search starts at the one rate, or else goes up to the one concurrency.
	Concurrencies, InputLens, OutputLens []int
	Rates                                []float64
	Deployment                           Deployment

	// SaveResult writes each point's raw file, under upstream's name unless
	// ResultFile gives one.
	SaveResult            bool
	ResultDir, ResultFile string
	// RunsDir is where a run folder goes.
	RunsDir string

	// Given reports whether the user set the flag of this name, since the
	// defaults depend on what else was said.
	Given func(flag string) bool

	preparer load.Preparer
	// scaleCount and scaleWarmups size those by each point's load.
	scaleCount, scaleWarmups bool
	// assumedFullLength says that ignore_eos is our choice and not the user's, so
	// that it is left out once the server refuses it.
	assumedFullLength, refusesIgnoreEOS bool
}

// Validate refuses a call that cannot be right. It reads no file and asks no server.
func (c *Call) Validate() error {
	sorted := slices.Sorted(slices.Values(c.Concurrencies))
	switch d := c.Deployment; {
	case len(sorted) > 0 && sorted[0] < 1:
		return errors.New("--max-concurrency must be at least 1")
	case len(slices.Compact(sorted)) < len(c.Concurrencies):
		return errors.New("--max-concurrency names a value twice")
	case c.Spec.Search && len(c.Concurrencies) > 1:
		return errors.New("--search takes one --max-concurrency, the highest to try")
	case c.Given("attainment") && !(c.Spec.Attainment > 0):
		return fmt.Errorf("--attainment is %v, and must be a share above 0 and at most 1", c.Spec.Attainment)
	case len(c.Concurrencies) > 1 && c.Given("num-prompts") && c.Spec.Count < c.highest():
		return diag.WithFix(fmt.Errorf("%d prompts cannot reach a concurrency of %d", c.Spec.Count, c.highest()),
			"leave out --num-prompts, and each point sends ten times its concurrency")
	case c.Given("num-prompts") && c.Spec.Count < 1:
		return errors.New("--num-prompts must be at least 1")
	case c.Given("gpus") && d.GPUs < 1:
		return errors.New("--gpus must be at least 1")
	case c.Given("gpu-hour-price") && (!(d.USDPerGPUHour > 0) || math.IsInf(d.USDPerGPUHour, 0)):
		return errors.New("--gpu-hour-price must be a positive number of dollars")
	}
	if c.Given("model") && c.Spec.Model == "" {
		return errors.New("--model is empty")
	}
	return cmp.Or(c.validateLists(), c.Server.Validate())
}

// highest is the highest concurrency asked for, or 0.
func (c *Call) highest() int { return slices.Max(append([]int{0}, c.Concurrencies...)) }

// Several reports whether the call measures more than one point.
func (c *Call) Several() bool { return c.Spec.Search || c.listedPoints() > 1 }

// upstreamCall reports whether upstream's script would have accepted the call,
// in which case its defaults hold.
func (c *Call) upstreamCall() bool { return c.Given("model") && c.Given("dataset-name") }
