package infer

import (
	"math"
	"slices"
)

// A Bisection narrows a list of images down. Places in it count from the good
// run's image, which is 0, to the bad run's.
type Bisection struct {
	// LastGood and FirstBad are neighbours, unless the images between them fail
	// to boot or the budget ran out.
	LastGood, FirstBad int
	// Booted and Infeasible are places besides the two ends.
	Booted, Infeasible []int
	// Step is the change from LastGood to FirstBad, in alternated boots of their
	// own. Confirmed is set if it is real, and goes the way of the whole.
	Step      Estimate
	Confirmed bool
}

// bisect halves the images. It spends further boots on an image that it is unsure
// of, and never goes back on an answer, so it boots no more images than halving
// needs. A wrong turn would leave the last step unconfirmed.
func (a *attribution) bisect() error {
	b := &Bisection{FirstBad: a.Images + 1}
	a.Bisection = b
	low := a.imageIn
	if low.Has(a.ImageChange) {
		low = low.flip(a.ImageChange)
	}
	high := low.flip(a.ImageChange)
	at := func(place int) Setup {
		switch place {
		case 0:
			return low
		case a.Images + 1:
			return high
		}
		return Setup{high.Applied, place}
	}
	way := a.Compare(low, high).Mean
	for {
		place, ok := b.next()
		if !ok {
			break
		}
		bad, known, err := a.side(at(place), low, high, way)
		if err != nil {
			return err
		}
		b.Booted = append(b.Booted, place)
		switch {
		case !known:
			b.Infeasible = append(b.Infeasible, place)
		case bad:
			b.FirstBad = place
		default:
			b.LastGood = place
		}
	}
	differs, err := a.differ(at(b.LastGood), at(b.FirstBad), a.negligible(0))
	b.Step = a.Compare(at(b.LastGood), at(b.FirstBad))
	b.Confirmed = differs && b.Step.Mean*way > 0
	return err
}

// next returns the untried place that is nearest the middle.
func (b *Bisection) next() (place int, ok bool) {
	distance := func(p int) float64 { return math.Abs(float64(2*p - b.LastGood - b.FirstBad)) }
	for p := b.LastGood + 1; p < b.FirstBad; p++ {
		if !slices.Contains(b.Infeasible, p) && (!ok || distance(p) < distance(place)) {
			place, ok = p, true
		}
	}
	return place, ok
}

// side says which end a setup is like. One boot settles it if that lands on an
// end's level, far from the middle. Otherwise it is alternated with both ends.
func (a *attribution) side(s, low, high Setup, way float64) (bad, known bool, err error) {
	const sure = 2.5 // standard errors
	a.stage++
	if err := a.round(s); err != nil || a.infeasible[s] {
		return false, false, err
	}
	noise, _ := a.Noise()
	lowLevel, _ := a.level(low)
	level, n := a.level(s)
	if off := level - lowLevel - way/2; n > 0 && math.Abs(off) > sure*noise && math.Abs(off) < math.Abs(way)/2+sure*noise {
		return off*way > 0, true, nil
	}
	for range mostRounds {
		if err := a.round(low, s, high); err != nil {
			return false, false, err
		}
		fromLow, fromHigh := a.Compare(low, s), a.Compare(high, s)
		if n := min(fromLow.Rounds, fromHigh.Rounds); n > 0 {
			off := (fromLow.Mean + fromHigh.Mean) / 2
			noise, _ = a.Noise()
			bad, known = off*way > 0, true
			if math.Abs(off) > sure*noise*math.Sqrt(1.5/float64(n)) {
				break
			}
		}
	}
	return bad, known, nil
}
