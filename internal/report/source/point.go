package source

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

// A PointRow is a point as it is stored.
type PointRow struct {
	Claim `json:"-"`
	curve.Row
	Extras
	// Job and Folder place the point in a run folder.
	Job    string `json:"job,omitempty"`
	Folder string `json:"folder,omitempty"`
}

// Member returns the point that the row holds.
func (r PointRow) Member() curve.Member {
	m := r.Row.Member()
	m.Place, m.KVOffloading = model.Place{Job: r.Job, Folder: r.Folder}, r.KVOffloading
	return m
}

// Extras are what a stored row holds for upstream's API alone.
type Extras struct {
	// Workers is upstream's list of each worker's power.
	Workers any `json:"workers,omitempty"`
	// KVOffloading is where an agentic point's cache spills to.
	KVOffloading string `json:"kv_offloading,omitempty"`
	// Client is the program that replayed an agentic point, if the row names it.
	Client string `json:"client,omitempty"`
	// Succeeded of an agentic point's Requests gave figures.
	Requests  int `json:"num_requests_total,omitempty"`
	Succeeded int `json:"num_requests_successful,omitempty"`
}

// notFigures are the keys of a row that say what was measured.
var notFigures = func() map[string]bool {
	set := map[string]bool{}
	for _, key := range append(strings.Fields(`hw model infmax_model_prefix model_prefix framework precision spec_decoding mtp
		disagg is_multinode image recipe_fingerprint isl osl conc users num_gpus num_prefill_gpu num_decode_gpu
		num_requests_total num_requests_successful date_assumed`), ourKeys...) {
		set[key] = true
	}
	for _, size := range strings.Fields("tp pp dcp_size pcp_size ep dp_attention num_workers hw") {
		set[size], set["prefill_"+size], set["decode_"+size] = true, true, true
	}
	return set
}()

// figures returns every number of the row that is not part of its identity.
func (f fields) figures() map[string]float64 {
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

// point reads a benchmark row of any age from the file with this name.
func (f fields) point(name string) (PointRow, error) {
	r, err := f.record(name)
	if err == nil {
		err = f.place(&r, false)
	}
	figures := f.figures()
	_, hasThroughput := figures[curve.Throughput.Metric]
	switch {
	case f.fromAPI() && !f.has("metrics") && f.has("on_frontier"):
		return PointRow{}, diag.WithFix(errors.New("this is a row of `infersweep results export`, which lacks the launch and topology that a stored point needs"),
			"ingest the run folders or artifacts that the export was made from")
	case err != nil:
		return PointRow{}, err
	case r.Conc == 0:
		return PointRow{}, errors.New("the row has no conc")
	case r.ISL == 0 && !f.agentic():
		return PointRow{}, diag.WithFix(errors.New("the row has no isl and osl, and the file's name gives none"),
			"keep the name that the file came with, such as agg_dsr1_8k1k.json")
	case !hasThroughput && f.fromAPI() && f.has(curve.Throughput.Metric):
		return PointRow{}, diag.WithFix(errors.New("the row has hardware, as the API's rows do, but its figures are not under metrics"),
			"move them there, or rename hardware to hw, as in an artifact")
	case !hasThroughput && f.has(curve.Throughput.Metric):
		return PointRow{}, fmt.Errorf("%s is %.40s, not a number", curve.Throughput.Metric, encode(f[curve.Throughput.Metric]))
	}
	if match := runnerInName.FindStringSubmatch(name); match != nil && r.Node == "" {
		r.Node = match[1]
	}
	p := f.finish(r, figures)
	p.Claim.Name = digest(encode([]any{p.Key, p.APITopology, p.Conc, p.RecipeFingerprint, p.ConfigKey}))
	return p, nil
}

// replayLabel matches what [agentic.Replay.Label] gives.
var replayLabel = regexp.MustCompile(`\breplay [0-9a-f]{6}\b`)

// finish makes a point of a row's record and figures.
func (f fields) finish(r model.Point, figures map[string]float64) PointRow {
	if f.agentic() {
		f.addAgenticFigures(figures)
	}
	if n, ok := number(f["num_requests_successful"]); ok && n == 0 && r.Verdict != model.Failed {
		r.Mark(model.Failed, model.Reason{Code: "no-requests", Message: "no request succeeded"})
	}
	r.Metrics = figures
	p := PointRow{Row: curve.NewMember(r).Row(), Extras: Extras{Workers: f["workers"]}}
	if f.agentic() {
		p.Workload = model.Workload{Kind: model.Replay}
		p.OffloadMode, p.KVOffloading = f.offload()
		p.Requests, p.Succeeded = f.whole(new(error), "num_requests_total"), f.whole(new(error), "num_requests_successful")
		p.MethodVersion = cmp.Or(f.object("replay").whole(new(error), "method_version"), p.MethodVersion)
		// Clients time requests differently, so a label keeps each from AIPerf's curves.
		p.Client = strings.ToLower(f.text("client"))
		if p.Client != "" && p.Client != agentic.AIPerf && !strings.Contains(p.Label, p.Client) && !replayLabel.MatchString(p.Label) {
			p.Label = strings.TrimPrefix(p.Label+" · "+p.Client, " · ")
		}
	}
	return p
}

// seal completes the point's claim from that of its file.
func (p PointRow) seal(from Claim) PointRow {
	from.Name, from.Failed, from.Value = p.Claim.Name, p.Verdict == model.Failed, p.Metrics[curve.Throughput.Metric]
	p.Claim = from.sealed(p)
	return p
}
