package model

// A Verdict says how far a point can be trusted.
type Verdict string

// The verdicts. A suspect point is drawn and marked, and left off frontiers.
// A failed point has no figures to draw, and makes a command exit 1.
const (
	Valid   Verdict = "valid"
	Suspect Verdict = "suspect"
	Failed  Verdict = "failed"
)

// A Reason is one ground for a verdict that is not valid, or a note.
type Reason struct {
	// Code is a stable name that programs may match on, such as "client-lag".
	Code    string `json:"code"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// An Interval is the low and the high end of a 95% confidence interval.
type Interval [2]float64

// A Check is the instrument's judgement of its own measurement. Its keys stand
// at the top level of both the raw file and the record.
type Check struct {
	Verdict Verdict  `json:"verdict"`
	Reasons []Reason `json:"reasons,omitempty"`
	// Notes are worth knowing, and leave the verdict as it is. None stands for an
	// error above 5% in a figure.
	Notes []Reason `json:"notes,omitempty"`
	// Simulated is set when the server was the simulated engine.
	Simulated bool `json:"simulated,omitempty"`
	// ServedModels are the names that the replies gave their model or, where they
	// gave none of their own, the one model that the server lists.
	ServedModels []string `json:"served_models,omitempty"`
	// Intervals is keyed by the name of a figure in the same file, and has that
	// figure's unit. A figure with too few samples has none.
	Intervals map[string]Interval `json:"intervals,omitempty"`
}

// Mark adds a reason, and lowers the verdict to v unless it is lower already.
func (c *Check) Mark(v Verdict, reason Reason) {
	if c.Verdict != Failed {
		c.Verdict = v
	}
	c.Reasons = append(c.Reasons, reason)
}

// EngineSilent is the code of a reason or note which says that the engine froze:
// it sent nothing to any request, for longer than its work explains.
const EngineSilent = "engine-silent"
