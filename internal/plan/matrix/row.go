// Package matrix expands a catalog into rows, as upstream's
// generate_sweep_configs.py does, and scores them as its ci_priority.py does.
//
// Rows come in the order of configs, scenarios, blocks and items. Nothing is
// sorted, and a row that the catalog gives twice is there twice. Evals are
// marked over the rows that the filters leave, across configs, so a row's mark
// depends on what else was selected.
package matrix

import (
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/upstream/matrixjson"
)

// A Row is one line of the matrix. Its JSON follows from its fields, so a
// changed copy is a row too. What its pointers and Conc refer to is shared
// with other rows: replace them, and do not write through them.
type Row struct {
	Key      string          // of the config
	Place    diag.Place      // of the search-space item
	Config   *catalog.Config // as loaded; Runner there is always the label
	Scenario catalog.Scenario

	Image, Model, ModelPrefix, Precision, Framework, Runner string

	// Setup gives TP, PP, EP, DPAttn, Prefill, Decode, SpecDecoding and GPUs.
	catalog.Setup
	Disagg bool
	// Conc holds the row's points. A single-node row has exactly one, unless it
	// is a video row.
	Conc    []int
	ExpName string

	ISL, OSL, MaxModelLen int // fixed rows only
	DurationSeconds       int // agentic rows only
	VideoSpec             string
	VideoSet              any

	Eval
}

// Eval is what eval marking says about a row.
type Eval struct {
	// Marked is false where marking was skipped. An agentic row then has no
	// run-eval key.
	Marked   bool
	RunEval  bool
	EvalOnly bool
	// A multi-node row's eval runs at EvalConc, or else at all of Conc.
	EvalConc     int
	EvalAllConcs bool
	// These two are set by later dialects only.
	EvalFramework, EvalSuite string
}

// MultiNode reports whether the row has workers, and not one engine process.
func (r Row) MultiNode() bool { return r.Prefill != nil }

// Agentic reports whether the row replays agent traces.
func (r Row) Agentic() bool { return r.Scenario == catalog.Agentic }

// Workload names what the row measures: "1k1k", "8k1k", "<isl>_<osl>",
// "agentic" or "video".
func (r Row) Workload() string {
	switch {
	case r.Agentic():
		return "agentic"
	case r.Scenario == catalog.Video:
		return "video"
	}
	return catalog.SeqLen(r.ISL, r.OSL)
}

// Runnable returns why a row may be listed but not run, or nil.
func (r Row) Runnable() error {
	switch {
	case r.Scenario == catalog.Video:
		return fmt.Errorf("%s: %s cannot be measured", r.Key, r.Scenario)
	case r.Config != nil && len(r.Config.Unknown) > 0:
		err := fmt.Errorf("%s has unknown fields, which may change what is measured: %s", r.Key, strings.Join(r.Config.Unknown, ", "))
		return diag.WithFix(err, "'infersweep validate' shows where they are")
	}
	return nil
}

func (r Row) dialect() catalog.Dialect {
	if r.Config == nil {
		return catalog.Pinned
	}
	return r.Config.Dialect
}

// Fingerprint returns upstream's recipe-fingerprint: the hash of the row less
// conc and exp-name. Upstream takes it from rows made with [NoEvals].
func (r Row) Fingerprint() string { return matrixjson.Fingerprint(r.JSON()) }
