package answer_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model/floors"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// published asks questions of upstream's published rows.
type published struct {
	*testing.T
	r *store.Reader
}

func (p published) best(scope answer.Scope, q question, ownPrices string) answer.Ranking {
	scope.Model = "dsr1"
	return must(answer.Best(p.Context(), p.r, scope, q, hardware.Default().With(must(hardware.ParseOwn(ownPrices, "")))))
}

func entryOf(r answer.Ranking, id string) answer.Entry {
	all := slices.Concat(r.Ranked, r.LeftOut)
	return all[slices.IndexFunc(all, func(e answer.Entry) bool { return e.ID == id })]
}

func TestRankingsOfThePublishedRows(t *testing.T) {
	testbed.Slow(t)
	paths := []string{testbed.Shared(t, "data/results/api/benchmarks.json.gz"), testbed.Shared(t, "data/results/api/evaluations.json.gz")}
	read(t, runfolder.Official, paths, func(r *store.Reader) {
		for name, check := range map[string]func(published){
			"no rank rests on a guess":         published.noGuessIsRanked,
			"users and power buy replicas":     published.usersAndPower,
			"a demand is ranked by its bill":   published.bills,
			"what meets the limits is ranked":  published.allThatMeetsIsRanked,
			"a config that fails does not win": published.failedEvals,
			"a winner over a budget says so":   published.budgets,
			"an unmeasured load is named":      published.unmeasuredLoad,
			"history guesses no change":        published.history,
		} {
			t.Run(name, func(t *testing.T) { check(published{t, r}) })
		}
	})
}

var longInput = answer.Scope{Sequence: "8k/1k"}

func (p published) noGuessIsRanked() {
	r := p.best(answer.Scope{Sequence: "1k/1k"}, question{Interactivity: 50}, "")
	for _, e := range r.Ranked {
		if e.Slower != nil && curve.WideGap(curve.Place{X: e.Slower.Interactivity, Y: e.Slower.Value}, curve.Place{X: e.Point.Interactivity, Y: e.Point.Value}) {
			p.Errorf("%s is read between %+v and %+v", e.Name, e.Slower, e.Point)
		}
	}
	if r.Ranked[0].Noise > 0.3 || !strings.HasPrefix(r.Settle, "To settle it, measure") {
		p.Errorf("the winner's noise is %.2f: %s %s", r.Ranked[0].Noise, r.Verdict, r.Settle)
	}
}

func (p published) usersAndPower() {
	users := p.best(longInput, question{Interactivity: 50, MaxTTFT: 2, Users: 2000}, "")
	tokens := p.best(longInput, question{Interactivity: 50, MaxTTFT: 2, Demand: 100000, Tokens: metric.Output}, "")
	for _, e := range users.Ranked {
		equal(p.T, e.Name, e.Capacity.GPUs, entryOf(tokens, e.ID).Capacity.GPUs)
	}
	plain := p.best(longInput, question{Interactivity: 50, MaxTTFT: 2, Megawatts: 0.05}, "")
	equal(p.T, "GPUs for 2,000 users", entryOf(users, plain.Ranked[0].ID).Capacity.GPUs, 84)
	equal(p.T, "GPUs of a replica, and in 0.05 MW", []int64{int64(plain.Ranked[0].Point.GPUs), plain.Ranked[0].Fleet.GPUs}, []int64{42, 0})
	for _, e := range plain.Ranked {
		equal(p.T, e.Name, e.Fleet.GPUs, e.Fleet.Replicas*int64(e.Point.GPUs))
	}
}

func (p published) bills() {
	r := p.best(longInput, question{Interactivity: 50, MaxTTFT: 2, Users: 50}, "")
	bills := []float64{}
	for _, e := range r.Ranked {
		bills = append(bills, e.Capacity.USDPerMonth)
	}
	if !slices.IsSorted(bills) || math.Round(bills[0]) > 15184 {
		p.Errorf("the bills are %.0f", bills)
	}
}

func (p published) allThatMeetsIsRanked() {
	q := question{Interactivity: 50, MaxTTFT: 2}
	usual := p.best(longInput, q, "")
	dear := p.best(longInput, q, "gb300=9")
	q.Measured = true
	equal(p.T, "curves ranked", []int{len(dear.Ranked), len(p.best(longInput, q, "").Ranked)}, []int{len(usual.Ranked), len(usual.Ranked)})
	if e := entryOf(dear, usual.Ranked[0].ID); e.Hardware != "gb300" || e.Rank < 2 {
		p.Errorf("at $9, %s has rank %d", e.Name, e.Rank)
	}
}

func (p published) failedEvals() {
	mori := answer.Scope{Sequence: "8k/1k", Frameworks: []string{"mori-sglang"}, Precisions: []string{"fp8"}}
	r := p.best(mori, question{Interactivity: 50}, "")
	// Both configs scored 0% in April. The one without MTP passed in May.
	equal(p.T, "the winner, and the other", []string{r.Ranked[0].SpecMethod, r.LeftOut[0].SpecMethod, r.LeftOut[0].Reason.Code}, []string{"none", "mtp", "failed_eval"})
	if text := r.LeftOut[0].Reason.Message; !strings.Contains(text, "gsm8k 0.0% on 2026-04-19, below the floor of 85%") {
		p.Errorf("the reason is %q", text)
	}
	mori.When.Date = "2026-05-01"
	equal(p.T, "curves ranked before May", len(p.best(mori, question{Interactivity: 50}, "").Ranked), 0)

	// Upstream's thresholds name this model by an alias.
	p.r.Floors = floors.Table{Models: map[string]map[string]float64{"gptoss": {"gsm8k": 0.91}}}
	defer func() { p.r.Floors = floors.Table{} }()
	equal(p.T, "the floor", must(p.r.Evals(p.Context(), "gptoss120b"))[0].Floor, 0.91)
}

func (p published) says(text string, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.Errorf("%q is not in: %s", part, text)
		}
	}
}

func (p published) budgets() {
	h200 := answer.Scope{Sequence: "8k/1k", Hardware: []string{"h200"}}
	p.says(p.best(h200, question{Interactivity: 50, MaxCost: 0.01}, "").Verdict, "costs $0.562 a million tokens, which is over the cap", "No ranked curve")
	p.says(p.best(h200, question{MaxCost: 0.5}, "").Verdict, "within the cap is H200 Dynamo SGLang FP8 MTP disagg, at 45.9 tok/s/user")
	p.says(p.best(h200, question{Interactivity: 50, Users: 2000, Megawatts: 0.1}, "").Verdict, "draws 1,228 kW, which is over the budget", "No ranked deployment")
	p.says(p.best(longInput, question{Interactivity: 50, Users: 2000, Megawatts: 0.18}, "gb300=9").Verdict, "over the budget", "The first that fits is GB300")
}

func (p published) unmeasuredLoad() {
	scope := answer.Scope{Sequence: "8k/1k", Hardware: []string{"b200"}, Frameworks: []string{"dynamo-trt"}, Precisions: []string{"fp4"}}
	r := p.best(scope, question{Interactivity: 50, MaxTTFT: 2, Users: 2000}, "")
	p.says(strings.Join(r.Notes, " "), "FP4 disagg would hold 38 users on a replica, and its figures are for 15")
}

// On 2025-12-10 this curve's paired points rose 1.9%, and a reading over its gap fell 22%.
func (p published) history() {
	scope := answer.Scope{Model: "dsr1", Sequence: "8k/1k", Hardware: []string{"gb200"}, Frameworks: []string{"dynamo-trt"}, Precisions: []string{"fp4"}}
	lines := must(answer.Trends(p.Context(), p.r, scope, answer.TrendQuestion{Interactivity: 35}, hardware.Default())).Lines
	steps := lines[slices.IndexFunc(lines, func(l answer.Line) bool { return l.SpecMethod == "none" })].Steps
	step := steps[slices.IndexFunc(steps, func(s answer.Step) bool { return s.Date == "2025-12-10" })]
	equal(p.T, "the step", []any{step.Basis, step.Value}, []any{metric.InWideGap, 0.0})
}
