package result

import (
	"strings"

	"github.com/infersweep/infersweep/internal/base/pyjson"
)

// AgenticScenario is the scenario_type of a trace replay.
const AgenticScenario = "agentic-coding"

// agenticKeys are the keys of a replay's record that are neither identity nor metric.
var agenticKeys = []string{
	"scenario_type", "kv_offloading", "kv_offload_backend", "request_accounting", "dataset",
	"request_metrics", "server_metrics", "warnings", "client", "replay",
}

// agenticPart returns what [Record.Agentic] keeps of a record's keys.
func agenticPart(all pyjson.Object, multinode bool) pyjson.Object {
	scenario, _ := all.Get("scenario_type")
	if name, _ := scenario.(string); !strings.HasPrefix(name, "agentic") {
		return nil
	}
	part := pick(all, agenticKeys...)
	if multinode { // upstream sums up both roles in these
		part = append(part, pick(all, "tp", "ep", "dp_attention")...)
	}
	return part
}

// Offloads reports whether the point's engine kept KV cache outside its GPUs.
func (r Record) Offloads() bool {
	mode, set := r.Agentic.Get("kv_offloading")
	return set && mode != "none"
}
