package checks

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/evidence"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/model"
)

// checkFidelity shows whether the affected configs still answer as the base does,
// and asks for that where a change lowers a precision or changes the checkpoint.
func checkFidelity(c *checker, f *findings) {
	f.skip("no precision is lowered, and no checkpoint changes")
	for _, config := range c.Configs {
		var results []evidence.Fidelity
		if c.evidence != nil {
			results = c.evidence.Fidelities(config.Key)
		}
		shown := false
		for _, result := range results {
			c.judgeFidelity(f, config.Key, result)
			shown = shown || result.OfBase
		}
		if shown {
			continue
		}
		risks := c.AccuracyRisks(config)
		if len(risks) == 0 {
			continue
		}
		f.passByDefault("a change may cost accuracy, and its fidelity is not known")
		message := review.Quote(config.Key) + " lowers a precision or changes the checkpoint, and no run has its fidelity against the base"
		c.advise(f, review.CheckFidelity, config.Place, "no-fidelity", message, howToGetFidelity(config.Key)).forConfig(config.Key).Detail = describeRisks(risks)
	}
}

func (c *checker) judgeFidelity(f *findings, key string, result evidence.Fidelity) {
	name := review.Quote(key)
	if result.Simulated {
		name += " (simulated)"
	}
	words := review.Quote(result.String())
	if n := result.Figures; n != nil {
		words += fmt.Sprintf(", with the same first choice at %.1f%% of the positions", 100*n.Agreement.Value)
	}
	var n *finding
	switch {
	case !result.OfBase:
		f.passByDefault("a fidelity was measured, but not against the base")
		n = f.note(nowhere, "other-reference", fmt.Sprintf("%s against a reference that is not known to be the base: %s", name, words))
	case result.Verdict == model.FidelitySame:
		f.passByDefault("%s against the base: %s", name, words)
		n = f.pass(nowhere, "same", fmt.Sprintf("%s against the base: %s", name, words))
	default:
		f.passByDefault("%s against the base: %s", name, words)
		n = c.advise(f, review.CheckFidelity, nowhere, review.RuleNotSame, fmt.Sprintf("%s against the base: %s", name, words), cmp.Or(result.Reason, &model.Reason{}).Fix)
	}
	n.placeIn(result.Run.String()).forConfig(key)
}

func howToGetFidelity(key string) string {
	run := shell.Line(nil, []string{"infersweep", "run", key, "--evals-only", "--eval-task", "fidelity"})
	return fmt.Sprintf("at the base, run %s twice. At the head, run it with `--eval-reference RUN` for each of those, and give that run to `review --run`. "+
		"For the bot, merge the two recordings first, and name them as the recipe's `eval.reference`", review.Quote(run))
}

func describeRisks(risks []change.FieldChange) (lines []string) {
	for _, d := range risks {
		lines = append(lines, strings.Join([]string{d.Field + ":", cmp.Or(d.From, "not set"), "→", cmp.Or(d.To, "not set")}, " "))
	}
	return lines
}
