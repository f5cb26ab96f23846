package resultjson

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

// Identity is a [model.Identity] under the keys of a record.
type Identity struct{ model.Identity }

// MarshalJSON writes upstream's keys, and then ours.
func (id Identity) MarshalJSON() ([]byte, error) { return json.Marshal(identityKeysOf(id.Identity)) }

// UnmarshalJSON reads what [Identity.MarshalJSON] writes.
func (id *Identity) UnmarshalJSON(data []byte) error {
	var keys identityKeys
	err := json.Unmarshal(data, &keys)
	id.Identity = keys.identity()
	return err
}

type identityKeys struct {
	Runner            string         `json:"hw"`
	Conc              int            `json:"conc"`
	Image             string         `json:"image"`
	ModelPath         string         `json:"model"`
	ModelPrefix       string         `json:"infmax_model_prefix"`
	Framework         string         `json:"framework"`
	Precision         string         `json:"precision"`
	SpecDecoding      string         `json:"spec_decoding"`
	Disagg            bool           `json:"disagg"`
	RecipeFingerprint string         `json:"recipe_fingerprint"`
	ISL               int            `json:"isl"`
	OSL               int            `json:"osl"`
	Router            ordered.Object `json:"router,omitempty"`
	KVTransfer        string         `json:"kv_p2p_transfer,omitempty"`
	Multinode         bool           `json:"is_multinode"`

	TP          int        `json:"tp"`
	PP          int        `json:"pp"`
	DCPSize     int        `json:"dcp_size"`
	PCPSize     int        `json:"pcp_size"`
	EP          int        `json:"ep"`
	DPAttention quotedBool `json:"dp_attention"`
	// Both are nil for one server.
	*PrefillKeys[quotedBool]
	*DecodeKeys[quotedBool]

	// The keys from here on are ours.

	GPUs        int               `json:"num_gpus"`
	ConfigKey   string            `json:"config_key,omitempty"`
	Label       string            `json:"label,omitempty"`
	Fingerprint model.Fingerprint `json:"fingerprint,omitempty"`
	Trial       *model.Trial      `json:"trial,omitempty"`
	Rate        float64           `json:"request_rate,omitempty"`
	Traffic     model.Traffic     `json:"traffic,omitzero"`
	API         model.API         `json:"api,omitempty"`
	Data        model.Data        `json:"data,omitzero"`
	Prices      model.TokenPrices `json:"token_prices,omitzero"`
}

func identityKeysOf(id model.Identity) identityKeys {
	keys := identityKeys{
		Runner: id.Runner, Conc: id.Conc, Image: id.Image, ModelPath: id.ModelPath, ModelPrefix: id.ModelPrefix,
		Framework: id.Framework, Precision: id.Precision, SpecDecoding: id.SpecDecoding, Disagg: id.Disagg,
		RecipeFingerprint: id.RecipeFingerprint, ISL: int(id.ISL), OSL: int(id.OSL), Router: id.Router, KVTransfer: id.KVTransfer,
		Multinode: id.Multinode, TP: id.TP, PP: id.PP, DCPSize: id.DCPSize, PCPSize: id.PCPSize, EP: id.EP, DPAttention: quotedBool(id.DPAttention),
		GPUs: id.GPUs, ConfigKey: id.ConfigKey, Label: id.Label, Fingerprint: id.Fingerprint, Trial: id.Trial,
		Rate: id.Rate, Traffic: id.Traffic, API: id.API, Data: id.Data, Prices: id.Prices,
	}
	if id.HasRoles() {
		keys.PrefillKeys = new(roleKeys[quotedBool](id.Prefill))
		keys.DecodeKeys = new(DecodeKeys[quotedBool](roleKeys[quotedBool](id.Decode)))
	}
	return keys
}

// identity counts the GPUs of upstream's records, which do not state them.
func (k identityKeys) identity() model.Identity {
	topology := model.OneServer(model.Parallelism{TP: k.TP, PP: k.PP, DCPSize: k.DCPSize, PCPSize: k.PCPSize, EP: k.EP, DPAttention: bool(k.DPAttention)})
	if k.PrefillKeys != nil {
		topology.Prefill = k.PrefillKeys.workers()
	}
	if k.DecodeKeys != nil {
		topology.Decode = PrefillKeys[quotedBool](*k.DecodeKeys).workers()
	}
	if k.Multinode {
		topology.Multinode, topology.GPUs = true, topology.Prefill.GPUs+topology.Decode.GPUs
	}
	topology.GPUs = cmp.Or(k.GPUs, topology.GPUs)
	workload := model.Lengths(k.ISL, k.OSL)
	workload.Traffic, workload.API, workload.Data = k.Traffic, k.API, k.Data
	if k.Data != (model.Data{}) {
		workload.Kind = model.Named
	}
	return model.Identity{
		Runner: k.Runner, Conc: k.Conc, Image: k.Image, ModelPath: k.ModelPath, ModelPrefix: k.ModelPrefix,
		Framework: k.Framework, Precision: k.Precision, SpecDecoding: k.SpecDecoding, Disagg: k.Disagg,
		RecipeFingerprint: k.RecipeFingerprint, Workload: workload, Rate: k.Rate, Router: k.Router, KVTransfer: k.KVTransfer,
		Topology: topology, ConfigKey: k.ConfigKey, Label: k.Label, Fingerprint: k.Fingerprint, Trial: k.Trial, Prices: k.Prices,
	}
}

// A quotedBool is written as "true" or "false". Upstream keeps it as it was typed,
// so it is read in any case, and with or without quotes.
type quotedBool bool

func (b quotedBool) MarshalJSON() ([]byte, error) { return json.Marshal(strconv.FormatBool(bool(b))) }

func (b *quotedBool) UnmarshalJSON(data []byte) error {
	*b = quotedBool(strings.EqualFold(strings.Trim(string(data), `"`), "true"))
	return nil
}
