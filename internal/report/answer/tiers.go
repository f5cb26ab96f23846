package answer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
)

// A TierRow is a row of upstream's TCO feed: the output of an accelerator at one
// interactivity, on the frontier of all its real curves.
type TierRow struct {
	Hardware string  `json:"hardware"`
	Workload string  `json:"workload"`
	Tier     float64 `json:"tier"`
	// Output is that of the slowest point if Boundary is clamped_low, and 0 if it
	// is unreachable. A disaggregated point counts only its decode GPUs.
	Output       float64 `json:"output_tput_per_gpu"`
	Boundary     string  `json:"boundary"`
	Interpolated bool    `json:"is_interpolated"`
	Points       int     `json:"frontier_points"`
	Slowest      float64 `json:"frontier_min_interactivity"`
	Fastest      float64 `json:"frontier_max_interactivity"`
	LatestDate   string  `json:"latest_date"`
	OldestDate   string  `json:"oldest_frontier_date"`
	Evidence     *Dates  `json:"evidence_date"`

	// OutputOverAll is ours: the same, from the frontier of output over all GPUs.
	OutputOverAll float64 `json:"output_tput_per_total_gpu"`
	// WideGap is set if Output is a guess between two points that are far apart, and
	// FailedEval if it rests on a point that failed an eval. A ranking takes neither.
	WideGap    bool `json:"wide_gap,omitempty"`
	FailedEval bool `json:"failed_eval,omitempty"`
	// DateAssumed is set if the date of a point on the frontier is a guess.
	DateAssumed bool `json:"date_assumed,omitempty"`
}

// Dates are the first and last days on which a figure's points were measured.
type Dates struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// The boundaries of a tier.
const (
	inRange     = "interpolated"
	clampedLow  = "clamped_low"
	unreachable = "unreachable"
)

// WorkloadName writes fixed lengths as the TCO feed does: 8192x1024.
func WorkloadName(w model.Workload) string { return fmt.Sprintf("%dx%d", w.ISL, w.OSL) }

func thousandths(v float64) float64 { return math.Round(1000*v) / 1000 }

// Tiers returns a row for each workload, accelerator and tier, in that order.
func Tiers(ctx context.Context, r *store.Reader, q store.Query, workloads []model.Workload, tiers []float64) ([]TierRow, error) {
	evals, err := evalsOf(ctx, r, q)
	if err != nil {
		return nil, err
	}
	rows := []TierRow{}
	for _, w := range workloads {
		q.Sequence = w.Sequence()
		curves, err := r.Latest(ctx, q)
		if err != nil {
			return nil, err
		}
		chips := map[string][]store.Entry{}
		for _, c := range curves {
			if !c.Simulated {
				chips[c.Hardware] = append(chips[c.Hardware], c.Points...)
			}
		}
		for _, chip := range slices.Sorted(maps.Keys(chips)) {
			rows = append(rows, tierRows(TierRow{Hardware: chip, Workload: WorkloadName(w)}, store.Curve{Points: chips[chip]}, evals, tiers)...)
		}
	}
	return rows, nil
}

func tierRows(row TierRow, c store.Curve, evals []store.Eval, tiers []float64) (rows []TierRow) {
	x := metric.UsualXAxis(model.Workload{})
	// These keys are built in.
	perRole, _ := metric.ByKey("outputTputPerGpu")
	overAll, _ := metric.ByKey("outputTputPerGpuAllGpus")
	front, whole := metric.NewFrontier(c.Members(), x, perRole, hardware.Table{}), metric.NewFrontier(c.Members(), x, overAll, hardware.Table{})
	if len(front.Places) == 0 {
		return nil
	}
	date := func(p curve.Place) string { return c.Points[p.Index].Run.Date }
	failed := func(p curve.Place) bool {
		_, found := failedEval(c.Points[p.Index], evals)
		return found
	}
	row.Points, row.Slowest, row.Fastest = len(front.Places), thousandths(front.Range()[0]), thousandths(front.Range()[1])
	for _, p := range front.Places {
		row.LatestDate, row.OldestDate = max(row.LatestDate, date(p)), min(cmp.Or(row.OldestDate, date(p)), date(p))
		row.DateAssumed = row.DateAssumed || c.Points[p.Index].Run.DateAssumed
	}
	for _, tier := range tiers {
		row, at := row, front.SplineAt(tier)
		row.Tier, row.Boundary, row.Interpolated = tier, inRange, at.Basis == metric.Interpolated
		if at.Basis == metric.AboveRange {
			row.Boundary = unreachable
		} else {
			row.Output = thousandths(at.Figures[perRole.Source()])
			row.WideGap = curve.WideGap(at.Low, at.High)
			row.FailedEval = failed(at.Low) || failed(at.High)
			row.Evidence = &Dates{min(date(at.Low), date(at.High)), max(date(at.Low), date(at.High))}
		}
		if at.Basis == metric.BelowRange {
			row.Boundary = clampedLow
		}
		if len(whole.Places) > 0 && tier <= whole.Range()[1] {
			row.OutputOverAll = thousandths(whole.SplineAt(tier).Figures[overAll.Source()])
		}
		rows = append(rows, row)
	}
	return rows
}

// Weights blend the rows of the TCO feed into one score for each accelerator.
type Weights struct {
	// Tiers and Workloads each add up to 1.
	Tiers     []float64 `json:"weights"`
	Workloads []float64 `json:"workload_weights"`
	// Alpha is the worth of an input token, in output tokens.
	Alpha float64 `json:"alpha"`
}

// A TierScore is an accelerator's output over all tiers and workloads.
type TierScore struct {
	Hardware string `json:"hardware"`
	// Score is the weighted mean, over the workloads that were measured, of
	// output × (1 + alpha × ISL / OSL).
	Score       float64             `json:"score"`
	ByWorkload  map[string]*float64 `json:"workload_scores"`
	Covered     int                 `json:"workloads_covered"`
	Unreachable int                 `json:"unreachable_tiers"`
	Clamped     int                 `json:"clamped_tiers"`
	LatestDate  string              `json:"latest_date"`
	OldestDate  string              `json:"oldest_frontier_date"`
	DateAssumed bool                `json:"date_assumed,omitempty"`
}

// Scores blends the rows that [Tiers] gave for these workloads.
func (w Weights) Scores(rows []TierRow, workloads []model.Workload) []TierScore {
	chips := map[string]map[string][]TierRow{}
	for group := range slices.Chunk(rows, len(w.Tiers)) {
		if chips[group[0].Hardware] == nil {
			chips[group[0].Hardware] = map[string][]TierRow{}
		}
		chips[group[0].Hardware][group[0].Workload] = group
	}
	scores := []TierScore{}
	for _, chip := range slices.Sorted(maps.Keys(chips)) {
		s, weight := TierScore{Hardware: chip, ByWorkload: map[string]*float64{}}, 0.0
		for i, workload := range workloads {
			name := WorkloadName(workload)
			s.ByWorkload[name] = nil
			if chips[chip][name] == nil {
				continue
			}
			output := s.add(chips[chip][name], w.Tiers)
			s.ByWorkload[name] = new(thousandths(output))
			s.Score += w.Workloads[i] * output * (1 + w.Alpha*float64(workload.ISL)/float64(workload.OSL))
			weight += w.Workloads[i]
		}
		if weight > 0 {
			s.Score = thousandths(s.Score / weight)
		}
		scores = append(scores, s)
	}
	return scores
}

// add counts in the rows of one workload, and returns their weighted output.
func (s *TierScore) add(rows []TierRow, weights []float64) (output float64) {
	s.Covered++
	s.LatestDate, s.OldestDate = max(s.LatestDate, rows[0].LatestDate), min(cmp.Or(s.OldestDate, rows[0].OldestDate), rows[0].OldestDate)
	s.DateAssumed = s.DateAssumed || rows[0].DateAssumed
	for i, row := range rows {
		output += weights[i] * row.Output
		switch row.Boundary {
		case unreachable:
			s.Unreachable++
		case clampedLow:
			s.Clamped++
		}
	}
	return output
}
