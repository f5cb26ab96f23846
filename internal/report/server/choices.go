package server

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
)

// choices are what the pages offer for one model and workload.
type choices struct {
	// Dates are the days with measurements, newest first.
	Dates      []string        `json:"dates"`
	Metrics    []metric.Metric `json:"metrics"`
	PriceDates []string        `json:"price_dates"`
	// Filters has the values of each parameter of [facets].
	Filters map[string][]option `json:"filters"`
}

type option struct {
	Value string `json:"value"`
	Text  string `json:"text"`
}

// facets give a curve's value for each parameter that filters curves.
var facets = map[string]func(curve.Key) option{
	"vendor":    func(k curve.Key) option { return option{k.Vendor(), k.Vendor()} },
	"hardware":  func(k curve.Key) option { return option{k.Hardware, curve.Key{Hardware: k.Hardware}.Name()} },
	"framework": func(k curve.Key) option { return option{k.Framework, curve.Key{Framework: k.Framework}.Name()} },
	"precision": func(k curve.Key) option { return option{k.Precision, curve.Key{Precision: k.Precision}.Name()} },
	"serving": func(k curve.Key) option {
		if k.Disagg {
			return option{"disagg", "Disaggregated"}
		}
		return option{"agg", "Aggregated"}
	},
	"speculation": func(k curve.Key) option {
		if k.SpecMethod == "none" {
			return option{"stp", "Off"}
		}
		return option{"mtp", "On"}
	},
}

func filtersOf(keys []curve.Key) map[string][]option {
	filters := map[string][]option{}
	for name, of := range facets {
		options := []option{}
		for _, k := range keys {
			if o := of(k); o.Value != "" {
				options = append(options, o)
			}
		}
		slices.SortFunc(options, func(a, b option) int { return cmp.Or(cmp.Compare(a.Text, b.Text), cmp.Compare(a.Value, b.Value)) })
		filters[name] = slices.Compact(options)
	}
	return filters
}

// offered gives the [choices] of model and sequence.
func offered(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	models, _ := curve.ModelKeys(params.Get("model"))
	sequence := curve.SequenceOf(params.Get("sequence"))
	all, err := r.Curves(ctx)
	if err != nil {
		return nil, err
	}
	var keys []curve.Key
	for _, c := range all {
		if slices.Contains(models, c.Model) && c.Sequence() == sequence {
			keys = append(keys, c.Key)
		}
	}
	dates, err := r.Dates(ctx, models, sequence)
	c := choices{Dates: dates, Metrics: metric.All, Filters: filtersOf(keys)}
	for _, table := range hardware.Embedded() {
		c.PriceDates = append(c.PriceDates, table.AsOf)
	}
	return c, err
}
