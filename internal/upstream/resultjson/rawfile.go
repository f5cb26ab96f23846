package resultjson

import (
	"fmt"
	"math"
	"path"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/pyjson"
)

// Raw is our load generator's account of one point.
type Raw struct {
	Date                      time.Time
	Backend, Model, Tokenizer string
	BestOf, Planned, Warmups  int
	// Metadata are the user's own keys.
	Metadata ordered.Object
	// Rate is 0 in a closed loop, and Concurrency is 0 with no cap.
	Rate, Burstiness float64
	Concurrency      int
	// Duration is 0 if nothing was measured. StartUnix is in seconds since 1970.
	StartUnix float64
	Duration  time.Duration
	Figures   Figures
	Check     model.Check
	// Findings and Prompts are written as encoding/json sees them. The keys of
	// Findings, which include those of Check, stand at the top level.
	Findings, Prompts any
	MethodVersion     int
	GoodputMS         map[string]float64
	// Costs keep their names in the raw file and in the record.
	Costs model.Metrics
	// Diagnosis may be nil.
	Diagnosis *model.Diagnosis
}

// DateFormat is the form of the date in a raw file, and in its name.
const DateFormat = "20060102-150405"

// Object returns the raw file: upstream's keys in upstream's order, and then ours.
func (r Raw) Object() (ordered.Object, error) {
	var o, findings ordered.Object
	if err := ordered.Convert(r.Findings, &findings); err != nil {
		return nil, err
	}
	setAll := func(members ordered.Object) {
		for _, m := range members {
			o.Set(m.Key, m.Value)
		}
	}
	o.Set("date", r.Date.Format(DateFormat))
	o.Set("backend", r.Backend)
	o.Set("model_id", r.Model)
	o.Set("tokenizer_id", r.Tokenizer)
	o.Set("best_of", r.BestOf)
	o.Set("num_prompts", r.Planned)
	// The user's keys must not be mistaken for the load generator's.
	setAll(r.Metadata.Without("reasons", "notes", "resent", "simulated", "served_models", "intervals"))
	o.Set("request_rate", "inf")
	if r.Rate > 0 {
		o.Set("request_rate", r.Rate)
	}
	o.Set("burstiness", r.Burstiness)
	o.Set("max_concurrency", nil)
	if r.Concurrency > 0 {
		o.Set("max_concurrency", r.Concurrency)
	}
	if seconds := r.Duration.Seconds(); seconds > 0 {
		o.Set("duration", seconds)
		o.Set("benchmark_start_time_unix", r.StartUnix)
		o.Set("benchmark_end_time_unix", r.StartUnix+seconds)
	}
	setAll(r.Figures.Object())
	setAll(findings)
	o.Set("method_version", r.MethodVersion)
	o.Set("num_warmups", r.Warmups)
	o.Set("workload", r.Prompts)
	if len(r.GoodputMS) > 0 {
		o.Set("goodput_limits", r.GoodputMS)
	}
	if r.Diagnosis != nil {
		o.Set("diagnosis", r.Diagnosis)
	}
	for _, name := range r.Costs.Names() {
		o.Set(name, r.Costs[name])
	}
	return o, nil
}

// Encode writes the raw file, on one line as upstream's client does.
func (r Raw) Encode() ([]byte, error) {
	o, err := r.Object()
	if err != nil {
		return nil, err
	}
	return pyjson.Style{}.Marshal(o)
}

// Point derives the record by the same rules as [FromRaw].
func (r Raw) Point(id model.Identity) (model.Point, error) {
	var findings ordered.Object
	if err := ordered.Convert(r.Findings, &findings); err != nil {
		return model.Point{Identity: id}, err
	}
	numbers := append(r.Figures.Object(), findings.Only(model.Attainment, fromDueKey, billedKey)...)
	numbers.Set("num_prompts", r.Planned)
	numbers.Set("method_version", r.MethodVersion)
	if r.Duration > 0 {
		numbers.Set("duration", r.Duration.Seconds())
	}
	check := r.Check
	check.Reasons = slices.Clone(check.Reasons)
	point, err := derivePoint(id, check, numbers)
	point.Diagnosis = r.Diagnosis
	for name, cost := range r.Costs {
		point.Metrics.Set(name, cost)
	}
	return point, err
}

// RawFileName returns the name that upstream's client gives a raw file. A rate or a
// concurrency of zero means no limit.
func RawFileName(backend string, rate float64, concurrency int, model, date string) string {
	rateText, limit := []byte("inf"), ""
	if rate > 0 && !math.IsInf(rate, 1) {
		rateText, _ = pyjson.Style{}.Marshal(rate) // it is finite
	}
	if concurrency > 0 {
		limit = fmt.Sprintf("-concurrency%d", concurrency)
	}
	return fmt.Sprintf("%s-%sqps%s-%s-%s.json", backend, rateText, limit, path.Base(model), date)
}
