// Package answer answers what people ask of a store: which curve is best under
// some limits, how a figure has moved over time, and what each accelerator
// gives at some tiers of interactivity. The command line and the API both print
// its types, so they cannot disagree.
//
// Only valid points count. Nothing is extrapolated, and simulated curves are
// never ranked with real ones.
package answer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
)

// A QuestionError is a question that cannot be answered as it was put.
type QuestionError struct{ error }

func (e QuestionError) Unwrap() error { return e.error }

func wrong(format string, args ...any) error { return QuestionError{fmt.Errorf(format, args...)} }

// A Scope chooses curves. An empty list allows every value.
type Scope struct {
	// Model is a display name or a key, and Sequence a workload such as 8k/1k or sharegpt.
	Model, Sequence                  string
	Hardware, Frameworks, Precisions []string
	// Vendors are makers of accelerators, such as amd.
	Vendors []string
	// Serving lists agg, disagg, single-node or multi-node; the last two divide
	// agg. Speculation lists mtp, for any method, or stp, for none.
	Serving, Speculation []string
	// Label, unless empty, is whole words of the curves' label, such as a variant's name.
	Label string
	// When is a time in the store's history. Its Models and Sequence are not used.
	When store.Query

	// byRate allows only the workloads whose requests arrive at a rate.
	byRate bool
}

// A Subject is the model and workload of an answer, and the other choices. In
// an empty store, it is empty.
type Subject struct {
	Model     string   `json:"model"`
	Sequence  string   `json:"sequence"`
	Models    []string `json:"models"`
	Sequences []string `json:"sequences"`
	// Workload is the one that Sequence names, and Workloads has the titles of Sequences.
	Workload      model.Workload   `json:"workload"`
	WorkloadTitle string           `json:"workload_title"`
	Workloads     []WorkloadChoice `json:"workloads"`
	// Asked is the rest of the question in words, for whatever is saved or printed.
	Asked string `json:"asked"`
}

// keys returns the keys of the curves on offer: those of some runs, and then the
// others, the one measured last first.
func (s Scope) keys(ctx context.Context, r *store.Reader, first ...store.Run) (keys []curve.Key, err error) {
	if s.When.OnlyRun && s.When.RunID != 0 {
		if _, err := r.Run(ctx, s.When.RunID); err != nil {
			return nil, err
		}
		return r.RunKeys(ctx, s.When.RunID)
	}
	for _, run := range first {
		measured, err := r.RunKeys(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		keys = append(keys, measured...)
	}
	shown, err := r.Curves(ctx)
	if s.When.Date != "" && err == nil && (s.Model == "" || s.Sequence == "") {
		// What was measured by that day goes first, and the rest stays on offer.
		var days []store.Availability
		days, err = r.Availability(ctx)
		days = slices.DeleteFunc(days, func(a store.Availability) bool { return a.Date > s.When.Date })
		slices.SortStableFunc(days, func(a, b store.Availability) int { return b.CompareTime(a) })
		shown = append(days, shown...)
	}
	for _, a := range shown {
		keys = append(keys, a.Key)
	}
	return keys, err
}

// subject takes the first model and workload on offer, where s names none.
func (s Scope) subject(ctx context.Context, r *store.Reader, first ...store.Run) (Subject, error) {
	sequence := curve.SequenceOf(s.Sequence)
	sub := Subject{
		Model: s.Model, Sequence: sequence, Workload: model.WorkloadOf(sequence), WorkloadTitle: sequence,
		Models: []string{}, Sequences: []string{}, Workloads: []WorkloadChoice{}, Asked: s.Describe(""),
	}
	keys, err := s.keys(ctx, r, first...)
	if err != nil || len(keys) == 0 {
		return sub, err
	}
	if i := slices.IndexFunc(keys, s.has); i >= 0 && sub.Model == "" {
		sub.Model = curve.ModelName(keys[i].Model)
	} else if sub.Model == "" {
		sub.Model = curve.ModelName(keys[0].Model)
	} else {
		sub.Model = modelMeant(sub.Model, keys)
	}
	models, _ := curve.ModelKeys(sub.Model)
	if displayed, _ := curve.ModelKeys(curve.ModelName(models[0])); slices.Equal(displayed, models) {
		sub.Model = curve.ModelName(models[0])
	}
	var ofModel []curve.Key
	for _, k := range keys {
		sub.Models = append(sub.Models, curve.ModelName(k.Model))
		if slices.Contains(models, k.Model) {
			ofModel = append(ofModel, k)
		}
	}
	slices.Sort(sub.Models)
	sub.Models = slices.Compact(sub.Models)
	if ofModel == nil {
		return sub, diag.WithFix(wrong("no results of the model %q", s.Model), "%s", diag.Suggest(s.Model, sub.Models))
	}
	if err := s.chooseWorkload(&sub, ofModel); err != nil {
		return sub, err
	}
	return s.dated(ctx, r, sub)
}

// modelMeant returns a name by which [curve.ModelKeys] finds the model on offer that a user means.
func modelMeant(typed string, keys []curve.Key) string {
	exact, _ := curve.ModelKeys(typed)
	asKey := strings.ToLower(strings.TrimSpace(typed))
	switch {
	case slices.ContainsFunc(keys, func(k curve.Key) bool { return slices.Contains(exact, k.Model) }):
		return typed
	case slices.ContainsFunc(keys, func(k curve.Key) bool { return k.Model == asKey }):
		return asKey
	}
	var meant []string
	for _, k := range keys {
		if curve.SameName("model", typed, k.Model) && !slices.Contains(meant, k.Model) {
			meant = append(meant, k.Model)
		}
	}
	switch len(meant) {
	case 0:
		return typed
	case 1:
		return meant[0]
	}
	return curve.ModelName(meant[0])
}

// named reports whether a list of typed names is empty, or names the value of a field.
func named(list []string, field, value string) bool {
	return len(list) == 0 || slices.ContainsFunc(list, func(typed string) bool { return curve.SameName(field, typed, value) })
}

// among reports whether a list is empty, or has one of the values.
func among(list []string, values ...string) bool {
	return len(list) == 0 || slices.ContainsFunc(list, func(item string) bool {
		return slices.Contains(values, strings.ToLower(strings.TrimSpace(item)))
	})
}

func (s Scope) has(k curve.Key) bool {
	return among(s.Vendors, strings.ToLower(k.Vendor())) && named(s.Hardware, "hardware", k.Hardware) && (s.Label == "" || strings.Contains(" "+k.Label+" ", " "+s.Label+" ")) &&
		named(s.Frameworks, "framework", k.Framework) && named(s.Precisions, "precision", k.Precision) &&
		s.wants(k.Workload)
}

// Admits reports whether a point or an eval passes the scope's lists.
func (s Scope) Admits(k curve.Key, t model.Topology) bool {
	serving, speculation := []string{"agg", "single-node"}, "mtp"
	if k.Disagg {
		serving = []string{"disagg"}
	} else if t.Multinode {
		serving[1] = "multi-node"
	}
	if k.SpecMethod == "none" {
		speculation = "stp"
	}
	return s.has(k) && among(s.Serving, serving...) && among(s.Speculation, speculation)
}

// narrow leaves out the points that are not in scope, and the curves left with none.
func (s Scope) narrow(curves []store.Curve) (kept []store.Curve) {
	for _, c := range curves {
		c.Points = slices.DeleteFunc(slices.Clone(c.Points), func(p store.Entry) bool { return !s.Admits(p.Key, p.Topology) })
		if len(c.Points) > 0 {
			kept = append(kept, c)
		}
	}
	return kept
}

func (s Scope) query(sub Subject) store.Query {
	q := s.When
	q.Models, _ = curve.ModelKeys(sub.Model)
	q.Sequence = sub.Sequence
	return q
}

// Curves returns the latest curves in scope. Where s names no model or no
// workload, it has them all.
func (s Scope) Curves(ctx context.Context, r *store.Reader) ([]store.Curve, error) {
	q := s.query(Subject{Model: s.Model})
	if s.Model != "" {
		sub, err := s.subject(ctx, r)
		if err != nil {
			return nil, err
		}
		q.Models, _ = curve.ModelKeys(sub.Model)
	} else {
		keys, err := s.keys(ctx, r)
		if err != nil {
			return nil, err
		}
		q.Models = nil
		for _, k := range keys {
			q.Models = append(q.Models, k.Model)
		}
		slices.Sort(q.Models)
		q.Models = slices.Compact(q.Models)
	}
	curves, err := latestWithEvals(ctx, r, q)
	curves = s.narrow(curves)
	isOther := func(c store.Curve) bool { return c.Sequence() != curve.SequenceOf(s.Sequence) }
	if exact := slices.DeleteFunc(slices.Clone(curves), isOther); len(exact) > 0 {
		return exact, err
	}
	return curves, err
}

func severalModels(curves []store.Curve) bool {
	return slices.ContainsFunc(curves, func(c store.Curve) bool { return c.Model != curves[0].Model })
}
