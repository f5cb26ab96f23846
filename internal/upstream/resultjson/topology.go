package resultjson

import "github.com/infersweep/infersweep/internal/model"

// PrefillKeys are upstream's keys for the prefill workers. B is the type of its
// booleans, which records quote and the API does not.
type PrefillKeys[B ~bool] struct {
	TP          int    `json:"prefill_tp"`
	PP          int    `json:"prefill_pp"`
	DCPSize     int    `json:"prefill_dcp_size"`
	PCPSize     int    `json:"prefill_pcp_size"`
	EP          int    `json:"prefill_ep"`
	DPAttention B      `json:"prefill_dp_attention"`
	Count       int    `json:"prefill_num_workers"`
	GPUs        int    `json:"num_prefill_gpu"`
	Hardware    string `json:"prefill_hw,omitempty"`
}

// DecodeKeys are the same for the decode workers.
type DecodeKeys[B ~bool] struct {
	TP          int    `json:"decode_tp"`
	PP          int    `json:"decode_pp"`
	DCPSize     int    `json:"decode_dcp_size"`
	PCPSize     int    `json:"decode_pcp_size"`
	EP          int    `json:"decode_ep"`
	DPAttention B      `json:"decode_dp_attention"`
	Count       int    `json:"decode_num_workers"`
	GPUs        int    `json:"num_decode_gpu"`
	Hardware    string `json:"decode_hw,omitempty"`
}

func roleKeys[B ~bool](w model.Workers) PrefillKeys[B] {
	return PrefillKeys[B]{w.TP, w.PP, w.DCPSize, w.PCPSize, w.EP, B(w.DPAttention), w.Count, w.GPUs, w.Hardware}
}

func (k PrefillKeys[B]) workers() model.Workers {
	sizes := model.Parallelism{TP: k.TP, PP: k.PP, DCPSize: k.DCPSize, PCPSize: k.PCPSize, EP: k.EP, DPAttention: bool(k.DPAttention)}
	return model.Workers{Parallelism: sizes, Count: k.Count, GPUs: k.GPUs, Hardware: k.Hardware}
}

// APITopology is a topology in the keys of upstream's API. An engine that is not
// disaggregated has its one role as both prefill and decode, so only GPUs is a total.
type APITopology struct {
	Multinode bool `json:"is_multinode"`
	PrefillKeys[bool]
	DecodeKeys[bool]
	GPUs int `json:"num_gpus"`
}

// NewAPITopology returns the keys of a topology.
func NewAPITopology(t model.Topology, disaggregated bool) APITopology {
	prefill, decode := t.Roles(disaggregated)
	return APITopology{t.Multinode, roleKeys[bool](prefill), DecodeKeys[bool](roleKeys[bool](decode)), t.GPUs}
}

// Topology is the reverse of [NewAPITopology].
func (k APITopology) Topology(disaggregated bool) model.Topology {
	t := model.Topology{Multinode: k.Multinode, GPUs: k.GPUs}
	prefill, decode := k.PrefillKeys.workers(), PrefillKeys[bool](k.DecodeKeys).workers()
	switch {
	case prefill == decode && prefill == model.Workers{Parallelism: prefill.Parallelism, GPUs: k.GPUs}:
		t.Parallelism = prefill.Parallelism
	case disaggregated:
		t.Prefill, t.Decode = prefill, decode
	default:
		t.Prefill = prefill
	}
	return t
}
