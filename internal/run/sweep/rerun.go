package sweep

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

// rerun returns the call of run that measures a row at one concurrency again.
func (p *planner) rerun(row matrix.Row, conc int) []string {
	varies := func(field string) bool {
		return slices.ContainsFunc(p.variant.Settings, func(s string) bool { return strings.HasPrefix(s, field+"=") })
	}
	call := []string{"infersweep", "run", row.Key}
	switch {
	case row.Agentic():
		call = append(call, "--scenario-type", string(catalog.Agentic))
		call = append(call, p.Replays.flags()...)
	case varies("isl") || varies("osl"):
		call = append(call, "--scenario-type", string(catalog.Fixed))
	default:
		call = append(call, "--scenario-type", string(catalog.Fixed), "--seq-lens", fmt.Sprintf("%d_%d", row.ISL, row.OSL))
	}
	switch isBetween := p.plan.added != nil; {
	case varies("conc"):
	case isBetween: // the catalog lacks it
		call = append(call, "--vary", fmt.Sprint("conc=", conc))
	default:
		call = append(call, "--conc", strconv.Itoa(conc))
	}
	for _, setting := range p.variant.Settings {
		call = append(call, "--vary", setting)
	}
	return call
}

// flags returns the inputs as run takes them.
func (in ReplayInputs) flags() (words []string) {
	if in.Trace != "" {
		words = append(words, "--trace", in.Trace)
	}
	if in.Fast {
		words = append(words, "--agentx-fast")
	}
	return words
}
