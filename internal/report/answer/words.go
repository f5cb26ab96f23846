package answer

import (
	"fmt"

	"github.com/infersweep/infersweep/internal/report/metric"
)

// sourceInWords names the figure that a ranking's metric follows from.
func sourceInWords(y metric.Metric) string {
	if y.Measured() {
		return "measured power"
	}
	return "a known " + y.Tokens + " throughput over all its GPUs"
}

// Heading says what was asked.
func (r Ranking) Heading() string {
	text, q := r.Model+", "+r.Sequence, r.Question
	if q.Interactivity > 0 {
		text += fmt.Sprintf(", at %g tok/s/user or more (%s)", q.Interactivity, q.Percentile)
	}
	if q.MaxTTFT > 0 {
		text += fmt.Sprintf(", TTFT within %g s (%s)", q.MaxTTFT, q.Percentile)
	}
	return text
}

// Verdict names the winner, and says whether its lead is beyond the noise.
func (r Ranking) Verdict() string {
	if len(r.Ranked) == 0 {
		return "No curve can be ranked."
	}
	first := r.Ranked[0]
	if first.Lead == nil {
		return first.Name + " is the only curve ranked."
	}
	text := fmt.Sprintf("%s leads %s by %.1f%%, which is", first.Name, r.Ranked[1].Name, 100*first.Lead.Margin)
	if first.Lead.BeyondNoise {
		return fmt.Sprintf("%s beyond the noise of %.1f%%.", text, 100*first.Lead.Noise)
	}
	return fmt.Sprintf("%s within the noise of %.1f%%: too close to call.", text, 100*first.Lead.Noise)
}
