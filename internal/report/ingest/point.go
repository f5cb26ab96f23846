package ingest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// A Measurement is a point as it was read from a file.
type Measurement struct {
	Version RowVersion
	curve.Member
	Extras
}

// measurementKeys are the JSON of a [Measurement], which the store keeps. Their order
// is part of a row's digest.
type measurementKeys struct {
	curve.Row
	Workers      any    `json:"workers,omitempty"`
	KVOffloading string `json:"kv_offloading,omitempty"`
	Client       string `json:"client,omitempty"`
	Requests     int    `json:"num_requests_total,omitempty"`
	Succeeded    int    `json:"num_requests_successful,omitempty"`
	Job          string `json:"job,omitempty"`
	Folder       string `json:"folder,omitempty"`
}

// MarshalJSON writes the point as the store keeps it, without its version.
func (m Measurement) MarshalJSON() ([]byte, error) {
	return json.Marshal(measurementKeys{m.Row(), m.Workers, m.KVOffloading, m.Client, m.Requests, m.Succeeded, m.Job, m.Folder})
}

// UnmarshalJSON reads what [Measurement.MarshalJSON] writes.
func (m *Measurement) UnmarshalJSON(data []byte) error {
	var k measurementKeys
	err := json.Unmarshal(data, &k)
	m.Member = k.Member()
	m.Place = model.Place{Job: k.Job, Folder: k.Folder}
	m.KVOffloading = k.KVOffloading
	m.Extras = Extras{Workers: k.Workers, Client: k.Client, Requests: k.Requests, Succeeded: k.Succeeded}
	return err
}

// Extras are what a stored row holds for upstream's API alone.
type Extras struct {
	// Workers is upstream's list of each worker's power.
	Workers any `json:"workers,omitempty"`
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
func (f fields) point(name string) (Measurement, error) {
	r, err := f.record(name)
	if err == nil {
		err = f.place(&r, false)
	}
	figures := f.figures()
	_, hasThroughput := figures[model.TotalThroughput]
	switch {
	case f.fromAPI() && !f.has("metrics") && f.has("on_frontier"):
		return Measurement{}, diag.WithFix(errors.New("this is a row of `infersweep results export`, which lacks the launch and topology that a stored point needs"),
			"ingest the run folders or artifacts that the export was made from")
	case err != nil:
		return Measurement{}, err
	case r.Conc == 0:
		return Measurement{}, errors.New("the row has no conc")
	case r.ISL == 0 && !f.agentic():
		return Measurement{}, diag.WithFix(errors.New("the row has no isl and osl, and the file's name gives none"),
			"keep the name that the file came with, such as agg_dsr1_8k1k.json")
	case !hasThroughput && f.fromAPI() && f.has(model.TotalThroughput):
		return Measurement{}, diag.WithFix(errors.New("the row has hardware, as the API's rows do, but its figures are not under metrics"),
			"move them there, or rename hardware to hw, as in an artifact")
	case !hasThroughput && f.has(model.TotalThroughput):
		return Measurement{}, fmt.Errorf("%s is %.40s, not a number", model.TotalThroughput, encode(f[model.TotalThroughput]))
	}
	if match := runnerInName.FindStringSubmatch(name); match != nil && r.Node == "" {
		r.Node = match[1]
	}
	p := f.finish(r, figures)
	p.Version.Key = digest(encode([]any{p.Key, p.Row().APITopology, p.Conc, p.Row().RecipeFingerprint, p.ConfigKey}))
	return p, nil
}

// replayLabel matches what [agentic.Replay.Label] gives.
var replayLabel = regexp.MustCompile(`\breplay [0-9a-f]{6}\b`)

// finish makes a point of a row's record and figures.
func (f fields) finish(r model.Point, figures map[string]float64) Measurement {
	if f.agentic() {
		f.addAgenticFigures(figures)
	}
	if n, ok := number(f["num_requests_successful"]); ok && n == 0 && r.Verdict != model.Failed {
		r.Mark(model.Failed, model.Reason{Code: "no-requests", Message: "no request succeeded"})
	}
	r.Metrics = figures
	p := Measurement{Member: curve.NewMember(r), Extras: Extras{Workers: f["workers"]}}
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
func (p Measurement) seal(from RowVersion) Measurement {
	from.Key, from.Failed, from.Value = p.Version.Key, p.Verdict == model.Failed, p.Metrics[model.TotalThroughput]
	p.Version = from.sealed(p)
	return p
}

func rowOf(p model.Point) Measurement {
	if p.Kind == model.Replay {
		if f, err := decodeRow(encode(resultjson.Record{Point: p})); err == nil {
			return f.finish(p, f.figures())
		}
	}
	return Measurement{Member: curve.NewMember(p)}
}
