package answer

import (
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
)

// A WorkloadChoice is a workload on offer: the name that selects it, and the one that people read.
type WorkloadChoice struct {
	Sequence string `json:"sequence"`
	Title    string `json:"title"`
}

// Means reports whether a typed name fits a workload. It may be the whole sequence, or
// leave out the digest of data, or the limits and burstiness, or all from the @ on.
func Means(typed string, w model.Workload) bool {
	if typed == w.Sequence() {
		return true
	}
	traffic := ""
	if i := strings.LastIndex(typed, "@rate"); i >= 0 {
		typed, traffic = typed[:i], typed[i:]
	}
	if traffic != "" && (!w.Traffic.OpenLoop || traffic != "@rate" && !strings.HasSuffix(w.Sequence(), traffic)) {
		return false
	}
	w.Traffic = model.Traffic{}
	return curve.SequenceOf(typed) == w.Sequence() || strings.EqualFold(typed, w.Requests()) ||
		!w.Generates() && (strings.EqualFold(typed, string(w.API)) || w.Kind == model.Named && strings.EqualFold(typed, w.Data.Name))
}

// wants reports whether the scope allows a workload.
func (s Scope) wants(w model.Workload) bool {
	return (s.Sequence == "" || Means(s.Sequence, w)) && (!s.byRate || w.Traffic.OpenLoop)
}

// chooseWorkload sets the workload of a subject, from the keys of its model's curves in
// the order of [Scope.keys]. A name that fits several is refused, unless it is the whole
// sequence of one.
func (s Scope) chooseWorkload(sub *Subject, keys []curve.Key) error {
	var all []model.Workload
	for _, k := range keys {
		all = append(all, k.Workload)
	}
	slices.SortFunc(all, model.Workload.Compare)
	all = slices.Compact(all)
	titles := model.Titles(all)
	for _, w := range all {
		sub.Sequences = append(sub.Sequences, w.Sequence())
		sub.Workloads = append(sub.Workloads, WorkloadChoice{w.Sequence(), titles[w]})
	}
	fitting := slices.DeleteFunc(all, func(w model.Workload) bool { return !s.wants(w) })
	exact := slices.IndexFunc(fitting, func(w model.Workload) bool { return w.Sequence() == sub.Sequence })
	switch {
	case len(fitting) == 0 && s.byRate:
		return diag.WithFix(wrong("no results of %s are by rate", strings.TrimSpace(sub.Model+" "+s.Sequence)), "measure some with a request-rate, or leave out --by rate")
	case len(fitting) == 0:
		return diag.WithFix(wrong("no results of %s at %q", sub.Model, s.Sequence), "choose one of %s", strings.Join(sub.Sequences, ", "))
	case s.Sequence == "":
		first := slices.IndexFunc(keys, s.has)
		if first < 0 {
			first = slices.IndexFunc(keys, func(k curve.Key) bool { return s.wants(k.Workload) })
		}
		sub.Workload = keys[first].Workload
	case exact >= 0 || len(fitting) == 1:
		sub.Workload = fitting[max(exact, 0)]
	default:
		var sequences []string
		for _, w := range fitting {
			sequences = append(sequences, w.Sequence())
		}
		return diag.WithFix(wrong("%q fits %d workloads of %s", s.Sequence, len(fitting), sub.Model), "choose one of %s", strings.Join(sequences, ", "))
	}
	sub.Sequence, sub.WorkloadTitle = sub.Workload.Sequence(), titles[sub.Workload]
	return nil
}
