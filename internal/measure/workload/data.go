package workload

import (
	"strings"

	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
)

// unpinned returns a copy without what [load.Spec.Pinned] has added to a spec like other.
func (f *Fixed) unpinned(other Traits) *Fixed {
	plain := *f
	plain.Prompts.Pin = other.Probe.Prompts.Pin
	if f.HasLog() && other.Probe.Rate == 0 {
		plain.Rate = 0
	}
	return &plain
}

// addPrompts adds the flags that say what is sent.
func (c *commandLine) addPrompts(p prompts.Spec) {
	if p.Dataset != "" {
		c.add("--dataset-name", p.Format())
		c.add("--dataset-path", p.Dataset)
	}
	usesLengths := p.Mix == "" && (p.Dataset == "" || p.Format() == prompts.Custom)
	if usesLengths && p.InputDist == "" {
		c.add("--random-input-len", p.InputLen)
	}
	if usesLengths && p.OutputDist == "" {
		c.add("--random-output-len", p.OutputLen)
	}
	c.add("--random-range-ratio", p.RangeRatio)
	c.addUnlessZero("--sharegpt-output-len", p.ShareGPTOutputLen)
	c.add("--drop-fields", strings.Join(p.DropFields, ","))
	c.add("--input-len-dist", p.InputDist)
	c.add("--output-len-dist", p.OutputDist)
	c.add("--length-mix", p.Mix)
	c.addUnlessZero("--turns", p.Turns)
	c.add("--think-time", p.ThinkTime)
	c.addUnlessZero("--log-speed", p.LogSpeed)
	c.add("--log-columns", p.LogColumns)
	c.add("--workload-name", p.WorkloadName)
}

// asTyped leaves out a rate that comes from a log's speed.
func asTyped(s load.Spec) load.Spec {
	if s.Prompts.LogSpeed > 0 {
		s.Rate = 0
	}
	return s
}
