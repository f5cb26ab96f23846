package workload

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/model"
)

// This file has the points of a [Fixed] workload that may take several
// measurements: an open loop that proves too short, and a search. Each keeps only
// its last, so that what a worker saw of the engine belongs to the record.

// measureWith prepares and runs another spec, with prompts that no cache has seen.
func measureWith(ctx context.Context, t Target, spec load.Spec, o Options, salt string) (*FixedMeasurement, error) {
	o.Salt += salt
	plan, err := (&Fixed{Spec: spec}).Prepare(ctx, o)
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	return runFixed(ctx, t, plan)
}

func runFixed(ctx context.Context, t Target, plan Plan) (*FixedMeasurement, error) {
	m, err := plan.Run(ctx, t)
	if err != nil {
		return nil, err
	}
	return m.(*FixedMeasurement), nil
}

// needsLonger reports whether an open loop that we sized should be measured again.
// A load that has risen since is reason enough only while it cannot be judged.
func (p fixedPlan) needsLonger(m *load.Measurement) bool {
	sizing := p.workload.Sizing
	if sizing == (load.Sizing{}) || m.Interrupted || m.Verdict == model.Failed || sizing.Duration >= load.LongestSized {
		return false
	}
	short := m.AmpleDuration > m.Spec.TimeOf(float64(m.Planned))
	return short && (!p.options.lengthened || m.TooShort())
}

// runLonger measures an open loop again, for as long as its replies call for.
func (p fixedPlan) runLonger(ctx context.Context, t Target, short *load.Measurement) (Measurement, error) {
	spec, o := p.workload.SizedBy(short), p.options
	spec.Warmups, o.lengthened = 0, true
	m, err := measureWith(ctx, t, spec.AtRate(spec.Rate), o, "-longer")
	if err != nil {
		return nil, err
	}
	m.Notes = append(m.Notes, model.Reason{
		Code:    "measured-again",
		Message: fmt.Sprintf("%s of requests were too few for replies this long, so more were sent", numeral.Seconds(float64(short.Planned)/spec.Rate)),
	})
	return m, nil
}

// A searchPlan holds the plan of its first try.
type searchPlan struct {
	Plan
	spec    load.Spec
	options Options
}

func (f *Fixed) prepareSearch(ctx context.Context, o Options) (Plan, error) {
	first, _ := NewSearch(f.Spec).Next()
	plan, err := (&Fixed{Spec: tryAt(f.Spec, first)}).Prepare(ctx, o)
	if err != nil {
		return nil, err
	}
	return searchPlan{plan, f.Spec, o}, nil
}

// tryAt returns the spec of one try of a search. A closed loop keeps the requests
// that the spec has for each unit of its concurrency.
func tryAt(spec load.Spec, value float64) load.Spec {
	spec.Search, spec.StopWithin = false, 0
	if spec.Rate > 0 {
		return spec.AtRate(value)
	}
	scale := func(n int) int { return (n*int(value) + spec.Concurrency - 1) / spec.Concurrency }
	spec.Count, spec.Warmups, spec.Concurrency = scale(spec.Count), scale(spec.Warmups), int(value)
	return spec
}

// Run ends with a try of the highest load that passed, which must then pass again.
// If none did, the measurement is that of the last try.
func (p searchPlan) Run(ctx context.Context, t Target) (Measurement, error) {
	search, spec := NewSearch(p.spec), p.spec
	if search.Varied == RequestRate {
		spec.Warmups = 0 // the first try has had them
	}
	tried, _ := search.Next()
	m, err := runFixed(ctx, t, p.Plan)
	for tries := 1; err == nil; tries++ {
		search.Observe(m.Measurement)
		next, more := search.Next()
		if !more && (!search.Finished || search.Highest == 0 || search.Highest == tried) {
			m.noteSearch(search)
			return m, nil
		}
		tried = search.Highest
		if more {
			tried = next
		}
		m, err = measureWith(ctx, t, tryAt(spec.SizedBy(m.Measurement), tried), p.options, fmt.Sprint("-try", tries))
	}
	return nil, err
}

func (m *FixedMeasurement) noteSearch(s *Search) {
	m.search = s
	outcome := model.Reason{Code: "search", Message: s.String()}
	if s.Suspect && m.Verdict == model.Valid {
		m.Mark(model.Suspect, outcome)
	} else {
		m.Notes = append(m.Notes, outcome)
	}
}

// addSearch moves a search's record to the load that it found.
func (m *FixedMeasurement) addSearch(record *model.Point) {
	if m.search == nil {
		return
	}
	record.Rate, record.Conc = m.Spec.Rate, m.Spec.Concurrency
	record.Metrics.Set(model.Searched, 1)
	if m.search.Varied == RequestRate && m.search.Missed > 0 {
		record.Metrics.Set(model.MissedRate, m.search.Missed)
	}
}

// shortenedOpenLoop sends for a fifth of the time, or as long as it takes to judge its queue.
func (f *Fixed) shortenedOpenLoop() Workload {
	short := f.Spec
	planned := cmp.Or(f.Duration, f.Sizing.Duration, f.TimeOf(float64(f.Count)))
	short.Duration, short.Warmups = 0, (f.Warmups+1)/2
	short.Sizing = load.Sizing{Duration: planned / 5, Fewest: metrics.FewestOpen}
	return &Fixed{Spec: short.AtRate(f.Rate)}
}

// addLoad adds the flags that say how requests arrive, and what they should meet.
func (c *commandLine) addLoad(s load.Spec) {
	c.addUnlessZero("--max-concurrency", s.Concurrency)
	c.addUnlessZero("--request-rate", s.Rate)
	c.addUnlessZero("--burstiness", s.Burstiness)
	c.addUnlessZero("--duration", s.Duration.Seconds())
	switch {
	case !s.Search:
		c.addUnlessZero("--num-prompts", s.PromptCount())
		c.add("--num-warmups", s.Warmups)
	case s.Sizing != load.Sizing{}:
		c.add("--duration", s.Sizing.Duration.Seconds())
	case s.Rate > 0:
		c.addUnlessZero("--num-prompts", s.PromptCount())
	}
	if len(s.Report.GoodputMS) > 0 {
		*c = append(*c, "--goodput")
	}
	for _, family := range slices.Sorted(maps.Keys(s.Report.GoodputMS)) {
		*c = append(*c, fmt.Sprintf("%s:%v", family, s.Report.GoodputMS[family]))
	}
	c.addUnlessZero("--attainment", s.Attainment)
	c.add("--search", s.Search)
}
