package matrix

import (
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// MaxPoints is the most points that one matrix may hold.
const MaxPoints = 250_000

// Upstream's constants.
const (
	spareTokens    = 256 // of max-model-len, beyond input and output
	agenticSeconds = 3600
)

// An expansion gathers what each selected item gives, and makes the rows once
// their number is known to be within the limit.
type expansion struct {
	Options
	// choose returns the concurrencies to keep of an item, and may adjust its row.
	choose func(*catalog.Item, *Row) []int
	// expNames are applied before evals are marked.
	expNames []string

	items  []selectedItem
	points int
	faults diag.List
}

// A selectedItem is the row of an item, with all of its concurrencies, and its runners.
type selectedItem struct {
	row     *Row
	runners []string
}

func (e *expansion) config(c *catalog.Config, runners []string) {
	for _, block := range c.Blocks {
		if len(runners) == 0 || !passes(e.Scenarios, block.Scenario) ||
			block.Scenario == catalog.Fixed && !passes(e.SeqLens, catalog.SeqLen(block.ISL, block.OSL)) {
			continue
		}
		for i := 0; i < len(block.Items) && e.points <= MaxPoints; i++ {
			item := &block.Items[i]
			row := newRow(c, block, item)
			row.Conc = e.choose(item, row)
			if len(row.Conc) > 0 || row.KVOffloading == "dram" { // upstream sizes the memory before it filters
				e.faults = append(e.faults, item.Unfit...)
			}
			if len(row.Conc) > 0 {
				e.items = append(e.items, selectedItem{row, runners})
			}
			e.points += len(row.Conc) * len(runners)
			if e.points > MaxPoints {
				e.faults.Add(item.Place, "too-many-points", fmt.Sprintf("with this item the matrix has more than %d points", MaxPoints), "select fewer configs, nodes or concurrencies")
			}
		}
	}
}

func newRow(c *catalog.Config, block catalog.Block, item *catalog.Item) *Row {
	row := &Row{
		Key: c.Key, Place: item.Place, Config: c, Scenario: block.Scenario,
		Image: c.Image, Model: c.Model, ModelPrefix: c.ModelPrefix, Precision: c.Precision, Framework: c.Framework,
		Setup: item.Setup, Disagg: c.Disagg,
		ISL: block.ISL, OSL: block.OSL, VideoSpec: block.Spec, VideoSet: block.Set,
	}
	switch block.Scenario {
	case catalog.Fixed:
		row.MaxModelLen = block.ISL + block.OSL + spareTokens
	case catalog.Agentic:
		row.DurationSeconds = agenticSeconds
	}
	return row
}

func (e *expansion) finish() ([]Row, error) {
	if err := e.faults.Err(); err != nil {
		return nil, err
	}
	rows := make([]Row, 0, e.points)
	for _, s := range e.items {
		rows = s.appendRows(rows)
	}
	rows, err := named(rows, e.expNames)
	if err != nil {
		return nil, err
	}
	return markEvals(rows, e.Options), nil
}

func (s selectedItem) appendRows(rows []Row) []Row {
	all := s.row.Conc
	add := func(runner string, conc []int) {
		row := *s.row
		row.Runner, row.Conc = runner, conc[:len(conc):len(conc)]
		row.ExpName = expName(&row)
		rows = append(rows, row)
	}
	if !s.row.MultiNode() && s.row.Scenario != catalog.Video {
		for i := range all {
			for _, runner := range s.runners {
				add(runner, all[i:i+1])
			}
		}
		return rows
	}
	for _, runner := range s.runners {
		if !s.row.Agentic() {
			add(runner, all)
			continue
		}
		for i := range all {
			add(runner, all[i:i+1])
		}
	}
	return rows
}

func expName(r *Row) string {
	if !r.Agentic() {
		return r.ModelPrefix + "_" + r.Workload()
	}
	var name strings.Builder
	if r.MultiNode() {
		fmt.Fprintf(&name, "%s_p%s_d%s_conc%d", r.ModelPrefix, workerTag(r.Prefill), workerTag(r.Decode), r.Conc[0])
	} else {
		fmt.Fprintf(&name, "%s_tp%d_conc%d", r.ModelPrefix, r.TP, r.Conc[0])
	}
	if r.KVOffloadBackend != nil {
		fmt.Fprintf(&name, "_kv%s-%s", r.KVOffloading, r.KVOffloadBackend.Name)
	} else if !r.MultiNode() {
		name.WriteString("_kvnone")
	}
	if !r.MultiNode() && r.SpecDecoding != "none" {
		name.WriteString("_spec-" + r.SpecDecoding)
	}
	return name.String()
}

func workerTag(w *catalog.Worker) string {
	tag := fmt.Sprintf("%dx%d", w.NumWorker, w.TP)
	if w.EP != 1 {
		tag += fmt.Sprintf("ep%d", w.EP)
	}
	if w.DPAttention {
		tag += "dpa"
	}
	if w.DWDPSize > 1 {
		tag += fmt.Sprintf("dwdp%d", w.DWDPSize)
	}
	return tag
}
