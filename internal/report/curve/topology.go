package curve

import (
	"cmp"
	"fmt"

	"github.com/infersweep/infersweep/internal/base/topology"
	"github.com/infersweep/infersweep/internal/result"
)

// A Topology is how a point's engine was spread over GPUs, in the fields of
// upstream's API. An engine that is not disaggregated has its one role as both
// prefill and decode, so only GPUs is a total.
type Topology struct {
	Multinode bool `json:"is_multinode"`
	Prefill
	Decode
	GPUs int `json:"num_gpus"`
}

// Prefill is [result.Prefill] as the API writes it, with a true boolean.
type Prefill struct {
	TP          int    `json:"prefill_tp"`
	PP          int    `json:"prefill_pp"`
	DCPSize     int    `json:"prefill_dcp_size"`
	PCPSize     int    `json:"prefill_pcp_size"`
	EP          int    `json:"prefill_ep"`
	DPAttention bool   `json:"prefill_dp_attention"`
	Count       int    `json:"prefill_num_workers"`
	GPUs        int    `json:"num_prefill_gpu"`
	Hardware    string `json:"prefill_hw,omitempty"`
}

// Decode is the same for [result.Decode].
type Decode struct {
	TP          int    `json:"decode_tp"`
	PP          int    `json:"decode_pp"`
	DCPSize     int    `json:"decode_dcp_size"`
	PCPSize     int    `json:"decode_pcp_size"`
	EP          int    `json:"decode_ep"`
	DPAttention bool   `json:"decode_dp_attention"`
	Count       int    `json:"decode_num_workers"`
	GPUs        int    `json:"num_decode_gpu"`
	Hardware    string `json:"decode_hw,omitempty"`
}

func newTopology(id result.Identity, disagg bool) Topology {
	if id.Prefill == nil {
		gpus := cmp.Or(id.GPUs, topology.GPUs(id.TP, id.PP, id.PCPSize))
		role := Prefill{
			TP: id.TP, PP: max(id.PP, 1), DCPSize: max(id.DCPSize, 1), PCPSize: max(id.PCPSize, 1),
			EP: max(id.EP, 1), DPAttention: id.DPAttention, GPUs: gpus,
		}
		return Topology{id.Multinode, role, Decode(role), gpus}
	}
	prefill, decode := id.Workers()
	gpus := cmp.Or(id.GPUs, prefill.GPUs+decode.GPUs)
	if !disagg {
		decode = prefill
	}
	return Topology{id.Multinode, Prefill(prefill), Decode(decode), gpus}
}

// Parallelism describes the topology in a few words: "TP8 EP8 DPA", or
// "prefill 2×TP4 + decode 1×TP16 EP16".
func (t Topology) Parallelism() string {
	if t.Decode.GPUs > 0 && t.Decode.GPUs < t.GPUs {
		return "prefill " + describe(result.Workers(t.Prefill)) + " + decode " + describe(result.Workers(t.Decode))
	}
	return describe(result.Workers(t.Prefill))
}

func describe(w result.Workers) string {
	text := fmt.Sprintf("TP%d", w.TP)
	if w.Count > 0 {
		text = fmt.Sprintf("%d×%s", w.Count, text)
	}
	for _, size := range []struct {
		name string
		n    int
	}{{"PP", w.PP}, {"EP", w.EP}, {"DCP", w.DCPSize}, {"PCP", w.PCPSize}} {
		if size.n > 1 {
			text += fmt.Sprintf(" %s%d", size.name, size.n)
		}
	}
	if w.DPAttention {
		text += " DPA"
	}
	if w.Hardware != "" {
		text += " (" + w.Hardware + ")"
	}
	return text
}
