package result

import (
	"github.com/infersweep/infersweep/internal/base/pyjson"
)

// Identity says what a point measured. The sweep sets it, never the job.
type Identity struct {
	Hardware          string        `json:"hw"` // the runner label
	Conc              int           `json:"conc"`
	Image             string        `json:"image"`
	Model             string        `json:"model"`
	ModelPrefix       string        `json:"infmax_model_prefix"`
	Framework         string        `json:"framework"`
	Precision         string        `json:"precision"`
	SpecDecoding      string        `json:"spec_decoding"`
	Disagg            bool          `json:"disagg"`
	RecipeFingerprint string        `json:"recipe_fingerprint"` // upstream's hash of the row
	ISL               int           `json:"isl"`
	OSL               int           `json:"osl"`
	Router            pyjson.Object `json:"router,omitempty"`
	KVTransfer        string        `json:"kv_p2p_transfer,omitempty"`
	Multinode         bool          `json:"is_multinode"`

	// A multi-node record leaves these sizes out.

	TP          int  `json:"tp"`
	PP          int  `json:"pp"`
	DCPSize     int  `json:"dcp_size"`
	PCPSize     int  `json:"pcp_size"`
	EP          int  `json:"ep"`
	DPAttention bool `json:"dp_attention,string"`

	// Both are nil on a single node. See [Identity.SetWorkers] and [Identity.Workers].
	*Prefill
	*Decode

	// The keys from here on are ours.

	GPUs      int    `json:"num_gpus"`
	ConfigKey string `json:"config_key,omitempty"`
	// Label names a series of its own: points with different labels never share
	// a curve.
	Label string `json:"label,omitempty"`
	// Fingerprint is a hash of all that can change the point.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Trial is set in an experiment.
	Trial *Trial `json:"trial,omitempty"`
}

// A Launch is the resolved command that booted an engine.
type Launch struct {
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// Options is the content of the file that ${options_file} names.
	Options pyjson.Object `json:"options,omitempty"`
	// Roles holds the launches of a deployment of several programs.
	Roles []RoleLaunch `json:"roles,omitempty"`
}

// A RoleLaunch is the resolved command of one role, such as prefill or router.
type RoleLaunch struct {
	Name    string            `json:"name"`
	Command []string          `json:"command"`
	Env     map[string]string `json:"env,omitempty"`
	Options pyjson.Object     `json:"options,omitempty"`
}
