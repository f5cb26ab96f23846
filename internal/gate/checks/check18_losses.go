package checks

import (
	"fmt"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/report/compare"
)

// judgeLosses finds what the runs have lost against the official results.
func (c *checker) judgeLosses(f *findings) {
	e, most := c.evidence, c.Policy.MaxLoss
	advise := func(rule, message, fix string, detail []string) {
		c.advise(f, 18, nowhere, rule, message, fix).placeIn(e.Results.Name()).Detail = detail
	}
	for _, eval := range e.Results.Evals {
		if eval.Verdict == review.Drop {
			advise(review.RuleEvalDrop, fmt.Sprintf("%s of %s has fallen beyond chance, from %.4f to %.4f", review.Quote(eval.Task), review.Quote(eval.Name), *eval.Before, eval.Score),
				"find what costs the accuracy", nil)
		}
	}
	if e.Results.Speed == nil {
		return
	}
	name := func(r compare.Row) string { return fmt.Sprintf("%s %s", r.Parallelism, r.Load()) }
	for _, curve := range e.Results.Speed.Curves {
		var slower, lost []string
		for _, p := range curve.Pairs {
			switch {
			case p.Missed != "":
				slower = append(slower, fmt.Sprintf("%s: %s", name(p.Row), p.Missed))
			case p.Rate > 0 && p.Latency.Change > most:
				slower = append(slower, fmt.Sprintf("%s: latency %+.1f%%", name(p.Row), 100*p.Latency.Change))
			case p.Throughput.Change < -most || p.Interactivity.Change < -most:
				slower = append(slower, fmt.Sprintf("%s: throughput %+.1f%%, interactivity %+.1f%%", name(p.Row), 100*p.Throughput.Change, 100*p.Interactivity.Change))
			}
		}
		for _, row := range curve.Lost {
			lost = append(lost, name(row))
		}
		if slower != nil {
			advise(review.RuleSlower, fmt.Sprintf("%s is more than %.4g%% worse at %s", review.Quote(curve.Name), 100*most, diag.Count(len(slower), "point")),
				"say in the entry why that is accepted, or find the cause with `infersweep explain`", slower)
		}
		if lost != nil {
			advise(review.RuleLostPoints, fmt.Sprintf("%s would lose %s, since a run replaces a whole curve", review.Quote(curve.Name), diag.Count(len(lost), "point")),
				"name every config of the curve in the entry, or make it `append-only`", lost)
		}
	}
}
