package srtslurm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// SharedFile returns the file of what all recipes of a scenario have in common.
func SharedFile(agentic, multiNode bool) string {
	switch {
	case agentic:
		return "configs/srt-recipes/agentic.yaml"
	case multiNode:
		return "configs/srt-recipes/fixed-sequence-multi.yaml"
	}
	return "configs/srt-recipes/fixed-sequence-single.yaml"
}

// A Server is the one engine that a single-node recipe starts.
type Server struct {
	Engine string
	model.Parallelism
	// AllExperts is set if expert parallelism is turned on with no size. EP is then no guide.
	AllExperts bool
	// GPUs is 0 if the recipe does not say.
	GPUs       int
	Speculates bool
	// Conc and KVOffloading are set if the recipe is only for rows that have this value.
	Conc, KVOffloading string

	Env ordered.Object
	// Arguments are all but the model and the address, each a flag with its values.
	Arguments [][]string
	// Options take the place of Arguments for TensorRT-LLM, which reads them from a file.
	Options ordered.Object
}

// Server reads a single-node recipe.
func (r Recipe) Server() Server {
	s := Server{
		Engine: r.engine(),
		Parallelism: model.Parallelism{
			TP:          r.size("tensor-parallel-size", "tp-size", "tp"),
			PP:          r.size("pipeline-parallel-size", "pp-size"),
			DCPSize:     r.size("decode-context-parallel-size", "dcp-size"),
			PCPSize:     r.size("prefill-context-parallel-size"),
			EP:          r.size("expert-parallel-size", "ep-size", "ep", "moe-expert-parallel-size"),
			DPAttention: r.arg("enable-dp-attention", "enable-attention-dp") != "" || r.size("attn-dp-size") > 1,
		},
		AllExperts:   r.arg("enable-expert-parallel") != "",
		GPUs:         r.count("roles", "agg", "gpus"),
		Speculates:   r.arg("speculative-config", "speculative-algorithm", "speculative-algo", "method") != "",
		Conc:         r.text("benchmark", "env", "CONC"),
		KVOffloading: r.text("benchmark", "env", "KV_OFFLOADING"),
		Env:          overlay(r.mapping("environment"), r.mapping("roles", "agg", "env")),
	}
	if s.Engine == "vllm" { // a row counts its data-parallel copies in tp
		copies := r.size("data-parallel-size")
		s.TP *= copies
		s.DPAttention = copies > 1
	}
	args := r.mapping("roles", "agg", "args").Without("model", "model-path", "model_path", "host", "port", "server-port")
	if s.Engine == "trtllm" {
		s.Options = append(ordered.Object{}, args...)
		return s
	}
	for _, m := range args {
		if m.Value != nil && m.Value != false {
			s.Arguments = append(s.Arguments, argument(s.Engine, m))
		}
	}
	return s
}

func argument(engine string, m ordered.Member) []string {
	flag := "--" + m.Key
	if engine != "atom" { // which has flags of both kinds
		flag = strings.ReplaceAll(flag, "_", "-")
	}
	values, isList := m.Value.([]any)
	if !isList && m.Value != true {
		values = []any{m.Value}
	}
	words := []string{flag}
	for _, value := range values {
		words = append(words, engineargs.Word(value))
	}
	return words
}

func (r Recipe) engine() string {
	return cmp.Or(r.text("engine", "type"), r.text("engine"))
}

// arg returns the first of these arguments that is set, however its name is joined.
func (r Recipe) arg(names ...string) string {
	for _, m := range r.mapping("roles", "agg", "args") {
		if slices.Contains(names, strings.ReplaceAll(m.Key, "_", "-")) && m.Value != false {
			return engineargs.Word(m.Value)
		}
	}
	return ""
}

func (r Recipe) size(names ...string) int {
	n, _ := strconv.Atoi(r.arg(names...))
	return max(1, n)
}

// Needs names what srt-slurm would start or do besides the engine, or returns "".
func (r Recipe) Needs() string {
	engine := r.engine()
	// A frontend of the engine's own name, with nothing to say to it, is the engine's port.
	frontend := r.text("frontend", "type")
	if !slices.Contains([]string{"", "none", engine, engine + "_serve"}, frontend) || len(r.mapping("frontend", "args")) > 0 {
		return fmt.Sprintf("the frontend %q", frontend)
	}
	services, _ := ordered.At(r.Fields, "services").([]any)
	for _, m := range r.mapping("services") {
		services = append(services, overlay(ordered.Object{{Key: "name", Value: m.Key}}, r.mapping("services", m.Key)))
	}
	for _, service := range services {
		if ordered.At(service, "enabled") != false {
			return fmt.Sprintf("the service %q", cmp.Or(engineargs.Word(ordered.At(service, "name")), engineargs.Word(ordered.At(service, "type"))))
		}
	}
	switch {
	case len(r.mapping("roles")) != 1 || r.mapping("roles", "agg") == nil || r.count("roles", "agg", "workers") > 1:
		return "workers other than a single agg"
	case r.text("setup_script") != "":
		return "the setup script " + r.text("setup_script")
	case strings.Contains(r.text("roles")+r.text("environment"), `"`+fabricPrefix):
		return "a cluster's @fabric values"
	}
	return ""
}
