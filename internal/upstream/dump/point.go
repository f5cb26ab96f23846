package dump

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

// A Result is a benchmark row: its point, and what only upstream's API tells of it.
type Result struct {
	Point model.Point
	// Offloads is set if a replay's engine offloaded its KV cache. Some rows say so
	// without saying where to.
	Offloads bool
	Extras
}

// Extras are the parts of a row that we keep only to serve them in upstream's API.
type Extras struct {
	// Workers is upstream's list of each worker's power.
	Workers any
	// Client is the program that replayed an agentic point, if the row names it.
	Client string
	// Succeeded of an agentic point's Requests gave figures.
	Requests, Succeeded int
}

// notFigures are the keys of a row that say what was measured.
var notFigures = func() map[string]bool {
	set := map[string]bool{}
	for _, key := range append(strings.Fields(`hw model infmax_model_prefix model_prefix framework precision spec_decoding mtp
		disagg is_multinode image recipe_fingerprint isl osl conc users num_gpus num_prefill_gpu num_decode_gpu
		num_requests_total num_requests_successful date_assumed request_rate`), ourKeys...) {
		set[key] = true
	}
	for _, size := range strings.Fields("tp pp dcp_size pcp_size ep dp_attention num_workers hw") {
		set[size], set["prefill_"+size], set["decode_"+size] = true, true, true
	}
	return set
}()

// figures returns every number of the row that is not part of its identity.
func (f Row) figures() map[string]float64 {
	if f.fromAPI() {
		f = f.object("metrics")
	}
	all := make(map[string]float64, len(f))
	for key, v := range f {
		switch n, ok := number(v); {
		case notFigures[key]:
		case ok:
			all[key] = n
		case v == true:
			all[key] = 1
		case v == false:
			all[key] = 0
		}
	}
	return all
}

var runnerInName = regexp.MustCompile(`_conc[0-9]+_([a-z][a-z0-9-]*_[0-9]+)\.json(\.gz)?$`)

// Result reads a benchmark row from the file with this name.
func (f Row) Result(name string) (Result, error) {
	p, err := f.identity(name)
	if err == nil {
		err = f.setTopology(&p, false)
	}
	p.Metrics = f.figures()
	_, hasThroughput := p.Metrics[model.TotalThroughput]
	switch {
	case f.fromAPI() && !f.has("metrics") && f.has("on_frontier"):
		return Result{}, diag.WithFix(errors.New("this is a row of `infersweep results export`, which lacks the launch and topology that a stored point needs"),
			"ingest the run folders or artifacts that the export was made from")
	case err != nil:
		return Result{}, err
	case p.Load() == model.Load{}:
		return Result{}, errors.New("the row has no conc")
	case p.ISL == 0 && p.HasLengths() && !f.isReplay():
		return Result{}, diag.WithFix(errors.New("the row has no isl and osl, and the file's name gives none"),
			"keep the name that the file came with, such as agg_dsr1_8k1k.json")
	case !hasThroughput && f.fromAPI() && f.has(model.TotalThroughput):
		return Result{}, diag.WithFix(errors.New("the row has hardware, as the API's rows do, but its figures are not under metrics"),
			"move them there, or rename hardware to hw, as in an artifact")
	case !hasThroughput && f.has(model.TotalThroughput):
		return Result{}, fmt.Errorf("%s is %.40s, not a number", model.TotalThroughput, encode(f[model.TotalThroughput]))
	}
	if match := runnerInName.FindStringSubmatch(name); match != nil && p.Node == "" {
		p.Node = match[1]
	}
	return f.result(p, f.isReplay()), nil
}

// ResultOf returns a point of ours as its row in an artifact would be read. A replay's
// figures are then all in Metrics, and no longer nested in Details.
func ResultOf(p model.Point) Result {
	if p.Kind != model.Replay {
		return Result{Point: p}
	}
	f := Row{"kv_offloading": p.KVOffloading}
	if p.Details != nil {
		_ = ordered.Convert(p.Details, &f) // they are written as JSON too
	}
	figures := model.Metrics{}
	for name, value := range p.Metrics {
		if notFigures[name] {
			f[name] = value
		} else {
			figures[name] = value
		}
	}
	p.Metrics, p.Details = figures, nil
	return f.result(p, true)
}

// result completes a point that has its identity and its flat figures.
func (f Row) result(p model.Point, isReplay bool) Result {
	if n, ok := number(f[model.SuccessfulRequests]); ok && n == 0 && p.Verdict != model.Failed {
		p.Reasons = slices.Clip(p.Reasons)
		p.Mark(model.Failed, model.Reason{Code: "no-requests", Message: "no request succeeded"})
	}
	r := Result{Point: p, Extras: Extras{Workers: f["workers"]}}
	if isReplay {
		f.addReplay(&r)
	}
	return r
}
