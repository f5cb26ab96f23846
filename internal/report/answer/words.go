package answer

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/report/metric"
)

// sourceInWords names the figure that a ranking's metric follows from.
func sourceInWords(y metric.Metric) string {
	if y.Kind == metric.Texts {
		return "a count of texts"
	}
	if y.Measured() {
		return "measured power"
	}
	return "a known " + y.Tokens + " throughput over all its GPUs"
}

// Heading says what was asked.
func (r Ranking) Heading() string {
	text, q := r.Model+", "+r.Sequence, r.Question
	if !r.Workload.IsUpstreams() {
		text = r.Model + ", " + cmp.Or(r.WorkloadTitle, r.Workload.Title())
	}
	if q.Interactivity > 0 {
		text += fmt.Sprintf(", at %g tok/s/user or more (%s)", q.Interactivity, q.Percentile)
	}
	if q.MaxTTFT > 0 {
		text += fmt.Sprintf(", TTFT within %g s (%s)", q.MaxTTFT, q.Percentile)
	}
	if q.MaxLatency > 0 {
		text += fmt.Sprintf(", latency within %g s (%s)", q.MaxLatency, q.Percentile)
	}
	return text
}

// describe gives every part of a completed question, in one sentence.
func (q Question) describe() string {
	parts := []string{fmt.Sprintf("by %s, counting %s tokens, at %s prices", q.By, q.Tokens, q.Tier)}
	add := func(value float64, format string) {
		if value > 0 {
			parts = append(parts, fmt.Sprintf(format, strconv.FormatFloat(value, 'f', -1, 64)))
		}
	}
	add(q.Interactivity, "%s tok/s/user or more ("+q.Percentile+")")
	add(q.MaxTTFT, "TTFT within %s s ("+q.Percentile+")")
	add(q.MaxLatency, "latency within %s s ("+q.Percentile+")")
	add(q.Demand, "a demand of %s tok/s")
	add(q.Users, "%s users at once")
	add(q.Megawatts, "a budget of %s MW")
	add(q.MaxCost, "a cap of $%s a million tokens")
	if q.Measured {
		parts = append(parts, "measured points only")
	}
	return "Asked: " + strings.Join(parts, "; ") + "."
}

func (r Ranking) verdict() string {
	if len(r.Ranked) == 0 {
		return "No curve can be ranked."
	}
	first := r.Ranked[0]
	lead := first.Lead
	if lead == nil {
		return first.Name + " is the only curve ranked."
	}
	if rival, rates := r.rateDoubt(); rates != "" {
		return fmt.Sprintf("%s is first, but it is too close to call: %s was not measured %s, and may be ahead there.", first.Name, rival.Name, rates)
	}
	if lead.Margin == 0 && r.Question.byBill() {
		return fmt.Sprintf("%s has the same bill as %s, and is first by its cost for each token.", first.Name, r.Ranked[1].Name)
	}
	text := fmt.Sprintf("%s leads %s by %.1f%%, which", first.Name, r.Ranked[1].Name, 100*lead.Margin)
	switch {
	case !lead.BeyondNoise && lead.OneBoot:
		return text + " one boot cannot tell from noise."
	case !lead.BeyondNoise && r.Question.byBill() && first.RankInterval[1] > first.RankValue:
		return fmt.Sprintf("%s is too close to call: within its noise, it may need more replicas, for $%s a month.", text, numeral.Amount(first.RankInterval[1]))
	case !lead.BeyondNoise && r.Ranked[1].AtWideGap():
		return fmt.Sprintf("%s is too close to call: the second has no point near %g tok/s/user, and may be ahead there.", text, r.Question.Interactivity)
	case !lead.BeyondNoise:
		return fmt.Sprintf("%s is within the noise of %.1f%%: too close to call.", text, 100*lead.Noise)
	}
	switch {
	case lead.OneBoot:
		text += " is far beyond the usual noise between boots."
	case lead.Noise > 0:
		text += fmt.Sprintf(" is beyond the noise of %.1f%%.", 100*lead.Noise)
	default: // a bill of few replicas may have none
		text += " is beyond the noise."
	}
	if rival, found := r.closestRival(); found {
		return fmt.Sprintf("%s But %s is less well known, and may be ahead.", text, rival.Name)
	}
	return text
}

// closestRival returns the contender that could be furthest ahead of the first entry.
func (r Ranking) closestRival() (rival Entry, found bool) {
	most := 0.0
	for _, e := range r.Ranked[1:] {
		lead := r.lead(r.Ranked[0], e)
		reach := math.Log1p(lead.Noise) - math.Log1p(lead.Margin)
		if reach > most {
			rival, found, most = e, true, reach
		}
	}
	return rival, found
}

// settle names the measurement that removes the most doubt about the winner.
func (r Ranking) settle() string {
	if len(r.Ranked) < 2 {
		return ""
	}
	if rival, rates := r.rateDoubt(); rates != "" {
		return fmt.Sprintf("To settle it, measure %s (%s) at rates %s, or search for the highest rate of each.", rival.Name, rival.Point.Parallelism, rates)
	}
	first := r.Ranked[0]
	rival, found := r.closestRival()
	if !found && (first.Lead.BeyondNoise || !first.Lead.OneBoot) {
		return ""
	}
	if !found {
		return repeatAdvice(first, r.Ranked[1])
	}
	vaguest := first
	worse, _ := r.doubts(first)
	_, better := r.doubts(rival)
	if rival.Gap != nil && (better > worse || first.Gap == nil) {
		vaguest = rival
	}
	if vaguest.Gap == nil {
		return repeatAdvice(first, rival)
	}
	return fmt.Sprintf("To settle it, measure %s at %g tok/s/user, since it has no point between %.1f and %.1f: try %s.",
		vaguest.Name, r.Question.Interactivity, vaguest.Gap.From, vaguest.Gap.To, vaguest.Gap.Measure)
}

func repeatAdvice(a, b Entry) string {
	point := func(e Entry) string {
		if e.Point.Rate > 0 {
			return fmt.Sprintf("%s (%s, %s)", e.Name, e.Point.Parallelism, e.Point.Load())
		}
		return fmt.Sprintf("%s (%s, concurrency %d)", e.Name, e.Point.Parallelism, e.Point.Conc)
	}
	return fmt.Sprintf("To settle it, measure %s and %s on more boots, as `run --repeat 3` does.", point(a), point(b))
}
