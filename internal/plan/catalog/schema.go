package catalog

import (
	"encoding/json"
	"maps"
)

// A schema is one level of a JSON Schema. These are written by hand, since the
// shape of an item depends on its config and no Go type says that.
type schema map[string]any

const draft = "http://json-schema.org/draft-07/schema#" // the newest that most editors know

// MasterSchema returns the JSON Schema of a master file in the pinned dialect,
// for editors. It cannot compare two values or see runners.yaml, so a file that
// passes it may still have faults.
func MasterSchema() []byte {
	scenarios := func(fixedItem, agenticItem schema) schema {
		return having("scenarios", scenariosSchema(fixedItem, agenticItem))
	}
	common := func(name, about string) schema {
		return text(about).with(schema{"examples": commonNames()[name]})
	}
	config := object(schema{
		"image":           text("The container image of the engine."),
		"model":           text("The model's name on the Hugging Face Hub, or its path."),
		"model-prefix":    text("The model's short name, which starts the config key."),
		"precision":       common("precision", "The number format of the weights."),
		"framework":       common("framework", "The engine."),
		"runner":          text("A label of runners.yaml."),
		"multinode":       boolean("Whether items have prefill and decode workers, in place of tp."),
		"disagg":          boolean("Whether prefill and decode run apart. Needs multinode."),
		"router":          ref("router"),
		"kv-p2p-transfer": transferSchema(),
		"scenarios":       schema{"description": "The workloads to measure."},
	}, "image", "model", "model-prefix", "precision", "framework", "runner", "scenarios")
	copies := schema{"contains": having("search-space", schema{"contains": required(copiesField)})}
	config["anyOf"] = []schema{required("multinode"), having("scenarios", having(string(Fixed), copies)), having("scenarios", having(string(Agentic), copies))}
	config["allOf"] = []schema{
		{
			"if":   having("multinode", schema{"const": true}),
			"then": scenarios(itemSchema(true, false), itemSchema(true, true)),
			"else": schema{"allOf": []schema{
				scenarios(itemSchema(false, false), itemSchema(false, true)),
				{"properties": schema{"disagg": schema{"const": false}, "kv-p2p-transfer": false}},
			}},
		},
		{
			"if":   having("scenarios", having(string(Agentic), schema{"minItems": 1})),
			"then": having("runner", schema{"pattern": "^" + clusterPrefix}),
		},
	}
	return marshal(schema{
		"$schema": draft, "title": "infersweep master file", "type": "object",
		"propertyNames":        schema{"pattern": `^[^*]+$`},
		"additionalProperties": config,
		"definitions": schema{
			"router":  componentSchema("name", "version"),
			"backend": componentSchema("name"),
			"prefill": workerSchema(1),
			"decode":  workerSchema(0),
		},
	})
}

// RunnersSchema returns the JSON Schema of runners.yaml in the pinned dialect.
func RunnersSchema() []byte {
	hardware := object(schema{
		"available-cpu-dram-mib": schema{"description": "The memory of a node that jobs may use, in MiB.", "type": "integer", "minimum": 1},
		"gpus-per-node":          integer("The GPUs of a node.", 1, MaxSize),
	}, "available-cpu-dram-mib", "gpus-per-node")
	return marshal(object(schema{
		"labels":   schema{"description": "The nodes that serve each runner label.", "type": "object", "additionalProperties": list(schema{"type": "string"}, 1)},
		"hardware": schema{"description": "What a node of each label has.", "type": "object", "additionalProperties": hardware},
	}, "labels").with(schema{"$schema": draft, "title": "infersweep runners file"}))
}

func scenariosSchema(fixedItem, agenticItem schema) schema {
	fixed := object(schema{
		"isl":          integer("The input length, in tokens.", 1, MaxTokens),
		"osl":          integer("The output length, in tokens.", 1, MaxTokens),
		"search-space": list(fixedItem, 0),
	}, "isl", "osl", "search-space")
	agentic := object(schema{
		"dram-utilization": schema{"description": "The share of a node's memory for KV offloading.", "type": "number", "exclusiveMinimum": 0, "maximum": 1},
		"search-space":     list(agenticItem, 0),
	}, "search-space").with(schema{
		"if":   having("search-space", schema{"contains": having("kv-offloading", schema{"const": dram})}),
		"then": required("dram-utilization"),
	})
	return object(schema{string(Fixed): list(fixed, 0), string(Agentic): list(agentic, 0)}).with(schema{
		"anyOf": []schema{having(string(Fixed), schema{"minItems": 1}), having(string(Agentic), schema{"minItems": 1})},
	})
}

func itemSchema(multiNode, agentic bool) schema {
	fields := schema{
		"spec-decoding": schema{"description": "The kind of speculative decoding.", "enum": specDecodings},
		"router":        ref("router"),
		"conc-list":     list(integer("A number of requests in flight.", 1, MaxConc), 1),
		"conc-start":    integer("The lowest concurrency of a range that doubles.", 1, MaxConc),
		"conc-end":      integer("The highest concurrency of the range.", 1, MaxConc),
	}
	rules := []schema{{
		"if":   required("conc-list"),
		"then": schema{"properties": schema{"conc-start": false, "conc-end": false}},
		"else": required("conc-start", "conc-end"),
	}}
	needed := []string{"tp"}
	if multiNode {
		fields.with(schema{"prefill": ref("prefill"), "decode": ref("decode"), "kv-p2p-transfer": transferSchema()})
		needed = []string{"prefill", "decode"}
		rules = append(rules, both(having("prefill", required("hardware")), having("decode", required("hardware")))...)
	} else {
		fields.with(parallelismSchema())
		fields[copiesField] = integer("How many such workers share the load, behind a router on one machine.", 1, MaxSize)
	}
	if agentic {
		fields["kv-offloading"] = schema{"description": "Where the KV cache spills to.", "enum": kvOffloadings}
		fields["kv-offload-backend"] = ref("backend")
		rules = append(rules, both(having("kv-offloading", schema{"const": dram}), required("kv-offload-backend"))...)
		if !multiNode {
			needed = append(needed, "kv-offloading")
		}
	}
	return object(fields, needed...).with(schema{"allOf": rules})
}

func parallelismSchema() schema {
	return schema{
		"tp":       integer("The tensor-parallel size.", 1, MaxSize),
		"pp":       integer("The pipeline-parallel size.", 1, MaxSize),
		"dcp-size": integer("The decode-context-parallel size, a divisor of tp.", 1, MaxSize),
		"pcp-size": integer("The prefill-context-parallel size.", 1, MaxSize),
		"ep":       integer("The expert-parallel size.", 1, MaxSize),
		"dp-attn":  boolean("Whether attention is data-parallel."),
	}
}

func workerSchema(fewest int) schema {
	return object(parallelismSchema().with(schema{
		"num-worker":          integer("The workers of this pool.", fewest, MaxSize),
		"hardware":            text("The pool's accelerator, where prefill and decode differ."),
		"additional-settings": list(schema{"description": "NAME=value, for the launcher.", "type": "string"}, 0),
	}), "num-worker", "tp", "ep", "dp-attn")
}

func componentSchema(needed ...string) schema {
	return object(schema{
		"name":    text("The component."),
		"version": text("Its release or commit, in quotes if it reads as a number.").with(schema{"not": schema{"pattern": "^image:"}}),
	}, needed...)
}

func transferSchema() schema {
	return text("The engine that moves the KV cache from prefill to decode.")
}

// with adds more to s, in place.
func (s schema) with(more schema) schema {
	maps.Copy(s, more)
	return s
}

func object(fields schema, needed ...string) schema {
	s := schema{"type": "object", "properties": fields, "additionalProperties": false}
	if len(needed) > 0 {
		s["required"] = needed
	}
	return s
}

// having matches an object whose field is there and matches value.
func having(field string, value schema) schema {
	return required(field).with(schema{"properties": schema{field: value}})
}

// both is the rules that a and b hold together or not at all.
func both(a, b schema) []schema { return []schema{{"if": a, "then": b}, {"if": b, "then": a}} }

func required(fields ...string) schema { return schema{"required": fields} }
func ref(name string) schema           { return schema{"$ref": "#/definitions/" + name} }
func boolean(about string) schema      { return schema{"description": about, "type": "boolean"} }

func text(about string) schema {
	return schema{"description": about, "type": "string", "minLength": 1}
}

func integer(about string, low, high int) schema {
	return schema{"description": about, "type": "integer", "minimum": low, "maximum": high}
}

func list(item schema, fewest int) schema {
	return schema{"type": "array", "items": item, "minItems": fewest}
}

func marshal(s schema) []byte {
	data, _ := json.MarshalIndent(s, "", "  ") // maps, lists and scalars always can be
	return append(data, '\n')
}
