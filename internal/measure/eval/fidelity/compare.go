// Package fidelity says whether two configs of an engine give the same answers.
//
// A recording holds the greedy replies of one boot to fixed prompts, with the
// likeliest tokens at each step. It has two passes: in a batch, and one at a time.
// Two replies are compared up to the first token at which they part, since only
// there did both see the same text.
//
// No engine repeats itself exactly. The noise floor is the largest mean KL divergence
// between two passes of the reference, of any of its boots, and the limit is twice that.
// A config is the same if the interval of its divergence lies within the limit, and differs
// if it lies above. Intervals come from resampling whole prompts, since the
// positions of one reply are not independent.
package fidelity

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/model"
)

const (
	// The limit is margin times the noise floor, plus tolerance. Without the latter, an
	// engine that repeats itself exactly would differ from any other by mere rounding.
	margin    = 2
	tolerance = 1e-4
	// oneBootMargin widens the limit for "differs" while the noise between boots is unknown.
	oneBootMargin = 5
	// mostNoise is the floor above which a reference would hide even a change to 4-bit weights.
	mostNoise = 0.05
	// leastPositions is how many must have been compared for "same".
	leastPositions = 100
	resamples      = 2000
)

// A Reference is recordings of one config, each from a boot of its own.
type Reference []*Recording

// ReadReference reads the recordings in some files. It is nil if there are none.
func ReadReference(paths []string) (Reference, error) {
	var all Reference
	for _, path := range paths {
		r, err := ReadFile(path)
		if err != nil {
			return nil, err
		}
		twin := slices.IndexFunc(all, func(other *Recording) bool { return other.ID == r.ID })
		all = append(all, r)
		switch first := all[0]; {
		case twin >= 0:
			return nil, diag.WithFix(fmt.Errorf("%s and %s are the same recording", paths[twin], path), "name it once, and record another boot for the second")
		case !r.HasLogProbs():
			return nil, diag.WithFix(fmt.Errorf("%s has no log-probabilities, so it cannot be a reference", path), noLogProbsFix)
		case r.Model != first.Model || r.Settings != first.Settings || r.Simulated != first.Simulated || r.Asked != first.Asked:
			return nil, diag.WithFix(fmt.Errorf("%s and %s differ in their model or in what was asked", paths[0], path), "name only recordings of one config, made with the same flags")
		}
	}
	return all, nil
}

const noLogProbsFix = "have the server return logprobs and top_logprobs of the model's own distribution, before sampling; speculative decoding may turn them off"

// passes returns every pass of every boot.
func (r Reference) passes() (all [][]Reply) {
	for _, recording := range r {
		all = append(all, recording.Replies[:]...)
	}
	return all
}

// Compare judges a recording against a reference, which may be nil.
func Compare(r *Recording, reference Reference) model.Fidelity {
	f := model.Fidelity{Verdict: model.FidelityUndecided, Tokens: r.Tokens(), ReferenceBoots: len(reference)}
	if reference != nil {
		f.ReferenceModel = reference[0].Model
	}
	f.Reason = whyNotComparable(r, reference)
	if f.Reason != nil {
		return f
	}
	c := comparison{recording: r, reference: reference, asked: min(r.Asked, reference[0].Asked)}
	c.measure()
	f.Figures = &c.FidelityFigures
	f.Verdict, f.Reason = c.judge()
	return f
}

func whyNotComparable(r *Recording, reference Reference) *model.Reason {
	switch {
	case !r.HasLogProbs():
		return &model.Reason{Code: "no-logprobs", Message: "the server gives no log-probabilities, so nothing was compared", Fix: noLogProbsFix}
	case reference == nil:
		return &model.Reason{
			Code: model.NoReference, Message: "the answers were recorded, and there is no reference to compare them with",
			Fix: "name two runs of the reference config with --eval-reference, or as the recipe's eval.reference",
		}
	case r.ID == reference[0].ID:
		return &model.Reason{Code: "same-recording", Message: "both sides are one recording", Fix: "record the other config"}
	case r.Settings != reference[0].Settings:
		return &model.Reason{
			Code: "other-settings", Message: diag.Printable(fmt.Sprintf("the reference was asked with %s, and this server with %s", reference[0].Settings, r.Settings)),
			Fix: "give both the same extra body",
		}
	case r.Simulated != reference[0].Simulated:
		return &model.Reason{Code: "simulated", Message: "only one side is the simulated engine", Fix: "record the reference on a real engine, and compare a real one with it"}
	}
	return nil
}

type comparison struct {
	model.FidelityFigures
	recording *Recording
	reference Reference
	// asked is how many prompts both sides have.
	asked int
}

// tallies compares two passes, prompt by prompt.
func (c *comparison) tallies(reference, other []Reply) []tally {
	all := make([]tally, c.asked)
	for id := range all {
		all[id] = walk(reference[id], other[id])
	}
	return all
}

func (c *comparison) measure() {
	passes := c.reference.passes()
	longFloor := 0.0
	c.NoiseAgreement = 1
	for i, a := range passes {
		for _, b := range passes[i+1:] {
			noise := c.tallies(a, b)
			c.NoiseFloor = max(c.NoiseFloor, sum(noise).meanDivergence())
			c.NoiseAgreement = min(c.NoiseAgreement, sum(noise).agreement())
			longFloor = max(longFloor, sum(onlyLong(noise)).meanDivergence())
		}
	}
	c.Limit = margin*c.NoiseFloor + tolerance
	c.LongLimit = margin*max(longFloor, c.NoiseFloor) + tolerance

	byPrompt := make([]tally, c.asked)
	for _, a := range passes {
		for _, b := range c.recording.Replies {
			for id, t := range c.tallies(a, b) {
				byPrompt[id].add(t)
			}
		}
	}
	c.Positions = int(sum(byPrompt).measured) / (len(passes) * Passes)
	c.Agreement = estimate(byPrompt, tally.agreement)
	c.Divergence = estimate(byPrompt, tally.meanDivergence)
	if long := onlyLong(byPrompt); len(long) == len(longPrompts) && sum(long).measured > 0 {
		c.LongDivergence = new(estimate(long, tally.meanDivergence))
	}
}

func (c *comparison) judge() (model.FidelityVerdict, *model.Reason) {
	differs := func(format string, args ...any) (model.FidelityVerdict, *model.Reason) {
		return model.FidelityDiffers, &model.Reason{
			Code: "differs", Message: fmt.Sprintf(format, args...),
			Fix: "if the change is wanted, weigh it with a task such as gsm8k, and record a new reference",
		}
	}
	undecided := func(code, fix, format string, args ...any) (model.FidelityVerdict, *model.Reason) {
		return model.FidelityUndecided, &model.Reason{Code: code, Message: fmt.Sprintf(format, args...), Fix: fix}
	}
	const moreBoots = "add a recording of another boot of the reference"
	wider := 1.0
	if len(c.reference) == 1 {
		wider = oneBootMargin
	}
	long := c.LongDivergence
	own, usual := passedOverShare(c.recording.Replies[:]), passedOverShare(c.reference.passes())
	const fewSteps = 0.01
	otherText, sameTokens := otherTexts(c.recording, c.reference[0])
	switch {
	case c.Divergence.Low > wider*c.Limit:
		return differs("%s", c.FidelityFigures)
	case long != nil && long.Low > wider*c.LongLimit:
		return differs("on the long prompts the divergence is %.2g (%.2g to %.2g), where the noise allows %.2g", long.Value, long.Low, long.High, c.LongLimit)
	case max(own, usual) > margin*min(own, usual)+fewSteps:
		return differs("the server passes over its likeliest token at %.1f%% of the steps and the reference at %.1f%%, so they sample differently", 100*own, 100*usual)
	case otherText > Passes: // one prompt may end in a way that engines write differently
		return model.FidelityDiffers, &model.Reason{
			Code: "differs", Message: fmt.Sprintf("%d of the %d replies that have the reference's tokens have another text", otherText, sameTokens),
			Fix: "check the engine's tokenizer, and its parser of reasoning",
		}
	case c.NoiseFloor > mostNoise:
		return undecided("noisy-reference", "check that its recordings are of one config", "the reference diverges from itself by %.2g, which would hide a change", c.NoiseFloor)
	case c.asked < len(Prompts()):
		return undecided("limited", "record both sides without a limit", "only %d of %d prompts were compared", c.asked, len(Prompts()))
	case c.Positions < leastPositions || long == nil:
		return undecided("short-replies", "check that the server answers every prompt", "too little could be compared: %s", diag.Count(c.Positions, "position"))
	case c.Divergence.High > c.Limit:
		return undecided("undecided", moreBoots, "%s", c.FidelityFigures)
	case long.Value > c.LongLimit:
		return undecided("undecided", moreBoots, "on the long prompts the divergence is %.2g (%.2g to %.2g), where the noise allows %.2g", long.Value, long.Low, long.High, c.LongLimit)
	}
	return model.FidelitySame, nil
}

// passedOverShare is the share of steps that were not greedy, as with a penalty or forced acceptance of drafts.
func passedOverShare(passes [][]Reply) float64 {
	steps := slices.Concat(slices.Concat(passes...)...)
	passedOver := 0
	for _, s := range steps {
		if s.passedOver() {
			passedOver++
		}
	}
	return float64(passedOver) / float64(max(len(steps), 1))
}

func sum(tallies []tally) (total tally) {
	for _, t := range tallies {
		total.add(t)
	}
	return total
}

func onlyLong(byPrompt []tally) (long []tally) {
	for id, t := range byPrompt {
		if Prompts()[id].Long {
			long = append(long, t)
		}
	}
	return long
}

// estimate gives a figure of all prompts together, with a percentile bootstrap over the prompts.
func estimate(byPrompt []tally, figure func(tally) float64) model.Estimate {
	random := rand.New(rand.NewPCG(1, 2))
	figures := make([]float64, resamples)
	for i := range figures {
		var drawn tally
		for range byPrompt {
			drawn.add(byPrompt[random.IntN(len(byPrompt))])
		}
		figures[i] = figure(drawn)
	}
	slices.Sort(figures)
	return model.Estimate{Value: figure(sum(byPrompt)), Low: stats.Percentile(figures, 2.5), High: stats.Percentile(figures, 97.5)}
}
