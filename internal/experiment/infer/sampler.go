package infer

import (
	"errors"
	"math"
	"slices"
	"time"
)

// MaxChanges is the most changes that [Attribute] tells apart.
const MaxChanges = 64

// A Setup lies between the good run and the bad one.
type Setup struct {
	// Applied has bit i set if change i is as in the bad run.
	Applied uint64
	// Image, if not 0, counts from 1 through the images between the runs' own.
	Image int
}

// Has reports whether change i is applied.
func (s Setup) Has(i int) bool { return s.Applied>>i&1 == 1 }

func (s Setup) flip(changes ...int) Setup {
	for _, i := range changes {
		s.Applied ^= 1 << i
	}
	return s
}

// A Reading is the outcome of one boot.
type Reading struct {
	// Figure is 0 if there is none to trust.
	Figure float64
	// Infeasible is set if the engine failed.
	Infeasible bool
	Cost       time.Duration
}

// A Budget bounds the boots. No boot starts that would pass Time, going by those
// so far. A limit of 0 is none.
type Budget struct {
	Time  time.Duration
	Boots int
}

// Spent is what the boots took.
type Spent struct {
	Time  time.Duration
	Boots int
}

var errBudget = errors.New("the budget ran out")

const (
	// strict is the chance of a false finding at each look. It is far below
	// Alpha because the data is looked at after every round.
	strict = 0.003
	// A finding takes fewestRounds, and a question is dropped after mostRounds.
	fewestRounds, mostRounds = 3, 10
)

// A sampler boots the setups of one attribution, and keeps their figures.
type sampler struct {
	Question
	Samples[Setup]
	measure    func(Setup) (Reading, error)
	spent      Spent
	rounds     int
	infeasible map[Setup]bool
}

// round boots each feasible setup once. The order is reversed every other time,
// which cancels a steady drift.
func (q *sampler) round(setups ...Setup) error {
	q.rounds++
	if q.rounds%2 == 0 {
		setups = slices.Clone(setups)
		slices.Reverse(setups)
	}
	for i, s := range setups {
		if q.infeasible[s] || slices.Index(setups, s) < i {
			continue
		}
		if b := q.Budget; b.Boots > 0 && q.spent.Boots >= b.Boots ||
			b.Time > 0 && q.spent.Boots > 0 && q.spent.Time+q.spent.Time/time.Duration(q.spent.Boots) > b.Time {
			return errBudget
		}
		r, err := q.measure(s)
		if err != nil {
			return err
		}
		q.spent = Spent{q.spent.Time + r.Cost, q.spent.Boots + 1}
		if _, worked := q.level(s); r.Infeasible && worked == 0 {
			q.infeasible[s] = true
		} else if r.Figure > 0 {
			q.Add(s, q.rounds, r.Figure)
		}
	}
	return nil
}

// real reports whether e is a finding, as one of so many that were looked for.
func (q *sampler) real(e Estimate, among int) bool {
	return e.Rounds >= fewestRounds && e.Beyond(q.Least, strict/float64(among))
}

// negligible is the bound under which a part of the difference whole is of no interest.
func (q *sampler) negligible(whole float64) float64 { return max(1.5*q.Least, math.Abs(whole)/2) }

// differ alternates two setups until they are known to differ, or to be within
// bound of each other, or the rounds run out.
func (q *sampler) differ(a, b Setup, bound float64) (bool, error) {
	q.stage++
	for range mostRounds + 1 {
		e := q.Compare(a, b)
		if q.real(e, 1) {
			return true, nil
		}
		if q.infeasible[a] || q.infeasible[b] || e.Rounds >= mostRounds || e.Rounds >= fewestRounds && e.Within(bound) && !e.Beyond(q.Least, Alpha) {
			break
		}
		if err := q.round(a, b); err != nil {
			return false, err
		}
	}
	return q.real(q.Compare(a, b), 1), nil
}
