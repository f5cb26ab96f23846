package result

// The roles of a multi-node deployment's GPUs. One that is not disaggregated
// counts all of its GPUs as prefill, as upstream does.
const (
	RolePrefill = "prefill"
	RoleDecode  = "decode"
)

// Workers describes the workers of one role of a multi-node deployment.
type Workers struct {
	TP, PP, DCPSize, PCPSize, EP int
	DPAttention                  bool
	Count                        int
	GPUs                         int    // of all these workers together
	Hardware                     string // only where the roles differ in it
}

// Prefill is [Workers] under upstream's keys for the prefill role.
type Prefill struct {
	TP          int    `json:"prefill_tp"`
	PP          int    `json:"prefill_pp"`
	DCPSize     int    `json:"prefill_dcp_size"`
	PCPSize     int    `json:"prefill_pcp_size"`
	EP          int    `json:"prefill_ep"`
	DPAttention bool   `json:"prefill_dp_attention,string"`
	Count       int    `json:"prefill_num_workers"`
	GPUs        int    `json:"num_prefill_gpu"`
	Hardware    string `json:"prefill_hw,omitempty"`
}

// Decode is [Workers] under upstream's keys for the decode role.
type Decode struct {
	TP          int    `json:"decode_tp"`
	PP          int    `json:"decode_pp"`
	DCPSize     int    `json:"decode_dcp_size"`
	PCPSize     int    `json:"decode_pcp_size"`
	EP          int    `json:"decode_ep"`
	DPAttention bool   `json:"decode_dp_attention,string"`
	Count       int    `json:"decode_num_workers"`
	GPUs        int    `json:"num_decode_gpu"`
	Hardware    string `json:"decode_hw,omitempty"`
}

// SetWorkers makes id a multi-node identity with these workers, and sets its
// GPU count. A PP, DCP or PCP size of zero means 1. With no decode GPUs the
// decode sizes are blanked, as upstream's process_result.py does.
func (id *Identity) SetWorkers(prefill, decode Workers) {
	if decode.GPUs == 0 {
		decode = Workers{DPAttention: decode.DPAttention, Count: decode.Count, Hardware: decode.Hardware}
	}
	for _, w := range []*Workers{&prefill, &decode} {
		w.PP, w.DCPSize, w.PCPSize = max(w.PP, 1), max(w.DCPSize, 1), max(w.PCPSize, 1)
	}
	id.Multinode, id.GPUs = true, prefill.GPUs+decode.GPUs
	id.Prefill, id.Decode = (*Prefill)(&prefill), (*Decode)(&decode)
}

// Workers returns the workers of both roles. They are zero on a single node.
func (id Identity) Workers() (prefill, decode Workers) {
	if id.Prefill != nil {
		prefill = Workers(*id.Prefill)
	}
	if id.Decode != nil {
		decode = Workers(*id.Decode)
	}
	return prefill, decode
}
