package server

import (
	"cmp"
	"context"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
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
	Filters    filters         `json:"filters"`
}

type option struct {
	Value string `json:"value"`
	Text  string `json:"text"`
}

// filters holds the values that some curves have for each of the [FilterParams].
type filters struct {
	Vendor      []option `json:"vendor"`
	Hardware    []option `json:"hardware"`
	Framework   []option `json:"framework"`
	Precision   []option `json:"precision"`
	Serving     []option `json:"serving"`
	Speculation []option `json:"speculation"`
}

func filtersOf(keys []curve.Key) filters {
	return filters{
		Vendor:    optionsOf(keys, func(k curve.Key) option { return option{k.Vendor(), k.Vendor()} }),
		Hardware:  optionsOf(keys, func(k curve.Key) option { return option{k.Hardware, curve.Key{Hardware: k.Hardware}.Name()} }),
		Framework: optionsOf(keys, func(k curve.Key) option { return option{k.Framework, curve.Key{Framework: k.Framework}.Name()} }),
		Precision: optionsOf(keys, func(k curve.Key) option { return option{k.Precision, curve.Key{Precision: k.Precision}.Name()} }),
		Serving: optionsOf(keys, func(k curve.Key) option {
			if k.Disagg {
				return option{"disagg", "Disaggregated"}
			}
			return option{"agg", "Aggregated"}
		}),
		Speculation: optionsOf(keys, func(k curve.Key) option {
			if k.SpecMethod == "none" {
				return option{"stp", "Off"}
			}
			return option{"mtp", "On"}
		}),
	}
}

func optionsOf(keys []curve.Key, of func(curve.Key) option) []option {
	options := []option{}
	for _, k := range keys {
		if o := of(k); o.Value != "" {
			options = append(options, o)
		}
	}
	slices.SortFunc(options, func(a, b option) int { return cmp.Or(cmp.Compare(a.Text, b.Text), cmp.Compare(a.Value, b.Value)) })
	return slices.Compact(options)
}

func listChoices(ctx context.Context, r *store.Reader, in *SubjectParams) (choices, error) {
	models, _ := curve.ModelKeys(in.Model)
	sequence := curve.SequenceOf(in.Sequence)
	all, err := r.Curves(ctx)
	if err != nil {
		return choices{}, err
	}
	all = slices.DeleteFunc(all, func(c store.Availability) bool {
		return !slices.Contains(models, c.Model) || !answer.Means(in.Sequence, c.Workload)
	})
	if len(all) > 0 && !slices.ContainsFunc(all, func(c store.Availability) bool { return c.Sequence() == sequence }) {
		sequence = all[0].Sequence()
	}
	var keys []curve.Key
	var workload model.Workload
	for _, c := range all {
		if c.Sequence() == sequence {
			keys, workload = append(keys, c.Key), c.Workload
		}
	}
	dates, err := r.Dates(ctx, models, sequence)
	c := choices{Dates: dates, Metrics: metric.For(workload, "median"), Filters: filtersOf(keys)}
	for _, table := range hardware.Embedded() {
		c.PriceDates = append(c.PriceDates, table.AsOf)
	}
	return c, err
}
