package replay

import (
	"fmt"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

const (
	// driftShare is how far two counts of the same tokens may be apart.
	driftShare = 0.05
	// The marker and a chat template may add this many tokens to a prompt, and to each message.
	addedToPrompt, addedToMessage = 150, 16
	// extraHits is the share of the prompts that may be cached beyond what the
	// traces share, as when two requests change places at the start of the measurement.
	extraHits = 0.02
)

// promptCounts sets the server's counts of the measured prompts beside the
// trace's. It covers the replies that came with a count.
type promptCounts struct {
	planned, counted, mostAdded int
	// The rest covers the replies that also said how much was cached. shared is
	// what their prompts have in common with earlier ones, and added what the
	// server put around them, which may be cached too.
	told, cached, shared, added int
}

func (c *promptCounts) add(r *reply) {
	if r.Failure != nil || r.ServerInput <= 0 {
		return
	}
	counted := int(r.ServerInput)
	c.planned += r.Planned
	c.counted += counted
	c.mostAdded += addedToPrompt + addedToMessage*r.messages
	if r.Cached >= 0 {
		c.told += counted
		c.cached += int(r.Cached)
		c.shared += r.Shared
		c.added += max(0, counted-r.Planned)
	}
}

// checkInput doubts prompts that are longer than the trace's. Those that are
// shorter are found by the checks that replay shares with bench.
func (c *promptCounts) checkInput(m *Measurement) {
	if c.counted == 0 {
		return
	}
	ratio := float64(c.counted) / float64(c.planned)
	m.Replay.InputRatio = agentic.Known(ratio)
	if float64(c.counted-c.mostAdded) > (1+driftShare)*float64(c.planned) {
		m.Mark(model.Suspect, model.Reason{
			Code: "input-mismatch", Message: fmt.Sprintf("the server counted %.2f times the trace's prompt tokens", ratio),
			Fix: "name the model's own tokenizer with --tokenizer, or use --tokenizer none --letters",
		})
	}
}

// checkCache doubts hits that the traces do not explain, and notes a cache that gave none.
func (c *promptCounts) checkCache(m *Measurement) {
	if c.told == 0 {
		return
	}
	share := func(tokens int) float64 { return float64(tokens) / float64(c.told) }
	switch {
	case share(c.cached) > share(c.shared+c.added)+extraHits:
		m.Mark(model.Suspect, model.Reason{
			Code:    "extra-hits",
			Message: fmt.Sprintf("%.1f%% of the prompts were cached, where the traces share %.1f%%", 100*share(c.cached), 100*share(c.shared)),
			Fix:     "use a cache that reuses only equal prefixes, and see that nothing on the way drops the start of a prompt",
		})
	case c.cached == 0 && share(c.shared) > extraHits:
		m.note("no-hits", "if it is meant to be on, see the engine's prefix cache", "nothing was cached, where the traces share %.1f%%", 100*share(c.shared))
	}
}
