package search

import (
	"cmp"
	"slices"
)

// A Contest is the ladders that compete for one answer.
type Contest struct {
	// Goal is nil in a search for the frontier.
	Goal    *Goal    `json:"goal,omitempty"`
	Ladders []Ladder `json:"ladders"`
}

// An Ask is a question of one ladder, by its indexes among the contests and in its contest.
type Ask struct {
	Contest, Ladder int
	Question        Question
}

// Run asks questions until all the contests are decided, or boot returns false.
// Each round has one question of each open contest. boot enters what it measures
// in the ladders, and may leave any of the questions for a later round.
func Run(contests []*Contest, boot func(round []Ask) (goOn bool, err error)) error {
	for {
		var round []Ask
		for i, c := range contests {
			if open := c.Open(); len(open) > 0 {
				round = append(round, Ask{i, open[0], c.Question(open[0])})
			}
		}
		if len(round) == 0 {
			return nil
		}
		goOn, err := boot(round)
		if err != nil || !goOn {
			return err
		}
	}
}

// Open returns the ladders that still need points. Those with the fewest GPUs come
// first: they cost least, and mostly give the most for each GPU.
func (c *Contest) Open() (open []int) {
	for i := range c.Ladders {
		if _, outclassed := c.outclassedBy(i); !outclassed && c.Question(i).Next() > 0 {
			open = append(open, i)
		}
	}
	slices.SortStableFunc(open, func(a, b int) int { return cmp.Compare(c.Ladders[a].GPUs, c.Ladders[b].GPUs) })
	return open
}

// Question returns that of ladder i, with all that is known now.
func (c *Contest) Question(i int) Question {
	q := Question{Goal: c.Goal, Ladder: c.Ladders[i]}
	for other, l := range c.Ladders {
		if other != i {
			q.Rivals = append(q.Rivals, where(l.Readings, Reading.valid)...)
		}
	}
	return q
}

// outclassedBy returns a ladder on fewer GPUs which shows that ladder i cannot win,
// so that i need not be booted. Spreading a model over more GPUs pays only until
// the limits, or the lack of memory, no longer hold the smaller one back.
func (c *Contest) outclassedBy(i int) (smaller int, found bool) {
	l := c.Ladders[i]
	if c.Goal == nil || l.Family == "" || len(l.Readings) > 0 {
		return 0, false
	}
	for j, other := range c.Ladders {
		if other.Family != l.Family || other.GPUs >= l.GPUs || !c.isSound(j) {
			continue
		}
		reachedTop := c.Goal.Best(other.Readings).Conc == other.top() && other.top() >= l.top()
		if reachedTop || c.isPastPeak(j) && ratio(l.top(), l.GPUs) <= ratio(other.top(), other.GPUs) {
			return j, true
		}
	}
	return 0, false
}

// isSound reports whether ladder i is finished, its throughput rose well at every
// step, and it kept no requests waiting, as it would for lack of KV cache.
func (c *Contest) isSound(i int) bool {
	const soundGrowth = 0.4
	readings := c.Ladders[i].Readings
	if len(readings) < 2 || len(where(readings, Reading.valid)) < len(readings) || c.Question(i).Next() > 0 {
		return false
	}
	for j := 1; j < len(readings); j++ {
		// Between near neighbours, noise would decide.
		if ratio(readings[j].Conc, readings[j-1].Conc) > 1.2 && growth(readings[j-1], readings[j]) < soundGrowth {
			return false
		}
	}
	const mostWaiting = 0.15
	return servedShare(readings[len(readings)-1]) >= (1-mostWaiting)*servedShare(readings[0])
}

// servedShare is in proportion to the share of a point's users who are getting tokens.
func servedShare(r Reading) float64 { return r.Throughput / (float64(r.Conc) * r.Interactivity) }

// isPastPeak reports whether ladder i has clearly lost to one of its family on fewer GPUs.
func (c *Contest) isPastPeak(i int) bool {
	const clearly = 1.05
	l, ceiling := c.Ladders[i], c.Question(i).ceiling()
	return slices.ContainsFunc(c.Ladders, func(other Ladder) bool {
		return other.Family == l.Family && other.GPUs < l.GPUs && c.Goal.Best(other.Readings).Throughput > clearly*ceiling
	})
}

func byThroughput(a, b Reading) int { return cmp.Compare(a.Throughput, b.Throughput) }
