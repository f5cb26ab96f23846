package experiment

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/experiment/infer"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/search"
)

// A Goal says what makes a point the best. A limit of 0 is none.
type Goal struct {
	// Maximize names a metric of package trial.
	Maximize string `json:"maximize"`
	// Interactivity is in tokens a second for each user, and MaxTTFT in seconds.
	Interactivity float64 `json:"interactivity,omitempty"`
	MaxTTFT       float64 `json:"max_ttft,omitempty"`
	// Percentile is that of both limits, as in "median" or "p90".
	Percentile string `json:"percentile"`
}

func (g *Goal) metric() trial.Metric {
	if g == nil {
		return trial.Throughput
	}
	return trial.MetricNamed(g.Maximize)
}

// keys returns the records' names of the two figures that can be limited.
func (g *Goal) keys() (interactivity, ttft string) {
	percentile := "median"
	if g != nil {
		percentile = cmp.Or(g.Percentile, percentile)
	}
	return model.MetricName(percentile, model.Interactivity), model.MetricName(percentile, model.TTFT)
}

// read returns what the records of one cell give, of which any may be nil.
func (g *Goal) read(records []*model.Point) reading {
	if g.ranksRates() {
		return g.readRate(records)
	}
	p := records[0]
	if p == nil || p.Verdict != model.Valid || g != nil && !p.WithinLimits() {
		return reading{}
	}
	return g.readingOf(*p, p.Metrics[g.metric().Key])
}

func (g *Goal) readingOf(p model.Point, figure float64) reading {
	interactivity, ttft := g.keys()
	return reading{max(figure, 0), max(p.Metrics[interactivity], 0), max(p.Metrics[ttft], 0), p.Intervals[g.metric().Key]}
}

// judge gives a point that lacks a limited figure no figure at all.
func (g *Goal) judge(r reading) infer.Score {
	if g.Interactivity > 0 && r.interactivity == 0 || g.MaxTTFT > 0 && r.ttft == 0 {
		return infer.Score{}
	}
	return infer.Score{Figure: r.figure, Margin: g.Limits().Margin(search.Reading{Interactivity: r.interactivity, TTFT: r.ttft})}
}

// Limits returns those of the goal, or nil if there is no goal.
func (g *Goal) Limits() *search.Goal {
	if g == nil {
		return nil
	}
	return &search.Goal{Interactivity: g.Interactivity, MaxTTFT: g.MaxTTFT}
}

func (g *Goal) String() string {
	var limits []string
	if g.Interactivity > 0 {
		limits = append(limits, fmt.Sprintf("%g tok/s/user or more", g.Interactivity))
	}
	if g.MaxTTFT > 0 {
		limits = append(limits, fmt.Sprintf("a TTFT of %g s or less", g.MaxTTFT))
	}
	most := "the most " + g.metric().Unit
	if g.ranksRates() {
		most += " within the limits"
	}
	if limits == nil {
		return most
	}
	return fmt.Sprintf("%s at %s (%s)", most, strings.Join(limits, " and "), g.Percentile)
}
