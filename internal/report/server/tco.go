package server

import (
	"cmp"
	"context"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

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
	// With view=scores there are Weights, and Rows holds [answer.TierScore] in
	// place of [answer.TierRow].
	*answer.Weights
	Rows any `json:"rows"`
}

// The defaults and limits of the feed are upstream's.
var (
	usualTiers       = []float64{30, 50, 75, 100}
	usualTierWeights = []float64{0.35, 0.4, 0.2, 0.05}
	usualWorkloads   = []string{"1024x1024", "8192x1024"}
	workloadName     = regexp.MustCompile(`^([0-9]{1,7})x([0-9]{1,7})$`)
)

const (
	usualFeedModel         = "dsv4"
	usualAlpha, maxAlpha   = 0.25, 10
	maxTiers, maxTier      = 20, 10000
	maxWorkloads           = 8
	viewPoints, viewScores = "points", "scores"
)

func tcoFeed(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	f := feed{Model: cmp.Or(params.Get("model"), usualFeedModel)}
	var err error
	if f.ModelKeys, err = modelKeys(ctx, r, f.Model); err != nil {
		return nil, err
	}
	workloads, err := f.parse(params)
	if err != nil {
		return nil, err
	}
	rows, err := answer.Tiers(ctx, r, store.Query{Models: f.ModelKeys, Date: params.Get("date")}, workloads, f.Tiers)
	f.Rows = rows
	table := withGuessedDates(tierTable(rows), rows, func(r answer.TierRow) bool { return r.DateAssumed })
	if f.Weights != nil {
		scores := f.Scores(rows, workloads)
		f.Rows = scores
		table = withGuessedDates(scoreTable(scores, f.Workloads), scores, func(s answer.TierScore) bool { return s.DateAssumed })
	}
	if params.Get("format") == "csv" {
		return table, err
	}
	return f, err
}

func (f *feed) parse(params url.Values) ([]model.Workload, error) {
	workloads, ok := parseWorkloads(listOf(params, "workloads"))
	if !ok {
		return nil, badRequest("workloads must list up to 8 different lengths, such as 1024x1024,8192x1024")
	}
	for _, w := range workloads {
		f.Workloads = append(f.Workloads, answer.WorkloadName(w))
	}
	f.Tiers, ok = parseFloats(joinThousands(listOf(params, "tiers")), numeral.TokenRate, usualTiers)
	if !ok || len(f.Tiers) > maxTiers || slices.Min(f.Tiers) == 0 ||
		slices.Max(f.Tiers) > maxTier || len(slices.Compact(slices.Sorted(slices.Values(f.Tiers)))) < len(f.Tiers) {
		return nil, badRequest("tiers must list up to 20 different numbers above 0 and up to 10000, such as 30,50")
	}
	if params.Has("date") {
		if _, err := time.Parse(time.DateOnly, params.Get("date")); err != nil {
			return nil, badRequest("date must be a day, as YYYY-MM-DD")
		}
		f.Date = new(params.Get("date"))
	}
	if format := cmp.Or(params.Get("format"), "json"); format != "json" && format != "csv" {
		return nil, badRequest("format must be json or csv")
	}
	switch view := cmp.Or(params.Get("view"), viewPoints); {
	case view == viewScores:
		return workloads, f.parseWeights(params)
	case view != viewPoints:
		return nil, badRequest("view must be points or scores")
	case slices.ContainsFunc([]string{"weights", "workload_weights", "alpha"}, params.Has):
		return nil, badRequest("only view=scores takes weights, workload_weights or alpha")
	}
	return workloads, nil
}

func (f *feed) parseWeights(params url.Values) error {
	tiers, ok := parseShares(listOf(params, "weights"), len(f.Tiers))
	if !ok {
		return badRequest("weights must have a number for each tier: none below 0, and not all 0")
	} else if listOf(params, "weights") == nil && slices.Equal(f.Tiers, usualTiers) {
		tiers = usualTierWeights
	}
	workloads, ok := parseShares(listOf(params, "workload_weights"), len(f.Workloads))
	if !ok {
		return badRequest("workload_weights must have a number for each workload: none below 0, and not all 0")
	}
	alpha, ok := parseFloats(listOf(params, "alpha"), numeral.Plain, []float64{usualAlpha})
	if !ok || len(alpha) != 1 || alpha[0] > maxAlpha {
		return badRequest("alpha must be from 0 to 10")
	}
	f.Weights = &answer.Weights{Tiers: tiers, Workloads: workloads, Alpha: alpha[0]}
	return nil
}

func parseWorkloads(items []string) (workloads []model.Workload, ok bool) {
	if items == nil {
		items = usualWorkloads
	}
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
