package server

import (
	"context"
	"encoding/json"
	"math"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/store"
)

// A feed is upstream's TCO feed, which spreadsheets read.
type feed struct {
	Model     string    `json:"model"`
	ModelKeys []string  `json:"db_model_keys"`
	Date      *string   `json:"date"`
	Workloads []string  `json:"workloads"`
	Tiers     []float64 `json:"tiers"`
	// The next three are there with view=scores.
	TierWeights     []float64 `json:"weights,omitempty"`
	WorkloadWeights []float64 `json:"workload_weights,omitempty"`
	Alpha           *float64  `json:"alpha,omitempty"`
	Rows            feedRows  `json:"rows"`

	// csv is set if the feed is wanted as CSV.
	csv csvRows
}

func (f feed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if f.csv != nil {
		f.csv.ServeHTTP(w, r)
		return
	}
	writeJSON(w, http.StatusOK, f)
}

// feedRows holds a list of [answer.TierRow] or, with view=scores, of [answer.TierScore].
type feedRows struct{ list any }

func (rows feedRows) MarshalJSON() ([]byte, error) { return json.Marshal(rows.list) }

func (feedRows) Schema(r huma.Registry) *huma.Schema {
	return &huma.Schema{AnyOf: []*huma.Schema{
		r.Schema(reflect.TypeFor[[]answer.TierRow](), true, ""),
		r.Schema(reflect.TypeFor[[]answer.TierScore](), true, ""),
	}}
}

type feedParams struct {
	RawRequest
	DateParam
	Model           string      `query:"model" default:"dsv4" doc:"A model's key or display name."`
	Workloads       []string    `query:"workloads" default:"1024x1024,8192x1024" doc:"Up to 8 pairs of input and output lengths."`
	Tiers           numberList  `query:"tiers" doc:"Up to 20 interactivities: 30, 50, 75 and 100 unless set."`
	Format          string      `query:"format" enum:"json,csv" default:"json" doc:"The form of the answer."`
	View            string      `query:"view" enum:"points,scores" default:"points" doc:"A row for each tier, or one weighted score for each accelerator."`
	Weights         numberList  `query:"weights" doc:"With view=scores, the weight of each tier."`
	WorkloadWeights numberList  `query:"workload_weights" doc:"With view=scores, the weight of each workload."`
	Alpha           plainNumber `query:"alpha" doc:"With view=scores, what an input token counts for beside an output token: 0.25 unless set."`
}

// The defaults and limits of the feed are upstream's.
var (
	usualTiers       = []float64{30, 50, 75, 100}
	usualTierWeights = []float64{0.35, 0.4, 0.2, 0.05}
	workloadName     = regexp.MustCompile(`^([0-9]{1,7})x([0-9]{1,7})$`)
)

const (
	usualAlpha, maxAlpha = 0.25, 10
	maxTiers, maxTier    = 20, 10000
	maxWorkloads         = 8
)

func tcoFeed(ctx context.Context, r *store.Reader, in *feedParams) (feed, error) {
	keys, err := modelKeys(ctx, r, in.Model)
	if err != nil {
		return feed{}, err
	}
	f := feed{Model: in.Model, ModelKeys: keys}
	workloads, err := f.parse(in)
	if err != nil {
		return feed{}, err
	}
	rows, err := answer.Tiers(ctx, r, store.Query{Models: keys, Date: string(in.Date)}, workloads, f.Tiers)
	f.Rows = feedRows{rows}
	table := withGuessedDates(tierTable(rows), rows, func(r answer.TierRow) bool { return r.DateAssumed })
	if in.View == "scores" {
		weights := answer.Weights{Tiers: f.TierWeights, Workloads: f.WorkloadWeights, Alpha: *f.Alpha}
		scores := weights.Scores(rows, workloads)
		f.Rows = feedRows{scores}
		table = withGuessedDates(scoreTable(scores, f.Workloads), scores, func(s answer.TierScore) bool { return s.DateAssumed })
	}
	if in.Format == "csv" {
		f.csv = table
	}
	return f, err
}

func (f *feed) parse(in *feedParams) ([]model.Workload, error) {
	workloads, ok := parseWorkloads(in.Workloads)
	if !ok {
		return nil, badRequest("workloads must list up to 8 different lengths, such as 1024x1024,8192x1024")
	}
	for _, w := range workloads {
		f.Workloads = append(f.Workloads, answer.WorkloadName(w))
	}
	f.Tiers, ok = parseFloats(joinThousands(in.Tiers), numeral.TokenRate, usualTiers)
	if !ok || len(f.Tiers) > maxTiers || slices.Min(f.Tiers) == 0 ||
		slices.Max(f.Tiers) > maxTier || len(slices.Compact(slices.Sorted(slices.Values(f.Tiers)))) < len(f.Tiers) {
		return nil, badRequest("tiers must list up to 20 different numbers above 0 and up to 10000, such as 30,50")
	}
	// Upstream does not take an empty date or weight for an absent one.
	given := in.request.URL.Query()
	if given.Has("date") {
		if err := in.Date.check(); err != nil {
			return nil, err
		}
		f.Date = new(string(in.Date))
	}
	if in.View == "scores" {
		return workloads, f.parseWeights(in)
	}
	if slices.ContainsFunc([]string{"weights", "workload_weights", "alpha"}, given.Has) {
		return nil, badRequest("only view=scores takes weights, workload_weights or alpha")
	}
	return workloads, nil
}

func (f *feed) parseWeights(in *feedParams) error {
	var ok bool
	f.TierWeights, ok = parseShares(in.Weights, len(f.Tiers))
	if !ok {
		return badRequest("weights must have a number for each tier: none below 0, and not all 0")
	}
	if in.Weights == nil && slices.Equal(f.Tiers, usualTiers) {
		f.TierWeights = usualTierWeights
	}
	f.WorkloadWeights, ok = parseShares(in.WorkloadWeights, len(f.Workloads))
	if !ok {
		return badRequest("workload_weights must have a number for each workload: none below 0, and not all 0")
	}
	alpha := usualAlpha
	if in.Alpha.given {
		alpha = in.Alpha.value
	}
	if alpha < 0 || alpha > maxAlpha {
		return badRequest("alpha must be from 0 to 10")
	}
	f.Alpha = &alpha
	return nil
}

func parseWorkloads(items []string) (workloads []model.Workload, ok bool) {
	for _, item := range items {
		m := workloadName.FindStringSubmatch(strings.TrimSpace(item))
		if m == nil {
			return nil, false
		}
		isl, _ := strconv.Atoi(m[1]) // seven digits fit
		osl, _ := strconv.Atoi(m[2])
		w := model.Lengths(isl, osl)
		if isl == 0 || osl == 0 || len(workloads) == maxWorkloads || slices.Contains(workloads, w) {
			return nil, false
		}
		workloads = append(workloads, w)
	}
	return workloads, true
}

// joinThousands makes one item again of a number such as 1,000 that a list split.
func joinThousands(items []string) (joined []string) {
	for _, item := range items {
		last := len(joined) - 1
		if last >= 0 && item != "" && len(numeral.Split(joined[last]+","+item)) == 1 {
			joined[last] += "," + item
		} else {
			joined = append(joined, item)
		}
	}
	return joined
}

// parseFloats takes numbers that are finite and not negative.
func parseFloats(items []string, unit numeral.Unit, usual []float64) (values []float64, ok bool) {
	if items == nil {
		return usual, true
	}
	for _, item := range items {
		v, err := unit.Float(item)
		if err != nil || v < 0 || math.IsInf(v, 0) {
			return nil, false
		}
		values = append(values, v)
	}
	return values, true
}

// parseShares scales n weights to a sum of 1. With none, they are equal.
func parseShares(items []string, n int) ([]float64, bool) {
	shares, ok := parseFloats(items, numeral.Plain, slices.Repeat([]float64{1}, n))
	sum := 0.0
	for _, v := range shares {
		sum += v
	}
	for i := range shares {
		shares[i] /= sum
	}
	return shares, ok && len(shares) == n && sum > 0 && !math.IsInf(sum, 0)
}

// withGuessedDates adds the column date_assumed to the table of rows, if any has a
// guessed date. Spreadsheets otherwise get upstream's columns and no more.
func withGuessedDates[Row any](table csvRows, rows []Row, guessed func(Row) bool) csvRows {
	if !slices.ContainsFunc(rows, guessed) {
		return table
	}
	table[0] = append(table[0], "date_assumed")
	for i, row := range rows {
		table[i+1] = append(table[i+1], guessed(row))
	}
	return table
}

func tierTable(rows []answer.TierRow) csvRows {
	table := csvRows{{
		"hardware", "workload", "tier", "output_tput_per_gpu", "boundary", "frontier_points",
		"frontier_min_interactivity", "frontier_max_interactivity", "latest_date", "oldest_frontier_date",
	}}
	for _, r := range rows {
		table = append(table, []any{r.Hardware, r.Workload, r.Tier, r.Output, r.Boundary, r.Points, r.Slowest, r.Fastest, r.LatestDate, r.OldestDate})
	}
	return table
}

func scoreTable(scores []answer.TierScore, workloads []string) csvRows {
	header := []any{"hardware", "score"}
	for _, w := range workloads {
		header = append(header, "score_"+w)
	}
	table := csvRows{append(header, "workloads_covered", "unreachable_tiers", "clamped_tiers", "latest_date", "oldest_frontier_date")}
	for _, s := range scores {
		row := []any{s.Hardware, s.Score}
		for _, w := range workloads {
			if v := s.ByWorkload[w]; v != nil {
				row = append(row, *v)
			} else {
				row = append(row, nil)
			}
		}
		table = append(table, append(row, s.Covered, s.Unreachable, s.Clamped, s.LatestDate, s.OldestDate))
	}
	return table
}
