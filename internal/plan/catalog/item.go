package catalog

import (
	"cmp"
	"fmt"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/model"
)

const (
	none = "none"
	dram = "dram"
)

var (
	specDecodings = []string{none, "mtp", "draft_model"}
	kvOffloadings = []string{none, dram}
	sizeFields    = []string{"tp", "pp", "dcp-size", "pcp-size", "ep", "dp-attn"}
)

func (r *reader) item(scenario Scenario, n *yamlnode.Node) Item {
	it := Item{Place: n.Place()}
	it.SpecDecoding = none
	f := n.Fields()
	switch {
	case n.Kind() != yamlnode.Mapping:
		return it
	case hasWorkers(n) && !r.MultiNode && n.Lookup("tp") == nil:
		n.Fail("wrong-shape", "this item has workers, but its config has multinode: false", "give it tp in their place, or set multinode: true")
		return it
	case !hasWorkers(n) && r.MultiNode && n.Lookup("tp") != nil:
		n.Fail("wrong-shape", "this item has tp, but its config has multinode: true", "give it prefill and decode workers in its place, or set multinode: false")
		return it
	case scenario == Video:
		it.GPUsPerWorker = f.Need("gpus").IntIn(1, MaxSize)
	case r.MultiNode:
		r.workers(&it, n, f)
	default:
		it.Sizes = r.parallelism(f, f.Get("ep"), f.Get("dp-attn"))
		f.Refuse("prefill", "prefill needs multinode: true", "remove it")
		f.Refuse("decode", "decode needs multinode: true", "remove it")
		if r.hasCopies(n) {
			it.copyWorker(size(f.Get(copiesField)))
		}
	}
	if scenario != Video {
		it.SpecDecoding = cmp.Or(f.Get("spec-decoding").OneOf(specDecodings...), none)
		r.inherit(&it, f)
	}
	if scenario == Agentic {
		r.offloading(&it, f)
	}
	if r.Dialect != Pinned {
		r.laterFields(&it, f)
	}
	list, start, end := f.Get("conc-list"), f.Get("conc-start"), f.Get("conc-end")
	before := len(*r.faults)
	r.done(f)
	if list == nil && (start == nil || end == nil) && (*r.faults)[before:].Err() == nil { // else likely misspelt
		n.Fail("missing-field", "this item needs conc-list, or both conc-start and conc-end", "add them, such as conc-list: [4, 16, 64]")
	}
	it.concurrencies(list, start, end)
	return it
}

func hasWorkers(item *yamlnode.Node) bool {
	return cmp.Or(item.Lookup("prefill"), item.Lookup("decode"), item.Lookup("worker")) != nil
}

// copiesField is the one field of an item that upstream lacks.
const copiesField = "workers"

func (r *reader) hasCopies(item *yamlnode.Node) bool {
	return r.Dialect == Pinned && item.Lookup(copiesField) != nil
}

// copyWorker makes a single-node item one of several plain workers. Upstream's rows and
// records can state those only as prefill workers with no decode ones.
func (it *Item) copyWorker(count int) {
	if count < 2 {
		return
	}
	pool := func(count int) *Worker {
		return &Worker{NumWorker: count, Sizes: it.Sizes, written: ordered.Object{
			{Key: "num-worker", Value: count}, {Key: "tp", Value: it.TP}, {Key: "ep", Value: it.EP}, {Key: "dp-attn", Value: it.DPAttention},
			{Key: "pp", Value: it.PP}, {Key: "dcp-size", Value: it.DCPSize}, {Key: "pcp-size", Value: it.PCPSize},
		}}
	}
	it.Prefill, it.Decode = pool(count), pool(0)
	it.Sizes = Sizes{}
}

func size(n *yamlnode.Node) int { return n.IntIn(1, MaxSize) }

func (r *reader) parallelism(f *yamlnode.Fields, ep, dpAttn *yamlnode.Node) Sizes {
	dcp := f.Get("dcp-size")
	p := Sizes{Parallelism: model.Parallelism{
		TP:          size(f.Need("tp")),
		PP:          max(size(f.Get("pp")), 1),
		DCPSize:     max(size(dcp), 1),
		PCPSize:     max(size(f.Get("pcp-size")), 1),
		EP:          max(size(ep), 1),
		DPAttention: dpAttn.Bool(),
	}}
	if p.TP%p.DCPSize != 0 {
		dcp.Fail("dcp-size", fmt.Sprintf("dcp-size %d does not divide tp %d", p.DCPSize, p.TP), "use a divisor of tp")
	}
	if r.Dialect >= WithGPUs {
		p.GPUsPerWorker = size(f.Need("gpus-per-worker"))
	}
	return p
}

func (r *reader) workers(it *Item, n *yamlnode.Node, f *yamlnode.Fields) {
	for _, name := range sizeFields {
		if n.Lookup(name) != nil {
			f.Refuse(name, name+" has no effect beside the workers of a multi-node item", "move it into the workers")
		}
	}
	if r.Dialect != Pinned && n.Lookup("worker") != nil {
		r.aggregatedWorker(it, f)
		return
	}
	prefill, decode := f.Need("prefill"), f.Need("decode")
	it.Prefill, it.Decode = r.worker(prefill, 1, (*yamlnode.Fields).Need), r.worker(decode, 0, (*yamlnode.Fields).Need)
	if prefill != nil && decode != nil && (it.Prefill.Hardware == "") != (it.Decode.Hardware == "") {
		cmp.Or(prefill.Lookup("hardware"), decode.Lookup("hardware")).Fail("one-sided-hardware", "hardware is on only one of prefill and decode", "give it on both, or on neither")
	}
}

// worker reads a pool of at least fewest workers; count is Need or Get.
func (r *reader) worker(n *yamlnode.Node, fewest int, count func(*yamlnode.Fields, string) *yamlnode.Node) *Worker {
	f := n.Fields()
	w := &Worker{
		NumWorker:          max(count(f, "num-worker").IntIn(fewest, MaxSize), fewest),
		Sizes:              r.parallelism(f, f.Need("ep"), f.Need("dp-attn")),
		Hardware:           f.Get("hardware").Text(),
		AdditionalSettings: f.Get("additional-settings").Strings(),
	}
	if r.Dialect != Pinned {
		w.DWDPSize = size(f.Get("dwdp-size"))
	}
	r.done(f)
	w.written, _ = n.Value().(ordered.Object)
	w.written.Set("num-worker", w.NumWorker)
	w.written.Set("pp", w.PP)
	w.written.Set("dcp-size", w.DCPSize)
	w.written.Set("pcp-size", w.PCPSize)
	return w
}

// inherit reads the fields that an item may take from its config instead.
func (r *reader) inherit(it *Item, f *yamlnode.Fields) {
	router, transfer := f.Get("router"), r.transferField(f)
	if r.router != nil {
		router.Fail("set-twice", "router is on both the config and this item", "keep it in one place")
	}
	if r.transfer != "" {
		transfer.Fail("set-twice", "kv-p2p-transfer is on both the config and this item", "keep it in one place")
	}
	if transfer == nil {
		r.lackingTransfer++
	}
	it.Router = cmp.Or(r.component(router, (*yamlnode.Fields).Need), r.router)
	it.KVP2PTransfer = cmp.Or(transfer.Text(), r.transfer)
}

func (r *reader) offloading(it *Item, f *yamlnode.Fields) {
	field := f.Need
	if r.MultiNode {
		field = f.Get
	}
	mode, backend := field("kv-offloading"), f.Get("kv-offload-backend")
	it.KVOffloading = mode.OneOf(kvOffloadings...)
	if mode == nil && r.MultiNode {
		it.KVOffloading = none
	}
	it.KVOffloadBackend = r.component(backend, (*yamlnode.Fields).Get)
	switch {
	case it.KVOffloading == dram && backend == nil:
		mode.Fail("offload-backend", "kv-offloading: dram needs kv-offload-backend", "add one, such as kv-offload-backend: {name: native}")
	case it.KVOffloading == none:
		backend.Fail("offload-backend", "kv-offload-backend needs kv-offloading: dram", "remove it, or set kv-offloading: dram")
	}
}

func (it *Item) concurrencies(list, start, end *yamlnode.Node) {
	if list == nil {
		it.ConcStart, it.ConcEnd = start.IntIn(1, MaxConc), end.IntIn(1, MaxConc)
		if it.ConcEnd > 0 && it.ConcStart > it.ConcEnd {
			start.Fail("conc-range", fmt.Sprintf("conc-start %d is above conc-end %d", it.ConcStart, it.ConcEnd), "swap them, or name the values with conc-list")
		}
		return
	}
	if extra := cmp.Or(start, end); extra != nil {
		extra.Fail("conc-forms", extra.Name()+" cannot stand beside conc-list", "keep the list, or else conc-start with conc-end")
	}
	values := list.Items()
	if list.Kind() == yamlnode.List && len(values) == 0 {
		list.Fail("bad-value", "conc-list is empty", "name at least one concurrency")
	}
	it.ConcList = make([]int, len(values))
	seen := map[int]bool{}
	for i, n := range values {
		conc := n.IntIn(1, MaxConc)
		if conc > 0 && seen[conc] {
			n.Warn("repeated-conc", fmt.Sprintf("concurrency %d is in this list twice", conc), "remove one")
		}
		it.ConcList[i], seen[conc] = conc, true
	}
}
