package search

import (
	"cmp"
	"math"
	"slices"
)

// A Goal is the limits within which the most throughput is sought. A limit of 0 is none.
type Goal struct {
	// Interactivity is in tokens a second for each user, and MaxTTFT in seconds.
	Interactivity float64 `json:"interactivity,omitempty"`
	MaxTTFT       float64 `json:"max_ttft,omitempty"`
}

// Margin is the logarithm of the factor by which a reading meets the tightest limit.
// It is negative if the reading misses one, and +Inf with no limits.
func (g Goal) Margin(r Reading) float64 {
	margin := math.Inf(1)
	if g.Interactivity > 0 {
		margin = math.Log(r.Interactivity / g.Interactivity)
	}
	if g.MaxTTFT > 0 {
		margin = min(margin, math.Log(g.MaxTTFT/r.TTFT))
	}
	return margin
}

// Meets reports whether a reading is valid and within the limits.
func (g Goal) Meets(r Reading) bool { return r.valid() && g.Margin(r) >= 0 }

// Best returns the reading with the most throughput within the limits, or else the zero value.
func (g Goal) Best(readings []Reading) (best Reading) {
	for _, r := range readings {
		if g.Meets(r) && r.Throughput > best.Throughput {
			best = r
		}
	}
	return best
}

const (
	// closeEnough is the ratio of two concurrencies between which no search is worth a point.
	closeEnough = 1.02
	// Within this margin of the limits, an estimate of where they lie is trusted.
	nearLimit = 0.03
	// Throughput that grows by less than this power of the concurrency may have passed a peak.
	healthyGrowth = 0.25
)

// A bracket holds the highest concurrency that meets the limits.
type bracket struct {
	// low is the highest reading that meets them, and high the next one that does
	// not. Either may be the zero value.
	low, high Reading
}

// bracket overlooks points without figures, which may be mishaps, until they are a wall.
func (q Question) bracket() (b bracket) {
	for _, r := range where(q.Readings, q.Goal.Meets) {
		b.low = r
	}
	above := where(q.Readings, func(r Reading) bool { return r.Conc > b.low.Conc })
	if !isWall(above) {
		above = where(above, Reading.valid)
	}
	if len(above) > 0 {
		b.high = above[0]
	}
	return b
}

// isWall holds for two failed points. A suspect one, which the engine did serve, counts half.
func isWall(readings []Reading) bool {
	failed := where(readings, func(r Reading) bool { return !r.valid() && !r.Suspect })
	suspect := where(readings, func(r Reading) bool { return r.Suspect })
	return len(failed)+len(suspect)/2 >= 2
}

// end returns the concurrency below which the answer lies.
func (q Question) end(b bracket) int { return cmp.Or(b.high.Conc, q.top()+1) }

func (q Question) nextForGoal() int {
	valid := where(q.Readings, Reading.valid)
	switch {
	case len(q.Readings) == 0:
		return q.firstStep()
	case len(valid) == 0: // if the engine works anywhere, it does so lower down
		lowest := q.Readings[0].Conc
		return q.stepNear(float64(lowest)/4, 0, lowest)
	case q.cannotWin():
		return 0
	}
	return cmp.Or(q.towardsLimit(), q.towardsPeak(), q.secondOpinion())
}

// firstStep is where the ladder would match the best rival. If it misses the limits
// there, it has all but lost.
func (q Question) firstStep() int {
	aim := math.Sqrt(float64(q.Steps[0]) * float64(q.top()))
	if rival := q.Goal.Best(q.Rivals); rival.valid() {
		aim = float64(rival.Conc) * ratio(q.GPUs, rival.GPUs)
	}
	return q.stepNear(aim, 0, math.MaxInt)
}

// towardsLimit returns a step that narrows the bracket, or 0 if it is narrow enough.
func (q Question) towardsLimit() int {
	b := q.bracket()
	end := q.end(b)
	next := q.stepNear(0, b.low.Conc, end)
	if next == 0 || b.low.valid() && b.high.Conc > 0 && ratio(end, b.low.Conc) <= closeEnough*closeEnough {
		return 0
	}
	aim := q.crossing(b)
	if b.low.valid() && q.Goal.Margin(b.low) < nearLimit && aim < max(float64(next), closeEnough*float64(b.low.Conc)) {
		return 0
	}
	// Behind a cliff the estimates creep, so every other late step halves the bracket.
	isLate := len(q.Readings) >= 4 && len(q.Readings)%2 == 0
	if b.low.valid() && b.high.Conc > 0 && (isLate || aim >= float64(end)) {
		return q.stepMidway(b.low.Conc, end)
	}
	below := q.stepNear(math.Floor(aim)+1, b.low.Conc, min(end, int(min(aim, math.MaxInt32))+1))
	return cmp.Or(below, next)
}

// crossing estimates the concurrency at which the margin is 0, from the two readings
// that are nearest to it. Latency is about linear in a power of the concurrency.
func (q Question) crossing(b bracket) float64 {
	const power, usualSlope = 0.7, 0.3
	valid := where(q.Readings, Reading.valid)
	slices.SortStableFunc(valid, func(a, b Reading) int { return cmp.Compare(math.Abs(q.Goal.Margin(a)), math.Abs(q.Goal.Margin(b))) })
	nearest := valid[0]
	aim := float64(nearest.Conc) * math.Exp(q.Goal.Margin(nearest)/usualSlope)
	pairs := [][2]Reading{{nearest, valid[min(1, len(valid)-1)]}}
	if b.low.valid() && b.high.valid() {
		pairs = append(pairs, [2]Reading{b.low, b.high})
	}
	for _, pair := range pairs {
		x0, x1 := math.Pow(float64(pair[0].Conc), power), math.Pow(float64(pair[1].Conc), power)
		y0, y1 := math.Exp(-q.Goal.Margin(pair[0])), math.Exp(-q.Goal.Margin(pair[1]))
		if (y1-y0)*(x1-x0) <= 0 { // one reading, or noise
			continue
		}
		aim = math.Pow(max(0, x0+(1-y0)*(x1-x0)/(y1-y0)), 1/power)
		if float64(b.low.Conc) <= aim && aim < float64(q.end(b)) {
			break
		}
	}
	if len(valid) > 1 && b.high.Conc == 0 && len(q.Readings) >= 3 && q.Goal.Margin(b.low) > 0.1 {
		return max(aim, 2*float64(b.low.Conc)) // latency that has levelled off gives no slope
	}
	return aim
}

// towardsPeak looks on either side of the best reading where throughput has stopped
// rising. Past saturation it may fall, though the limits still hold.
func (q Question) towardsPeak() int {
	const narrow = 1.06
	valid, best := where(q.Readings, Reading.valid), q.Goal.Best(q.Readings)
	i := slices.Index(valid, best)
	if i < 0 {
		return 0
	}
	falls := i+1 < len(valid) && q.Goal.Meets(valid[i+1]) && valid[i+1].Throughput < 0.97*best.Throughput
	if falls && ratio(valid[i+1].Conc, best.Conc) > narrow {
		return q.stepMidway(best.Conc, valid[i+1].Conc)
	}
	if i == 0 {
		if falls {
			return q.stepNear(float64(best.Conc)/2, 0, best.Conc)
		}
		return 0
	}
	gap := ratio(best.Conc, valid[i-1].Conc)
	if growth(valid[i-1], best) < healthyGrowth && (gap > 1.5 || falls && gap > narrow) {
		return q.stepMidway(valid[i-1].Conc, best.Conc)
	}
	return 0
}

// secondOpinion asks for a lower point where a ladder's only reading is its last.
// Alone, that could lie behind a cliff.
func (q Question) secondOpinion() int {
	valid := where(q.Readings, Reading.valid)
	if len(valid) > 1 {
		return 0
	}
	return q.stepNear(float64(valid[0].Conc)/2, 0, valid[0].Conc)
}

// cannotWin reports whether a rival has more than this ladder could give.
func (q Question) cannotWin() bool { return q.ceiling() < q.Goal.Best(q.Rivals).Throughput }

// ceiling is the most throughput that the ladder could give within the limits, or
// +Inf if too little is known.
func (q Question) ceiling() float64 {
	valid, b := where(q.Readings, Reading.valid), q.bracket()
	if len(valid) < 2 {
		return math.Inf(1)
	}
	last := min(q.end(b), q.top())
	var ceiling float64
	for i, r := range valid {
		next := last
		if i+1 < len(valid) {
			next = min(last, valid[i+1].Conc)
		}
		switch {
		case i+1 < len(valid) && growth(r, valid[i+1]) >= healthyGrowth && r.Conc < last:
			ceiling = max(ceiling, valid[i+1].Throughput)
		case i == 0 && r.Conc > q.Steps[0] && growth(r, valid[1]) < healthyGrowth:
			return math.Inf(1) // both may lie behind a cliff
		case i == 0 || r.Conc <= last && q.Goal.Meets(r):
			ceiling = max(ceiling, r.Throughput*max(1, ratio(next, r.Conc)))
		}
	}
	return ceiling
}
