package answer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Ranking orders the curves of one model and workload. Its lists are never nil.
type Ranking struct {
	Subject
	// Question is as it was understood, with the usual choices filled in.
	Question Question       `json:"question"`
	X        metric.XAxis   `json:"x_axis"`
	Y        metric.Metric  `json:"y_axis"`
	Prices   hardware.Table `json:"prices"`
	// RankedBy names each entry's RankValue: the figure on the y axis or, where
	// that is a cost and there is a demand, the bill for it.
	RankedBy Quantity `json:"ranked_by"`
	// Verdict names the winner, and says how sure that is, and if it is over the cap
	// on cost or the budget of power. In a close call, Settle names the measurement that would help most.
	Verdict string `json:"verdict"`
	Settle  string `json:"settle,omitempty"`
	// Ranked has the best first. LeftOut has the curves that cannot be ranked.
	Ranked  []Entry `json:"ranked"`
	LeftOut []Entry `json:"left_out"`
	// APIs has the hosted APIs that meet the limits, the cheapest first. RentOrCall weighs
	// them against GPUs, and is empty if none was measured.
	APIs       []APIOffer `json:"apis"`
	RentOrCall string     `json:"rent_or_call,omitempty"`
	// Notes are sentences that a reader of this ranking should see.
	Notes []string `json:"notes"`
}

// A Quantity is the name and the unit of a figure.
type Quantity struct {
	Label string `json:"label"`
	Unit  string `json:"unit"`
}

// DetailedEntries is how many of the first entries are described at length.
const DetailedEntries = 3

// An Entry is one curve's answer.
type Entry struct {
	curve.Title
	// Rank counts from 1. An entry that is left out has a Reason instead, and has
	// the keys of an [Offer] only if the reason is above_range.
	Rank   int    `json:"rank,omitzero"`
	Reason Reason `json:"reason,omitzero"`
	// Lead is over the next entry.
	Lead *Lead `json:"lead,omitempty"`
	// Contender is set on the first entry, and on each that it does not lead by
	// more than the noise.
	Contender bool `json:"contender"`
	*Offer
}

// A Reason says why a curve is not ranked.
type Reason struct {
	// Code is above_range, over_ttft, over_limits, not_sustained, no_figure, no_price, no_power,
	// no_valid_points, failed_eval, rate_limited, simulated or real.
	Code    string `json:"code"`
	Message string `json:"message"`
}

// An Offer is what a curve gives at one interactivity, or at one point. What is unknown is absent.
type Offer struct {
	// Basis is measured or interpolated. Out of range, the figures are those of
	// the nearest point, and not of the target.
	Basis metric.Basis `json:"basis"`
	// Value is on the ranking's y axis, and Noise is its uncertainty, as the
	// logarithm of a ratio: 0.05 is about 5%.
	Value         float64 `json:"value"`
	Noise         float64 `json:"noise"`
	Interactivity float64 `json:"interactivity"`
	// Interval is Value, less and more its Noise. For a point that stands in for a
	// wide gap, it also holds what the gap may hide.
	Interval model.Interval `json:"interval"`
	// RankValue and RankInterval are of the ranking's RankedBy.
	RankValue    float64        `json:"rank_value"`
	RankInterval model.Interval `json:"rank_interval"`
	// Gap is set if the target lies between two points, and the slower is the better.
	Gap *Gap `json:"gap,omitempty"`
	// Range is the lowest and highest interactivity of the frontier.
	Range [2]float64 `json:"range"`
	Conc  int        `json:"conc"`
	// Throughput for each GPU, Cost and Energy count the question's tokens.
	Throughput float64 `json:"throughput,omitzero"`
	Cost       float64 `json:"cost,omitzero"`
	Energy     float64 `json:"energy,omitzero"`
	// The keys from here to Values are of workloads by rate, embeddings and rerank.

	RatePerGPU float64 `json:"request_rate_per_gpu,omitzero"`
	// MissedRate is the deployment's lowest rate that was not within the limits.
	MissedRate  float64 `json:"missed_request_rate,omitzero"`
	TextsPerGPU float64 `json:"item_tput_per_gpu,omitzero"`
	// RequestCost is in dollars for a thousand requests.
	RequestCost float64 `json:"cost_per_1k_requests,omitzero"`

	// Values has every metric, by key.
	Values map[string]float64 `json:"values"`
	// Point is the one to launch. Where the figures are interpolated, it is the
	// faster neighbour, which meets the limits, and Slower is the other.
	Point  Measurement  `json:"point"`
	Slower *Measurement `json:"slower_point,omitempty"`
	Evals  []Eval       `json:"evals"`

	// Capacity meets the demand at these figures. Where they are interpolated,
	// PointCapacity meets it with copies of Point, as that was measured.
	Capacity      *Capacity `json:"capacity,omitempty"`
	PointCapacity *Capacity `json:"point_capacity,omitempty"`
	Fleet         *Fleet    `json:"fleet,omitempty"`
	// FastestWithinCost is the highest interactivity within the question's MaxCost.
	FastestWithinCost float64 `json:"fastest_within_cost,omitzero"`

	point   store.Entry
	figures metric.Figures
	oneBoot bool
	// anyBoot is the widest that RankInterval may be, given oneBoot.
	anyBoot model.Interval
}

// AtWideGap reports whether the offer is a measured point that stands in for a wide gap.
func (o *Offer) AtWideGap() bool { return o.Gap != nil && o.Slower == nil }

// A Gap is a stretch of interactivity in which a curve has no point.
type Gap struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
	// Measure says which point would fill it at the target.
	Measure string `json:"measure"`
}

// A Measurement is a point as a ranking gives it.
type Measurement struct {
	ID            int64              `json:"id,string"`
	RunID         int64              `json:"run_id,string"`
	Date          string             `json:"date"`
	DateAssumed   bool               `json:"date_assumed,omitempty"`
	Standing      runfolder.Standing `json:"standing"`
	ConfigKey     string             `json:"config_key,omitempty"`
	Image         *string            `json:"image"`
	Parallelism   string             `json:"parallelism"`
	GPUs          int                `json:"num_gpus"`
	Conc          int                `json:"conc"`
	Rate          float64            `json:"request_rate,omitzero"`
	Attainment    float64            `json:"goodput_attainment,omitzero"`
	Latency       float64            `json:"e2el,omitzero"`
	Interactivity float64            `json:"interactivity"`
	TTFT          float64            `json:"ttft,omitzero"`
	Value         float64            `json:"value,omitzero"`
	Commands      []curve.Command    `json:"commands"`
	Notes         []model.Reason     `json:"notes,omitempty"`
}

// Load returns the point's place along its curve.
func (m Measurement) Load() model.Load { return model.Load{Rate: m.Rate, Conc: m.Conc} }

// Best ranks the latest curves in scope. Throughput is always over all GPUs.
func Best(ctx context.Context, r *store.Reader, scope Scope, q Question, prices hardware.Table) (Ranking, error) {
	scope.byRate = q.By == string(metric.Rate) && !q.Adapt
	sub, err := scope.subject(ctx, r)
	if err := cmp.Or(err, CheckPrices(ctx, r, prices)); err != nil {
		return Ranking{}, err
	}
	curves, err := r.Latest(ctx, scope.query(sub))
	if err != nil {
		return Ranking{}, err
	}
	evals, err := evalsOf(ctx, r, scope.query(sub))
	if err != nil {
		return Ranking{}, err
	}
	curves = scope.narrow(curves)
	passed, emptied, reduced := withoutFailedEvals(curves, evals)
	passed, err = withFailedPoints(ctx, r, passed)
	if err != nil {
		return Ranking{}, err
	}
	ranking, err := Rank(sub, passed, q, prices)
	if err != nil {
		return Ranking{}, err
	}
	for _, c := range emptied {
		ranking.LeftOut = append(ranking.LeftOut, Entry{Title: c.Title(severalModels(curves)), Reason: Reason{"failed_eval", "it failed an eval: " + c.eval.String()}})
	}
	for _, c := range reduced {
		ranking.Notes = append(ranking.Notes, fmt.Sprintf("%s is ranked without the points that failed an eval: %s.", c.Name(), c.eval))
	}
	for _, e := range ranking.Ranked {
		e.Evals = scoresFor(e.point, evals)
		if note := evalNote(e); e.Contender && note != "" {
			ranking.Notes = append(ranking.Notes, note)
		}
	}
	return ranking, err
}

// Rank ranks curves of one subject, and leaves their evals empty. If the question
// names no order and no curve has a price, it ranks by throughput.
func Rank(sub Subject, curves []store.Curve, q Question, prices hardware.Table) (Ranking, error) {
	if len(curves) > 0 {
		sub.Workload = curves[0].Workload
	}
	r, err := rank(sub, curves, q, prices)
	unpriced := slices.ContainsFunc(r.LeftOut, func(e Entry) bool { return e.Reason.Code == noPrice })
	if q.By != "" || !unpriced || len(r.Ranked) > 0 || slices.ContainsFunc(r.LeftOut, func(e Entry) bool { return e.Offer != nil }) {
		return r, err
	}
	q.By = string(metric.Throughput)
	r, err = rank(sub, curves, q, prices)
	r.Notes = append(r.Notes, "The table has no price for these accelerators, so they are ranked by throughput. Give your own prices to rank by cost.")
	return r, err
}

const noPrice = "no_price"

func rank(sub Subject, curves []store.Curve, q Question, prices hardware.Table) (Ranking, error) {
	if err := q.fit(sub.Workload); err != nil {
		return Ranking{}, err
	}
	if err := q.complete(); err != nil {
		return Ranking{}, err
	}
	x, err := metric.NewXAxis(metric.Interactivity, q.Percentile, sub.Workload)
	if err != nil {
		return Ranking{}, QuestionError{err}
	}
	q.Percentile = x.Percentile
	q.Simulated = q.Simulated || len(curves) > 0 && !slices.ContainsFunc(curves, func(c store.Curve) bool { return !c.Simulated })
	r := Ranking{Subject: sub, Question: q, X: x, Y: q.metric(metric.Kind(q.By)), Prices: prices, Ranked: []Entry{}, LeftOut: []Entry{}, APIs: []APIOffer{}, Notes: curveNotes(curves)}
	r.RankedBy = Quantity{r.Y.Label, r.Y.Unit}
	if q.byBill() {
		r.RankedBy = Quantity{"Bill for the demand, " + q.Tier, "$/month"}
	}
	r.Asked = strings.TrimSpace(r.Asked + " " + q.describe())
	hosted := slices.DeleteFunc(slices.Clone(curves), func(c store.Curve) bool { return !c.PaidByToken })
	onGPUs := slices.DeleteFunc(slices.Clone(curves), func(c store.Curve) bool { return c.PaidByToken })
	for _, c := range onGPUs {
		e := Entry{Title: c.Title(severalModels(curves))}
		e.Offer, e.Reason = r.offer(c)
		if e.Reason.Code == "" {
			r.Ranked = append(r.Ranked, e)
		} else {
			r.LeftOut = append(r.LeftOut, e)
		}
	}
	slices.SortStableFunc(r.Ranked, func(a, b Entry) int { return r.compareOffers(a.Offer, b.Offer) })
	for i, e := range r.Ranked {
		r.Ranked[i].Contender = !r.lead(r.Ranked[0], e).exceedsNoise()
		r.Ranked[i].Rank = i + 1
		if i+1 < len(r.Ranked) {
			r.Ranked[i].Lead = r.lead(e, r.Ranked[i+1])
		}
	}
	r.Verdict = strings.Join(append([]string{r.verdict()}, r.againstBudgets()...), " ")
	r.Settle = r.settle()
	r.addAPIs(hosted, onGPUs, severalModels(curves))
	r.addNotes()
	r.Notes = append(r.Notes, r.rateNotes()...)
	return r, nil
}

// usualRanking has no entries. It serves to find each curve's usual offer, for a workload
// that is not read at an interactivity.
func usualRanking(sub Subject, x metric.XAxis, prices hardware.Table) Ranking {
	return Ranking{Subject: sub, Question: Question{Tokens: metric.Total, Tier: hardware.Tiers[0]}, X: x, Y: usualOrder(sub.Workload), Prices: prices}
}

func (r Ranking) lackingInTable(c store.Curve) Reason {
	if r.Y.Kind == metric.Cost {
		return Reason{noPrice, fmt.Sprintf("the table has no %s price for %s", r.Y.Tier, c.Hardware)}
	}
	return Reason{"no_power", "the table has no power for " + c.Hardware}
}

// eligible returns the points of c that may be ranked, or why there are none.
func (r Ranking) eligible(c store.Curve) ([]store.Entry, Reason) {
	ttft, limit := r.X.In(metric.TTFT), r.Question.MaxTTFT
	latency, longest := r.X.In(metric.EndToEnd).Metric, r.Question.MaxLatency
	has := func(m metric.Metric, p store.Entry) bool {
		_, ok := m.Of(metric.FiguresOf(p.Member, r.Prices))
		return ok
	}
	points := slices.Clone(c.Points)
	for _, test := range []struct {
		keep   func(store.Entry) bool
		reason Reason
	}{
		{func(p store.Entry) bool { return p.Verdict == model.Valid }, Reason{"no_valid_points", "all its points are suspect"}},
		{func(p store.Entry) bool { return p.Metrics[r.X.Metric] > 0 }, Reason{"no_figure", "no point has " + r.X.Metric}},
		{func(p store.Entry) bool { return metric.FiguresOf(p.Member, r.Prices)[r.Y.Source()] > 0 }, Reason{"no_figure", "no point has " + sourceInWords(r.Y)}},
		{func(p store.Entry) bool { return has(r.Y, p) }, r.lackingInTable(c)},
		{func(p store.Entry) bool { return longest == 0 || p.Metrics[latency] > 0 }, Reason{"no_figure", "no point has " + latency}},
		{func(p store.Entry) bool { return longest == 0 || p.Metrics[latency] <= longest }, Reason{overLimits, fmt.Sprintf("no point has a %s latency within %g s", ttft.Percentile, longest)}},
		{func(p store.Entry) bool { return limit == 0 || p.Metrics[ttft.Metric] > 0 }, Reason{"no_figure", "no point has " + ttft.Metric}},
		{func(p store.Entry) bool { return limit == 0 || p.Metrics[ttft.Metric] <= limit }, Reason{"over_ttft", fmt.Sprintf("no point has a %s TTFT within %g s", ttft.Percentile, limit)}},
	} {
		if points = slices.DeleteFunc(points, func(p store.Entry) bool { return !test.keep(p) }); len(points) == 0 {
			return nil, test.reason
		}
	}
	return points, Reason{}
}

func (r *Ranking) addNotes() {
	note := func(format string, args ...any) { r.Notes = append(r.Notes, fmt.Sprintf(format, args...)) }
	if r.Question.Simulated {
		note("These results are simulated, and say nothing about real hardware.")
	}
	if slices.ContainsFunc(r.Ranked, func(e Entry) bool { return e.Point.Standing != runfolder.Official }) {
		note("These results are not official.")
	}
	if slices.ContainsFunc(r.Ranked, func(e Entry) bool { return e.Point.DateAssumed }) {
		note("Some dates are guessed from the times of files, so these may not be the latest results. Ingest them again with --date.")
	}
	if r.Workload.Kind == model.Replay && slices.ContainsFunc(r.Ranked, func(e Entry) bool { return e.Label != r.Ranked[0].Label }) {
		note("These curves have different labels, so they may not have replayed the same traces in the same way.")
	}
	q := r.Question
	for _, e := range r.Ranked[:min(len(r.Ranked), DetailedEntries)] {
		if q.Interactivity > 0 && !q.Measured && e.Interactivity > q.Interactivity {
			note("%s is ranked as measured at %.1f tok/s/user. Its points do not show what it gives at %g, which may be better.", e.Name, e.Interactivity, q.Interactivity)
		}
		users := q.usersOnAReplica(e.Offer)
		if users > int64(e.Conc) {
			note("%s would hold %d users on a replica, and its figures are for %d. It has the throughput for them, but its latencies at that load are not measured.", e.Name, users, e.Conc)
		}
		if why := r.whyMoreReplicas(e); why != "" && e.Rank == 1 {
			note("%s", why)
		}
		if e.Fleet != nil && e.Fleet.Replicas == 0 {
			note("%g MW does not power one replica of %s, whose %d GPUs draw %.1f kW.", q.Megawatts, e.Name, e.Point.GPUs, e.Fleet.ReplicaKW)
		}
	}
}
