package infer

import (
	"errors"
	"math"
	"math/bits"
	"slices"
)

// A Question asks which of some changes made the difference between two runs.
type Question struct {
	Changes int
	// Seen is the logarithm of the bad run's figure over the good run's. It only
	// sets how closely to look, since the point was chosen for being extreme.
	Seen float64
	// Least is the logarithm of the smallest effect that counts.
	Least float64
	// Images counts the images that lie, in order, between the two sides of
	// change ImageChange.
	Images, ImageChange int
	Budget              Budget
}

// A Verdict is how an attribution ended.
type Verdict string

// The verdicts.
const (
	Explained Verdict = "explained"
	Noise     Verdict = "noise"
	Undecided Verdict = "undecided"
)

// An Answer is what the boots showed.
type Answer struct {
	Verdict Verdict
	// Whole is the change from good to bad, measured afresh, and Real is set if
	// it is beyond the noise.
	Whole Estimate
	Real  bool
	// Effects has an entry for each change.
	Effects []Effect
	// Rest is what remains of Whole with the causes reverted, if that is real.
	Rest      *Estimate
	Bisection *Bisection
	// Deviation is the noise of one boot, as a logarithm.
	Deviation   float64
	OutOfBudget bool
	Spent       Spent
}

// An Effect is what one change does, always from its good side to its bad one.
type Effect struct {
	// Among is measured with the other changes applied, and Alone with none.
	Among, Alone Estimate
	// Stuck is set if the bad setup fails without this change.
	Stuck bool
	Cause bool
	// Together is set on causes that do little alone. Redundant is set on causes
	// that hide each other, so that reverting one of them gains nothing.
	Together, Redundant bool
}

// Attribute first alternates the good and the bad setup, to see whether they
// differ. Then it reverts one change at a time. Where that finds several causes
// or none, it also applies changes one at a time to the good setup. It goes on
// while a real difference remains, and then bisects the images.
//
// On an error of measure, the answer holds what was found until then.
func Attribute(question Question, measure func(Setup) (Reading, error)) (Answer, error) {
	a := attribution{sampler: sampler{Question: question, measure: measure, infeasible: map[Setup]bool{}}}
	a.Effects = make([]Effect, question.Changes)
	a.bad = Setup{Applied: math.MaxUint64 >> (MaxChanges - question.Changes)}
	err := a.run()
	if a.OutOfBudget = errors.Is(err, errBudget); a.OutOfBudget {
		err = nil
	}
	a.Whole, a.Spent = a.Compare(a.good, a.bad), a.spent
	a.Deviation, _ = a.Noise()
	switch {
	case len(a.causes()) > 0:
		a.Verdict = Explained
	case !a.Real && err == nil && !a.OutOfBudget && a.Whole.Rounds >= fewestRounds && !a.Whole.Beyond(a.negligible(0), Alpha):
		a.Verdict = Noise
	default:
		a.Verdict = Undecided
	}
	return a.Answer, err
}

type attribution struct {
	sampler
	Answer
	good, bad Setup
	// imageIn is the setup in which a flip of the image showed its effect.
	imageIn Setup
}

func (a *attribution) causes() []int {
	return a.where(func(i int) bool { return a.Effects[i].Cause })
}

func (a *attribution) where(holds func(change int) bool) (changes []int) {
	for i := range a.Effects {
		if holds(i) {
			changes = append(changes, i)
		}
	}
	return changes
}

func (a *attribution) run() (err error) {
	if a.Real, err = a.differ(a.good, a.bad, a.negligible(a.Seen)); !a.Real {
		return err
	}
	whole := a.Compare(a.good, a.bad).Mean
	for left := a.bad; ; {
		before := len(a.causes())
		if err := a.pass(left); err != nil {
			return err
		}
		if len(a.causes()) == before {
			break
		}
		a.Rest = nil
		if left = a.bad.flip(a.causes()...); left == a.good {
			break
		}
		more, err := a.differ(a.good, left, a.negligible(whole))
		if err != nil {
			return err
		} else if !more {
			break
		}
		if a.Rest = new(a.Compare(a.good, left)); a.Rest.Mean*whole < 0 {
			break // the other changes only offset the causes
		}
	}
	if a.Images > 0 && a.Effects[a.ImageChange].Cause {
		return a.bisect()
	}
	return nil
}

// pass looks for causes among the changes that left, which differs from the good
// setup, still has.
func (a *attribution) pass(left Setup) error {
	open := a.where(left.Has)
	found, err := a.screen(left, a.good, open, false)
	for _, i := range open {
		e := &a.Effects[i]
		e.Among, e.Stuck = a.Compare(left.flip(i), left), a.infeasible[left.flip(i)]
	}
	a.markCauses(found, left)
	// A change that cannot be reverted by itself can still be applied by itself.
	doubtful := a.where(func(i int) bool {
		return left.Has(i) && (a.Effects[i].Stuck || found == nil || slices.Contains(found, i))
	})
	if err != nil || len(doubtful) < 2 {
		return err
	}
	alone, err := a.screen(a.good, left, doubtful, found != nil)
	var weak []int
	for _, i := range doubtful {
		e := &a.Effects[i]
		e.Alone = a.Compare(a.good, a.good.flip(i))
		gap := Estimate{e.Among.Mean - e.Alone.Mean, math.Hypot(e.Among.Error, e.Alone.Error), e.Alone.Rounds, e.Alone.DF}
		if e.Cause && e.Alone.Mean/e.Among.Mean < 0.5 && gap.Beyond(a.Least, Alpha) {
			weak = append(weak, i)
		}
	}
	for _, i := range weak {
		a.Effects[i].Together = len(weak) > 1
	}
	alone = slices.DeleteFunc(alone, func(i int) bool { return a.Effects[i].Cause })
	a.markCauses(alone, a.good)
	for _, i := range alone {
		e := &a.Effects[i]
		e.Redundant = len(alone) > 1 && !e.Stuck && e.Among.Mean/e.Alone.Mean < 0.5
	}
	return err
}

func (a *attribution) markCauses(changes []int, in Setup) {
	for _, i := range changes {
		a.Effects[i].Cause = true
		if i == a.ImageChange {
			a.imageIn = in
		}
	}
}

// screen flips each of the changes in base, and returns those that move it
// towards goal. A change leaves the rounds once it is found, or is known to do
// less than half of the way. Unless thorough, the rounds end when those that were
// found go nearly all the way and no other looks real.
func (a *attribution) screen(base, goal Setup, changes []int, thorough bool) (found []int, err error) {
	a.stage++
	open := slices.Clone(changes)
	sign := math.Copysign(1, a.Compare(base, goal).Mean)
	moved := func(i int) Estimate { return a.Compare(base, base.flip(i)).times(sign) }
	for round := 0; ; round++ {
		way, promising := sign*a.Compare(base, goal).Mean, thorough
		open = slices.DeleteFunc(open, func(i int) bool {
			e := moved(i)
			if e.Mean > 0 && (a.real(e, len(changes)) || base.flip(i) == goal) {
				found = append(found, i)
				return true
			}
			_, high := e.Interval(Alpha)
			likely := e.Mean > 0 && e.Beyond(a.Least, Alpha)
			promising = promising || likely
			return a.infeasible[base.flip(i)] || e.Rounds >= 2 && !likely && high < a.negligible(way)
		})
		gone := 0.0
		for _, i := range found {
			gone += moved(i).Mean
		}
		if len(open) == 0 || round == mostRounds || err != nil || found != nil && !promising && gone > 0.75*way {
			return found, err
		}
		setups := []Setup{goal}
		for _, i := range open {
			setups = append(setups, base.flip(i))
		}
		// In the middle, the base is never far in time from what it is compared with.
		err = a.round(slices.Insert(setups, (len(setups)+1)/2, base)...)
	}
}

// UsualBudget is enough for most questions at 2% of noise.
func (q Question) UsualBudget() Budget {
	return Budget{Boots: 30 + 12*q.Changes + 12*bits.Len(uint(q.Images))}
}
