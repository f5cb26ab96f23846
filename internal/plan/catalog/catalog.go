// Package catalog reads a project's master files and its runners.yaml.
//
// A master file maps config keys to configs. A config holds blocks, one for
// each workload of a scenario, and a block holds the items of its search
// space: a way to lay out the engine, and the concurrencies to measure on it.
//
// Every config of every file is checked, and all faults come in one pass. What
// upstream accepts and then ignores or misreads (dp_attn, tp: "8") is an error.
// Whether an item fits its runner's hardware is kept with the item, since it
// stops only those who expand that item.
//
// A loaded catalog is never changed, and may be shared between goroutines.
package catalog

import (
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

// Limits of what a config may ask for.
const (
	MaxConc   = 1 << 20 // a concurrency
	MaxSize   = 4096    // a parallel size, or a count of workers, GPUs or nodes
	MaxTokens = 1 << 30 // an input or output length
)

// A Catalog is the configs of a project, and the runners that they name.
type Catalog struct {
	Configs []*Config // in the order of the files, and of each file
	Runners Runners
	// Warnings holds all warnings of the files.
	Warnings diag.List

	byKey map[string]*Config
}

// A Scenario is a kind of workload, named as under "scenarios".
type Scenario string

// The scenarios, in the order of their rows. Only later dialects have Video.
const (
	Fixed   Scenario = "fixed-seq-len"
	Agentic Scenario = "agentic-coding"
	Video   Scenario = "video-generation"
)

// A Dialect is a step in the history of upstream's format.
type Dialect int

// The dialects. Each has the fields of those before it.
const (
	Pinned       Dialect = iota // runners.yaml has "hardware"
	WithClusters                // runners.yaml has "clusters"
	WithRecipes                 // the config has "srt-recipe-dir"
	WithGPUs                    // its items or workers have "gpus-per-worker"
)

// A Config is one keyed entry of a master file.
type Config struct {
	Key   string
	Place diag.Place // of the key

	Image, Model, ModelPrefix, Precision, Framework, Runner string

	MultiNode, Disagg bool
	Blocks            []Block // by scenario, then in file order

	Dialect Dialect
	// Unknown names the fields and scenarios that a later dialect let through
	// with a warning. A config that has any must not be run.
	Unknown []string
	// Warnings holds the warnings about this config.
	Warnings diag.List

	node *yamlnode.Node
	// salvaged is what could be read of the blocks of a config with errors.
	salvaged []Block
}

// A Block is one workload of a config, and the items measured with it.
type Block struct {
	Scenario Scenario
	ISL, OSL int // Fixed only
	// Spec and Set name a Video block's workload.
	Spec  string
	Set   any
	Items []Item
}

// An Item is one entry of a search space.
type Item struct {
	Place diag.Place
	Setup
	// The concurrencies are ConcList or, where that is nil, a range.
	ConcList           []int
	ConcStart, ConcEnd int
	// Unfit holds the errors of an item that its runner's hardware cannot hold.
	Unfit diag.List
}

// A Setup is how an item runs the engine, with defaults filled in and the
// config's own router and transfer applied.
type Setup struct {
	Sizes                   // single-node only
	Prefill, Decode *Worker // multi-node, or in place of Sizes if an item has several workers

	SpecDecoding  string // "none", "mtp" or "draft_model"
	Router        *Component
	KVP2PTransfer string

	KVOffloading     string // "none" or "dram" in an agentic item, else empty
	KVOffloadBackend *Component
	TotalCPUDRAMGB   int

	// The rest is set by later dialects only. A recipe is a path from the
	// project root, with its ":selector".
	SRTRecipe, EvalSRTRecipe      string
	Power, CPUPower, RequirePower bool
	NodeCount                     int
}

// GPUs returns how many GPUs the setup occupies, on all its nodes.
func (s Setup) GPUs() int {
	if s.Prefill != nil {
		return s.Prefill.GPUs() + s.Decode.GPUs()
	}
	return s.WorkerGPUs()
}

// Settings returns the additional settings of the prefill workers, and then of the decode workers.
func (s Setup) Settings() benchscript.Settings {
	if s.Prefill == nil {
		return nil
	}
	return slices.Concat(s.Prefill.AdditionalSettings, s.Decode.AdditionalSettings)
}

// Sizes are the parallel sizes of one engine process, as a config gives them.
type Sizes struct {
	model.Parallelism
	// These two are zero unless a later dialect gives them.
	DWDPSize, GPUsPerWorker int
}

// WorkerGPUs returns the GPUs of one engine process.
func (p Sizes) WorkerGPUs() int {
	if p.GPUsPerWorker > 0 {
		return p.GPUsPerWorker
	}
	return p.Parallelism.WorkerGPUs() * max(p.DWDPSize, 1)
}

// A Worker is the prefill or the decode pool of a multi-node item. A decode
// pool of no workers means that the prefill workers do both jobs.
type Worker struct {
	NumWorker int
	Sizes
	Hardware           string
	AdditionalSettings benchscript.Settings

	written ordered.Object
}

// GPUs returns the GPUs of the whole pool.
func (w *Worker) GPUs() int { return w.NumWorker * w.WorkerGPUs() }

// JSON returns the worker as upstream prints it: as written, with the missing
// pp, dcp-size and pcp-size appended. The result must not be changed.
func (w *Worker) JSON() ordered.Object { return w.written }

// A Component is a router or an offload backend. A backend may lack a version.
type Component struct {
	Name, Version string

	written ordered.Object
}

// JSON returns the component as it is written, or nil for no component. The
// result must not be changed.
func (c *Component) JSON() ordered.Object {
	if c == nil {
		return nil
	}
	return c.written
}

// Rewritten returns a copy whose JSON has this value, for a caller that has changed the field.
func (w *Worker) Rewritten(field string, value any) *Worker {
	changed := *w
	changed.written = append(ordered.Object{}, w.written...)
	changed.written.Set(field, value)
	return &changed
}
