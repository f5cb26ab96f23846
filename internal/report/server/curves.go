package server

import (
	"context"
	"net/url"
	"slices"

	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
)

// A chart is all that the inference page draws: the curves of one model and
// workload, and the other choices that the store offers.
type chart struct {
	Models    []string `json:"models"`
	Model     string   `json:"model"`
	Sequences []string `json:"sequences"`
	Sequence  string   `json:"sequence"`
	// Dates are the days on which this model and workload were measured, newest first.
	Dates []string `json:"dates"`
	axes
	Curves []chartCurve `json:"curves"`
	// Runs are those that the points come from, and the store's newest if it has
	// none to draw, so that older curves are not taken for its result.
	Runs []store.Run `json:"runs"`
}

type chartCurve struct {
	curve.Title
	Points []chartPoint `json:"points"`
	// Frontier holds indexes of Points, in order of rising x.
	Frontier []int `json:"frontier"`
	// BestPerChip is set on the one best curve of each accelerator, on these axes.
	BestPerChip bool `json:"best_per_chip"`
}

type chartPoint struct {
	row
	place
	Parallelism string          `json:"parallelism"`
	Commands    []curve.Command `json:"commands"`
}

func curves(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	q, err := parseTime(params)
	if err != nil {
		return nil, err
	}
	available, err := r.Availability(ctx)
	if err != nil {
		return nil, err
	}
	c := chart{
		Model: params.Get("model"), Sequence: params.Get("sequence"),
		Models: []string{}, Sequences: []string{}, Dates: []string{}, Curves: []chartCurve{}, Runs: []store.Run{},
	}
	c.offer(available)
	if c.axes, err = parseAxes(ctx, params, c.Sequence); err != nil {
		return nil, err
	}
	q.Models, _ = curve.ModelKeys(c.Model)
	q.Sequence = c.Sequence
	latest, err := r.Latest(ctx, q)
	if err != nil {
		return nil, err
	}
	severalModels := slices.ContainsFunc(latest, func(other store.Curve) bool { return other.Model != latest[0].Model })
	for _, stored := range latest {
		c.add(stored, severalModels)
	}
	c.draw(c.Curves)
	run, found, err := r.NewestRun(ctx)
	if found && run.Valid+run.Suspect == 0 && q.Date == "" && q.RunID == 0 {
		c.Runs = append(c.Runs, run)
	}
	return c, err
}

// offer fills in the choices. Where the request named no model or workload, it
// takes the one measured last.
func (c *chart) offer(oldestFirst []store.Availability) {
	available := slices.Clone(oldestFirst)
	slices.SortStableFunc(available, func(a, b store.Availability) int { return b.CompareTime(a) })
	if c.Model == "" && len(available) > 0 {
		c.Model = curve.ModelName(available[0].Model)
	}
	keys, _ := curve.ModelKeys(c.Model)
	// A key is answered with its display name, unless that stands for more.
	if named, _ := curve.ModelKeys(curve.ModelName(keys[0])); slices.Equal(named, keys) {
		c.Model = curve.ModelName(keys[0])
	}
	var workloads []curve.Workload
	for _, a := range available {
		c.Models = appendNew(c.Models, curve.ModelName(a.Model))
		if !slices.Contains(keys, a.Model) {
			continue
		}
		workloads = appendNew(workloads, a.Workload)
		if c.Sequence == "" {
			c.Sequence = a.Sequence()
		}
		if c.Sequence == a.Sequence() {
			c.Dates = appendNew(c.Dates, a.Date)
		}
	}
	slices.Sort(c.Models)
	slices.SortFunc(workloads, curve.Workload.Compare)
	for _, w := range workloads {
		c.Sequences = append(c.Sequences, w.Sequence())
	}
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (c *chart) add(stored store.Curve, withModel bool) {
	out := chartCurve{Title: stored.Title(withModel)}
	for _, p := range stored.Points {
		out.Points = append(out.Points, chartPoint{row: newRow(stored, p), Parallelism: p.Parallelism(), Commands: p.Commands()})
		if !slices.ContainsFunc(c.Runs, func(r store.Run) bool { return r.ID == p.Run.ID }) {
			c.Runs = append(c.Runs, p.Run)
		}
	}
	c.Curves = append(c.Curves, out)
}
